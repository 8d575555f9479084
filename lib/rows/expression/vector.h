/* Some rows of one column, as expressions take and give them. */
#ifndef SF_ROWS_EXPRESSION_VECTOR_H
#define SF_ROWS_EXPRESSION_VECTOR_H

#include <stdint.h>

enum {
    SF_UNDEFINED = 1, /* the cell is missing because something had no value, as log(−1) has none */
    SF_ROUNDED = 2    /* an integer beyond 2⁵³ was rounded on the way to the cell */
};

/* A missing value is NaN, a condition is 1 or 0, and a text is its number in the evaluator's
 * dictionary. A cell is its value, the nearest double, plus its remainder: see sf_tile. */
typedef struct {
    const double *values;
    const double *remainders; /* may be null if all are 0 */
    const uint8_t *flags;     /* likewise */
} sf_vector;

#endif
