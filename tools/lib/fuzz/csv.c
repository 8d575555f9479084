/* The input is a byte of options and then a CSV file, which is imported to nowhere. Every cell must
 * fit the type that the first reading chose for it. */
#include <string.h>

#include "core/log.h"
#include "ingest/import.h"
#include "store/disk/files.h"
#include "table/write/writer.h"
#include "target.h"

STAND_IN(start_nothing, sf_writer_start);
STAND_IN(append_nothing, sf_writer_append);
STAND_IN(finish_nothing, sf_writer_finish);

sf_writer *start_nothing(const char *folder, const sf_stored_table *table, sf_error *error)
{
    (void)folder, (void)table, (void)error;
    return NULL;
}

sf_status append_nothing(sf_writer *writer, void *const *cells, size_t row_count, sf_error *error)
{
    (void)writer, (void)cells, (void)row_count;
    return error->status;
}

sf_status finish_nothing(sf_writer *writer, sf_error *error)
{
    (void)writer;
    return error->status;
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
    if (sf_file_write(path, false, data + 1, size - 1, &error) == SF_OK)
        sf_import(&settings, &error);
    /* No message that quotes a cell ends with it. */
    const char changed[] = "changed while it was read", *found = strstr(error.message, changed);
    if (found && strcmp(found, changed) == 0) report("the readings differ", &error);
    judge(&error);
    return 0;
}
