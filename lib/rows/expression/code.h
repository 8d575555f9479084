/* The compiled program: instructions that each compute a column from earlier ones. */
#ifndef SF_ROWS_EXPRESSION_CODE_H
#define SF_ROWS_EXPRESSION_CODE_H

#include "core/dictionary.h"
#include "rows/expression/instruction.h"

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

#endif
