#include "ingest/batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "ingest/types/numbers.h"

enum {
    BATCH_BYTES = 8 << 20,
    MOST_ROWS = 1 << 18,
    FEWEST_ROWS = 64, /* each batch costs a write for each column */
    TEXT_STEP = 16    /* bytes that are copied at once, even past the end of a cell */
};

static size_t column_bytes(const sf_csv_column *column, size_t rows)
{
    return sf_round_up(rows * sf_stored_row_bytes(&column->stored) + TEXT_STEP, TEXT_STEP);
}

sf_batch sf_batch_create(const sf_csv_column *columns, size_t count, const sf_notation *notation,
                         uint64_t most_rows)
{
    size_t row_bytes = 1, bytes = 0;
    for (size_t c = 0; c < count; c++) row_bytes += sf_stored_row_bytes(&columns[c].stored);
    const size_t rows = sf_min(sf_max(BATCH_BYTES / row_bytes, FEWEST_ROWS), MOST_ROWS);
    sf_batch batch = {columns, count, notation, .cells = sf_alloc(count, sizeof *batch.cells),
                      .capacity = sf_max(sf_min(rows, most_rows), 1)};
    for (size_t c = 0; c < count; c++) bytes += column_bytes(&columns[c], batch.capacity);
    char *next = batch.memory = sf_alloc_dense(bytes, 1);
    for (size_t c = 0; c < count; next += column_bytes(&columns[c++], batch.capacity))
        batch.cells[c] = next;
    return batch;
}

void sf_batch_destroy(sf_batch *batch)
{
    free(batch->texts.data);
    free(batch->memory);
    free(batch->cells);
}

bool sf_batch_has_room(const sf_batch *batch, size_t row_count)
{
    return batch->row_count + row_count <= batch->capacity && batch->texts.size < BATCH_BYTES;
}

sf_stored_rows sf_batch_take(sf_batch *batch)
{
    const sf_stored_rows rows = {batch->cells, batch->row_count, batch->texts.data};
    batch->row_count = batch->texts.size = 0;
    return rows;
}

static void put_variable_text(sf_batch *batch, size_t c, size_t row, const char *text,
                              size_t length)
{
    sf_stored_text *cells = batch->cells[c];
    cells[row] = (sf_stored_text){(uint32_t)batch->texts.size, (uint32_t)length};
    sf_buffer_put(&batch->texts, text, length);
}

static bool put_text(sf_batch *batch, size_t c, size_t row, const char *text)
{
    const size_t width = batch->columns[c].stored.width, length = strlen(text);
    if (width)
        strncpy((char *)batch->cells[c] + row * width, text, width);
    else
        put_variable_text(batch, c, row, text, length);
    return !width || length <= width;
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

static bool put_cell(sf_batch *batch, size_t c, size_t row, sf_csv_cell cell)
{
    const char *text = cell.text;
    const sf_csv_column *column = &batch->columns[c];
    const bool missing = sf_missing_matches(&column->missing, text, cell.bare);
    if (column->kind == SF_CELL_WORD) return put_text(batch, c, row, missing ? "" : text);

    double real = NAN;
    int64_t integer = SF_INTEGER_FILL;
    if (!missing && !read_value(text, column->kind, batch->notation, &real, &integer)) return false;
    switch (column->stored.type) {
    case SF_STORED_INT64: ((int64_t *)batch->cells[c])[row] = integer; break;
    case SF_STORED_BOOLEAN: ((int8_t *)batch->cells[c])[row] = (int8_t)(integer == 1); break;
    default: ((double *)batch->cells[c])[row] = real;
    }
    return true;
}

bool sf_batch_put_cell(sf_batch *batch, size_t c, sf_csv_cell cell)
{
    return put_cell(batch, c, batch->row_count, cell);
}

static void empty_missing_texts(const sf_missing *missing, sf_cell_reader *reader)
{
    sf_csv_cells *cells = &reader->cells;
    for (size_t i = 0; missing->spelling_count && i < cells->spans.count; i++) {
        const char *text = cells->spans.text + cells->starts[i];
        if (!sf_missing_may_match(missing, text, cells->lengths[i])) continue;
        const sf_csv_cell cell = sf_cell_reader_get(reader, i);
        if (sf_missing_matches(missing, cell.text, cell.bare)) cells->lengths[i] = 0;
    }
}

/* Every cell takes the same steps, so that its length decides no branch. Returns the longest. */
static size_t pad_texts(sf_spans cells, size_t width, char *padded)
{
    typedef int8_t step __attribute__((vector_size(TEXT_STEP)));
    static const int8_t ramp[2 * TEXT_STEP] = {-1, -1, -1, -1, -1, -1, -1, -1,
                                               -1, -1, -1, -1, -1, -1, -1, -1};
    size_t longest = 0;
    for (size_t i = 0; i < cells.count; i++, padded += width) {
        const char *text = cells.text + cells.starts[i];
        size_t left = cells.lengths[i];
        longest = sf_max(longest, left);
        for (size_t done = 0; done < width; done += TEXT_STEP) {
            const size_t kept = sf_min(left, TEXT_STEP);
            step bytes, mask;
            memcpy(&bytes, text + done, sizeof bytes);
            memcpy(&mask, ramp + TEXT_STEP - kept, sizeof mask);
            bytes &= mask;
            memcpy(padded + done, &bytes, sizeof bytes);
            left -= kept;
        }
    }
    return longest;
}

static bool put_texts(sf_batch *batch, size_t c, sf_cell_reader *reader, char *place)
{
    _Static_assert(SF_WIDEST_TEXT + TEXT_STEP <= SF_STREAM_SLACK, "padding reads a whole width");
    const size_t width = batch->columns[c].stored.width;
    const sf_spans cells = reader->cells.spans;
    empty_missing_texts(&batch->columns[c].missing, reader);
    if (width) return pad_texts(cells, width, place) <= width;
    for (size_t i = 0; i < cells.count; i++)
        put_variable_text(batch, c, batch->row_count + i, cells.text + cells.starts[i],
                          cells.lengths[i]);
    return true;
}

bool sf_batch_put_cells(sf_batch *batch, size_t c, sf_cell_reader *reader)
{
    const sf_csv_column *column = &batch->columns[c];
    char *place = (char *)batch->cells[c] + batch->row_count * sf_stored_row_bytes(&column->stored);
    if (column->kind == SF_CELL_WORD) return put_texts(batch, c, reader, place);

    sf_forms_convert(reader, column, batch->notation->decimal_mark, place);
    bool fits = true;
    const uint8_t *forms = reader->forms, *end = forms + reader->cells.spans.count;
    for (const uint8_t *next = forms; next < end; next++) {
        if (*next && !(next = memchr(next, 0, (size_t)(end - next)))) break;
        const size_t i = (size_t)(next - forms);
        const sf_csv_cell cell =
            reader->cells.lengths[i] ? sf_cell_reader_get(reader, i) : (sf_csv_cell){"", true};
        fits &= put_cell(batch, c, batch->row_count + i, cell);
    }
    return fits;
}
