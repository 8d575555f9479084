/* The choice of a penalty, by the deviance of every solution on rows that it was not fitted to.
 * Nothing here is collective. */
#ifndef SF_LINEAR_GLM_CHOICE_H
#define SF_LINEAR_GLM_CHOICE_H

#include "linear/glm/rows/block_sums.h"
#include "linear/glm/steps/path.h"

/* Without folds, the validation rows are dealt into so many parts, for a standard error. */
enum { SF_HELD_OUT_PARTS = 10 };

typedef struct {
    const sf_glm_path *path;
    size_t samples;     /* the folds, or those parts */
    sf_block_sums sums; /* [samples][1 + penalties] the weight, and then the deviances */
} sf_choice;

sf_choice sf_choice_create(const sf_glm_path *path);
void sf_choice_free(sf_choice *choice); /* accepts {0} */

/* Takes the training batches if there are folds, and else those that are held out. All solutions
 * are scored under one `distribution`. Threads may call this at once. */
void sf_choice_fold(sf_choice *choice, sf_distribution distribution, const sf_glm_batch *batch,
                    sf_workspace *space);

/* In place of a pass: sets what it would find for a fold. `deviances` is [penalties]. */
void sf_choice_set(sf_choice *choice, size_t fold, double weight, const double *deviances);

/* The weighted mean deviance of a row, and its standard error between the samples. */
typedef struct {
    double mean, error;
} sf_path_score;

/* From the merged sums. */
sf_path_score sf_choice_score(const sf_choice *choice, size_t index);

/* The strongest penalty with the least score, or within a standard error of that. */
size_t sf_choice_index(const sf_choice *choice);

#endif
