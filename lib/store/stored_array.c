#include "store/stored_array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/archive.h"
#include "store/hdf.h"

/* All of a scalar, or some rows. */
static bool read_rows(hid_t dataset, hid_t type, const sf_range *rows, void *values)
{
    if (!rows) return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    return sf_hdf_move_rows(dataset, type, (size_t)rows->begin, (size_t)(rows->end - rows->begin),
                            values, false);
}

/* Sets every one of `texts`, whatever the outcome. */
static bool read_texts(hid_t dataset, const sf_range *rows, size_t count, char **texts)
{
    const hid_t stored = H5Dget_type(dataset);
    const bool are_digits = H5Tget_class(stored) == H5T_INTEGER,
               are_pointers = H5Tis_variable_str(stored) > 0;
    const hid_t type = H5Tcopy(are_digits ? H5T_NATIVE_UINT64 : stored);
    const size_t width = H5Tget_size(type);
    char *cells = sf_alloc(count, width);
    const bool read = read_rows(dataset, type, rows, cells);
    for (size_t i = 0; i < count; i++) {
        char *pointer = read && are_pointers ? ((char **)cells)[i] : NULL;
        texts[i] = are_digits     ? sf_format("%" PRIu64, ((uint64_t *)cells)[i])
                   : are_pointers ? sf_text_copy(pointer ? pointer : "")
                                  : sf_allocated(strndup(cells + i * width, width));
        H5free_memory(pointer);
    }
    free(cells);
    sf_hdf_close(type);
    sf_hdf_close(stored);
    return read;
}

static bool read_values(hid_t dataset, sf_record_kind kind, const sf_range *rows, size_t count,
                        void *values)
{
    if (kind == SF_TEXTS) return read_texts(dataset, rows, count, values);
    return read_rows(dataset, kind == SF_DOUBLES ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64, rows,
                     values);
}

/* It stays open on rank 0 even if its file is replaced or removed. */
typedef struct {
    sf_bulk bulk;
    hid_t dataset; /* invalid on the other ranks */
    sf_record_kind kind;
    size_t width; /* of a row */
} stored_bulk;

static double *fetch_rows(sf_bulk *bulk, size_t first, size_t count, sf_error *error)
{
    const stored_bulk *stored = (stored_bulk *)bulk;
    const sf_range range = {(int64_t)first, (int64_t)(first + count)};
    double *rows = sf_alloc(count * stored->width, sizeof *rows);
    if (stored->dataset >= 0 &&
        !read_values(stored->dataset, stored->kind, &range, count * stored->width, rows))
        sf_hdf_fail(error, SF_FAILED, "cannot read a stored array");
    return rows;
}

static void close_bulk(sf_bulk *bulk)
{
    sf_hdf_close(((stored_bulk *)bulk)->dataset);
    free(bulk);
}

static void put_bulk(hid_t dataset, const sf_record *form, sf_record *group, const char *name)
{
    stored_bulk stored = {{fetch_rows, close_bulk, 0}, dataset, sf_record_element_kind(form), 1};
    for (size_t axis = 1; axis < form->rank; axis++) stored.width *= form->shape[axis];
    sf_record_put_bulk_array(group, name, stored.kind, form->rank, form->shape,
                             sf_copy(&stored, 1, sizeof stored));
}

void sf_stored_array_mirror(const sf_record *form, sf_record *group, const char *name)
{
    put_bulk(H5I_INVALID_HID, form, group, name);
}

/* SF_GROUP for a type that no array holds. */
static sf_record_kind kind_of(hid_t type, bool takes_any)
{
    switch (H5Tget_class(type)) {
    case H5T_FLOAT: return SF_DOUBLES;
    case H5T_INTEGER:
        return takes_any && H5Tget_size(type) == 8 && H5Tget_sign(type) == H5T_SGN_NONE
                   ? SF_TEXTS
                   : SF_INTEGERS;
    case H5T_ENUM: return takes_any ? SF_INTEGERS : SF_GROUP;
    case H5T_STRING: return takes_any || H5Tis_variable_str(type) > 0 ? SF_TEXTS : SF_GROUP;
    default: return SF_GROUP;
    }
}

/* Without values. Its kind is SF_GROUP if no array could be the dataset. */
static sf_record form_of(hid_t dataset, sf_stored_array_rules rules)
{
    const hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    hsize_t extent[H5S_MAX_RANK] = {0};
    const int rank = H5Sget_simple_extent_dims(space, extent, NULL);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    /* The last holds even if h5repack compressed it. */
    const bool suits = rank >= 0 && rank <= SF_MAX_RANK && count > 0 &&
                       (size_t)count / 1024 <= rules.file_bytes / (H5Tget_size(type) / 32 + 1);
    sf_record form = {.kind = suits ? kind_of(type, rules.takes_any_type) : SF_GROUP,
                      .rank = (size_t)rank};
    for (size_t axis = 0; axis < SF_MAX_RANK; axis++) form.shape[axis] = extent[axis];
    sf_hdf_close(space);
    sf_hdf_close(type);
    return form;
}

bool sf_stored_array_read(hid_t dataset, sf_stored_array_rules rules, sf_record *group,
                          const char *name)
{
    const sf_record form = form_of(dataset, rules);
    if (form.kind == SF_GROUP) return true;
    const bool is_marked = form.kind != SF_TEXTS && H5Aexists(dataset, SF_BULK_MARK) > 0;
    if (form.rank > 0 && (rules.stays || is_marked) && H5Iinc_ref(dataset) > 0) {
        put_bulk(dataset, &form, group, name);
        return true;
    }
    sf_record *array = sf_record_array(group, name, form.kind, form.rank, form.shape);
    return read_values(dataset, form.kind, NULL, array->count, array->data);
}
