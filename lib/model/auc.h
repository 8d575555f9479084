/* The exact area under the ROC curve, for rows spread over the ranks. */
#ifndef SF_MODEL_AUC_H
#define SF_MODEL_AUC_H

#include "runtime/team.h"

typedef struct {
    uint64_t key;       /* of its score; see sf_key_of */
    int64_t weights[2]; /* as a negative and as a positive; all together fit 62 bits */
} sf_ranked_row;

/* The memory that a row takes: itself, and its copy while it is sorted or sent. */
enum { SF_AUC_ROW_BYTES = 2 * sizeof(sf_ranked_row) };

/* Collective. Frees `rows`. Ties count half. NaN unless both classes have weight. */
double sf_auc(const sf_team *team, sf_ranked_row *rows, size_t count);

#endif
