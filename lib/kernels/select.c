#include <strings.h>

#include "core/memory.h"
#include "kernels/sets.h"

static bool runs_anywhere(void)
{
    return true;
}

#ifdef __x86_64__
/* Every processor with these also has F16C, which not every compiler can ask about. */
static bool runs_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("bmi2");
}

static bool runs_avx512(void)
{
    return runs_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}
#endif

/* The best comes first. */
static const struct {
    const char *name;
    bool (*runs)(void);
    sf_kernels (*build)(void);
} sets[] = {
#ifdef __x86_64__
    {"avx512", runs_avx512, sf_kernels_avx512},
    {"avx2", runs_avx2, sf_kernels_avx2},
#endif
    {"portable", runs_anywhere, sf_kernels_portable},
};

sf_status sf_kernels_select(const char *name, sf_kernels *kernels, sf_error *error)
{
    const char *fault = "which is no kernel set of this build";
    for (size_t i = 0; i < SF_COUNT(sets); i++) {
        if (name && *name && strcasecmp(name, sets[i].name) != 0) continue;
        fault = "which this CPU cannot run";
        if (!sets[i].runs()) continue;
        *kernels = sets[i].build();
        kernels->name = sets[i].name;
        return SF_OK;
    }
    return sf_fail(
        error, SF_INVALID,
        "SHARDFIT_KERNELS is '%s', %s; unset it, or choose another of portable, avx2 and avx512",
        name, fault);
}
