#include "show/tidy/predictions.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

static bool is_model(const sf_record *member)
{
    return member->kind == SF_GROUP && strcmp(member->name, "run") != 0 &&
           strcmp(member->name, "counts") != 0 && strcmp(member->name, "columns") != 0;
}

/* A model's other members name its outputs, or are the coordinates of a cube. */
static bool has_rows(const sf_record *member, const sf_strings *dimensions)
{
    const bool is_coordinate = sf_strings_find(dimensions, member->name) != SF_NOT_FOUND ||
                               strcmp(member->name, "output") == 0 ||
                               strcmp(member->name, "term") == 0;
    return member->kind == SF_BULK && !is_coordinate;
}

/* The array's values for one of the `width` outputs of a row; no array if it has other rows. */
static sf_strided output_of(const sf_tidy *table, const sf_record *array, size_t output,
                            size_t width)
{
    sf_places extents = table->extents;
    extents.at[table->axis_count] = width;
    sf_strided values = sf_strided_along(array, (2U << table->axis_count) - 1, &extents);
    values.offset = output;
    values.strides.at[table->axis_count] = 0;
    return values;
}

/* The label of one of `count` outputs, from the list that `path` has of them, or else its number.
 */
static char *label_of(const sf_record *model, const char *path, size_t index, size_t count)
{
    const sf_record *labels = sf_record_find(model, path);
    if (!labels || labels->kind != SF_TEXTS || labels->count != count)
        return sf_format("%zu", index + 1);
    return sf_text_copy(labels->texts[index]);
}

/* Such as trees, linear_upper, trees_setosa or trees_shap_setosa_petal_width. */
static char *name_of(const sf_record *model, const sf_record *array, size_t output, size_t width)
{
    const sf_strings features = sf_record_texts(model, "features", &(sf_error){0});
    const size_t terms = strcmp(array->name, "shap") == 0 ? features.count + 1 : 1,
                 outputs = width / terms, term = output % terms;
    const char *labels = sf_record_find(model, "classes")     ? "classes"
                         : sf_record_find(model, "quantiles") ? "quantiles"
                                                              : "targets";
    const bool is_plain = strcmp(array->name, "prediction") == 0;
    char *label = label_of(model, labels, output / terms, outputs);
    char *name =
        sf_format("%s%s%s%s%s%s%s", model->name, is_plain ? "" : "_", is_plain ? "" : array->name,
                  outputs > 1 ? "_" : "", outputs > 1 ? label : "", terms > 1 ? "_" : "",
                  terms == 1              ? ""
                  : term < features.count ? features.items[term]
                                          : "bias");
    free(label);
    return name;
}

char *sf_prediction_name(const sf_record *model, size_t output, size_t count)
{
    return name_of(model, &(sf_record){.name = (char[]){"prediction"}}, output, count);
}

static sf_status add_outputs(sf_tidy *table, const sf_record *model, const sf_record *array,
                             sf_error *error)
{
    const size_t width = array->count / sf_tidy_rows(table);
    if (!output_of(table, array, 0, width).array) return sf_record_reject(array->name, error);
    for (size_t output = 0; output < width; output++) {
        char *name = name_of(model, array, output, width);
        sf_tidy_add(table, name, output_of(table, array, output, width));
        free(name);
    }
    return SF_OK;
}

static sf_status add_copy(sf_tidy *table, const sf_record *array, sf_error *error)
{
    const sf_strided values = output_of(table, array, 0, 1);
    if (!values.array) return sf_record_reject(array->name, error);
    char *name = sf_text_copy(strcmp(array->name, "%2E") == 0 ? "." : array->name);
    for (char *slash = name; (slash = strstr(slash, "%2F"));) {
        *slash++ = '/';
        memmove(slash, slash + 2, strlen(slash + 2) + 1);
    }
    sf_tidy_column *column = sf_tidy_add(table, name, values);
    column->is_label = column->has_fill = true;
    free(name);
    return SF_OK;
}

static sf_status add_coordinates(sf_tidy *table, const sf_record *predictions,
                                 const sf_record *model, sf_error *error)
{
    const sf_strings names = sf_record_texts(predictions, "run/dimensions", error),
                     units = sf_record_texts(predictions, "run/dimension_units", error),
                     calendars = sf_record_texts(predictions, "run/dimension_calendars", error);
    if (names.count >= SF_MAX_TIDY_AXES || units.count != names.count ||
        calendars.count != names.count)
        return sf_record_reject("run/dimensions", error);
    for (size_t d = 0; d < names.count; d++) {
        const sf_record *labels = sf_record_find(model, names.items[d]);
        if (!labels || labels->kind == SF_GROUP) return sf_record_reject(names.items[d], error);
        const size_t axis = sf_tidy_add_axis(table, labels->count);
        sf_tidy_set_units(sf_tidy_add_labels(table, names.items[d], axis, labels, 0),
                          units.items[d], calendars.items[d]);
    }
    return SF_OK;
}

/* The rows, which the model's `array` has. */
static sf_status add_rows(sf_tidy *table, const sf_record *predictions, const sf_record *model,
                          const sf_record *array, sf_error *error)
{
    const sf_record *numbers = sf_record_find(predictions, "row"),
                    *copies = sf_record_find(predictions, "columns");
    if (sf_record_find(predictions, "run/dimensions")) {
        add_coordinates(table, predictions, model, error);
    } else if (numbers) {
        sf_tidy_add_axis(table, array->shape[0]);
        add_copy(table, numbers, error);
    } else {
        sf_tidy_add_labels(table, "row", sf_tidy_add_axis(table, array->shape[0]), NULL, 0);
    }
    for (size_t i = 0; copies && copies->kind == SF_GROUP && i < copies->count; i++)
        add_copy(table, copies->members[i], error);
    const sf_record *folds = sf_record_find(predictions, "fold");
    if (folds) add_copy(table, folds, error);
    return error->status;
}

static void add_model(sf_tidy *table, const sf_record *predictions, const sf_record *model,
                      const sf_record *wanted, sf_error *error)
{
    const sf_strings dimensions = sf_record_texts(predictions, "run/dimensions", error);
    for (size_t i = 0; !error->status && i < model->count; i++) {
        const sf_record *array = model->members[i];
        if (!has_rows(array, &dimensions) || (wanted && wanted != model && wanted != array))
            continue;
        if (table->axis_count || add_rows(table, predictions, model, array, error) == SF_OK)
            add_outputs(table, model, array, error);
    }
}

sf_status sf_tidy_of_predictions(const sf_record *predictions, const char *path, sf_tidy *table,
                                 sf_error *error)
{
    const sf_record *wanted = sf_record_find(predictions, path);
    const bool is_known = wanted || strcmp(path, SF_PREDICTIONS_TABLE) == 0;
    *table = sf_tidy_create();
    for (size_t i = 0; is_known && i < predictions->count; i++)
        if (is_model(predictions->members[i]))
            add_model(table, predictions, predictions->members[i], wanted, error);
    if (!table->axis_count)
        sf_fail(error, SF_INVALID, "it has no table '%s'; its rows are the table '%s'", path,
                SF_PREDICTIONS_TABLE);
    return error->status;
}
