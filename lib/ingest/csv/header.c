#include "ingest/csv/header.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "ingest/types/cells.h"

/* HDF5 keeps a link, name and all, in a message of at most 64 KiB. */
enum { LONGEST_NAME = 1024 };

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

static const char *header_cell(const sf_csv_record *header, bool row_names, size_t column)
{
    if (!header) return "";
    if (row_names && column == 0) return SF_ROW_NAMES;
    const char *cell = header->cells[column - row_names];
    return header->hashed && column == row_names ? cell + strspn(cell, "# \t") : cell;
}

/* A name that is taken gets the number of its column. */
sf_strings sf_header_names(const sf_csv_record *header, bool row_names, size_t count)
{
    sf_strings names = {0};
    void *taken = NULL;
    for (size_t i = 0; i < count; i++) {
        char *name = dataset_name(header_cell(header, row_names, i), i);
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

sf_status sf_header_check(const sf_csv_record *header, bool confirmed, sf_error *error)
{
    for (size_t i = 0; i < header->count && !error->status; i++) {
        const sf_cell_trait kind = sf_cell_examine(header->cells[i], &(sf_notation){0}).kind;
        if (strlen(header->cells[i]) > LONGEST_NAME)
            sf_fail(error, SF_INVALID,
                    "the name of column %zu is over the limit of %d bytes; check --separator",
                    i + 1, LONGEST_NAME);
        if (!confirmed && (kind == SF_CELL_NUMBER || kind == SF_CELL_DATE))
            sf_fail(error, SF_INVALID,
                    "'%s' looks like a value, not a column's name; give --header no if this line "
                    "is data or --header yes if it holds the names, or else --skip or --separator",
                    header->cells[i]);
    }
    return error->status;
}
