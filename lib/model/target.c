#include "model/target.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "table/columns/level_keys.h"

/* The survey's maxima: the training rows' extremes, and the complement of the first bad row. */
enum { EXTREMES, BAD_ROW = 2, SURVEY_MAXIMA };

static size_t index_of(const sf_target *target)
{
    return target->context->table->schema.target;
}

static const sf_column *column_of(const sf_target *target)
{
    return &target->context->table->schema.columns[index_of(target)];
}

/* A class is one class in every type that stores it, as a level is. */
static uint64_t class_key(const sf_target *target, double value)
{
    const sf_column *column = column_of(target);
    return sf_key_of(column->has_levels ? value : sf_number_key(value, column->epsilon));
}

const sf_objective *sf_target_objective(const sf_context *context, int objective)
{
    const sf_schema *schema = &context->table->schema;
    const sf_column *column = &schema->columns[schema->target];
    if (objective >= 0) return &sf_objectives[objective];
    if (column->kind == SF_NUMBER && !column->has_levels) return &sf_objectives[SF_LOSS_SQUARED];
    return &sf_objectives[context->levels && sf_levels_count(context->levels, schema->target) > 2
                              ? SF_LOSS_SOFTMAX
                              : SF_LOSS_LOGISTIC];
}

sf_status sf_target_create(const sf_context *context, int objective, sf_target *target,
                           sf_error *error)
{
    const size_t threads = context->team->threads;
    *target = (sf_target){context, sf_target_objective(context, objective),
                          sf_summary_create((sf_summary_shape){.maxima = SURVEY_MAXIMA}, threads),
                          sf_alloc(1 + threads, sizeof(sf_class_list))};
    for (size_t i = 0; i <= threads; i++)
        target->classes[i].room =
            1 + (target->objective->target == SF_TWO_CLASSES ? 2 : SF_MAX_CLASSES);
    if (!column_of(target)->has_levels || sf_objective_has_classes(target->objective)) return SF_OK;
    return sf_fail(error, SF_INVALID, "the target '%s' is %s, and the objective %s needs numbers",
                   column_of(target)->name, sf_column_kind_name(column_of(target)),
                   target->objective->name);
}

void sf_target_free(sf_target *target)
{
    sf_summary_free(&target->survey);
    free(target->classes);
}

void sf_target_survey(sf_target *target, const sf_rows *rows)
{
    const sf_target_kind kind = target->objective->target;
    const double *values = sf_tile_column(rows->tile, index_of(target));
    uint64_t *maxima = target->survey.lanes[rows->thread].maxima;
    for (size_t r = 0; r < rows->tile->rows; r++) {
        if (rows->training[r] + rows->validation[r] == 0) continue;
        const sf_row row = sf_tile_row(rows->tile, r);
        if ((kind == SF_COUNTS && values[r] < 0) || (kind == SF_POSITIVE_NUMBERS && values[r] <= 0))
            maxima[BAD_ROW] = sf_max(maxima[BAD_ROW], ~(uint64_t)row);
        if (rows->training[r] == 0) continue;
        sf_extremes_note(maxima + EXTREMES, sf_key_of(values[r]));
        if (sf_objective_has_classes(target->objective))
            sf_classes_note(&target->classes[1 + rows->thread], class_key(target, values[r]), row);
    }
}

void sf_target_merge(sf_target *target)
{
    const sf_team *team = target->context->team;
    sf_summary_merge(&target->survey, team);
    for (size_t thread = 0; thread < team->threads; thread++)
        sf_classes_unite(target->classes, &target->classes[1 + thread]);
    sf_team_combine(team, target->classes, 1, sizeof *target->classes, sf_classes_unite);
}

void sf_target_save_survey(const sf_target *target, sf_record *state)
{
    sf_summary_save(&target->survey, state, "target");
    sf_classes_save(target->classes, state, "first_classes");
}

sf_status sf_target_restore_survey(sf_target *target, const sf_record *state, sf_error *error)
{
    sf_summary_restore(&target->survey, state, "target", error);
    return sf_classes_restore(target->classes, state, "first_classes", error);
}

/* False only for a key from an edited checkpoint. */
static bool has_name(const sf_target *target, uint64_t key)
{
    const double value = sf_value_of(key);
    return !column_of(target)->has_levels ||
           (value >= 0 &&
            value < (double)sf_levels_count(target->context->levels, index_of(target)));
}

static char *value_name(const sf_target *target, uint64_t key)
{
    const double value = sf_value_of(key);
    if (column_of(target)->has_levels)
        return sf_text_copy(
            sf_levels_name(target->context->levels, index_of(target), (size_t)value));
    return column_of(target)->kind == SF_BOOLEAN
               ? sf_text_copy(value != 0 ? "true" : "false")
               : sf_format_double(sf_shortest_number(value, column_of(target)->epsilon));
}

static sf_status refuse_extra_class(const sf_target *target, sf_error *error)
{
    const sf_class_list *classes = target->classes;
    char *name = value_name(target, classes->items[classes->latest].key);
    if (target->objective->target == SF_TWO_CLASSES)
        sf_fail(error, SF_INVALID,
                "%s is a third class, and the objective logistic takes two; use softmax", name);
    else
        sf_fail(error, SF_INVALID,
                "%s is one class more than the limit of %d; if these are not classes, choose "
                "another objective",
                name, SF_MAX_CLASSES);
    free(name);
    return sf_table_blame(target->context->table, index_of(target),
                          classes->items[classes->latest].first_row, error);
}

sf_status sf_refuse_tiny_values(const char *column, sf_error *error)
{
    return sf_fail(error, SF_INVALID,
                   "the values of '%s' are below the %g that a model takes; rescale the column",
                   column, 1 / SF_LARGEST_VALUE);
}

sf_status sf_target_settle(const sf_target *target, sf_error *error)
{
    const sf_objective *objective = target->objective;
    const uint64_t *maxima = target->survey.total.maxima,
                   least = sf_extremes_least(maxima + EXTREMES),
                   greatest = sf_extremes_greatest(maxima + EXTREMES);
    bool named = has_name(target, least);
    for (int64_t i = 0; i < target->classes->count; i++)
        named = named && has_name(target, target->classes->items[i].key);
    if (!named) return sf_record_reject("levels", error);
    if (maxima[BAD_ROW]) {
        sf_fail(error, SF_INVALID,
                "the target is %s, which the objective %s does not take; correct it, list it under "
                "[input] missing, or choose another objective",
                objective->target == SF_COUNTS ? "negative" : "0 or negative", objective->name);
        return sf_table_blame(target->context->table, index_of(target), (sf_row)~maxima[BAD_ROW],
                              error);
    }
    if (target->classes->count == target->classes->room) return refuse_extra_class(target, error);

    const double size = fmax(fabs(sf_value_of(least)), fabs(sf_value_of(greatest)));
    const bool must_vary =
        sf_objective_has_classes(objective) || objective->target == SF_VARIED_NUMBERS;
    if ((must_vary && least == greatest) || (objective->target == SF_COUNTS && size == 0)) {
        char *name = value_name(target, least);
        sf_fail(error, SF_INVALID,
                "the target '%s' is %s in every training row, and the objective %s needs %s",
                column_of(target)->name, name, objective->name,
                sf_objective_has_classes(objective) ? "two classes" : "other values");
        free(name);
    } else if (size > 0 && size < 1 / SF_LARGEST_VALUE) {
        sf_refuse_tiny_values(column_of(target)->name, error);
    }
    return error->status;
}

sf_status sf_target_encode(const sf_target *target, const sf_rows *rows, double *encoded,
                           sf_error *error)
{
    const double *values = sf_tile_column(rows->tile, index_of(target));
    memcpy(encoded, values, rows->tile->rows * sizeof *values);
    for (size_t r = 0; sf_objective_has_classes(target->objective) && r < rows->tile->rows; r++) {
        if (rows->training[r] + rows->validation[r] == 0) continue;
        const size_t class = sf_classes_find(target->classes, class_key(target, values[r]));
        encoded[r] = (double)class;
        if (class != SF_NOT_FOUND) continue;
        sf_fail(error, SF_INVALID,
                "no training row has this class, so the model cannot be scored on it; choose other "
                "validation rows, or list it under [input] missing");
        return sf_table_blame(target->context->table, index_of(target), sf_tile_row(rows->tile, r),
                              error);
    }
    return SF_OK;
}

void sf_target_save(const sf_target *target, sf_record *group)
{
    const size_t count = (size_t)target->classes->count;
    char **names = sf_record_array(group, "classes", SF_TEXTS, 1, &count)->texts;
    for (size_t i = 0; i < count; i++) names[i] = value_name(target, target->classes->items[i].key);
}

/* All levels of a target are classes, and false and true are 0 and 1. */
sf_status sf_target_restore(sf_target *target, const sf_record *group, sf_error *error)
{
    const sf_column *column = column_of(target);
    const sf_strings names = sf_record_texts(group, "classes", error);
    for (size_t i = 0; i < names.count; i++) {
        double value = (double)i;
        if (column->kind == SF_NUMBER && !column->has_levels &&
            !sf_parse_double(names.items[i], &value))
            return sf_record_reject("classes", error);
        sf_classes_note(target->classes, class_key(target, value), 0);
    }
    const bool fits = (size_t)target->classes->count == names.count &&
                      target->classes->count < target->classes->room &&
                      (!column->has_levels ||
                       names.count == sf_levels_count(target->context->levels, index_of(target)));
    return fits ? error->status : sf_record_reject("classes", error);
}
