/* Measures what this machine can do at best, on all OpenMP threads, for tools/bench.
 *
 *   floor kernels        prints the kernel sets that this CPU runs, the best first
 *   floor read FILE...   prints the seconds that it takes to read them
 *   floor fma            prints floating-point operations a second
 *   floor histogram      prints updates a second, with rows and bins in the cache
 *
 * The last two are for the best kernel set, or for that in SHARDFIT_KERNELS. */
#include <fcntl.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/bits.h"
#include "core/memory.h"
#include "kernels/kernels.h"

enum { TRIALS = 10, READ_TRIALS = 3, READ_BYTES = 1 << 18 };

/* Enough vectors of sums to hide the latency of two FMA units, and few enough for the registers. */
enum { CHAINS = 12, WIDEST_VECTOR = 8, FMA_STEPS = 1 << 23 };

/* The bins and the rows fit a first-level cache of 32 KiB together. */
enum { WIDTH = 12, ROWS = 256, SWEEPS = 1 << 13 };

/* Does some work on one thread, and returns how much. */
typedef double work_function(const sf_kernels *kernels);

static inline __attribute__((always_inline)) double multiply_add(size_t lanes, bool fused)
{
    volatile double opaque = 0.5; /* so that the compiler can neither foresee nor drop the sums */
    const double half = opaque;
    double sums[CHAINS * WIDEST_VECTOR];
    for (size_t i = 0; i < CHAINS * lanes; i++) sums[i] = (double)i;
    for (size_t step = 0; step < FMA_STEPS; step++) {
#pragma GCC unroll 12
        for (size_t chain = 0; chain < CHAINS; chain++) {
            double *sum = sums + chain * lanes;
#pragma omp simd
            for (size_t i = 0; i < lanes; i++)
                sum[i] = fused ? fma(sum[i], half, half) : sum[i] * half + half;
        }
    }
    for (size_t i = 0; i < CHAINS * lanes; i++) opaque += sums[i];
    return 2.0 * FMA_STEPS * CHAINS * (double)lanes;
}

#ifdef __x86_64__
__attribute__((target("avx512f,prefer-vector-width=512"))) static double multiply_add_avx512(void)
{
    return multiply_add(8, true);
}

__attribute__((target("avx2,fma"))) static double multiply_add_avx2(void)
{
    return multiply_add(4, true);
}
#endif

static double do_arithmetic(const sf_kernels *kernels)
{
#ifdef __x86_64__
    if (strcmp(kernels->name, "avx512") == 0) return multiply_add_avx512();
    if (strcmp(kernels->name, "avx2") == 0) return multiply_add_avx2();
    return multiply_add(2, false);
#else
    (void)kernels;
    return multiply_add(2, true);
#endif
}

static double update_histograms(const sf_kernels *kernels)
{
    uint8_t cells[ROWS][WIDTH], lanes[WIDTH];
    for (size_t f = 0; f < WIDTH; f++) lanes[f] = (uint8_t)f;
    const uint8_t *rows[ROWS + SF_ROWS_AHEAD];
    uint64_t words[ROWS], bins[WIDTH * SF_BIN_STRIDE] = {0};
    for (size_t r = 0; r < ROWS; r++) {
        words[r] = r;
        for (size_t f = 0; f < WIDTH; f++) cells[r][f] = (uint8_t)sf_random(r, f);
    }
    for (size_t r = 0; r < SF_COUNT(rows); r++) rows[r] = cells[r % ROWS];
    for (size_t sweep = 0; sweep < SWEEPS; sweep++)
        kernels->histogram(SF_PACKED_BINS, (sf_staged_rows){rows, words}, ROWS, lanes, WIDTH, bins);
    return (double)SWEEPS * ROWS * WIDTH;
}

static double best_rate(work_function *work, const sf_kernels *kernels)
{
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start = omp_get_wtime();
        double amount = 0;
#pragma omp parallel reduction(+ : amount)
        amount += work(kernels);
        best = fmax(best, amount / (omp_get_wtime() - start));
    }
    return best;
}

static bool read_file(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    struct stat status = {0};
    bool whole = fstat(file, &status) == 0;
#pragma omp parallel reduction(&& : whole)
    {
        char *buffer = sf_alloc_aligned(READ_BYTES, 1);
#pragma omp for schedule(static)
        for (off_t offset = 0; offset < status.st_size; offset += READ_BYTES)
            whole = whole && pread(file, buffer, READ_BYTES, offset) > 0;
        free(buffer);
    }
    close(file);
    return whole;
}

static int time_reading(char **paths)
{
    double best = INFINITY;
    for (int trial = 0; trial < READ_TRIALS; trial++) {
        const double start = omp_get_wtime();
        for (char **path = paths; *path; path++) {
            if (read_file(*path)) continue;
            fprintf(stderr, "floor: cannot read %s\n", *path);
            return 1;
        }
        best = fmin(best, omp_get_wtime() - start);
    }
    printf("%g\n", best);
    return 0;
}

static void list_kernels(void)
{
    static const char *const names[] = {"avx512", "avx2", "portable"};
    for (size_t i = 0; i < SF_COUNT(names); i++) {
        sf_kernels kernels;
        if (!sf_kernels_select(names[i], &kernels, &(sf_error){0})) puts(names[i]);
    }
}

int main(int count, char **arguments)
{
    const char *command = count > 1 ? arguments[1] : "";
    sf_kernels best;
    if (sf_kernels_select(getenv("SHARDFIT_KERNELS"), &best, &(sf_error){0})) return 1;

    if (strcmp(command, "read") == 0) return time_reading(arguments + 2);
    if (strcmp(command, "kernels") == 0) {
        list_kernels();
    } else if (strcmp(command, "fma") == 0) {
        printf("%g\n", best_rate(do_arithmetic, &best));
    } else if (strcmp(command, "histogram") == 0) {
        printf("%g\n", best_rate(update_histograms, &best));
    } else {
        fputs("Usage: floor kernels | read FILE... | fma | histogram\n", stderr);
        return 2;
    }
    return 0;
}
