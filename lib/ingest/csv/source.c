#include "ingest/csv/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/disk/files.h"

enum { STRETCH = 1 << 16 };

static sf_status spool(int input, sf_csv_source *source, sf_error *error)
{
    const char *folder = sf_temporary_folder();
    char *path = sf_format("%s/shardfit-XXXXXX", folder), bytes[STRETCH];
    source->spool = mkstemp(path);
    bool written = source->spool >= 0 && unlink(path) == 0;
    ssize_t count = 0;
    while (written && (count = read(input, bytes, sizeof bytes)) > 0) {
        errno = ENOSPC; /* what a short write means */
        written = write(source->spool, bytes, (size_t)count) == count;
        source->bytes += (uint64_t)count;
    }
    if (!written)
        sf_fail(error, SF_FAILED, "cannot copy %s to %s: %s; set TMPDIR to a folder with room",
                source->name, folder, strerror(errno));
    if (count < 0) sf_fail(error, SF_INVALID, "cannot read %s: %s", source->name, strerror(errno));
    free(path);
    return error->status;
}

static bool starts_as_gzip(int file)
{
    unsigned char mark[2];
    return pread(file, mark, sizeof mark, 0) == sizeof mark && mark[0] == 0x1f && mark[1] == 0x8b;
}

/* Standard input that is a whole file needs no copy. */
static sf_status examine(int input, bool standard, sf_csv_source *source, sf_error *error)
{
    struct stat status;
    if (input < 0 || fstat(input, &status))
        return sf_fail(error, SF_INVALID, "cannot open %s: %s", source->name, strerror(errno));
    if (S_ISREG(status.st_mode) && (!standard || lseek(input, 0, SEEK_CUR) == 0)) {
        source->bytes = (uint64_t)status.st_size;
        source->modified = status.st_mtim;
        if (standard) source->spool = dup(input);
    } else {
        source->is_copy = true;
        spool(input, source, error);
    }
    source->is_gzip = starts_as_gzip(source->spool < 0 ? input : source->spool);
    return error->status;
}

sf_status sf_csv_source_open(const char *path, const char *encoding, sf_csv_source *source,
                             sf_error *error)
{
    const bool standard = strcmp(path, "-") == 0;
    *source = (sf_csv_source){standard ? "standard input" : path, encoding, .spool = -1};
    source->is_utf8 = strcasecmp(encoding, "UTF-8") == 0 || strcasecmp(encoding, "UTF8") == 0;
    const int input = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    examine(input, standard, source, error);
    if (input >= 0 && !standard) close(input);
    return error->status;
}

void sf_csv_source_close(sf_csv_source *source)
{
    if (source->spool >= 0) close(source->spool);
    source->spool = -1;
}

sf_status sf_csv_source_check_unchanged(const sf_csv_source *source, sf_error *error)
{
    struct stat status;
    if (source->is_copy) return SF_OK;
    const int code =
        source->spool < 0 ? stat(source->name, &status) : fstat(source->spool, &status);
    if (code == 0 && (uint64_t)status.st_size == source->bytes &&
        status.st_mtim.tv_sec == source->modified.tv_sec &&
        status.st_mtim.tv_nsec == source->modified.tv_nsec)
        return SF_OK;
    return sf_fail(error, SF_INVALID, "%s changed while it was read; import it when it is whole",
                   source->name);
}
