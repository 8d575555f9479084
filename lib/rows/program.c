/* Expressions are compiled twice. The columns of one partition tell which stored columns the table
 * must examine, and only then are the types known that hold for all partitions. */
#include "rows/program.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/unicode.h"
#include "rows/expression/loose_comparison.h"
#include "rows/expression/syntax.h"
#include "table/columns/units.h"

typedef struct {
    sf_derivation base;
    const sf_selection *selection;
    sf_expression holdout; /* with a text of its own, in which no comparison is loose */
    bool holdout_is_plain;
    sf_formulas *formulas; /* of the second compilation */
} program;

static const char holdout_name[] = "[validation] where";

static const char *filter_name(const program *self)
{
    return self->selection->predicting ? "--where" : "[input] where";
}

/* Appends a formula, and says where a mistake in it was written. */
static sf_status compile(sf_formulas *formulas, const sf_expression *expression, const char *name,
                         sf_error *error)
{
    const sf_status status = expression->name
                                 ? sf_formulas_define(formulas, name, expression->text, error)
                                 : sf_formulas_filter(formulas, expression->text, error);
    sf_error_locate(error, "%s%.200s", expression->name ? "[columns] " : "", name);
    return expression->origin ? sf_error_locate(error, "%s", expression->origin) : status;
}

static const sf_formula *last_formula(const sf_formulas *formulas)
{
    return sf_formulas_at(formulas, sf_formulas_count(formulas) - 1);
}

/* One partition's columns, and the formulas over them. */
typedef struct {
    sf_stored_column *columns;
    sf_formulas *formulas;
} first_draft;

/* One that cannot be read passes for numbers, so that the table comes to say what is wrong. */
static first_draft start_draft(const program *self, const sf_source *source)
{
    sf_stored_column *columns = sf_alloc(source->names.count, sizeof *columns);
    size_t count = 0;
    for (size_t i = 0; i < source->names.count; i++) {
        if (self->selection->predicting &&
            sf_derivation_find(&self->base, source->names.items[i]) != SF_NOT_FOUND)
            continue;
        const sf_member *member = source->fields[i].member;
        sf_stored_column *column = &columns[count++];
        column->name = source->names.items[i];
        if (member)
            column->type = (sf_type){member->cell.kind,
                                     .is_integer = sf_storage_is_integer(member->cell.storage) &&
                                                   !sf_coding_is_packed(&member->coding)};
    }
    return (first_draft){columns, sf_formulas_create(columns, count)};
}

/* Accepts null, and passes over a text that is no expression. */
static void list_names(const char *text, sf_strings *names)
{
    if (!text) return;
    sf_syntax syntax;
    if (sf_syntax_parse(text, &syntax, &(sf_error){0}) == SF_OK)
        sf_syntax_list_names(&syntax, names);
    sf_syntax_clear(&syntax);
}

/* Of an expression that failed to compile after `count` definitions: the first definition that it
 * mentions and that has an obstacle or comes too late; or SF_NOT_FOUND. */
static size_t unusable_definition(const program *self, size_t count, const char *text)
{
    sf_strings names = {0};
    list_names(text, &names);
    size_t found = SF_NOT_FOUND;
    for (size_t i = 0; found == SF_NOT_FOUND && i < names.count; i++) {
        const size_t d = sf_derivation_find(&self->base, names.items[i]);
        if (d > count || (d < count && self->base.columns[d].obstacle.status)) found = d;
    }
    sf_strings_clear(&names);
    return found;
}

/* Other settings may stand in quotes, but a definition that does is a constant text. */
static bool is_quoted_formula(const sf_formulas *formulas, const char *text)
{
    const size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", *text) || strchr(text + 1, *text) != text + length - 1)
        return false;
    char *inner = sf_format("%.*s", (int)length - 2, text + 1);
    sf_strings names = {0};
    list_names(inner, &names);
    bool is_formula = names.count > 0 && strcmp(names.items[0], inner) != 0;
    for (size_t i = 0; is_formula && i < names.count; i++)
        is_formula = sf_formulas_type_of(formulas, names.items[i]) != NULL;
    sf_strings_clear(&names);
    free(inner);
    return is_formula;
}

static void clear_derived(sf_derived_column *derived)
{
    sf_strings_clear(&derived->sources);
    sf_strings_clear(&derived->parents);
    *derived = (sf_derived_column){0};
}

/* Describes an expression that follows `defined` definitions. A mistake becomes its obstacle. */
static void describe(const program *self, const first_draft *draft, size_t defined,
                     const sf_expression *expression, const char *name, sf_derived_column *derived)
{
    clear_derived(derived);
    if (!expression->text) return;
    derived->name = name;
    if (compile(draft->formulas, expression, name, &derived->obstacle)) {
        const size_t d = unusable_definition(self, defined, expression->text);
        if (d < defined) {
            derived->obstacle = self->base.columns[d].obstacle;
        } else if (d != SF_NOT_FOUND) {
            sf_error *mistake = &derived->obstacle;
            const size_t length = strlen(mistake->message);
            snprintf(mistake->message + length, sizeof mistake->message - length,
                     ". '%.200s' is defined further down, and must stand above its uses",
                     self->selection->definitions.items[d].name);
        }
        return;
    }
    const sf_formula *formula = last_formula(draft->formulas);
    derived->kind = formula->type.kind;
    derived->is_integer = formula->type.is_integer;
    for (size_t i = 0; i < formula->columns.count; i++)
        sf_strings_add(&derived->sources, draft->columns[formula->columns.items[i]].name);
    for (size_t i = 0; i < formula->definitions.count; i++)
        sf_strings_add(&derived->parents,
                       sf_formulas_at(draft->formulas, formula->definitions.items[i])->name);
}

static void read_holdout(program *self, const sf_formulas *formulas)
{
    const sf_expression *typed = &self->selection->holdout;
    char *comparison =
        sf_loose_comparison_read(formulas, typed->text, self->selection->splits_as_in_format_1);
    free(self->holdout.text);
    self->holdout = (sf_expression){.text = comparison ? comparison : sf_text_copy(typed->text),
                                    .origin = typed->origin};
    self->holdout_is_plain = comparison != NULL;
}

static void refuse_obstacle(const sf_derived_column *derived, sf_error *error)
{
    if (!error->status) *error = derived->obstacle;
}

static sf_status outline(sf_derivation *derivation, const sf_source *source, sf_error *error)
{
    program *self = (program *)derivation;
    const sf_selection *selection = self->selection;
    const size_t count = derivation->count;
    const first_draft draft = start_draft(self, source);
    for (size_t d = 0; d < count; d++) {
        const sf_expression *definition = &selection->definitions.items[d];
        describe(self, &draft, d, definition, definition->name, &derivation->columns[d]);
        if (selection->predicting) continue;
        refuse_obstacle(&derivation->columns[d], error);
        if (is_quoted_formula(draft.formulas, definition->text))
            sf_fail(error, SF_INVALID,
                    "[columns] %.200s is in quotes, which make it one text for all rows; remove "
                    "them to compute it",
                    definition->name);
    }
    if (selection->holdout.text) read_holdout(self, draft.formulas);
    describe(self, &draft, count, &self->holdout, holdout_name, &derivation->holdout);
    describe(self, &draft, count, &selection->filter, filter_name(self), &derivation->filter);
    refuse_obstacle(&derivation->filter, error);
    refuse_obstacle(&derivation->holdout, error);
    sf_formulas_destroy(draft.formulas);
    free(draft.columns);
    return error->status;
}

static void destroy(sf_derivation *derivation)
{
    program *self = (program *)derivation;
    for (size_t d = 0; d < derivation->count; d++) clear_derived(&derivation->columns[d]);
    clear_derived(&derivation->holdout);
    clear_derived(&derivation->filter);
    free(derivation->columns);
    sf_dictionary_clear(&derivation->names);
    sf_strings_clear(&derivation->mentioned);
    free(self->holdout.text);
    sf_formulas_destroy(self->formulas);
    free(self);
}

/* The dates of `import` and of pandas are proleptic, but name no calendar. */
static sf_time_scale time_scale_of(const sf_column *column)
{
    const char *units = column->meaning.facets[SF_UNITS],
               *calendar = column->meaning.facets[SF_CALENDAR];
    const bool is_unix_time = units && strcmp(units, SF_EPOCH_UNITS) == 0 && calendar &&
                              strcmp(calendar, "standard") == 0;
    return sf_time_scale_of(units, is_unix_time ? "proleptic_gregorian" : calendar);
}

static sf_formulas *start_formulas(const sf_selection *selection, const sf_schema *schema)
{
    sf_stored_column *sources = sf_alloc(schema->source_count, sizeof *sources);
    for (size_t s = 0; s < schema->source_count; s++) {
        const sf_column *column = &schema->columns[schema->count + s];
        sources[s] = (sf_stored_column){
            column->name,
            {column->kind, sf_storage_is_integer(column->storage), .epsilon = column->epsilon}};
        if (!selection->splits_as_in_format_1) sources[s].type.time = time_scale_of(column);
    }
    sf_formulas *formulas = sf_formulas_create(sources, schema->source_count);
    free(sources);
    return formulas;
}

static void set_type(sf_column *column, const sf_type *type)
{
    column->epsilon = fmax(type->epsilon, DBL_EPSILON);
    column->storage = type->kind == SF_TEXT      ? SF_FIXED_TEXT
                      : type->kind == SF_BOOLEAN ? SF_UINT8
                      : type->is_integer         ? SF_INT64
                                                 : SF_FLOAT64;
    column->size = type->kind == SF_TEXT ? 0 : sf_storage_size(column->storage);
}

static sf_status define(sf_formulas *formulas, const sf_expression *definition,
                        const sf_column *column, sf_error *error)
{
    if (compile(formulas, definition, column->name, error)) return error->status;
    sf_formulas_blank(formulas, column->missing_numbers, column->missing_number_count,
                      &column->missing_texts);
    return SF_OK;
}

static sf_status add_formula(program *self, sf_column *column, sf_error *error)
{
    const sf_selection *selection = self->selection;
    column->is_plain_comparison = column->is_holdout && self->holdout_is_plain;
    if (column->is_holdout || column->is_filter)
        return compile(self->formulas, column->is_filter ? &selection->filter : &self->holdout,
                       column->name, error);
    const size_t d = sf_derivation_find(&self->base, column->name);
    if (define(self->formulas, &selection->definitions.items[d], column, error))
        return error->status;
    self->base.columns[d].is_integer = last_formula(self->formulas)->type.is_integer;
    return SF_OK;
}

static sf_status settle(program *self, sf_schema *schema, sf_error *error)
{
    const size_t first = sf_schema_first_formula(schema);
    if (sf_schema_inherit_sources(schema, self->selection->earlier_columns, error))
        return error->status;
    self->formulas = start_formulas(self->selection, schema);
    for (size_t c = first; c < sf_schema_width(schema); c++) {
        if (add_formula(self, &schema->columns[c], error)) return error->status;
        set_type(&schema->columns[c], &last_formula(self->formulas)->type);
    }
    for (sf_column *column = schema->columns; column < schema->columns + schema->count; column++)
        if (column->is_derived)
            set_type(column, &sf_formulas_at(self->formulas, column->origin - first)->type);
    return SF_OK;
}

static program *create_program(const sf_selection *selection)
{
    const sf_definitions *definitions = &selection->definitions;
    program *self = sf_alloc(1, sizeof *self);
    self->selection = selection;
    self->base.columns = sf_alloc(definitions->count, sizeof(sf_derived_column));
    self->base.count = definitions->count;
    self->base.outline = outline;
    self->base.destroy = destroy;
    for (size_t d = 0; d < definitions->count; d++) {
        char *composed = sf_unicode_compose(definitions->items[d].name);
        sf_dictionary_add(&self->base.names, sf_word_of_text(composed));
        free(composed);
        list_names(definitions->items[d].text, &self->base.mentioned);
    }
    list_names(selection->filter.text, &self->base.mentioned);
    list_names(selection->holdout.text, &self->base.mentioned);
    assert(self->base.names.count == definitions->count);
    return self;
}

sf_status sf_rows_open(const sf_team *team, sf_table_files files, const sf_selection *selection,
                       sf_table **table, sf_error *error)
{
    if (!sf_selection_has_expressions(selection))
        return sf_table_open(team, files, selection, table, error);

    program *self = create_program(selection);
    if (sf_table_open_derived(team, files, selection, &self->base, table, error))
        return error->status;
    if (settle(self, &(*table)->schema, error) == SF_OK) return SF_OK;
    sf_table_close(*table);
    *table = NULL;
    return error->status;
}

const sf_formulas *sf_program_formulas(const sf_table *table)
{
    return ((const program *)table->derivation)->formulas;
}

sf_formulas *sf_program_recompile(const sf_selection *selection, const sf_schema *schema,
                                  sf_error *error)
{
    sf_formulas *formulas = start_formulas(selection, schema);
    for (size_t d = 0; !error->status && d < selection->definitions.count; d++) {
        const sf_expression *definition = &selection->definitions.items[d];
        const size_t c = sf_schema_find(schema, sf_schema_first_formula(schema),
                                        schema->formula_count, definition->name);
        if (c != SF_NOT_FOUND) define(formulas, definition, &schema->columns[c], error);
    }
    return formulas;
}
