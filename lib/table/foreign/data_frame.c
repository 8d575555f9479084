#include "table/foreign/data_frame.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/dataset/opening.h"
#include "table/dataset/parts.h"
#include "table/foreign/pandas.h"
#include "table/source/attributes.h"

static bool is_compound(hid_t dataset)
{
    const hid_t type = H5Dget_type(dataset);
    const bool compound = H5Tget_class(type) == H5T_COMPOUND;
    sf_hdf_close(type);
    return compound;
}

bool sf_data_frame_exists(hid_t location, const char *link)
{
    if (strcmp(link, ".") != 0 && H5Lexists(location, link, H5P_DEFAULT) <= 0) return false;
    const hid_t object = H5Oopen(location, link, H5P_DEFAULT);
    const H5I_type_t kind = sf_hdf_kind(object);
    const bool exists = (kind == H5I_GROUP && H5Aexists(object, "_index") > 0) ||
                        (kind == H5I_DATASET && is_compound(object));
    sf_hdf_close(object);
    return exists;
}

/* A plain array, or a group of values and a mask. */
static sf_dataset open_array(hid_t location, const char *link, const char *name)
{
    const hid_t group = H5Gopen2(location, link, H5P_DEFAULT);
    if (group < 0) return sf_dataset_open(location, link, name);
    char *encoding = sf_attribute_text(group, "encoding-type");
    const sf_dataset array =
        sf_attribute_starts(group, "encoding-type", "nullable-")
            ? sf_dataset_with_mask(name, sf_dataset_open(group, "values", name),
                                   sf_dataset_open(group, "mask", name))
            : (sf_dataset){.name = sf_text_copy(name),
                           .obstacle = sf_format("it has anndata's encoding '%.60s'", encoding)};
    free(encoding);
    sf_hdf_close(group);
    return array;
}

/* Takes over `categories`. */
static void apply_categories(sf_dataset *codes, sf_member *member, sf_dataset categories)
{
    sf_dataset_adopt_part(codes, &categories);
    const sf_member *item = sf_dataset_is_vector(&categories) ? categories.members : NULL;
    if (sf_pandas_read_categories(&categories, item, member) && item &&
        item->cell.storage == SF_FLOAT32)
        sf_pandas_name_float32(member);
    sf_dataset_clear(&categories);
}

/* In anndata 0.7, an attribute of the codes refers to their categories. */
static void follow_reference(sf_dataset *codes)
{
    hobj_ref_t reference;
    const hid_t attribute = H5Aopen(codes->id, "categories", H5P_DEFAULT);
    const hid_t space = H5Aget_space(attribute);
    const bool is_read = H5Sget_simple_extent_npoints(space) == 1 &&
                         H5Aread(attribute, H5T_STD_REF_OBJ, &reference) >= 0;
    const hid_t target =
        is_read ? H5Rdereference2(codes->id, H5P_DEFAULT, H5R_OBJECT, &reference) : H5I_INVALID_HID;
    if (sf_hdf_kind(target) == H5I_DATASET) {
        apply_categories(codes, codes->members, sf_dataset_describe(target, codes->name));
    } else {
        sf_dataset_obstruct(codes, "its reference to its categories leads nowhere");
        sf_hdf_close(target);
    }
    sf_hdf_close(space);
    sf_hdf_close(attribute);
}

static sf_dataset open_column(hid_t frame, const char *name)
{
    const hid_t group = H5Gopen2(frame, name, H5P_DEFAULT);
    const bool is_categorical =
        group >= 0 && sf_attribute_starts(group, "encoding-type", "categorical");
    sf_dataset column =
        is_categorical ? sf_dataset_open(group, "codes", name) : open_array(frame, name, name);
    if (!column.obstacle && !sf_dataset_is_vector(&column))
        sf_dataset_obstruct(&column, "it is no list of numbers, booleans or text");
    if (!column.obstacle && is_categorical)
        apply_categories(&column, column.members, open_array(group, "categories", name));
    else if (!column.obstacle && column.id > 0 && H5Aexists(column.id, "categories") > 0)
        follow_reference(&column);
    sf_hdf_close(group);
    return column;
}

/* The categories of a field lie among the file's unstructured annotations. */
static void lay_out_compound(hid_t location, const char *link, sf_layout *layout)
{
    sf_dataset frame = sf_dataset_open(location, link, link);
    for (size_t i = 1; i < frame.member_count; i++) {
        sf_member *field = &frame.members[i];
        char *path = sf_format("/uns/%s_categories", field->name);
        if (!field->obstacle && H5Lexists(location, path, H5P_DEFAULT) > 0)
            apply_categories(&frame, field, sf_dataset_open(location, path, field->name));
        free(path);
    }
    if (frame.member_count > 0) {
        frame.members->is_hidden = true;
        sf_dataset index = sf_data_frame_index(location, link);
        sf_strings_add(&layout->aside, index.name);
        sf_layout_add(layout, index);
    }
    sf_layout_add(layout, frame);
}

sf_status sf_data_frame_lay_out(hid_t location, const char *link, sf_layout *layout,
                                sf_error *error)
{
    const hid_t frame = H5Gopen2(location, link, H5P_DEFAULT);
    if (frame < 0) {
        lay_out_compound(location, link, layout);
        return SF_OK;
    }
    sf_strings names = {0};
    sf_hdf_read_texts(frame, "column-order", &names); /* an empty list is one of numbers */
    char *index = sf_attribute_text(frame, "_index");
    if (sf_strings_find(&names, index) == SF_NOT_FOUND) {
        sf_layout_add(layout, open_column(frame, index));
        sf_strings_add(&layout->aside, index);
    }
    if (names.count > SF_MAX_COLUMNS)
        sf_fail(error, SF_INVALID, "%s is over the limit of %d columns", link, SF_MAX_COLUMNS);
    for (size_t i = 0; i < names.count && !error->status; i++)
        sf_layout_add(layout, open_column(frame, names.items[i]));
    free(index);
    sf_strings_clear(&names);
    sf_hdf_close(frame);
    return error->status;
}

sf_dataset sf_data_frame_index(hid_t location, const char *link)
{
    const hid_t frame = H5Gopen2(location, link, H5P_DEFAULT);
    if (frame >= 0) {
        char *inner = sf_attribute_text(frame, "_index"), *name = sf_format("%s/%s", link, inner);
        const sf_dataset index = open_array(frame, inner, name);
        free(name);
        free(inner);
        sf_hdf_close(frame);
        return index;
    }
    char *name = sf_format("the index of %s", link);
    sf_dataset index = sf_dataset_open(location, link, name);
    for (size_t i = 1; i < index.member_count; i++) index.members[i].is_hidden = true;
    free(name);
    return index;
}

void sf_matrix_name_columns(sf_dataset *matrix, const sf_dataset *names)
{
    if (matrix->rank != 2 || matrix->member_count != 1 || matrix->members->count != 1)
        sf_dataset_obstruct(matrix, "it is no matrix");
    sf_dataset_adopt_part(matrix, names);
    if (matrix->rank != 2 || matrix->member_count != 1 || matrix->width > SF_MAX_COLUMNS) return;
    if (names->row_count != (int64_t)matrix->width)
        sf_dataset_obstruct(matrix, "it has %zu columns, but %s has %" PRId64 " names",
                            matrix->width, names->name, names->row_count);
    else if (names->member_count == 0 ||
             !sf_pandas_add_cells(names, names->members, &matrix->members->column_names))
        sf_dataset_obstruct(matrix, "the names of its columns in %s cannot be read", names->name);
}
