/* /groups/stats. In passes a group's state is its cells; while results are merged, it is the
 * moments of its columns. */
#include "stats/stats.h"

#include <stdlib.h>

#include "core/memory.h"
#include "stage/keyed/task.h"
#include "stats/figures.h"
#include "stats/grouped/first_frames.h"

/* The outputs start with the figures. */
enum { COUNT = SF_FIGURES, MISSING, ZEROS, WEIGHT, MOST_OUTPUTS };

typedef struct {
    const sf_context *context;
    sf_kernels kernels; /* a copy, for finishing late */
    bool weighted, merges;
    const sf_cell_arithmetic *cells;
    sf_cell_columns columns;
    size_t *sources; /* [columns.count] in the schema */
    sf_first_frames first_frames;
    sf_row_form outputs[MOST_OUTPUTS];
} grouped_stats;

static void start(void *task, sf_keyed_group group)
{
    const grouped_stats *self = task;
    if (self->merges) return;
    self->cells->start(&self->columns, group.state, self->context->groups->rows[group.group],
                       sf_first_frames_of(&self->first_frames, group.group));
}

static sf_status select_columns(void *task, size_t pass, const sf_rows *rows, sf_group *groups,
                                const double **columns, sf_error *error)
{
    static const double no_remainders[SF_MAX_TILE_ROWS];
    (void)pass;
    const grouped_stats *self = task;
    const sf_tile *tile = rows->tile;
    for (size_t c = 0; c < self->columns.count; c++) {
        const double *remainders = tile->remainders[self->sources[c]];
        columns[c] = sf_tile_column(tile, self->sources[c]);
        if (self->columns.remainders[c])
            columns[self->columns.remainders[c]] = remainders ? remainders : no_remainders;
    }
    const double *weights =
        self->weighted ? sf_stats_weights(self->context->table, tile, error) : NULL;
    for (size_t r = 0; weights && r < tile->rows; r++)
        groups[r] = weights[r] == 0 ? SF_NO_GROUP : groups[r];
    return error->status;
}

static void fold(void *task, size_t pass, const sf_batch *batch, uint64_t *states)
{
    const grouped_stats *self = task;
    const bool shares_frames = pass == 0 && self->first_frames.own_count == 0;
    self->cells->fold(&self->columns, shares_frames ? self->first_frames.words : NULL, batch,
                      states);
}

static void combine(void *task, size_t pass, void *into, const void *from)
{
    (void)pass;
    const grouped_stats *self = task;
    self->cells->combine(&self->columns, into, from);
}

static bool advance(void *task, size_t pass, sf_keyed_group group)
{
    const grouped_stats *self = task;
    return self->cells->advance(&self->columns, pass, group.state);
}

static void absorb(void *task, sf_keyed_group group, const void *kept)
{
    const grouped_stats *self = task;
    const size_t words = sf_group_moments_kept_words(self->weighted);
    for (size_t c = 0; c < self->columns.count; c++) {
        const sf_group_moments more =
            sf_group_moments_recall((const uint64_t *)kept + c * words, self->weighted);
        sf_group_moments_merge((sf_group_moments *)group.state + c, &more);
    }
}

/* Copies one column's numbers of 8 bytes to the rows of an output. */
static void put_column(const grouped_stats *self, void *rows, size_t c, const void *cells,
                       size_t count)
{
    const size_t stride = self->columns.count;
    for (size_t i = 0; i < count; i++)
        memcpy((uint64_t *)rows + i * stride + c, (const uint64_t *)cells + i, sizeof(uint64_t));
}

static void put_figures(const grouped_stats *self, const sf_moment_block *moments, size_t count,
                        size_t c, void *const *outputs)
{
    sf_figure_block figures;
    self->kernels.describe_cells(moments, &figures);
    const void *const sources[WEIGHT] = {
        [SF_SUM] = figures.sum,           [SF_MEAN] = figures.mean,
        [SF_VARIANCE] = figures.variance, [SF_STD] = figures.std,
        [SF_MIN] = moments->min,          [SF_MAX] = moments->max,
        [SF_NORM_L1] = figures.norm_l1,   [SF_NORM_L2] = figures.norm_l2,
        [SF_SKEWNESS] = figures.skewness, [SF_KURTOSIS] = figures.kurtosis,
        [COUNT] = moments->count,         [MISSING] = moments->missing,
        [ZEROS] = moments->zeros};
    for (size_t f = 0; f < WEIGHT; f++) put_column(self, outputs[f], c, sources[f], count);
    for (size_t i = 0; i < count; i++) {
        const size_t place = i * self->columns.count + c;
        if (self->weighted)
            ((double *)outputs[WEIGHT])[place] = moments->weight[0][i] + moments->weight[1][i];
        if (moments->count[i] != 0 && !isinf(moments->min[i]) && !isinf(moments->max[i])) continue;
        double decided[SF_FIGURES];
        sf_figures_from_extremes(moments->count[i], moments->min[i], moments->max[i], decided);
        for (size_t f = 0; f < SF_FIGURES; f++)
            ((double *)outputs[f])[place] = sf_figure_stored(decided[f]);
    }
}

/* With weights, its one tally is of the groups whose weights are light. */
static void finish_many(void *task, const sf_keyed_group *groups, size_t count,
                        sf_keyed_results results)
{
    _Static_assert((int)SF_FINISHED_AT_ONCE <= SF_CELL_BLOCK, "a column's cells are one block");
    const grouped_stats *self = task;
    const size_t kept_words = sf_group_moments_kept_words(self->weighted);
    _Alignas(SF_LINE_BYTES) sf_moment_block moments = {0};
    bool is_light[SF_CELL_BLOCK] = {0};
    for (size_t c = 0; c < self->columns.count; c++) {
        for (size_t i = 0; self->merges && i < count; i++)
            sf_group_moments_put((const sf_group_moments *)groups[i].state + c, &moments, i);
        if (!self->merges) self->cells->settle(&self->columns, groups, count, c, &moments);
        put_figures(self, &moments, count, c, results.outputs);
        for (size_t i = 0; results.kept && i < count; i++)
            sf_group_moments_keep(&moments, i, self->weighted,
                                  results.kept + i * results.kept_stride + c * kept_words);
        for (size_t i = 0; self->weighted && i < count; i++)
            is_light[i] |= sf_weights_are_light(moments.count[i], moments.weight[0][i]);
    }
    for (size_t i = 0; self->weighted && i < count; i++) *results.tallies += is_light[i];
}

static void write(const void *task, const int64_t *tallies, sf_record *results)
{
    const grouped_stats *self = task;
    sf_put_column_names(results, "columns", &self->context->table->schema, self->sources,
                        self->columns.count);
    if (self->weighted) sf_log_light_weights(*tallies, "of the groups");
}

static void destroy(void *task)
{
    grouped_stats *self = task;
    free(self->columns.remainders);
    free(self->sources);
    free(self->first_frames.words);
    free(self);
}

static const sf_keyed_arithmetic arithmetic = {
    .start = start,
    .select = select_columns,
    .fold = fold,
    .combine = combine,
    .advance = advance,
    .absorb = absorb,
    .finish_many = finish_many,
    .write = write,
    .destroy = destroy,
};

static void list_outputs(grouped_stats *self)
{
    const size_t count = self->columns.count;
    for (size_t f = 0; f < SF_FIGURES; f++)
        self->outputs[f] = (sf_row_form){sf_figure_names[f], SF_DOUBLES, 1, {count}};
    self->outputs[COUNT] = (sf_row_form){"count", SF_INTEGERS, 1, {count}};
    self->outputs[MISSING] = (sf_row_form){"missing", SF_INTEGERS, 1, {count}};
    self->outputs[ZEROS] = (sf_row_form){"zeros", SF_INTEGERS, 1, {count}};
    self->outputs[WEIGHT] = (sf_row_form){"weight", SF_DOUBLES, 1, {count}};
}

/* Whether exact sums would take noticeably longer than those of blocks. */
static bool has_large_groups(const sf_context *context)
{
    enum { FEWEST_ROWS = 1 << 20, FEWEST_IN_BLOCK = 16 };
    const sf_table *table = context->table;
    return table->rows[SF_INPUT].end >= FEWEST_ROWS &&
           sf_context_group_count(context) * FEWEST_IN_BLOCK <= table->block_rows;
}

static grouped_stats *lay_out(const sf_context *context, const sf_stats_settings *settings)
{
    const sf_schema *schema = &context->table->schema;
    grouped_stats *self = sf_alloc(1, sizeof *self);
    self->context = context;
    self->weighted = settings->weighted;
    self->merges = context->rows_are_gone;
    self->cells = self->weighted || has_large_groups(context) ? &sf_binned_cells : &sf_limb_cells;
    self->sources = sf_numeric_columns(schema, &self->columns.count);
    self->columns.width = self->columns.count;
    self->columns.remainders = sf_alloc(self->columns.count, sizeof(size_t));
    self->columns.weight = SF_NOT_FOUND;
    self->columns.kernels = &self->kernels;
    self->columns.most_rows = context->groups ? sf_most_group_rows(context) : SF_MAX_ROWS;
    for (size_t c = 0; c < self->columns.count; c++) {
        if (sf_column_may_round(&schema->columns[self->sources[c]]))
            self->columns.remainders[c] = self->columns.width++;
        if (self->weighted && self->sources[c] == schema->weight) self->columns.weight = c;
    }
    list_outputs(self);
    return self;
}

static sf_keyed_shape shape_of(const grouped_stats *self)
{
    const size_t count = self->columns.count;
    const sf_keyed_shape merged = {.sum_words =
                                       count * sizeof(sf_group_moments) / sizeof(uint64_t)};
    sf_keyed_shape shape = self->merges ? merged : self->cells->lay_out(&self->columns);
    shape.kept_words = count * sf_group_moments_kept_words(self->weighted);
    shape.width = self->columns.width;
    shape.by_blocks = self->cells->by_blocks;
    shape.outputs = self->outputs;
    shape.output_count = self->weighted ? MOST_OUTPUTS : WEIGHT;
    shape.tally_count = self->weighted;
    shape.finishes_late = !self->weighted;
    return shape;
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    grouped_stats *self = lay_out(context, settings);
    self->kernels = *context->kernels;
    if (!context->rows_are_gone)
        sf_first_frames_guess(context, self->cells, self->sources, self->columns.count,
                              &self->first_frames, error);
    *task = sf_keyed_task_create(context, &arithmetic, self, shape_of(self));
    return error->status;
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    grouped_stats *self = lay_out(context, settings);
    const sf_keyed_shape shape = shape_of(self);
    const double bytes =
        sf_keyed_task_bytes(context, shape, shape.output_count * self->columns.count, ranks);
    destroy(self);
    return bytes;
}

const sf_stage_type sf_grouped_stats_stage = {
    .name = "stats",
    .is_mergeable = true,
    .memory = memory,
    .create = create,
    SF_KEYED_TASK_MEMBERS,
};
