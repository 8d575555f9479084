#include "table/foreign/pandas_objects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/source/attributes.h"

/* Where NumPy puts the state of an array, and in that the cells. */
enum { STATE = 2, CELLS = 4 };

typedef struct {
    sf_dataset stored;
    sf_pickle cells;
} block;

bool sf_pandas_holds_objects(const sf_dataset *stored)
{
    return sf_attribute_starts(stored->id, "PSEUDOATOM", "object");
}

sf_pickle sf_pandas_read_objects(const sf_dataset *stored)
{
    sf_pickle pickle = {0};
    hvl_t bytes = {0};
    const hid_t type = H5Tvlen_create(H5T_NATIVE_UINT8);
    if (!stored->obstacle && stored->rank == 1 && stored->row_count == 1 &&
        H5Dread(stored->id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &bytes) >= 0 && bytes.p)
        pickle = sf_pickle_read(bytes.p, bytes.len);
    H5free_memory(bytes.p);
    sf_hdf_close(type);
    const sf_python *cells = sf_python_item(sf_python_item(pickle.value, STATE), CELLS);
    pickle.value = cells && cells->kind == SF_PY_SEQUENCE ? cells : NULL;
    return pickle;
}

/* Null on failure. */
static const sf_python *load(const sf_dataset *dataset, sf_error *error)
{
    block *self = dataset->state;
    if (!self->cells.newest) self->cells = sf_pandas_read_objects(&self->stored);
    const sf_python *cells = self->cells.value;
    if (cells && cells->count / dataset->width == (size_t)dataset->row_count &&
        cells->count % dataset->width == 0)
        return cells;
    sf_fail(error, SF_INVALID,
            "the pickle in %s is not an array of the table's length; save the "
            "table with format='table'",
            dataset->name);
    sf_hdf_check_reads(error);
    return NULL;
}

static bool is_missing(const sf_python *cell)
{
    return cell->kind == SF_PY_NONE || (cell->kind == SF_PY_FLOAT && isnan(cell->number)) ||
           (cell->kind == SF_PY_GLOBAL && strcmp(cell->text, "NA") == 0);
}

static sf_status check_column(const sf_dataset *dataset, size_t offset, sf_error *error)
{
    const sf_python *cells = load(dataset, error);
    for (size_t i = offset / dataset->element_bytes; cells && i < cells->count; i += dataset->width)
        if (cells->items[i]->kind != SF_PY_TEXT && !is_missing(cells->items[i]))
            return sf_fail(error, SF_INVALID,
                           "row %zu (from 0) holds a Python object that is not text; give the "
                           "column a type with astype(), or list it under [input] exclude",
                           i / dataset->width);
    return error->status;
}

static sf_status fetch_rows(const sf_dataset *dataset, int64_t first, size_t count, char *rows,
                            sf_error *error)
{
    const sf_python *cells = load(dataset, error);
    for (size_t i = 0; cells && i < count * dataset->width; i++) {
        const sf_python *cell = cells->items[(size_t)first * dataset->width + i];
        if (cell->kind == SF_PY_TEXT)
            sf_cell_put_text(rows + i * dataset->element_bytes, cell->text, strlen(cell->text));
    }
    return error->status;
}

static void destroy_block(void *state)
{
    block *self = state;
    sf_dataset_clear(&self->stored);
    sf_pickle_clear(&self->cells);
    free(self);
}

sf_dataset sf_pandas_object_columns(sf_dataset stored, int64_t row_count, size_t width)
{
    static const sf_assembler assembler = {
        .check = check_column, .fetch = fetch_rows, .destroy = destroy_block};
    sf_dataset dataset =
        sf_dataset_assemble(stored.name, row_count, width, sf_variable_text_type(), &assembler,
                            sf_copy(&(block){.stored = stored}, 1, sizeof(block)));
    dataset.stamp = stored.stamp;
    sf_strings_extend(&dataset.files, &stored.files);
    if (stored.obstacle) sf_dataset_obstruct(&dataset, "%s", stored.obstacle);
    return dataset;
}
