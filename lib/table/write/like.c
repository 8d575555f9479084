#include "table/write/like.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"

static herr_t add_name(hid_t group, const char *name, const H5L_info_t *link, void *names)
{
    (void)group, (void)link;
    sf_strings_add(names, name);
    return 0;
}

static bool read_type(hid_t type, sf_stored_dataset *stored)
{
    const size_t size = H5Tget_size(type);
    switch (H5Tget_class(type)) {
    case H5T_INTEGER: stored->type = SF_STORED_INT64; return size == sizeof(int64_t);
    case H5T_FLOAT: stored->type = SF_STORED_FLOAT64; return size == sizeof(double);
    case H5T_ENUM: stored->type = SF_STORED_BOOLEAN; return H5Tget_nmembers(type) == 2;
    case H5T_STRING:
        stored->type = SF_STORED_TEXT;
        stored->width = H5Tis_variable_str(type) > 0 ? 0 : size;
        return true;
    default: return false;
    }
}

/* Null if there is no such attribute. `owner` keeps the text. */
static const char *read_text(hid_t dataset, const char *name, sf_strings *owner)
{
    sf_strings texts = {0};
    sf_hdf_read_texts(dataset, name, &texts);
    const bool found = texts.count == 1;
    if (found) sf_strings_add(owner, texts.items[0]);
    sf_strings_clear(&texts);
    return found ? owner->items[owner->count - 1] : NULL;
}

static bool read_dataset(hid_t file, const char *known_units, sf_stored_dataset *stored,
                         sf_strings *attributes)
{
    const hid_t dataset = H5Dopen2(file, stored->name, H5P_DEFAULT);
    if (dataset < 0) return false;
    const hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    const bool usable = H5Sget_simple_extent_ndims(space) == 1 && read_type(type, stored);
    const char *units = read_text(dataset, "units", attributes);
    if (units && strcmp(units, known_units) == 0) stored->units = known_units;
    stored->has_fill = H5Aexists(dataset, "_FillValue") > 0;
    stored->missing_words = read_text(dataset, "missing_words", attributes);
    stored->kept_words = read_text(dataset, "kept_words", attributes);
    sf_hdf_close(space);
    sf_hdf_close(type);
    sf_hdf_close(dataset);
    return usable;
}

sf_status sf_like_read(const char *path, const char *known_units, sf_like *like, sf_error *error)
{
    const hid_t file = sf_hdf_open(path, error);
    if (file < 0) return error->status;
    bool usable =
        H5Literate(file, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, add_name, &like->names) >= 0 &&
        like->names.count > 0;
    like->datasets = sf_alloc(like->names.count, sizeof *like->datasets);
    for (size_t d = 0; usable && d < like->names.count; d++) {
        like->datasets[d].name = like->names.items[d];
        usable = read_dataset(file, known_units, &like->datasets[d], &like->attributes);
    }
    sf_hdf_close(file);
    if (usable) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "%s was not written by 'shardfit import'; --like takes a "
                   "partition of an earlier import",
                   path);
}

void sf_like_clear(sf_like *like)
{
    sf_strings_clear(&like->names);
    sf_strings_clear(&like->attributes);
    free(like->datasets);
    like->datasets = NULL;
}
