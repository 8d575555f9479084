#include "linear/bases.h"

#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "stage/selection/selector.h"

/* The sums of each basis, for the polynomial p of the present degree: Σp² and Σ(x − mean)·p². */
enum { SQUARE, MOMENT, SUMS };

/* A polynomial whose norm falls this far below the column's deviation is made of rounding. */
static const double least_norm = 1e-9;

struct sf_bases {
    const sf_context *context;
    sf_design *design;
    int64_t passes; /* that are done */
    sf_summary summary;

    /* Of the splines. Null once they are known. */
    sf_selector *selector;
    sf_numbers probabilities; /* of all their knots, each once */
};

static double knot_probability(const sf_basis *basis, size_t knot)
{
    return (double)knot / (double)basis->size;
}

static size_t find_number(const sf_numbers *numbers, double number)
{
    for (size_t i = 0; i < numbers->count; i++)
        if (numbers->items[i] == number) return i;
    return SF_NOT_FOUND;
}

static sf_numbers list_probabilities(const sf_design *design)
{
    sf_numbers list = {0};
    for (const sf_basis *basis = design->bases; basis < design->bases + design->basis_count;
         basis++) {
        for (size_t k = 0; basis->kind == SF_SPLINE && k <= basis->size; k++) {
            if (find_number(&list, knot_probability(basis, k)) != SF_NOT_FOUND) continue;
            list.items = sf_grow(list.items, list.count, sizeof *list.items);
            list.items[list.count++] = knot_probability(basis, k);
        }
    }
    return list;
}

/* The default quantiles of R and NumPy. */
static double place_of(const void *probabilities, const sf_census *census, size_t index)
{
    return ((const sf_numbers *)probabilities)->items[index] * (census->total - 1);
}

static sf_selector_plan plan_selector(const sf_context *context, const sf_design *design,
                                      const sf_numbers *probabilities)
{
    size_t splines = 0;
    for (size_t b = 0; b < design->basis_count; b++) splines += design->bases[b].kind == SF_SPLINE;
    return (sf_selector_plan){.columns = splines,
                              .searches = probabilities->count,
                              .most_values = context->table->rows[SF_INPUT].end,
                              .place_of = place_of,
                              .context = probabilities,
                              .kernels = context->kernels,
                              .threads = context->team->threads};
}

sf_bases *sf_bases_create(const sf_context *context, sf_design *design)
{
    sf_bases *self = sf_alloc(1, sizeof *self);
    const sf_summary_shape shape = {.maxima = 2 * design->basis_count,
                                    .sums = SUMS * design->basis_count,
                                    .sum_bins = SF_PLAIN_SUM_BINS};
    *self = (sf_bases){.context = context,
                       .design = design,
                       .summary = sf_summary_create(shape, context->team->threads),
                       .probabilities = list_probabilities(design)};
    if (self->probabilities.count > 0)
        self->selector = sf_selector_create(plan_selector(context, design, &self->probabilities));
    return self;
}

void sf_bases_destroy(sf_bases *self)
{
    if (!self) return;
    sf_selector_destroy(self->selector);
    sf_summary_free(&self->summary);
    free(self->probabilities.items);
    free(self);
}

double sf_bases_bytes(const sf_context *context, const sf_design *design)
{
    enum { CHECKPOINT_COPIES = 3 };
    const sf_numbers probabilities = list_probabilities(design);
    const sf_selector_plan plan = plan_selector(context, design, &probabilities);
    const double bytes = plan.columns ? sf_selector_bytes(plan, CHECKPOINT_COPIES) : 0;
    free(probabilities.items);
    return bytes;
}

static bool needs_pass(const sf_bases *self, const sf_basis *basis)
{
    return basis->kind == SF_SPLINE ? self->selector != NULL : self->passes <= (int64_t)basis->size;
}

bool sf_bases_are_known(const sf_bases *self)
{
    for (size_t b = 0; b < self->design->basis_count; b++)
        if (needs_pass(self, &self->design->bases[b])) return false;
    return true;
}

/* Lists the values of the training rows, and returns how many there are. */
static size_t gather(const sf_bases *self, const sf_rows *rows, size_t feature, double *values,
                     sf_error *error)
{
    const double *column = sf_tile_column(rows->tile, feature);
    size_t count = 0;
    for (size_t r = 0; r < rows->tile->rows; r++) {
        if (rows->training[r] == 0 || isnan(column[r])) continue;
        if (fabs(column[r]) > SF_LARGEST_VALUE) {
            sf_rows_refuse_size(self->context->table, rows->tile, feature, r, error);
            return 0;
        }
        values[count++] = column[r];
    }
    return count;
}

static void fold_polynomial(const sf_bases *self, size_t b, const double *x, size_t count,
                            sf_tally *lane)
{
    const sf_basis *basis = &self->design->bases[b];
    const double mean = self->passes > 0 ? *basis->centres : 0;
    double values[SF_MAX_TILE_ROWS], square = 0, moment = 0;
    sf_basis_next_polynomial(basis, (size_t)self->passes, x, count, values);
    for (size_t r = 0; r < count; r++) {
        square += values[r] * values[r];
        moment += (x[r] - mean) * values[r] * values[r];
    }
    for (size_t r = 0; self->passes == 0 && r < count; r++)
        sf_extremes_note(lane->maxima + 2 * b, sf_key_of(x[r]));
    sf_sums_add(&lane->sums, SUMS * b + SQUARE, square);
    sf_sums_add(&lane->sums, SUMS * b + MOMENT, moment);
}

sf_status sf_bases_fold(sf_bases *self, const sf_rows *rows, sf_error *error)
{
    double values[SF_MAX_TILE_ROWS];
    for (size_t b = 0, spline = 0; b < self->design->basis_count && !error->status; b++) {
        const sf_basis *basis = &self->design->bases[b];
        if (!needs_pass(self, basis)) continue;
        const size_t count = gather(self, rows, basis->feature, values, error);
        if (basis->kind == SF_SPLINE)
            sf_selector_fold(self->selector, rows->thread, spline++, values, NULL, count);
        else
            fold_polynomial(self, b, values, count, &self->summary.lanes[rows->thread]);
    }
    return error->status;
}

void sf_bases_merge(sf_bases *self)
{
    if (self->selector) sf_selector_merge(self->selector, self->context->team);
    sf_summary_merge(&self->summary, self->context->team);
}

static sf_status refuse_values(const sf_bases *self, const sf_basis *basis, size_t needed,
                               sf_error *error)
{
    const char *column = self->design->levels->columns.items[basis->feature];
    char *name = sf_basis_name(basis, column);
    sf_fail(error, SF_INVALID,
            "[linear] terms: %s needs %zu clearly distinct values of '%s', and the training rows "
            "have fewer",
            name, needed, column);
    free(name);
    return error->status;
}

static sf_status take_polynomial(sf_bases *self, size_t b, sf_error *error)
{
    sf_basis *basis = &self->design->bases[b];
    const sf_tally *total = &self->summary.total;
    const size_t degree = (size_t)self->passes;
    const sf_wide square = sf_sums_get(&total->sums, SUMS * b + SQUARE);
    basis->norms[degree] = sqrt(sf_wide_value(square));
    basis->centres[degree] = (degree > 0 ? *basis->centres : 0) +
                             sf_wide_ratio(sf_sums_get(&total->sums, SUMS * b + MOMENT), square);
    if (!(basis->norms[degree] > (degree > 1 ? least_norm * basis->norms[1] : 0)))
        return refuse_values(self, basis, basis->size + 1, error);
    if (degree > 0) return SF_OK;
    const double ends[] = {sf_value_of(sf_extremes_least(total->maxima + 2 * b)),
                           sf_value_of(sf_extremes_greatest(total->maxima + 2 * b))};
    if (ends[0] == ends[1]) return refuse_values(self, basis, basis->size + 1, error);
    sf_basis_set_knots(basis, ends, 2);
    return SF_OK;
}

static sf_status take_spline(sf_bases *self, sf_basis *basis, size_t spline, sf_error *error)
{
    double *knots = sf_alloc(basis->size + 1, sizeof *knots);
    size_t count = 0;
    for (size_t k = 0; k <= basis->size; k++) {
        const size_t search = find_number(&self->probabilities, knot_probability(basis, k));
        knots[count] = sf_selector_value(self->selector, spline, search);
        count += count == 0 || knots[count] - knots[count - 1] > 1 / SF_LARGEST_VALUE;
    }
    if (count < 2)
        refuse_values(self, basis, 2, error);
    else
        sf_basis_set_knots(basis, knots, count);
    free(knots);
    if (error->status || count > basis->size) return error->status;
    char *name = sf_basis_name(basis, self->design->levels->columns.items[basis->feature]);
    sf_log("warning: some knots of %s coincide, since many rows have the same value; it has %zu "
           "degree%s of freedom",
           name, basis->used, basis->used == 1 ? "" : "s");
    free(name);
    return SF_OK;
}

sf_status sf_bases_advance(sf_bases *self, sf_error *error)
{
    if (self->selector && sf_selector_narrow(self->selector, self->context->team, error))
        return error->status;
    const bool has_knots = self->selector && sf_selector_is_done(self->selector);
    for (size_t b = 0, spline = 0; b < self->design->basis_count && !error->status; b++) {
        sf_basis *basis = &self->design->bases[b];
        if (basis->kind == SF_SPLINE && has_knots) take_spline(self, basis, spline++, error);
        if (basis->kind == SF_POLYNOMIAL && needs_pass(self, basis))
            take_polynomial(self, b, error);
    }
    if (has_knots) {
        sf_selector_destroy(self->selector);
        self->selector = NULL;
    }
    sf_summary_reset(&self->summary);
    self->passes++;
    return error->status;
}

void sf_bases_save(const sf_bases *self, sf_record *state)
{
    sf_record_put_integer(state, "passes", self->passes);
    sf_summary_save(&self->summary, state, "summary");
    if (self->selector) sf_selector_save(self->selector, sf_record_group(state, "selector"));
}

sf_status sf_bases_restore(sf_bases *self, const sf_record *state, sf_error *error)
{
    self->passes = sf_record_integer(state, "passes", error);
    if (self->passes < 0 || self->passes > INT32_MAX) return sf_record_reject("passes", error);
    const sf_record *selector = sf_record_find(state, "selector");
    if (selector && self->selector) {
        sf_selector_restore(self->selector, selector, error);
    } else {
        sf_selector_destroy(self->selector);
        self->selector = NULL;
    }
    return sf_summary_restore(&self->summary, state, "summary", error);
}
