/* What the kernels that read CSV text take and give. */
#ifndef SF_KERNELS_CSV_TYPES_H
#define SF_KERNELS_CSV_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kernels may read this many bytes before and after a text, and write this many items after the
 * last end of a cell or a row. */
enum { SF_CSV_SLACK = 64 };

/* The places of the separators and line feeds. Those outside quotes end cells. */
typedef struct {
    uint32_t *cell_ends; /* [length + SF_CSV_SLACK], both kinds */
    uint32_t *row_ends;  /* [length + SF_CSV_SLACK], the line feeds alone */
    uint32_t *breaks;    /* [length + SF_CSV_SLACK], the line feeds inside quotes */
    size_t cell_count, row_count, break_count;
    bool is_cut_short;       /* by a quote in an odd place, or a lone carriage return */
    bool may_need_trimming;  /* of a quote, a blank or a byte that is not ASCII at a cell's edge */
    bool has_doubled_quotes; /* which stand for one */
} sf_csv_marks;

/* Cells within one text. */
typedef struct {
    const char *text;
    const uint32_t *starts, *lengths; /* [count] */
    size_t count;
} sf_spans;

/* How a number is spelled: a sum of these, or 0 for a cell that a kernel does not read. */
enum {
    SF_FORM_NEGATIVE = 1,
    SF_FORM_MARKED = 2,    /* it has a decimal mark */
    SF_FORM_FRACTION = 4,  /* some digit after that is not 0 */
    SF_FORM_GROUPED = 8,   /* the mark could as well separate thousands, as in 12.345 */
    SF_FORM_PADDED = 16,   /* it starts with a needless 0 */
    SF_FORM_EXPONENT = 32, /* after a mark, or with a sign; and with a sign if it is grouped */
    SF_FORM_NUMBER = 128
};

enum {
    SF_SHORT_INTEGER = 8, /* bytes */
    SF_LONGEST_DECIMAL = 31,
    SF_LOWEST_EXPONENT = -300,
    SF_HIGHEST_EXPONENT = 280
};

/* Numbers of the size digits·10^exponent. Only the form means anything where that is 0. */
typedef struct {
    uint8_t *forms;
    uint64_t *digits; /* below 10¹⁹ */
    int32_t *exponents;
    bool skips_plain; /* no digits are needed of a number with a mark and no exponent */
} sf_decimals;

#endif
