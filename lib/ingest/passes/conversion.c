#include "ingest/passes/conversion.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "ingest/batch.h"
#include "ingest/passes/pieces.h"

/* A piece that holds some of this rank's rows. */
typedef struct {
    const sf_piece *piece;
    uint64_t first_row;
} assignment;

typedef struct {
    sf_import_pass *pass;
    sf_writer *writer;
    sf_piece_reader *reader;
    sf_batch batch;
} converter;

static bool convert_rows(converter *self, sf_piece_rows rows)
{
    sf_batch *batch = &self->batch;
    bool fits = true;
    for (size_t i = 0; i < batch->column_count; i++) {
        const size_t column = self->reader->places[i];
        if (rows.record) {
            fits &= sf_batch_put_cell(batch, column, sf_record_cell(rows.record, i));
        } else {
            sf_piece_reader_fetch(self->reader, i);
            fits &= sf_batch_put_cells(batch, column, self->reader->cells);
        }
    }
    batch->row_count += rows.count;
    return fits;
}

/* `end` is the table's row after the batch's last. */
static void flush(converter *self, uint64_t end, sf_error *error)
{
    const sf_stored_rows rows = sf_batch_take(&self->batch);
    if (!error->status) sf_writer_put(self->writer, end - rows.count, rows, error);
}

static sf_status convert_piece(converter *self, assignment task, sf_error *error)
{
    const sf_csv_source *source = &self->reader->input->files[task.piece->file].source;
    const sf_range share = sf_writer_share(self->writer);
    const uint64_t end = sf_min(task.first_row + task.piece->row_count, (uint64_t)share.end);
    uint64_t row = task.first_row;
    sf_piece_reader_start(self->reader, task.piece, error);
    while (row < end && !error->status && !sf_import_pass_has_failed(self->pass)) {
        if (!sf_batch_has_room(&self->batch, 1)) flush(self, row, error);
        const size_t room = sf_min(self->batch.capacity - self->batch.row_count, end - row);
        const sf_piece_rows rows = sf_piece_reader_next(self->reader, room, error);
        row += rows.count;
        if (rows.count == 0)
            sf_fail(error, SF_INVALID, "%s changed while it was read", source->name);
        else if (row > (uint64_t)share.begin && !convert_rows(self, rows))
            sf_fail(error, SF_INVALID, "%s, line %" PRIu64 ": the file changed while it was read",
                    source->name, *rows.lines);
        sf_import_pass_advance(self->pass, self->reader);
    }
    flush(self, row, error);
    return error->status ? error->status : sf_csv_source_check_unchanged(source, error);
}

static assignment *find_assignments(const sf_import_input *input, sf_range share, size_t *count)
{
    assignment *tasks = sf_alloc(input->piece_count, sizeof *tasks);
    uint64_t row = 0;
    *count = 0;
    for (size_t p = 0; p < input->piece_count; row += input->pieces[p++].row_count) {
        const uint64_t end = sf_min(row + input->pieces[p].row_count, (uint64_t)share.end);
        if (sf_max(row, (uint64_t)share.begin) < end)
            tasks[(*count)++] = (assignment){&input->pieces[p], row};
    }
    return tasks;
}

sf_status sf_import_convert(sf_import_input *input, sf_writer *writer, sf_error *error)
{
    size_t count;
    assignment *tasks = find_assignments(input, sf_writer_share(writer), &count);
    sf_import_pass pass = {&input->progress, 1, "writing", .error = error};
    uint64_t most_rows = 0;
    for (size_t t = 0; t < count; t++) {
        sf_import_pass_expect(&pass, input, tasks[t].piece);
        most_rows = sf_max(most_rows, tasks[t].piece->row_count);
    }
#pragma omp parallel num_threads(sf_max(sf_min(input->team->threads, count), 1))
    {
        converter self = {
            &pass, writer, sf_piece_reader_create(input),
            sf_batch_create(input->columns, input->names.list.count, &input->notation, most_rows)};
#pragma omp for schedule(dynamic)
        for (size_t t = 0; t < count; t++) {
            sf_error failure = {0};
            if (!sf_import_pass_has_failed(&pass) && convert_piece(&self, tasks[t], &failure))
                sf_import_pass_fail(&pass, &failure);
        }
        sf_batch_destroy(&self.batch);
        sf_piece_reader_destroy(self.reader);
    }
    free(tasks);
    return error->status;
}
