#include "store/disk/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/text.h"

struct sf_scratch {
    int file;
    size_t size;
    char *folder;
};

static sf_status fail(const char *action, const char *folder, sf_error *error)
{
    return sf_fail(error, SF_FAILED, "cannot %s a scratch file in %s: %s", action, folder,
                   strerror(errno));
}

/* Parallel file systems lack O_TMPFILE. */
sf_status sf_scratch_open(const char *folder, sf_scratch **scratch, sf_error *error)
{
    char *path = sf_format("%s/.shardfit-scratch-XXXXXX", folder);
    const int file = mkostemp(path, O_CLOEXEC);
    *scratch = NULL;
    if (file >= 0 && unlink(path) == 0) {
        *scratch = sf_copy(&(sf_scratch){file, 0, sf_text_copy(folder)}, 1, sizeof **scratch);
    } else {
        fail("create", folder, error);
        if (file >= 0) close(file);
    }
    free(path);
    return error->status;
}

void sf_scratch_close(sf_scratch *scratch)
{
    if (!scratch) return;
    close(scratch->file);
    free(scratch->folder);
    free(scratch);
}

sf_status sf_scratch_check_room(const sf_scratch *scratch, size_t bytes, sf_error *error)
{
    struct statvfs disk;
    if (fstatvfs(scratch->file, &disk) || disk.f_blocks == 0) return SF_OK;
    errno = ENOSPC;
    return bytes <= disk.f_bavail * disk.f_frsize ? SF_OK : fail("write", scratch->folder, error);
}

sf_status sf_scratch_write(const sf_scratch *scratch, size_t offset, const void *data, size_t bytes,
                           sf_error *error)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t put =
            pwrite(scratch->file, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR) return fail("write", scratch->folder, error);
        done += put > 0 ? (size_t)put : 0;
    }
    return SF_OK;
}

sf_status sf_scratch_append(sf_scratch *scratch, const void *data, size_t bytes, size_t *offset,
                            sf_error *error)
{
    *offset = scratch->size;
    scratch->size += bytes;
    return sf_scratch_write(scratch, *offset, data, bytes, error);
}

sf_status sf_scratch_read(const sf_scratch *scratch, size_t offset, void *data, size_t bytes,
                          sf_error *error)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t got =
            pread(scratch->file, (char *)data + done, bytes - done, (off_t)(offset + done));
        if (got == 0) errno = EIO;
        if (got <= 0 && errno != EINTR) return fail("read", scratch->folder, error);
        done += got > 0 ? (size_t)got : 0;
    }
    return SF_OK;
}
