#include "support/scratch.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/bits.h"
#include "core/memory.h"
#include "core/text.h"

typedef struct {
    void *object;
    void (*destroy)(void *);
} possession;

static struct {
    char *folder;
    possession *possessions;
    size_t count;
    uint64_t draws;
} scratch;

int scratch_enter(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    scratch.folder = sf_format("%s/shardfit-XXXXXX", parent ? parent : P_tmpdir);
    scratch.draws = 0;
    return mkdtemp(scratch.folder) ? chdir(scratch.folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int scratch_leave(void **state)
{
    (void)state;
    for (; scratch.count > 0; scratch.count--) {
        const possession last = scratch.possessions[scratch.count - 1];
        last.destroy(last.object);
    }
    free(scratch.possessions);
    scratch.possessions = NULL;
    const int failed = chdir("/") || nftw(scratch.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(scratch.folder);
    return failed;
}

void *scratch_keep(void *object, void (*destroy)(void *))
{
    scratch.possessions = sf_grow(scratch.possessions, scratch.count, sizeof(possession));
    scratch.possessions[scratch.count++] = (possession){object, destroy};
    return object;
}

void *scratch_alloc(size_t count, size_t size)
{
    return scratch_keep(sf_alloc(count, size), free);
}

char *scratch_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    assert_true(length >= 0);
    return scratch_keep(text, free);
}

double draw_uniform(void)
{
    return sf_random_uniform(1, scratch.draws++);
}

double draw_normal(void)
{
    const double radius = sqrt(-2 * log(1 - draw_uniform()));
    return radius * cos(2 * M_PI * draw_uniform());
}

double draw_below(double limit)
{
    return floor(limit * draw_uniform());
}
