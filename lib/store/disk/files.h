/* Paths, folders and plain files. Nothing here is collective. */
#ifndef SF_STORE_DISK_FILES_H
#define SF_STORE_DISK_FILES_H

#include <stdbool.h>
#include <stddef.h>

#include "core/text.h"

/* Whether a failure to create something is the machine's or, as for a bad path, the user's. */
sf_status sf_status_of_errno(void);

/* The folder that holds `path`. The caller frees it. */
char *sf_path_folder(const char *path);

/* The file that `path` is a symbolic link to, or else `path`. The caller frees it. */
char *sf_path_follow(const char *path);

/* DIR/.NAME for DIR/NAME, cut so that a draft's ending fits after it. The caller frees it. */
char *sf_path_hidden(const char *path);

/* $TMPDIR, or else /tmp. */
const char *sf_temporary_folder(void);

bool sf_path_exists(const char *path);
bool sf_path_is_folder(const char *path);

/* Whether both exist and are one file, by whatever links. */
bool sf_paths_are_same(const char *a, const char *b);

/* Creates the folder and any missing parents. A path that cannot be one is SF_INVALID. */
sf_status sf_folder_create(const char *path, sf_error *error);

/* Adds the names in a folder, in no order. A folder that does not exist holds none. */
sf_status sf_folder_list(const char *path, sf_strings *names, sf_error *error);

/* Syncs a file or a folder. */
sf_status sf_path_sync(const char *path, sf_error *error);

/* Starts writing a file to the disk, so that a later sync has less to wait for. It is only a hint.
 */
void sf_path_start_sync(const char *path);

/* A hint: what has reached the disk may leave the page cache. */
void sf_path_evict(const char *path);

/* Writes to an open file. After false, errno has the cause. */
bool sf_write_all(int file, const char *data, size_t bytes);

/* Creates the file, or with `append` adds to it. The bytes are on disk once it is published. */
sf_status sf_file_write(const char *path, bool append, const void *data, size_t bytes,
                        sf_error *error);

/* Reads a whole file, of at most `limit` bytes, and appends a zero byte. The caller frees `*data`.
 */
sf_status sf_file_read(const char *path, size_t limit, void **data, size_t *bytes, sf_error *error);

#endif
