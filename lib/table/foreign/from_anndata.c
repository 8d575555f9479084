/* An AnnData file has a row for each observation. Its columns are those of the data frame `obs`,
 * and those of the matrix `X`, which the index of the data frame `var` names. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/dataset/opening.h"
#include "table/foreign/data_frame.h"
#include "table/source/attributes.h"
#include "table/sparse/matrix.h"

/* anndata 0.6 took its format from h5sparse. */
static const struct {
    const char *format, *shape;
} sparse_attributes[] = {{"encoding-type", "shape"}, {"h5sparse_format", "h5sparse_shape"}};

/* The attribute that holds the shape of a sparse matrix, or null if the group is none. */
static const char *find_sparse_form(hid_t group, bool *by_columns)
{
    for (size_t i = 0; i < SF_COUNT(sparse_attributes); i++) {
        *by_columns = sf_attribute_starts(group, sparse_attributes[i].format, "csc");
        if (*by_columns || sf_attribute_starts(group, sparse_attributes[i].format, "csr"))
            return sparse_attributes[i].shape;
    }
    return NULL;
}

static bool is_length(double number)
{
    return number >= 0 && number <= 0x1p53 && number == floor(number);
}

static sf_dataset open_sparse(hid_t group, const char *name)
{
    bool by_columns;
    const char *attribute = find_sparse_form(group, &by_columns);
    double *shape = NULL;
    size_t count = 0;
    sf_dataset matrix;
    if (attribute && sf_hdf_read_numbers(group, attribute, &shape, &count) && count == 2 &&
        is_length(shape[0]) && is_length(shape[1]))
        matrix = sf_sparse_open(
            group, name, (sf_sparse_shape){(int64_t)shape[0], (int64_t)shape[1], by_columns});
    else
        matrix = (sf_dataset){.name = sf_text_copy(name),
                              .obstacle = sf_text_copy("it is no CSR or CSC matrix with a shape")};
    free(shape);
    return matrix;
}

static void name_by_index(hid_t location, const char *var, sf_dataset *matrix)
{
    sf_dataset names = sf_data_frame_index(location, var);
    sf_matrix_name_columns(matrix, &names);
    sf_dataset_clear(&names);
}

/* `var` is the path of the data frame that names its columns, or null. */
static void add_matrix(hid_t location, const char *link, const char *name, const char *var,
                       sf_layout *layout)
{
    const hid_t group = H5Gopen2(location, link, H5P_DEFAULT);
    sf_dataset matrix =
        group < 0 ? sf_dataset_open(location, link, name) : open_sparse(group, name);
    sf_hdf_close(group);
    if (var) name_by_index(location, var, &matrix);
    sf_layout_add(layout, matrix);
}

/* Since anndata 0.12, a matrix that is None may be written as an array without a shape. */
static bool has_matrix(hid_t group)
{
    if (H5Lexists(group, "X", H5P_DEFAULT) <= 0) return false;
    const hid_t matrix = H5Oopen(group, "X", H5P_DEFAULT);
    const bool is_none = matrix >= 0 && sf_attribute_starts(matrix, "encoding-type", "null");
    sf_hdf_close(matrix);
    return !is_none;
}

static bool is_anndata(hid_t group)
{
    const bool is_marked = sf_attribute_starts(group, "encoding-type", "anndata");
    return sf_data_frame_exists(group, "obs") && sf_data_frame_exists(group, "var") &&
           (is_marked || has_matrix(group));
}

static bool is_raw(hid_t group)
{
    char path[PATH_MAX] = "";
    H5Iget_name(group, path, sizeof path);
    return strcmp(basename(path), "raw") == 0 && sf_data_frame_exists(group, "var") &&
           has_matrix(group);
}

static bool is_sparse(hid_t group)
{
    return find_sparse_form(group, &(bool){false}) != NULL;
}

/* Those that have a row for each observation. */
static void list_groups(hid_t anndata, sf_layout *layout)
{
    static const char *const names[] = {"layers", "obsm", "raw"};
    layout->groups_repeat_it = true;
    for (size_t i = 0; i < SF_COUNT(names); i++) {
        H5G_info_t info;
        const hid_t group = H5Gopen2(anndata, names[i], H5P_DEFAULT);
        if (group >= 0 && H5Gget_info(group, &info) >= 0 && info.nlinks > 0)
            sf_strings_add(&layout->groups, names[i]);
        sf_hdf_close(group);
    }
}

/* A sparse matrix by itself has the names of `var` if it is X or a layer. */
static void lay_out_sparse(hid_t group, sf_layout *layout)
{
    char path[PATH_MAX] = "";
    H5Iget_name(group, path, sizeof path);
    const char *name = basename(path);
    size_t stem = (size_t)(name - path);
    const size_t layers = strlen("/layers/");
    const bool is_layer = stem >= layers && strncmp(name - layers, "/layers/", layers) == 0;
    if (is_layer) stem -= layers - 1;
    char *var = sf_format("%.*svar", (int)stem, path);
    const bool is_named = (is_layer || strcmp(name, "X") == 0) && sf_data_frame_exists(group, var);
    add_matrix(group, ".", name, is_named ? var : NULL, layout);
    free(var);
}

static bool owns(hid_t group)
{
    return is_anndata(group) || is_raw(group) || is_sparse(group) ||
           (sf_attribute_starts(group, "encoding-type", "dataframe") &&
            sf_data_frame_exists(group, "."));
}

static sf_status lay_out(hid_t group, sf_layout *layout, sf_error *error)
{
    if (is_sparse(group)) {
        lay_out_sparse(group, layout);
        return SF_OK;
    }
    if (is_anndata(group)) {
        sf_data_frame_lay_out(group, "obs", layout, error);
        list_groups(group, layout);
    } else if (!is_raw(group)) {
        /* As a table of its own, it has its index as a column like the others. */
        sf_data_frame_lay_out(group, ".", layout, error);
        sf_strings_clear(&layout->aside);
        return error->status;
    }
    if (has_matrix(group)) add_matrix(group, "X", "X", "var", layout);
    if (has_matrix(group) && is_anndata(group)) layout->named_matrix = "X";
    return error->status;
}

/* Of a dense layer; a sparse one is a group. */
static bool names_columns(hid_t group, const char *path, sf_dataset *matrix)
{
    if (strstr(path, "layers/") != path || !is_anndata(group)) return false;
    name_by_index(group, "var", matrix);
    return true;
}

const sf_convention sf_from_anndata = {
    .owns = owns, .lay_out = lay_out, .parts_stand_alone = true, .names_columns = names_columns};
