/* What an iterated linear model will do, and its memory apart from the rows that it keeps if there
 * is room. Nothing here is collective. */
#ifndef SF_LINEAR_GLM_RESOURCES_H
#define SF_LINEAR_GLM_RESOURCES_H

#include "linear/glm/problem.h"

/* How many fits may be under way together. */
size_t sf_glm_fits_together(const sf_glm *glm);

/* The `memory` of its stage. */
double sf_glm_memory(const sf_context *context, const void *settings, size_t ranks);

/* Its `explain`. */
void sf_glm_explain(const sf_context *context, const void *settings);

#endif
