#include "support/frame.h"

#include <math.h>
#include <string.h>

static hid_t made(hid_t id)
{
    assert_true(id >= 0);
    return id;
}

static void succeed(herr_t status)
{
    assert_true(status >= 0);
}

double *frame_add_text(frame *table, const char *name, hid_t type, const char *const *words)
{
    if ((table->count & (table->count - 1)) == 0) {
        frame_column *columns = scratch_alloc(2 * table->count + 1, sizeof *columns);
        for (size_t c = 0; c < table->count; c++) columns[c] = table->columns[c];
        table->columns = columns;
    }
    double *values = scratch_alloc(table->rows, sizeof *values);
    table->columns[table->count++] = (frame_column){name, values, type, words};
    return values;
}

double *frame_add_typed(frame *table, const char *name, hid_t type)
{
    return frame_add_text(table, name, type, NULL);
}

double *frame_add(frame *table, const char *name)
{
    return frame_add_typed(table, name, H5T_NATIVE_DOUBLE);
}

void frame_add_values(frame *table, const char *name, const double *values)
{
    memcpy(frame_add(table, name), values, table->rows * sizeof *values);
}

double *frame_values(const frame *table, const char *name)
{
    size_t c = 0;
    while (c + 1 < table->count && strcmp(table->columns[c].name, name) != 0) c++;
    assert_string_equal(table->columns[c].name, name);
    return table->columns[c].values;
}

frame frame_slice(const frame *table, size_t begin, size_t end)
{
    const frame slice = {end - begin, table->count,
                         scratch_alloc(2 * table->count, sizeof(frame_column))};
    for (size_t c = 0; c < table->count; c++) {
        slice.columns[c] = table->columns[c];
        slice.columns[c].values += begin;
    }
    return slice;
}

static void close_type(void *type)
{
    H5Tclose(*(hid_t *)type);
}

hid_t keep_type(hid_t type)
{
    hid_t *kept = scratch_alloc(1, sizeof *kept);
    *kept = made(type);
    scratch_keep(kept, close_type);
    return type;
}

hid_t text_type(size_t size)
{
    const hid_t type = keep_type(H5Tcopy(H5T_C_S1));
    succeed(H5Tset_size(type, size));
    succeed(H5Tset_cset(type, H5T_CSET_UTF8));
    if (size != H5T_VARIABLE) succeed(H5Tset_strpad(type, H5T_STR_NULLPAD));
    return type;
}

hid_t float16_type(void)
{
    const hid_t type = keep_type(H5Tcopy(H5T_IEEE_F32LE));
    succeed(H5Tset_fields(type, 15, 10, 5, 0, 10));
    succeed(H5Tset_size(type, 2));
    succeed(H5Tset_ebias(type, 15));
    return type;
}

/* HDF5 converts numbers neither to enums nor to bitfields, but does to the integers beneath. */
static char *number_cells(hid_t type, const double *values, size_t count)
{
    const H5T_class_t family = H5Tget_class(type);
    const hid_t number = family == H5T_ENUM       ? keep_type(H5Tget_super(type))
                         : family == H5T_BITFIELD ? H5T_NATIVE_UINT8
                                                  : type;
    char *cells = scratch_alloc(count, sizeof(long double));
    memcpy(cells, values, count * sizeof *values);
    succeed(H5Tconvert(H5T_NATIVE_DOUBLE, number, count, cells, NULL, H5P_DEFAULT));
    return cells;
}

hid_t enum_type(hid_t base, const char *const *names, const double *values, size_t count)
{
    const hid_t type = keep_type(H5Tenum_create(base));
    const char *cells = number_cells(base, values, count);
    for (size_t i = 0; i < count; i++)
        succeed(H5Tenum_insert(type, names[i], cells + i * H5Tget_size(base)));
    return type;
}

hid_t boolean_type(void)
{
    return enum_type(H5T_NATIVE_INT8, (const char *[]){"FALSE", "TRUE"}, (double[]){0, 1}, 2);
}

static char *text_cells(const frame_column *column, size_t rows)
{
    const size_t size = H5Tget_size(column->type);
    const bool variable = H5Tis_variable_str(column->type) > 0;
    char *cells = scratch_alloc(rows, size);
    if (H5Tget_strpad(column->type) == H5T_STR_SPACEPAD) memset(cells, ' ', rows * size);
    for (size_t r = 0; r < rows; r++) {
        const char *word = isnan(column->values[r]) ? "" : column->words[(size_t)column->values[r]];
        memcpy(cells + r * size, variable ? (const void *)&word : word,
               variable ? size : strnlen(word, size));
    }
    return cells;
}

static char *cells_of(const frame_column *column, size_t rows)
{
    return column->words ? text_cells(column, rows)
                         : number_cells(column->type, column->values, rows);
}

/* A `width` of 0 makes it 1-D. */
static void put_dataset(hid_t file, const char *name, hid_t type, const void *cells, size_t rows,
                        size_t width, frame_layout layout)
{
    const int rank = width ? 2 : 1;
    const hid_t space =
        made(H5Screate_simple(rank, (hsize_t[]){rows, width},
                              layout.chunk_rows ? (hsize_t[]){H5S_UNLIMITED, width} : NULL));
    const hid_t properties = made(H5Pcreate(H5P_DATASET_CREATE));
    const hsize_t chunk[] = {layout.chunk_rows, layout.chunk_width ? layout.chunk_width : width};
    if (layout.chunk_rows) succeed(H5Pset_chunk(properties, rank, chunk));
    if (layout.shuffle) succeed(H5Pset_shuffle(properties));
    if (layout.gzip) succeed(H5Pset_deflate(properties, 1));
    if (layout.checksum) succeed(H5Pset_fletcher32(properties));
    const hid_t id =
        made(H5Dcreate2(file, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT));
    if (rows) succeed(H5Dwrite(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells));
    H5Dclose(id);
    H5Pclose(properties);
    H5Sclose(space);
}

static void put_attribute(hid_t file, const char *dataset, const char *name, hid_t type,
                          const void *cells, size_t count)
{
    const hid_t space = made(H5Screate_simple(1, &(hsize_t){count}, NULL));
    const hid_t object = made(H5Oopen(file, dataset, H5P_DEFAULT));
    const hid_t id = made(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    succeed(H5Awrite(id, type, cells));
    H5Aclose(id);
    H5Oclose(object);
    H5Sclose(space);
}

/* As a matrix or a compound: both hold a row's cells side by side. */
static void put_rows(hid_t file, const frame *table, frame_layout layout)
{
    size_t row_bytes = 0, offset = 0;
    for (size_t c = 0; c < table->count; c++) row_bytes += H5Tget_size(table->columns[c].type);
    char *rows = scratch_alloc(table->rows, row_bytes);
    const char **names = (const char **)scratch_alloc(table->count, sizeof *names);
    const hid_t compound = keep_type(H5Tcreate(H5T_COMPOUND, row_bytes));
    for (size_t c = 0; c < table->count; c++) {
        const frame_column *column = &table->columns[layout.reversed ? table->count - 1 - c : c];
        const size_t size = H5Tget_size(column->type);
        const char *cells = cells_of(column, table->rows);
        for (size_t r = 0; r < table->rows; r++)
            memcpy(rows + r * row_bytes + offset, cells + r * size, size);
        names[c] = column->name;
        succeed(H5Tinsert(compound, column->name, offset, column->type));
        offset += size;
    }
    if (layout.form == AS_COMPOUND)
        put_dataset(file, "rows", compound, rows, table->rows, 0, layout);
    else
        put_dataset(file, "X", table->columns->type, rows, table->rows, table->count, layout);
    if (layout.form == AS_MATRIX)
        put_attribute(file, "X", "columns", text_type(H5T_VARIABLE), (const void *)names,
                      table->count);
}

void frame_write_as(const frame *table, const char *path, frame_layout layout)
{
    const hid_t file = made(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    if (layout.form != AS_COLUMNS) put_rows(file, table, layout);
    for (size_t c = 0; layout.form == AS_COLUMNS && c < table->count; c++) {
        const frame_column *column = &table->columns[c];
        put_dataset(file, column->name, column->type, cells_of(column, table->rows), table->rows, 0,
                    layout);
    }
    succeed(H5Fclose(file));
}

void frame_write(const frame *table, const char *path)
{
    frame_write_as(table, path, (frame_layout){0});
}

void frame_write_parts(const frame *table, size_t parts, frame_layout layout)
{
    for (size_t i = 0; i < parts; i++) {
        const frame part = frame_slice(table, table->rows * i * i / (parts * parts),
                                       table->rows * (i + 1) * (i + 1) / (parts * parts));
        frame_write_as(&part, scratch_format("part-%zu.h5", i), layout);
    }
}

void add_dataset(const char *path, const char *name, hid_t type, const void *cells, size_t rows)
{
    const hid_t file = made(H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT));
    put_dataset(file, name, type, cells, rows, 0, (frame_layout){0});
    succeed(H5Fclose(file));
}

void add_attribute(const char *path, const char *dataset, const char *name, hid_t type,
                   const void *cell)
{
    const hid_t file = made(H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT));
    put_attribute(file, dataset, name, type, cell, 1);
    succeed(H5Fclose(file));
}

void *read_dataset(const char *path, const char *name, hid_t type, size_t rows)
{
    const hid_t file = made(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
    const hid_t id = made(H5Dopen2(file, name, H5P_DEFAULT)), space = made(H5Dget_space(id));
    assert_int_equal(H5Sget_simple_extent_npoints(space), rows);
    void *cells = scratch_alloc(rows, H5Tget_size(type));
    succeed(H5Dread(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells));
    H5Sclose(space);
    H5Dclose(id);
    H5Fclose(file);
    return cells;
}

hid_t dataset_type(const char *path, const char *name)
{
    const hid_t file = made(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
    const hid_t id = made(H5Dopen2(file, name, H5P_DEFAULT)), type = keep_type(H5Dget_type(id));
    H5Dclose(id);
    H5Fclose(file);
    return type;
}
