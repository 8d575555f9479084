#include "rows/expression/formulas.h"

#include <assert.h>
#include <stdlib.h>

#include "core/memory.h"
#include "rows/expression/compiler.h"

sf_formulas *sf_formulas_create(const sf_stored_column *columns, size_t count)
{
    sf_formulas *formulas = sf_alloc(1, sizeof *formulas);
    sf_kernels_select("portable", &formulas->code.kernels, &(sf_error){0});
    for (size_t c = 0; c < count; c++) {
        sf_type type = columns[c].type;
        if (type.kind != SF_NUMBER)
            type = (sf_type){type.kind, .is_integer = type.kind == SF_BOOLEAN};
        if (type.is_integer || type.epsilon <= DBL_EPSILON) type.epsilon = 0;
        sf_symbol_add(formulas, columns[c].name, (struct sf_symbol){type, true, c});
    }
    return formulas;
}

static void clear_formula(sf_formula *formula)
{
    free(formula->name);
    free(formula->spelling);
    free(formula->columns.items);
    free(formula->definitions.items);
}

void sf_formulas_destroy(sf_formulas *formulas)
{
    if (!formulas) return;
    for (size_t i = 0; i < formulas->count; i++) clear_formula(&formulas->items[i]);
    free(formulas->items);
    free(formulas->results);
    free(formulas->symbols);
    sf_dictionary_clear(&formulas->names);
    sf_code_clear(&formulas->code);
    free(formulas);
}

static sf_status append(sf_formulas *formulas, const char *name, const sf_syntax *syntax,
                        sf_error *error)
{
    sf_formula formula = {0};
    sf_compiler compiler = {formulas, syntax->source, &formula, error};
    const sf_term term = sf_compile(&compiler, syntax->root);
    if (!name) sf_need_condition(&compiler, term);
    if (error->status) {
        clear_formula(&formula);
        return error->status;
    }
    formula.name = name ? sf_text_copy(name) : NULL;
    formula.spelling = sf_syntax_spell(syntax);
    formula.type = term.type;

    const size_t index = formulas->count++;
    formulas->items = sf_grow(formulas->items, index, sizeof formula);
    formulas->items[index] = formula;
    formulas->results = sf_grow(formulas->results, index, sizeof term.instruction);
    formulas->results[index] = term.instruction;
    if (name) sf_symbol_add(formulas, name, (struct sf_symbol){term.type, false, index});
    return SF_OK;
}

static sf_status parse_and_append(sf_formulas *formulas, const char *name, const char *source,
                                  sf_error *error)
{
    sf_syntax syntax;
    if (!sf_syntax_parse(source, &syntax, error)) append(formulas, name, &syntax, error);
    sf_syntax_clear(&syntax);
    return error->status;
}

sf_status sf_formulas_define(sf_formulas *formulas, const char *name, const char *expression,
                             sf_error *error)
{
    const struct sf_symbol *taken = sf_symbol_find(formulas, name);
    if (taken)
        return sf_fail(error, SF_INVALID, "'%.200s' is %s; give the new column another name", name,
                       taken->is_stored ? "a column of the input" : "defined already");
    return parse_and_append(formulas, name, expression, error);
}

sf_status sf_formulas_filter(sf_formulas *formulas, const char *condition, sf_error *error)
{
    return parse_and_append(formulas, NULL, condition, error);
}

static void blank(sf_formulas *formulas, double value)
{
    const size_t last = formulas->count - 1;
    sf_compiler compiler = {formulas, "", &formulas->items[last], &(sf_error){0}};
    const sf_term result = {.instruction = formulas->results[last], .type = compiler.formula->type};
    const double epsilon = result.type.epsilon;
    const sf_term marker = sf_term_narrow(&compiler, sf_term_number(&compiler, value, 0), epsilon);
    const sf_term is_marker =
        sf_term_binary(&compiler, SF_OP_EQUAL, sf_term_narrow(&compiler, result, epsilon), marker);
    const sf_term operands[] = {is_marker, sf_term_number(&compiler, NAN, 0), result};
    formulas->results[last] = sf_term_apply(&compiler, SF_OP_IF, operands, 3).instruction;
}

void sf_formulas_blank(sf_formulas *formulas, const double *numbers, size_t number_count,
                       const sf_strings *texts)
{
    const bool is_text = formulas->items[formulas->count - 1].type.kind == SF_TEXT;
    for (size_t i = 0; !is_text && i < number_count; i++) blank(formulas, numbers[i]);
    for (size_t i = 0; is_text && i < texts->count; i++)
        blank(formulas,
              (double)sf_dictionary_add(&formulas->code.texts, sf_word_of_text(texts->items[i])));
}

size_t sf_formulas_count(const sf_formulas *formulas)
{
    return formulas->count;
}

const sf_formula *sf_formulas_at(const sf_formulas *formulas, size_t index)
{
    assert(index < formulas->count);
    return &formulas->items[index];
}

const sf_type *sf_formulas_type_of(const sf_formulas *formulas, const char *name)
{
    const struct sf_symbol *symbol = sf_symbol_find(formulas, name);
    return symbol ? &symbol->type : NULL;
}
