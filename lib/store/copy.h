/* Copies what is in one HDF5 file into another. Each returns false unless the copy is complete, as
 * it cannot be of references, which are addresses. Nothing here is collective. */
#ifndef SF_STORE_COPY_H
#define SF_STORE_COPY_H

#include <hdf5.h>
#include <stdbool.h>

typedef struct {
    hid_t from, to; /* the files */
    hid_t links;    /* properties of the new links */
} sf_copier;

/* These make a copy at `place`, without attributes: of a soft or external link; of a group, without
 * its members; of a dataset or a named type. */
bool sf_copy_link(const sf_copier *copier, const char *path, const H5L_info_t *link,
                  const char *place);
bool sf_copy_group(const sf_copier *copier, hid_t group, const char *place);
bool sf_copy_leaf(const sf_copier *copier, hid_t leaf, const char *place);

/* The comment, and all attributes but those that `to` has and `except`, which may be null. If `to`
 * is an invalid id, this tells whether there are none. */
bool sf_copy_attributes(hid_t from, hid_t to, const char *except);

#endif
