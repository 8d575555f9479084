/* What the file system tells of whether files have changed. Nothing here is collective. */
#ifndef SF_TABLE_STAMPS_H
#define SF_TABLE_STAMPS_H

#include <sys/stat.h>

#include "core/text.h"

/* The state of a partition's files. A word of 0 is unknown, as in format 1. */
typedef struct {
    uint64_t modified; /* of sizes and modification times, which a move keeps */
    uint64_t inode;    /* of its own file, which a rename keeps */
    uint64_t revision; /* see sf_files_revision */
    int64_t changed;   /* no file of it had changed after this, in nanoseconds since 1970 */
} sf_stamp;

/* Changes with a file's size or modification time. */
uint64_t sf_file_stamp(const struct stat *status);

/* Changes whenever one of the files is written, replaced or removed, since nobody can set a change
 * time back. It also changes with their names, links and permissions. */
uint64_t sf_files_revision(const sf_strings *paths);

typedef struct {
    uint64_t inode;     /* with its birth time, since numbers are used again; 0 for no file */
    int64_t changed;    /* its change time, as in sf_stamp */
    bool has_fine_time; /* its modification time is no whole second, so few files share it */
} sf_file_identity;
sf_file_identity sf_file_identify(const char *path);

/* Sets all but `modified`. The first path is the partition's own. */
void sf_stamp_files(const sf_strings *paths, sf_stamp *stamp);

/* Whether the files are certain to hold what they held, with no need to read them. */
static inline bool sf_stamps_vouch(sf_stamp before, sf_stamp now)
{
    return before.modified == now.modified &&
           (before.revision ? before.revision == now.revision : now.changed <= before.changed);
}

#endif
