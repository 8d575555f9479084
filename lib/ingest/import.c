#include "ingest/import.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/dictionary.h"
#include "core/log.h"
#include "core/memory.h"
#include "ingest/batch.h"
#include "ingest/decisions.h"
#include "ingest/types/notation.h"
#include "table/write/like.h"

/* Rows between reports of progress hold about this many cells. */
enum { PROGRESS_CELLS = 1 << 16 };

typedef struct {
    const sf_import_settings *settings;
    sf_notation notation;
    sf_csv_file *files;
    size_t file_count;
    sf_like like;
    sf_strings names;
    sf_dictionary exact, folded; /* the names, and the same in lower case */
    size_t *folded_columns;
    sf_csv_column *columns; /* one for each name */
    uint64_t row_count;

    sf_progress progress;
    uint64_t total_bytes, read_bytes; /* of both passes */

    sf_batch batch;
    sf_writer *writer;
    uint64_t rows_left;
} importer;

/* What a pass does with a row, whose cells are in the order of the table's columns. */
typedef void row_action(importer *import, const sf_csv_cell *row, const char *file, uint64_t line,
                        sf_error *error);

static sf_status open_files(importer *import, sf_error *error)
{
    const sf_strings *paths = &import->settings->paths;
    import->files = sf_alloc(paths->count, sizeof *import->files);
    for (size_t i = 0; i < paths->count; i++) {
        sf_csv_file *file = &import->files[import->file_count++];
        if (sf_csv_file_open(paths->items[i], &import->settings->rows, file, error)) break;
        import->total_bytes += 2 * file->source.bytes;
    }
    return error->status;
}

/* The columns are those of the earlier import, or else of the first file. */
static sf_status create_columns(importer *import, sf_error *error)
{
    const sf_import_settings *settings = import->settings;
    if (settings->like) {
        sf_like_read(settings->like, SF_DATE_UNITS, &import->like, error);
        sf_strings_extend(&import->names, &import->like.names);
    } else {
        sf_csv_rows rows;
        sf_csv_rows_open(&import->files[0], &rows, error);
        sf_strings_extend(&import->names, &rows.names);
        sf_csv_rows_close(&rows);
    }
    import->columns = sf_alloc(import->names.count, sizeof *import->columns);
    for (size_t c = 0; c < import->names.count; c++) {
        import->columns[c].name = import->names.items[c];
        if (settings->like) import->columns[c].like = &import->like.datasets[c];
    }
    if (error->status) return error->status;
    return sf_csv_column_choices_apply(&settings->choices, &import->names, import->columns, error);
}

/* The caller frees it. */
static char *in_lower_case(const char *name)
{
    char *lower = sf_text_copy(name);
    for (char *letter = lower; *letter; letter++) *letter = (char)tolower((unsigned char)*letter);
    return lower;
}

/* A name finds the column that is spelled as it is, or else the first that differs only in case. */
static void index_names(importer *import)
{
    const size_t count = import->names.count;
    import->folded_columns = sf_alloc(count, sizeof *import->folded_columns);
    for (size_t c = 0; c < count; c++) {
        char *lower = in_lower_case(import->names.items[c]);
        const size_t known = import->folded.count;
        sf_dictionary_add(&import->exact, sf_word_of_text(import->names.items[c]));
        if (sf_dictionary_add(&import->folded, sf_word_of_text(lower)) == known)
            import->folded_columns[known] = c;
        free(lower);
    }
}

static size_t find_name(const importer *import, const char *name)
{
    const size_t column = sf_dictionary_find(&import->exact, sf_word_of_text(name));
    if (column != SF_NOT_FOUND) return column;
    char *lower = in_lower_case(name);
    const size_t word = sf_dictionary_find(&import->folded, sf_word_of_text(lower));
    free(lower);
    return word == SF_NOT_FOUND ? word : import->folded_columns[word];
}

/* Fills `places` with the table's column for each of the file's. */
static sf_status match_columns(const importer *import, const sf_csv_rows *rows, size_t *places,
                               sf_error *error)
{
    const char *origin =
        import->settings->like ? import->settings->like : import->files[0].source.name;
    bool *matched = sf_alloc(import->names.count, sizeof *matched);
    for (size_t i = 0; i < rows->names.count && !error->status; i++) {
        const size_t place = find_name(import, rows->names.items[i]);
        if (place == SF_NOT_FOUND || matched[place])
            sf_fail(error, SF_INVALID, "the column '%s' is not in %s; all need the same columns",
                    rows->names.items[i], origin);
        else
            matched[places[i] = place] = true;
    }
    for (size_t c = 0; c < import->names.count && !error->status; c++)
        if (!matched[c])
            sf_fail(error, SF_INVALID, "the column '%s' of %s is absent; all need the same columns",
                    import->names.items[c], origin);
    free(matched);
    return sf_error_locate(error, "%s, line %" PRIu64, rows->file->source.name,
                           rows->file->dialect.first_line);
}

static void observe_row(importer *import, const sf_csv_cell *row, const char *file, uint64_t line,
                        sf_error *error)
{
    (void)error;
    for (size_t c = 0; c < import->names.count; c++)
        sf_csv_column_observe(&import->columns[c], row[c].text, row[c].bare, &import->notation,
                              file, line);
    import->row_count++;
}

static sf_status read_file(importer *import, const sf_csv_file *file, row_action *act,
                           sf_error *error)
{
    const size_t count = import->names.count, report_rows = PROGRESS_CELLS / (count + 1) + 1;
    size_t *places = sf_alloc(count, sizeof *places);
    sf_csv_cell *row = sf_alloc(count, sizeof *row);
    sf_csv_rows rows;
    const bool first_pass = act == observe_row;
    if (!sf_csv_rows_open(file, &rows, error) && first_pass) sf_log_header(&rows);
    if (!error->status) match_columns(import, &rows, places, error);
    const sf_csv_record *record;
    for (uint64_t n = 0; !error->status && (record = sf_csv_rows_next(&rows, error)); n++) {
        for (size_t i = 0; i < count; i++)
            row[places[i]] = i < record->count ? (sf_csv_cell){record->cells[i], record->bare[i]}
                                               : (sf_csv_cell){"", true};
        act(import, row, file->source.name, record->line, error);
        if (n % report_rows) continue;
        const uint64_t bytes = import->read_bytes + sf_csv_records_offset(rows.records);
        sf_progress_update(&import->progress, (double)bytes / (double)import->total_bytes,
                           first_pass ? "finding the types" : "writing");
    }
    if (!error->status && first_pass) sf_log_lines(&rows);
    import->read_bytes += file->source.bytes;
    sf_csv_rows_close(&rows);
    free(row);
    free(places);
    return error->status ? error->status : sf_csv_source_check_unchanged(&file->source, error);
}

static sf_status read_files(importer *import, row_action *act, sf_error *error)
{
    for (size_t i = 0; i < import->file_count && !error->status; i++)
        read_file(import, &import->files[i], act, error);
    return error->status;
}

static sf_status decide_types(importer *import, sf_error *error)
{
    if (read_files(import, observe_row, error)) return error->status;
    if (!import->row_count && !import->settings->like)
        return sf_fail(error, SF_INVALID,
                       "%s has a header but no rows, so its types are unknown; give --like",
                       import->files[0].source.name);
    sf_separators seen = {0};
    for (size_t i = 0; i < import->file_count; i++)
        *(import->files[i].dialect.syntax.separator == ';' ? &seen.semicolons : &seen.others) =
            true;
    sf_notation_settle(&import->notation, import->columns, import->names.count, seen, error);
    for (size_t c = 0; c < import->names.count && !error->status; c++)
        sf_csv_column_decide(&import->columns[c], &import->notation, error);
    if (!error->status)
        sf_log_columns(import->columns, import->names.count, &import->notation, &import->files[0]);
    return error->status;
}

static void write_row(importer *import, const sf_csv_cell *row, const char *file, uint64_t line,
                      sf_error *error)
{
    sf_batch *batch = &import->batch;
    if (!import->rows_left || !sf_batch_add(batch, row)) {
        sf_fail(error, SF_INVALID, "%s, line %" PRIu64 ": the file changed while it was read", file,
                line);
    } else if (--import->rows_left == 0 || sf_batch_is_full(batch)) {
        sf_writer_append(import->writer, batch->cells, batch->row_count, error);
        sf_batch_empty(batch);
    }
}

static sf_status write_table(importer *import, sf_error *error)
{
    const size_t count = import->names.count;
    sf_stored_dataset *datasets = sf_alloc(count, sizeof *datasets);
    for (size_t c = 0; c < count; c++) datasets[c] = import->columns[c].stored;
    const sf_stored_table table = {datasets, count, import->row_count,
                                   import->settings->partition_count};
    import->writer = sf_writer_start(import->settings->folder, &table, error);
    import->batch = sf_batch_create(import->columns, count, &import->notation);
    import->rows_left = import->row_count;
    if (!read_files(import, write_row, error) && import->rows_left)
        sf_fail(error, SF_INVALID, "the input changed while it was read");
    sf_batch_destroy(&import->batch);
    sf_writer_finish(import->writer, error);
    free(datasets);
    return error->status;
}

sf_status sf_import(const sf_import_settings *settings, sf_error *error)
{
    importer import = {settings, .notation = settings->notation};
    if (!sf_writer_check_folder(settings->folder, error) && !open_files(&import, error) &&
        !create_columns(&import, error)) {
        index_names(&import);
        import.progress = sf_progress_start("importing", 0);
        if (!decide_types(&import, error)) write_table(&import, error);
    }
    for (size_t c = 0; c < import.names.count; c++) sf_csv_column_clear(&import.columns[c]);
    for (size_t i = 0; i < import.file_count; i++) sf_csv_source_close(&import.files[i].source);
    sf_strings_clear(&import.names);
    sf_dictionary_clear(&import.exact);
    sf_dictionary_clear(&import.folded);
    free(import.folded_columns);
    sf_like_clear(&import.like);
    free(import.columns);
    free(import.files);
    return error->status;
}
