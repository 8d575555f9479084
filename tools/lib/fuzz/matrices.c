/* The input is a byte of options, a shape, and then the pointers and the entries of a sparse
 * matrix, which is written as anndata would. A damaged one must be refused, and a sound one must
 * give the sums of its entries, each cell once and each column in the order of its rows. */
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/source/source.h"
#include "table/sparse/matrix.h"
#include "target.h"

enum { HEAD = 3, SIDE = 16, MOST_ENTRIES = 512 };

static const char path[] = "cells.h5ad";

typedef struct {
    unsigned options;
    bool by_columns;
    size_t lines, across, count;
    int64_t pointers[SIDE + 1], indices[MOST_ENTRIES], values[MOST_ENTRIES];
} matrix;

/* The steps between pointers are the bytes, and small ones keep most inputs sound. */
static bool decode(const uint8_t *data, size_t size, matrix *self)
{
    if (size < HEAD) return false;
    *self = (matrix){*data, *data & 1, data[1] % SIDE + 1U, .across = data[2] % SIDE + 1U};
    if (size < HEAD + self->lines) return false;
    const uint8_t *steps = data + HEAD, *entries = steps + self->lines;
    self->count = sf_min((size - HEAD - self->lines) / 2, MOST_ENTRIES);
    for (size_t i = 0; i < self->lines; i++)
        self->pointers[i + 1] = self->pointers[i] + (int8_t)steps[i] / 8;
    if (!(self->options & 2)) self->pointers[self->lines] = (int64_t)self->count;
    for (size_t i = 0; i < self->count; i++) {
        const uint8_t index = entries[2 * i];
        self->indices[i] = index < 240 ? (int64_t)(index % self->across) : 2L * (index - 244);
        self->values[i] = entries[2 * i + 1] - 128L;
    }
    return true;
}

/* Returns whether it is sound. */
static bool make_dense(const matrix *self, double cells[SIDE][SIDE])
{
    if (self->pointers[self->lines] != (int64_t)self->count) return false;
    for (size_t line = 0; line < self->lines; line++)
        if (self->pointers[line] > self->pointers[line + 1]) return false;
    for (size_t line = 0; line < self->lines; line++) {
        for (int64_t i = self->pointers[line]; i < self->pointers[line + 1]; i++) {
            const size_t index = (size_t)self->indices[i];
            if (index >= self->across) return false;
            *(self->by_columns ? &cells[index][line] : &cells[line][index]) +=
                (double)self->values[i];
        }
    }
    return true;
}

static void write_array(hid_t group, const char *name, hid_t type, const int64_t *items,
                        hsize_t count, hsize_t chunk)
{
    const hid_t space = H5Screate_simple(1, &count, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    if (chunk > 0 && chunk <= count) {
        H5Pset_chunk(creation, 1, &chunk);
        H5Pset_shuffle(creation);
    }
    const hid_t dataset = H5Dcreate2(group, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Dwrite(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, items);
    sf_hdf_close(dataset);
    sf_hdf_close(creation);
    sf_hdf_close(space);
}

static void write_matrix(const matrix *self)
{
    const hid_t integers[] = {H5T_STD_I32LE, H5T_STD_I64LE, H5T_STD_I16BE, H5T_STD_I64BE};
    const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t group = H5Gcreate2(file, "X", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t integer = integers[self->options >> 2 & 3];
    const hsize_t chunk = self->options >> 5;
    write_array(group, "data", self->options & 16 ? H5T_IEEE_F32LE : integer, self->values,
                self->count, chunk);
    write_array(group, "indices", integer, self->indices, self->count, 2 * chunk);
    write_array(group, "indptr", integer, self->pointers, self->lines + 1, chunk);
    sf_hdf_write_text(group, "encoding-type", self->by_columns ? "csc_matrix" : "csr_matrix");
    const uint64_t shape[] = {self->by_columns ? self->across : self->lines,
                              self->by_columns ? self->lines : self->across};
    const hid_t pair = H5Screate_simple(1, &(hsize_t){2}, NULL);
    const hid_t attribute =
        H5Acreate2(group, "shape", H5T_STD_I64LE, pair, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(attribute, H5T_NATIVE_UINT64, shape);
    sf_hdf_close(attribute);
    sf_hdf_close(pair);
    sf_hdf_close(group);
    H5Fclose(file);
}

/* The later rows are read first, as another thread might. */
static sf_status read_entries(const sf_dataset *dataset, sf_sparse_entries halves[2],
                              sf_error *error)
{
    sf_window_workspace workspace = {0};
    sf_sparse_cursor *cursor = sf_sparse_cursor_create(dataset);
    for (uint32_t c = 0; c < dataset->width; c++) {
        sf_sparse_cursor_use(cursor, c);
        sf_sparse_cursor_select(cursor, c, c);
    }
    const uint32_t rows = (uint32_t)dataset->row_count, middle = rows / 2;
    if (!sf_sparse_read(cursor, &workspace, middle, rows - middle, middle, &halves[1], error))
        sf_sparse_read(cursor, &workspace, 0, middle, 0, &halves[0], error);
    sf_sparse_cursor_destroy(cursor);
    sf_window_workspace_clear(&workspace);
    return error->status;
}

static void check_entries(const sf_sparse_entries halves[2], double cells[SIDE][SIDE])
{
    uint32_t next_rows[SIDE] = {0};
    for (size_t half = 0; half < 2; half++) {
        for (size_t i = 0; i < halves[half].count; i++) {
            const sf_sparse_entry entry = halves[half].items[i];
            if (entry.row < next_rows[entry.column])
                report("entries are out of order", &(sf_error){0});
            next_rows[entry.column] = entry.row + 1;
            cells[entry.row][entry.column] -= entry.value;
        }
    }
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++)
        if (cells[i / SIDE][i % SIDE] != 0) report("a cell has the wrong value", &(sf_error){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    matrix self;
    if (!decode(data, size, &self)) return 0;
    sf_hdf_start();
    write_matrix(&self);
    double cells[SIDE][SIDE] = {{0}};
    const bool is_sound = make_dense(&self, cells);
    sf_error error = {0};
    sf_source *source;
    sf_sparse_entries halves[2] = {{0}};
    if (sf_source_open(path, &(sf_source_request){.path = "/X"}, &source, &error) ||
        source->datasets->obstacle)
        report("the matrix was not opened", &error);
    const bool is_read = read_entries(source->datasets, halves, &error) == SF_OK;
    if (is_read != is_sound)
        report(is_sound ? "a sound matrix was refused" : "damage passed", &error);
    if (is_read) check_entries(halves, cells);
    judge(&error);
    free(halves[0].items);
    free(halves[1].items);
    sf_source_close(source);
    return 0;
}
