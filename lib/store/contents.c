#include "store/contents.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"

static void list_members(const sf_record *group, const char *path, sf_strings *paths)
{
    for (size_t i = 0; i < group->count; i++) {
        const sf_record *member = group->members[i];
        char *inner = sf_format("%s/%s", path, member->name);
        if (sf_record_is_stored(member)) sf_strings_add(paths, inner);
        if (member->kind == SF_GROUP) list_members(member, inner, paths);
        free(inner);
    }
}

sf_strings sf_contents_list(const sf_record *record)
{
    sf_strings paths = {0};
    list_members(record, "", &paths);
    sf_strings_add(&paths, SF_CONTENTS_PATH);
    sf_strings_sort(&paths);
    return paths;
}

sf_dictionary sf_contents_read(hid_t file)
{
    enum { MOST_PATHS = 1 << 14, LONGEST_PATH = 256 };
    sf_dictionary contents = {0};
    const hid_t dataset = H5Dopen2(file, SF_CONTENTS_PATH, H5P_DEFAULT);
    if (dataset < 0) return contents;
    const hid_t type = sf_hdf_text_type(LONGEST_PATH), space = H5Dget_space(dataset);
    const hssize_t points = H5Sget_simple_extent_npoints(space);
    const size_t count = points > 0 && points <= MOST_PATHS ? (size_t)points : 0;
    char *cells = sf_alloc(count, LONGEST_PATH);
    if (count && H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells) >= 0)
        for (const char *cell = cells; cell < cells + count * LONGEST_PATH; cell += LONGEST_PATH)
            sf_dictionary_add(&contents, sf_word_of(cell, strnlen(cell, LONGEST_PATH)));
    free(cells);
    sf_hdf_close(space);
    sf_hdf_close(type);
    sf_hdf_close(dataset);
    return contents;
}

bool sf_contents_include(const sf_dictionary *contents, const char *path)
{
    /* Those of the results of 0.1.0, which have no list. */
    static const char *const groups[] = {"/covariance", "/level_counts", "/levels",
                                         "/linear",     "/quantiles",    "/rows",
                                         "/run",        "/stats",        "/trees"};
    if (contents->count) return sf_dictionary_find(contents, sf_word_of_text(path)) != SF_NOT_FOUND;
    const size_t length = 1 + strcspn(path + 1, "/");
    for (size_t i = 0; i < SF_COUNT(groups); i++)
        if (strlen(groups[i]) == length && strncmp(path, groups[i], length) == 0) return true;
    return false;
}
