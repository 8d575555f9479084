#include "trees/target.h"

#include <math.h>
#include <stdlib.h>

static const sf_column *column_of(const sf_target *target)
{
    const sf_schema *schema = &target->context->table->schema;
    return &schema->columns[schema->target];
}

static size_t index_of(const sf_target *target)
{
    return target->context->table->schema.target;
}

sf_status sf_target_create(const sf_context *context, int objective, sf_target *target,
                           sf_error *error)
{
    *target =
        (sf_target){context,
                    NULL,
                    sf_summary_create((sf_summary_shape){.maxima = 2}, context->team->threads),
                    {0, 1}};
    const sf_column *column = column_of(target);
    target->objective = objective >= 0
                            ? &sf_objectives[objective]
                            : sf_objective_find(column->kind == SF_NUMBER ? "squared" : "logistic");
    if (column->kind != SF_TEXT) return SF_OK;
    if (!target->objective->has_two_classes)
        return sf_fail(error, SF_INVALID,
                       "the target '%s' is text, and the objective %s needs numbers", column->name,
                       target->objective->name);

    const sf_levels *levels = context->levels;
    const sf_strings names = {levels->names.items + levels->starts[index_of(target)],
                              sf_levels_count(levels, index_of(target))};
    if (names.count <= 2) return SF_OK;
    char *listed = sf_strings_join(&names, 6);
    sf_fail(error, SF_INVALID,
            "the target '%s' has %zu classes (%s), and the objective %s takes two", column->name,
            names.count, listed, target->objective->name);
    free(listed);
    return error->status;
}

void sf_target_free(sf_target *target)
{
    sf_summary_free(&target->extremes);
}

void sf_target_survey(sf_target *target, const sf_rows *rows)
{
    const double *values = sf_tile_column(rows->tile, index_of(target));
    for (size_t r = 0; r < rows->tile->rows; r++)
        if (rows->training[r] > 0)
            sf_extremes_note(target->extremes.lanes[rows->thread].maxima, sf_key_of(values[r]));
}

static char *class_name(const sf_target *target, double value)
{
    switch (column_of(target)->kind) {
    case SF_TEXT:
        return sf_text_copy(
            sf_levels_name(target->context->levels, index_of(target), (size_t)value));
    case SF_BOOLEAN: return sf_text_copy(value != 0 ? "true" : "false");
    default: return sf_format_double(value);
    }
}

sf_status sf_target_settle(sf_target *target, sf_error *error)
{
    const double least = target->classes[0] =
        sf_value_of(sf_extremes_least(target->extremes.total.maxima));
    const double greatest = target->classes[1] =
        sf_value_of(sf_extremes_greatest(target->extremes.total.maxima));
    const double size = fmax(fabs(least), fabs(greatest));
    if (target->objective->has_two_classes && least == greatest) {
        char *name = class_name(target, least);
        sf_fail(
            error, SF_INVALID,
            "the target '%s' is %s in every training row, and the objective %s needs two classes",
            column_of(target)->name, name, target->objective->name);
        free(name);
    } else if (size > 0 && size < 1 / SF_LARGEST_VALUE) {
        sf_fail(error, SF_INVALID,
                "the values of '%s' are below the %g that a model takes; rescale the column",
                column_of(target)->name, 1 / SF_LARGEST_VALUE);
    }
    return error->status;
}

static sf_status refuse_class(const sf_target *target, sf_row row, sf_error *error)
{
    char *first = class_name(target, target->classes[0]),
         *second = class_name(target, target->classes[1]);
    sf_fail(error, SF_INVALID,
            "the target is neither %s nor %s, and the objective %s takes two classes", first,
            second, target->objective->name);
    free(first);
    free(second);
    return sf_table_blame(target->context->table, index_of(target), row, error);
}

sf_status sf_target_encode(const sf_target *target, const sf_rows *rows, double *encoded,
                           sf_error *error)
{
    const double *values = sf_tile_column(rows->tile, index_of(target));
    const bool classes = target->objective->has_two_classes;
    for (size_t r = 0; r < rows->tile->rows; r++) {
        const bool first = values[r] == target->classes[0],
                   second = values[r] == target->classes[1];
        encoded[r] = classes ? second : values[r];
        if (classes && !(first | second) && rows->training[r] + rows->validation[r] > 0)
            return refuse_class(target, rows->tile->first_row + (sf_row)r, error);
    }
    return SF_OK;
}

void sf_target_save(const sf_target *target, sf_record *group)
{
    if (!target->objective->has_two_classes) return;
    char **names = sf_record_array(group, "classes", SF_TEXTS, 1, &(size_t){2})->texts;
    for (size_t i = 0; i < 2; i++) names[i] = class_name(target, target->classes[i]);
}

/* Two levels, like false and true, are always 0 and 1. */
sf_status sf_target_restore(sf_target *target, const sf_record *group, sf_error *error)
{
    if (!target->objective->has_two_classes || column_of(target)->kind != SF_NUMBER) return SF_OK;
    const sf_record *names = sf_record_get(group, "classes", SF_TEXTS, 2, error);
    for (size_t i = 0; names && i < 2; i++)
        if (!sf_parse_double(names->texts[i], &target->classes[i]))
            sf_record_reject("classes", error);
    return error->status;
}
