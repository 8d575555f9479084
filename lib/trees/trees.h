/* /trees: gradient-boosted trees, grown from histograms. */
#ifndef SF_TREES_TREES_H
#define SF_TREES_TREES_H

#include "stage/stage.h"

enum { SF_MAX_DEPTH = 64, SF_MAX_LEAVES = 16384, SF_MAX_ROUNDS = 1000000, SF_MAX_CLASSES = 1024 };

typedef enum { SF_DEVICE_CPU, SF_DEVICE_GPU } sf_device;

/* Each means what XGBoost's setting means. */
typedef struct {
    int objective; /* an index into sf_objectives, or −1 to follow the target's type */
    double alpha, delta, power; /* for quantile, huber and tweedie */
    int64_t rounds, early_stopping, bins, seed;
    int64_t max_depth, max_leaves; /* 0 for no limit */
    double learning_rate, l1, min_gain, subsample, colsample;
    double l2, min_child_weight; /* NaN for `auto`; see trees/grow/defaults.h */
    unsigned metrics;            /* a bit for each sf_metric_name */
    sf_strings monotone;
    int device;              /* an sf_device */
    double validation_share; /* of every part of the table, or 0 if there is no such share */
} sf_tree_settings;

/* Its results are also a state that `restore` takes, so a finished model can gain rounds. */
extern const sf_stage_type sf_trees_stage;
extern const sf_model_type sf_trees_model_type;

#endif
