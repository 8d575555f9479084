/* An input that starts with "CDF" is a netCDF-3 file, which is read as a plain table and as a cube.
 * After "HDF" come the lengths, the chunks and the order of a variable's dimensions. Such a
 * variable is written with the number of each cell, and every row of its cube must hold the right
 * one. */
#include <string.h>

#include "core/memory.h"
#include "store/disk/files.h"
#include "store/hdf.h"
#include "table/dataset/window.h"
#include "table/source/source.h"
#include "target.h"

enum { RANK = 4, MOST_ROWS = 1 << 14 };

static const char path[] = "cube.nc";

/* The dimensions are a, b, c and d. */
typedef struct {
    size_t length[RANK], stride[RANK]; /* of the cube, and of the variable's cells along it */
} geometry;

static size_t cell_of(const geometry *cube, size_t row)
{
    size_t cell = 0;
    for (size_t a = RANK; a-- > 0; row /= cube->length[a])
        cell += row % cube->length[a] * cube->stride[a];
    return cell;
}

/* Reads runs of rows from all over the column. `cube` is null if its cells are not known. */
static void read_column(const sf_dataset *dataset, const geometry *cube, sf_error *error)
{
    sf_window window = {0};
    sf_window_workspace workspace = {0};
    const size_t total = (size_t)dataset->row_count, gap = total / MOST_ROWS * 100;
    for (size_t first = 0, count; first < total; first += count + gap) {
        count = sf_min(total - first, 100);
        const char *rows =
            sf_window_read(&window, dataset, &workspace, (int64_t)first, &count, error);
        if (!rows) break;
        free(sf_copy(rows, count, dataset->row_bytes)); /* for the sanitizer to judge */
        for (size_t r = 0; cube && r < count; r++)
            if ((size_t)sf_cell_integer(SF_INT32, rows + 4 * r) != cell_of(cube, first + r))
                report("a row has the wrong cell", error);
    }
    sf_window_clear(&window);
    sf_window_workspace_clear(&workspace);
}

static void read_table(sf_source_request request, const geometry *cube)
{
    request.path = "/";
    request.patterns = (sf_strings){(char *[]){"*"}, 1};
    sf_error error = {0};
    sf_source *source;
    sf_source_open(path, &request, &source, &error);
    for (size_t i = 0; !error.status && i < source->dataset_count; i++) {
        const sf_dataset *dataset = &source->datasets[i];
        if (!dataset->obstacle && dataset->row_bytes > 0)
            read_column(dataset, strcmp(dataset->name, "v") == 0 ? cube : NULL, &error);
    }
    if (cube && error.status) report("a sound cube was refused", &error);
    judge(&error);
    sf_source_close(source);
}

/* Its dimensions are named by the letters of `names`. */
static void write_variable(hid_t file, const char *name, const char *names, const hsize_t *shape,
                           const hsize_t *chunk, bool compresses)
{
    const hsize_t rank = strlen(names);
    const hid_t space = H5Screate_simple((int)rank, shape, NULL);
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (chunk) H5Pset_chunk(creation, (int)rank, chunk);
    if (chunk && compresses) H5Pset_shuffle(creation);
    const hid_t dataset =
        H5Dcreate2(file, name, H5T_NATIVE_INT32, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    const size_t count = (size_t)H5Sget_simple_extent_npoints(space);
    int32_t *cells = sf_alloc(count, sizeof *cells);
    for (size_t i = 0; i < count; i++) cells[i] = (int32_t)i;
    H5Dwrite(dataset, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells);
    const hid_t letter = sf_hdf_text_type(1), axes = H5Screate_simple(1, &rank, NULL);
    const hid_t labels =
        H5Acreate2(dataset, "DIMENSION_LABELS", letter, axes, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(labels, letter, names);
    const hid_t ids[] = {labels, axes, letter, dataset, creation, space};
    for (size_t i = 0; i < SF_COUNT(ids); i++) sf_hdf_close(ids[i]);
    free(cells);
}

/* `data` has a byte of options, and then a length, a chunk and a place for each dimension. */
static geometry write_cube(const uint8_t *data)
{
    geometry cube = {0};
    char names[RANK + 1] = "abcd";
    const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    for (size_t a = 0; a < RANK; a++) {
        const char name[] = {(char)('a' + a), '\0'};
        cube.length[a] = data[1 + a] % 32U + 1;
        write_variable(file, name, name, &(hsize_t){cube.length[a]}, NULL, false);
        const size_t other = data[1 + 2 * RANK + a] % (a + 1);
        names[a] = names[other];
        names[other] = *name;
    }
    const size_t rank = *data % RANK + 1;
    hsize_t shape[RANK], chunk[RANK];
    names[rank] = '\0';
    for (size_t s = rank, stride = 1; s-- > 0; stride *= shape[s]) {
        shape[s] = cube.length[names[s] - 'a'];
        chunk[s] = sf_min(data[1 + RANK + s] % shape[s] + 2, shape[s]);
        cube.stride[names[s] - 'a'] = stride;
    }
    write_variable(file, "v", names, shape, *data & 4 ? chunk : NULL, *data & 8);
    H5Fclose(file);
    return cube;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sf_hdf_start();
    (void)remove(path);
    if (size > 3 && memcmp(data, "CDF", 3) == 0) {
        if (sf_file_write(path, false, data, size, &(sf_error){0})) return 0;
        read_table((sf_source_request){.may_choose = false}, NULL);
        read_table((sf_source_request){.may_choose = true}, NULL);
    } else if (size > 3 + (size_t)3 * RANK && memcmp(data, "HDF", 3) == 0) {
        const geometry cube = write_cube(data + 3);
        read_table((sf_source_request){.dimensions = {(char *[]){"a", "b", "c", "d"}, RANK}},
                   &cube);
    }
    return 0;
}
