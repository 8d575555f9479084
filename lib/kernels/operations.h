/* What the element-wise kernel computes. NaN is a missing value, and gives a missing result unless
 * a comment says otherwise. A condition is 1, 0 or NaN. */
#ifndef SF_KERNELS_OPERATIONS_H
#define SF_KERNELS_OPERATIONS_H

typedef enum {
    /* Of one operand. */
    SF_OP_COPY, /* gives every NaN the same bits, which CPUs do not */
    SF_OP_NEGATE,
    SF_OP_ABS,
    SF_OP_FLOOR,
    SF_OP_CEIL,
    SF_OP_ROUND, /* halves go to the even neighbour */
    SF_OP_SQRT,
    SF_OP_EXP,
    SF_OP_LOG,
    SF_OP_LOG10,
    SF_OP_LOG1P,
    SF_OP_SIN,
    SF_OP_COS,
    SF_OP_TAN,
    SF_OP_NOT,
    SF_OP_MISSING, /* never missing */

    /* Of two. */
    SF_OP_ADD,
    SF_OP_SUBTRACT,
    SF_OP_MULTIPLY,
    SF_OP_DIVIDE,
    SF_OP_MODULO, /* has the sign of b */
    SF_OP_POWER,
    SF_OP_ATAN2,
    SF_OP_HYPOT,
    SF_OP_MIN,
    SF_OP_MAX,
    SF_OP_NARROW, /* rounds a to the precision of a type whose epsilon is b */
    SF_OP_LESS,
    SF_OP_LESS_EQUAL,
    SF_OP_EQUAL,
    SF_OP_NOT_EQUAL,
    SF_OP_AND,  /* 0 if either is 0 */
    SF_OP_OR,   /* 1 if either is 1 */
    SF_OP_FILL, /* b where a is missing, else a */

    /* Of three. */
    SF_OP_IF, /* b where a is 1, else c */

    SF_OPERATION_COUNT
} sf_operation;

enum {
    SF_MADE_NAN = 1,  /* from operands that were all numbers */
    SF_MADE_LARGE = 2 /* a sum, difference, product or modulo of 2⁵³ or more in size */
};

#endif
