/* The distinct questions that some splits ask of a row. Trees share most of theirs, so each is
 * answered once, for many rows at a time. Nothing here is collective. */
#ifndef SF_MODEL_TREES_CONDITIONS_H
#define SF_MODEL_TREES_CONDITIONS_H

#include "model/trees/tree.h"

enum { SF_MAX_CONDITIONS = 1 << 16 };

/* Conditions of one form on one column. They are numbered from `first`. */
typedef struct {
    uint32_t column, form, first, count;
} sf_condition_group;

typedef struct {
    size_t count, group_count;
    sf_condition_group *groups;
    uint8_t *limits;  /* [count] for those that compare */
    sf_bin_set *sets; /* in order, for the others */
} sf_conditions;

/* Of at most SF_MAX_CONDITIONS splits. Sets numbers[i] to the condition of splits[i]. */
sf_conditions sf_conditions_of(const sf_branch *const *splits, size_t count, uint16_t *numbers);
void sf_conditions_free(sf_conditions *conditions);

/* For at most SF_MASK_ROWS rows. Each of the `masks`, [count], gets the rows that go right. */
void sf_conditions_test(const sf_conditions *conditions, const sf_kernels *kernels,
                        sf_binned_rows rows, sf_row_mask *masks);

#endif
