#include "ingest/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"

/* The caller frees it. */
static char *in_lower_case(const char *name)
{
    char *lower = sf_text_copy(name);
    for (char *letter = lower; *letter; letter++) *letter = (char)tolower((unsigned char)*letter);
    return lower;
}

void sf_column_names_index(sf_column_names *names)
{
    const size_t count = names->list.count;
    names->folded_columns = sf_alloc(count, sizeof *names->folded_columns);
    for (size_t c = 0; c < count; c++) {
        char *lower = in_lower_case(names->list.items[c]);
        const size_t known = names->folded.count;
        sf_dictionary_add(&names->exact, sf_word_of_text(names->list.items[c]));
        if (sf_dictionary_add(&names->folded, sf_word_of_text(lower)) == known)
            names->folded_columns[known] = c;
        free(lower);
    }
}

static size_t find_name(const sf_column_names *names, const char *name)
{
    const size_t column = sf_dictionary_find(&names->exact, sf_word_of_text(name));
    if (column != SF_NOT_FOUND) return column;
    char *lower = in_lower_case(name);
    const size_t word = sf_dictionary_find(&names->folded, sf_word_of_text(lower));
    free(lower);
    return word == SF_NOT_FOUND ? word : names->folded_columns[word];
}

sf_status sf_column_names_match(const sf_column_names *names, const sf_csv_rows *rows,
                                size_t *places, sf_error *error)
{
    const char *origin = names->origin;
    bool *matched = sf_alloc(names->list.count, sizeof *matched);
    for (size_t i = 0; i < rows->names.count && !error->status; i++) {
        const size_t place = find_name(names, rows->names.items[i]);
        if (place == SF_NOT_FOUND || matched[place])
            sf_fail(error, SF_INVALID, "the column '%s' is not in %s; all need the same columns",
                    rows->names.items[i], origin);
        else
            matched[places[i] = place] = true;
    }
    for (size_t c = 0; c < names->list.count && !error->status; c++)
        if (!matched[c])
            sf_fail(error, SF_INVALID, "the column '%s' of %s is absent; all need the same columns",
                    names->list.items[c], origin);
    free(matched);
    return sf_error_locate(error, "%s, line %" PRIu64, rows->file->source.name,
                           rows->file->dialect.first_line);
}

void sf_column_names_clear(sf_column_names *names)
{
    sf_strings_clear(&names->list);
    sf_dictionary_clear(&names->exact);
    sf_dictionary_clear(&names->folded);
    free(names->folded_columns);
}
