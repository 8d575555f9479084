/* Cell Ranger stores a sparse matrix of features by barcodes, a barcode at a time. Since version 3
 * it lies in /matrix, with the ids in features/id. Before, each genome had a group, with `genes`.
 */
#include <stdlib.h>
#include <string.h>

#include "store/hdf.h"
#include "table/dataset/opening.h"
#include "table/dataset/parts.h"
#include "table/foreign/data_frame.h"
#include "table/sparse/matrix.h"

/* Beside the matrix, tools that refine it add a few groups of their own. */
enum { MOST_ROOT_LINKS = 8 };

static bool has(hid_t group, const char *link)
{
    return H5Lexists(group, link, H5P_DEFAULT) > 0;
}

static bool is_matrix(hid_t group)
{
    return has(group, "barcodes") && has(group, "indptr") &&
           (has(group, "genes") || has(group, "features"));
}

/* The one matrix in a root group that holds nothing but groups; or a negative id. */
static hid_t open_only_matrix(hid_t root)
{
    char path[sizeof "/a"] = "";
    H5G_info_t info;
    H5Iget_name(root, path, sizeof path);
    if (strcmp(path, "/") != 0 || H5Gget_info(root, &info) < 0 || info.nlinks > MOST_ROOT_LINKS)
        return H5I_INVALID_HID;
    hid_t found = H5I_INVALID_HID;
    for (hsize_t i = 0; i < info.nlinks; i++) {
        const hid_t object = H5Oopen_by_idx(root, ".", H5_INDEX_NAME, H5_ITER_INC, i, H5P_DEFAULT);
        const bool is_group = sf_hdf_kind(object) == H5I_GROUP;
        const bool is_found = is_group && is_matrix(object);
        if (is_found && found < 0) {
            found = object;
            continue;
        }
        sf_hdf_close(object);
        if (is_group && !is_found) continue;
        sf_hdf_close(found);
        return H5I_INVALID_HID;
    }
    return found;
}

static hid_t open_matrix(hid_t group)
{
    return is_matrix(group) ? H5Gopen2(group, ".", H5P_DEFAULT) : open_only_matrix(group);
}

static bool owns(hid_t group)
{
    const hid_t matrix = open_matrix(group);
    sf_hdf_close(matrix);
    return matrix >= 0;
}

static bool has_shape(hid_t group, int64_t features, int64_t barcodes)
{
    sf_dataset shape = sf_dataset_open(group, "shape", "shape");
    char cells[2 * sizeof(int64_t)];
    bool agrees = !shape.obstacle && sf_dataset_is_vector(&shape) && shape.row_count == 2 &&
                  sf_storage_is_integer(shape.members->cell.storage) &&
                  sf_dataset_fetch(&shape, 0, 2, cells, &(sf_error){0}) == SF_OK;
    for (size_t i = 0; agrees && i < 2; i++)
        agrees = sf_cell_integer(shape.members->cell.storage, cells + i * shape.row_bytes) ==
                 (i == 0 ? features : barcodes);
    sf_dataset_clear(&shape);
    return agrees;
}

static sf_status lay_out(hid_t group, sf_layout *layout, sf_error *error)
{
    const hid_t matrix = open_matrix(group);
    const char *id_path = has(matrix, "features") ? "features/id" : "genes";
    sf_dataset ids = sf_dataset_open(matrix, id_path, id_path);
    const sf_dataset barcodes = sf_dataset_open(matrix, "barcodes", "barcodes");
    const sf_sparse_shape shape = {(int64_t)sf_min((size_t)barcodes.row_count, SF_MAX_ROWS + 1),
                                   ids.row_count, false};
    sf_dataset counts = sf_sparse_open(matrix, "matrix", shape);
    sf_matrix_name_columns(&counts, &ids);
    if (!has_shape(matrix, ids.row_count, barcodes.row_count))
        sf_dataset_obstruct(&counts,
                            "its dataset shape is not the number of features and barcodes");
    sf_layout_add(layout, barcodes);
    sf_strings_add(&layout->aside, barcodes.name);
    sf_layout_add(layout, counts);
    sf_dataset_clear(&ids);
    sf_hdf_close(matrix);
    return error->status;
}

const sf_convention sf_from_10x = {.owns = owns, .lay_out = lay_out, .parts_stand_alone = true};
