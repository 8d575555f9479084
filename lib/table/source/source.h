/* An open partition and the columns that it offers. The caller holds the HDF5 lock to open and
 * close one; in between, any thread may read the structure. */
#ifndef SF_TABLE_SOURCE_SOURCE_H
#define SF_TABLE_SOURCE_SOURCE_H

#include "core/dictionary.h"
#include "table/cube/axes.h"
#include "table/source/file.h"
#include "table/source/request.h"

typedef struct {
    const sf_dataset *dataset;
    const sf_member *member; /* null if there is an obstacle */
    size_t offset;           /* in a row of the dataset */
    size_t mask_offset;      /* likewise, or SF_NOT_FOUND */
    const char *obstacle;    /* why it cannot be read, or null */
    bool is_nested;          /* it lies in a subgroup */
    bool is_aside;           /* it is a variable that does not belong to the cube */
} sf_field;

typedef struct {
    sf_input_file file;
    sf_axes cube;     /* it has no names unless the table is one */
    sf_strings aside; /* the variables that do not belong to it */
    sf_dataset *datasets;
    size_t dataset_count;
    sf_strings names;    /* of the fields, in the table's order */
    sf_dictionary index; /* of the same, composed */
    sf_field *fields;
    sf_strings groups;    /* that lie among the datasets, and are no part of the table */
    sf_strings obstacles; /* those of the fields that are no dataset's or member's */
} sf_source;

sf_status sf_source_open(const char *path, const sf_source_request *request, sf_source **source,
                         sf_error *error);

/* Accepts null. */
void sf_source_close(sf_source *source);

/* The field of that name in any Unicode form, or null. */
const sf_field *sf_source_find(const sf_source *source, const char *name);

#endif
