/* Arrays whose first axis is the groups, and whose rows stay with the ranks that made them until a
 * file is written: in memory, or in a scratch file. Or they are made only then. A row is of 8-byte
 * words. */
#ifndef SF_STAGE_KEYED_SHARED_ARRAY_H
#define SF_STAGE_KEYED_SHARED_ARRAY_H

#include "runtime/team.h"
#include "store/record.h"

/* Of one group's part of an array. Rank 0 is one number. */
typedef struct {
    const char *path;    /* in the task's group of the results */
    sf_record_kind kind; /* SF_DOUBLES or SF_INTEGERS */
    size_t rank, shape[SF_MAX_RANK - 1];
} sf_row_form;

size_t sf_row_form_words(const sf_row_form *form);

typedef struct sf_shared_array sf_shared_array;

/* Not collective. With a `scratch_folder`, which it borrows, the rows wait there and not in memory.
 */
sf_shared_array *sf_shared_array_create(const sf_team *team, sf_row_form form,
                                        const char *scratch_folder);

/* Collective. Records that hold the array keep it alive. Accepts null. */
void sf_shared_array_release(sf_shared_array *array);

/* Not collective. Takes over `count` rows from row `first`, which come after all that this rank has
 * added. Each row is added on one rank. */
sf_status sf_shared_array_add(sf_shared_array *array, size_t first, size_t count, void *rows,
                              sf_error *error);

/* Makes rows of some arrays when they are asked for. It is the first member of its provider's own
 * structure. Neither function is collective. */
typedef struct sf_row_source {
    /* They are valid until the next call. */
    const void *(*rows)(struct sf_row_source *source, size_t index, size_t first, size_t count);
    void (*destroy)(struct sf_row_source *source);
    size_t holders;
} sf_row_source;

/* Not collective. Accepts null. */
void sf_row_source_release(sf_row_source *source);

/* As sf_shared_array_add, for the last rows. They are those of the source's array `index`. */
void sf_shared_array_add_source(sf_shared_array *array, size_t first, size_t count,
                                sf_row_source *source, size_t index);

/* Collective. Puts its first `count` rows at its path in `group`, for results or a checkpoint. A
 * large array goes there as a bulk array. */
void sf_shared_array_put(sf_shared_array *array, size_t count, sf_record *group);

/* Collective. Starts a new array with the `count` rows that were put in `group`. */
sf_status sf_shared_array_restore(sf_shared_array *array, const sf_record *group, size_t count,
                                  sf_error *error);

/* Collective. For a state that is saved as it lies in memory. `rows` are this rank's `own_count`
 * from `own_first`, of `count` in all, and must stay as they are until the record is freed. */
void sf_shared_rows_lend(const sf_team *team, sf_row_form form, size_t count, size_t own_first,
                         size_t own_count, const void *rows, sf_record *group);

/* Collective. Checks that `group` has `count` rows of that form, and gives each rank those from
 * starts[rank] up to starts[rank + 1], some at a time. */
typedef void sf_rows_taker(void *context, size_t first, size_t count, const void *rows);
sf_status sf_shared_rows_scatter(const sf_team *team, sf_row_form form, size_t count,
                                 const sf_record *group, const size_t *starts, sf_rows_taker *take,
                                 void *context, sf_error *error);

#endif
