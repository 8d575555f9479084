#include "store/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/log.h"
#include "core/memory.h"
#include "core/text.h"
#include "store/files.h"

/* Seconds between a holder's touches, and the silence after which it counts as dead. */
enum { BEAT = 2, SILENCE = 30 };

struct sf_claim {
    char *path;
    int file;
    bool beating;
    pthread_t heart;
    sem_t released;
};

typedef enum { TAKEN, BUSY, RETRY, BROKEN } outcome;

static void *beat(void *argument)
{
    sf_claim *claim = argument;
    struct timespec next;
    do {
        (void)futimens(claim->file, NULL); /* a missed beat is made up by the next */
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec += BEAT;
    } while (sem_timedwait(&claim->released, &next) != 0);
    return NULL;
}

/* Opening the file anew makes NFS fetch its attributes. */
static bool look_at(const char *path, struct stat *status)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const bool seen = file >= 0 && fstat(file, status) == 0;
    if (file >= 0) close(file);
    return seen;
}

/* Looks only for a change, so the clocks of the hosts need not agree. */
static outcome outwait_holder(const char *path)
{
    struct stat first, now;
    if (!look_at(path, &first)) return RETRY;
    sf_log(
        "%s exists, and this file system has no flock; waiting up to %d s to see if its job lives",
        path, SILENCE);
    for (const double end = sf_clock() + SILENCE; sf_clock() < end;) {
        sleep(1);
        if (!look_at(path, &now)) return RETRY;
        if (now.st_ino != first.st_ino ||
            memcmp(&now.st_mtim, &first.st_mtim, sizeof now.st_mtim) != 0)
            return BUSY;
    }
    return unlink(path) == 0 || errno == ENOENT ? RETRY : BROKEN;
}

static outcome try_claim(sf_claim *claim)
{
    claim->file = open(claim->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    const bool created = claim->file >= 0;
    if (!created && errno != EEXIST) return BROKEN;
    if (!created) claim->file = open(claim->path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (claim->file < 0) return errno == ENOENT ? RETRY : BROKEN;

    if (flock(claim->file, LOCK_EX | LOCK_NB) == 0) {
        /* The last holder may have removed the file between our open and our lock. */
        struct stat held, named;
        const bool same =
            !fstat(claim->file, &held) && !stat(claim->path, &named) && held.st_ino == named.st_ino;
        return same ? TAKEN : RETRY;
    }
    if (errno == EWOULDBLOCK) return BUSY;
    if (!created) return outwait_holder(claim->path);

    sem_init(&claim->released, 0, 0);
    errno = pthread_create(&claim->heart, NULL, beat, claim);
    claim->beating = errno == 0;
    return claim->beating ? TAKEN : BROKEN;
}

sf_status sf_claim_take(const char *path, sf_claim **claim, sf_error *error)
{
    sf_claim *attempt = sf_alloc(1, sizeof *attempt);
    char *target = sf_path_follow(path);
    attempt->path = sf_format("%s.lock", target);
    free(target);
    outcome result;
    do {
        result = try_claim(attempt);
        if (result == BROKEN)
            sf_fail(error,
                    errno == ENOSPC || errno == EIO || errno == EDQUOT ? SF_FAILED : SF_INVALID,
                    "cannot write beside %s: %s", path, strerror(errno));
        if (result != TAKEN && attempt->file >= 0) close(attempt->file);
    } while (result == RETRY);

    *claim = result == TAKEN ? attempt : NULL;
    if (*claim) return SF_OK;
    free(attempt->path);
    free(attempt);
    return sf_fail(error, SF_INVALID,
                   "another running job is writing %s; wait for it, or choose another output",
                   path);
}

void sf_claim_release(sf_claim *claim)
{
    if (!claim) return;
    if (claim->beating) {
        sem_post(&claim->released);
        pthread_join(claim->heart, NULL);
        sem_destroy(&claim->released);
    }
    unlink(claim->path);
    close(claim->file);
    free(claim->path);
    free(claim);
}
