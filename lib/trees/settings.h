/* The sections [trees] and [search] of a job file. Nothing here is collective. */
#ifndef SF_TREES_SETTINGS_H
#define SF_TREES_SETTINGS_H

#include "model/objective.h"
#include "search/space.h"

enum { SF_MAX_LEAVES = 16384, SF_MAX_ROUNDS = 1000000 };

typedef enum { SF_DEVICE_CPU, SF_DEVICE_GPU } sf_device;

typedef enum { SF_SAMPLE_UNIFORMLY, SF_SAMPLE_BY_GRADIENT } sf_row_sampling;

typedef enum { SF_NO_PRESET = -1, SF_PRESET_ACCURATE } sf_preset_kind;

/* Each that XGBoost has too means the same. */
typedef struct {
    int objective;       /* an index into sf_objectives, or −1 to follow the target's type */
    sf_numbers alphas;   /* for quantile; they rise */
    double delta, power; /* for huber and tweedie */
    unsigned given_parameters; /* a bit for each loss whose setting the job gives */
    int64_t rounds, early_stopping, bins, seed;
    int64_t max_depth, max_leaves; /* 0 for no limit */
    int64_t random_cuts;           /* 0 to try every cut */
    double learning_rate, l1, min_gain, subsample, colsample;
    int sampling;                /* an sf_row_sampling */
    double l2, min_child_weight; /* NaN for `auto`; see trees/grow/defaults.h */
    double smoothing;            /* in rows; NaN for `auto`, which is none without a preset */
    unsigned metrics;            /* a bit for each sf_metric_name */
    sf_strings monotone;
    int device;              /* an sf_device */
    double validation_share; /* of every part of the table, or 0 if there is no such share */
    size_t folds;            /* or 0 */
    int64_t fold_seed;
    sf_search_space search;
    int preset;              /* an sf_preset_kind */
    unsigned left_to_preset; /* a bit for each sf_preset_key_name */
    size_t preset_folds;     /* that it makes for itself in a job without [validation], or 0 */
} sf_tree_settings;

extern const sf_setting_table sf_trees_section;

static inline bool sf_samples_by_gradient(const sf_tree_settings *settings)
{
    return settings->sampling == SF_SAMPLE_BY_GRADIENT && settings->subsample < 1;
}

/* The folds into which the rows are dealt, or 0. */
static inline size_t sf_tree_settings_dealt_folds(const sf_tree_settings *settings)
{
    return settings->folds > 0 ? settings->folds : settings->preset_folds;
}

/* A shallow copy with the least, or the greatest, of each value that the search may try. */
static inline sf_tree_settings sf_tree_settings_corner(const sf_tree_settings *settings,
                                                       bool greatest)
{
    sf_tree_settings corner = *settings;
    sf_search_apply_corner(&settings->search, greatest, &corner);
    return corner;
}

/* Of the setting that the loss takes, or null. */
static inline const char *sf_parameter_key(sf_loss loss)
{
    switch (loss) {
    case SF_LOSS_QUANTILE: return "alpha";
    case SF_LOSS_HUBER: return "delta";
    case SF_LOSS_TWEEDIE: return "power";
    default: return NULL;
    }
}

/* The setting that the loss takes. That of `gaussian` follows from its starting margins instead. */
static inline double sf_objective_parameter(const sf_objective *objective,
                                            const sf_tree_settings *settings)
{
    switch (objective->loss) {
    case SF_LOSS_ABSOLUTE: return 0.5;
    case SF_LOSS_QUANTILE: return *settings->alphas.items;
    case SF_LOSS_HUBER: return settings->delta;
    case SF_LOSS_TWEEDIE: return settings->power;
    default: return 0;
    }
}

/* For a model of several quantiles, and else null. */
static inline const double *sf_several_alphas(const sf_tree_settings *settings)
{
    return settings->alphas.count > 1 ? settings->alphas.items : NULL;
}

static inline size_t sf_tree_outputs(const sf_objective *objective, size_t class_count,
                                     const sf_tree_settings *settings)
{
    return sf_several_alphas(settings) ? settings->alphas.count
                                       : sf_objective_outputs(objective, class_count);
}

#endif
