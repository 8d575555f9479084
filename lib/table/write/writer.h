/* Writes a table as a new folder of partitions, whole or absent. Nothing here is collective. */
#ifndef SF_TABLE_WRITE_WRITER_H
#define SF_TABLE_WRITE_WRITER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

/* Partitions are numbered with five digits. */
enum { SF_MAX_PARTITIONS = 100000 };

/* What stands for a missing cell in an int64 dataset that has `has_fill`. */
#define SF_INTEGER_FILL INT64_MIN

typedef enum {
    SF_STORED_INT64,
    SF_STORED_FLOAT64,
    SF_STORED_FLOAT32,
    SF_STORED_BOOLEAN, /* int8_t, 0 or 1 */
    SF_STORED_TEXT     /* `width` bytes, padded with zeros; a `char *` if `width` is 0 */
} sf_stored_type;

/* One contiguous dataset in the root group of every partition. */
typedef struct {
    const char *name;
    sf_stored_type type;
    size_t width;
    size_t columns;    /* of a 2-D dataset; 0 for a 1-D one */
    const char *units; /* the attribute of that name, or null */
    bool has_fill;
    const char *missing_words, *kept_words; /* the attributes of those names, or null */
} sf_stored_dataset;

typedef struct {
    const sf_stored_dataset *datasets; /* must outlive the writer */
    size_t dataset_count;
    uint64_t row_count;
    size_t partition_count; /* 0: chosen by size */
} sf_stored_table;

typedef struct sf_writer sf_writer;

/* The bytes that one row of the dataset takes in memory. */
size_t sf_stored_row_bytes(const sf_stored_dataset *dataset);

/* SF_INVALID unless `folder` is absent or empty, and its name stands for no other format. For
 * refusing before long preparations. */
sf_status sf_writer_check_folder(const char *folder, sf_error *error);

/* Starts a draft beside `folder`, in place of any that a killed writer left; null on failure. From
 * here on a signal to stop makes the next call fail, so that the draft is removed. */
sf_writer *sf_writer_start(const char *folder, const sf_stored_table *table, sf_error *error);

/* Adds the next rows. `cells[d]` holds those of dataset d, row after row. */
sf_status sf_writer_append(sf_writer *writer, void *const cells[], size_t row_count,
                           sf_error *error);

/* Publishes the folder and logs its size or, if `error` holds a failure, removes the draft.
 * Frees the writer either way, and accepts null. */
sf_status sf_writer_finish(sf_writer *writer, sf_error *error);

#endif
