#include "stats/stats.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "model/scored.h"
#include "stage/resolution.h"
#include "stage/summary.h"

/* After these, one count for each feature: the tiles in which it does not rise in whole numbers. */
enum { TRAINING, VALIDATION, WITHOUT_TARGET, WITHOUT_WEIGHT, TILES, FIRST_FEATURE };

/* In fewer rows than this, a real feature could pass for an identifier by chance. */
enum { FEWEST_ROWS = 20 };

typedef struct {
    const sf_context *context;
    sf_summary summary;
    sf_summary scored; /* the digest of the validation rows */
    sf_resolution *resolution;
    bool finished;
} audit;

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    (void)settings, (void)error;
    const sf_summary_shape shape = {.counts = FIRST_FEATURE + context->table->schema.feature_count};
    audit *self = *task = sf_alloc(1, sizeof *self);
    const size_t threads = context->team->threads;
    *self = (audit){.context = context,
                    .summary = sf_summary_create(shape, threads),
                    .scored =
                        sf_summary_create((sf_summary_shape){.counts = SF_SCORED_COUNTS}, threads)};
    const sf_schema *schema = &context->table->schema;
    self->resolution = sf_resolution_create(context, schema->feature_count + schema->target_count);
    return SF_OK;
}

static void destroy(void *task)
{
    sf_summary_free(&((audit *)task)->summary);
    sf_summary_free(&((audit *)task)->scored);
    sf_resolution_destroy(((audit *)task)->resolution);
    free(task);
}

static sf_next next(const void *task)
{
    return (sf_next){.need = ((const audit *)task)->finished ? SF_NEEDS_NOTHING : SF_NEEDS_PASS};
}

static bool counts_upward(const double *values, size_t count)
{
    for (size_t r = 1; r < count; r++)
        if (!(values[r] > values[r - 1]) || values[r] != floor(values[r])) return false;
    return true;
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    (void)error;
    const audit *self = task;
    const sf_schema *schema = &self->context->table->schema;

    int64_t *counts = self->summary.lanes[rows->thread].counts;
    const size_t count = rows->tile->rows;
    const int64_t training = sf_count_nonzero(rows->training, count),
                  validation = sf_count_nonzero(rows->validation, count);
    int64_t without_target = 0;
    for (size_t r = 0; training + validation < (int64_t)count && r < count; r++)
        without_target += rows->training[r] + rows->validation[r] == 0 &&
                          sf_rows_lack_target(schema, rows->tile, r);
    counts[TRAINING] += training;
    counts[VALIDATION] += validation;
    counts[WITHOUT_TARGET] += without_target;
    counts[WITHOUT_WEIGHT] += (int64_t)rows->tile->rows - training - validation - without_target;
    sf_resolution_fold(self->resolution, rows, rows->training);
    if (validation > 0)
        sf_scored_fold(self->context->table, rows, rows->validation,
                       self->scored.lanes[rows->thread].counts);
    if (rows->tile->unfiltered && rows->tile->rows < FEWEST_ROWS) return SF_OK;
    counts[TILES]++;
    for (size_t c = 0; c < schema->feature_count; c++)
        counts[FIRST_FEATURE + c] +=
            !counts_upward(sf_tile_column(rows->tile, c), rows->tile->rows);
    return SF_OK;
}

static void merge(void *task)
{
    audit *self = task;
    sf_summary_merge(&self->summary, self->context->team);
    sf_resolution_merge(self->resolution);
    if (self->context->has_validation) sf_summary_merge(&self->scored, self->context->team);
}

static sf_status advance(void *task, sf_error *error)
{
    audit *self = task;
    const sf_schema *schema = &self->context->table->schema;
    const int64_t *counts = self->summary.total.counts;
    self->finished = true;
    if (counts[TRAINING] == 0)
        return sf_fail(error, SF_INVALID,
                       "no row is left to fit to: %" PRId64 " rows have no '%s', %" PRId64
                       " have a weight of 0, and %" PRId64 " are for validation",
                       counts[WITHOUT_TARGET], schema->columns[schema->target].name,
                       counts[WITHOUT_WEIGHT], counts[VALIDATION]);
    if (counts[VALIDATION] == 0 && self->context->has_validation)
        return sf_fail(
            error, SF_INVALID,
            "[validation] holds no row with a target and a weight; enlarge it or remove it");
    return sf_resolution_check(self->resolution, error);
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    const audit *self = task;
    sf_summary_save(&self->summary, state, "summary");
    sf_resolution_save(self->resolution, state);
    if (self->context->has_validation) sf_summary_save(&self->scored, state, "scored");
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    const sf_record *state = saved->record;
    audit *self = task;
    if (sf_record_find(state, "scored")) /* format 1 has none */
        sf_summary_restore(&self->scored, state, "scored", error);
    sf_resolution_restore(self->resolution, state, error);
    return sf_summary_restore(&self->summary, state, "summary", error);
}

/* Nearly a level for each row, or whole numbers that rise from row to row nearly everywhere. */
static bool looks_like_identifier(const audit *self, size_t column)
{
    const int64_t *counts = self->summary.total.counts;
    const sf_levels *levels = self->context->levels;
    if (counts[TRAINING] < FEWEST_ROWS) return false;
    if (sf_levels_apply_to(levels, column))
        return (double)sf_levels_count(levels, column) > 0.9 * (double)counts[TRAINING];
    return 4 * counts[FIRST_FEATURE + column] < counts[TILES];
}

static void write(const void *task, sf_record *results)
{
    const audit *self = task;
    const sf_schema *schema = &self->context->table->schema;
    const int64_t *counts = self->summary.total.counts;
    sf_record_put_integer(results, "training", counts[TRAINING]);
    sf_record_put_integer(results, "validation", counts[VALIDATION]);
    sf_record_put_integer(results, "without_target", counts[WITHOUT_TARGET]);
    sf_record_put_integer(results, "zero_weight", counts[WITHOUT_WEIGHT]);
    const int64_t *scored = self->scored.total.counts;
    if (counts[VALIDATION] > 0 && sf_scored_is_whole(scored, counts[VALIDATION]))
        sf_record_put_integer(results, "validation_digest", sf_scored_digest(scored));
    sf_log("rows: %" PRId64 " for training, %" PRId64 " for validation, %" PRId64
           " without a target, %" PRId64 " of weight 0",
           counts[TRAINING], counts[VALIDATION], counts[WITHOUT_TARGET], counts[WITHOUT_WEIGHT]);

    sf_strings suspects = {0};
    for (size_t c = 0; c < schema->feature_count; c++) {
        if (!looks_like_identifier(self, c)) continue;
        sf_strings_add(&suspects, schema->columns[c].name);
        sf_log("warning: the feature '%s' looks like a row identifier; if it is one, list it under "
               "[input] id",
               schema->columns[c].name);
    }
    if (suspects.count) sf_record_put_texts(results, "identifier_like", &suspects);
    sf_strings_clear(&suspects);
}

const sf_stage_type sf_audit_stage = {
    .name = "rows",
    .needs = SF_LEVELS_GROUP,
    .is_model = true,
    .is_mergeable = true,
    .create = create,
    .destroy = destroy,
    .next = next,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
};
