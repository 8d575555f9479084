#include "store/disk/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/log.h"
#include "core/memory.h"
#include "runtime/signals.h"
#include "store/disk/drafts.h"
#include "store/disk/files.h"
#include "store/disk/process.h"

#define OPENING "shardfit lock\n"

/* Seconds between a holder's touches, and the silence after which it counts as dead. */
enum { BEAT = 2, SILENCE = 30 };

/* Seconds that a successor watches the lock file at the least: if it names a holder, since the
 * clocks of the hosts may disagree about its age, and if its creator is yet to sign it. */
enum { SHORTEST_WATCH = 3 * BEAT, SIGNING = 2 };

enum { LOOK_MICROSECONDS = 250000, MOST_BYTES = 256 };

struct sf_claim {
    char *output, *path; /* of the lock file */
    char *text;          /* that the lock file holds while it is ours */
    int file;
    pthread_t heart;
    sem_t released;
};

typedef struct {
    struct stat status;
    char text[MOST_BYTES];
} lock_state;

/* After BROKEN, errno has the cause. */
typedef enum { TAKEN, BUSY, FOREIGN, INTERRUPTED, RETRY, BROKEN } outcome;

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

/* Opening the file anew makes NFS fetch its attributes and contents. */
static bool look_at(const char *path, lock_state *state)
{
    *state = (lock_state){0};
    const int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return false;
    const bool seen = fstat(file, &state->status) == 0 &&
                      (!S_ISREG(state->status.st_mode) ||
                       pread(file, state->text, sizeof state->text - 1, 0) >= 0);
    const int cause = errno;
    close(file);
    errno = cause;
    return seen;
}

static bool is_gone(int cause)
{
    return cause == ENOENT || cause == ESTALE;
}

static bool is_unchanged(const lock_state *before, const lock_state *now)
{
    return before->status.st_ino == now->status.st_ino && strcmp(before->text, now->text) == 0 &&
           memcmp(&before->status.st_mtim, &now->status.st_mtim, sizeof(struct timespec)) == 0;
}

/* False only if another process has the lock. It is fcntl's, since GPFS keeps flock to one host,
 * and that of an open file, which outlasts the closing of other descriptors. */
static bool lock(int file)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(file, F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

/* Removes the lock file if it stays as it is for so long. */
static outcome outwait_holder(const char *path, const lock_state *first, double seconds)
{
    for (const double end = sf_clock() + seconds;; usleep(LOOK_MICROSECONDS)) {
        lock_state now;
        if (!look_at(path, &now)) return is_gone(errno) ? RETRY : BROKEN;
        if (!is_unchanged(first, &now)) return BUSY;
        if (sf_clock() >= end) return unlink(path) == 0 || is_gone(errno) ? RETRY : BROKEN;
        if (sf_signals_caught()) return INTERRUPTED;
    }
}

/* For a lock file that exists. Where locks work, holding its lock keeps other successors out. */
static outcome displace_holder(sf_claim *claim)
{
    lock_state found;
    if (!look_at(claim->path, &found))
        return is_gone(errno) ? RETRY : errno == ELOOP ? FOREIGN : BROKEN;
    const bool is_signed = strncmp(found.text, OPENING, strlen(OPENING)) == 0;
    if (!S_ISREG(found.status.st_mode) || (!is_signed && found.status.st_size > 0)) return FOREIGN;
    claim->file = open(claim->path, O_RDWR | O_NOFOLLOW | O_CLOEXEC); /* it may be another user's */
    if (claim->file >= 0 && !lock(claim->file)) return BUSY;
    if (!is_signed) return outwait_holder(claim->path, &found, SIGNING);

    const sf_process_state holder = sf_process_find(found.text + strlen(OPENING));
    if (holder == SF_PROCESS_LIVES) return BUSY;
    if (holder == SF_PROCESS_ENDED) return outwait_holder(claim->path, &found, 0);
    const double age = difftime(time(NULL), found.status.st_mtime);
    const double seconds = fmin(fmax(SILENCE - age, SHORTEST_WATCH), SILENCE);
    sf_log("%s is from another host; waiting up to %.0f s to see if its job lives", claim->path,
           seconds);
    return outwait_holder(claim->path, &found, seconds);
}

static bool start_beating(sf_claim *claim)
{
    sem_init(&claim->released, 0, 0);
    errno = pthread_create(&claim->heart, NULL, beat, claim);
    return errno == 0;
}

static outcome try_claim(sf_claim *claim)
{
    claim->file = open(claim->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (claim->file < 0) return errno == EEXIST ? displace_holder(claim) : BROKEN;
    (void)lock(claim->file); /* another that has it is only looking, and will see the signature */
    const bool written = sf_write_all(claim->file, claim->text, strlen(claim->text));
    if (written && fsync(claim->file) == 0 && start_beating(claim)) return TAKEN;
    const int cause = errno;
    unlink(claim->path);
    errno = cause;
    return BROKEN;
}

static void explain(const sf_claim *claim, outcome result, sf_error *error)
{
    if (result == BROKEN)
        sf_fail(error, sf_status_of_errno(), "cannot write beside %s: %s", claim->output,
                strerror(errno));
    if (result == BUSY)
        sf_fail(error, SF_INVALID,
                "another running job is writing %s; wait for it, or choose another output",
                claim->output);
    if (result == FOREIGN)
        sf_fail(error, SF_INVALID,
                "%s is not shardfit's lock file; move it away, or choose another output",
                claim->path);
    if (result == INTERRUPTED)
        sf_fail(error, SF_STOPPED,
                "stopped by %s while waiting for %s; run the same command to carry on",
                sf_signal_name(sf_signals_caught()), claim->path);
}

static sf_claim *create_claim(const char *output, const char *target)
{
    sf_claim *claim = sf_alloc(1, sizeof *claim);
    char *hidden = sf_path_hidden(target), *process = sf_process_describe();
    claim->output = sf_text_copy(output);
    claim->path = sf_format("%s.lock", hidden);
    claim->text = sf_format(OPENING "%s", process);
    free(process);
    free(hidden);
    return claim;
}

static void destroy_claim(sf_claim *claim)
{
    free(claim->text);
    free(claim->path);
    free(claim->output);
    free(claim);
}

sf_status sf_claim_take(const char *path, sf_claim **claim, sf_error *error)
{
    char *target = sf_path_follow(path), *folder = sf_path_folder(target);
    sf_claim *attempt = create_claim(path, target);
    outcome result = sf_folder_create(folder, error) ? BROKEN : RETRY;
    while (result == RETRY) {
        result = try_claim(attempt);
        explain(attempt, result, error);
        if (result != TAKEN && attempt->file >= 0) close(attempt->file);
    }
    *claim = result == TAKEN ? attempt : NULL;
    /* With its draft gone, a holder that was taken for dead cannot even finish a rename. */
    if (*claim)
        sf_drafts_remove(target, error);
    else
        destroy_claim(attempt);
    free(folder);
    free(target);
    return error->status;
}

sf_status sf_claim_check(const sf_claim *claim, sf_error *error)
{
    lock_state found;
    if (!look_at(claim->path, &found) && !is_gone(errno))
        return sf_fail(error, SF_FAILED, "cannot read %s: %s", claim->path, strerror(errno));
    if (strcmp(found.text, claim->text) == 0) return error->status;
    return sf_fail(error, SF_INVALID,
                   "another job has taken over %s, or %s was removed, so this job writes nothing "
                   "more; run it again if the output is still wanted",
                   claim->output, claim->path);
}

sf_status sf_claim_publish(const sf_claim *claim, const char *draft, const char *path,
                           sf_error *error)
{
    struct stat old;
    if (!stat(path, &old) && S_ISREG(old.st_mode))
        (void)chmod(draft, old.st_mode & 0777); /* some file systems have no modes */
    if (sf_path_sync(draft, error) || sf_claim_check(claim, error)) return error->status;
    if (rename(draft, path))
        return sf_fail(error, SF_FAILED, "cannot rename %s to %s: %s", draft, path,
                       strerror(errno));
    char *folder = sf_path_folder(path);
    sf_path_sync(folder, error);
    free(folder);
    return error->status;
}

void sf_claim_discard(const sf_claim *claim, const char *draft, sf_error *error)
{
    sf_draft_remove(draft);
    sf_error lost = {0};
    if (sf_claim_check(claim, &lost) == SF_INVALID) *error = lost;
}

void sf_claim_release(sf_claim *claim)
{
    if (!claim) return;
    sem_post(&claim->released);
    pthread_join(claim->heart, NULL);
    sem_destroy(&claim->released);
    if (sf_claim_check(claim, &(sf_error){0}) == SF_OK) unlink(claim->path);
    close(claim->file);
    destroy_claim(claim);
}

sf_status sf_claim_and_create(const char *path, sf_draft_writer *write, const void *context,
                              sf_error *error)
{
    char *target = sf_path_follow(path), *draft = sf_draft_name(target);
    sf_claim *claim;
    sf_claim_take(path, &claim, error);
    if (claim) {
        if (!error->status) write(context, draft, error);
        if (!error->status) sf_claim_publish(claim, draft, target, error);
        if (error->status) sf_claim_discard(claim, draft, error);
    }
    sf_claim_release(claim);
    free(draft);
    free(target);
    return error->status;
}

typedef struct {
    const void *data;
    size_t bytes;
} file_content;

static sf_status write_content(const void *context, const char *draft, sf_error *error)
{
    const file_content *content = context;
    return sf_file_write(draft, false, content->data, content->bytes, error);
}

sf_status sf_claim_and_write(const char *path, const void *data, size_t bytes, sf_error *error)
{
    return sf_claim_and_create(path, write_content, &(file_content){data, bytes}, error);
}
