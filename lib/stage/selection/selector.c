#include "stage/selection/selector.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "rows/view.h"
#include "stage/selection/buckets.h"
#include "stage/selection/fine_counts.h"

/* Checkpoints store these numbers. */
typedef enum { SURVEY_WEIGHTS, FIRST_PASS, LATER_PASS, GUIDED_PASS } phase;

struct sf_selector {
    sf_selector_plan plan;
    phase phase;
    sf_summary survey;
    sf_digits digits;    /* a count is a sum of one digit */
    sf_buckets *buckets; /* null during the survey */
    sf_guided *guided;   /* takes their place in its phase, and is kept for its even bins */

    /* Short cuts, each null unless it has seen all of the pass so far. */
    sf_fine_counts *fine_counts;
    sf_candidates *candidates;

    sf_census *censuses; /* [columns] */
    int64_t *totals;     /* [columns][digits] */

    sf_key_range *ranges; /* [columns][searches] */
    int64_t *below; /* [columns][searches][digits] the weight of the values below each range */
};

static size_t search_count(const sf_selector *self)
{
    return self->plan.columns * self->plan.searches;
}

static size_t digit_count(const sf_selector *self)
{
    return (size_t)self->digits.count;
}

/* With more searches than this, the buckets need the memory. */
static bool keeps_candidates(sf_selector_plan plan)
{
    return plan.columns * plan.searches <= 1 << 16;
}

/* The buckets follow from the ranges alone, so a checkpoint need not hold their layout. */
static void plan_pass(sf_selector *self, sf_bucket_use use)
{
    sf_buckets_destroy(self->buckets);
    self->buckets = sf_buckets_create(self->ranges, self->plan.columns, self->plan.searches, use,
                                      self->digits, self->plan.threads);
}

static void drop_short_cuts(sf_selector *self)
{
    sf_fine_counts_destroy(self->fine_counts);
    sf_candidates_destroy(self->candidates);
    self->fine_counts = NULL;
    self->candidates = NULL;
}

static void keep_candidates(sf_selector *self)
{
    const sf_selector_plan *plan = &self->plan;
    if (keeps_candidates(*plan))
        self->candidates = sf_candidates_create(
            plan->columns, plan->threads, sf_candidates_room(plan->threads, plan->spare_bytes));
}

/* Once the weights are surveyed, if there are any. */
static void begin_searches(sf_selector *self)
{
    self->digits = sf_digits_for(self->survey.total.maxima, self->plan.most_values);
    self->totals = sf_alloc(self->plan.columns * digit_count(self), sizeof *self->totals);
    self->below = sf_alloc(search_count(self) * digit_count(self), sizeof *self->below);
    self->phase = FIRST_PASS;
    plan_pass(self, SF_WHOLE_COLUMNS);
    if (!self->plan.weighted)
        self->fine_counts = sf_fine_counts_create(self->plan.columns, self->plan.threads);
}

sf_selector *sf_selector_create(sf_selector_plan plan)
{
    sf_selector *self = sf_alloc(1, sizeof *self);
    *self =
        (sf_selector){.plan = plan,
                      .survey = sf_summary_create((sf_summary_shape){.maxima = 2}, plan.threads),
                      .censuses = sf_alloc(plan.columns, sizeof(sf_census)),
                      .ranges = sf_alloc(plan.columns * plan.searches, sizeof(sf_key_range))};
    for (size_t i = 0; i < search_count(self); i++)
        self->ranges[i] =
            (sf_key_range){sf_key_of(-INFINITY), sf_key_of(INFINITY), plan.most_values + 1};
    if (!plan.weighted) begin_searches(self);
    return self;
}

void sf_selector_destroy(sf_selector *self)
{
    if (!self) return;
    drop_short_cuts(self);
    sf_guided_destroy(self->guided);
    sf_buckets_destroy(self->buckets);
    sf_summary_free(&self->survey);
    free(self->censuses);
    free(self->totals);
    free(self->ranges);
    free(self->below);
    free(self);
}

double sf_selector_bytes(sf_selector_plan plan, size_t copies)
{
    uint64_t span[2] = {0};
    if (plan.weighted)
        sf_digits_survey(span,
                         (double[]){nextafter(1 / SF_LARGEST_WEIGHT, 0), 1 / SF_LARGEST_WEIGHT,
                                    SF_LARGEST_WEIGHT},
                         3);
    const size_t digits = (size_t)sf_digits_for(span, plan.most_values).count;
    const size_t windows = plan.columns * sf_min(plan.searches, (size_t)plan.most_values + 1);
    const double values = (double)plan.columns * (double)plan.most_values,
                 candidates = keeps_candidates(plan)
                                  ? sf_candidates_bytes(plan.columns, plan.threads, values)
                                  : 0;
    return sf_buckets_bytes(plan.columns, windows, digits, plan.threads, copies) +
           fmax(sf_fine_counts_bytes(plan.columns, plan.threads), candidates) +
           (double)((1 + copies) * plan.columns * plan.searches *
                    (sizeof(sf_key_range) + digits * sizeof(int64_t)));
}

bool sf_selector_takes_guide(const sf_selector *self)
{
    return self->phase == FIRST_PASS && keeps_candidates(self->plan) &&
           sf_guided_suits(self->plan.columns, self->digits);
}

void sf_selector_guide(sf_selector *self, const sf_classes *classes)
{
    assert(sf_selector_takes_guide(self));
    self->phase = GUIDED_PASS;
    self->guided = sf_guided_create(classes, self->plan.columns, self->plan.weighted, self->digits,
                                    self->plan.threads);
    drop_short_cuts(self);
    keep_candidates(self);
}

const sf_guided *sf_selector_guided_pass(const sf_selector *self)
{
    return self->phase == LATER_PASS ? self->guided : NULL;
}

bool sf_selector_counts_finely(const sf_selector *self)
{
    return self->fine_counts;
}

void sf_selector_weigh(sf_selector *self, size_t thread, const double *weights, size_t count)
{
    if (self->phase == SURVEY_WEIGHTS)
        sf_digits_survey(self->survey.lanes[thread].maxima, weights, count);
    if (self->phase == GUIDED_PASS) sf_guided_weigh(self->guided, thread, weights, count);
}

void sf_selector_fold(sf_selector *self, size_t thread, size_t column, const double *values,
                      const double *weights, size_t count)
{
    assert(column < self->plan.columns && (weights != NULL) == self->plan.weighted);
    if (self->phase == SURVEY_WEIGHTS) return;
    if (self->phase == GUIDED_PASS)
        sf_guided_fold(self->guided, self->plan.kernels, thread, column, values, weights, count,
                       self->candidates);
    else
        sf_buckets_fold(self->buckets, self->plan.kernels, thread, column, values, weights, count,
                        self->candidates);
    if (self->fine_counts)
        sf_fine_counts_fold(self->fine_counts, self->plan.kernels, thread, column, values, count);
}

void sf_selector_merge(sf_selector *self, const sf_team *team)
{
    sf_summary_merge(self->phase == SURVEY_WEIGHTS ? &self->survey
                     : self->phase == GUIDED_PASS  ? sf_guided_summary(self->guided)
                                                   : sf_buckets_summary(self->buckets),
                     team);
}

/* Of a closed column's window that starts at `low`. */
static sf_bucket_run run_of(const sf_selector *self, size_t column, uint64_t low)
{
    return self->phase == GUIDED_PASS ? sf_guided_run(self->guided, column)
                                      : sf_buckets_run(self->buckets, column, low);
}

static void take_census(sf_selector *self, size_t column)
{
    const sf_bucket_run run = run_of(self, column, 0);
    const int64_t *total = sf_bucket_run_weight(run, run.count);
    memcpy(self->totals + column * digit_count(self), total, digit_count(self) * sizeof *total);

    uint64_t finite[2] = {0};
    for (size_t i = 2; i < 2 * (run.count - 1); i++)
        if (run.extremes[i] > finite[i % 2]) finite[i % 2] = run.extremes[i];
    const sf_wide all = sf_digits_value(self->digits, total);
    const sf_wide lesser = sf_digits_value(self->digits, sf_bucket_run_weight(run, run.count - 1));
    self->censuses[column] = (sf_census){
        .total = sf_wide_value(all),
        .minus_infinite = sf_wide_value(sf_digits_value(self->digits, run.through)),
        .plus_infinite = sf_wide_value(sf_wide_subtract(all, lesser)),
        .least_finite = finite[0] ? sf_value_of(sf_extremes_least(finite)) : NAN,
        .greatest_finite = finite[0] ? sf_value_of(sf_extremes_greatest(finite)) : NAN,
    };
}

static double place_of(const sf_selector *self, size_t column, size_t index)
{
    return self->plan.place_of(self->plan.context, &self->censuses[column], index);
}

/* [searches] for the caller to free, or null for a column without values. */
static double *places_of(const sf_selector *self, size_t column)
{
    if (self->censuses[column].total == 0) return NULL;
    double *places = sf_alloc(self->plan.searches, sizeof *places);
    for (size_t i = 0; i < self->plan.searches; i++) places[i] = place_of(self, column, i);
    return places;
}

static void close_column(sf_selector *self, size_t column)
{
    if (self->phase == GUIDED_PASS)
        sf_guided_close(self->guided, column);
    else
        sf_buckets_close(self->buckets, column);
    if (self->phase != LATER_PASS) take_census(self, column);
    if (self->phase != GUIDED_PASS || self->plan.weighted) return;
    double *places = places_of(self, column);
    if (places) sf_guided_join(self->guided, column, places, self->plan.searches);
    free(places);
}

static sf_status narrow_column(sf_selector *self, size_t column, sf_error *error)
{
    for (size_t i = 0; i < self->plan.searches; i++) {
        const size_t at = column * self->plan.searches + i;
        sf_key_range *range = &self->ranges[at];
        if (self->censuses[column].total == 0)
            *range = (sf_key_range){sf_key_of(NAN), sf_key_of(NAN), 0};
        if (range->size == 0) continue;
        const sf_bucket_run run = run_of(self, column, range->low);
        if (self->phase == LATER_PASS && sf_bucket_run_size(run, run.count) != range->size)
            return sf_fail(error, SF_INVALID,
                           "the input changed while the job ran; start over with --fresh");
        const double place = place_of(self, column, i);
        int64_t *below = self->below + at * digit_count(self);
        if (self->plan.weighted)
            sf_narrow_to_share(run, self->digits, self->totals + column * digit_count(self), place,
                               range, below);
        else
            sf_narrow_to_places(run, (int64_t)place, (int64_t)ceil(place), range, below);
    }
    return SF_OK;
}

static sf_status narrow_columns(sf_selector *self, sf_error *error)
{
#pragma omp parallel for num_threads(self->plan.threads)
    for (size_t c = 0; c < self->plan.columns; c++) close_column(self, c);
    for (size_t c = 0; c < self->plan.columns; c++)
        if (narrow_column(self, c, error)) break;
    self->phase = LATER_PASS;
    return error->status;
}

static void narrow_to_fine_bins(sf_selector *self)
{
    const size_t searches = self->plan.searches;
    for (size_t c = 0; c < self->plan.columns; c++) {
        double *places = places_of(self, c);
        if (places)
            sf_fine_counts_narrow(self->fine_counts, c, places, searches,
                                  self->ranges + c * searches, self->below + c * searches);
        free(places);
    }
}

/* Whether a guided pass has left some search among values that it did not keep. */
static bool has_missed(const sf_selector *self)
{
    for (size_t i = 0; i < search_count(self); i++)
        if (self->ranges[i].size > 0 &&
            !sf_guided_kept(self->guided, i / self->plan.searches, self->ranges[i]))
            return true;
    return false;
}

static void fold_candidates(sf_selector *self, size_t column)
{
    for (size_t thread = 0; thread < self->plan.threads; thread++)
        for (const sf_candidate_chunk *chunk = sf_candidates_of(self->candidates, thread, column);
             chunk; chunk = chunk->next)
            sf_buckets_fold(self->buckets, self->plan.kernels, 0, column, chunk->values,
                            chunk->weights, chunk->count, NULL);
}

/* Collective. Makes all the passes that are left, over the candidates alone. */
static sf_status finish_in_memory(sf_selector *self, const sf_team *team, sf_error *error)
{
    for (plan_pass(self, SF_CANDIDATES); !sf_selector_is_done(self);
         plan_pass(self, SF_CANDIDATES)) {
#pragma omp parallel for num_threads(self->plan.threads) schedule(dynamic)
        for (size_t c = 0; c < self->plan.columns; c++) fold_candidates(self, c);
        sf_selector_merge(self, team);
        if (narrow_columns(self, error)) break;
    }
    return error->status;
}

sf_status sf_selector_narrow(sf_selector *self, const sf_team *team, sf_error *error)
{
    if (self->phase == SURVEY_WEIGHTS) {
        begin_searches(self);
        return SF_OK;
    }
    const bool was_guided = self->phase == GUIDED_PASS;
    if (narrow_columns(self, error)) return error->status;
    const bool has_fine_counts = self->fine_counts && sf_fine_counts_merge(self->fine_counts, team);
    if (has_fine_counts) narrow_to_fine_bins(self);
    const bool has_candidates = self->candidates && !(was_guided && has_missed(self)) &&
                                sf_candidates_are_whole(self->candidates, team);
    if (has_candidates && finish_in_memory(self, team, error)) return error->status;
    drop_short_cuts(self);
    plan_pass(self, SF_WINDOWS);
    keep_candidates(self);
    return SF_OK;
}

bool sf_selector_is_done(const sf_selector *self)
{
    return self->buckets && sf_buckets_window_count(self->buckets) == 0;
}

const sf_census *sf_selector_census(const sf_selector *self, size_t column)
{
    return self->phase == LATER_PASS ? &self->censuses[column] : NULL;
}

sf_bracket sf_selector_bracket(const sf_selector *self, size_t column, size_t index)
{
    const sf_key_range range = self->ranges[column * self->plan.searches + index];
    return (sf_bracket){sf_value_of(range.low), sf_value_of(range.high), range.size == 0};
}

/* From the nearer end, as NumPy does, so that the result never leaves [low, high]. */
double sf_interpolate(double low, double high, double place)
{
    if (low == high) return low;
    const double gap = high - low, part = place - floor(place);
    if (!isfinite(gap)) return low * (1 - part) + high * part;
    return part < 0.5 ? low + gap * part : high - gap * (1 - part);
}

double sf_selector_value(const sf_selector *self, size_t column, size_t index)
{
    if (self->censuses[column].total == 0) return NAN;
    const sf_bracket bracket = sf_selector_bracket(self, column, index);
    return sf_interpolate(bracket.low, bracket.high, place_of(self, column, index));
}

enum {
    CENSUS_WORDS = sizeof(sf_census) / sizeof(double),
    RANGE_WORDS = sizeof(sf_key_range) / sizeof(int64_t)
};

void sf_selector_save(const sf_selector *self, sf_record *state)
{
    const size_t columns = self->plan.columns;
    sf_record_put_integer(state, "phase", self->phase);
    sf_summary_save(&self->survey, state, "survey");
    if (self->phase == SURVEY_WEIGHTS) return;
    sf_record_put_doubles(state, "censuses", (const double *)self->censuses,
                          columns * CENSUS_WORDS);
    sf_record_put_integers(state, "totals", self->totals, columns * digit_count(self));
    sf_record_put_integers(state, "ranges", self->ranges, search_count(self) * RANGE_WORDS);
    sf_record_put_integers(state, "below", self->below, search_count(self) * digit_count(self));
    if (self->phase == GUIDED_PASS)
        sf_guided_save(self->guided, state);
    else
        sf_summary_save(sf_buckets_summary(self->buckets), state, "buckets");
}

sf_status sf_selector_restore(sf_selector *self, const sf_record *state, sf_error *error)
{
    const size_t columns = self->plan.columns;
    const int64_t saved = sf_record_integer(state, "phase", error);
    sf_summary_restore(&self->survey, state, "survey", error);
    if (!sf_digits_suffice(self->survey.total.maxima, self->plan.most_values))
        sf_record_reject("survey", error);
    if (error->status || saved == SURVEY_WEIGHTS) return error->status;
    if (self->phase == SURVEY_WEIGHTS) begin_searches(self);
    self->phase = saved == FIRST_PASS || saved == GUIDED_PASS ? (phase)saved : LATER_PASS;
    sf_record_read(state, "censuses", SF_DOUBLES, self->censuses, columns * CENSUS_WORDS, error);
    sf_record_read(state, "totals", SF_INTEGERS, self->totals, columns * digit_count(self), error);
    sf_record_read(state, "ranges", SF_INTEGERS, self->ranges, search_count(self) * RANGE_WORDS,
                   error);
    if (sf_record_read(state, "below", SF_INTEGERS, self->below,
                       search_count(self) * digit_count(self), error))
        return error->status;
    drop_short_cuts(self);
    if (self->phase == GUIDED_PASS) {
        self->guided = sf_guided_restore(state, columns, self->plan.weighted, self->digits,
                                         self->plan.threads, error);
        return error->status;
    }
    plan_pass(self, self->phase == FIRST_PASS ? SF_WHOLE_COLUMNS : SF_WINDOWS);
    return sf_summary_restore(sf_buckets_summary(self->buckets), state, "buckets", error);
}
