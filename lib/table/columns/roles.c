#include "table/columns/roles.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/unicode.h"
#include "table/columns/missing_values.h"

/* Marks on a column while roles are given out. */
enum {
    TARGET = 1,
    WEIGHT = 2,
    ID = 4,
    EXCLUDED = 8,
    FEATURE = 16,
    CATEGORICAL = 32,
    KEPT = 64,
    GROUP = 128,
    ANCESTOR = 256, /* a target is derived from it */
    OPERAND = 512,  /* a formula that is needed uses it, or is it */
    OFFSET = 1024,
    KEY = 2048,        /* of [groups] */
    NAMED_APART = 4096 /* a stage names it, and bars it from the features */
};

typedef struct {
    const sf_catalogue *catalogue;
    const sf_selection *selection;
    sf_schema *schema;
    unsigned *marks; /* [catalogue] */
    sf_error *error;
} chooser;

/* Gives `mark` to what the patterns match, and lists those columns in order, each once. */
static sf_index_list list_matches(chooser *self, const sf_strings *patterns, sf_matching how,
                                  unsigned mark, const char *role)
{
    sf_index_list marked = {0};
    for (size_t p = 0; p < patterns->count; p++) {
        const sf_index_list found = sf_catalogue_match(self->catalogue, patterns->items[p], how);
        if (!found.count && how != SF_GLOBS_IF_PRESENT)
            sf_catalogue_refuse(self->catalogue, patterns->items[p], role, self->error);
        for (size_t i = 0; i < found.count; i++) {
            if (!(self->marks[found.items[i]] & mark))
                sf_index_list_append(&marked, found.items[i]);
            self->marks[found.items[i]] |= mark;
        }
        free(found.items);
    }
    return marked;
}

static void mark_matches(chooser *self, const sf_strings *patterns, sf_matching how, unsigned mark,
                         const char *role)
{
    free(list_matches(self, patterns, how, mark, role).items);
}

static size_t mark_weight(chooser *self)
{
    const sf_index_list marked =
        list_matches(self, &self->selection->weight, SF_GLOBS, WEIGHT, "[input] weight");
    const size_t index = marked.count ? *marked.items : SF_NOT_FOUND;
    if (marked.count > 1)
        sf_fail(self->error, SF_INVALID, "[input] weight names %zu columns; it takes one",
                marked.count);
    free(marked.items);
    return index;
}

static size_t mark_offset(chooser *self)
{
    const char *name = self->selection->offset;
    if (!name) return SF_NOT_FOUND;
    const size_t index = sf_catalogue_find(self->catalogue, name);
    if (index == SF_NOT_FOUND)
        sf_catalogue_refuse(self->catalogue, name, "[input] offset", self->error);
    else
        self->marks[index] |= OFFSET;
    return index;
}

/* A column that the job asks for by name is wanted as a feature, whatever else it might be. */
static bool is_named_feature(const sf_selection *selection, const char *name)
{
    for (size_t i = 0; i < selection->features.count; i++)
        if (sf_unicode_same(selection->features.items[i], name)) return true;
    return false;
}

static void mark_ids(chooser *self)
{
    const sf_selection *selection = self->selection;
    mark_matches(self, &selection->id, selection->predicting ? SF_GLOBS_IF_PRESENT : SF_GLOBS, ID,
                 "[input] id");
    for (size_t i = 0; !selection->id.count && i < sf_catalogue_count(self->catalogue); i++) {
        const char *name = sf_catalogue_name(self->catalogue, i);
        if (strcasecmp(name, "id") == 0 && !is_named_feature(selection, name) &&
            sf_catalogue_is_present(self->catalogue, i))
            self->marks[i] |= ID;
    }
}

/* Every held-out row has a group that training never saw, so a model can make no use of it. */
static void mark_group(chooser *self)
{
    const sf_selection *selection = self->selection;
    if (!selection->group || selection->group_is_order || selection->splits_as_in_format_1 ||
        is_named_feature(selection, selection->group))
        return;
    const size_t index = sf_catalogue_find(self->catalogue, selection->group);
    if (index != SF_NOT_FOUND) self->marks[index] |= GROUP;
}

static void mark_named(chooser *self)
{
    const sf_named_columns *named = &self->selection->named;
    for (const sf_named_column *each = named->items; each < named->items + named->count; each++) {
        const size_t index = sf_catalogue_find(self->catalogue, each->name);
        if (index == SF_NOT_FOUND)
            sf_catalogue_refuse(self->catalogue, each->name, each->role, self->error);
        else if (each->bars_feature && !is_named_feature(self->selection, each->name))
            self->marks[index] |= NAMED_APART;
    }
}

/* Gives `mark` to all that a derived column depends on, and returns the marks that those have. */
static unsigned mark_lineage(chooser *self, const sf_derived_column *derived, unsigned mark)
{
    unsigned all = 0;
    const sf_strings *lists[] = {&derived->sources, &derived->parents};
    for (size_t list = 0; list < SF_COUNT(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            const size_t index = sf_catalogue_find(self->catalogue, lists[list]->items[i]);
            if (index != SF_NOT_FOUND) all |= self->marks[index] |= mark;
        }
    }
    return all;
}

static bool gives_target_away(chooser *self, size_t index)
{
    const sf_derived_column *derived = sf_catalogue_derived(self->catalogue, index);
    return self->marks[index] & ANCESTOR ||
           (derived && mark_lineage(self, derived, 0) & (ANCESTOR | TARGET));
}

/* Counts it under `*count`. The column is valid until the next is appended. */
static sf_column *append(sf_schema *schema, size_t *count, const char *name, sf_kind kind)
{
    const size_t width = sf_schema_width(schema);
    schema->columns = sf_grow(schema->columns, width, sizeof *schema->columns);
    schema->columns[width] = (sf_column){.name = sf_text_copy(name), .kind = kind};
    ++*count;
    return &schema->columns[width];
}

static sf_column *append_derived(chooser *self, size_t *count, const sf_derived_column *derived)
{
    if (derived->obstacle.status && !self->error->status) *self->error = derived->obstacle;
    mark_lineage(self, derived, OPERAND);
    sf_column *column = append(self->schema, count, derived->name, derived->kind);
    column->is_derived = true;
    return column;
}

static sf_column *append_stored(chooser *self, size_t *count, size_t index, const char *remedy)
{
    const sf_field *field = &self->catalogue->source->fields[index];
    const char *name = sf_catalogue_name(self->catalogue, index);
    if (field->obstacle)
        sf_fail(self->error, SF_INVALID, "the column '%s' cannot be read: %s%s", name,
                field->obstacle, remedy);
    return append(self->schema, count, name,
                  field->obstacle ? SF_NUMBER : field->member->cell.kind);
}

/* Adds a column that stages see. */
static sf_column *add_column(chooser *self, size_t index)
{
    const sf_derived_column *derived = sf_catalogue_derived(self->catalogue, index);
    if (!derived)
        return append_stored(self, &self->schema->count, index,
                             ". To do without it, list it under [input] exclude");
    self->marks[index] |= OPERAND;
    return append_derived(self, &self->schema->count, derived);
}

static void add_variable(chooser *self, size_t index)
{
    sf_column *column = add_column(self, index);
    column->has_levels =
        column->kind == SF_TEXT || (self->marks[index] & (CATEGORICAL | WEIGHT)) == CATEGORICAL;
}

static void add_term_column(chooser *self, const char *name)
{
    sf_schema *schema = self->schema;
    const size_t index = sf_catalogue_find(self->catalogue, name);
    if (index == SF_NOT_FOUND) {
        sf_catalogue_refuse(self->catalogue, name, "[linear] terms", self->error);
    } else if (self->marks[index] & (TARGET | WEIGHT | OFFSET)) {
        sf_fail(self->error, SF_INVALID,
                "[linear] terms: '%s' is the target, the weight or the offset; to use it in a term "
                "too, define a copy under [columns]",
                name);
    } else if (sf_schema_find(schema, 0, schema->count, name) == SF_NOT_FOUND) {
        add_variable(self, index);
        schema->term_column_count++;
    }
}

static void add_features(chooser *self, sf_strings *withheld)
{
    const sf_selection *selection = self->selection;
    const sf_matching how = selection->predicting ? SF_EXACT_NAMES : SF_GLOBS;
    mark_matches(self, &selection->exclude, SF_GLOBS, EXCLUDED, "[input] exclude");
    const sf_index_list features =
        list_matches(self, &selection->features, how, FEATURE,
                     selection->predicting ? "a feature of the model" : "[input] features");
    mark_matches(self, &selection->categorical, how, CATEGORICAL, "[input] categorical");
    const unsigned barred = selection->predicting ? 0
                                                  : TARGET | WEIGHT | OFFSET | ID | EXCLUDED |
                                                        GROUP | KEY | NAMED_APART;
    for (size_t i = 0; i < features.count; i++) {
        const size_t index = features.items[i];
        const char *name = sf_catalogue_name(self->catalogue, index);
        if (selection->has_no_features || self->marks[index] & barred) continue;
        if (gives_target_away(self, index) && !is_named_feature(selection, name))
            sf_strings_add(withheld, name);
        else
            add_variable(self, index);
    }
    for (size_t i = 0; i < selection->term_columns.count; i++)
        add_term_column(self, selection->term_columns.items[i]);
    self->schema->feature_count = self->schema->count;
    free(features.items);
}

static void add_weight(chooser *self, size_t index)
{
    sf_schema *schema = self->schema;
    schema->weight = index == SF_NOT_FOUND ? index : schema->count;
    if (index == SF_NOT_FOUND) return;
    add_variable(self, index);
    const sf_column *column = &schema->columns[schema->weight];
    if (self->marks[index] & TARGET)
        sf_fail(self->error, SF_INVALID, "the column '%s' is both the target and the weight",
                column->name);
    if (column->kind == SF_TEXT)
        sf_fail(self->error, SF_INVALID, "the weight '%s' is text; it must be numeric",
                column->name);
}

static void add_offset(chooser *self, size_t index)
{
    self->schema->offset = index == SF_NOT_FOUND ? index : self->schema->count;
    if (index == SF_NOT_FOUND) return;
    const sf_column *column = add_column(self, index);
    if (self->marks[index] & (TARGET | WEIGHT))
        sf_fail(self->error, SF_INVALID,
                "the column '%s' is both the offset and the %s; define a copy under [columns]",
                column->name, self->marks[index] & TARGET ? "target" : "weight");
    if (column->kind == SF_TEXT)
        sf_fail(self->error, SF_INVALID, "the offset '%s' is text; it must be numeric",
                column->name);
}

static void add_keys(chooser *self, const sf_index_list *keys)
{
    self->schema->first_key = self->schema->count;
    self->schema->key_count = keys->count;
    for (size_t i = 0; i < keys->count; i++) add_column(self, keys->items[i])->is_key = true;
}

static void add_named(chooser *self)
{
    const sf_named_columns *named = &self->selection->named;
    for (const sf_named_column *each = named->items; each < named->items + named->count; each++) {
        const size_t index = sf_catalogue_find(self->catalogue, each->name);
        if (index == SF_NOT_FOUND ||
            sf_schema_find_named(self->schema, each->name, each->as_key) != SF_NOT_FOUND)
            continue;
        sf_column *column = add_column(self, index);
        column->is_named = true;
        column->is_key = each->as_key;
        if (column->kind == SF_TEXT && !each->as_key)
            sf_fail(self->error, SF_INVALID, "%s needs numbers, and the column '%s' is text",
                    each->role, column->name);
    }
}

static void add_group(chooser *self)
{
    const size_t index = sf_catalogue_find(self->catalogue, self->selection->group);
    if (index == SF_NOT_FOUND) {
        sf_catalogue_refuse(self->catalogue, self->selection->group, "[validation]", self->error);
        return;
    }
    sf_column *column = add_column(self, index);
    column->is_group = true;
    column->splits_as_in_format_1 = self->selection->splits_as_in_format_1;
}

static void add_holdout(chooser *self)
{
    sf_column *column =
        append_derived(self, &self->schema->count, &self->catalogue->derivation->holdout);
    column->is_holdout = true;
    column->splits_as_in_format_1 = self->selection->splits_as_in_format_1;
}

/* In the order of their names, since digests depend on it and partitions may have any. A table of
 * nothing but random numbers takes its length from a column that is never read. */
static void add_sources(chooser *self)
{
    const sf_source *source = self->catalogue->source;
    sf_schema *schema = self->schema;
    sf_strings names = {0};
    for (size_t i = 0; i < source->names.count; i++)
        if (self->marks[i] & OPERAND) sf_strings_add(&names, source->names.items[i]);
    bool has_length = names.count > 0;
    for (size_t c = 0; c < schema->count; c++) has_length |= !schema->columns[c].is_derived;
    for (size_t i = 0; !has_length && i < source->names.count; i++) {
        has_length = !source->fields[i].obstacle || i + 1 == source->names.count;
        if (has_length) sf_strings_add(&names, source->names.items[i]);
    }
    sf_strings_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        const size_t index = (size_t)(sf_source_find(source, names.items[i]) - source->fields);
        append_stored(self, &schema->source_count, index, "");
    }
    sf_strings_clear(&names);
}

static void add_working_columns(chooser *self)
{
    const sf_derivation *derivation = self->catalogue->derivation;
    sf_schema *schema = self->schema;
    mark_lineage(self, &derivation->filter, OPERAND);
    add_sources(self);
    const unsigned *marks = self->marks + self->catalogue->source->names.count;
    for (size_t d = 0; d < derivation->count; d++)
        if (marks[d] & OPERAND)
            append_derived(self, &schema->formula_count, &derivation->columns[d]);
    const size_t first = sf_schema_first_formula(schema), defined = schema->formula_count;
    for (sf_column *column = schema->columns; column < schema->columns + schema->count; column++)
        if (column->is_derived)
            column->origin = column->is_holdout
                                 ? first + defined
                                 : sf_schema_find(schema, first, defined, column->name);
    if (derivation->holdout.name)
        append_derived(self, &schema->formula_count, &derivation->holdout)->is_holdout = true;
    if (derivation->filter.name)
        append_derived(self, &schema->formula_count, &derivation->filter)->is_filter = true;
}

sf_status sf_roles_assign(const sf_catalogue *catalogue, const sf_selection *selection,
                          sf_schema *schema, sf_strings *withheld, sf_error *error)
{
    *schema = (sf_schema){0};
    const size_t count = sf_catalogue_count(catalogue);
    chooser self = {catalogue, selection, schema, sf_alloc(count, sizeof(unsigned)), error};
    const sf_index_list targets =
        list_matches(&self, &selection->target, SF_GLOBS, TARGET, "[input] target");
    for (size_t i = 0; i < targets.count; i++) {
        const sf_derived_column *derived = sf_catalogue_derived(catalogue, targets.items[i]);
        if (derived) mark_lineage(&self, derived, ANCESTOR);
    }
    const size_t weight = mark_weight(&self);
    const size_t offset = mark_offset(&self);
    const sf_index_list keys =
        list_matches(&self, &selection->by, SF_GLOBS, KEY,
                     selection->predicting ? "a key of the model" : "[groups] by");
    mark_named(&self);
    mark_ids(&self);
    mark_group(&self);
    mark_matches(&self, &selection->keep, SF_GLOBS, KEPT, "--keep");

    add_features(&self, withheld);
    for (size_t i = 0; i < targets.count; i++) add_variable(&self, targets.items[i]);
    schema->target_count = targets.count;
    schema->target = targets.count ? schema->feature_count : SF_NOT_FOUND;
    add_weight(&self, weight);
    add_offset(&self, offset);
    add_keys(&self, &keys);
    add_named(&self);
    if (selection->group) add_group(&self);
    if (selection->holdout.text) add_holdout(&self);
    for (size_t i = 0; selection->predicting && i < count; i++)
        if (self.marks[i] & (ID | KEPT)) add_column(&self, i)->is_copied = true;
    if (catalogue->derivation) add_working_columns(&self);
    sf_missing_values_apply(schema, catalogue, &selection->missing, !selection->predicting, error);
    free(targets.items);
    free(keys.items);
    free(self.marks);

    if (schema->count > 0) return error->status;
    return sf_fail(error, SF_INVALID, "[input] features and exclude leave no column to read");
}
