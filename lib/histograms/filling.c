#include "histograms/filling.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "histograms/cells.h"
#include "histograms/levels.h"
#include "runtime/limits.h"

/* Threads share lanes rather than take more than this for them. */
static const double lanes_bytes = 256e6;

/* Beside the lanes: the totals, a record of them, the results, HDF5's image, and its bytes. */
enum { COPIES = 5 };

/* Of a cell, for weights within a few powers of ten of 1. */
enum { USUAL_WEIGHTED_WORDS = SF_CUT_WORDS };

typedef struct {
    omp_lock_t lock;
    sf_cells cells;
} lane;

typedef struct {
    const sf_histogram_definition *definition;
    size_t columns[SF_MAX_HISTOGRAM_AXES]; /* in the schema */
    sf_cells total;
    lane *lanes; /* [threads] */
} histogram;

/* What a thread works out once for a tile, for all histograms. */
typedef struct {
    const double *weights; /* null without any */
    sf_digit_span spans[SF_CELL_SUMS];
    int32_t *codes;      /* [columns][tile_rows] for the columns that have levels */
    size_t *code_counts; /* [columns] */
} workspace;

struct sf_filling {
    const sf_context *context;
    size_t count, column_count;
    histogram *histograms;
    sf_axis_levels **levels; /* [columns]; null where no axis has the column's levels */
    size_t *level_counts;    /* [columns] of the settled ones */
    workspace *workspaces;   /* [threads] */
    sf_memory_limit limit;   /* of this rank */
};

static bool has_weights(const sf_context *context)
{
    return context->table->schema.weight != SF_NOT_FOUND;
}

static bool has_levels(const histogram *own, size_t axis)
{
    return own->definition->axes[axis].kind == SF_LEVELS_AXIS;
}

static void create_histogram(sf_filling *self, histogram *own, sf_error *error)
{
    const sf_schema *schema = &self->context->table->schema;
    for (size_t a = 0; a < own->definition->axis_count; a++) {
        const size_t c = own->columns[a] =
            sf_schema_find_named(schema, own->definition->axes[a].column, has_levels(own, a));
        if (c == SF_NOT_FOUND)
            sf_record_reject("columns", error);
        else if (has_levels(own, a) && !self->levels[c])
            self->levels[c] = sf_axis_levels_create(schema, c);
    }
    own->lanes = sf_alloc(self->context->team->threads, sizeof *own->lanes);
    for (size_t i = 0; i < self->context->team->threads; i++) omp_init_lock(&own->lanes[i].lock);
}

sf_filling *sf_filling_create(const sf_context *context, const sf_histogram_settings *settings,
                              sf_error *error)
{
    const size_t columns = context->table->schema.count, rows = SF_MAX_TILE_ROWS;
    sf_filling *self = sf_alloc(1, sizeof *self);
    *self = (sf_filling){.context = context,
                         .count = settings->count,
                         .column_count = columns,
                         .histograms = sf_alloc(settings->count, sizeof(histogram)),
                         .levels = sf_alloc(columns, sizeof(sf_axis_levels *)),
                         .level_counts = sf_alloc(columns, sizeof(size_t)),
                         .workspaces = sf_alloc(context->team->threads, sizeof(workspace)),
                         .limit = sf_memory_limit_of_host("")};
    self->limit.bytes /= (double)context->team->host_ranks;
    for (size_t h = 0; h < self->count; h++) {
        self->histograms[h].definition = &settings->items[h];
        create_histogram(self, &self->histograms[h], error);
    }
    for (size_t thread = 0; thread < context->team->threads; thread++)
        self->workspaces[thread] = (workspace){.codes = sf_alloc(columns * rows, sizeof(int32_t)),
                                               .code_counts = sf_alloc(columns, sizeof(size_t))};
    if (has_weights(context) && context->team->size > SF_MAX_CELL_RANKS)
        sf_fail(error, SF_INVALID, "weighted histograms take at most %d ranks; use more threads",
                SF_MAX_CELL_RANKS);
    if (!error->status) return self;
    sf_filling_destroy(self);
    return NULL;
}

void sf_filling_destroy(sf_filling *self)
{
    if (!self) return;
    const size_t threads = self->context->team->threads;
    for (histogram *own = self->histograms; own < self->histograms + self->count; own++) {
        for (size_t i = 0; i < threads; i++) {
            omp_destroy_lock(&own->lanes[i].lock);
            sf_cells_clear(&own->lanes[i].cells);
        }
        sf_cells_clear(&own->total);
        free(own->lanes);
    }
    for (size_t thread = 0; thread < threads; thread++) {
        free(self->workspaces[thread].codes);
        free(self->workspaces[thread].code_counts);
    }
    for (size_t c = 0; c < self->column_count; c++) sf_axis_levels_destroy(self->levels[c]);
    free(self->workspaces);
    free(self->level_counts);
    free(self->levels);
    free(self->histograms);
    free(self);
}

static double bytes_of_copy(const sf_context *context, double cells)
{
    return cells * (has_weights(context) ? USUAL_WEIGHTED_WORDS : 1) * sizeof(int64_t);
}

static size_t lane_count(const sf_context *context, double cells)
{
    const double affordable = lanes_bytes / fmax(bytes_of_copy(context, cells), 1);
    return (size_t)fmax(1, fmin(affordable, (double)context->team->threads));
}

double sf_filling_bytes(const sf_context *context, double cells)
{
    return bytes_of_copy(context, cells) * (double)(lane_count(context, cells) + COPIES);
}

/* With no digits. `level_counts` is [columns]. */
static sf_cell_layout layout_of(const histogram *own, const size_t *level_counts)
{
    sf_cell_layout layout = {.axis_count = own->definition->axis_count};
    for (size_t a = 0; a < layout.axis_count; a++)
        layout.extents[a] = has_levels(own, a) ? level_counts[own->columns[a]]
                                               : sf_axis_cell_count(&own->definition->axes[a]);
    return layout;
}

static double count_cells(const sf_filling *self, const size_t *level_counts)
{
    double cells = 0;
    for (size_t h = 0; h < self->count; h++) {
        const sf_cell_layout layout = layout_of(&self->histograms[h], level_counts);
        cells += sf_cell_layout_size(&layout);
    }
    return cells;
}

static sf_status check_cells(const sf_filling *self, const size_t *level_counts, sf_error *error)
{
    if (count_cells(self, level_counts) <= SF_MAX_HISTOGRAM_CELLS) return SF_OK;
    size_t most = 0;
    for (size_t c = 0; c < self->column_count; c++)
        if (level_counts[c] > level_counts[most]) most = c;
    return sf_fail(error, SF_INVALID,
                   "[histograms]: '%s' has %zu levels or more, which make over the %d cells that a "
                   "job takes; take fewer bins or axes, or count by [groups] instead",
                   self->context->table->schema.columns[most].name, level_counts[most],
                   SF_MAX_HISTOGRAM_CELLS);
}

sf_status sf_filling_check(const sf_filling *self, sf_error *error)
{
    return check_cells(self, self->level_counts, error);
}

/* The job's own check of its memory knew no levels. */
static sf_status check_memory(const sf_filling *self, double cells, sf_error *error)
{
    const double need = sf_filling_bytes(self->context, cells);
    if (need <= self->limit.bytes) return SF_OK;
    char *needed = sf_format_bytes(need), *allowed = sf_format_bytes(self->limit.bytes);
    sf_fail(error, SF_INVALID,
            "[histograms]: with the levels so far they need about %s on each rank, and %s allows "
            "%s; give each rank more memory, or take fewer bins or axes",
            needed, self->limit.source, allowed);
    free(needed);
    free(allowed);
    return error->status;
}

/* The index of each row's cell, or −1 if it has a missing value. */
static void locate_rows(const sf_kernels *kernels, const histogram *own,
                        const sf_cell_layout *layout, const workspace *work, const sf_tile *tile,
                        int32_t *restrict indices)
{
    const size_t count = tile->rows;
    memset(indices, 0, (count + SF_LOOKAHEAD) * sizeof *indices);
    for (size_t a = 0; a < layout->axis_count; a++) {
        const double *values = sf_tile_column(tile, own->columns[a]);
        const int32_t *places = work->codes + own->columns[a] * SF_MAX_TILE_ROWS;
        int32_t bins[SF_MAX_TILE_ROWS];
        if (!has_levels(own, a)) {
            sf_axis_locate(&own->definition->axes[a], kernels, values, count, bins);
            places = bins;
        }
        kernels->index_cells(values, places, count, (int32_t)layout->extents[a], indices);
    }
}

static void fill_lane(const sf_kernels *kernels, const histogram *own, lane *into,
                      const workspace *work, const sf_tile *tile)
{
    sf_cell_layout needed = layout_of(own, work->code_counts);
    sf_cell_layout_widen(&needed, work->spans);
    int32_t indices[SF_MAX_TILE_ROWS + SF_LOOKAHEAD];
    omp_set_lock(&into->lock);
    sf_cells_cover(&into->cells, &needed);
    locate_rows(kernels, own, &into->cells.layout, work, tile, indices);
    sf_cells_add_rows(&into->cells, kernels, indices, work->weights, tile->rows);
    omp_unset_lock(&into->lock);
}

static sf_status take_weights(const sf_context *context, const sf_tile *tile, workspace *work,
                              sf_error *error)
{
    work->weights = sf_tile_column(tile, context->table->schema.weight);
    const sf_size_range sizes = context->kernels->size_range(work->weights, tile->rows);
    const bool is_doubtful =
        !(sizes.greatest <= SF_LARGEST_WEIGHT) || sizes.least < 1 / SF_LARGEST_WEIGHT;
    if (is_doubtful && !sf_rows_signed_weights(context->table, tile, error)) return error->status;
    sf_digit_spans_for(sizes, work->spans);
    return SF_OK;
}

sf_status sf_filling_fold(sf_filling *self, const sf_rows *rows, sf_error *error)
{
    const sf_context *context = self->context;
    const sf_tile *tile = rows->tile;
    workspace *work = &self->workspaces[rows->thread];
    if (tile->rows == 0) return SF_OK;
    if (has_weights(context) && take_weights(context, tile, work, error)) return error->status;
    for (size_t c = 0; c < self->column_count; c++)
        if (self->levels[c])
            work->code_counts[c] =
                sf_axis_levels_code(self->levels[c], tile, work->codes + c * SF_MAX_TILE_ROWS);

    if (sf_filling_check(self, error)) return error->status;
    if (check_cells(self, work->code_counts, error)) return error->status;
    const double cells = count_cells(self, work->code_counts);
    if (check_memory(self, cells, error)) return error->status;

    /* Threads that share a lane start at different histograms. */
    const size_t turn = rows->thread % lane_count(context, cells);
    const size_t start = rows->thread * self->count / context->team->threads;
    for (size_t step = 0; step < self->count; step++) {
        const histogram *own = &self->histograms[(start + step) % self->count];
        fill_lane(context->kernels, own, &own->lanes[turn], work, tile);
    }
    return SF_OK;
}

/* Adds cells whose levels are the `added` ones of `moves`, [columns], or else the settled ones, and
 * clears them. */
static void move_cells(const histogram *own, const sf_level_moves *moves, bool added,
                       sf_cells *into, sf_cells *from)
{
    const uint32_t *places[SF_MAX_HISTOGRAM_AXES] = {NULL};
    for (size_t a = 0; a < own->definition->axis_count; a++) {
        const sf_level_moves *move = &moves[own->columns[a]];
        if (has_levels(own, a)) places[a] = added ? move->added : move->settled;
    }
    sf_cells_add(into, from, places);
    sf_cells_clear(from);
}

/* Lays the total out anew, for the settled levels and at least the digits of `layout`. */
static void move_total(histogram *own, const sf_level_moves *moves, sf_cell_layout layout)
{
    sf_cells total = {0};
    sf_cell_layout_widen(&layout, own->total.layout.spans);
    sf_cells_cover(&total, &layout);
    move_cells(own, moves, false, &total, &own->total);
    own->total = total;
}

/* Whether some cells can be added to those of the layout as they lie. */
static bool stay_in_place(const histogram *own, const sf_cells *cells, const sf_cell_layout *layout)
{
    for (size_t a = 0; a < own->definition->axis_count; a++)
        if (has_levels(own, a)) return false;
    return cells->words && sf_cell_layouts_match(&cells->layout, layout);
}

/* Collective. */
static void merge_histogram(const sf_filling *self, histogram *own, const sf_level_moves *moves)
{
    const sf_team *team = self->context->team;
    sf_cell_layout layout = layout_of(own, self->level_counts);
    sf_cell_layout_widen(&layout, own->total.layout.spans);
    for (size_t i = 0; i < team->threads; i++)
        sf_cell_layout_widen(&layout, own->lanes[i].cells.layout.spans);
    sf_cell_layout_agree(&layout, team);
    if (team->rank > 0) sf_cells_clear(&own->total); /* it counts once */
    sf_cells before = own->total;
    own->total = (sf_cells){0};
    for (size_t i = 0; i <= team->threads; i++) {
        sf_cells *cells = i < team->threads ? &own->lanes[i].cells : &before;
        if (stay_in_place(own, cells, &layout)) sf_cells_absorb(&own->total, cells, team->threads);
    }
    sf_cells_cover(&own->total, &layout);
    move_cells(own, moves, false, &own->total, &before);
    for (size_t i = 0; i < team->threads; i++)
        move_cells(own, moves, true, &own->total, &own->lanes[i].cells);
    sf_cells_reduce(&own->total, team);
}

static void free_moves(const sf_filling *self, sf_level_moves *moves)
{
    for (size_t c = 0; c < self->column_count; c++) sf_level_moves_clear(&moves[c]);
    free(moves);
}

static bool fits(const sf_filling *self)
{
    return count_cells(self, self->level_counts) <= SF_MAX_HISTOGRAM_CELLS;
}

void sf_filling_merge(sf_filling *self)
{
    sf_level_moves *moves = sf_alloc(self->column_count, sizeof *moves);
    for (size_t c = 0; c < self->column_count; c++) {
        if (!self->levels[c]) continue;
        moves[c] = sf_axis_levels_settle(self->levels[c], self->context->team);
        self->level_counts[c] = sf_axis_levels_count(self->levels[c]);
    }
    const size_t count = fits(self) ? self->count : 0;
    for (size_t h = 0; h < count; h++) merge_histogram(self, &self->histograms[h], moves);
    free_moves(self, moves);
}

typedef struct {
    char text[32];
} numbered_path;

static numbered_path levels_path(size_t number)
{
    numbered_path path;
    snprintf(path.text, sizeof path.text, "levels_%zu", number);
    return path;
}

/* Levels go by their place among the columns that have them, which other stages do not change. */
void sf_filling_save(const sf_filling *self, sf_record *state)
{
    for (size_t c = 0, number = 0; c < self->column_count; c++)
        if (self->levels[c])
            sf_axis_levels_save(self->levels[c],
                                sf_record_group(state, levels_path(number++).text));
    if (!fits(self)) return;
    sf_record *all = sf_record_group(state, "cells");
    for (const histogram *own = self->histograms; own < self->histograms + self->count; own++)
        if (own->total.words)
            sf_cells_save(&own->total, sf_record_group(all, own->definition->name));
}

/* `saved_counts` is [columns]. */
static sf_status restore_histogram(const sf_filling *self, histogram *own, const sf_record *group,
                                   const sf_level_moves *moves, const size_t *saved_counts,
                                   sf_error *error)
{
    sf_cells saved = {0};
    if (group) sf_cells_load(group, layout_of(own, saved_counts), &saved, error);
    if (!has_weights(self->context) && sf_cell_layout_words(&saved.layout) > 1)
        sf_record_reject("spans", error);
    if (!error->status) {
        sf_cell_layout layout = layout_of(own, self->level_counts);
        sf_cell_layout_widen(&layout, saved.layout.spans);
        move_total(own, moves, layout);
        move_cells(own, moves, true, &own->total, &saved);
    }
    sf_cells_clear(&saved);
    return error->status;
}

sf_status sf_filling_restore(sf_filling *self, const sf_record *state, sf_error *error)
{
    sf_level_moves *moves = sf_alloc(self->column_count, sizeof *moves);
    size_t *saved_counts = sf_alloc(self->column_count, sizeof *saved_counts);
    for (size_t c = 0, number = 0; !error->status && c < self->column_count; c++) {
        if (!self->levels[c]) continue;
        const sf_record *saved = sf_record_find(state, levels_path(number++).text);
        moves[c] = sf_axis_levels_restore(self->levels[c], saved, error);
        saved_counts[c] = moves[c].added_count;
        self->level_counts[c] = sf_axis_levels_count(self->levels[c]);
    }
    if (!error->status) sf_filling_check(self, error);
    const sf_record *all = sf_record_find(state, "cells");
    for (size_t h = 0; !error->status && h < self->count; h++) {
        histogram *own = &self->histograms[h];
        restore_histogram(self, own, sf_record_find(all, own->definition->name), moves,
                          saved_counts, error);
    }
    free(saved_counts);
    free_moves(self, moves);
    return error->status;
}

void sf_filling_write(const sf_filling *self, size_t index, sf_record *group)
{
    const histogram *own = &self->histograms[index];
    sf_cells_write(&own->total, has_weights(self->context), self->context->team->threads, group);
    for (size_t a = 0; a < own->definition->axis_count; a++)
        if (has_levels(own, a))
            sf_axis_levels_write(self->levels[own->columns[a]], group, levels_path(a).text);
}
