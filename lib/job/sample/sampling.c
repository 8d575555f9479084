#include "job/sample/sampling.h"

#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "job/sample/keeping.h"
#include "model/explain/sampled.h"

/* A wide table gets fewer rows, and none if they would be fewer than the fewest. */
enum { MOST_VALUES = 1 << 17, FEWEST_ROWS = 32 };

/* Of a long table only every so many rows are looked at, so that the pass is not slowed. */
enum { ENOUGH_CANDIDATES = 1 << 16, LONGEST_STEP = 16 };

struct sf_sampling {
    const sf_context *context;
    sf_sampler *sampler;
    size_t columns; /* the features, and any offset */
    bool is_drawing, has_begun, is_whole;
};

static bool has_model(const sf_plan *plan)
{
    for (size_t t = 0; t < plan->count; t++)
        for (size_t i = 0; i < sf_job_stage_count; i++)
            if (sf_stage_is_sampled(&sf_job_stages[i]) &&
                strcmp(plan->tasks[t].group, sf_job_stages[i].type->name) == 0)
                return true;
    return false;
}

static size_t columns_of(const sf_context *context)
{
    const sf_schema *schema = &context->table->schema;
    return schema->feature_count + (schema->offset != SF_NOT_FOUND);
}

/* Of either kind; 0 if the job draws no sample. */
static size_t most_rows(const sf_context *context, const sf_plan *plan)
{
    const size_t most = sf_min(MOST_VALUES / sf_max(columns_of(context), 1), SF_MOST_POINTS);
    const bool suits = most >= FEWEST_ROWS && !context->table->selection->signed_weights;
    return suits && has_model(plan) ? most : 0;
}

double sf_sampling_bytes(const sf_context *context, const sf_plan *plan)
{
    return sf_sampler_bytes(columns_of(context), most_rows(context, plan), context->team->threads);
}

sf_sampling *sf_sampling_create(const sf_context *context, const sf_plan *plan)
{
    const size_t columns = columns_of(context), most = most_rows(context, plan);
    if (most == 0) return NULL;
    sf_sampling *self = sf_alloc(1, sizeof *self);
    *self = (sf_sampling){context, sf_sampler_create(columns, most, context->team->threads),
                          .columns = columns};
    return self;
}

void sf_sampling_destroy(sf_sampling *sampling)
{
    if (sampling) sf_sampler_destroy(sampling->sampler);
    free(sampling);
}

void sf_sampling_begin_pass(sf_sampling *sampling, bool has_rows, bool is_resumed)
{
    if (!sampling) return;
    /* A checkpoint of format 1 or 2 has no sample of its blocks. */
    sampling->is_drawing = has_rows && !sampling->is_whole && (sampling->has_begun || !is_resumed);
    sampling->has_begun |= sampling->is_drawing;
}

void sf_sampling_fold(sf_sampling *sampling, const sf_rows *rows)
{
    if (!sampling || !sampling->is_drawing) return;
    const sf_table *table = sampling->context->table;
    const sf_schema *schema = &table->schema;
    const sf_tile *tile = rows->tile;
    const double *weights = sampling->context->has_validation ? rows->validation : rows->training,
                 *targets = sf_tile_column(tile, schema->target);
    const sf_range all = table->rows[rows->section];
    const size_t step = sf_min((size_t)(all.end - all.begin) / ENOUGH_CANDIDATES + 1, LONGEST_STEP);
    for (size_t r = sf_mix((uint64_t)tile->first_row) % step; r < tile->rows; r += step) {
        if (weights[r] == 0) continue;
        double *values = sf_sampler_offer(sampling->sampler, rows->thread, sf_tile_row(tile, r),
                                          targets[r], weights[r]);
        for (size_t c = 0; values && c < sampling->columns; c++)
            values[c] = sf_tile_column(tile, c < schema->feature_count ? c : schema->offset)[r];
    }
}

void sf_sampling_end_pass(sf_sampling *sampling)
{
    if (!sampling || !sampling->is_drawing) return;
    sf_sampler_merge(sampling->sampler, sampling->context->team);
    sampling->is_drawing = false;
    sampling->is_whole = true;
}

void sf_sampling_save(sf_sampling *sampling, sf_record *state)
{
    if (!sampling || !sampling->has_begun) return;
    if (sampling->is_drawing) sf_sampler_merge(sampling->sampler, sampling->context->team);
    sf_sampler_save(sampling->sampler, sf_record_group(state, "sample"));
    sf_record_put_integer(state, "sample/is_whole", sampling->is_whole);
}

sf_status sf_sampling_restore(sf_sampling *sampling, const sf_record *state, sf_error *error)
{
    const sf_record *saved = sf_record_find(state, "sample");
    if (!sampling || !saved) return error->status;
    sampling->has_begun = true;
    sampling->is_whole = sf_record_integer(saved, "is_whole", error);
    return sf_sampler_restore(sampling->sampler, saved, error);
}

void sf_sampling_conclude(const sf_sampling *sampling, sf_record *results)
{
    const sf_sample sample =
        sampling && sampling->is_whole ? sf_sampler_draw(sampling->sampler) : (sf_sample){0};
    sf_sample_keep(sample.count ? sampling->context : NULL, &sample, results);
    free(sample.rows);
}
