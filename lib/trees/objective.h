/* What the trees minimise. A new objective is a row here and a gradient kernel. */
#ifndef SF_TREES_OBJECTIVE_H
#define SF_TREES_OBJECTIVE_H

#include "core/wide.h"
#include "kernels/kernels.h"

typedef struct {
    const char *name, *metric;
    sf_loss loss;
    bool has_two_classes; /* the kernel then sees the targets 0 and 1 */

    /* The best constant margin, from Σw and Σw·y. */
    double (*base_margin)(sf_wide weight, sf_wide target);

    /* The metric, from the kernel's Σw·loss and Σw. */
    double (*score)(sf_wide loss, sf_wide weight);

    /* From a margin to the scale of the target. */
    double (*response)(double margin);
} sf_objective;

extern const sf_objective sf_objectives[];

/* The name at `index`, or null past the last. */
const char *sf_objective_name(size_t index);

/* Null if there is none of that name. */
const sf_objective *sf_objective_find(const char *name);

#endif
