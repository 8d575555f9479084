/* Linear models side by side, as papers print them: a column for each, with the standard error
 * under each coefficient. It has no stars, since the scoreboard above it marks the best with one.
 * Nothing here is collective. */
#ifndef SF_SHOW_COMPARISON_H
#define SF_SHOW_COMPARISON_H

#include "core/dictionary.h"
#include "store/record.h"

/* Starts as {0}. */
typedef struct {
    sf_dictionary features;
    struct sf_compared_fit *fits;
    size_t count; /* also of those beyond the most that are printed */
} sf_comparison;

/* Adds each set of coefficients in /linear. */
void sf_comparison_add(sf_comparison *comparison, const char *label, const sf_record *results,
                       sf_error *error);

/* On standard output, if it has two fits or more. */
void sf_comparison_print(const sf_comparison *comparison);

void sf_comparison_clear(sf_comparison *comparison);

#endif
