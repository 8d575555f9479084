/* A checksum for a group of a record whose values cannot be judged on their face. Unlike a seal, it
 * outlasts h5repack and additions elsewhere in the file. Of a bulk array it covers the shape only.
 * Not collective. */
#ifndef SF_STORE_CHECKSUM_H
#define SF_STORE_CHECKSUM_H

#include "store/record.h"

/* Of all but a member `checksum`. */
uint64_t sf_checksum_of(const sf_record *group, uint64_t seed);

/* Adds the member `checksum`. */
void sf_checksum_add(sf_record *group);

/* The group at `path`, or null and SF_INVALID if it is not as it was. */
const sf_record *sf_checksum_get(const sf_record *parent, const char *path, sf_error *error);

#endif
