/* Expressions over a table of four rows, whose columns are in formulas.c. */
#ifndef SF_TESTS_FORMULAS_H
#define SF_TESTS_FORMULAS_H

#include "rows/expression/evaluator.h"

/* No formulas yet. The caller destroys them. */
sf_formulas *sample_formulas(void);

/* The four results, as in "1.5 NA Bern 9007199254740993". A ? follows one that is undefined, and a
 * ~ one that was rounded. For a mistake it is the message, " @", and the excerpt from the caret on.
 * It is valid until the next call. */
const char *outcome_of(const char *expression);

#endif
