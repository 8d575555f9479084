/* How the arrays of each stage make tidy tables. Nothing here is collective. */
#ifndef SF_SHOW_TIDY_FORMS_H
#define SF_SHOW_TIDY_FORMS_H

#include "show/tidy/table.h"

/* Adds axes and columns for the arrays of `group`. A table that has an axis already is grouped. */
typedef sf_status sf_tidy_builder(sf_tidy *table, const sf_record *group, sf_error *error);

enum { SF_MOST_FORM_AXES = 3, SF_MOST_FORM_SETS = 3 };

typedef struct {
    const char *path;  /* of the table, less any "groups/" */
    const char *group; /* of its arrays */
    const char *needs; /* a member of that group without which there is no such table; or null */

    /* Each has the dataset that names its places; or else, for places that count from 1, one whose
     * last dimension is as long. */
    struct {
        const char *name, *labels, *sized_as;
    } axes[SF_MOST_FORM_AXES];

    /* Lists of "DATASET" or "NAME=DATASET", each with the bits of the axes that they run along.
     * Datasets that the results lack are passed over. */
    struct {
        const char *list;
        unsigned axes;
    } sets[SF_MOST_FORM_SETS];

    /* The group of the intercepts, such as "path/", if they lead the last axis; or null. */
    const char *intercepts;

    sf_tidy_builder *build; /* in the place of the three above */
} sf_tidy_form;

extern const sf_tidy_form sf_tidy_forms[];
extern const size_t sf_tidy_form_count;

sf_tidy_builder sf_tidy_histogram;

#endif
