/* One table of a file, as CSV. */
#include "show/show.h"

#include <stdlib.h>
#include <string.h>

#include "show/tidy/csv.h"
#include "show/tidy/predictions.h"
#include "show/tidy/results.h"

/* As the HDF5 tools take it, with or without slashes at its ends. The caller frees it. */
static char *plain_path(const char *path)
{
    char *plain = sf_text_copy(path + strspn(path, "/"));
    for (size_t end = strlen(plain); end > 0 && plain[end - 1] == '/';) plain[--end] = '\0';
    return plain;
}

sf_status sf_show_csv(const char *file, const char *path, sf_error *error)
{
    sf_record *record;
    bool has_predictions;
    if (sf_shown_file_open(file, false, &record, &has_predictions, error) == SF_OK) {
        char *plain = plain_path(path);
        const bool has_rows = has_predictions && strncmp(plain, "counts", strlen("counts")) != 0;
        sf_tidy table;
        (has_rows ? sf_tidy_of_predictions : sf_tidy_of_results)(record, plain, &table, error);
        if (!error->status) sf_csv_write(stdout, &table, error);
        sf_error_locate(error, "%s", file);
        sf_tidy_clear(&table);
        free(plain);
    }
    sf_record_destroy(record);
    return error->status;
}
