#include "show/excerpt.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"

enum { MOST_COLUMNS = 24, MOST_SPREAD = 12 };

typedef struct {
    const sf_tidy_column *column;
    size_t place; /* on the spread axis */
} shown_column;

typedef struct {
    shown_column items[MOST_COLUMNS];
    size_t count, labels;
    bool is_whole;
} shown_columns;

static void choose(shown_columns *shown, const sf_tidy_column *column, size_t place)
{
    if (!column) return;
    shown->is_whole = shown->is_whole && shown->count < MOST_COLUMNS;
    if (shown->count < MOST_COLUMNS) shown->items[shown->count++] = (shown_column){column, place};
}

static bool is_pinned(const sf_excerpt *self, size_t axis)
{
    return axis > 0 && (axis == self->fixed_axis || axis == self->spread_axis);
}

static bool names_pinned_axis(const sf_excerpt *self, const sf_tidy_column *column)
{
    for (size_t axis = 0; axis < self->table->axis_count; axis++)
        if (is_pinned(self, axis) && sf_tidy_varies(self->table, column, axis)) return true;
    return false;
}

static shown_columns choose_columns(const sf_excerpt *self)
{
    const sf_tidy *table = self->table;
    shown_columns shown = {.is_whole = true};
    for (const sf_tidy_column *each = table->columns; each < table->columns + table->column_count;
         each++)
        if (each->is_label && !names_pinned_axis(self, each)) choose(&shown, each, 0);
    shown.labels = shown.count;
    for (size_t c = 0; !self->measures && c < table->column_count; c++)
        if (!table->columns[c].is_label) choose(&shown, &table->columns[c], 0);

    const size_t spread = self->spread_axis ? table->extents.at[self->spread_axis] : 1;
    sf_strings measures = sf_strings_split(self->measures ? self->measures : "");
    for (size_t m = 0; m < measures.count; m++)
        for (size_t place = 0; place < sf_min(spread, MOST_SPREAD); place++)
            choose(&shown, sf_tidy_find(table, measures.items[m]), place);
    sf_strings_clear(&measures);
    shown.is_whole = shown.is_whole && spread <= MOST_SPREAD;
    return shown;
}

static void add_label(sf_text_grid *grid, const sf_tidy *table, const sf_tidy_column *column,
                      const sf_places *places)
{
    char *label = sf_tidy_label(table, column, places);
    sf_text_grid_add(grid, "%s", label);
    free(label);
}

static void add_heading(sf_text_grid *grid, const sf_excerpt *self, shown_column shown)
{
    sf_places places = {{0}};
    places.at[self->spread_axis] = shown.place;
    if (self->spread_axis && !shown.column->is_label)
        add_label(grid, self->table, sf_tidy_labels_of(self->table, self->spread_axis), &places);
    else
        sf_text_grid_add(grid, "%s", shown.column->name);
}

static void add_row(sf_text_grid *grid, const sf_excerpt *self, const shown_columns *shown,
                    sf_places places, sf_error *error)
{
    if (self->fixed_axis) places.at[self->fixed_axis] = self->fixed_place;
    for (const shown_column *each = shown->items; each < shown->items + shown->count; each++) {
        if (self->spread_axis) places.at[self->spread_axis] = each->place;
        sf_tidy_fetch_column(each->column, places.at[0], 1, error);
        const sf_tidy_cell cell = sf_tidy_cell_at(self->table, each->column, &places);
        if (each->column->is_label)
            add_label(grid, self->table, each->column, &places);
        else if (cell.kind == SF_TEXTS)
            sf_text_grid_add(grid, "%s", cell.text);
        else if (cell.kind == SF_INTEGERS)
            sf_text_grid_add(grid, "%" PRId64, cell.integer);
        else
            sf_add_figure(grid, cell.number);
    }
}

bool sf_show_excerpt(const sf_printer *out, const sf_excerpt *excerpt, sf_error *error)
{
    const shown_columns shown = choose_columns(excerpt);
    sf_tidy running = {.axis_count = excerpt->table->axis_count,
                       .extents = excerpt->table->extents};
    for (size_t axis = 0; axis < running.axis_count; axis++)
        if (is_pinned(excerpt, axis)) running.extents.at[axis] = 1;
    const size_t rows = sf_tidy_rows(&running), most = sf_min(excerpt->most_rows, rows),
                 head = most - most / 3;
    if (shown.count == 0) return true;

    sf_text_grid grid = sf_text_grid_create(shown.count, shown.labels);
    grid.ends_in_text = shown.items[shown.count - 1].column->words.count > 0;
    for (size_t c = 0; c < shown.count; c++) add_heading(&grid, excerpt, shown.items[c]);
    for (size_t i = 0; i < most; i++) {
        const size_t row = excerpt->rows ? excerpt->rows[i] : i < head ? i : rows - most + i;
        for (size_t c = 0; !excerpt->rows && i == head && most < rows && c < shown.count; c++)
            sf_text_grid_add(&grid, "%s", c ? "" : "…");
        add_row(&grid, excerpt, &shown, sf_tidy_places(&running, row), error);
    }
    out->grid(out->context, &grid);
    return shown.is_whole && most == rows;
}
