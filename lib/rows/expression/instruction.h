/* One instruction of a compiled program, and the registers on which it works. */
#ifndef SF_ROWS_EXPRESSION_INSTRUCTION_H
#define SF_ROWS_EXPRESSION_INSTRUCTION_H

#include <stdalign.h>

#include "kernels/kernels.h"
#include "rows/expression/tokens.h"
#include "rows/expression/vector.h"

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

/* A usual program's registers then fit in the first cache. */
enum { SF_STRIP_ROWS = 512 };

/* Room for a vector. Most programs touch only the values. */
typedef struct {
    alignas(64) double values[SF_STRIP_ROWS];
    double remainders[SF_STRIP_ROWS];
    uint8_t flags[SF_STRIP_ROWS];
} sf_register;

static inline sf_exact sf_vector_at(const sf_vector *vector, size_t r)
{
    return (sf_exact){vector->values[r], vector->remainders ? vector->remainders[r] : 0};
}

static inline int sf_exact_compare(sf_exact a, sf_exact b)
{
    if (a.value != b.value) return a.value < b.value ? -1 : 1;
    return (a.remainder > b.remainder) - (a.remainder < b.remainder);
}

#endif
