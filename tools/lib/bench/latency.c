/* Preloaded into a program, this makes some files seem to lie on a parallel file system, where each
 * call waits for a server. It is steered by:
 *
 *   LATENCY_PATHS         a shell pattern for the absolute paths that it watches
 *   LATENCY_MICROSECONDS  what each call on one of them waits
 *   LATENCY_TRACE         a file that gains "RANK CALL PATH BYTES" for each such call */
#undef _FORTIFY_SOURCE /* it would define some of these functions inline */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static long number_in(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static void delay(const char *call, const char *path, long bytes)
{
    const char *pattern = getenv("LATENCY_PATHS"), *log = getenv("LATENCY_TRACE");
    char folder[PATH_MAX] = "", full[2 * PATH_MAX];
    if (*path != '/' && !getcwd(folder, sizeof folder)) return;
    snprintf(full, sizeof full, "%s%s%s", folder, *folder ? "/" : "", path);
    if (!pattern || fnmatch(pattern, full, 0) != 0) return;
    const int before = errno;
    if (log) {
        const int file = REAL(open)(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
        dprintf(file, "%ld\t%s\t%s\t%ld\n", number_in("PMI_RANK"), call, full, bytes);
        REAL(close)(file);
    }
    usleep((useconds_t)number_in("LATENCY_MICROSECONDS"));
    errno = before;
}

static void delay_on(const char *call, int file, long bytes)
{
    char link[32], target[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, target, sizeof target - 1) > 0) delay(call, target, bytes);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names */

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
    va_end(rest);
    delay("open", path, 0);
    return REAL(open)(path, flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int close(int file)
{
    delay_on("close", file, 0);
    return REAL(close)(file);
}

int access(const char *path, int mode)
{
    delay("access", path, 0);
    return REAL(access)(path, mode);
}

char *realpath(const char *path, char *resolved)
{
    delay("realpath", path, 0);
    return REAL(realpath)(path, resolved);
}

int stat(const char *path, struct stat *status)
{
    delay("stat", path, 0);
    return REAL(stat)(path, status);
}

int stat64(const char *path, struct stat64 *status)
{
    return stat(path, (struct stat *)status);
}

int lstat(const char *path, struct stat *status)
{
    delay("stat", path, 0);
    return REAL(lstat)(path, status);
}

int lstat64(const char *path, struct stat64 *status)
{
    return lstat(path, (struct stat *)status);
}

int fstat(int file, struct stat *status)
{
    delay_on("stat", file, 0);
    return REAL(fstat)(file, status);
}

int fstat64(int file, struct stat64 *status)
{
    return fstat(file, (struct stat *)status);
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *status)
{
    delay("stat", path, 0);
    return REAL(statx)(folder, path, flags, mask, status);
}

ssize_t read(int file, void *data, size_t bytes)
{
    delay_on("read", file, (long)bytes);
    return REAL(read)(file, data, bytes);
}

ssize_t pread(int file, void *data, size_t bytes, off_t offset)
{
    delay_on("read", file, (long)bytes);
    return REAL(pread)(file, data, bytes, offset);
}

ssize_t pread64(int file, void *data, size_t bytes, off64_t offset)
{
    return pread(file, data, bytes, offset);
}

int posix_fadvise(int file, off_t offset, off_t bytes, int advice)
{
    delay_on("advise", file, bytes);
    return REAL(posix_fadvise)(file, offset, bytes, advice);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
