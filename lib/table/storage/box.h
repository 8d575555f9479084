/* Rectangular parts of an array of any rank. The elements of a box lie densely in memory, with the
 * last dimension running fastest, as HDF5 stores them. */
#ifndef SF_TABLE_STORAGE_BOX_H
#define SF_TABLE_STORAGE_BOX_H

#include <hdf5.h>
#include <stdbool.h>

/* A box of rank 0 has one element. */
typedef struct {
    int rank;
    hsize_t start[H5S_MAX_RANK], count[H5S_MAX_RANK];
} sf_box;

size_t sf_box_size(const sf_box *box);

/* False if they share no element. */
bool sf_box_intersect(const sf_box *a, const sf_box *b, sf_box *common);

/* Selects the box in a dataspace of its rank. */
bool sf_box_select(const sf_box *box, hid_t space);

/* The runs of elements of `part` that are consecutive in two boxes which hold it. Between calls of
 * sf_runs_next, `from` and `to` are the places of a run's first element in those boxes. */
typedef struct {
    size_t from, to, length;

    int rank; /* of the dimensions that the runs step through */
    size_t index[H5S_MAX_RANK], count[H5S_MAX_RANK];
    size_t from_step[H5S_MAX_RANK], to_step[H5S_MAX_RANK];
} sf_runs;

/* Goes to the first run. `part` is not empty. */
void sf_runs_start(sf_runs *runs, const sf_box *part, const sf_box *from, const sf_box *to);

/* False after the last run. */
static inline bool sf_runs_next(sf_runs *runs)
{
    for (int d = runs->rank - 1; d >= 0; d--) {
        runs->from += runs->from_step[d];
        runs->to += runs->to_step[d];
        if (++runs->index[d] < runs->count[d]) return true;
        runs->from -= runs->count[d] * runs->from_step[d];
        runs->to -= runs->count[d] * runs->to_step[d];
        runs->index[d] = 0;
    }
    return false;
}

/* Copies `part` from the elements of one box to those of another. */
void sf_box_copy(const sf_box *part, size_t element_bytes, const sf_box *from, const char *source,
                 const sf_box *to, char *destination);

/* Where `part` starts among the elements of `box`, if they are consecutive there; else null. */
char *sf_box_place(const sf_box *part, size_t element_bytes, const sf_box *box, char *elements);

#endif
