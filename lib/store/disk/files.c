#include "store/disk/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"

/* A name has at most 255 bytes. */
enum { LONGEST_HIDDEN_NAME = 228 };

sf_status sf_status_of_errno(void)
{
    return errno == ENOSPC || errno == EIO || errno == EDQUOT ? SF_FAILED : SF_INVALID;
}

char *sf_path_folder(const char *path)
{
    char *copy = sf_text_copy(path), *folder = sf_text_copy(dirname(copy));
    free(copy);
    return folder;
}

char *sf_path_follow(const char *path)
{
    struct stat status;
    char *target = !lstat(path, &status) && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
    return target ? target : sf_text_copy(path);
}

char *sf_path_hidden(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return sf_format("%.*s.%.*s", (int)(name - path), path, LONGEST_HIDDEN_NAME, name);
}

const char *sf_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

bool sf_path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool sf_path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool sf_paths_are_same(const char *a, const char *b)
{
    struct stat x, y;
    return !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

sf_status sf_folder_create(const char *path, sf_error *error)
{
    if (sf_path_is_folder(path)) return SF_OK;
    if (sf_path_exists(path))
        return sf_fail(error, SF_INVALID, "%s is a file, where a folder is needed", path);
    char *parent = sf_path_folder(path);
    if (strcmp(parent, path) == 0 || sf_folder_create(parent, error) == SF_OK) {
        if (mkdir(path, 0777) == 0)
            sf_path_sync(parent, error);
        else if (errno != EEXIST)
            sf_fail(error, sf_status_of_errno(), "cannot create the folder %s: %s", path,
                    strerror(errno));
    }
    free(parent);
    return error->status;
}

sf_status sf_folder_list(const char *path, sf_strings *names, sf_error *error)
{
    DIR *entries = opendir(path);
    if (!entries && errno == ENOENT) return error->status;
    if (!entries)
        return sf_fail(error, sf_status_of_errno(), "cannot use %s as a folder: %s", path,
                       strerror(errno));
    for (const struct dirent *entry; (errno = 0, entry = readdir(entries));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            sf_strings_add(names, entry->d_name);
    if (errno) sf_fail(error, SF_FAILED, "cannot list %s: %s", path, strerror(errno));
    closedir(entries);
    return error->status;
}

sf_status sf_path_sync(const char *path, sf_error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    /* EINVAL: this file system has no such operation, as some have none for folders. */
    if (file < 0 || (fsync(file) && errno != EINVAL))
        sf_fail(error, SF_FAILED, "cannot sync %s: %s", path, strerror(errno));
    if (file >= 0) close(file);
    return error->status;
}

void sf_path_start_sync(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    (void)sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
    close(file);
}

void sf_path_evict(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    (void)posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    close(file);
}

bool sf_write_all(int file, const char *data, size_t bytes)
{
    while (bytes > 0) {
        const ssize_t written = write(file, data, bytes);
        if (written < 0) return false;
        data += written;
        bytes -= (size_t)written;
    }
    return true;
}

sf_status sf_file_write(const char *path, bool append, const void *data, size_t bytes,
                        sf_error *error)
{
    if (!append) unlink(path); /* never write through an old one, as it may be a link */
    const int file =
        open(path, O_WRONLY | O_CLOEXEC | (append ? O_APPEND : O_CREAT | O_EXCL), 0666);
    int cause = file < 0 || !sf_write_all(file, data, bytes) ? errno : 0;
    if (file >= 0 && close(file) && !cause) cause = errno;
    return cause ? sf_fail(error, SF_FAILED, "cannot write %s: %s", path, strerror(cause)) : SF_OK;
}

sf_status sf_file_read(const char *path, size_t limit, void **data, size_t *bytes, sf_error *error)
{
    *data = NULL;
    *bytes = 0;
    FILE *stream = fopen(path, "rbe");
    if (!stream) return sf_fail(error, SF_INVALID, "cannot open %s: %s", path, strerror(errno));
    char *contents = NULL;
    size_t capacity = 1 << 15;
    do {
        capacity *= 2;
        contents = sf_resize(contents, capacity + 1, 1);
        *bytes += fread(contents + *bytes, 1, capacity - *bytes, stream);
    } while (*bytes == capacity && *bytes <= limit);
    contents[*bytes] = '\0';
    *data = contents;

    if (ferror(stream))
        sf_fail(error, errno == EISDIR ? SF_INVALID : SF_FAILED, "cannot read %s: %s", path,
                strerror(errno));
    else if (*bytes > limit)
        sf_fail(error, SF_INVALID, "%s is over the limit of %zu bytes", path, limit);
    fclose(stream);
    return error->status;
}
