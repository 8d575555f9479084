#include "store/checkpoints.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "store/archive.h"
#include "store/disk/drafts.h"
#include "store/disk/files.h"

#define PREFIX "checkpoint-"

/* The number in a checkpoint's name, which has this ending; else 0. */
static int64_t number_of(const char *name, const char *ending)
{
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0) return 0;
    const char *digits = name + strlen(PREFIX), *rest = digits + strspn(digits, "0123456789");
    return !strcmp(rest, ending) && rest - digits < 18 ? strtoll(digits, NULL, 10) : 0;
}

/* The second form is that of format 1. */
static bool is_draft(const char *name)
{
    return (sf_is_draft_name(name) && strncmp(name + 1, PREFIX, strlen(PREFIX)) == 0) ||
           number_of(name, ".h5.partial");
}

/* Their paths, the oldest first, after those of any `drafts`. */
static sf_status list_checkpoints(const char *folder, bool drafts, sf_strings *paths,
                                  sf_error *error)
{
    sf_strings names = {0};
    sf_folder_list(folder, &names, error);
    sf_strings_sort(&names);
    for (size_t i = 0; drafts && i < names.count; i++)
        if (is_draft(names.items[i]))
            sf_strings_take(paths, sf_format("%s/%s", folder, names.items[i]));
    for (size_t i = 0; i < names.count; i++)
        if (number_of(names.items[i], ".h5"))
            sf_strings_take(paths, sf_format("%s/%s", folder, names.items[i]));
    sf_strings_clear(&names);
    return error->status;
}

sf_status sf_checkpoints_load(const sf_team *team, const char *folder, sf_record **record,
                              char **path, sf_error *error)
{
    *record = NULL;
    *path = NULL;
    sf_strings paths = {0};
    if (!team || team->rank == 0) list_checkpoints(folder, false, &paths, error);
    size_t count = paths.count;
    if (team && sf_team_agree(team, error) == SF_OK) sf_team_broadcast(team, &count, sizeof count);

    for (size_t i = count; !error->status && !*record && i-- > 0;) {
        const char *candidate = paths.count ? paths.items[i] : folder;
        sf_archive_read(team, candidate, SF_CHECKPOINT, record, error);
        if (*record) *path = sf_text_copy(candidate);
        if (error->status != SF_DAMAGED) continue;
        sf_log("%s%s", error->message, i > 0 ? "; trying the one before" : "");
        *error = (sf_error){0};
    }
    if (count > 0 && !*record)
        sf_fail(error, SF_INVALID, "no checkpoint in %s is usable; start over with --fresh",
                folder);
    sf_strings_clear(&paths);
    return error->status;
}

static sf_status remove_file(const char *path, sf_error *error)
{
    if (unlink(path) == 0 || errno == ENOENT) return SF_OK;
    return sf_fail(error, SF_FAILED, "cannot remove %s: %s", path, strerror(errno));
}

sf_status sf_checkpoints_check(const char *folder, sf_error *error)
{
    char *nearest = sf_text_copy(folder);
    while (!sf_path_exists(nearest) && strcmp(nearest, ".") != 0) {
        char *parent = sf_path_folder(nearest);
        free(nearest);
        nearest = parent;
    }
    if (!sf_path_is_folder(nearest))
        sf_fail(error, SF_INVALID, "cannot keep checkpoints in %s: %s is not a folder", folder,
                nearest);
    else if (access(nearest, W_OK | X_OK))
        sf_fail(error, SF_INVALID, "cannot keep checkpoints in %s: cannot write to %s: %s", folder,
                nearest, strerror(errno));
    free(nearest);
    return error->status;
}

sf_status sf_checkpoints_add(const sf_team *team, const sf_claim *claim, const char *folder,
                             const sf_record *record, char **last, sf_error *error)
{
    sf_strings older = {0};
    if (team->rank == 0 && sf_folder_create(folder, error) == SF_OK)
        list_checkpoints(folder, true, &older, error);
    const int64_t newest =
        older.count ? number_of(basename(older.items[older.count - 1]), ".h5") : 0;
    char *path = sf_format("%s/" PREFIX "%08" PRId64 ".h5", folder, newest + 1);
    if (sf_team_agree(team, error) == SF_OK)
        sf_archive_publish(team, claim, path, SF_CHECKPOINT, record, error);
    for (size_t i = 0; !error->status && i < older.count; i++)
        if (!*last || strcmp(older.items[i], *last) != 0) remove_file(older.items[i], error);
    free(*last);
    *last = path;
    sf_strings_clear(&older);
    return sf_team_agree(team, error);
}

sf_status sf_checkpoints_remove(const char *folder, sf_error *error)
{
    /* The oldest go first, so that a kill on the way leaves the best one. */
    sf_strings paths = {0};
    list_checkpoints(folder, true, &paths, error);
    for (size_t i = 0; !error->status && i < paths.count; i++) remove_file(paths.items[i], error);
    sf_strings_clear(&paths);
    (void)rmdir(folder); /* it stays if the user keeps other things there */
    return error->status;
}
