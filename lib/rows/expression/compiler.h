/* From syntax to typed code; private to this folder. After a mistake, compiling goes on with
 * stand-ins, and only the first mistake is reported. */
#ifndef SF_ROWS_EXPRESSION_COMPILER_H
#define SF_ROWS_EXPRESSION_COMPILER_H

#include "rows/expression/code.h"
#include "rows/expression/syntax.h"
#include "rows/expression/types.h"

struct sf_formulas {
    sf_code code;
    sf_dictionary names; /* composed */
    struct sf_symbol {
        sf_type type;
        bool is_stored;
        size_t index; /* of the column or of the formula */
    } * symbols;      /* [names] */
    sf_formula *items;
    size_t *results; /* [count] the instruction of each */
    size_t count;
};

/* A compiled value. */
typedef struct {
    size_t instruction;
    sf_type type;
    size_t place;
} sf_term;

typedef struct {
    sf_formulas *formulas;
    const char *source;
    sf_formula *formula; /* gains the columns and definitions that are used */
    sf_error *error;
} sf_compiler;

/* names.c */

/* Or null. */
const struct sf_symbol *sf_symbol_find(const sf_formulas *formulas, const char *name);
void sf_symbol_add(sf_formulas *formulas, const char *name, struct sf_symbol symbol);
sf_term sf_compile_name(sf_compiler *compiler, const sf_token *token);

/* phrases.c */

sf_term sf_compile(sf_compiler *compiler, const sf_phrase *phrase);

/* Compiles `first` and the parts after it, which are compared with or stand in for each other: all
 * are text or none is, and dates go on the scale of the times. The caller frees the array. */
sf_term *sf_compile_alike(sf_compiler *compiler, const sf_phrase *first, size_t count);

/* functions.c */

sf_term sf_compile_call(sf_compiler *compiler, const sf_phrase *call);

/* terms.c */

/* A number's term is an integer if the number is. */
sf_term sf_term_constant(sf_compiler *compiler, sf_exact number, size_t place);
sf_term sf_term_number(sf_compiler *compiler, double number, size_t place);

/* The term's value, or null if it is no constant. Valid until the next instruction is emitted. */
const sf_exact *sf_term_value(const sf_compiler *compiler, sf_term term);

/* The result of an operation on `count` operands, with the type that follows from theirs. */
sf_term sf_term_apply(sf_compiler *compiler, unsigned opcode, const sf_term *operands,
                      size_t count);
sf_term sf_term_unary(sf_compiler *compiler, unsigned opcode, sf_term a);
sf_term sf_term_binary(sf_compiler *compiler, unsigned opcode, sf_term a, sf_term b);

/* The result of an opcode that takes one operand and a table. */
sf_term sf_term_look_up(sf_compiler *compiler, unsigned opcode, sf_term a, size_t table,
                        sf_type type);

/* The term in the precision of a type, as it is compared with a constant. */
sf_term sf_term_narrow(sf_compiler *compiler, sf_term term, double epsilon);

/* The scale on which the term stands for dates. Refuses one that has none. */
sf_time_scale sf_need_dates(sf_compiler *compiler, sf_term term);

/* These refuse a term of another type. A condition serves as the number 1 or 0. */
void sf_need_number(sf_compiler *compiler, sf_term term);
void sf_need_condition(sf_compiler *compiler, sf_term term);
void sf_need_same_time(sf_compiler *compiler, sf_term a, sf_term b);

#endif
