#include "ingest/passes/pieces.h"

#include <omp.h>
#include <stdlib.h>

#include "core/memory.h"
#include "ingest/csv/boundary.h"

enum { REPORTED_BYTES = 1 << 15 };

sf_piece_reader *sf_piece_reader_create(const sf_import_input *input)
{
    sf_piece_reader *reader = sf_alloc_aligned(1, sizeof *reader);
    reader->input = input;
    reader->cells = sf_cell_reader_create(&input->kernels);
    reader->places = sf_alloc(input->names.list.count + 1, sizeof *reader->places);
    return reader;
}

void sf_piece_reader_destroy(sf_piece_reader *reader)
{
    sf_csv_rows_close(&reader->rows);
    sf_cell_reader_destroy(reader->cells);
    free(reader->places);
    free(reader);
}

static sf_status open_file(sf_piece_reader *reader, const sf_csv_file *file, sf_error *error)
{
    sf_csv_rows_close(&reader->rows);
    if (!sf_csv_rows_open(file, &reader->input->kernels, &reader->rows, error))
        sf_column_names_match(&reader->input->names, &reader->rows, reader->places, error);
    if (error->status) reader->rows.file = NULL;
    return error->status;
}

uint64_t sf_piece_reader_guess(sf_piece_reader *reader, const sf_piece *piece, sf_error *error)
{
    const sf_csv_file *file = &reader->input->files[piece->file];
    if (piece->start == 0 || (reader->rows.file != file && open_file(reader, file, error)))
        return piece->start;
    return sf_boundary_guess(sf_csv_records_stream(reader->rows.records), &file->dialect.syntax,
                             piece->start, piece->limit);
}

sf_status sf_piece_reader_start(sf_piece_reader *reader, const sf_piece *piece, sf_error *error)
{
    const sf_csv_file *file = &reader->input->files[piece->file];
    reader->limit = piece->limit;
    reader->counted = piece->start;
    reader->end = reader->block_rows = 0;
    if ((piece->start == 0 || reader->rows.file != file) && open_file(reader, file, error))
        return error->status;
    if (piece->start > 0) sf_csv_rows_seek(&reader->rows, piece->start, piece->line);
    return SF_OK;
}

sf_piece_rows sf_piece_reader_next(sf_piece_reader *reader, size_t most, sf_error *error)
{
    sf_csv_rows *rows = &reader->rows;
    uint64_t *lines = reader->lines;
    if (error->status) return (sf_piece_rows){0};
    if (reader->end < reader->block_rows) {
        *lines = lines[reader->end - reader->first];
    } else if (sf_csv_rows_are_done(rows, reader->limit)) {
        return (sf_piece_rows){0};
    } else if (sf_csv_rows_next_block(rows, reader->limit)) {
        *lines = rows->block_line;
        reader->end = 0;
        reader->block_rows = rows->block.row_count;
    } else {
        const sf_csv_record *record = sf_csv_rows_next(rows, error);
        return (sf_piece_rows){record != NULL, record, record ? &record->line : NULL};
    }
    const size_t count = sf_min(reader->block_rows - reader->end, sf_min(most, SF_CSV_TILE_ROWS));
    reader->first = reader->end;
    reader->end += count;
    sf_csv_block_lines(&rows->block, reader->first, count, lines);
    return (sf_piece_rows){count, NULL, lines};
}

void sf_piece_reader_fetch(sf_piece_reader *reader, size_t column)
{
    sf_csv_block_fetch(&reader->rows.block, reader->first, reader->end - reader->first, column,
                       &reader->cells->cells);
}

void sf_import_pass_expect(sf_import_pass *pass, const sf_import_input *input,
                           const sf_piece *piece)
{
    const uint64_t end = sf_min(piece->limit, input->files[piece->file].source.bytes);
    pass->total_bytes += end - sf_min(piece->start, end);
}

bool sf_import_pass_has_failed(const sf_import_pass *pass)
{
    return atomic_load_explicit(&pass->has_failed, memory_order_relaxed);
}

void sf_import_pass_fail(sf_import_pass *pass, const sf_error *failure)
{
    if (!atomic_exchange(&pass->has_failed, true)) *pass->error = *failure;
}

void sf_import_pass_advance(sf_import_pass *pass, sf_piece_reader *reader)
{
    const uint64_t offset = sf_csv_rows_offset(&reader->rows);
    if (offset < reader->counted + REPORTED_BYTES) return;
    const uint64_t step = offset - reader->counted;
    const uint64_t bytes = atomic_fetch_add(&pass->read_bytes, step) + step;
    reader->counted = offset;
    if (omp_get_thread_num() != 0) return;
    const double share = fmin((double)bytes / (double)pass->total_bytes, 1);
    sf_progress_update(pass->progress, (pass->index + share) / 2, pass->activity);
}
