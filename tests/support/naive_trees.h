/* Gradient boosting by the book, in long double: every split is tried on the rows themselves, and
 * for a text column every set of levels. */
#ifndef SF_TESTS_NAIVE_TREES_H
#define SF_TESTS_NAIVE_TREES_H

#include "support/frame.h"

/* A numeric feature holds whole numbers from 0 and below this, or NaN. */
enum { NAIVE_VALUES = 12 };

typedef struct {
    bool logistic;
    int rounds, max_depth;
    double learning_rate, l1, l2, min_child_weight, min_gain;
} boost_options;

typedef struct {
    double *margins; /* [rows] */
    double *losses;  /* [rounds] */
    double gain;     /* of all splits */
    int depth;       /* of the deepest tree */
} naive_model;

/* The first column is the target, the second the weight, and the rest are features. */
naive_model boost_naively(const frame *table, boost_options options);

/* The weighted rmse or log loss. */
double loss_of(bool logistic, const double *margins, const double *targets, const double *weights,
               size_t rows);

#endif
