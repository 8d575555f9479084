/* A schema as results and checkpoints hold it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "core/unicode.h"
#include "table/schema.h"

/* A divider and copies are no part of the results, and the settings name them. */
static size_t recorded_count(const sf_schema *schema)
{
    if (schema->count > 0 && schema->columns[schema->count - 1].is_copied)
        return schema->feature_count;
    return schema->count - sf_schema_has_divider(schema);
}

/* Format 1 has only the first. */
static const char *const facet_paths[SF_FACETS] = {"units", "calendars", "row_dimensions",
                                                   "column_dimensions", "packings"};

static void save_meanings(const sf_schema *schema, size_t count, sf_record *group)
{
    for (sf_facet facet = 0; facet < SF_FACETS; facet++) {
        char **texts = sf_record_array(group, facet_paths[facet], SF_TEXTS, 1, &count)->texts;
        for (size_t c = 0; c < count; c++) {
            const char *text = schema->columns[c].meaning.facets[facet];
            texts[c] = sf_text_copy(text ? text : "");
        }
    }
}

static sf_status load_meanings(const sf_record *group, sf_schema *schema, sf_error *error)
{
    for (sf_facet facet = 0; facet < SF_FACETS; facet++) {
        const char *path = facet_paths[facet];
        if (facet != SF_UNITS && !sf_record_find(group, path)) continue;
        const sf_record *saved = sf_record_get(group, path, SF_TEXTS, schema->count, error);
        for (size_t c = 0; saved && c < schema->count; c++)
            sf_meaning_learn(&schema->columns[c].meaning, facet, saved->texts[c]);
    }
    if (!sf_record_find(group, facet_paths[SF_PACKING]))
        for (size_t c = 0; c < schema->count; c++)
            sf_meaning_learn(&schema->columns[c].meaning, SF_PACKING, SF_AS_STORED);
    return error->status;
}

void sf_schema_save(const sf_schema *schema, sf_record *group)
{
    const size_t count = recorded_count(schema);
    char **names = sf_record_array(group, "names", SF_TEXTS, 1, &count)->texts;
    char **kinds = sf_record_array(group, "kinds", SF_TEXTS, 1, &count)->texts;
    save_meanings(schema, count, group);
    double *epsilons = sf_record_array(group, "epsilons", SF_DOUBLES, 1, &count)->doubles;
    for (size_t c = 0; c < count; c++) {
        names[c] = sf_text_copy(schema->columns[c].name);
        kinds[c] = sf_text_copy(sf_column_kind_name(&schema->columns[c]));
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
    const sf_record *epsilons = sf_record_get(group, "epsilons", SF_DOUBLES, names.count, error);
    const size_t features = (size_t)sf_record_integer(group, "features", error),
                 targets = (size_t)sf_record_integer(group, "targets", error);
    if (!kinds || !epsilons || !names.count || features > names.count ||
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
        schema->columns[c] = (sf_column){.name = sf_text_copy(names.items[c]),
                                         .epsilon = epsilons->doubles[c],
                                         .kind = text                           ? SF_TEXT
                                                 : strcmp(kind, "boolean") == 0 ? SF_BOOLEAN
                                                                                : SF_NUMBER,
                                         .has_levels = text || strcmp(kind, "category") == 0};
    }
    return load_meanings(group, schema, error);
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
        if (!alike || !sf_unicode_same(old->name, new->name))
            return sf_fail(error, SF_INVALID,
                           "the input had the column %s (%s) where it now has %s (%s)", old->name,
                           sf_column_kind_name(old), new->name, sf_column_kind_name(new));
        sf_conflict conflict;
        if (sf_meanings_conflict(&new->meaning, &old->meaning, &conflict))
            return sf_fail(error, SF_INVALID,
                           "the column '%s' has %s, where earlier partitions have %s; %s, or list "
                           "it under [input] exclude",
                           old->name, conflict.own, conflict.other, conflict.remedy);
    }
    if (before->feature_count == now->feature_count && before->target_count == now->target_count)
        return SF_OK;
    return sf_fail(error, SF_INVALID, "the input had %zu targets and now has %zu",
                   before->target_count, now->target_count);
}

void sf_schema_widen(sf_schema *schema, const sf_schema *other)
{
    for (size_t c = 0; c < other->count; c++) {
        sf_column *column = &schema->columns[c];
        column->epsilon = fmax(column->epsilon, other->columns[c].epsilon);
        if (column->kind != other->columns[c].kind) column->kind = SF_NUMBER;
        sf_meaning_adopt(&column->meaning, &other->columns[c].meaning);
    }
}

/* A model that was fitted to packed cells scores packed cells. */
static void match_packing(sf_column *column, const sf_column *fitted)
{
    char **own = &column->meaning.facets[SF_PACKING];
    const char *theirs = fitted->meaning.facets[SF_PACKING];
    if (!*own || !theirs || strcmp(theirs, SF_AS_STORED) != 0) return;
    sf_log("warning: '%s' is not unpacked, as it was not when format 1 fitted the model",
           column->name);
    column->stays_packed = true;
    free(*own);
    *own = sf_text_copy(theirs);
}

sf_status sf_schema_match_model(sf_schema *schema, const sf_record *group, sf_error *error)
{
    sf_schema fitted;
    sf_schema_load(group, &fitted, error);
    for (size_t f = 0; !error->status && f < sf_min(schema->feature_count, fitted.count); f++) {
        sf_column *column = &schema->columns[f];
        match_packing(column, &fitted.columns[f]);
        sf_conflict conflict;
        if (sf_meanings_conflict(&column->meaning, &fitted.columns[f].meaning, &conflict))
            sf_fail(error, SF_INVALID, "the column '%s' has %s, but the model was fitted to %s; %s",
                    column->name, conflict.own, conflict.other, conflict.remedy);
        if (column->has_levels) column->epsilon = fmax(column->epsilon, fitted.columns[f].epsilon);
    }
    sf_schema_clear(&fitted);
    return error->status;
}
