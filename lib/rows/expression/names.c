/* What the names in an expression stand for. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/unicode.h"
#include "rows/expression/compiler.h"

const struct sf_symbol *sf_symbol_find(const sf_formulas *formulas, const char *name)
{
    char *composed = sf_unicode_compose(name);
    const size_t found = sf_dictionary_find(&formulas->names, sf_word_of_text(composed));
    free(composed);
    return found == SF_NOT_FOUND ? NULL : &formulas->symbols[found];
}

/* Of two columns with one name, the first counts. */
void sf_symbol_add(sf_formulas *formulas, const char *name, struct sf_symbol symbol)
{
    const size_t count = formulas->names.count;
    char *composed = sf_unicode_compose(name);
    if (sf_dictionary_add(&formulas->names, sf_word_of_text(composed)) == count) {
        formulas->symbols = sf_grow(formulas->symbols, count, sizeof symbol);
        formulas->symbols[count] = symbol;
    }
    free(composed);
}

static void insert(sf_indices *set, size_t index)
{
    size_t at = set->count;
    while (at > 0 && set->items[at - 1] > index) at--;
    if (at > 0 && set->items[at - 1] == index) return;
    set->items = sf_grow(set->items, set->count, sizeof index);
    memmove(set->items + at + 1, set->items + at, (set->count++ - at) * sizeof index);
    set->items[at] = index;
}

static void insert_all(sf_indices *set, const sf_indices *more)
{
    for (size_t i = 0; i < more->count; i++) insert(set, more->items[i]);
}

static void refuse_unknown(sf_compiler *compiler, const sf_token *token)
{
    if (compiler->error->status) return;
    const sf_dictionary *known = &compiler->formulas->names;
    sf_strings names = {0};
    for (size_t i = 0; i < known->count; i++)
        sf_strings_add(&names, sf_dictionary_word(known, i).bytes);
    const sf_suggestion suggestion = sf_suggest(&names, token->text);
    sf_fail_at(compiler->error, compiler->source, token->place, "there is no column '%.200s'%s",
               token->text,
               *suggestion.text ? suggestion.text : "; if it is text, write it in \"quotes\"");
    sf_strings_clear(&names);
}

sf_term sf_compile_name(sf_compiler *compiler, const sf_token *token)
{
    sf_formulas *formulas = compiler->formulas;
    const struct sf_symbol *symbol = sf_symbol_find(formulas, token->text);
    if (!symbol) {
        if (strcasecmp(token->text, "inf") != 0) refuse_unknown(compiler, token);
        return sf_term_number(compiler, INFINITY, token->place);
    }
    sf_formula *user = compiler->formula;
    if (symbol->is_stored) {
        insert(&user->columns, symbol->index);
        const sf_instruction load = {.opcode = SF_OP_COLUMN, .argument = symbol->index};
        return (sf_term){sf_code_emit(&formulas->code, load), symbol->type, token->place};
    }
    insert_all(&user->columns, &formulas->items[symbol->index].columns);
    insert_all(&user->definitions, &formulas->items[symbol->index].definitions);
    insert(&user->definitions, symbol->index);
    return (sf_term){formulas->results[symbol->index], symbol->type, token->place};
}
