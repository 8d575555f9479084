/* The forms of cells, which spare most of them a close look.
 *
 * Cells of one form have the same traits, and none of them is a usual word for a missing value. So
 * only a column's first cell of each form is examined, and the others are counted. A cell that is
 * not spelled in one of the commonest ways has the form 0, and is always examined. */
#ifndef SF_INGEST_TYPES_FORMS_H
#define SF_INGEST_TYPES_FORMS_H

#include "core/buffer.h"
#include "ingest/csv/blocks.h"
#include "ingest/types/column.h"
#include "ingest/types/rounding.h"

/* Those of numbers are in kernels/csv_types.h. */
enum {
    SF_FORM_EMPTY = 1,
    SF_FORM_DATE,
    SF_FORM_DATE_WITH_FRACTION,
    SF_FORM_ONLY_WORD,   /* that its column has had so far */
    SF_FORM_WORD = 32,   /* plus its shape */
    SF_FORM_BOOLEAN = 64 /* likewise */
};

/* One thread's means to read a tile of cells of one column. */
typedef struct {
    const sf_kernels *kernels;
    const sf_power_of_ten *powers;
    sf_csv_cells cells;
    uint8_t forms[SF_CSV_TILE_ROWS];
    int64_t integers[SF_CSV_TILE_ROWS];
    uint64_t digits[SF_CSV_TILE_ROWS];
    int32_t exponents[SF_CSV_TILE_ROWS];
    sf_buffer copy;
} sf_cell_reader;

sf_cell_reader *sf_cell_reader_create(const sf_kernels *kernels);
void sf_cell_reader_destroy(sf_cell_reader *reader);

/* Cell i with a zero after it, valid until the next call. */
sf_csv_cell sf_cell_reader_get(sf_cell_reader *reader, size_t i);

/* Fills `forms`. What the column has observed tells which forms are worth looking for. */
void sf_forms_find(sf_cell_reader *reader, const sf_csv_column *column, char mark);

/* For a decided column that is not text: writes the values of most cells, in its stored type, and
 * leaves the form 0 for the others. */
void sf_forms_convert(sf_cell_reader *reader, const sf_csv_column *column, char mark, void *values);

#endif
