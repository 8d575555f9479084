/* Runs one instruction over a strip of rows. A row's result depends on that row alone. */
#ifndef SF_ROWS_EXPRESSION_STEP_H
#define SF_ROWS_EXPRESSION_STEP_H

#include <stdalign.h>

#include "rows/expression/code.h"
#include "rows/expression/vector.h"

/* A usual program's registers then fit in the first cache. */
enum { SF_STRIP_ROWS = 256 };

/* Room for a vector. Most programs touch only the values. */
typedef struct {
    alignas(64) double values[SF_STRIP_ROWS];
    double remainders[SF_STRIP_ROWS];
    uint8_t flags[SF_STRIP_ROWS];
} sf_register;

typedef struct {
    const sf_code *code;
    const sf_kernels *kernels;
    uint64_t first_row;
    size_t padded;
} sf_step_context;

/* For any opcode but SF_OP_COLUMN. The result lies in `target`, where no operand does. */
sf_vector sf_step_run(const sf_step_context *context, const sf_instruction *instruction,
                      const sf_vector *operands, sf_register *target);

static inline sf_exact sf_vector_at(const sf_vector *vector, size_t r)
{
    return (sf_exact){vector->values[r], vector->remainders ? vector->remainders[r] : 0};
}

#endif
