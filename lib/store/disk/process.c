#include "store/disk/process.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/text.h"
#include "store/disk/files.h"

/* In /proc/PID/stat, the start is this many fields after the state; see proc(5). */
enum { START_FIELD = 19, MOST_BYTES = 4096 };

/* For the caller to free; empty if it cannot be read. */
static char *read_small_file(const char *path)
{
    void *text;
    size_t bytes;
    sf_file_read(path, MOST_BYTES, &text, &bytes, &(sf_error){0});
    return text ? text : sf_text_copy("");
}

/* In clock ticks since the boot; negative if there is no such process, or only its zombie. */
static long long start_of(long process)
{
    char *path = sf_format("/proc/%ld/stat", process), *status = read_small_file(path);
    const char *field = strrchr(status, ')'); /* the name before it may hold anything */
    if (field) field = strchr(field, ' ');
    if (field && strchr("ZX", field[1])) field = NULL;
    for (int i = 0; field && i < START_FIELD; i++) field = strchr(field + 1, ' ');
    const long long start = field ? strtoll(field, NULL, 10) : -1;
    free(status);
    free(path);
    return start;
}

/* How the description of any process of this running kernel opens. The caller frees it. */
static char *describe_boot(void)
{
    char *boot = read_small_file("/proc/sys/kernel/random/boot_id");
    char *opening = sf_format("boot %.*s\nprocess ", (int)strcspn(boot, "\n"), boot);
    free(boot);
    return opening;
}

char *sf_process_describe(void)
{
    const long process = getpid();
    char host[HOST_NAME_MAX + 1] = "", *opening = describe_boot();
    gethostname(host, sizeof host - 1);
    char *lines = sf_format("%s%ld %lld\nhost %s\n", opening, process, start_of(process), host);
    free(opening);
    return lines;
}

sf_process_state sf_process_find(const char *description)
{
    char *opening = describe_boot();
    sf_process_state state = SF_PROCESS_ELSEWHERE;
    if (strncmp(description, opening, strlen(opening)) == 0) {
        char *rest;
        const long process = strtol(description + strlen(opening), &rest, 10);
        const long long start = strtoll(rest, NULL, 10);
        if (start >= 0) state = start_of(process) == start ? SF_PROCESS_LIVES : SF_PROCESS_ENDED;
    }
    free(opening);
    return state;
}
