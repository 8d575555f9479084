/* /groups/stats. In passes a group's state is its cells; while results are merged, it is the
 * moments of its columns. */
#include "stats/stats.h"

#include <stdlib.h>

#include "core/memory.h"
#include "stage/keyed/task.h"
#include "stats/grouped/first_frames.h"

/* The outputs start with the figures. */
enum { COUNT = SF_FIGURES, MISSING, ZEROS, WEIGHT, MOST_OUTPUTS };

typedef struct {
    const sf_context *context;
    bool weighted;
    const sf_cell_arithmetic *cells;
    sf_cell_columns columns;
    size_t *sources, width; /* [columns.count] in the schema; and the values in a routed row */
    sf_first_frames first_frames;
    sf_row_form outputs[MOST_OUTPUTS];
} grouped_stats;

static uint64_t *frame_of(const grouped_stats *self, const void *state, size_t c)
{
    return (uint64_t *)state + c * self->cells->frame_words;
}

static uint64_t *sums_of(const grouped_stats *self, const void *state, size_t c)
{
    return frame_of(self, state, self->columns.count) + c * self->cells->sum_words;
}

static void start(void *task, sf_keyed_group group)
{
    const grouped_stats *self = task;
    if (self->context->rows_are_gone) return;
    sf_first_frames_get(&self->first_frames, group.group, group.state);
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
    (void)pass;
    const grouped_stats *self = task;
    self->cells->fold(&self->columns, batch, states);
}

static void combine(void *task, size_t pass, void *into, const void *from)
{
    (void)pass;
    const grouped_stats *self = task;
    for (size_t c = 0; c < self->columns.count; c++)
        self->cells->combine(sums_of(self, into, c), sums_of(self, from, c));
}

static bool advance(void *task, size_t pass, sf_keyed_group group)
{
    const grouped_stats *self = task;
    const sf_cell_arithmetic *cells = self->cells;
    const int64_t rows = self->context->groups->rows[group.group];
    const size_t count = self->columns.count;
    bool is_accurate = true;
    for (size_t c = 0; is_accurate && c < count; c++)
        is_accurate = cells->is_accurate(frame_of(self, group.state, c),
                                         sums_of(self, group.state, c), rows, pass);
    if (is_accurate) return false;
    for (size_t c = 0; c < count; c++)
        cells->improve_frame(frame_of(self, group.state, c), sums_of(self, group.state, c), rows);
    memset(sums_of(self, group.state, 0), 0, count * cells->sum_words * sizeof(uint64_t));
    return true;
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

/* Its one tally is of the groups with light weights. */
static void finish(void *task, sf_keyed_group group, sf_keyed_results results)
{
    const grouped_stats *self = task;
    const int64_t rows = self->context->groups->rows[group.group];
    const size_t kept_words = sf_group_moments_kept_words(self->weighted);
    bool is_light = false;
    for (size_t c = 0; c < self->columns.count; c++) {
        const sf_group_moments moments =
            self->context->rows_are_gone
                ? ((const sf_group_moments *)group.state)[c]
                : self->cells->moments(frame_of(self, group.state, c),
                                       sums_of(self, group.state, c), rows);
        double figures[SF_FIGURES];
        sf_group_moments_describe(&moments, figures);
        for (size_t f = 0; f < SF_FIGURES; f++)
            ((double *)results.outputs[f])[c] = sf_figure_stored(figures[f]);
        ((int64_t *)results.outputs[COUNT])[c] = moments.count;
        ((int64_t *)results.outputs[MISSING])[c] = moments.missing;
        ((int64_t *)results.outputs[ZEROS])[c] = moments.zeros;
        if (self->weighted) ((double *)results.outputs[WEIGHT])[c] = dd_value(moments.weight);
        is_light |= sf_weights_are_light(moments.count, moments.weight.high);
        if (results.kept)
            sf_group_moments_keep(&moments, self->weighted,
                                  (uint64_t *)results.kept + c * kept_words);
    }
    *results.tallies += is_light;
}

static void write(const void *task, const int64_t *tallies, sf_record *results)
{
    const grouped_stats *self = task;
    sf_put_column_names(results, "columns", &self->context->table->schema, self->sources,
                        self->columns.count);
    sf_log_light_weights(*tallies, "of the groups");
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
    .finish = finish,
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
    self->cells =
        self->weighted || has_large_groups(context) ? &sf_binned_cells : &sf_integer_cells;
    self->sources = sf_numeric_columns(schema, &self->columns.count);
    self->width = self->columns.count;
    self->columns.remainders = sf_alloc(self->columns.count, sizeof(size_t));
    self->columns.weight = SF_NOT_FOUND;
    self->columns.kernels = context->kernels;
    for (size_t c = 0; c < self->columns.count; c++) {
        if (sf_column_may_round(&schema->columns[self->sources[c]]))
            self->columns.remainders[c] = self->width++;
        if (self->weighted && self->sources[c] == schema->weight) self->columns.weight = c;
    }
    self->columns.has_remainders = self->width > self->columns.count;
    list_outputs(self);
    return self;
}

static sf_keyed_shape shape_of(const grouped_stats *self)
{
    const size_t count = self->columns.count;
    const bool merges = self->context->rows_are_gone;
    return (sf_keyed_shape){
        .frame_words = merges ? 0 : count * self->cells->frame_words,
        .sum_words =
            count * (merges ? sizeof(sf_group_moments) / sizeof(uint64_t) : self->cells->sum_words),
        .kept_words = count * sf_group_moments_kept_words(self->weighted),
        .width = self->width,
        .by_blocks = self->cells->by_blocks,
        .outputs = self->outputs,
        .output_count = self->weighted ? MOST_OUTPUTS : WEIGHT,
        .tally_count = 1};
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    grouped_stats *self = lay_out(context, settings);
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
