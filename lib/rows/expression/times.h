/* The years, months, days and hours of times. */
#ifndef SF_ROWS_EXPRESSION_TIMES_H
#define SF_ROWS_EXPRESSION_TIMES_H

#include "rows/expression/instruction.h"

/* For an opcode from SF_OP_YEAR to SF_OP_DAYOFYEAR. Returns false if some time is too far from the
 * origin to have a date; its part is NaN. */
bool sf_times_extract(unsigned opcode, const sf_time_scale *scale, const sf_vector *times,
                      size_t padded, double *parts);

#endif
