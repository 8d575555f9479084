/* What import and generate write. */
#ifndef SF_TABLE_WRITE_STORED_H
#define SF_TABLE_WRITE_STORED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What stands for a missing cell in an int64 dataset that has `has_fill`. */
#define SF_INTEGER_FILL INT64_MIN

typedef enum {
    SF_STORED_INT64,
    SF_STORED_FLOAT64,
    SF_STORED_FLOAT32,
    SF_STORED_BOOLEAN, /* int8_t, 0 or 1 */
    SF_STORED_TEXT     /* `width` bytes, padded with zeros; an sf_stored_text if `width` is 0 */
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

typedef struct {
    uint32_t start, length; /* in the `texts` of its rows */
} sf_stored_text;

typedef struct {
    void *const *cells; /* for each dataset, row after row */
    size_t count;
    const char *texts; /* of variable length */
} sf_stored_rows;

/* The bytes that one row of the dataset takes in memory. */
static inline size_t sf_stored_row_bytes(const sf_stored_dataset *dataset)
{
    static const size_t sizes[] = {[SF_STORED_INT64] = sizeof(int64_t),
                                   [SF_STORED_FLOAT64] = sizeof(double),
                                   [SF_STORED_FLOAT32] = sizeof(float),
                                   [SF_STORED_BOOLEAN] = sizeof(int8_t),
                                   [SF_STORED_TEXT] = sizeof(sf_stored_text)};
    const size_t size = dataset->width ? dataset->width : sizes[dataset->type];
    return dataset->columns ? size * dataset->columns : size;
}

#endif
