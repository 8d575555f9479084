/* The compiled program: instructions that each compute a column from earlier ones. */
#ifndef SF_ROWS_EXPRESSION_CODE_H
#define SF_ROWS_EXPRESSION_CODE_H

#include "core/dictionary.h"
#include "kernels/kernels.h"
#include "rows/expression/tokens.h"

/* Opcodes beyond those of the element-wise kernel. */
enum {
    SF_OP_CONSTANT = SF_OPERATION_COUNT,
    SF_OP_COLUMN, /* the argument is its index */
    SF_OP_RANDOM, /* the argument is the seed */

    /* For the rest, the argument is the index of a table. */
    SF_OP_MEMBER, /* of sorted sf_exact */
    SF_OP_BIN,    /* of sf_exact: the edges as they are compared, and then as they were typed */
    SF_OP_YEAR,   /* of one sf_time_scale, from here on */
    SF_OP_MONTH,
    SF_OP_DAY,
    SF_OP_HOUR,
    SF_OP_WEEKDAY,
    SF_OP_DAYOFYEAR
};

enum { SF_MOST_OPERANDS = 3 };

/* It has no padding, since it is compared as bytes. */
typedef struct {
    uint32_t opcode;
    uint32_t is_integer; /* of + − × and %: the result is to be exact beyond 2⁵³ */
    uint64_t operand_count, operands[SF_MOST_OPERANDS];
    uint64_t argument;
    sf_exact constant;
} sf_instruction;

typedef struct {
    void *items;
    size_t count;
} sf_lookup_table;

/* Starts as {0}, with its kernels chosen. */
typedef struct {
    sf_instruction *instructions;
    sf_lookup_table *tables;
    sf_dictionary known_instructions, known_tables; /* these number and count the two above */
    sf_dictionary texts;                            /* a text's constant is its number here */
    sf_kernels kernels;                             /* that fold constants */
} sf_code;

/* The index of an instruction with this result: an earlier one, a constant, or a new one. */
size_t sf_code_emit(sf_code *code, sf_instruction instruction);

/* The index of a table with a copy of these items. */
size_t sf_code_table(sf_code *code, const void *items, size_t count, size_t size);

void sf_code_clear(sf_code *code);

static inline int sf_exact_compare(sf_exact a, sf_exact b)
{
    if (a.value != b.value) return a.value < b.value ? -1 : 1;
    return (a.remainder > b.remainder) - (a.remainder < b.remainder);
}

#endif
