#include "table/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "core/dictionary.h"
#include "core/memory.h"
#include "store/disk/files.h"

static bool is_named_as_hdf5(const char *name)
{
    static const char *const endings[] = {".h5",   ".hdf5", ".hdf", ".he5",
                                          ".h5ad", ".nc",   ".nc4", ".mat"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && *name != '.' && i < SF_COUNT(endings); i++)
        if (strcasecmp(ending, endings[i]) == 0) return true;
    return false;
}

static sf_status add_folder(const char *folder, const char *ignored, sf_strings *paths,
                            sf_error *error)
{
    DIR *entries = opendir(folder);
    if (!entries) return sf_fail(error, SF_INVALID, "cannot open %s: %s", folder, strerror(errno));
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    sf_strings found = {0};
    for (const struct dirent *entry; (errno = 0, entry = readdir(entries));)
        if (is_named_as_hdf5(entry->d_name))
            sf_strings_take(&found, sf_format("%s%s%s", folder, separator, entry->d_name));
    if (errno) sf_fail(error, SF_FAILED, "cannot list %s: %s", folder, strerror(errno));
    closedir(entries);

    sf_strings_sort(&found);
    const size_t before = paths->count;
    for (size_t i = 0; i < found.count; i++)
        if (!ignored || !sf_paths_are_same(found.items[i], ignored))
            sf_strings_add(paths, found.items[i]);
    if (paths->count == before)
        sf_fail(error, SF_INVALID,
                "the folder %s holds no .h5 or .hdf5 file; name other files with a glob", folder);
    sf_strings_clear(&found);
    return error->status;
}

static int stop_unless_absent(const char *path, int cause)
{
    (void)path;
    return cause != ENOENT && cause != ENOTDIR;
}

/* A stopped job leaves such a folder beside its output, where a glob may find it. */
static bool holds_checkpoints(const char *folder)
{
    return fnmatch("*.ckpt", folder, 0) == 0 || fnmatch("*.ckpt/", folder, 0) == 0;
}

static sf_status add_matches(const char *pattern, const char *ignored, sf_strings *paths,
                             sf_error *error)
{
    glob_t matches;
    sf_strings found = {0};
    const int outcome = glob(pattern, GLOB_NOSORT | GLOB_TILDE, stop_unless_absent, &matches);
    if (outcome != 0 && outcome != GLOB_NOMATCH)
        sf_fail(error, SF_INVALID, "cannot list a folder on the way to %s", pattern);
    for (size_t i = 0; outcome == 0 && i < matches.gl_pathc; i++)
        sf_strings_add(&found, matches.gl_pathv[i]);
    globfree(&matches);

    sf_strings_sort(&found);
    const size_t before = paths->count;
    for (size_t i = 0; !error->status && i < found.count; i++) {
        const char *match = found.items[i];
        const bool folder = sf_path_is_folder(match);
        if (folder && !holds_checkpoints(match)) add_folder(match, ignored, paths, error);
        if (!folder && (!ignored || !sf_paths_are_same(match, ignored)))
            sf_strings_add(paths, match);
    }
    if (paths->count == before)
        sf_fail(error, SF_INVALID,
                "no file matches %s; paths are relative to the working directory", pattern);
    sf_strings_clear(&found);
    return error->status;
}

sf_status sf_paths_expand(const sf_strings *items, const char *ignored, sf_strings *paths,
                          sf_error *error)
{
    for (size_t i = 0; !error->status && i < items->count; i++) {
        const char *item = items->items[i];
        if (sf_path_is_folder(item))
            add_folder(item, ignored, paths, error);
        else if (sf_path_exists(item))
            sf_strings_add(paths, item);
        else
            add_matches(item, ignored, paths, error);
    }
    return error->status;
}

void sf_paths_locate(const sf_strings *paths, sf_strings *locations)
{
    for (size_t i = locations->count; i < paths->count; i++) {
        char *real = realpath(paths->items[i], NULL);
        sf_strings_take(locations, real ? real : sf_text_copy(paths->items[i]));
    }
}

sf_status sf_paths_check_distinct(const sf_strings *paths, const sf_strings *locations,
                                  size_t first, sf_error *error)
{
    sf_dictionary seen = {0};
    for (size_t i = first; !error->status && i < paths->count; i++) {
        const size_t same = first + sf_dictionary_add(&seen, sf_word_of_text(locations->items[i]));
        if (same != i)
            sf_fail(error, SF_INVALID, "the file %s is listed twice, the second time as %s",
                    paths->items[same], paths->items[i]);
    }
    sf_dictionary_clear(&seen);
    return error->status;
}
