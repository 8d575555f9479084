/* Preloaded into shardfit, this makes one of its system calls go wrong. It is steered by:
 *
 *   FAULT_PATHS     a shell pattern for the absolute paths that it watches
 *   FAULT_CALLS     "read", or else writes, truncations, syncs and renames are counted
 *   FAULT_RANK      whose calls are counted; by default rank 0's
 *   FAULT_AT        which of them goes wrong, from 1
 *   FAULT           EIO, once; ENOSPC or SLOW, from then on; or the signal KILL, STOP, USR1, TERM
 *                   or INT
 *   FAULT_TRACE     a file that gains "RANK CALL PATH [NEW PATH]" for each call, and "RANK fault"
 *                   A pwrite has "OFFSET BYTES" in the place of a new path.
 *   FAULT_NO_FLOCK  if set, no file system has locks, whether flock's or fcntl's
 *   FAULT_HOST      puts the process on another host, with this boot id, whose locks nobody sees */
#undef _FORTIFY_SOURCE /* it would define some of these functions inline */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum { SLOW_MICROSECONDS = 200000 };

static bool is_set_to(const char *name, const char *value)
{
    const char *text = getenv(name);
    return text && strcmp(text, value) == 0;
}

static long number_in(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static bool is_watched(const char *path)
{
    const char *pattern = getenv("FAULT_PATHS");
    return pattern && fnmatch(pattern, path, FNM_EXTMATCH) == 0;
}

static void trace(const char *call, const char *path, const char *new_path)
{
    const char *log = getenv("FAULT_TRACE");
    if (!log) return;
    const int file = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    dprintf(file, "%ld\t%s\t%s\t%s\n", number_in("PMI_RANK"), call, path, new_path);
    close(file);
}

static void raise_chosen_signal(void)
{
    static const struct {
        const char *name;
        int number;
    } signals[] = {
        {"KILL", SIGKILL}, {"STOP", SIGSTOP}, {"USR1", SIGUSR1}, {"TERM", SIGTERM}, {"INT", SIGINT},
    };
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (is_set_to("FAULT", signals[i].name)) raise(signals[i].number);
}

/* Whether the call is to fail, with errno set. */
static bool fails_on_path(const char *call, const char *path, const char *new_path)
{
    static atomic_long calls;
    const bool reads = strcmp(call, "read") == 0;
    if (!is_watched(path) || reads != is_set_to("FAULT_CALLS", "read")) return false;
    trace(call, path, new_path);
    if (number_in("PMI_RANK") != number_in("FAULT_RANK") || !getenv("FAULT_AT")) return false;

    const long past = ++calls - number_in("FAULT_AT");
    const bool full = is_set_to("FAULT", "ENOSPC");
    if (past >= 0 && is_set_to("FAULT", "SLOW")) usleep(SLOW_MICROSECONDS);
    if (past < 0 || (past > 0 && !full)) return false;
    trace("fault", path, "");
    raise_chosen_signal();
    if (!full && !is_set_to("FAULT", "EIO")) return false;
    errno = full ? ENOSPC : EIO;
    return true;
}

static bool fails_with(const char *call, int file, const char *detail)
{
    char link[32], target[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, target, sizeof target - 1) > 0 && fails_on_path(call, target, detail);
}

static bool fails(const char *call, int file)
{
    return fails_with(call, file, "");
}

/* Whether locks are not the real ones, and then what a call for one returns. */
static bool fakes_locks(int *result)
{
    *result = getenv("FAULT_NO_FLOCK") ? -1 : 0;
    if (*result) errno = ENOSYS;
    return *result || getenv("FAULT_HOST");
}

static const char *absolute(const char *path, char full[PATH_MAX])
{
    if (*path == '/' || !getcwd(full, PATH_MAX)) return path;
    snprintf(full + strlen(full), PATH_MAX - strlen(full), "/%s", path);
    return full;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names */

ssize_t read(int file, void *data, size_t bytes)
{
    return fails("read", file) ? -1 : REAL(read)(file, data, bytes);
}

ssize_t pread(int file, void *data, size_t bytes, off_t offset)
{
    return fails("read", file) ? -1 : REAL(pread)(file, data, bytes, offset);
}

ssize_t pread64(int file, void *data, size_t bytes, off64_t offset)
{
    return pread(file, data, bytes, offset);
}

ssize_t write(int file, const void *data, size_t bytes)
{
    return fails("write", file) ? -1 : REAL(write)(file, data, bytes);
}

ssize_t pwrite(int file, const void *data, size_t bytes, off_t offset)
{
    char range[48];
    snprintf(range, sizeof range, "%lld %zu", (long long)offset, bytes);
    return fails_with("write", file, range) ? -1 : REAL(pwrite)(file, data, bytes, offset);
}

ssize_t pwrite64(int file, const void *data, size_t bytes, off64_t offset)
{
    return pwrite(file, data, bytes, offset);
}

int ftruncate(int file, off_t bytes)
{
    return fails("write", file) ? -1 : REAL(ftruncate)(file, bytes);
}

int ftruncate64(int file, off64_t bytes)
{
    return ftruncate(file, bytes);
}

int fsync(int file)
{
    return fails("sync", file) ? -1 : REAL(fsync)(file);
}

int rename(const char *from, const char *to)
{
    char old_path[PATH_MAX], new_path[PATH_MAX];
    if (fails_on_path("rename", absolute(from, old_path), absolute(to, new_path))) return -1;
    return REAL(rename)(from, to);
}

int unlink(const char *path)
{
    char space[PATH_MAX];
    const char *full = absolute(path, space);
    if (is_watched(full)) trace("unlink", full, "");
    return REAL(unlink)(path);
}

int flock(int file, int operation)
{
    int result;
    return fakes_locks(&result) ? result : REAL(flock)(file, operation);
}

int fcntl(int file, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    int result;
    const bool locks = command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
                       command == F_OFD_SETLKW;
    return locks && fakes_locks(&result) ? result : REAL(fcntl)(file, command, argument);
}

int fcntl64(int file, int command, ...) __attribute__((alias("fcntl")));

FILE *fopen(const char *path, const char *mode)
{
    char *host = getenv("FAULT_HOST");
    if (host && strcmp(path, "/proc/sys/kernel/random/boot_id") == 0)
        return fmemopen(host, strlen(host), "r");
    return REAL(fopen)(path, mode);
}

FILE *fopen64(const char *path, const char *mode)
{
    return fopen(path, mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
