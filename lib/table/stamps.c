#include "table/stamps.h"

#include <fcntl.h>

#include "core/bits.h"

static uint64_t hash_time(uint64_t seed, struct timespec time)
{
    return sf_random(sf_random(seed, (uint64_t)time.tv_sec), (uint64_t)time.tv_nsec);
}

uint64_t sf_file_stamp(const struct stat *status)
{
    return hash_time((uint64_t)status->st_size, status->st_mtim);
}

enum { WANTED = STATX_SIZE | STATX_INO | STATX_BTIME | STATX_MTIME | STATX_CTIME };

static struct timespec time_of(struct statx_timestamp time)
{
    return (struct timespec){time.tv_sec, time.tv_nsec};
}

/* All zeros for a file that is gone. The flag makes NFS ask its server. */
static struct statx look_at(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, WANTED, &status) ? (struct statx){0} : status;
}

static uint64_t revise(uint64_t revision, const struct statx *status)
{
    revision = sf_random(revision, hash_time(status->stx_size, time_of(status->stx_mtime)));
    return hash_time(sf_random(revision, status->stx_ino), time_of(status->stx_ctime));
}

static sf_file_identity identify(const struct statx *status)
{
    if (!status->stx_mask) return (sf_file_identity){0};
    return (sf_file_identity){.inode = hash_time(status->stx_ino, time_of(status->stx_btime)),
                              .changed =
                                  status->stx_ctime.tv_sec * 1000000000 + status->stx_ctime.tv_nsec,
                              .has_fine_time = status->stx_mtime.tv_nsec != 0};
}

uint64_t sf_files_revision(const sf_strings *paths)
{
    sf_stamp stamp;
    sf_stamp_files(paths, &stamp);
    return stamp.revision;
}

sf_file_identity sf_file_identify(const char *path)
{
    const struct statx status = look_at(path);
    return identify(&status);
}

void sf_stamp_files(const sf_strings *paths, sf_stamp *stamp)
{
    stamp->revision = 0;
    for (size_t i = 0; i < paths->count; i++) {
        const struct statx status = look_at(paths->items[i]);
        const sf_file_identity file = identify(&status);
        stamp->revision = revise(stamp->revision, &status);
        if (i == 0) stamp->inode = file.inode;
        if (i == 0 || file.changed > stamp->changed) stamp->changed = file.changed;
    }
}
