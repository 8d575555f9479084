/* Integers beyond 2⁵³, which the element-wise kernel sees rounded. */
#ifndef SF_ROWS_EXPRESSION_INTEGERS_H
#define SF_ROWS_EXPRESSION_INTEGERS_H

#include "rows/expression/instruction.h"

/* Redoes the rows of the kernel's result that involve such integers. Comparisons and choices become
 * exact, as does + − × and % of integers below 2¹⁰⁰. Any other row that loses digits is flagged
 * SF_ROUNDED. Sets all remainders, and returns whether any is not 0. */
bool sf_integers_correct(const sf_instruction *instruction, const sf_vector *operands,
                         size_t padded, sf_register *target);

static inline bool sf_is_choice(unsigned opcode)
{
    return opcode == SF_OP_IF || opcode == SF_OP_FILL;
}

/* The operand that a choice gives, by the value of its first. */
static inline size_t sf_chosen_operand(unsigned opcode, double first)
{
    if (opcode == SF_OP_FILL) return isnan(first) ? 1U : 0U;
    return first == 1 ? 1U : 2U;
}

#endif
