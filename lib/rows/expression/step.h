/* Runs one instruction over a strip of rows. A row's result depends on that row alone. */
#ifndef SF_ROWS_EXPRESSION_STEP_H
#define SF_ROWS_EXPRESSION_STEP_H

#include "rows/expression/instruction.h"

typedef struct {
    const sf_lookup_table *tables; /* of the program */
    const sf_kernels *kernels;
    uint64_t first_row;
    size_t padded;
} sf_step_context;

/* For any opcode but SF_OP_COLUMN. The result lies in `target`, where no operand does. */
sf_vector sf_step_run(const sf_step_context *context, const sf_instruction *instruction,
                      const sf_vector *operands, sf_register *target);

#endif
