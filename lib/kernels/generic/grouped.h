#ifndef SF_KERNELS_GENERIC_GROUPED_H
#define SF_KERNELS_GENERIC_GROUPED_H

#include "kernels/generic/moments.h"

/* `unused` has every bit in the lanes past the strip's width, which makes their values missing. */
SF_SPECIALISED void add_strip_row(sf_strip_sums *restrict part, const double *restrict values,
                                  const uint64_t *restrict unused,
                                  const double *restrict remainders, bool has_remainders,
                                  double weight, bool weighted)
{
#pragma omp simd simdlen(SF_STRIP_WIDTH)
    for (size_t lane = 0; lane < SF_STRIP_WIDTH; lane++) {
        const double x = sf_double_of(sf_bits_of(values[lane]) | unused[lane]);
        const uint64_t known = mask_of(!isnan(x));
        const double scaled = x * part->scale[lane], w = weighted ? weight : 1;
        double d = scaled - part->origin[lane];
        if (has_remainders) {
            d += remainders[lane] * part->scale[lane] - part->origin_low[lane];
            part->remainders[lane] -= mask_of(remainders[lane] != 0);
        }
        d = masked(d, known);
        const double square = d * d;
        part->missing[lane] -= ~known;
        part->zeros[lane] -= mask_of(x == 0);
        part->min[lane] = part->min[lane] > x ? x : part->min[lane];
        part->max[lane] = part->max[lane] < x ? x : part->max[lane];
        if (weighted) part->sums[0][lane] += masked(w, known);
        part->sums[1][lane] += w * d;
        part->sums[2][lane] += w * square;
        part->sums[3][lane] += w * square * d;
        part->sums[4][lane] += w * square * square;
        part->sums[5][lane] += w * masked(fabs(scaled), known);
    }
}

SF_SPECIALISED size_t sum_strip(sf_strip_rows rows, size_t r, sf_strip_sums *parts, uint16_t *terms,
                                bool has_remainders, bool weighted)
{
    uint64_t unused[SF_STRIP_WIDTH];
    for (size_t lane = 0; lane < SF_STRIP_WIDTH; lane++) unused[lane] = mask_of(lane >= rows.width);
    for (; r < rows.count; r++) {
        const double *row = rows.values + r * rows.stride;
        const size_t group = rows.groups[r];
        if (terms[group] == SF_STRIP_TERMS) break;
        terms[group]++;
        double remainders[SF_STRIP_WIDTH];
        for (size_t lane = 0; has_remainders && lane < SF_STRIP_WIDTH; lane++)
            remainders[lane] =
                lane < rows.width && rows.remainders[lane] ? row[rows.remainders[lane]] : 0;
        add_strip_row(&parts[group], row + rows.first, unused, remainders, has_remainders,
                      weighted ? row[rows.weight] : 1, weighted);
    }
    return r;
}

static inline size_t generic_grouped_moments(const sf_strip_rows *rows, size_t from,
                                             sf_strip_sums *parts, uint16_t *terms)
{
    if (rows->weight != SIZE_MAX)
        return rows->remainders ? sum_strip(*rows, from, parts, terms, true, true)
                                : sum_strip(*rows, from, parts, terms, false, true);
    return rows->remainders ? sum_strip(*rows, from, parts, terms, true, false)
                            : sum_strip(*rows, from, parts, terms, false, false);
}

#endif
