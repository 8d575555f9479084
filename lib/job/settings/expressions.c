#include "job/settings/expressions.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/unicode.h"
#include "rows/expression/syntax.h"

static sf_status check_syntax(const char *text, sf_error *error)
{
    sf_syntax syntax;
    sf_syntax_parse(text, &syntax, error);
    sf_syntax_clear(&syntax);
    return error->status;
}

static sf_status parse_loosely(const char *text, const sf_domain *domain, void *value,
                               sf_error *error)
{
    *(sf_expression *)value = (sf_expression){0};
    return sf_text_setting.parse(text, domain, &((sf_expression *)value)->text, error);
}

static sf_status parse_condition(const char *text, const sf_domain *domain, void *value,
                                 sf_error *error)
{
    parse_loosely(text, domain, value, error);
    return *text ? check_syntax(text, error) : error->status;
}

static char *format_condition(const void *value, const sf_domain *domain)
{
    return sf_text_setting.format(&((const sf_expression *)value)->text, domain);
}

static void clear_expression(void *value)
{
    sf_expression *expression = value;
    free(expression->name);
    free(expression->text);
    free(expression->origin);
}

const sf_value_type sf_condition_setting = {parse_condition, format_condition, clear_expression};
const sf_value_type sf_loose_condition_setting = {parse_loosely, format_condition,
                                                  clear_expression};

bool sf_expressions_are_same(const char *a, const char *b)
{
    char *first = sf_expression_spell(a), *second = sf_expression_spell(b);
    const bool same = sf_unicode_same(first, second);
    free(first);
    free(second);
    return same;
}

/* A key may stand in backticks, as the name does in an expression. The caller frees it. */
static char *name_of(const char *key)
{
    const size_t length = strlen(key);
    const bool quoted = length >= 2 && *key == '`' && key[length - 1] == '`';
    char *inner = quoted ? sf_format("%.*s", (int)length - 2, key + 1) : sf_text_copy(key);
    char *name = sf_text_copy(sf_text_trim(inner));
    free(inner);
    return name;
}

sf_expression *sf_definitions_find(const sf_definitions *definitions, const char *key)
{
    char *name = name_of(key);
    sf_expression *found = NULL;
    for (size_t d = 0; !found && d < definitions->count; d++)
        if (sf_unicode_same(definitions->items[d].name, name)) found = &definitions->items[d];
    free(name);
    return found;
}

static void remove_definition(sf_definitions *definitions, sf_expression *definition)
{
    clear_expression(definition);
    const sf_expression *last = definitions->items + --definitions->count;
    memmove(definition, definition + 1, (size_t)(last - definition) * sizeof *definition);
}

static sf_expression *append_definition(sf_definitions *definitions)
{
    definitions->items =
        sf_resize(definitions->items, definitions->count + 1, sizeof *definitions->items);
    return memset(&definitions->items[definitions->count++], 0, sizeof *definitions->items);
}

sf_status sf_definitions_set(sf_definitions *definitions, const char *key, const char *text,
                             sf_error *error)
{
    sf_expression *definition = sf_definitions_find(definitions, key);
    if (definition && !*text) {
        remove_definition(definitions, definition);
        return SF_OK;
    }
    char *name = name_of(key);
    if (!*name || strpbrk(name, "`="))
        sf_fail(error, SF_INVALID, "a column needs a name, without ` or = inside it");
    else if (!definition && definitions->count == SF_MAX_DEFINITIONS)
        sf_fail(error, SF_INVALID, "a job defines at most %d columns", SF_MAX_DEFINITIONS);
    else
        check_syntax(text, error);
    if (!error->status) {
        if (!definition) definition = append_definition(definitions);
        clear_expression(definition);
        *definition = (sf_expression){.name = sf_text_copy(name), .text = sf_text_copy(text)};
    }
    free(name);
    return sf_error_locate(error, "[" SF_COLUMNS_SECTION "] %.200s", key);
}

sf_status sf_definitions_compare(const sf_definitions *before, const sf_definitions *now,
                                 sf_error *error)
{
    for (size_t d = 0; d < before->count; d++)
        if (!sf_definitions_find(now, before->items[d].name))
            return sf_fail(error, SF_INVALID, "[columns] %.200s is no longer defined",
                           before->items[d].name);
    for (size_t d = 0; d < now->count; d++) {
        const sf_expression *new = &now->items[d], *old = sf_definitions_find(before, new->name);
        if (!old) return sf_fail(error, SF_INVALID, "[columns] %.200s is new", new->name);
        if (!sf_expressions_are_same(old->text, new->text))
            return sf_fail(error, SF_INVALID, "[columns] %.200s was '%.400s' and is now '%.400s'",
                           new->name, old->text, new->text);
    }
    for (size_t d = 0; d < now->count; d++)
        if (!sf_unicode_same(before->items[d].name, now->items[d].name))
            return sf_fail(error, SF_INVALID,
                           "[columns] %.200s came after %.200s, and now comes first",
                           now->items[d].name, before->items[d].name);
    return SF_OK;
}

static bool is_listed(const sf_strings *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (sf_unicode_same(names->items[i], name)) return true;
    return false;
}

sf_strings sf_definitions_needed(const sf_definitions *definitions, const sf_strings *names)
{
    sf_strings used = {0}, lines = {0};
    sf_strings_extend(&used, names);
    for (size_t d = definitions->count; d-- > 0;) {
        if (!is_listed(&used, definitions->items[d].name)) continue;
        sf_syntax syntax;
        if (sf_syntax_parse(definitions->items[d].text, &syntax, &(sf_error){0}) == SF_OK)
            sf_syntax_list_names(&syntax, &used);
        sf_syntax_clear(&syntax);
    }
    for (size_t d = 0; d < definitions->count; d++) {
        const sf_expression *definition = &definitions->items[d];
        if (!is_listed(&used, definition->name)) continue;
        char *spelling = sf_expression_spell(definition->text);
        sf_strings_take(&lines, sf_format("%s = %s", definition->name, spelling));
        free(spelling);
    }
    sf_strings_clear(&used);
    return lines;
}

static bool is_random(const char *text)
{
    sf_syntax syntax;
    const bool found =
        !sf_syntax_parse(text, &syntax, &(sf_error){0}) && sf_syntax_is_random(&syntax);
    sf_syntax_clear(&syntax);
    return found;
}

bool sf_selection_is_random(const sf_selection *selection)
{
    for (size_t d = 0; d < selection->definitions.count; d++)
        if (is_random(selection->definitions.items[d].text)) return true;
    return selection->filter.text && is_random(selection->filter.text);
}

void sf_definitions_clear(sf_definitions *definitions)
{
    for (size_t d = 0; d < definitions->count; d++) clear_expression(&definitions->items[d]);
    free(definitions->items);
    *definitions = (sf_definitions){0};
}
