/* Numbers as tables spell them: 1234.5, 1,234.5, 1.234,5, 1 234,5, 1e-3, −7, inf. */
#ifndef SF_INGEST_TYPES_NUMBERS_H
#define SF_INGEST_TYPES_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

enum { SF_LONGEST_NUMBER = 400 };

typedef struct {
    bool whole;      /* and it is in `integer`, which is never INT64_MIN */
    bool identifier; /* digits alone that an int64 would alter: 00123, or too many */
    bool infinite, exponent;
    bool sign_or_mark; /* it has a sign, in the exponent too, or a decimal mark */
    int64_t integer;
    char plain[SF_LONGEST_NUMBER + 1]; /* as strtod reads it */
} sf_number;

/* Whether all of `text` is a number with the decimal mark `mark`, which is '.' or ','. The other
 * of the two, spaces and apostrophes may separate thousands. */
bool sf_number_read(const char *text, char mark, sf_number *number);

/* The nearest double. */
double sf_number_value(const sf_number *number);

/* Whether `text` is a number in a dress that is not read, such as $5, 12 kg, 30% or (7). */
bool sf_number_is_dressed(const char *text);

#endif
