#include "table/schema.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/unicode.h"

/* Marks on a field while roles are given out. */
enum {
    TARGET = 1,
    WEIGHT = 2,
    ID = 4,
    EXCLUDED = 8,
    FEATURE = 16,
    CATEGORICAL = 32,
    KEPT = 64,
    GROUP = 128
};

typedef struct {
    const sf_source *source;
    unsigned *marks; /* [fields] */
} chooser;

/* Indices of fields. */
typedef struct {
    size_t *items, count;
} index_list;

typedef enum { GLOBS, GLOBS_IF_PRESENT, EXACT_NAMES } matching;

static void append(index_list *list, size_t index)
{
    list->items = sf_grow(list->items, list->count, sizeof index);
    list->items[list->count++] = index;
}

static bool matches_glob(const char *pattern, const char *name)
{
    if (fnmatch(pattern, name, 0) == 0) return true;
    char *composed_pattern = sf_unicode_compose(pattern), *composed = sf_unicode_compose(name);
    const bool matches = fnmatch(composed_pattern, composed, 0) == 0;
    free(composed);
    free(composed_pattern);
    return matches;
}

static index_list match(const sf_source *source, const char *pattern, matching how)
{
    index_list found = {0};
    const sf_field *exact = sf_source_find(source, pattern);
    if (exact) append(&found, (size_t)(exact - source->fields));
    for (size_t i = 0; !exact && how != EXACT_NAMES && i < source->names.count; i++)
        if (matches_glob(pattern, source->names.items[i])) append(&found, i);
    return found;
}

static sf_status refuse_unknown(const sf_source *source, const char *pattern, const char *role,
                                sf_error *error)
{
    /* The columns of an unreadable dataset have no names, so it may be the real cause. */
    for (size_t i = 0; i < source->dataset_count; i++) {
        const sf_dataset *dataset = &source->datasets[i];
        if (dataset->obstacle &&
            (source->dataset_count == 1 || strstr(pattern, dataset->name) == pattern))
            return sf_fail(error, SF_INVALID, "the dataset %s cannot be read: %s", dataset->name,
                           dataset->obstacle);
    }
    char *listed = sf_strings_join(&source->names, 12);
    sf_fail(error, SF_INVALID, "there is no column '%s' (%s)%s; the columns are %s", pattern, role,
            sf_suggest(&source->names, pattern).text, listed);
    free(listed);
    return error->status;
}

/* Gives `mark` to what the patterns match, and lists those fields in order, each once. */
static index_list mark_matches(chooser *choice, const sf_strings *patterns, matching how,
                               unsigned mark, const char *role, sf_error *error)
{
    index_list marked = {0};
    for (size_t p = 0; p < patterns->count; p++) {
        const index_list found = match(choice->source, patterns->items[p], how);
        if (!found.count && how != GLOBS_IF_PRESENT)
            refuse_unknown(choice->source, patterns->items[p], role, error);
        for (size_t i = 0; i < found.count; i++) {
            if (!(choice->marks[found.items[i]] & mark)) append(&marked, found.items[i]);
            choice->marks[found.items[i]] |= mark;
        }
        free(found.items);
    }
    return marked;
}

static size_t mark_one(chooser *choice, const sf_strings *patterns, unsigned mark, const char *role,
                       sf_error *error)
{
    const index_list marked = mark_matches(choice, patterns, GLOBS, mark, role, error);
    const size_t index = marked.count ? *marked.items : SF_NOT_FOUND;
    if (marked.count > 1)
        sf_fail(error, SF_INVALID, "%s names %zu columns; it takes one", role, marked.count);
    free(marked.items);
    return index;
}

/* A column that the job asks for by name is wanted as a feature, whatever else it might be. */
static bool is_named_feature(const sf_selection *selection, const char *name)
{
    for (size_t i = 0; i < selection->features.count; i++)
        if (sf_unicode_same(selection->features.items[i], name)) return true;
    return false;
}

static void mark_ids(chooser *choice, const sf_selection *selection, sf_error *error)
{
    const matching how = selection->predicting ? GLOBS_IF_PRESENT : GLOBS;
    free(mark_matches(choice, &selection->id, how, ID, "[input] id", error).items);
    const sf_strings *names = &choice->source->names;
    for (size_t i = 0; !selection->id.count && i < names->count; i++)
        if (strcasecmp(names->items[i], "id") == 0 && !is_named_feature(selection, names->items[i]))
            choice->marks[i] |= ID;
}

static bool has_group(const sf_selection *selection)
{
    return selection->divider && !selection->compares && !selection->group_as_in_format_1;
}

/* Every held-out row has a group that training never saw, so a model can make no use of it. */
static void mark_group(chooser *choice, const sf_selection *selection)
{
    if (!has_group(selection) || is_named_feature(selection, selection->divider)) return;
    const sf_field *field = sf_source_find(choice->source, selection->divider);
    if (field) choice->marks[field - choice->source->fields] |= GROUP;
}

static size_t add_column(sf_schema *schema, const chooser *choice, size_t index, bool copied,
                         sf_error *error)
{
    if (index == SF_NOT_FOUND) return index;
    const sf_field *field = &choice->source->fields[index];
    const char *name = choice->source->names.items[index];
    if (field->obstacle) {
        sf_fail(error, SF_INVALID,
                "the column '%s' cannot be read: %s. To do without it, list it "
                "under [input] exclude",
                name, field->obstacle);
        return SF_NOT_FOUND;
    }
    const sf_kind kind = field->member->cell.kind;
    const bool categorical = (choice->marks[index] & (CATEGORICAL | WEIGHT)) == CATEGORICAL;
    schema->columns = sf_grow(schema->columns, schema->count, sizeof *schema->columns);
    schema->columns[schema->count] =
        (sf_column){.name = sf_text_copy(name),
                    .kind = kind,
                    .is_copied = copied,
                    .has_levels = !copied && (kind == SF_TEXT || categorical)};
    return schema->count++;
}

/* Returns false for what a numeric column cannot hold. */
static bool add_missing_value(sf_column *column, const char *value)
{
    double number;
    if (column->kind == SF_TEXT) {
        sf_strings_take(&column->missing_texts, sf_unicode_compose(value));
        column->composes_missing |= !sf_unicode_is_ascii(value);
    } else if (sf_parse_double(value, &number)) {
        column->missing_numbers =
            sf_grow(column->missing_numbers, column->missing_number_count, sizeof number);
        column->missing_numbers[column->missing_number_count++] = number;
    } else {
        return false;
    }
    return true;
}

static bool has_column(const sf_schema *schema, const char *name)
{
    for (size_t c = 0; c < schema->count; c++)
        if (sf_unicode_same(schema->columns[c].name, name)) return true;
    return false;
}

/* One item of [input] missing: VALUE, or COLUMNS:VALUE. Only `strict` needs a source. */
static void apply_missing(sf_schema *schema, const sf_source *source, const char *item, bool strict,
                          sf_error *error)
{
    const char *colon = strchr(item, ':');
    size_t length = colon ? (size_t)(colon - item) : 0;
    while (length > 0 && item[length - 1] == ' ') length--;
    char *pattern = colon ? sf_format("%.*s", (int)length, item) : sf_text_copy("*");
    const char *value = colon ? colon + 1 + strspn(colon + 1, " ") : item;

    const index_list found = strict ? match(source, pattern, GLOBS) : (index_list){0};
    if (!found.count && strict) refuse_unknown(source, pattern, "[input] missing", error);
    const bool exact =
        colon && (source ? sf_source_find(source, pattern) != NULL : has_column(schema, pattern));
    size_t matched = 0, taken = 0;
    for (size_t c = 0; c < schema->count; c++) {
        sf_column *column = &schema->columns[c];
        if (!(exact ? sf_unicode_same : matches_glob)(pattern, column->name)) continue;
        matched++;
        taken += add_missing_value(column, value);
    }
    if (strict && colon && matched > 0 && taken == 0 && strpbrk(value, "0123456789"))
        sf_fail(error, SF_INVALID,
                "[input] missing has '%.200s', and the column is numeric; put commas between "
                "numbers, each with its column",
                item);
    free(found.items);
    free(pattern);
}

void sf_schema_add_missing(sf_schema *schema, const sf_strings *items)
{
    for (size_t i = 0; i < items->count; i++)
        apply_missing(schema, NULL, items->items[i], false, &(sf_error){0});
}

static void add_features(sf_schema *schema, chooser *choice, const sf_selection *selection,
                         sf_error *error)
{
    const matching how = selection->predicting ? EXACT_NAMES : GLOBS;
    free(
        mark_matches(choice, &selection->exclude, GLOBS, EXCLUDED, "[input] exclude", error).items);
    const index_list features =
        mark_matches(choice, &selection->features, how, FEATURE,
                     selection->predicting ? "a feature of the model" : "[input] features", error);
    free(mark_matches(choice, &selection->categorical, how, CATEGORICAL, "[input] categorical",
                      error)
             .items);
    const unsigned barred = selection->predicting ? 0 : TARGET | WEIGHT | ID | EXCLUDED | GROUP;
    for (size_t i = 0; i < features.count; i++)
        if (!(choice->marks[features.items[i]] & barred))
            add_column(schema, choice, features.items[i], false, error);
    schema->feature_count = schema->count;
    free(features.items);
}

static void add_divider(sf_schema *schema, const chooser *choice, const sf_selection *selection,
                        sf_error *error)
{
    const char *name = selection->divider;
    const index_list found = match(choice->source, name, EXACT_NAMES);
    if (!found.count) refuse_unknown(choice->source, name, "[validation]", error);
    const size_t added =
        found.count ? add_column(schema, choice, *found.items, false, error) : SF_NOT_FOUND;
    if (added != SF_NOT_FOUND) {
        schema->columns[added].is_divider = true;
        schema->columns[added].is_group = has_group(selection);
        schema->columns[added].is_format_1_group = selection->group_as_in_format_1;
        schema->columns[added].boundary = selection->boundary;
        schema->columns[added].has_levels = false;
    }
    free(found.items);
}

sf_status sf_schema_select(const sf_source *source, const sf_selection *selection,
                           sf_schema *schema, sf_error *error)
{
    *schema = (sf_schema){0};
    chooser choice = {source, sf_alloc(source->names.count, sizeof(unsigned))};
    const index_list targets =
        mark_matches(&choice, &selection->target, GLOBS, TARGET, "[input] target", error);
    const size_t weight = mark_one(&choice, &selection->weight, WEIGHT, "[input] weight", error);
    mark_ids(&choice, selection, error);
    mark_group(&choice, selection);
    free(mark_matches(&choice, &selection->keep, GLOBS, KEPT, "--keep", error).items);

    add_features(schema, &choice, selection, error);
    for (size_t i = 0; i < targets.count; i++)
        add_column(schema, &choice, targets.items[i], false, error);
    schema->target_count = schema->count - schema->feature_count;
    schema->target = schema->target_count ? schema->feature_count : SF_NOT_FOUND;
    schema->weight = add_column(schema, &choice, weight, false, error);
    if (selection->divider) add_divider(schema, &choice, selection, error);
    for (size_t i = 0; selection->predicting && i < source->names.count; i++)
        if (choice.marks[i] & (ID | KEPT)) add_column(schema, &choice, i, true, error);
    for (size_t i = 0; i < selection->missing.count; i++)
        apply_missing(schema, source, selection->missing.items[i], !selection->predicting, error);
    const bool weight_is_target = weight != SF_NOT_FOUND && choice.marks[weight] & TARGET;
    free(targets.items);
    free(choice.marks);

    if (schema->count == 0)
        sf_fail(error, SF_INVALID, "[input] features and exclude leave no column to read");
    if (weight_is_target)
        sf_fail(error, SF_INVALID, "the column '%s' is both the target and the weight",
                source->names.items[weight]);
    if (schema->weight != SF_NOT_FOUND && schema->columns[schema->weight].kind == SF_TEXT)
        sf_fail(error, SF_INVALID, "the weight '%s' is text; it must be numeric",
                source->names.items[weight]);
    return error->status;
}

void sf_schema_clear(sf_schema *schema)
{
    for (size_t c = 0; c < schema->count; c++) {
        free(schema->columns[c].name);
        sf_meaning_clear(&schema->columns[c].meaning);
        free(schema->columns[c].missing_numbers);
        sf_strings_clear(&schema->columns[c].missing_texts);
    }
    free(schema->columns);
    *schema = (sf_schema){0};
}

const char *sf_column_kind_name(const sf_column *column)
{
    if (column->kind == SF_TEXT) return "text";
    if (column->has_levels) return "category";
    return column->kind == SF_BOOLEAN ? "boolean" : "number";
}
