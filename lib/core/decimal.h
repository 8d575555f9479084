/* Numbers as decimal text, quickly enough for tables of many rows. */
#ifndef SF_CORE_DECIMAL_H
#define SF_CORE_DECIMAL_H

#include <stddef.h>
#include <stdint.h>

enum { SF_DECIMAL_BYTES = 32 };

/* Both return the length of the text, which ends in a zero. */

size_t sf_decimal_of_integer(int64_t value, char text[SF_DECIMAL_BYTES]);

/* As %g writes it, with the fewest of 15 to 17 digits that read back as the same double. */
size_t sf_decimal_of_double(double value, char text[SF_DECIMAL_BYTES]);

#endif
