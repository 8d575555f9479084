/* pandas' table format: one compound named `table`. Each field but the index holds one column or
 * a block of them, and has attributes FIELD_kind with their labels, FIELD_dtype and FIELD_meta. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/columns/level_keys.h"
#include "table/columns/units.h"
#include "table/dataset/opening.h"
#include "table/foreign/pandas.h"
#include "table/source/attributes.h"

static bool is_table(hid_t group)
{
    return H5Aexists(group, "pandas_type") > 0 && H5Aexists(group, "table_type") > 0;
}

/* The caller frees it. */
static char *field_attribute(const sf_dataset *table, const sf_member *field, const char *ending)
{
    char *name = sf_format("%s_%s", field->name, ending),
         *text = sf_attribute_text(table->id, name);
    free(name);
    return text;
}

static bool read_labels(const sf_dataset *table, sf_member *field)
{
    char *text = field_attribute(table, field, "kind");
    sf_pickle list = sf_pickle_read(text, strlen(text));
    const bool read = sf_pandas_add_labels(list.value, &field->column_names) &&
                      (field->obstacle || field->column_names.count == field->column_count);
    sf_pickle_clear(&list);
    free(text);
    return read;
}

/* Dates and durations are stored as integers, which have been read as their names. */
static void name_times(const sf_dataset *series, sf_member *field)
{
    char *type = field_attribute(series, &series->members[1], "dtype");
    sf_coding time = sf_coding_plain();
    if (sf_is_time_type(type) && sf_coding_set_time(&time, type) && time.scale == 1) {
        const bool are_dates = strcmp(time.units, SF_EPOCH_UNITS) == 0;
        const sf_strings stored = sf_pandas_set_names_aside(field);
        for (size_t i = 0; i < stored.count; i++) {
            const int64_t ticks = strtoll(stored.items[i], NULL, 10);
            sf_strings_take(
                &field->cell.member_names,
                (are_dates ? sf_date_name : sf_duration_name)(ticks, time.ticks_per_second));
        }
        field->coding.units = are_dates ? SF_DATE_LEVEL_UNITS : SF_DURATION_LEVEL_UNITS;
    }
    sf_coding_clear(&time);
    free(type);
}

/* Before version 2, pandas widened float32 categories, so only their values tell. */
static bool are_float32(const sf_strings *names)
{
    bool is_widened = false;
    for (size_t i = 0; i < names->count; i++) {
        const double value = strtod(names->items[i], NULL);
        if ((float)value != value) return false;
        is_widened = is_widened || sf_marker_twin(value) != value;
    }
    return is_widened;
}

static void name_categories(const sf_dataset *series, sf_member *field)
{
    const sf_storage storage = series->members[1].cell.storage;
    if (storage == SF_INT64) name_times(series, field);
    if ((storage == SF_FLOAT32 || storage == SF_FLOAT64) && are_float32(&field->cell.member_names))
        sf_pandas_name_float32(field);
}

static void read_categories(hid_t group, sf_member *field)
{
    char *path = sf_format("meta/%s/meta/table", field->name);
    /* pandas writes no series for a column that is missing throughout. */
    const hid_t id = H5Dopen2(group, path, H5P_DEFAULT);
    if (id < 0) {
        sf_pandas_read_categories(NULL, NULL, field);
    } else {
        sf_dataset series = sf_dataset_describe(id, path);
        const sf_member *item = series.member_count == 2 ? &series.members[1] : NULL;
        if (sf_pandas_read_categories(&series, item, field)) name_categories(&series, field);
        sf_dataset_clear(&series);
    }
    free(path);
}

static void read_field(hid_t group, const sf_dataset *table, sf_member *field)
{
    char *type = field_attribute(table, field, "dtype"),
         *meta = field_attribute(table, field, "meta");
    sf_pandas_apply_type(field, type);
    if (strcmp(meta, "category") == 0) read_categories(group, field);
    if (field->cell.storage == SF_FIXED_TEXT) {
        char *marker = sf_attribute_text(group, "nan_rep");
        sf_strings_add(&field->coding.fill_texts,
                       *marker && strcmp(marker, "N.") != 0 ? marker : "nan");
        free(marker);
    }
    if (field->cell.kind == SF_TEXT && !sf_pandas_is_utf8(group))
        field->obstacle = "its text is not UTF-8; save it without to_hdf's encoding";
    free(meta);
    free(type);
}

static sf_status lay_out(hid_t group, sf_layout *layout, sf_error *error)
{
    /* [(1, labels of the columns)], and the fields that hold a MultiIndex of the rows. */
    sf_pickle axes = sf_pandas_attribute(group, "non_index_axes"),
              levels = sf_pandas_attribute(group, "levels");
    const sf_python *axis = sf_python_item(axes.value, 0), *number = sf_python_item(axis, 0);
    sf_strings index = {0};
    sf_pandas_add_labels(levels.value, &index);
    sf_strings_add(&index, "index");
    bool known = number && number->kind == SF_PY_INTEGER && number->integer == 1 &&
                 sf_pandas_add_labels(sf_python_item(axis, 1), &layout->order);

    sf_dataset table = sf_dataset_open(group, "table", "table");
    for (size_t i = 0; known && i < table.member_count; i++) {
        sf_member *field = &table.members[i];
        field->is_hidden = field->name && sf_strings_find(&index, field->name) != SF_NOT_FOUND;
        if (field->is_hidden) continue;
        known = field->name && read_labels(&table, field);
        if (known && !field->obstacle) read_field(group, &table, field);
    }
    sf_layout_add(layout, table);
    sf_strings_clear(&index);
    sf_pickle_clear(&levels);
    sf_pickle_clear(&axes);
    if (known) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "the labels of pandas' columns cannot be read; save a DataFrame whose labels "
                   "are short texts or numbers");
}

const sf_convention sf_from_pandas_table = {.owns = is_table, .lay_out = lay_out};
