#include "linear/glm/rows/feed.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/coverage.h"
#include "linear/glm/choice.h"
#include "linear/glm/rows/products.h"

/* Of the memory that the job has to spare; the rest is for errors of its estimate. */
static const double cache_share = 0.7;

/* The coverage's own counts follow these. */
enum { SCORED, UNSCORED, FIRST_COVERAGE };

struct sf_feed_lane {
    sf_workspace space;
    void *memory;   /* for a batch that is not kept */
    int64_t *dealt; /* see sf_folds_assign */
};
typedef struct sf_feed_lane lane;

sf_status sf_label_rows(const sf_glm *glm, const sf_target *classes, const sf_rows *rows,
                        double *labels, sf_error *error)
{
    if (classes) return sf_target_encode(classes, rows, labels, error);
    const sf_table *table = glm->context->table;
    const size_t count = rows->tile->rows;
    memcpy(labels, sf_tile_column(rows->tile, table->schema.target), count * sizeof *labels);
    size_t r = 0;
    if (sf_targets_check(glm->distribution, labels, rows->training, count, &r, error) ||
        sf_targets_check(glm->distribution, labels, rows->validation, count, &r, error))
        return sf_table_blame(table, table->schema.target, sf_tile_row(rows->tile, r), error);
    return SF_OK;
}

static double cache_budget(const sf_context *context)
{
    return cache_share * context->spare_bytes;
}

double sf_feed_room(const sf_table *table)
{
    const size_t row_bytes = (table->schema.count + 2) * sizeof(double) + sizeof(uint16_t);
    return (double)table->rows[SF_INPUT].end * (double)row_bytes / cache_share;
}

/* Under a filter only an attempt can tell. */
static bool may_fit(const sf_glm *glm)
{
    const sf_context *context = glm->context;
    const sf_table *table = context->table;
    const double tiles = (double)table->rows[SF_INPUT].end / (double)table->tile_rows;
    const double bytes = tiles * (double)sf_batch_bytes(glm, table->tile_rows);
    return sf_schema_has_filter(&table->schema) ||
           bytes <= cache_budget(context) * (double)context->team->size;
}

sf_feed sf_feed_create(const sf_glm *glm, const sf_frame *frame, const sf_target *classes)
{
    const size_t threads = glm->context->team->threads;
    const sf_summary_shape shape = {.counts =
                                        FIRST_COVERAGE + sf_coverage_count(&glm->terms->design)};
    const sf_feed feed = {.glm = glm,
                          .frame = frame,
                          .classes = classes,
                          .lanes = sf_alloc(threads, sizeof(lane)),
                          .coverage = sf_summary_create(shape, threads),
                          .may_fit = may_fit(glm)};
    const size_t bytes = sf_batch_bytes(glm, glm->context->table->tile_rows);
    for (size_t thread = 0; thread < threads; thread++)
        feed.lanes[thread] = (lane){sf_workspace_create(glm, thread), sf_alloc_aligned(bytes, 1),
                                    sf_alloc_aligned(glm->outputs + 1, sizeof(int64_t))};
    return feed;
}

void sf_feed_free(sf_feed *feed)
{
    for (size_t thread = 0; thread < feed->coverage.lane_count; thread++) {
        sf_workspace_free(&feed->lanes[thread].space);
        free(feed->lanes[thread].memory);
        free(feed->lanes[thread].dealt);
    }
    free(feed->lanes);
    sf_batch_cache_destroy(feed->cache);
    sf_summary_free(&feed->coverage);
}

void sf_feed_start_keeping(sf_feed *feed)
{
    const sf_context *context = feed->glm->context;
    if (feed->may_fit && !feed->cache)
        feed->cache = sf_batch_cache_create(context->team, cache_budget(context));
}

void sf_feed_end_pass(sf_feed *feed)
{
    if (!feed->cache || feed->is_in_memory) return;
    const sf_cache_outcome outcome =
        sf_batch_cache_seal(feed->cache, feed->glm->context->table->blocks[SF_INPUT].end);
    feed->is_in_memory = outcome == SF_CACHE_IS_WHOLE;
    feed->may_fit = outcome != SF_CACHE_IS_TOO_SMALL;
    if (feed->is_in_memory) return;
    sf_batch_cache_destroy(feed->cache);
    feed->cache = NULL;
}

/* Folds the rows whose `marks` are not 0. */
static void fold_marked(const sf_feed *feed, const sf_feed_plan *plan, const sf_rows *rows,
                        const double *marks, sf_glm_rows source)
{
    const bool is_held_out = source.weights == rows->validation;
    lane *own = &feed->lanes[rows->thread];
    uint16_t chosen[SF_MAX_TILE_ROWS] = {0};
    source.chosen = chosen;
    for (size_t r = 0; r < rows->tile->rows; r++) {
        chosen[source.count] = (uint16_t)r;
        source.count += marks[r] != 0;
    }
    void *kept = NULL;
    if (feed->cache && !feed->is_in_memory && !is_held_out)
        kept =
            sf_batch_cache_add(feed->cache, rows->thread, sf_batch_bytes(feed->glm, source.count));
    sf_glm_batch *batch = sf_batch_build(feed->glm, source, kept ? kept : own->memory);
    batch->opens_block = rows->opens_block;
    batch->closes_block = rows->closes_block;
    batch->is_held_out = is_held_out;
    sf_batch_substitute(feed->glm, batch, &own->space);
    if (plan->fold) plan->fold(plan->context, batch, &own->space);
}

static sf_status read_training(const sf_feed *feed, const sf_feed_plan *plan, const sf_rows *rows,
                               const double *labels, sf_error *error)
{
    const sf_folds *folds = feed->glm->folds;
    double marks[SF_MAX_TILE_ROWS];
    uint16_t parts[SF_MAX_TILE_ROWS] = {0};
    sf_frame_choose(feed->frame, rows, plan->is_first, marks, error);
    if (error->status) return error->status;
    if (folds)
        sf_folds_assign(folds, rows, folds->classes > 1 ? labels : NULL,
                        feed->lanes[rows->thread].dealt, parts);
    fold_marked(feed, plan, rows, marks,
                (sf_glm_rows){rows->tile, NULL, 0, labels, rows->training, parts});
    return SF_OK;
}

static sf_status read_held_out(const sf_feed *feed, const sf_feed_plan *plan, const sf_rows *rows,
                               const double *labels, sf_error *error)
{
    int64_t *counts = feed->coverage.lanes[rows->thread].counts;
    double marks[SF_MAX_TILE_ROWS];
    const sf_row_counts chosen =
        sf_coverage_fold(feed->frame, rows, marks, counts + FIRST_COVERAGE, error);
    if (error->status) return error->status;
    counts[SCORED] += chosen.used;
    counts[UNSCORED] += chosen.dropped;
    uint16_t parts[SF_MAX_TILE_ROWS] = {0};
    const sf_row first = feed->glm->context->table->rows[rows->section].begin;
    for (size_t r = 0; r < rows->tile->rows; r++)
        parts[r] =
            (uint16_t)(sf_mix((uint64_t)(sf_tile_row(rows->tile, r) - first)) % SF_HELD_OUT_PARTS);
    fold_marked(feed, plan, rows, marks,
                (sf_glm_rows){rows->tile, NULL, 0, labels, rows->validation, parts});
    return SF_OK;
}

sf_status sf_feed_read(const sf_feed *feed, const sf_feed_plan *plan, const sf_rows *rows,
                       sf_error *error)
{
    double labels[SF_MAX_TILE_ROWS];
    if (sf_label_rows(feed->glm, feed->classes, rows, labels, error)) return error->status;
    if (plan->takes_training && rows->section == SF_INPUT &&
        read_training(feed, plan, rows, labels, error))
        return error->status;
    return plan->takes_held_out ? read_held_out(feed, plan, rows, labels, error) : SF_OK;
}

typedef struct {
    const sf_feed *feed;
    const sf_feed_plan *plan;
} replay;

static void fold_kept(void *context, const sf_glm_batch *batch, size_t thread)
{
    const replay *self = context;
    self->plan->fold(self->plan->context, batch, &self->feed->lanes[thread].space);
}

static void flush_kept(void *context)
{
    const replay *self = context;
    self->plan->flush(self->plan->context);
}

void sf_feed_replay(const sf_feed *feed, const sf_feed_plan *plan)
{
    replay self = {feed, plan};
    sf_batch_cache_replay(feed->cache,
                          (sf_batch_visitor){fold_kept, plan->flush ? flush_kept : NULL, &self});
}

sf_status sf_feed_account(sf_feed *feed, sf_record *group, sf_error *error)
{
    const int64_t *counts = feed->coverage.total.counts;
    if (counts[SCORED] == 0) return sf_coverage_refuse(feed->frame, counts + FIRST_COVERAGE, error);
    if (group)
        sf_coverage_write(feed->frame, counts + FIRST_COVERAGE,
                          (sf_row_counts){counts[SCORED], counts[UNSCORED]}, group);
    sf_summary_reset(&feed->coverage);
    return SF_OK;
}
