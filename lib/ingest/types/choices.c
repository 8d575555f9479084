#include "ingest/types/choices.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"

/* Fills `chosen` with the column of that name, or else with those that the glob matches. */
static size_t find_columns(const sf_strings *names, const char *pattern, size_t *chosen)
{
    chosen[0] = sf_strings_find(names, pattern);
    if (chosen[0] != SF_NOT_FOUND) return 1;
    size_t count = 0;
    for (size_t c = 0; c < names->count; c++)
        if (fnmatch(pattern, names->items[c], 0) == 0) chosen[count++] = c;
    return count;
}

/* Globs go first, so that `--float '*' --integer id` means what it says. */
static sf_status choose_types(const sf_csv_column_choices *choices, const sf_strings *names,
                              bool globs, sf_csv_column *columns, size_t *chosen, sf_error *error)
{
    for (sf_chosen_type type = SF_AS_FLOAT; type < SF_CHOSEN_TYPES; type++) {
        for (size_t p = 0; p < choices->typed[type].count; p++) {
            const char *pattern = choices->typed[type].items[p];
            if (globs != (sf_strings_find(names, pattern) == SF_NOT_FOUND)) continue;
            const size_t count = find_columns(names, pattern, chosen);
            if (count == 0)
                return sf_fail(error, SF_INVALID,
                               "--%s: there is no column '%s'; the nearest is '%s'",
                               sf_type_options[type], pattern, sf_strings_nearest(names, pattern));
            for (size_t i = 0; i < count; i++) columns[chosen[i]].chosen = type;
        }
    }
    return SF_OK;
}

/* Finds the columns of WORD or COLUMN:WORD, and returns the word. Names and words may hold colons
 * themselves, so the item is cut at the first colon that follows a column. */
static const char *find_word(const sf_strings *names, const char *item, size_t *chosen,
                             size_t *count)
{
    for (const char *colon = item; (colon = strchr(colon, ':')); colon++) {
        char *pattern = sf_format("%.*s", (int)(colon - item), item);
        *count = find_columns(names, pattern, chosen);
        free(pattern);
        if (*count) return colon + 1 + strspn(colon + 1, " ");
    }
    if (strchr(item, ':'))
        sf_log(
            "what comes before the colon in '%s' is no column, so all of it is taken for one word",
            item);
    for (*count = 0; *count < names->count; ++*count) chosen[*count] = *count;
    return item;
}

static void add_once(sf_strings *list, const char *word)
{
    if (*word && sf_strings_find(list, word) == SF_NOT_FOUND) sf_strings_add(list, word);
}

static void choose_words(const sf_strings *items, bool kept, const sf_strings *names,
                         sf_csv_column *columns, size_t *chosen)
{
    for (size_t i = 0; i < items->count; i++) {
        size_t count;
        const char *word = find_word(names, items->items[i], chosen, &count);
        for (size_t c = 0; c < count; c++) {
            sf_missing *missing = &columns[chosen[c]].missing;
            add_once(kept ? &missing->kept : &missing->added, word);
        }
    }
}

/* Adds the words of an attribute, but for those that the user has now put on the other list. */
static void inherit_words(const char *attribute, const sf_strings *overruled, sf_strings *list)
{
    sf_strings words = sf_strings_split(attribute ? attribute : "");
    for (size_t i = 0; i < words.count; i++)
        if (sf_strings_find(overruled, words.items[i]) == SF_NOT_FOUND)
            add_once(list, words.items[i]);
    sf_strings_clear(&words);
}

static bool agrees_with_like(const sf_csv_column *column)
{
    const sf_stored_dataset *like = column->like;
    switch (column->chosen) {
    case SF_AS_FLOAT: return like->type == SF_STORED_FLOAT64;
    case SF_AS_INTEGER: return like->type == SF_STORED_INT64 && !like->units;
    case SF_AS_DATE: return like->units != NULL;
    case SF_AS_BOOLEAN:
        return like->type == SF_STORED_BOOLEAN || (like->type == SF_STORED_FLOAT64 && !like->units);
    case SF_AS_TEXT: return like->type == SF_STORED_TEXT;
    default: return true;
    }
}

static sf_status inherit(sf_csv_column *column, sf_error *error)
{
    sf_missing *missing = &column->missing;
    inherit_words(column->like->missing_words, &missing->kept, &missing->added);
    inherit_words(column->like->kept_words, &missing->added, &missing->kept);
    if (agrees_with_like(column)) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "--%s names the column '%s', to which --like gives another type; repeat that "
                   "import with the same option",
                   sf_type_options[column->chosen], column->name);
}

sf_status sf_csv_column_choices_apply(const sf_csv_column_choices *choices, const sf_strings *names,
                                      sf_csv_column *columns, sf_error *error)
{
    size_t *chosen = sf_alloc(names->count + 1, sizeof *chosen);
    choose_types(choices, names, true, columns, chosen, error);
    choose_types(choices, names, false, columns, chosen, error);
    choose_words(&choices->missing, false, names, columns, chosen);
    choose_words(&choices->not_missing, true, names, columns, chosen);
    free(chosen);
    for (size_t c = 0; c < names->count && !error->status; c++) {
        if (columns[c].chosen == SF_AS_TEXT) add_once(&columns[c].missing.kept, SF_ALL_WORDS);
        if (columns[c].like) inherit(&columns[c], error);
    }
    return error->status;
}

void sf_csv_column_choices_clear(sf_csv_column_choices *choices)
{
    for (size_t type = 0; type < SF_CHOSEN_TYPES; type++) sf_strings_clear(&choices->typed[type]);
    sf_strings_clear(&choices->missing);
    sf_strings_clear(&choices->not_missing);
}
