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

/* Some of a column's cuts, in rising order, and by how much the bin rises at each. */
enum { SF_FEW_CUTS = 24 };
typedef struct {
    size_t count;
    double cuts[SF_FEW_CUTS];
    int64_t rises[SF_FEW_CUTS];
} sf_few_cuts;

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

/* A split of a tree whose leaves are labelled 0, 1, 2… from left to right. It is one word, since
 * loads limit the kernel. From the lowest bits, it has the first label below the split, the first
 * on its right side, and the first beyond, each as the offset of a mask; then which of the
 * conditions has the rows that would go right. */
typedef uint64_t sf_step;

enum { SF_STEP_CONDITION_SHIFT = 48 };

/* Its condition is still to be added. */
static inline sf_step sf_step_of(uint64_t begin, uint64_t middle, uint64_t end)
{
    return (begin | middle << 16 | end << 32) * sizeof(sf_row_mask);
}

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
