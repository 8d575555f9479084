#include "histograms/histograms.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/grid.h"
#include "core/log.h"
#include "core/memory.h"
#include "histograms/filling.h"

/* The log names so many histograms that leave rows out. */
enum { MOST_LOGGED = 10 };

typedef struct {
    const sf_histogram_settings *settings;
    sf_filling *filling;
    bool finished;
} histograms;

/* Before the rows are read, an axis of levels counts as one cell. */
static double cells_of(const sf_histogram_definition *definition)
{
    double cells = 1;
    for (const sf_axis *axis = definition->axes; axis < definition->axes + definition->axis_count;
         axis++)
        if (axis->kind != SF_LEVELS_AXIS) cells *= (double)sf_axis_cell_count(axis);
    return cells;
}

static double all_cells(const sf_histogram_settings *settings)
{
    double cells = 0;
    for (size_t h = 0; h < settings->count; h++) cells += cells_of(&settings->items[h]);
    return cells;
}

static void name_columns(const void *values, sf_named_columns *named)
{
    const sf_histogram_settings *settings = values;
    for (size_t h = 0; h < settings->count; h++) {
        for (size_t a = 0; a < settings->items[h].axis_count; a++) {
            const sf_axis *axis = &settings->items[h].axes[a];
            const bool has_levels = axis->kind == SF_LEVELS_AXIS;
            named->items = sf_resize(named->items, named->count + 1, sizeof *named->items);
            named->items[named->count++] = (sf_named_column){
                .name = axis->column,
                .role = has_levels ? "[histograms]" : "an axis of [histograms] other than levels()",
                .as_key = has_levels};
        }
    }
}

static sf_status check(const sf_context *context, const void *settings, sf_error *error)
{
    (void)context;
    if (all_cells(settings) <= SF_MAX_HISTOGRAM_CELLS) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "[histograms] has %.4g cells with the flow bins, over the %d cells that a job "
                   "takes; take fewer bins or axes, or count by [groups] instead",
                   all_cells(settings), SF_MAX_HISTOGRAM_CELLS);
}

static void explain_histogram(sf_text_grid *grid, const sf_histogram_definition *definition)
{
    bool has_levels = false;
    for (size_t a = 0; a < definition->axis_count; a++)
        has_levels |= definition->axes[a].kind == SF_LEVELS_AXIS;
    char *axes = sf_histogram_definition_spell(definition);
    sf_text_grid_add(grid, "%s", definition->name);
    sf_text_grid_add(grid, "%.0f%s", cells_of(definition), has_levels ? " a level" : "");
    sf_text_grid_add(grid, "%s", axes);
    free(axes);
}

static void explain(const sf_context *context, const void *values)
{
    (void)context;
    const sf_histogram_settings *settings = values;
    sf_text_grid grid = sf_text_grid_create(3, 1);
    grid.ends_in_text = true;
    sf_text_grid_add_all(&grid, "histogram, cells, axes");
    for (size_t h = 0; h < settings->count; h++) explain_histogram(&grid, &settings->items[h]);
    sf_text_grid_print(&grid);
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    (void)ranks;
    return sf_filling_bytes(context, all_cells(settings));
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    histograms *self = *task = sf_alloc(1, sizeof *self);
    self->settings = settings;
    self->filling = sf_filling_create(context, settings, error);
    return error->status;
}

static void destroy(void *task)
{
    sf_filling_destroy(((histograms *)task)->filling);
    free(task);
}

static sf_next next(const void *task)
{
    const histograms *self = task;
    return (sf_next){.need = self->finished ? SF_NEEDS_NOTHING : SF_NEEDS_PASS};
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    return sf_filling_fold(((histograms *)task)->filling, rows, error);
}

static void merge(void *task)
{
    sf_filling_merge(((histograms *)task)->filling);
}

static sf_status advance(void *task, sf_error *error)
{
    histograms *self = task;
    self->finished = true;
    return sf_filling_check(self->filling, error);
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    sf_filling_save(((const histograms *)task)->filling, state);
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    return sf_filling_restore(((histograms *)task)->filling, saved->record, error);
}

static void write_axes(const sf_histogram_definition *definition, sf_record *group)
{
    const size_t count = definition->axis_count;
    char **columns = sf_record_array(group, "columns", SF_TEXTS, 1, &count)->texts;
    char **kinds = sf_record_array(group, "kinds", SF_TEXTS, 1, &count)->texts;
    for (size_t a = 0; a < count; a++) {
        const sf_axis *axis = &definition->axes[a];
        columns[a] = sf_text_copy(axis->column);
        kinds[a] = sf_text_copy(sf_axis_kind_name(axis->kind));
        if (axis->kind == SF_LEVELS_AXIS) continue;
        char *path = sf_format("edges_%zu", a);
        sf_record_put_doubles(group, path, axis->edges, axis->bins + 1);
        free(path);
    }
}

static void write(const void *task, sf_record *results)
{
    const histograms *self = task;
    sf_strings incomplete = {0};
    for (size_t h = 0; h < self->settings->count; h++) {
        const sf_histogram_definition *definition = &self->settings->items[h];
        sf_record *group = sf_record_group(results, definition->name);
        write_axes(definition, group);
        sf_filling_write(self->filling, h, group);
        const int64_t missing = sf_record_integer(group, "missing", &(sf_error){0});
        if (missing > 0)
            sf_strings_take(&incomplete, sf_format("%" PRId64 " row%s of '%s'", missing,
                                                   missing == 1 ? "" : "s", definition->name));
    }
    char *listed = sf_strings_join(&incomplete, MOST_LOGGED);
    if (incomplete.count) sf_log("histograms: a missing value leaves out %s", listed);
    free(listed);
    sf_strings_clear(&incomplete);
}

const sf_stage_type sf_histograms_stage = {
    .name = "histograms",
    .section = &sf_histograms_section,
    .name_columns = name_columns,
    .ignores_features = true,
    .is_mergeable = true,
    .check = check,
    .explain = explain,
    .memory = memory,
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
