#include "ingest/passes/survey.h"

#include <stdlib.h>

#include "core/memory.h"
#include "ingest/passes/pieces.h"
#include "ingest/types/observer.h"

/* A piece costs a little for each column, and becomes one write for each. */
enum {
    SMALLEST_PIECE = 1 << 18,
    USUAL_PIECE = 1 << 23,
    PIECE_PER_COLUMN = 1 << 12,
    PIECES_PER_THREAD = 16
};

static size_t choose_piece_bytes(const sf_import_input *input)
{
    uint64_t bytes = 0;
    for (size_t i = input->first_file; i < input->end_file; i++)
        bytes += input->files[i].source.bytes;
    const size_t even = bytes / (PIECES_PER_THREAD * input->team->threads);
    const size_t fewest = sf_max(SMALLEST_PIECE, input->names.list.count * PIECE_PER_COLUMN);
    return sf_max(sf_min(even, USUAL_PIECE), fewest);
}

static void add_piece(sf_import_input *input, sf_piece piece)
{
    input->pieces = sf_grow(input->pieces, input->piece_count, sizeof *input->pieces);
    input->pieces[input->piece_count++] = piece;
}

static void cut_file(sf_import_input *input, size_t file, size_t piece_bytes)
{
    const sf_csv_source *source = &input->files[file].source;
    const uint64_t count = sf_csv_source_is_plain(source) ? source->bytes / piece_bytes + 1 : 1;
    const uint64_t each = source->bytes / count + 1;
    for (uint64_t i = 0; i < count; i++)
        add_piece(input, (sf_piece){file, i * each, i + 1 < count ? (i + 1) * each : SF_NO_LIMIT,
                                    .line = 1});
}

typedef struct {
    sf_import_input *input;
    sf_import_pass pass;
    uint64_t offset, line; /* at which the last piece that was accepted has stopped */
    sf_buffer report;
} survey;

typedef struct {
    survey *survey;
    sf_piece_reader *reader;
    sf_observer *observers; /* [columns] */
} surveyor;

static void start_observers(surveyor *self)
{
    const sf_import_input *input = self->survey->input;
    for (size_t c = 0; c < input->names.list.count; c++)
        sf_observer_start(&self->observers[c], &input->columns[c]);
}

static void clear_observers(surveyor *self)
{
    for (size_t c = 0; c < self->survey->input->names.list.count; c++)
        sf_observer_clear(&self->observers[c]);
}

static void observe_rows(surveyor *self, sf_piece_rows rows)
{
    const sf_import_input *input = self->survey->input;
    for (size_t i = 0; i < input->names.list.count; i++) {
        sf_observer *observer = &self->observers[self->reader->places[i]];
        if (rows.record) {
            sf_observer_add_cell(observer, sf_record_cell(rows.record, i), &input->notation,
                                 *rows.lines);
        } else {
            sf_piece_reader_fetch(self->reader, i);
            sf_observer_add_cells(observer, self->reader->cells, &input->notation, rows.lines);
        }
    }
}

static sf_status observe_piece(surveyor *self, sf_piece *piece, sf_error *error)
{
    sf_import_pass *pass = &self->survey->pass;
    piece->row_count = 0;
    if (sf_piece_reader_start(self->reader, piece, error)) return error->status;
    while (!sf_import_pass_has_failed(pass)) {
        const sf_piece_rows rows = sf_piece_reader_next(self->reader, SIZE_MAX, error);
        if (rows.count == 0) break;
        observe_rows(self, rows);
        piece->row_count += rows.count;
        sf_import_pass_advance(pass, self->reader);
    }
    return error->status;
}

/* Adds what a piece has shown. Its lines were counted from 1 if its true line was not known. */
static void accept_piece(surveyor *self, sf_piece *piece)
{
    survey *all = self->survey;
    sf_import_input *input = all->input;
    const sf_csv_rows *rows = &self->reader->rows;
    const uint64_t shift = piece->start > 0 ? all->line - piece->line : 0;
    for (size_t c = 0; c < input->names.list.count; c++) {
        all->report.size = 0;
        sf_observer_report(&self->observers[c], rows->file->source.name, shift, &all->report);
        sf_csv_column_absorb(&input->columns[c], &(const char *){all->report.data});
    }
    sf_csv_lines_add(&input->findings[piece->file].lines, &rows->lines, shift);
    piece->line += shift;
    all->offset = sf_csv_rows_offset(rows);
    all->line = sf_csv_rows_line(rows) + shift;
}

static sf_status end_file(sf_import_input *input, size_t index, sf_error *error)
{
    const sf_csv_file *file = &input->files[index];
    if (sf_csv_lines_check(&input->findings[index].lines, file, error)) return error->status;
    input->findings[index].is_read = true;
    return sf_csv_source_check_unchanged(&file->source, error);
}

/* In the order of the pieces. One that started at a wrong guess is read again, and so is one that
 * failed, since the message needs the true line. */
static void settle_piece(surveyor *self, sf_piece *piece, sf_error *error)
{
    survey *all = self->survey;
    if (piece->start > 0 && (piece->start != all->offset || error->status)) {
        clear_observers(self);
        start_observers(self);
        piece->start = all->offset;
        piece->line = all->line;
        *error = (sf_error){0};
        observe_piece(self, piece, error);
    }
    sf_file_findings *findings = &all->input->findings[piece->file];
    findings->has_header = self->reader->rows.names.count > 0;
    findings->is_hashed = self->reader->rows.hashed_header;
    if (!error->status) accept_piece(self, piece);
    if (!error->status && piece->limit == SF_NO_LIMIT) end_file(all->input, piece->file, error);
    if (error->status) sf_import_pass_fail(&all->pass, error);
}

static void survey_pieces(survey *all)
{
    sf_import_input *input = all->input;
#pragma omp parallel num_threads(sf_max(sf_min(input->team->threads, input->piece_count), 1))
    {
        surveyor self = {all, sf_piece_reader_create(input),
                         sf_alloc(input->names.list.count, sizeof *self.observers)};
        start_observers(&self);
#pragma omp for ordered schedule(dynamic)
        for (size_t p = 0; p < input->piece_count; p++) {
            if (sf_import_pass_has_failed(&all->pass)) continue;
            sf_piece *piece = &input->pieces[p];
            sf_error error = {0};
            piece->start = sf_piece_reader_guess(self.reader, piece, &error);
            if (!error.status) observe_piece(&self, piece, &error);
#pragma omp ordered
            if (!sf_import_pass_has_failed(&all->pass)) settle_piece(&self, piece, &error);
        }
        clear_observers(&self);
        free(self.observers);
        sf_piece_reader_destroy(self.reader);
    }
}

/* Moves out all that a rank knows of the files from its first up to `end_file`. */
static void *pack_survey(void *state, size_t *bytes)
{
    sf_import_input *input = state;
    sf_buffer packed = {0};
    const size_t head[] = {input->first_file, input->end_file, input->piece_count};
    sf_buffer_put(&packed, head, sizeof head);
    for (size_t i = input->first_file; i < input->end_file; i++) {
        sf_buffer_put(&packed, &input->files[i].dialect, sizeof input->files[i].dialect);
        sf_buffer_put(&packed, &input->findings[i], sizeof input->findings[i]);
    }
    sf_buffer_put(&packed, input->pieces, input->piece_count * sizeof *input->pieces);
    input->piece_count = 0;
    for (size_t c = 0; c < input->names.list.count; c++)
        sf_csv_column_pack(&input->columns[c], &packed);
    *bytes = packed.size;
    return packed.data;
}

/* The files of a later rank follow this rank's. */
static void absorb_survey(void *state, const void *data, size_t bytes)
{
    (void)bytes;
    sf_import_input *input = state;
    const char *next = data;
    size_t head[3];
    sf_buffer_get(&next, head, sizeof head);
    input->end_file = head[1];
    for (size_t i = head[0]; i < head[1]; i++) {
        sf_buffer_get(&next, &input->files[i].dialect, sizeof input->files[i].dialect);
        sf_buffer_get(&next, &input->findings[i], sizeof input->findings[i]);
    }
    for (size_t p = 0; p < head[2]; p++) {
        sf_piece piece;
        sf_buffer_get(&next, &piece, sizeof piece);
        add_piece(input, piece);
    }
    for (size_t c = 0; c < input->names.list.count; c++)
        sf_csv_column_absorb(&input->columns[c], &next);
}

sf_status sf_import_survey(sf_import_input *input, size_t piece_bytes, sf_error *error)
{
    if (!piece_bytes) piece_bytes = choose_piece_bytes(input);
    for (size_t i = input->first_file; i < input->end_file; i++) cut_file(input, i, piece_bytes);
    survey all = {input, .pass = {&input->progress, 0, "finding the types", .error = error}};
    for (size_t p = 0; p < input->piece_count; p++)
        sf_import_pass_expect(&all.pass, input, &input->pieces[p]);
    survey_pieces(&all);
    free(all.report.data);
    if (sf_team_agree(input->team, error) || input->team->size == 1) return error->status;

    size_t bytes;
    void *whole =
        sf_team_merge(input->team, input, (sf_merger){pack_survey, absorb_survey}, &bytes);
    absorb_survey(input, whole, bytes);
    free(whole);
    return SF_OK;
}
