#include "export/netcdf.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "show/tidy/key_grid.h"
#include "show/tidy/results.h"
#include "store/netcdf.h"
#include "table/columns/units.h"

/* A grid may have so many cells, or so many for each group. HDF5 takes time for the square of the
 * number of variables that share a dimension. */
enum { FREE_CELLS = 1 << 24, MOST_CELLS_PER_GROUP = 16, MOST_VARIABLES = 20000 };

/* A variable has up to two dimensions after the keys. */
enum { MOST_KEYS = H5S_MAX_RANK - 2 };

static const struct {
    const char *path;
    const char *prefix; /* of its variables, unless they are a column's or a target's own */
    bool is_spread;     /* each place of its second axis has variables of its own */
} tables[] = {
    {"groups", "", false},
    {"groups/stats", "", true},
    {"groups/quantiles", "", true},
    {"groups/covariance", "", false},
    {"groups/covariance/pca", "", false},
    {"groups/linear", "linear_", true},
    {"groups/linear/fit", "linear_", true},
};

/* These are in the units of their column. Only the first four are times if that is one. */
static const char *const measures_with_units[] = {"mean", "min", "max", "quantile", "std"};

typedef struct {
    const sf_record *results;
    hid_t file;
    sf_key_grid grid;
    size_t cell_count;
    sf_strings keys;       /* the names of their dimensions */
    sf_dictionary taken;   /* names in the file */
    sf_dictionary written; /* the labels and measures, as the tables name them */
    sf_strings given;      /* [written.count] their names in the file */
    sf_error *error;
} exporter;

/* The name in the file of a dimension or a variable; `*is_new` unless another table had it. Those
 * that want one name are told apart by what they are. */
static const char *name_of(exporter *self, const char *wanted, const char *what, bool *is_new)
{
    char *entry = sf_format("%s\n%s", wanted, what ? what : "");
    const size_t number = sf_dictionary_add(&self->written, sf_word_of_text(entry));
    free(entry);
    *is_new = number == self->given.count;
    if (*is_new) {
        char *allowed = sf_netcdf_name(wanted);
        sf_strings_take(&self->given, sf_dictionary_add_unique(&self->taken, allowed));
        if (strcmp(self->given.items[number], wanted) != 0)
            sf_log("'%s' is named '%s' in the file", wanted, self->given.items[number]);
        free(allowed);
    }
    return self->given.items[number];
}

/* Integers of which one is missing are those that doubles cannot hold, so they become digits. */
static sf_record_kind kind_of(const sf_tidy_column *column)
{
    if (column->missing) return SF_TEXTS;
    return column->values.array ? sf_record_element_kind(column->values.array) : SF_INTEGERS;
}

typedef union {
    double number;
    int64_t integer;
    const char *text;
} element;

static element element_at(const sf_tidy *table, const sf_tidy_column *column, sf_record_kind kind,
                          const sf_places *places)
{
    if (kind == SF_DOUBLES) return (element){.number = sf_tidy_number(table, column, places)};
    const sf_tidy_cell cell = sf_tidy_cell_at(table, column, places);
    return kind == SF_TEXTS ? (element){.text = cell.text} : (element){.integer = cell.integer};
}

/* xarray finds 10.1 in a coordinate of float32, but not in the doubles of such numbers. A key of
 * that kind may also have integers from other partitions. */
static bool fits_float32(const sf_tidy_column *labels)
{
    const sf_record *array = labels->values.array;
    bool fits = labels->is_float32 && array->kind == SF_DOUBLES;
    for (size_t i = 0; fits && i < array->count; i++)
        fits = !islessgreater((float)array->doubles[i], array->doubles[i]);
    return fits;
}

/* `places` is [length] on the axis, or null for all in turn. */
static const char *put_dimension(exporter *self, const sf_tidy *table, const sf_tidy_column *labels,
                                 size_t axis, const size_t *places, size_t length)
{
    bool is_new;
    const char *name = name_of(self, labels->name, "dimension", &is_new);
    if (!is_new) return name;
    element *values = sf_alloc(length, sizeof *values);
    sf_netcdf_variable coordinate = {name,
                                     kind_of(labels),
                                     values,
                                     .units = labels->units,
                                     .calendar = labels->calendar,
                                     .is_float32 = fits_float32(labels)};
    char(*digits)[SF_SPELLING_BYTES] = sf_alloc(labels->missing ? length : 0, sizeof *digits);
    if (labels->missing) coordinate.units = coordinate.calendar = NULL;
    for (size_t i = 0; i < length; i++) {
        sf_places row = {{0}};
        row.at[axis] = places ? places[i] : i;
        if (labels->missing) sf_tidy_spell(labels, sf_tidy_cell_at(table, labels, &row), digits[i]);
        values[i] = labels->missing ? (element){.text = digits[i]}
                                    : element_at(table, labels, coordinate.kind, &row);
    }
    sf_netcdf_put_dimension(self->file, &coordinate, length, self->error);
    free(digits);
    free(values);
    return name;
}

static void add_units(const exporter *self, const char *column, const char *measure,
                      sf_netcdf_variable *variable)
{
    const sf_record *saved = sf_record_find(self->results, "run/input/columns");
    const sf_strings names = sf_record_texts(saved, "names", self->error),
                     units = sf_record_texts(saved, "units", self->error),
                     calendars = sf_record_texts(saved, "calendars", self->error);
    const size_t c = sf_strings_find(&names, column);
    if (c >= units.count || c >= calendars.count) return;
    const bool is_time = sf_time_scale_of(units.items[c], NULL).seconds > 0;
    for (size_t i = 0; i < SF_COUNT(measures_with_units) - is_time; i++) {
        if (strcmp(measure, measures_with_units[i]) != 0) continue;
        variable->units = units.items[c];
        variable->calendar = calendars.items[c];
    }
}

/* Such as "1: too few rows; 2: …", for the caller to free. */
static char *list_words(const sf_strings *words)
{
    sf_buffer text = {0};
    for (size_t i = 0; i < words->count; i++) {
        if (!*words->items[i]) continue;
        char *item = sf_format("%s%zu: %s", text.size ? "; " : "", i, words->items[i]);
        sf_buffer_put_words(&text, item);
        free(item);
    }
    sf_buffer_put_text(&text, "");
    return text.data;
}

/* A variable's values in one group, as a table of their own that starts at `first`. */
typedef struct {
    sf_tidy axes; /* with an extent of 1 where the variable does not run */
    sf_places first;
} slice;

/* [cells][the slice's rows] A cell without a group has NaN, or the integer 0. */
static element *scatter(const exporter *self, const sf_tidy *table, const sf_tidy_column *column,
                        const slice *part)
{
    sf_tidy_column codes = *column;
    codes.words = (sf_strings){0};
    const sf_record_kind kind = kind_of(column);
    const size_t inner = sf_tidy_rows(&part->axes), count = self->cell_count * inner;
    element *values = sf_alloc_dense(count, sizeof *values);
    for (size_t i = 0; kind == SF_DOUBLES && i < count; i++) values[i].number = NAN;
    for (size_t i = 0; i < inner; i++) {
        sf_places places = sf_tidy_places(&part->axes, i);
        places.at[1] += part->first.at[1];
        for (size_t g = 0; g < table->extents.at[0]; g++) {
            places.at[0] = g;
            values[sf_key_grid_cell(&self->grid, g) * inner + i] =
                element_at(table, &codes, kind, &places);
        }
    }
    return values;
}

static void put_variable(exporter *self, const sf_tidy *table, const sf_tidy_column *column,
                         const slice *part, sf_netcdf_variable variable)
{
    sf_strings dimensions = {0};
    sf_strings_extend(&dimensions, &self->keys);
    for (size_t axis = 1; axis < table->axis_count; axis++) {
        const bool is_own = axis == 1 && variable.long_name;
        if (is_own || !sf_tidy_varies(table, column, axis)) continue;
        sf_strings_add(&dimensions, put_dimension(self, table, sf_tidy_labels_of(table, axis), axis,
                                                  NULL, table->extents.at[axis]));
    }
    element *values = scatter(self, table, column, part);
    char *meanings = list_words(&column->words);
    variable.kind = kind_of(column);
    variable.values = values;
    variable.comment = meanings;
    if (!self->error->status)
        sf_netcdf_put_variable(self->file, &variable, &dimensions, self->error);
    free(meanings);
    free(values);
    sf_strings_clear(&dimensions);
}

static void put_measure(exporter *self, size_t index, const sf_tidy *table,
                        const sf_tidy_column *column)
{
    const bool is_spread = tables[index].is_spread && sf_tidy_varies(table, column, 1);
    sf_tidy_fetch_column(column, 0, table->extents.at[0], self->error);
    slice part = {.axes = {.axis_count = table->axis_count}};
    for (size_t axis = 0; axis < table->axis_count; axis++) {
        const bool runs = axis > is_spread && sf_tidy_varies(table, column, axis);
        part.axes.extents.at[axis] = runs ? table->extents.at[axis] : 1;
    }
    for (size_t i = 0; !self->error->status && i < (is_spread ? table->extents.at[1] : 1); i++) {
        part.first.at[1] = i;
        char *owner =
            is_spread ? sf_tidy_label(table, sf_tidy_labels_of(table, 1), &part.first) : NULL;
        char *name = owner ? sf_format("%s_%s", owner, column->measure)
                           : sf_format("%s%s", tables[index].prefix, column->measure),
             *long_name = owner ? sf_format("%s of %s", column->measure, owner) : NULL;
        bool is_new;
        sf_netcdf_variable variable = {name_of(self, name, long_name, &is_new),
                                       .long_name = long_name};
        if (owner) add_units(self, owner, column->measure, &variable);
        if (is_new) put_variable(self, table, column, &part, variable);
        free(long_name);
        free(name);
        free(owner);
    }
    sf_tidy_release_column(column);
}

static sf_status put_table(exporter *self, size_t index)
{
    sf_tidy table;
    sf_tidy_of_results(self->results, tables[index].path, &table, self->error);
    const size_t spread = tables[index].is_spread ? table.extents.at[1] : 1;
    if (spread * table.column_count > MOST_VARIABLES)
        sf_fail(self->error, SF_INVALID,
                "%s would take over %d variables; use 'shardfit show --csv %s' instead",
                tables[index].path, MOST_VARIABLES, tables[index].path);
    for (size_t c = 0; !self->error->status && sf_tidy_rows(&table) && c < table.column_count; c++)
        if (!table.columns[c].is_label && kind_of(&table.columns[c]) != SF_TEXTS)
            put_measure(self, index, &table, &table.columns[c]);
    sf_tidy_clear(&table);
    return self->error->status;
}

static sf_status put_keys(exporter *self, const sf_tidy *groups)
{
    const size_t count = groups->extents.at[0];
    double cells = 1;
    for (size_t k = 0; k < self->grid.key_count; k++) cells *= (double)self->grid.keys[k].count;
    if (count == 0) return sf_fail(self->error, SF_INVALID, "it has no group");
    if (self->grid.key_count > MOST_KEYS)
        return sf_fail(
            self->error, SF_INVALID,
            "it has over %d keys, which are too many dimensions; use 'shardfit show --csv'",
            MOST_KEYS);
    if (cells > FREE_CELLS && cells > MOST_CELLS_PER_GROUP * (double)count)
        return sf_fail(self->error, SF_INVALID,
                       "the keys span a grid of %.0f cells, of which only %zu have rows; use "
                       "'shardfit show --csv' for a table of those",
                       cells, count);
    self->cell_count = (size_t)cells;
    for (size_t k = 0; !self->error->status && k < self->grid.key_count; k++) {
        const sf_grid_key *key = &self->grid.keys[k];
        sf_strings_add(&self->keys, put_dimension(self, groups, &groups->columns[k], 0, key->groups,
                                                  key->count));
    }
    return self->error->status;
}

sf_status sf_export_groups(const sf_record *results, const char *path, sf_error *error)
{
    if (!sf_record_find(results, "groups"))
        return sf_fail(error, SF_INVALID,
                       "it holds no groups, whose keys would be the dimensions; set [groups] by");
    exporter self = {.results = results, .file = sf_netcdf_create(path, error), .error = error};
    sf_strings present = sf_tidy_paths(results);
    sf_tidy groups;
    sf_tidy_of_results(results, "groups", &groups, error);
    if (!error->status) sf_key_grid_load(results, &self.grid, error);
    if (!error->status) put_keys(&self, &groups);
    for (size_t i = 0; !error->status && i < SF_COUNT(tables); i++)
        if (sf_strings_find(&present, tables[i].path) != SF_NOT_FOUND) put_table(&self, i);
    sf_netcdf_close(self.file, error);
    sf_tidy_clear(&groups);
    sf_strings_clear(&present);
    sf_strings_clear(&self.given);
    sf_dictionary_clear(&self.written);
    sf_dictionary_clear(&self.taken);
    sf_strings_clear(&self.keys);
    sf_key_grid_clear(&self.grid);
    return error->status;
}
