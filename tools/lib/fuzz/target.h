/* What libFuzzer calls. Each target runs in a folder that tools/fuzz has filled. */
#ifndef SF_FUZZING_TARGET_H
#define SF_FUZZING_TARGET_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Declares `own` as what the library gets when it calls `original`; see Fuzzing.cmake. */
#define STAND_IN(own, original) __typeof__(original)(own) __asm__("__wrap_" #original)

static inline _Noreturn void report(const char *finding, const sf_error *error)
{
    fprintf(stderr, "%s: status %d: %s\n", finding, error->status, error->message);
    abort();
}

/* Whatever the input, it is taken or it is refused. Clears the error. */
static inline void judge(sf_error *error)
{
    if (error->status && error->status != SF_INVALID) report("not a refusal", error);
    *error = (sf_error){0};
}

#endif
