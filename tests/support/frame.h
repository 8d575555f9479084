/* A table in memory, and HDF5 partitions of it in many layouts. It shares no code with the
 * program's own writer. Everything returned, types included, lasts until the test ends. */
#ifndef SF_TESTS_FRAME_H
#define SF_TESTS_FRAME_H

#include <hdf5.h>
#include <stdbool.h>

#include "support/scratch.h"

typedef struct {
    const char *name;
    double *values;
    hid_t type;               /* in the file */
    const char *const *words; /* of a text column: the values index them, and NaN is "" */
} frame_column;

/* Starts as {.rows = …}. */
typedef struct {
    size_t rows, count;
    frame_column *columns;
} frame;

/* Each adds a column and returns its values, all 0. The first is stored as float64. */
double *frame_add(frame *table, const char *name);
double *frame_add_typed(frame *table, const char *name, hid_t type);
double *frame_add_text(frame *table, const char *name, hid_t type, const char *const *words);
void frame_add_values(frame *table, const char *name, const double *values);

double *frame_values(const frame *table, const char *name);

/* Shares the values. */
frame frame_slice(const frame *table, size_t begin, size_t end);

typedef enum {
    AS_COLUMNS,
    AS_MATRIX,         /* X, of the first column's type, with the attribute `columns` */
    AS_UNNAMED_MATRIX, /* the same without */
    AS_COMPOUND        /* named rows */
} frame_form;

typedef struct {
    size_t chunk_rows, chunk_width; /* contiguous if there are no rows; whole rows if no width */
    frame_form form;
    bool shuffle, gzip, checksum;
    bool reversed; /* the order of the columns */
} frame_layout;

void frame_write_as(const frame *table, const char *path, frame_layout layout);
void frame_write(const frame *table, const char *path);

/* Writes part-0.h5, part-1.h5… of unequal lengths. */
void frame_write_parts(const frame *table, size_t parts, frame_layout layout);

hid_t keep_type(hid_t type);
hid_t text_type(size_t size); /* or H5T_VARIABLE */
hid_t float16_type(void);
hid_t enum_type(hid_t base, const char *const *names, const double *values, size_t count);
hid_t boolean_type(void); /* as h5py writes it */

/* These change a partition that exists. `cells` are of `type`. */
void add_dataset(const char *path, const char *name, hid_t type, const void *cells, size_t rows);
void add_attribute(const char *path, const char *dataset, const char *name, hid_t type,
                   const void *cell);

/* All `rows` of a dataset, converted to `type`; and its stored type. */
void *read_dataset(const char *path, const char *name, hid_t type, size_t rows);
hid_t dataset_type(const char *path, const char *name);

#endif
