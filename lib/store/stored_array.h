/* The datasets of a file as the arrays of a record. Nothing here is collective. */
#ifndef SF_STORE_STORED_ARRAY_H
#define SF_STORE_STORED_ARRAY_H

#include <hdf5.h>

#include "store/record.h"

typedef struct {
    size_t file_bytes;
    bool takes_any_type; /* also fixed texts and booleans; uint64 is read as its digits */
    bool stays;          /* in the file, even if it is not marked as bulk */
} sf_stored_array_rules;

/* Passes over a dataset that no record could have held. */
bool sf_stored_array_read(hid_t dataset, sf_stored_array_rules rules, sf_record *group,
                          const char *name);

/* A bulk array that another rank reads from its file. */
void sf_stored_array_mirror(const sf_record *form, sf_record *group, const char *name);

#endif
