/* How much memory the job may use on this host. Not collective. */
#ifndef SF_RUNTIME_LIMITS_H
#define SF_RUNTIME_LIMITS_H

typedef struct {
    double bytes;       /* for all the ranks here together */
    const char *source; /* for messages */
} sf_memory_limit;

/* The least of the machine's memory, Slurm's grant, and the limits of this process's cgroup and
 * those above it. /proc and /sys are looked for under `root`, which is "" for the real ones. */
sf_memory_limit sf_memory_limit_of_host(const char *root);

#endif
