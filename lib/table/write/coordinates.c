#include "table/write/coordinates.h"

#include <hdf5_hl.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "store/hdf.h"
#include "store/netcdf.h"
#include "table/columns/times.h"
#include "table/dataset/window.h"
#include "table/subtables.h"

/* One rank holds the coordinates, so a longer dimension leaves the predictions as rows. */
enum { LONGEST_DIMENSION = 1 << 24 };

typedef struct {
    sf_record_kind kind;
    sf_meaning meaning; /* of the first partition, to which the times of others are converted */
    sf_buffer numbers;  /* doubles */
    sf_strings texts;
} coordinate;

struct sf_coordinates {
    const sf_strings *names;
    sf_shape shape;
    coordinate axes[SF_MAX_AXES];
};

static void clear_coordinate(coordinate *self)
{
    sf_meaning_clear(&self->meaning);
    sf_strings_clear(&self->texts);
    free(self->numbers.data);
}

void sf_coordinates_destroy(sf_coordinates *coordinates)
{
    if (!coordinates) return;
    for (size_t a = 0; a < SF_MAX_AXES; a++) clear_coordinate(&coordinates->axes[a]);
    free(coordinates);
}

static void add_cell(coordinate *self, const sf_member *member, const char *cell,
                     const sf_time_conversion *conversion)
{
    if (member->cell.kind == SF_TEXT) {
        size_t length;
        const char *text = sf_cell_text(&member->cell, cell, &length);
        sf_strings_take(&self->texts, sf_format("%.*s", (int)length, text ? text : ""));
        return;
    }
    double value;
    sf_cells_to_doubles(member->cell.storage, cell, 0, 1, &value);
    value = sf_coding_unpack(&member->coding, value);
    if (conversion->divisor != 0) value = sf_time_convert(conversion, value);
    sf_buffer_put(&self->numbers, &value, sizeof value);
}

/* Reads the coordinate of one axis, in the units of `first` if that is not null. Returns false if
 * it cannot be. */
static bool read_coordinate(const sf_source *source, size_t axis, const coordinate *first,
                            coordinate *own, sf_error *error)
{
    const sf_field *field = sf_source_find(source, source->cube.names.items[axis]);
    if (!field || field->obstacle) return false;
    const sf_member *member = field->member;
    own->meaning = sf_field_units(field);
    sf_time_conversion conversion = {0};
    if (first && sf_meanings_conflict(&own->meaning, &first->meaning, &(sf_conflict){0}) &&
        !sf_times_find_conversion(&own->meaning, &first->meaning, &conversion))
        return false;
    const bool is_whole = sf_storage_is_integer(member->cell.storage) &&
                          member->cell.storage != SF_UINT64 &&
                          !sf_coding_is_packed(&member->coding) && conversion.divisor == 0;
    own->kind = member->cell.kind == SF_TEXT ? SF_TEXTS : is_whole ? SF_INTEGERS : SF_DOUBLES;

    const sf_shape *shape = &source->cube.shape;
    size_t stride = 1;
    for (size_t a = axis + 1; a < shape->rank; a++) stride *= shape->length[a];
    sf_window window = {0};
    sf_window_workspace workspace = {0};
    for (size_t i = 0; !error->status && i < shape->length[axis]; i++) {
        const char *row = sf_window_read(&window, field->dataset, &workspace, (int64_t)(i * stride),
                                         &(size_t){1}, error);
        if (row) add_cell(own, member, row + field->offset, &conversion);
    }
    sf_window_clear(&window);
    sf_window_workspace_clear(&workspace);
    return !error->status;
}

static bool are_equal(const coordinate *a, const coordinate *b)
{
    bool equal = a->texts.count == b->texts.count && a->numbers.size == b->numbers.size;
    for (size_t i = 0; equal && i < a->texts.count; i++)
        equal = strcmp(a->texts.items[i], b->texts.items[i]) == 0;
    return equal &&
           (!a->numbers.size || memcmp(a->numbers.data, b->numbers.data, a->numbers.size) == 0);
}

static bool extend(coordinate *all, const coordinate *more)
{
    if ((all->kind == SF_TEXTS) != (more->kind == SF_TEXTS)) return false;
    if (more->kind == SF_DOUBLES) all->kind = SF_DOUBLES;
    sf_strings_extend(&all->texts, &more->texts);
    if (more->numbers.size) sf_buffer_put(&all->numbers, more->numbers.data, more->numbers.size);
    return true;
}

/* Returns the first axis along which the source does not fit those before it, or SF_NOT_FOUND. */
static size_t add_source(sf_coordinates *self, const sf_source *source, sf_error *error)
{
    const bool is_first = self->shape.rank == 0;
    if (is_first)
        self->shape = source->cube.shape;
    else
        self->shape.length[0] += source->cube.shape.length[0];
    for (size_t a = 0; a < self->shape.rank; a++) {
        if (sf_max(self->shape.length[a], source->cube.shape.length[a]) > LONGEST_DIMENSION)
            return a;
        coordinate *all = &self->axes[a], own = {0};
        bool fits = read_coordinate(source, a, is_first ? NULL : all, is_first ? all : &own, error);
        if (fits && !is_first) fits = a == 0 ? extend(all, &own) : are_equal(all, &own);
        clear_coordinate(&own);
        if (!fits) return a;
    }
    return SF_NOT_FOUND;
}

static bool add_subtable(sf_coordinates *self, const sf_table *table, const sf_subtable *subtable,
                         sf_error *error)
{
    sf_source *source;
    size_t misfit = SF_NOT_FOUND;
    if (sf_subtable_open(table, subtable, &source, &(sf_row){0}, &(uint64_t){0}, error) == SF_OK) {
        misfit = add_source(self, source, error);
        if (error->status) sf_subtable_blame(table, subtable, error);
    }
    sf_source_close(source);
    if (!error->status && misfit != SF_NOT_FOUND)
        sf_log("the predictions are rows, and no cube: in %s the coordinate '%s' differs from that "
               "of earlier partitions, cannot be read, or has over %d values",
               table->paths.items[subtable->partition], self->names->items[misfit],
               LONGEST_DIMENSION);
    return !error->status && misfit == SF_NOT_FOUND;
}

sf_coordinates *sf_coordinates_collect(const sf_table *table, sf_error *error)
{
    const sf_strings *names = &table->schema.dimensions;
    if (names->count == 0 || names->count + 2 > SF_MAX_AXES) return NULL;
    sf_coordinates *self = sf_alloc(1, sizeof *self);
    self->names = names;
    for (size_t i = 0; i < table->subtable_count; i++) {
        const sf_subtable *subtable = &table->subtables[i];
        if (subtable->row_count == 0 || add_subtable(self, table, subtable, error)) continue;
        sf_coordinates_destroy(self);
        return NULL;
    }
    return self;
}

const sf_shape *sf_coordinates_shape(const sf_coordinates *coordinates)
{
    return &coordinates->shape;
}

static void describe_facet(const sf_coordinates *self, sf_facet facet, const char *name,
                           sf_record *run)
{
    char **texts = sf_record_array(run, name, SF_TEXTS, 1, &self->shape.rank)->texts;
    for (size_t a = 0; a < self->shape.rank; a++) {
        const char *text = self->axes[a].meaning.facets[facet];
        texts[a] = sf_text_copy(text ? text : "");
    }
}

void sf_coordinates_describe(const sf_coordinates *coordinates, sf_record *run)
{
    sf_record_put_texts(run, "dimensions", coordinates->names);
    describe_facet(coordinates, SF_UNITS, "dimension_units", run);
    describe_facet(coordinates, SF_CALENDAR, "dimension_calendars", run);
}

/* A null coordinate counts from 0. */
static sf_status put_scale(hid_t group, const char *name, const coordinate *own, size_t length,
                           sf_error *error)
{
    sf_netcdf_variable variable = {.name = name, .kind = own ? own->kind : SF_INTEGERS};
    const double *numbers = own ? (const double *)own->numbers.data : NULL;
    int64_t *integers = sf_alloc(variable.kind == SF_INTEGERS ? length : 0, sizeof *integers);
    for (size_t i = 0; variable.kind == SF_INTEGERS && i < length; i++)
        integers[i] = !numbers ? (int64_t)i : numbers[i] < 0x1p63 ? (int64_t)numbers[i] : INT64_MAX;
    variable.values = integers;
    if (own) {
        variable.units = own->meaning.facets[SF_UNITS];
        variable.calendar = own->meaning.facets[SF_CALENDAR];
        if (own->kind != SF_INTEGERS)
            variable.values = own->kind == SF_TEXTS ? (const void *)own->texts.items : numbers;
    }
    sf_netcdf_put_dimension(group, &variable, length, error);
    free(integers);
    return error->status;
}

/* Whether the group has nothing of that name, or else a scale that the dataset does not use yet. */
static bool is_free(hid_t group, const char *name, const sf_strings *used)
{
    if (sf_strings_find(used, name) != SF_NOT_FOUND) return false;
    if (H5Lexists(group, name, H5P_DEFAULT) <= 0) return true;
    return H5Aexists_by_name(group, name, "CLASS", H5P_DEFAULT) > 0;
}

/* To the axis after those that have `used` scales. */
static sf_status attach_next(hid_t group, hid_t dataset, const char *wanted, const coordinate *own,
                             size_t length, sf_strings *used, sf_error *error)
{
    char *stem = sf_netcdf_name(wanted), *name = sf_text_copy(stem);
    for (size_t i = 2; !is_free(group, name, used); i++) {
        free(name);
        name = sf_format("%s_%zu", stem, i);
    }
    if (H5Lexists(group, name, H5P_DEFAULT) <= 0) put_scale(group, name, own, length, error);
    const hid_t scale = H5Dopen2(group, name, H5P_DEFAULT);
    if (!error->status && H5DSattach_scale(dataset, scale, (unsigned)used->count) < 0)
        sf_hdf_fail(error, SF_FAILED, "cannot attach the dimension %s", name);
    sf_hdf_close(scale);
    sf_strings_take(used, name);
    free(stem);
    return error->status;
}

sf_status sf_coordinates_attach(const sf_coordinates *coordinates, hid_t file, const char *path,
                                size_t outputs, size_t terms, sf_error *error)
{
    char *parent = sf_format("/%.*s", (int)(basename(path) - path), path);
    const hid_t group = H5Gopen2(file, parent, H5P_DEFAULT);
    const hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    sf_strings used = {0};
    for (size_t a = 0; !error->status && a < coordinates->shape.rank; a++)
        attach_next(group, dataset, coordinates->names->items[a], &coordinates->axes[a],
                    coordinates->shape.length[a], &used, error);
    if (!error->status && outputs > 1)
        attach_next(group, dataset, "output", NULL, outputs, &used, error);
    if (!error->status && terms > 1) attach_next(group, dataset, "term", NULL, terms, &used, error);
    sf_strings_clear(&used);
    sf_hdf_close(dataset);
    sf_hdf_close(group);
    free(parent);
    return error->status;
}
