/* A schema as results and checkpoints hold it. */
#include <string.h>

#include "core/memory.h"
#include "table/schema.h"

/* A divider and copies are no part of the results, and the settings name them. */
static size_t recorded_count(const sf_schema *schema)
{
    if (schema->count > 0 && schema->columns[schema->count - 1].is_copied)
        return schema->feature_count;
    return schema->count - sf_schema_has_divider(schema);
}

void sf_schema_save(const sf_schema *schema, sf_record *group)
{
    const size_t count = recorded_count(schema);
    char **names = sf_record_array(group, "names", SF_TEXTS, 1, &count)->texts;
    char **kinds = sf_record_array(group, "kinds", SF_TEXTS, 1, &count)->texts;
    char **units = sf_record_array(group, "units", SF_TEXTS, 1, &count)->texts;
    double *epsilons = sf_record_array(group, "epsilons", SF_DOUBLES, 1, &count)->doubles;
    for (size_t c = 0; c < count; c++) {
        names[c] = sf_text_copy(schema->columns[c].name);
        kinds[c] = sf_text_copy(sf_column_kind_name(&schema->columns[c]));
        units[c] = sf_text_copy(schema->columns[c].units ? schema->columns[c].units : "");
        epsilons[c] = schema->columns[c].epsilon;
    }
    sf_record_put_integer(group, "features", (int64_t)schema->feature_count);
    sf_record_put_integer(group, "targets", (int64_t)schema->target_count);
    if (sf_schema_has_divider(schema) && schema->columns[count].is_group)
        sf_record_put_text(group, "group", schema->columns[count].name);
}

bool sf_schema_has_format_1_group(const sf_record *group)
{
    return !sf_record_find(group, "group");
}

sf_status sf_schema_load(const sf_record *group, sf_schema *schema, sf_error *error)
{
    *schema = (sf_schema){0};
    const sf_strings names = sf_record_texts(group, "names", error);
    const sf_record *kinds = sf_record_get(group, "kinds", SF_TEXTS, names.count, error);
    const sf_record *units = sf_record_get(group, "units", SF_TEXTS, names.count, error);
    const sf_record *epsilons = sf_record_get(group, "epsilons", SF_DOUBLES, names.count, error);
    const size_t features = (size_t)sf_record_integer(group, "features", error),
                 targets = (size_t)sf_record_integer(group, "targets", error);
    if (!kinds || !units || !epsilons || !names.count || features > names.count ||
        targets > names.count - features || names.count - features - targets > 1)
        return sf_record_reject("columns", error);

    *schema = (sf_schema){sf_alloc(names.count, sizeof(sf_column)),
                          names.count,
                          features,
                          targets,
                          targets ? features : SF_NOT_FOUND,
                          features + targets < names.count ? features + targets : SF_NOT_FOUND};
    for (size_t c = 0; c < names.count; c++) {
        const char *kind = kinds->texts[c];
        const bool text = strcmp(kind, "text") == 0;
        schema->columns[c] =
            (sf_column){.name = sf_text_copy(names.items[c]),
                        .units = *units->texts[c] ? sf_text_copy(units->texts[c]) : NULL,
                        .epsilon = epsilons->doubles[c],
                        .kind = text                           ? SF_TEXT
                                : strcmp(kind, "boolean") == 0 ? SF_BOOLEAN
                                                               : SF_NUMBER,
                        .has_levels = text || strcmp(kind, "category") == 0};
    }
    return error->status;
}

sf_status sf_schema_compare(const sf_schema *before, const sf_schema *now, bool exact,
                            sf_error *error)
{
    const size_t count = recorded_count(now);
    for (size_t c = 0; c < sf_max(before->count, count); c++) {
        if (c == before->count || c == count)
            return sf_fail(error, SF_INVALID, "the column '%s' is %s",
                           (c == count ? before : now)->columns[c].name,
                           c == count ? "gone" : "new");
        const sf_column *old = &before->columns[c], *new = &now->columns[c];
        const bool alike = exact || old->has_levels || new->has_levels
                               ? strcmp(sf_column_kind_name(old), sf_column_kind_name(new)) == 0
                               : true;
        if (strcmp(old->name, new->name) == 0 && sf_column_check_units(old, new->units, error))
            return error->status;
        if (!alike || strcmp(old->name, new->name) != 0)
            return sf_fail(error, SF_INVALID,
                           "the input had the column %s (%s) where it now has %s (%s)", old->name,
                           sf_column_kind_name(old), new->name, sf_column_kind_name(new));
    }
    if (before->feature_count == now->feature_count && before->target_count == now->target_count)
        return SF_OK;
    return sf_fail(error, SF_INVALID, "the input had %zu targets and now has %zu",
                   before->target_count, now->target_count);
}
