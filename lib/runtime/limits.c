#include "runtime/limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/text.h"

/* 0, as Slurm writes it, and "max", which reads as 0, stand for no limit. */
static void lower(sf_memory_limit *limit, double bytes, const char *source)
{
    if (bytes > 0 && bytes < limit->bytes) *limit = (sf_memory_limit){bytes, source};
}

static double number_in_variable(const char *name)
{
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

/* Frees `path`. */
static FILE *open_made_path(char *path)
{
    FILE *stream = fopen(path, "re");
    free(path);
    return stream;
}

/* Looks at the group and at each one above it. Shortens `group`. */
static void lower_by_groups(sf_memory_limit *limit, const char *root, const char *mount,
                            char *group, const char *file)
{
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char text[32];
        FILE *stream =
            open_made_path(sf_format("%s/sys/fs/cgroup%s%s/%s", root, mount, group, file));
        if (!stream) continue;
        if (fgets(text, sizeof text, stream)) lower(limit, strtod(text, NULL), "its cgroup");
        fclose(stream);
    }
}

static void lower_by_cgroups(sf_memory_limit *limit, const char *root)
{
    static const char unified[] = "0::", legacy[] = ":memory:";
    FILE *stream = open_made_path(sf_format("%s/proc/self/cgroup", root));
    if (!stream) return;
    for (char line[4096]; fgets(line, sizeof line, stream);) {
        line[strcspn(line, "\n")] = '\0';
        char *controller = strstr(line, legacy);
        if (controller)
            lower_by_groups(limit, root, "/memory", controller + strlen(legacy),
                            "memory.limit_in_bytes");
        else if (strncmp(line, unified, strlen(unified)) == 0)
            lower_by_groups(limit, root, "", line + strlen(unified), "memory.max");
    }
    fclose(stream);
}

sf_memory_limit sf_memory_limit_of_host(const char *root)
{
    const double mebibyte = 1 << 20;
    sf_memory_limit limit = {(double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
                             "the machine"};
    lower(&limit, mebibyte * number_in_variable("SLURM_MEM_PER_NODE"), "Slurm's --mem");
    lower(&limit,
          mebibyte * number_in_variable("SLURM_MEM_PER_CPU") *
              number_in_variable("SLURM_CPUS_ON_NODE"),
          "Slurm's --mem-per-cpu");
    lower_by_cgroups(&limit, root);
    return limit;
}
