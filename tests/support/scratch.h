/* What one test of a job owns: a folder, memory, and a seeded stream of random numbers. */
#ifndef SF_TESTS_SCRATCH_H
#define SF_TESTS_SCRATCH_H

#include "core/error.h"
#include "support/check.h"

#define scratch_test(function)                                                                     \
    cmocka_unit_test_setup_teardown(function, scratch_enter, scratch_leave)
int scratch_enter(void **state);
int scratch_leave(void **state);

/* These last until the test ends, however it ends. */
void *scratch_keep(void *object, void (*destroy)(void *));
void *scratch_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
char *scratch_format(const char *format, ...) SF_PRINTF(1, 2);

/* Every test starts at the same place in the stream. */
double draw_uniform(void);
double draw_normal(void);
double draw_below(double limit); /* a whole number */

#endif
