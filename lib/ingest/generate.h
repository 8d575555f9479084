/* A synthetic table with a known model; docs/generating.md gives the formulas. */
#ifndef SF_INGEST_GENERATE_H
#define SF_INGEST_GENERATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

typedef struct {
    const char *folder;
    uint64_t row_count, seed;
    size_t column_count;
    size_t partition_count; /* 0: chosen by size */
    bool float32, nonlinear, binary;
} sf_generate_settings;

/* Writes the datasets X and y. Their bits do not depend on the partitions, threads or machine.
 * Not collective. */
sf_status sf_generate(const sf_generate_settings *settings, sf_error *error);

#endif
