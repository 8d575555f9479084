#include "ingest/rows.h"

#include <ctype.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "ingest/cells.h"

/* HDF5 keeps a link, name and all, in a message of at most 64 KiB. */
enum { LONGEST_NAME = 1024 };

static const char *const totals_words[] = {"total", "totals", "total:", "grand total", "sum"};

sf_status sf_csv_file_open(const char *path, const sf_rows_settings *settings, sf_csv_file *file,
                           sf_error *error)
{
    file->settings = *settings;
    if (sf_csv_source_open(path, settings->encoding, &file->source, error)) return error->status;
    /* Without a header, a title cannot be told from a first row that is nearly empty. */
    const bool find_titles = settings->find_titles && settings->has_header != SF_NO;
    return sf_dialect_find(&file->source, &settings->syntax, find_titles, &file->dialect, error);
}

static char *dataset_name(const char *cell, size_t index)
{
    char *name = sf_text_copy(cell), *end = name;
    for (; *cell; cell++) {
        if (!iscntrl((unsigned char)*cell))
            *end++ = (char)(*cell == '/' ? '_' : *cell);
        else if (end > name && end[-1] != ' ')
            *end++ = ' ';
    }
    *end = '\0';
    if (*name && strcmp(name, ".") != 0) return name;
    free(name);
    return sf_format("column_%zu", index + 1);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* A name that is taken gets the number of its column. `header` may be null. */
static sf_strings name_columns(const sf_record *header, size_t count)
{
    sf_strings names = {0};
    void *taken = NULL;
    for (size_t i = 0; i < count; i++) {
        char *name = dataset_name(header ? header->cells[i] : "", i);
        while (tfind(name, &taken, compare_names)) {
            char *numbered = sf_format("%s_%zu", name, i + 1);
            free(name);
            name = numbered;
        }
        sf_allocated(tsearch(name, &taken, compare_names));
        sf_strings_take(&names, name);
    }
    for (size_t i = 0; i < count; i++) tdelete(names.items[i], &taken, compare_names);
    return names;
}

static sf_status check_header(const sf_csv_file *file, const sf_record *header, sf_error *error)
{
    for (size_t i = 0; i < header->count && !error->status; i++) {
        const sf_cell_trait kind = sf_cell_examine(header->cells[i], &(sf_notation){0}).kind;
        if (strlen(header->cells[i]) > LONGEST_NAME)
            sf_fail(error, SF_INVALID,
                    "the name of column %zu is over the limit of %d bytes; check --separator",
                    i + 1, LONGEST_NAME);
        if (!file->settings.has_header && (kind == SF_CELL_NUMBER || kind == SF_CELL_DATE))
            sf_fail(error, SF_INVALID,
                    "'%s' looks like a value, not a column's name; give --header no if this line "
                    "is data or --header yes if it holds the names, or else --skip or --separator",
                    header->cells[i]);
    }
    return sf_error_locate(error, "%s, line %" PRIu64, file->source.name, header->line);
}

sf_status sf_rows_open(const sf_csv_file *file, sf_rows *rows, sf_error *error)
{
    *rows =
        (sf_rows){file, .records = sf_records_open(&file->source, &file->dialect.syntax, error)};
    const sf_record *first = rows->records ? sf_records_next(rows->records, error) : NULL;
    if (!first)
        return sf_fail(error, SF_INVALID, "%s changed while it was read", file->source.name);
    rows->header_cells = first->count;
    if (file->settings.has_header == SF_NO)
        rows->held = first;
    else if (check_header(file, first, error))
        return error->status;
    rows->names = rows->held
                      ? name_columns(NULL, first->count)
                      : name_columns(first, sf_min(file->dialect.column_count, first->count));
    return SF_OK;
}

void sf_rows_close(sf_rows *rows)
{
    sf_records_close(rows->records);
    sf_strings_clear(&rows->names);
}

/* One row with a cell too many has a stray separator, even if its last cell is empty. Only a
 * separator that ends most of the lines is harmless. */
static sf_status check_length(const sf_rows *rows, const sf_record *row, sf_error *error)
{
    const size_t columns = rows->names.count;
    const bool usual =
        row->count == rows->header_cells || row->count == rows->file->dialect.cell_count;
    if (usual && row->count >= columns && row->extent <= columns) return SF_OK;
    if (row->count == rows->header_cells)
        sf_fail(error, SF_INVALID, "column %zu has a value but no name; name it in the header",
                row->extent);
    else
        sf_fail(error, SF_INVALID,
                "%zu cell%s, where line %" PRIu64 " has %zu; correct the row, or give --separator, "
                "or --skip for lines above the header",
                row->count, row->count == 1 ? "" : "s", rows->file->dialect.syntax.skip + 1,
                rows->header_cells);
    return sf_error_locate(error, "%s, line %" PRIu64, rows->file->source.name, row->line);
}

static bool holds_totals(const sf_record *row)
{
    const char *const *cell = row->cells;
    while (!**cell) cell++;
    for (size_t i = 0; row->extent > 1 && i < SF_COUNT(totals_words); i++)
        if (strcasecmp(*cell, totals_words[i]) == 0) return true;
    return false;
}

const sf_record *sf_rows_next(sf_rows *rows, sf_error *error)
{
    const sf_answer drop_totals = rows->file->settings.drop_totals;
    for (const sf_record *row;
         (row = rows->held ? rows->held : sf_records_next(rows->records, error));) {
        const bool totals = holds_totals(row);
        rows->held = NULL;
        rows->totals_count += totals;
        rows->totals_line = totals ? row->line : 0;
        if (!totals || drop_totals != SF_YES) return check_length(rows, row, error) ? NULL : row;
    }
    /* In several rows, "Total" is a level like any other. */
    if (!drop_totals && rows->totals_line && rows->totals_count == 1)
        sf_fail(error, SF_INVALID,
                "%s, line %" PRIu64 ": the last row seems to hold totals; give --totals drop or "
                "--totals keep",
                rows->file->source.name, rows->totals_line);
    return NULL;
}
