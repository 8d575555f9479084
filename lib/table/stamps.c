#include "table/stamps.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/bits.h"

static uint64_t hash_time(uint64_t seed, struct timespec time)
{
    return sf_random(sf_random(seed, (uint64_t)time.tv_sec), (uint64_t)time.tv_nsec);
}

uint64_t sf_file_stamp(const struct stat *status)
{
    return hash_time((uint64_t)status->st_size, status->st_mtim);
}

/* All zeros for a file that is gone. Opening the file anew makes NFS fetch its attributes. */
static struct stat look_at(const char *path)
{
    struct stat status = {0};
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return status;
    if (fstat(file, &status)) status = (struct stat){0};
    close(file);
    return status;
}

uint64_t sf_files_revision(const sf_strings *paths)
{
    uint64_t revision = 0;
    for (size_t i = 0; i < paths->count; i++) {
        const struct stat status = look_at(paths->items[i]);
        revision = sf_random(revision, sf_file_stamp(&status));
        revision = hash_time(sf_random(revision, status.st_ino), status.st_ctim);
    }
    return revision;
}

sf_file_identity sf_file_identify(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME | STATX_MTIME | STATX_CTIME, &status))
        return (sf_file_identity){0};
    const struct timespec birth = {status.stx_btime.tv_sec, status.stx_btime.tv_nsec};
    return (sf_file_identity){.inode = hash_time(status.stx_ino, birth),
                              .changed =
                                  status.stx_ctime.tv_sec * 1000000000 + status.stx_ctime.tv_nsec,
                              .has_fine_time = status.stx_mtime.tv_nsec != 0};
}

void sf_stamp_files(const sf_strings *paths, sf_stamp *stamp)
{
    stamp->revision = sf_files_revision(paths);
    for (size_t i = 0; i < paths->count; i++) {
        const sf_file_identity file = sf_file_identify(paths->items[i]);
        if (i == 0) stamp->inode = file.inode;
        if (i == 0 || file.changed > stamp->changed) stamp->changed = file.changed;
    }
}
