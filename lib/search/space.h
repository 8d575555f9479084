/* The section [search]: the values that some settings of one stage may take. A point of the space
 * has a coordinate from 0 to 1 for each such setting. Nothing here is collective. */
#ifndef SF_SEARCH_SPACE_H
#define SF_SEARCH_SPACE_H

#include "stage/setting.h"

enum { SF_MAX_TRIALS = 1000 };

typedef struct {
    const sf_setting *row;
    sf_strings choices; /* of a list, each in one spelling; none for a range */
    double low, high;   /* the least and the greatest number */
} sf_dimension;

/* Starts as {0}. */
typedef struct {
    int64_t trials, seed;
    const char *stage;
    sf_dimension *dimensions; /* in the order of the stage's settings */
    size_t count;
} sf_search_space;

/* What a stage offers to a search. */
typedef struct {
    const char *name;
    const sf_setting_table *section;
    const char *keys; /* a list of those that may vary; their values own no memory */
} sf_search_target;

/* Takes `trials`, `seed` or STAGE.KEY, whose text is a list or LOW .. HIGH. Empty text removes it.
 */
sf_status sf_search_set(sf_search_space *space, const sf_search_target *target, const char *key,
                        const char *text, sf_error *error);

/* As KEY=TEXT, in one spelling and order. */
sf_strings sf_search_describe(const sf_search_space *space);

void sf_search_clear(sf_search_space *space);

static inline bool sf_search_is_wanted(const sf_search_space *space)
{
    return space->trials > 0 || space->count > 0;
}

/* After the last setting of a space that has a dimension: settles the number of trials. */
sf_status sf_search_complete(sf_search_space *space, sf_error *error);

/* The number of combinations of the lists; infinite with a range. */
double sf_search_grid_size(const sf_search_space *space);

/* Sets a stage's `values` to those of a point, or of the least or the greatest corner. */
void sf_search_apply(const sf_search_space *space, const double *point, void *values);
void sf_search_apply_corner(const sf_search_space *space, bool greatest, void *values);

/* Such as "trees.max_depth=6, trees.l2=0.5", for the caller to free. */
char *sf_search_spell(const sf_search_space *space, const double *point);

/* The coordinate of the value that a stage's `values` have, or NaN if the dimension lacks it. */
double sf_dimension_locate(const sf_dimension *dimension, const void *values);

/* Its list or range, for the caller to free. */
char *sf_dimension_spell(const sf_dimension *dimension);

#endif
