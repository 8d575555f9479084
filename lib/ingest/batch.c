#include "ingest/batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "ingest/types/numbers.h"

enum {
    BATCH_BYTES = 16 << 20,
    MOST_ROWS = 1 << 16,
    FEWEST_ROWS = 64 /* each batch costs a write for each column */
};

sf_batch sf_batch_create(const sf_csv_column *columns, size_t count, const sf_notation *notation)
{
    size_t row_bytes = 1;
    for (size_t c = 0; c < count; c++) row_bytes += sf_stored_row_bytes(&columns[c].stored);
    sf_batch batch = {columns, count, notation, .cells = sf_alloc(count, sizeof *batch.cells),
                      .capacity = sf_min(sf_max(BATCH_BYTES / row_bytes, FEWEST_ROWS), MOST_ROWS)};
    for (size_t c = 0; c < count; c++)
        batch.cells[c] = sf_alloc(batch.capacity, sf_stored_row_bytes(&columns[c].stored));
    return batch;
}

void sf_batch_empty(sf_batch *batch)
{
    for (size_t c = 0; c < batch->column_count; c++) {
        const sf_stored_dataset *stored = &batch->columns[c].stored;
        if (stored->type != SF_STORED_TEXT || stored->width) continue;
        for (size_t i = 0; i < batch->row_count; i++) free(((char **)batch->cells[c])[i]);
    }
    batch->row_count = batch->text_bytes = 0;
}

void sf_batch_destroy(sf_batch *batch)
{
    sf_batch_empty(batch);
    for (size_t c = 0; c < batch->column_count; c++) free(batch->cells[c]);
    free(batch->cells);
}

bool sf_batch_is_full(const sf_batch *batch)
{
    return batch->row_count == batch->capacity || batch->text_bytes >= BATCH_BYTES;
}

static bool add_text(sf_batch *batch, size_t c, const char *text)
{
    const size_t width = batch->columns[c].stored.width, length = strlen(text);
    if (width) {
        strncpy((char *)batch->cells[c] + batch->row_count * width, text, width);
        return length <= width;
    }
    ((char **)batch->cells[c])[batch->row_count] = sf_text_copy(text);
    batch->text_bytes += length;
    return true;
}

/* Gives a cell's value in both forms; `integer` means something only if the value is whole. */
static bool read_value(const char *text, sf_cell_trait kind, const sf_notation *notation,
                       double *real, int64_t *integer)
{
    sf_number number;
    bool truth;
    switch (kind) {
    case SF_CELL_NUMBER:
        if (!sf_number_read(text, notation->decimal_mark, &number)) return false;
        *real = sf_number_value(&number);
        *integer = number.whole ? number.integer : 0;
        return true;
    case SF_CELL_DATE:
        if (!sf_date_read(text, notation->date_order, true, real)) return false;
        break;
    default:
        if (!sf_cell_read_boolean(text, &truth)) return false;
        *real = truth;
    }
    *integer = (int64_t)*real;
    return true;
}

static bool add_cell(sf_batch *batch, size_t c, sf_csv_cell cell)
{
    const char *text = cell.text;
    const sf_csv_column *column = &batch->columns[c];
    const bool missing = sf_missing_matches(&column->missing, text, cell.bare);
    if (column->kind == SF_CELL_WORD) return add_text(batch, c, missing ? "" : text);

    double real = NAN;
    int64_t integer = SF_INTEGER_FILL;
    if (!missing && !read_value(text, column->kind, batch->notation, &real, &integer)) return false;
    switch (column->stored.type) {
    case SF_STORED_INT64: ((int64_t *)batch->cells[c])[batch->row_count] = integer; break;
    case SF_STORED_BOOLEAN:
        ((int8_t *)batch->cells[c])[batch->row_count] = (int8_t)(integer == 1);
        break;
    default: ((double *)batch->cells[c])[batch->row_count] = real;
    }
    return true;
}

bool sf_batch_add(sf_batch *batch, const sf_csv_cell *row)
{
    bool fits = true;
    for (size_t c = 0; c < batch->column_count; c++) fits &= add_cell(batch, c, row[c]);
    batch->row_count++;
    return fits;
}
