#include "linear/absorb/absorb.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/absorb/results.h"
#include "linear/algebra/blas.h"
#include "linear/errors/sandwich.h"
#include "linear/glm/rows/block_sums.h"

/* Each row holds every column, also those of levels. */
enum { MOST_COLUMNS = 1024 };

/* Until the levels are counted, an estimate presumes a level of the lead for every so many rows,
 * and a shared one for every so many. */
enum { ROWS_OF_A_RUN = 10, ROWS_OF_A_SHARED_LEVEL = 100 };

/* A level's key, index, rows, effect and step, and their copies in a checkpoint or the results. */
enum { LEVEL_BYTES = 160 };

/* Checkpoints store these numbers. */
typedef enum {
    PREPARE, /* the frame's bases and fills */
    COUNT,   /* the rows, the levels and the clusters */
    FIT,
    DONE
} phase;

typedef struct {
    phase phase;
    sf_frame frame;
    size_t key_count;
    sf_key_set keys[SF_MAX_ABSORBED + 1]; /* each set's, and then any clusters' */
    sf_effect_rows rows;
    bool is_loaded;
    sf_effect_fit fit;
    sf_record *saved_fit; /* from a checkpoint, until the rows are loaded */
    sf_record *results;
} task;

static sf_status check(const sf_context *context, const void *settings, sf_error *error)
{
    if (sf_linear_check_target(settings, context, error)) return error->status;
    const sf_distribution distribution = sf_linear_distribution(settings, context);
    if (context->adds_to_results || context->rows_are_gone)
        return sf_linear_refuse_merging("[linear] absorb", error);
    if (sf_is_least_squares(distribution) ||
        (distribution.family == SF_POISSON && distribution.link == SF_LINK_LOG))
        return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "[linear] absorb is for least squares, and for poisson with the link log, but "
                   "this model is %s with the link %s; make those columns features, and list them "
                   "under [input] categorical",
                   sf_family_name(distribution.family), sf_link_name(distribution.link));
}

/* What a rank holds. */
typedef struct {
    double rows;
    size_t columns, runs, shared, levels;
} extent;

static double bytes_of(const sf_context *context, const sf_linear_settings *settings, extent of)
{
    const size_t threads = context->team->threads, width = of.columns + 1;
    const size_t ways = settings->cluster.count;
    return of.rows * sf_effect_row_bytes(settings, &context->table->schema, of.columns) +
           (double)(of.levels * LEVEL_BYTES) + sf_sweep_bytes(of.shared, of.runs, width, threads) +
           sf_block_sums_bytes(width * width, threads) + sf_sandwich_bytes(width) +
           (ways ? sf_cluster_sums_bytes(context, width, ways) : 0);
}

static size_t foreseen_columns(const sf_context *context, const sf_linear_settings *settings)
{
    sf_design design;
    const size_t columns = sf_frame_foresee(context, settings, &design)
                               ? design.count
                               : context->table->schema.feature_count;
    sf_design_free(&design);
    return columns;
}

static double memory(const sf_context *context, const void *values, size_t ranks)
{
    const sf_linear_settings *settings = values;
    const size_t rows = (size_t)sf_chosen_count(context->chosen, context->table, SF_INPUT);
    const size_t runs = rows / ROWS_OF_A_RUN;
    const size_t shared = settings->absorb.count > 1 ? rows / ROWS_OF_A_SHARED_LEVEL : 0;
    const extent presumed = {sf_chosen_on_a_rank(context->chosen, context->table, ranks),
                             foreseen_columns(context, settings), runs / ranks, shared,
                             runs + shared};
    return presumed.columns > MOST_COLUMNS ? 0 : bytes_of(context, settings, presumed);
}

/* Collective. Now that the levels are known, and how they share out the rows. */
static sf_status check_memory(const task *self, sf_error *error)
{
    const sf_effect_rows *rows = &self->rows;
    const sf_context *context = rows->context;
    const sf_linear_settings *settings = self->frame.settings;
    const double need = bytes_of(context, settings,
                                 (extent){(double)rows->most_rows, rows->column_count,
                                          rows->run_count, rows->sets.shared, rows->sets.total});
    const double room = memory(context, settings, context->team->size) + context->spare_bytes;
    if (need > room) {
        char *needed = sf_format_bytes(need), *left = sf_format_bytes(room);
        sf_fail(
            error, SF_INVALID,
            "[linear] absorb needs about %s on a rank, for %zu rows and %zu levels, and the job "
            "leaves it %s; give each rank more memory, or use more nodes",
            needed, rows->most_rows, rows->sets.total, left);
        free(needed);
        free(left);
    }
    return sf_team_agree(context->team, error);
}

static void explain(const sf_context *context, const void *values)
{
    const sf_linear_settings *settings = values;
    const double row_bytes =
        sf_effect_row_bytes(settings, &context->table->schema, foreseen_columns(context, settings));
    char *names = sf_strings_join(&settings->absorb, SF_MAX_ABSORBED);
    char *shown = sf_text_printable(names);
    char *bytes = sf_format_bytes(row_bytes * (double)context->table->rows[SF_INPUT].end);
    printf("The linear model has the family %s, and absorbs the fixed effects of %s\n",
           sf_family_name(sf_linear_distribution(settings, context).family), shown);
    printf("It holds its rows in memory, which takes %.0f bytes for each, or up to %s on all ranks "
           "together\n",
           row_bytes, bytes);
    sf_sandwich_explain(settings);
    free(bytes);
    free(shown);
    free(names);
}

static sf_status create(const sf_context *context, const void *values, void **instance,
                        sf_error *error)
{
    const sf_linear_settings *settings = values;
    task *self = *instance = sf_alloc(1, sizeof *self);
    self->results = sf_record_create();
    if (check(context, settings, error) ||
        sf_frame_create(context, settings, &self->frame, error) ||
        sf_frame_check_size(&self->frame, MOST_COLUMNS, error))
        return error->status;
    for (size_t s = 0; s < settings->absorb.count; s++)
        self->keys[self->key_count++] = sf_key_set_create(
            context, (sf_strings){settings->absorb.items + s, 1}, "[linear] absorb");
    if (settings->cluster.count)
        self->keys[self->key_count++] =
            sf_key_set_create(context, settings->cluster, "[linear] cluster");
    self->phase = sf_frame_is_prepared(&self->frame) ? COUNT : PREPARE;
    return SF_OK;
}

static void destroy(void *instance)
{
    task *self = instance;
    sf_effect_fit_free(&self->fit);
    sf_effect_rows_free(&self->rows);
    for (size_t k = 0; k < self->key_count; k++) sf_key_set_free(&self->keys[k]);
    sf_frame_free(&self->frame);
    sf_record_destroy(self->saved_fit);
    sf_record_destroy(self->results);
    free(self);
}

static sf_next next_need(const void *instance)
{
    const task *self = instance;
    if (!self->is_loaded)
        return (sf_next){.need = self->phase < FIT ? SF_NEEDS_PASS : SF_NEEDS_LOAD, .outputs = 1};
    sf_next next = {.need = self->phase == DONE ? SF_NEEDS_NOTHING : SF_NEEDS_STEP,
                    .fraction = self->phase == DONE};
    snprintf(next.detail, sizeof next.detail, "steps for the fixed effects: %.0f",
             self->fit.sweep.counters->steps);
    return next;
}

static sf_status count_rows(const task *self, const sf_rows *rows, sf_error *error)
{
    const sf_context *context = self->frame.context;
    const size_t target = context->table->schema.target;
    size_t r = 0;
    if (sf_targets_check(sf_linear_distribution(self->frame.settings, context),
                         sf_tile_column(rows->tile, target), rows->training, rows->tile->rows, &r,
                         error))
        return sf_table_blame(context->table, target, sf_tile_row(rows->tile, r), error);
    double marks[SF_MAX_TILE_ROWS];
    sf_frame_choose(&self->frame, rows, true, marks, error);
    for (size_t k = 0; !error->status && k < self->key_count; k++)
        sf_key_scan_fold(self->keys[k].scan, rows, error);
    return error->status;
}

static sf_status fold(void *instance, const sf_rows *rows, sf_error *error)
{
    task *self = instance;
    if (self->phase == PREPARE) return sf_frame_prepare(&self->frame, rows, error);
    if (self->phase == COUNT) return count_rows(self, rows, error);
    return sf_effect_rows_add(&self->rows, rows, error);
}

static void merge(void *instance)
{
    task *self = instance;
    if (self->phase < FIT) sf_frame_merge(&self->frame);
    for (size_t k = 0; self->phase == COUNT && k < self->key_count; k++)
        sf_key_scan_merge(self->keys[k].scan);
}

/* Collective. */
static sf_status await_rows(task *self, sf_error *error)
{
    const sf_linear_settings *settings = self->frame.settings;
    self->phase = FIT;
    for (size_t k = 0; k < self->key_count; k++)
        if (sf_key_set_settle(&self->keys[k], error)) return error->status;
    self->rows =
        sf_effect_rows_create(&self->frame, self->keys,
                              settings->cluster.count ? &self->keys[settings->absorb.count] : NULL);
    return check_memory(self, error);
}

/* Collective. */
static sf_status advance_fit(task *self, sf_error *error)
{
    if (!self->is_loaded) {
        sf_effect_rows_sort(&self->rows);
        if (sf_effect_fit_start(&self->fit, &self->rows, self->saved_fit, error))
            return error->status;
        sf_record_destroy(self->saved_fit);
        self->saved_fit = NULL;
        self->is_loaded = true;
        return SF_OK;
    }
    if (sf_effect_fit_advance(&self->fit, error) || !self->fit.is_done) return error->status;
    self->phase = DONE;
    sf_blas_share(self->frame.context->team, false);
    return sf_effect_fit_write(&self->fit, self->results, error);
}

static sf_status advance(void *instance, sf_error *error)
{
    task *self = instance;
    if (self->phase == FIT) return advance_fit(self, error);
    if (self->phase == COUNT)
        return sf_frame_settle(&self->frame, error) ? error->status : await_rows(self, error);
    sf_frame_advance(&self->frame, error);
    if (sf_frame_is_prepared(&self->frame)) self->phase = COUNT;
    return error->status;
}

static void save(const void *instance, sf_state_kind kind, sf_record *state)
{
    const task *self = instance;
    if (kind == SF_KEPT_SUMS) return;
    sf_record_put_integer(state, "phase", self->phase);
    sf_frame_save(&self->frame, kind, state);
    for (size_t k = 0; k < self->key_count; k++)
        sf_key_scan_save(self->keys[k].scan,
                         sf_record_group(sf_record_group(state, "keys"), sf_numbered(k).text));
    if (self->saved_fit) sf_record_put_copy(state, "fit", self->saved_fit);
    if (self->is_loaded) sf_effect_fit_save(&self->fit, sf_record_group(state, "fit"));
}

static sf_status restore(void *instance, const sf_saved_state *saved, sf_error *error)
{
    task *self = instance;
    const sf_record *state = saved->record;
    const int64_t reached = sf_record_integer(state, "phase", error);
    if (reached < PREPARE || reached > FIT) return sf_record_reject("phase", error);
    self->phase = (phase)reached;
    free(sf_frame_absorb(&self->frame, saved, &(size_t){0}, error));
    if (!error->status) sf_frame_restore(&self->frame, state, reached > PREPARE, error);
    for (size_t k = 0; !error->status && k < self->key_count; k++)
        sf_key_scan_restore(self->keys[k].scan,
                            sf_record_find(sf_record_find(state, "keys"), sf_numbered(k).text),
                            error);
    if (error->status || reached < FIT) return error->status;
    const sf_record *fit = sf_record_find(state, "fit");
    if (fit && fit->kind != SF_GROUP) return sf_record_reject("fit", error);
    if (fit) {
        self->saved_fit = sf_record_create();
        sf_record_put_members(self->saved_fit, fit);
    }
    return await_rows(self, error);
}

static void write(const void *instance, sf_record *results)
{
    sf_record_put_members(results, ((const task *)instance)->results);
}

const sf_stage_type sf_absorb_stage = {
    .name = "linear",
    .section = &sf_linear_section,
    .needs = SF_LEVELS_GROUP ", rows",
    .is_model = true,
    .check = check,
    .explain = explain,
    .memory = memory,
    .create = create,
    .destroy = destroy,
    .next = next_need,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
};
