#include "quantiles/grouped/in_memory.h"

#include <stdlib.h>

#include "core/memory.h"
#include "quantiles/grouped/order.h"
#include "stage/selection/selector.h"
#include "stage/selection/windows.h"

struct sf_quantile_workspace {
    const sf_quantile_problem *problem;
    uint64_t *items; /* keys, or pairs of a key and the bits of its weight */

    /* Without weights. Neighbouring columns and groups often have as many values. */
    size_t placed_count; /* the number of values that these are for */
    double *places;      /* [probabilities] */
    size_t *neighbours;  /* [probabilities][2] the whole places around those, in any order */

    /* With weights. */
    double *cumulative; /* [rows] as rounded */
    int64_t *through;   /* [rows][digits] exact; see sf_bucket_run */
    uint64_t *extremes; /* [rows][2] */
};

sf_quantile_workspace *sf_quantile_workspace_create(const sf_quantile_problem *problem,
                                                    size_t most_rows)
{
    const size_t probabilities = sf_probability_count(problem);
    const size_t weighted_rows = problem->settings->weighted ? most_rows : 0;
    const sf_quantile_workspace self = {
        .problem = problem,
        .items = sf_alloc(most_rows + weighted_rows, sizeof(uint64_t)),
        .places = sf_alloc_aligned(probabilities, sizeof(double)),
        .neighbours = sf_alloc_aligned(2 * probabilities, sizeof(size_t)),
        .cumulative = sf_alloc(weighted_rows, sizeof(double)),
        .through = sf_alloc(weighted_rows * SF_MAX_DIGITS, sizeof(int64_t)),
        .extremes = sf_alloc(2 * weighted_rows, sizeof(uint64_t))};
    return memcpy(sf_alloc_aligned(1, sizeof self), &self, sizeof self);
}

void sf_quantile_workspace_destroy(sf_quantile_workspace *self)
{
    free(self->items);
    free(self->places);
    free(self->neighbours);
    free(self->cumulative);
    free(self->through);
    free(self->extremes);
    free(self);
}

static size_t place_above(double place)
{
    const int64_t below = (int64_t)place;
    return (size_t)below + (place > (double)below);
}

static void place_quantiles(sf_quantile_workspace *self, size_t count)
{
    if (count == self->placed_count) return;
    self->placed_count = count;
    for (size_t i = 0; i < sf_probability_count(self->problem); i++) {
        const double place = self->places[i] = sf_quantile_place(self->problem, i, (double)count);
        self->neighbours[2 * i] = (size_t)(int64_t)place;
        self->neighbours[2 * i + 1] = place_above(place);
    }
}

/* Returns false if the column has no value. */
static bool find_unweighted(sf_quantile_workspace *self, const double *column, size_t rows,
                            double *quantiles)
{
    const size_t stride = self->problem->column_count;
    const size_t probabilities = sf_probability_count(self->problem);
    uint64_t *keys = self->items;
    size_t count = 0;
    for (size_t r = 0; r < rows; r++) {
        keys[count] = sf_key_of(column[r * stride]);
        count += isnan(column[r * stride]) ? 0 : 1;
    }
    if (count == 0) return false;
    place_quantiles(self, count);
    if (count > 1) sf_select_keys(keys, count, self->neighbours, 2 * probabilities);
    for (size_t i = 0; i < probabilities; i++) {
        const double place = self->places[i];
        quantiles[i] = sf_interpolate(sf_value_of(keys[(int64_t)place]),
                                      sf_value_of(keys[place_above(place)]), place);
    }
    return true;
}

static double weight_at(const sf_quantile_workspace *self, size_t i)
{
    return sf_double_of(self->items[2 * i + 1]);
}

/* Makes each sorted value a bucket of its own, with exact sums of the weights. */
static sf_digits sum_exactly(sf_quantile_workspace *self, size_t count)
{
    uint64_t span[2] = {0};
    for (size_t i = 0; i < count; i++) sf_digits_survey(span, (double[]){weight_at(self, i)}, 1);
    const sf_digits digits = sf_digits_for(span, (int64_t)count);
    int64_t sum[SF_MAX_DIGITS] = {0};
    for (size_t i = 0; i < count; i++) {
        sf_digits_add(digits, sum, weight_at(self, i));
        for (size_t k = 0; k < (size_t)digits.count; k++)
            self->through[i * (size_t)digits.count + k] = sum[k];
        self->extremes[2 * i] = self->extremes[2 * i + 1] = 0;
        sf_extremes_note(&self->extremes[2 * i], self->items[2 * i]);
    }
    return digits;
}

/* The first value whose rounded cumulative weight is at least `weight`, or else the last. */
static size_t first_to_reach(const double *cumulative, size_t count, double weight)
{
    size_t first = 0;
    for (size_t left = count; left > 1; left -= left / 2)
        first += cumulative[first + left / 2 - 1] < weight ? left / 2 : 0;
    return first;
}

/* Rounded sums decide, unless one lies so near the wanted share that rounding could matter. Then
 * the exact sums choose among those few. `digits` has a count of 0 until they are needed. */
static uint64_t key_at_share(sf_quantile_workspace *self, size_t count, double share,
                             sf_digits *digits)
{
    const double total = self->cumulative[count - 1], doubt = 4 * DBL_EPSILON * (double)count;
    const size_t first = first_to_reach(self->cumulative, count, (share - doubt) * total),
                 last = first_to_reach(self->cumulative, count, (share + doubt) * total);
    if (self->items[2 * first] == self->items[2 * last]) return self->items[2 * first];

    if (digits->count == 0) *digits = sum_exactly(self, count);
    const size_t width = (size_t)digits->count;
    const sf_bucket_run run = {last - first + 1, width, self->through + first * width,
                               self->extremes + 2 * first, false};
    sf_key_range range;
    int64_t below[SF_MAX_DIGITS] = {0}; /* the run's sums start from the first value of all */
    sf_narrow_to_share(run, *digits, self->through + (count - 1) * width, share, &range, below);
    return range.low;
}

static bool find_weighted(sf_quantile_workspace *self, const double *column, const double *weights,
                          size_t rows, double *quantiles)
{
    const size_t stride = self->problem->column_count;
    size_t count = 0;
    for (size_t r = 0; r < rows; r++) {
        self->items[2 * count] = sf_key_of(column[r * stride]);
        self->items[2 * count + 1] = sf_bits_of(weights[r * stride]);
        count += !isnan(column[r * stride]) && weights[r * stride] > 0 ? 1 : 0;
    }
    if (count == 0) return false;
    sf_sort_key_pairs(self->items, count);
    double sum = 0;
    for (size_t i = 0; i < count; i++) self->cumulative[i] = sum += weight_at(self, i);
    const sf_numbers *shares = &self->problem->settings->probabilities;
    sf_digits digits = {0};
    for (size_t i = 0; i < shares->count; i++)
        quantiles[i] = sf_value_of(key_at_share(self, count, shares->items[i], &digits));
    return true;
}

void sf_quantiles_in_memory(sf_quantile_workspace *self, const double *rows, size_t count,
                            double *quantiles)
{
    const sf_quantile_problem *problem = self->problem;
    const size_t probabilities = sf_probability_count(problem);
    for (size_t c = 0; c < problem->column_count; c++, quantiles += probabilities) {
        const bool has_values =
            problem->settings->weighted
                ? find_weighted(self, rows + c, rows + problem->weight, count, quantiles)
                : find_unweighted(self, rows + c, count, quantiles);
        for (size_t i = 0; !has_values && i < probabilities; i++) quantiles[i] = NAN;
    }
}
