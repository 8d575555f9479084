/* What the kernels take that walk finished trees, and explain them. */
#ifndef SF_KERNELS_WALK_TYPES_H
#define SF_KERNELS_WALK_TYPES_H

#include <stddef.h>
#include <stdint.h>

enum {
    SF_LABEL_RUN = 64, /* a column of bins is read so many rows at a time */
    SF_MASK_RUNS = 8,
    SF_MASK_ROWS = SF_MASK_RUNS * SF_LABEL_RUN,
    SF_MAX_STEPS = 511
};

/* A bit for each of SF_MASK_ROWS rows. Bit k of byte j is for row k·SF_LABEL_RUN + j, so that the
 * results of comparing bytes become bits without leaving their lane. */
typedef union {
    _Alignas(SF_LABEL_RUN) uint8_t bytes[SF_LABEL_RUN];
    uint64_t words[SF_LABEL_RUN / 8];
} sf_row_mask;

/* At most SF_MASK_ROWS rows of one column, which can be read up to a multiple of SF_LABEL_RUN. */
typedef struct {
    const uint8_t *bins;
    size_t count;
} sf_bin_column;

/* The k-th run of a column. One that the column lacks repeats the first. */
static inline const uint8_t *sf_bin_column_run(sf_bin_column column, size_t k)
{
    return column.bins + (k * SF_LABEL_RUN < column.count ? k * SF_LABEL_RUN : 0);
}

/* A split of a tree whose leaves are labelled 0, 1, 2… from left to right. Those below it have the
 * labels from `begin` up to `end`, and those on its right side start at `middle`. All four numbers
 * are times the size of a mask, which saves a third of a step's instructions. */
typedef struct {
    uint32_t condition; /* which mask has the rows that would go right */
    uint16_t begin, middle, end;
} sf_step;

/* The labels of SF_MASK_ROWS rows. */
typedef struct {
    _Alignas(sf_row_mask) uint8_t low[SF_MASK_ROWS];
    sf_row_mask high; /* the rows whose label is 256 more */
} sf_labels;

/* A split, for SHAP values. If only one of its sides is a leaf, that is the second. */
typedef struct {
    sf_row_mask rows[2]; /* that take each side, and took the path at its feature's splits above */
    double share;        /* the product of the cover ratios at those */
    double ratios[2];    /* of each side's cover to both */
    double values[2];    /* of the sides that are leaves */
    uint32_t below[2];   /* the splits of the others; 0 for a leaf */
    uint32_t feature;
} sf_shap_split;

/* A rule for integrals over [0, 1]. */
typedef struct {
    size_t count;
    double points[32], weights[32];
} sf_quadrature;

/* A number for each row of a run. */
typedef struct {
    _Alignas(64) double of[SF_LABEL_RUN];
} sf_run_values;

/* One tree, and one of the runs in its masks. */
typedef struct {
    const sf_shap_split *splits; /* the root comes first */
    const sf_quadrature *rule;
    size_t run;
    sf_run_values *credits; /* [features] */
} sf_shap_walk;

#endif
