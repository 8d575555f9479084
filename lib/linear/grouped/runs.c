#include "linear/grouped/runs.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/short_sums.h"

/* A shift is the mean of this many rows. */
enum { SHIFT_ROWS = 16 };

/* Column 0 is of ones, and the rows' columns follow. */
struct sf_run {
    const sf_kernels *kernels;
    size_t count, side; /* of those columns; the second is padded for the kernels */
    bool is_refined, has_shifts, is_repeated;
    double *panel;      /* [side][SF_RUN_STRIDE]; column 0 holds the roots of the weights */
    double *high, *low; /* [side][side] the products so far */
    double *shifts;     /* [side] */
    double *sums;       /* [side] a copy of the products' column 0 */
};

static size_t side_of(size_t order)
{
    return sf_round_up(order + 1, SF_LANES);
}

sf_run *sf_run_create(const sf_kernels *kernels, size_t order)
{
    const size_t side = side_of(order);
    sf_run *run = sf_alloc_aligned(1, sizeof *run);
    *run = (sf_run){.kernels = kernels,
                    .count = order + 1,
                    .side = side,
                    .panel = sf_alloc_aligned(side * SF_RUN_STRIDE, sizeof(double)),
                    .high = sf_alloc_aligned(side * side, sizeof(double)),
                    .low = sf_alloc_aligned(side * side, sizeof(double)),
                    .shifts = sf_alloc_aligned(side, sizeof(double)),
                    .sums = sf_alloc_aligned(side, sizeof(double))};
    return run;
}

void sf_run_destroy(sf_run *run)
{
    if (!run) return;
    free(run->panel);
    free(run->high);
    free(run->low);
    free(run->shifts);
    free(run->sums);
    free(run);
}

double sf_run_bytes(size_t order)
{
    return (double)(side_of(order) * (SF_RUN_STRIDE + 2 * side_of(order)) * sizeof(double));
}

/* In units of one addition to a short sum. */
bool sf_run_pays(size_t order, size_t entries, size_t rows, bool is_refined)
{
    const size_t singly = rows * (entries + 1) * (entries + 2) / 2;
    const size_t sums = (order + 1) * (order + 2) / 2, padded = sf_round_up(rows, SF_LANES);
    const size_t as_run = is_refined ? sums * (6 + padded / 8) : sums * (2 + padded / 64);
    return 50 + as_run + padded * order / 2 < singly;
}

void sf_run_open(sf_run *run, const double *shifts)
{
    run->is_refined = run->has_shifts = shifts != NULL;
    run->is_repeated = false;
    if (shifts) memcpy(run->shifts + 1, shifts, (run->count - 1) * sizeof *shifts);
}

/* About the first value, so that it is exact for a constant column. */
static void choose_shifts(sf_run *run, size_t rows)
{
    const size_t count = sf_min(rows, SHIFT_ROWS);
    for (size_t c = 1; c < run->count; c++) {
        const double *values = run->panel + c * SF_RUN_STRIDE;
        double sum = 0;
        for (size_t r = 1; r < count; r++) sum += values[r] - *values;
        run->shifts[c] = *values + sum / (double)count;
    }
    run->has_shifts = true;
}

static void add_long_products(sf_run *run, size_t padded)
{
    static const double zeros[SF_RUN_STEP];
    for (size_t i = 0; i < run->count; i++) {
        for (size_t j = 0, at = i * run->side; j <= i; j++, at++) {
            const sf_double_double dot = run->kernels->long_dot(
                run->panel + i * SF_RUN_STRIDE, run->panel + j * SF_RUN_STRIDE, zeros, padded);
            const sf_double_double sum = dd_add(dd_of(run->high[at], run->low[at]), dot);
            run->high[at] = sum.high;
            run->low[at] = sum.low;
        }
    }
}

double *sf_run_columns(const sf_run *run)
{
    return run->panel;
}

void sf_run_add(sf_run *run, size_t rows)
{
    const size_t padded = sf_round_up(rows, SF_LANES);
    double *roots = run->panel;
    uint64_t unlike_one = 0;
    for (size_t r = 0; r < rows; r++) unlike_one |= sf_bits_of(roots[r]) ^ sf_bits_of(1);
    for (size_t r = 0; unlike_one && r < rows; r++) roots[r] = sqrt(roots[r]);
    for (size_t r = rows; r < padded; r++) roots[r] = 0;
    if (!run->has_shifts) choose_shifts(run, rows);
    for (size_t c = 1; c < run->count; c++) {
        double *values = run->panel + c * SF_RUN_STRIDE;
        run->kernels->centre(values, run->panel, padded, run->shifts[c], values);
    }
    if (run->is_refined)
        add_long_products(run, padded);
    else
        run->kernels->gram(run->panel, SF_RUN_STRIDE, padded, run->side, run->high);
}

/* Whether centring would cancel over three bits of some column's square. */
static bool is_off_centre(const sf_run *run)
{
    for (size_t c = 1; c < run->count; c++) {
        const double sum = run->sums[c];
        if (8 * sum * (sum / *run->sums) > 7 * run->high[c * run->side + c]) return true;
    }
    return false;
}

/* With d = x − c: Σw·xᵢxⱼ = Σw·dᵢdⱼ + cᵢ·Σw·dⱼ + cⱼ·Σw·xᵢ. */
static void remove_shifts(const sf_run *run, size_t i)
{
    const size_t padded = sf_round_up(i + 1, SF_LANES);
    double *high = run->high + i * run->side, *low = run->low + i * run->side;
    run->kernels->add_multiple(run->sums, run->shifts[i], padded, high, low);
    const sf_double_double sum = {*high, *low};
    run->kernels->add_multiple(run->shifts, sum.high, padded, high, low);
    run->kernels->add_multiple(run->shifts, sum.low, padded, high, low);
}

SF_SPECIALISED void add_to_sums(sf_sum_form form, size_t bins, const double *high,
                                const double *low, size_t count, uint64_t *sums)
{
    for (size_t j = 0; j < count; j++)
        sf_short_sum_add(&form, bins, sums + j * (1 + bins), two_sum(high[j], low[j]));
}

static void deposit(const sf_run *run, const sf_sum_form *form, uint64_t *sums)
{
    for (size_t i = 0; i < run->count; i++) {
        const size_t words = (i + 1) * sf_short_sum_words(form);
        for (size_t word = 0; i + 1 < run->count && word < words; word += 8)
            __builtin_prefetch(sums + words + word, 1);
        if (!run->is_refined) remove_shifts(run, i);
        const double *high = run->high + i * run->side, *low = run->low + i * run->side;
        if (form->bins == SF_FEWEST_BINS)
            add_to_sums(*form, SF_FEWEST_BINS, high, low, i + 1, sums);
        else
            add_to_sums(*form, form->bins, high, low, i + 1, sums);
        sums += words;
    }
}

bool sf_run_close(sf_run *run, const sf_sum_form *form, uint64_t *sums)
{
    for (size_t c = 0; c < run->count; c++) run->sums[c] = run->high[c * run->side];
    const bool is_done = run->is_refined || run->is_repeated || !is_off_centre(run);
    if (is_done) deposit(run, form, sums);
    for (size_t c = 1; !is_done && c < run->count; c++) run->shifts[c] += run->sums[c] / *run->sums;
    run->is_repeated = true;
    memset(run->high, 0, run->side * run->side * sizeof *run->high);
    memset(run->low, 0, run->side * run->side * sizeof *run->low);
    return is_done;
}
