/* One HDF5 dataset as columns: what they are called, where they lie in a row, and how to get rows.
 * The caller holds the HDF5 lock. */
#ifndef SF_TABLE_DATASET_DATASET_H
#define SF_TABLE_DATASET_DATASET_H

#include "table/dataset/cells.h"
#include "table/dataset/coding.h"
#include "table/dataset/filters.h"
#include "table/stamps.h"
#include "table/storage/box.h"
#include "table/storage/conversion.h"

#define SF_MAX_ROWS (INT64_C(1) << 40)
enum { SF_MAX_COLUMNS = 100000, SF_MAX_LEVELS = 1 << 20, SF_MAX_ROW_BYTES = 64 << 20 };

/* `count` values of one type, side by side, in each element of a dataset: the whole of a plain
 * element, or one member of a compound. */
typedef struct {
    char *name; /* null for a plain element */
    sf_cell_type cell;
    sf_coding coding;
    size_t offset, count;
    size_t column_count;     /* that it gives in a whole row */
    sf_strings column_names; /* of those, or empty to name them after the member */
    size_t mask_offset;      /* of booleans that mark missing values, or SF_NOT_FOUND */
    bool is_hidden;          /* it is a mask or an index, and so no column */
    const char *obstacle;    /* why it cannot be read, or null */
} sf_member;

typedef enum {
    SF_ACCESS_DIRECT, /* any thread reads the one array in the file */
    SF_ACCESS_CHUNKS, /* HDF5 finds the chunks, and the thread reads and decodes them */
    SF_ACCESS_LIBRARY /* HDF5 or the assembler does it all */
} sf_access;

typedef struct sf_dataset sf_dataset;
typedef struct sf_window_workspace sf_window_workspace;

/* Makes the rows of a dataset that one H5Dread does not give. */
typedef struct {
    sf_status (*check)(const sf_dataset *dataset, size_t offset, sf_error *error);
    sf_status (*fetch)(const sf_dataset *dataset, int64_t first, size_t count, char *rows,
                       sf_error *error);
    void (*destroy)(void *state);

    /* The rest is called on any thread, without the lock. An assembler needs only one of `view`,
     * `load` and `fetch`, and a window uses the first of those that it has. */

    /* As sf_elements_load. */
    sf_status (*load)(const sf_dataset *dataset, const sf_box *box, sf_window_workspace *workspace,
                      sf_texts *texts, void *elements, sf_error *error);

    /* As sf_window_read and sf_window_bytes. `*cursor` is the window's, and starts as null. */
    const char *(*view)(const sf_dataset *dataset, void **cursor, sf_window_workspace *workspace,
                        int64_t first, size_t *count, sf_error *error);
    size_t (*view_bytes)(const sf_dataset *dataset);
    void (*close_view)(void *cursor); /* unless it is still null */
} sf_assembler;

struct sf_dataset {
    char *name, *obstacle;
    hid_t id, memory_type, file;
    int rank;
    bool transposed; /* rows run along its second dimension */
    int64_t row_count;
    size_t width; /* elements in a row */
    size_t element_bytes, row_bytes;
    sf_member *members;
    size_t member_count;
    char *fill;       /* one element: HDF5's fill value, if the writer set one; else null */
    sf_strings files; /* that hold it, to which links may have led */
    uint64_t stamp;   /* of their sizes and modification times */

    /* As the file stores it, whatever is made of its rows. */
    int stored_rank;
    hsize_t shape[H5S_MAX_RANK], chunk[H5S_MAX_RANK]; /* the second is zeros unless it is chunked */
    size_t stored_bytes, total_bytes;                 /* of an element and of all, unfiltered */
    bool is_filtered, has_plain_edges; /* the second: chunks that overhang are not filtered */
    sf_pipeline pipeline;
    sf_conversion conversion;

    sf_access access;
    const sf_open_file *open_file;
    size_t file_offset;
    size_t chunk_rows, chunk_width; /* 0 unless it is stored in filtered chunks */
    bool is_virtual;
    const sf_assembler *assembler; /* or null */
    void *state;                   /* the assembler's */
};

/* Takes over `id`. The first step of sf_dataset_describe_array: it leaves the sources of a virtual
 * dataset unknown, and so its rows cannot be fetched yet. */
sf_dataset sf_dataset_describe_storage(hid_t id, const char *name);

/* Rows of `width` cells that `assembler` makes. Takes over `cell` and `state`. */
sf_dataset sf_dataset_assemble(const char *name, int64_t row_count, size_t width, sf_cell_type cell,
                               const sf_assembler *assembler, void *state);

void sf_dataset_clear(sf_dataset *dataset);

/* Keeps the first reason that it is given. */
void sf_dataset_obstruct(sf_dataset *dataset, const char *format, ...) SF_PRINTF(2, 3);

/* For a matrix: exchanges the roles of its two dimensions. */
void sf_dataset_transpose(sf_dataset *dataset);

/* Refuses the column at `offset` in a row, for faults that take too long to seek at each opening.
 */
sf_status sf_dataset_check(const sf_dataset *dataset, size_t offset, sf_error *error);

/* Fills rows[count][row_bytes], or [width][count] elements if it is transposed. Text of variable
 * length is for the caller to release with H5free_memory, after a failure too. */
sf_status sf_dataset_fetch(const sf_dataset *dataset, int64_t first, size_t count, char *rows,
                           sf_error *error);

/* The same for a box of a dataset that has no assembler. The message gives only the cause. */
sf_status sf_dataset_fetch_box(const sf_dataset *dataset, const sf_box *box, char *elements,
                               sf_error *error);

/* The box that holds these rows. */
void sf_dataset_box_of_rows(const sf_dataset *dataset, int64_t first, size_t count, sf_box *box);

/* Puts "cannot read the dataset NAME from row N" before the recorded message, if there is one. */
sf_status sf_dataset_blame(const sf_dataset *dataset, int64_t row, sf_error *error);

#endif
