/* The forms in which one value can lie in memory after HDF5 has handed it over. */
#ifndef SF_TABLE_DATASET_CELLS_H
#define SF_TABLE_DATASET_CELLS_H

#include <float.h>
#include <hdf5.h>
#include <stdbool.h>

#include "core/text.h"
#include "kernels/storage.h"

/* What a column means. */
typedef enum { SF_NUMBER, SF_BOOLEAN, SF_TEXT } sf_kind;

typedef struct {
    sf_kind kind; /* text in integer storage is an enum */
    sf_storage storage;
    size_t size;
    double epsilon; /* the relative precision of the type in the file */
    bool space_padded;
    sf_strings member_names; /* of an enum */
    int64_t *member_values;
} sf_cell_type;

/* Describes an atomic HDF5 type, and returns a new HDF5 type that reads it into that form. The id
 * is negative if no column can have this type. */
hid_t sf_cell_type_of(hid_t stored, sf_cell_type *cell);
void sf_cell_type_clear(sf_cell_type *cell);

/* Text that is held by a pointer, as H5Dread gives it. */
sf_cell_type sf_variable_text_type(void);

/* Points such a cell to a copy of the text, which H5free_memory releases. */
void sf_cell_put_text(char *cell, const char *text, size_t length);

/* For numbers. The HDF5 type is the library's own: do not close it. */
hid_t sf_storage_type(sf_storage storage);

static inline bool sf_storage_is_integer(sf_storage storage)
{
    return storage <= SF_UINT64;
}

/* For numbers: the largest finite value of the type in the file, and the lowest. */
double sf_cell_highest(const sf_cell_type *cell);
double sf_cell_lowest(const sf_cell_type *cell);

/* Cells may have any alignment. */

/* For integer storage. A uint64 keeps its bits. */
int64_t sf_cell_integer(sf_storage storage, const char *cell);

/* For integer storage, with nothing lost. */
static inline long double sf_cell_exact(sf_storage storage, const char *cell)
{
    _Static_assert(LDBL_MANT_DIG >= 64, "a long double holds any integer");
    const int64_t bits = sf_cell_integer(storage, cell);
    return storage == SF_UINT64 ? (long double)(uint64_t)bits : (long double)bits;
}

/* For numbers: `count` cells that lie `stride` bytes apart. */
void sf_cells_to_doubles(sf_storage storage, const char *cells, size_t stride, size_t count,
                         double *values);

/* For text: the bytes, borrowed. Null for an enum value that has no name. */
const char *sf_cell_text(const sf_cell_type *type, const char *cell, size_t *length);

/* A number that a user typed, such as -999.9, as a type of that precision would hold it. */
double sf_as_stored(double typed, double epsilon);

#endif
