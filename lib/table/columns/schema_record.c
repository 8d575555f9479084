/* A schema as results and checkpoints hold it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "core/unicode.h"
#include "table/columns/level_keys.h"
#include "table/columns/schema.h"
#include "table/columns/units.h"

/* Copies and what splits the rows are no part of the results, and the settings name them. */
static size_t recorded_count(const sf_schema *schema)
{
    const sf_column *last = &schema->columns[schema->count - 1];
    return last->is_copied ? schema->feature_count : schema->count - sf_column_splits_rows(last);
}

/* Format 1 has only the first. */
static const char *const facet_paths[SF_FACETS] = {"units", "calendars", "row_dimensions",
                                                   "column_dimensions", "packings"};

static void save_columns(const sf_column *columns, size_t count, sf_record *group)
{
    char **names = sf_record_array(group, "names", SF_TEXTS, 1, &count)->texts;
    char **kinds = sf_record_array(group, "kinds", SF_TEXTS, 1, &count)->texts;
    for (sf_facet facet = 0; facet < SF_FACETS; facet++) {
        char **texts = sf_record_array(group, facet_paths[facet], SF_TEXTS, 1, &count)->texts;
        for (size_t c = 0; c < count; c++) {
            const char *text = columns[c].meaning.facets[facet];
            texts[c] = sf_text_copy(text ? text : "");
        }
    }
    double *epsilons = sf_record_doubles(group, "epsilons", count);
    for (size_t c = 0; c < count; c++) {
        names[c] = sf_text_copy(columns[c].name);
        kinds[c] = sf_text_copy(sf_column_kind_name(&columns[c]));
        epsilons[c] = columns[c].epsilon;
    }
}

static void load_meanings(const sf_record *group, sf_column *columns, size_t count, sf_error *error)
{
    for (sf_facet facet = 0; facet < SF_FACETS; facet++) {
        const char *path = facet_paths[facet];
        if (facet != SF_UNITS && !sf_record_find(group, path)) continue;
        const sf_record *saved = sf_record_get(group, path, SF_TEXTS, count, error);
        for (size_t c = 0; saved && c < count; c++)
            sf_meaning_learn(&columns[c].meaning, facet, saved->texts[c]);
    }
    if (!sf_record_find(group, facet_paths[SF_PACKING]))
        for (size_t c = 0; c < count; c++)
            sf_meaning_learn(&columns[c].meaning, SF_PACKING, SF_AS_STORED);
}

/* Appends the group's columns, and counts them under `*count`. Accepts a null group. */
static sf_status load_columns(const sf_record *group, sf_schema *schema, size_t *count,
                              sf_error *error)
{
    if (!group || error->status) return error->status;
    const sf_strings names = sf_record_texts(group, "names", error);
    const sf_record *kinds = sf_record_get(group, "kinds", SF_TEXTS, names.count, error);
    const sf_record *epsilons = sf_record_get(group, "epsilons", SF_DOUBLES, names.count, error);
    if (!kinds || !epsilons) return sf_record_reject("columns", error);

    const size_t width = sf_schema_width(schema);
    schema->columns = sf_resize(schema->columns, width + names.count, sizeof(sf_column));
    sf_column *columns = schema->columns + width;
    *count = names.count;
    for (size_t c = 0; c < names.count; c++) {
        const char *kind = kinds->texts[c];
        const bool text = strcmp(kind, "text") == 0;
        columns[c] = (sf_column){.name = sf_text_copy(names.items[c]),
                                 .epsilon = epsilons->doubles[c],
                                 .kind = text                           ? SF_TEXT
                                         : strcmp(kind, "boolean") == 0 ? SF_BOOLEAN
                                                                        : SF_NUMBER,
                                 .has_levels = text || strcmp(kind, "category") == 0};
    }
    load_meanings(group, columns, names.count, error);
    return error->status;
}

/* Arithmetic on integers is exact, so expressions compile in another way for them. */
static void save_sources(const sf_schema *schema, sf_record *group)
{
    const sf_column *sources = schema->columns + schema->count;
    save_columns(sources, schema->source_count, group);
    int64_t *are_integers = sf_record_integers(group, "are_integers", schema->source_count);
    for (size_t s = 0; s < schema->source_count; s++)
        are_integers[s] = sf_storage_is_integer(sources[s].storage);
}

/* Format 2 does not say which are integers. */
static void load_sources(const sf_record *group, sf_schema *schema, sf_error *error)
{
    load_columns(group, schema, &schema->source_count, error);
    const sf_record *are_integers =
        sf_record_find(group, "are_integers")
            ? sf_record_get(group, "are_integers", SF_INTEGERS, schema->source_count, error)
            : NULL;
    for (size_t s = 0; s < schema->source_count; s++)
        schema->columns[schema->count + s].storage =
            are_integers && are_integers->integers[s] ? SF_INT64 : SF_FLOAT64;
}

static void save_working_columns(const sf_schema *schema, sf_record *group)
{
    if (schema->source_count) save_sources(schema, sf_record_group(group, "sources"));
    if (!schema->formula_count) return;
    sf_record *formulas = sf_record_group(group, "formulas");
    save_columns(schema->columns + sf_schema_first_formula(schema), schema->formula_count,
                 formulas);
    sf_record_put_integer(formulas, "has_filter", sf_schema_has_filter(schema));
}

static sf_status load_working_columns(const sf_record *group, sf_schema *schema, sf_error *error)
{
    const sf_record *formulas = sf_record_find(group, "formulas");
    load_sources(sf_record_find(group, "sources"), schema, error);
    load_columns(formulas, schema, &schema->formula_count, error);
    if (!schema->formula_count) return error->status;
    const size_t first = sf_schema_first_formula(schema), width = sf_schema_width(schema);
    for (size_t c = 0; c < schema->count; c++) {
        sf_column *column = &schema->columns[c];
        column->origin = sf_schema_find(schema, first, schema->formula_count, column->name);
        column->is_derived = column->origin != SF_NOT_FOUND;
    }
    for (size_t c = first; c < width; c++) schema->columns[c].is_derived = true;
    schema->columns[width - 1].is_filter = sf_record_integer(formulas, "has_filter", error);
    return error->status;
}

/* For each column after the variables, whether it is a key; and how many are those of [groups]. */
static void save_keys(const sf_schema *schema, sf_record *group)
{
    const size_t count = recorded_count(schema) - sf_min(schema->first_key, recorded_count(schema));
    if (count == 0 || sf_column_is_variable(&schema->columns[schema->first_key])) return;
    sf_record_put_integer(group, "keys", (int64_t)schema->key_count);
    int64_t *are_keys = sf_record_integers(group, "are_keys", count);
    for (size_t i = 0; i < count; i++) are_keys[i] = schema->columns[schema->first_key + i].is_key;
}

/* Returns how many variables there are. */
static size_t load_keys(const sf_record *group, sf_schema *schema, sf_error *error)
{
    schema->first_key = schema->count;
    if (!sf_record_find(group, "keys")) return schema->count;
    const size_t keys = (size_t)sf_record_integer(group, "keys", error);
    const sf_record *are_keys = sf_record_get(group, "are_keys", SF_INTEGERS, SF_ANY_COUNT, error);
    if (!are_keys || are_keys->count > schema->count || keys > are_keys->count) {
        sf_record_reject("columns", error);
        return 0;
    }
    schema->first_key -= are_keys->count;
    schema->key_count = keys;
    for (size_t i = 0; i < are_keys->count; i++) {
        sf_column *column = &schema->columns[schema->first_key + i];
        column->is_key = i < keys || are_keys->integers[i];
        column->is_named = i >= keys;
        column->has_levels = false;
    }
    return schema->first_key;
}

void sf_schema_save(const sf_schema *schema, sf_record *group)
{
    save_columns(schema->columns, recorded_count(schema), group);
    if (schema->dimensions.count) sf_record_put_texts(group, "dimensions", &schema->dimensions);
    sf_record_put_integer(group, "features", (int64_t)schema->feature_count);
    sf_record_put_integer(group, "targets", (int64_t)schema->target_count);
    if (schema->term_column_count)
        sf_record_put_integer(group, "term_columns", (int64_t)schema->term_column_count);
    if (schema->offset != SF_NOT_FOUND)
        sf_record_put_text(group, "offset", schema->columns[schema->offset].name);
    save_keys(schema, group);
    const sf_column *last = &schema->columns[schema->count - 1];
    if (last->splits_as_in_format_1) return;
    if (last->is_group) sf_record_put_text(group, "group", last->name);
    save_working_columns(schema, group);
}

static sf_strings saved_texts(const sf_record *group, const char *name)
{
    if (!group || !sf_record_find(group, name)) return (sf_strings){0};
    return sf_record_texts(group, name, &(sf_error){0});
}

sf_strings sf_schema_saved_names(const sf_record *group)
{
    return saved_texts(group, "names");
}

sf_strings sf_schema_saved_dimensions(const sf_record *group)
{
    return saved_texts(group, "dimensions");
}

bool sf_schema_splits_as_in_format_1(const sf_record *group)
{
    return !sf_record_find(group, "group") && !sf_record_find(group, "formulas");
}

sf_status sf_schema_load(const sf_record *group, sf_schema *schema, sf_error *error)
{
    *schema = (sf_schema){0};
    load_columns(group, schema, &schema->count, error);
    const size_t count = load_keys(group, schema, error),
                 features = (size_t)sf_record_integer(group, "features", error),
                 targets = (size_t)sf_record_integer(group, "targets", error),
                 offsets = sf_record_find(group, "offset") != NULL;
    if (error->status || !schema->count || features > count || targets > count - features ||
        count - features - targets - offsets > 1) {
        sf_schema_clear(schema);
        return sf_record_reject("columns", error);
    }
    const sf_strings dimensions = sf_schema_saved_dimensions(group);
    sf_strings_extend(&schema->dimensions, &dimensions);
    schema->feature_count = features;
    if (sf_record_find(group, "term_columns"))
        schema->term_column_count = (size_t)sf_record_integer(group, "term_columns", error);
    schema->target_count = targets;
    schema->target = targets ? features : SF_NOT_FOUND;
    schema->weight = features + targets + offsets < count ? features + targets : SF_NOT_FOUND;
    schema->offset = offsets ? count - 1 : SF_NOT_FOUND;
    return load_working_columns(group, schema, error);
}

/* The source of `schema` that has the name of `source`, or null. */
static sf_column *same_source(const sf_schema *schema, const sf_column *source)
{
    const size_t c = sf_schema_find(schema, schema->count, schema->source_count, source->name);
    return c == SF_NOT_FOUND ? NULL : &schema->columns[c];
}

static sf_status compare_meanings(const sf_column *old, const sf_column *new, const char *way_out,
                                  sf_error *error)
{
    sf_conflict conflict;
    if (!sf_meanings_conflict(&new->meaning, &old->meaning, &conflict)) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "the column '%s' has %s, where earlier partitions have %s; %s%s", old->name,
                   conflict.own, conflict.other, conflict.remedy, way_out);
}

static bool counts_from_own_origin(const sf_column *column)
{
    const char *units = column->meaning.facets[SF_UNITS];
    return units && strstr(units, " since ") && strcmp(units, SF_EPOCH_UNITS) != 0;
}

/* An expression takes a time without units for seconds since 1970. */
static sf_status compare_origins(const sf_column *old, const sf_column *new, sf_error *error)
{
    if (counts_from_own_origin(old) == counts_from_own_origin(new)) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "an expression uses the column '%s', which has the units '%.200s' in some "
                   "partitions but was read without them from others; give it those units in all "
                   "partitions, and run the job again",
                   old->name, (counts_from_own_origin(old) ? old : new)->meaning.facets[SF_UNITS]);
}

static sf_status compare_sources(const sf_schema *before, const sf_schema *now, sf_error *error)
{
    for (size_t c = now->count; c < sf_schema_first_formula(now); c++) {
        const sf_column *old = same_source(before, &now->columns[c]);
        if (!old) continue;
        if (compare_meanings(old, &now->columns[c], "", error)) break;
        if (compare_origins(old, &now->columns[c], error)) break;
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
        const bool alike = exact || old->has_levels || new->has_levels || old->kind == SF_TEXT ||
                                   new->kind == SF_TEXT
                               ? strcmp(sf_column_kind_name(old), sf_column_kind_name(new)) == 0
                               : true;
        if (!alike || old->is_key != new->is_key || !sf_unicode_same(old->name, new->name))
            return sf_fail(error, SF_INVALID,
                           "the input had the column %s (%s) where it now has %s (%s)", old->name,
                           sf_column_kind_name(old), new->name, sf_column_kind_name(new));
        if (compare_meanings(old, new, ", or list it under [input] exclude", error))
            return error->status;
    }
    if (before->feature_count == now->feature_count && before->target_count == now->target_count)
        return compare_sources(before, now, error);
    return sf_fail(error, SF_INVALID, "the input had %zu targets and now has %zu",
                   before->target_count, now->target_count);
}

static void widen_sources(sf_schema *schema, const sf_schema *other)
{
    for (size_t c = other->count; c < sf_schema_first_formula(other); c++) {
        sf_column *source = same_source(schema, &other->columns[c]);
        if (!source) continue;
        sf_meaning_adopt(&source->meaning, &other->columns[c].meaning);
        source->epsilon = fmax(source->epsilon, other->columns[c].epsilon);
    }
}

void sf_schema_widen(sf_schema *schema, const sf_schema *other)
{
    for (size_t c = 0; c < other->count; c++) {
        sf_column *column = &schema->columns[c];
        if (column->has_levels && column->epsilon != other->columns[c].epsilon)
            sf_log_mixed_levels(column);
        column->epsilon = fmax(column->epsilon, other->columns[c].epsilon);
        if (column->kind != other->columns[c].kind) column->kind = SF_NUMBER;
        sf_meaning_adopt(&column->meaning, &other->columns[c].meaning);
    }
    widen_sources(schema, other);
}

sf_status sf_schema_inherit_sources(sf_schema *schema, const sf_record *group, sf_error *error)
{
    sf_schema earlier = {0};
    if (group && sf_schema_load(group, &earlier, error) == SF_OK) widen_sources(schema, &earlier);
    sf_schema_clear(&earlier);
    return error->status;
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

static void match_column(sf_column *column, const sf_column *fitted, sf_error *error)
{
    match_packing(column, fitted);
    sf_conflict conflict;
    if (sf_meanings_conflict(&column->meaning, &fitted->meaning, &conflict))
        sf_fail(error, SF_INVALID, "the column '%s' has %s, but the model was fitted to %s; %s",
                column->name, conflict.own, conflict.other, conflict.remedy);
    if (column->has_levels) column->epsilon = fmax(column->epsilon, fitted->epsilon);
}

sf_status sf_schema_match_model(sf_schema *schema, const sf_record *group, sf_error *error)
{
    sf_schema fitted;
    sf_schema_load(group, &fitted, error);
    /* A model may take only some of the job's columns, but it keeps their order. */
    for (size_t f = 0, next = 0; !error->status && f < sf_schema_first_copy(schema); f++) {
        const size_t c =
            sf_schema_find(&fitted, next, fitted.count - next, schema->columns[f].name);
        if (c == SF_NOT_FOUND) continue;
        match_column(&schema->columns[f], &fitted.columns[c], error);
        next = c + 1;
    }
    for (size_t c = schema->count; !error->status && c < sf_schema_first_formula(schema); c++) {
        const sf_column *source = same_source(&fitted, &schema->columns[c]);
        if (!source) continue;
        match_column(&schema->columns[c], source, error);
        compare_origins(source, &schema->columns[c], error);
    }
    sf_schema_clear(&fitted);
    return error->status;
}
