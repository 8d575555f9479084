/* The input is a byte of options and then a CSV file, which is imported to nowhere. Every cell must
 * fit the type that the first reading chose for it, and small pieces must give what one gives. */
#include <stdlib.h>
#include <string.h>

#include "core/dictionary.h"
#include "core/log.h"
#include "ingest/import.h"
#include "store/disk/files.h"
#include "table/write/writer.h"
#include "target.h"

STAND_IN(start_digest, sf_writer_start);
STAND_IN(share_all, sf_writer_share);
STAND_IN(add_to_digest, sf_writer_put);
STAND_IN(finish_nothing, sf_writer_finish);

static sf_stored_table written;
static uint64_t digest;

sf_writer *start_digest(const sf_team *team, const char *folder, const sf_stored_table *table,
                        sf_error *error)
{
    (void)team, (void)folder, (void)error;
    written = *table;
    return NULL;
}

sf_range share_all(const sf_writer *writer)
{
    (void)writer;
    return (sf_range){0, (int64_t)written.row_count};
}

static sf_word cell_of(sf_stored_rows rows, size_t d, size_t row)
{
    const sf_stored_dataset *dataset = &written.datasets[d];
    const size_t size = sf_stored_row_bytes(dataset);
    if (dataset->type != SF_STORED_TEXT || dataset->width)
        return sf_word_of((const char *)rows.cells[d] + row * size, size);
    const sf_stored_text text = ((const sf_stored_text *)rows.cells[d])[row];
    return sf_word_of(text.length ? rows.texts + text.start : "", text.length);
}

sf_status add_to_digest(sf_writer *writer, uint64_t first_row, sf_stored_rows rows, sf_error *error)
{
    (void)writer;
    for (size_t i = 0; i < rows.count; i++)
        for (size_t d = 0; d < written.dataset_count; d++)
            digest +=
                cell_of(rows, d, i).hash * (2 * ((first_row + i) * written.dataset_count + d) + 1);
    return error->status;
}

sf_status finish_nothing(sf_writer *writer, sf_error *error)
{
    (void)writer;
    return error->status;
}

static uint64_t import(sf_import_settings settings, size_t piece_bytes, const char *kernels,
                       sf_error *error)
{
    const sf_team alone = {.size = 1, .threads = 1};
    settings.piece_bytes = piece_bytes;
    setenv("SHARDFIT_KERNELS", kernels, true);
    digest = 0;
    sf_import(&alone, &settings, error);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0) return 0;
    sf_log_silence();
    const unsigned options = *data;
    char *path = "table.csv", *all = "*";
    const sf_import_settings settings = {
        .paths = {&path, 1},
        .folder = "imported",
        .rows = {.encoding = options & 1 ? "windows-1252" : "UTF-8",
                 .syntax = {.quote = '"'},
                 .find_titles = true,
                 .has_header = (sf_answer)((options >> 1 & 3) % 3),
                 .pad_short_rows = options & 64},
        .notation = {.decimal_mark = options & 8 ? ',' : 0,
                     .date_order = (sf_date_order)(options >> 4 & 3)},
        .choices.typed[SF_AS_FLOAT] = {&all, options >> 7},
    };
    sf_error error = {0};
    (void)remove(path);
    if (sf_file_write(path, false, data + 1, size - 1, &error) == SF_OK) {
        sf_error other = {0};
        const uint64_t whole = import(settings, 0, "", &error);
        const uint64_t cut = import(settings, 8 + size % 61, "portable", &other);
        if (whole != cut || strcmp(error.message, other.message) != 0)
            report("the pieces change the outcome", &other);
    }
    /* No message that quotes a cell ends with it. */
    const char changed[] = "changed while it was read", *found = strstr(error.message, changed);
    if (found && strcmp(found, changed) == 0) report("the readings differ", &error);
    judge(&error);
    return 0;
}
