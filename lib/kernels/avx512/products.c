/* A lane has one short sum of a row's triangle, and does with it as add_products does. */
#include <immintrin.h>

#include "kernels/generic/products.h"
#include "kernels/sets.h"

enum { SUM_WORDS = 1 + SF_FEWEST_BINS, PAIRS = SF_LANES / 2, MOST_VECTORS = 2 };

/* The row and the column of each sum in the triangle, whose column 0 is of ones. */
static const int64_t sum_rows[MOST_VECTORS][SF_LANES] = {{0, 1, 1, 2, 2, 2, 3, 3},
                                                         {3, 3, 4, 4, 4, 4, 4, 0}};
static const int64_t sum_columns[MOST_VECTORS][SF_LANES] = {{0, 0, 1, 0, 1, 2, 0, 1},
                                                            {2, 3, 0, 1, 2, 3, 4, 0}};

/* The words of sums 2·pair and the next, as far as there are `count`. */
SF_SPECIALISED __mmask8 words_of(size_t pair, size_t count)
{
    return 2 * pair + 1 < count ? 0xff : 2 * pair < count ? 0x0f : 0;
}

SF_SPECIALISED __m512i load_pair(const uint64_t *sums, size_t pair, size_t count)
{
    const __mmask8 words = words_of(pair, count);
    return words ? _mm512_maskz_loadu_epi64(words, sums + pair * SF_LANES) : _mm512_setzero_si512();
}

SF_SPECIALISED __m512d limits_of(const uint64_t *sums, size_t count)
{
    const __m512i firsts = _mm512_setr_epi64(0, 4, 8, 12, 0, 4, 8, 12);
    const __m512i lower =
        _mm512_permutex2var_epi64(load_pair(sums, 0, count), firsts, load_pair(sums, 1, count));
    const __m512i upper =
        _mm512_permutex2var_epi64(load_pair(sums, 2, count), firsts, load_pair(sums, 3, count));
    return _mm512_castsi512_pd(_mm512_mask_blend_epi64(0xf0, lower, upper));
}

/* Takes the share of one bin out of `term`. */
SF_SPECIALISED __m512i take_share(__m512d *term, __m512d rounder)
{
    const __m512d rounded = rounder + *term;
    *term -= rounded - rounder;
    return _mm512_sub_epi64(_mm512_castpd_si512(rounded), _mm512_castpd_si512(rounder));
}

SF_SPECIALISED void add_terms(const sf_sum_form *form, __m512d high, __m512d low, __m512d limits,
                              uint64_t *sums, size_t count)
{
    __m512d rounder = limits * _mm512_set1_pd(form->first_rounder);
    __m512i bins[SUM_WORDS] = {_mm512_setzero_si512(), take_share(&high, rounder)};
    for (size_t bin = 2; bin < SUM_WORDS; bin++) {
        rounder *= _mm512_set1_pd(form->bin_ratio);
        bins[bin] = _mm512_add_epi64(take_share(&high, rounder), take_share(&low, rounder));
    }
#pragma GCC unroll 4
    for (long long pair = 0; pair < PAIRS; pair++) {
        const __mmask8 words = words_of((size_t)pair, count);
        if (!words) break;
        const long long i = 2 * pair;
        const __m512i places = _mm512_setr_epi64(i, i + 8, i, i + 8, i + 1, i + 9, i + 1, i + 9);
        const __m512i shares =
            _mm512_mask_blend_epi64(0xcc, _mm512_permutex2var_epi64(bins[0], places, bins[1]),
                                    _mm512_permutex2var_epi64(bins[2], places, bins[3]));
        _mm512_mask_storeu_epi64(sums + pair * SF_LANES, words,
                                 _mm512_add_epi64(load_pair(sums, (size_t)pair, count), shares));
    }
}

/* Returns false, and adds nothing, if some sum's limit must first be raised. */
SF_SPECIALISED bool add_row(const sf_sum_form *form, const sf_dense_row *row, size_t order)
{
    const size_t count = (order + 1) * (order + 2) / 2, vectors = (count + SF_LANES - 1) / SF_LANES;
    const __mmask8 columns = (__mmask8)((1U << order) - 1);
    const __m512d shifted =
        _mm512_maskz_loadu_pd(columns, row->values) - _mm512_maskz_loadu_pd(columns, row->shifts);
    const __m512d entries = _mm512_castsi512_pd(_mm512_alignr_epi64(
        _mm512_castpd_si512(shifted), _mm512_castpd_si512(_mm512_set1_pd(1)), SF_LANES - 1));
    const __m512d weight = _mm512_set1_pd(row->weight);
    __m512d high[MOST_VECTORS], low[MOST_VECTORS], limits[MOST_VECTORS];
    for (size_t v = 0; v < vectors; v++) {
        const size_t left = count - v * SF_LANES;
        const __m512d a = _mm512_permutexvar_pd(_mm512_loadu_si512(sum_rows[v]), entries),
                      b = _mm512_permutexvar_pd(_mm512_loadu_si512(sum_columns[v]), entries);
        const __m512d moment = weight * a;
        high[v] = moment * b;
        low[v] = _mm512_fmadd_pd(_mm512_fmsub_pd(weight, a, moment), b,
                                 _mm512_fmsub_pd(moment, b, high[v]));
        limits[v] = limits_of(row->sums + v * SF_LANES * SUM_WORDS, left);
        const __mmask8 terms = _mm512_mask_cmp_pd_mask((__mmask8)((1U << left) - 1), high[v],
                                                       _mm512_setzero_pd(), _CMP_NEQ_UQ);
        if (_mm512_mask_cmp_pd_mask(terms, _mm512_abs_pd(high[v]), limits[v], _CMP_NLT_UQ))
            return false;
    }
    for (size_t v = 0; v < vectors; v++)
        add_terms(form, high[v], low[v], limits[v], row->sums + v * SF_LANES * SUM_WORDS,
                  count - v * SF_LANES);
    return true;
}

SF_SPECIALISED void add_rows(sf_sum_form form, const sf_dense_row *rows, size_t count, size_t order)
{
    for (size_t r = 0; r < count; r++)
        if (!add_row(&form, &rows[r], order)) generic_add_dense_products(&form, order, &rows[r], 1);
}

void sf_add_dense_products_avx512(const sf_sum_form *form, size_t order, const sf_dense_row *rows,
                                  size_t count)
{
    _Static_assert(SF_MOST_DENSE_COLUMNS == 4, "the tables have the sums of so many");
    switch (form->bins == SF_FEWEST_BINS ? order : 0) {
    case 2: add_rows(*form, rows, count, 2); break;
    case 3: add_rows(*form, rows, count, 3); break;
    case 4: add_rows(*form, rows, count, 4); break;
    default: generic_add_dense_products(form, order, rows, count); break;
    }
}
