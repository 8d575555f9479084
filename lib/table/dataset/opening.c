#include "table/dataset/opening.h"

#include <stdlib.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/dataset/virtual.h"

sf_dataset sf_dataset_describe_array(hid_t id, const char *name)
{
    sf_dataset dataset = sf_dataset_describe_storage(id, name);
    if (dataset.is_virtual) sf_virtual_find_sources(&dataset);
    return dataset;
}

void sf_dataset_require_rows(sf_dataset *dataset)
{
    if (dataset->id <= 0 || dataset->rank == 1 || dataset->rank == 2) return;
    free(dataset->obstacle);
    dataset->obstacle =
        sf_format("it has %d dimensions, not 1 or 2%s", dataset->rank,
                  dataset->rank > 2 ? ", and [input] dimensions makes no cube of it" : "");
}

static sf_dataset require_rows(sf_dataset dataset)
{
    sf_dataset_require_rows(&dataset);
    return dataset;
}

sf_dataset sf_dataset_describe(hid_t id, const char *name)
{
    return require_rows(sf_dataset_describe_array(id, name));
}

static void explain_absence(sf_dataset *dataset, hid_t group, const char *link)
{
    H5L_info_t info;
    if (H5Lget_info(group, link, &info, H5P_DEFAULT) < 0) {
        sf_dataset_obstruct(dataset, "%s is absent", link);
    } else if (info.type == H5L_TYPE_HARD) {
        sf_dataset_obstruct(dataset, "it is damaged, or from an HDF5 newer than %d.%d",
                            H5_VERS_MAJOR, H5_VERS_MINOR);
    } else {
        char *value = sf_alloc(info.u.val_size + 1, 1);
        const char *file = "this file", *path = value;
        H5Lget_val(group, link, value, info.u.val_size, H5P_DEFAULT);
        if (info.type == H5L_TYPE_EXTERNAL)
            H5Lunpack_elink_val(value, info.u.val_size, NULL, &file, &path);
        sf_dataset_obstruct(dataset,
                            "it is a link to %s in %s, where HDF5 finds nothing that it can open",
                            path, file);
        free(value);
    }
}

sf_dataset sf_dataset_open_array(hid_t group, const char *link, const char *name)
{
    const hid_t object = H5Oopen(group, link, H5P_DEFAULT);
    if (sf_hdf_kind(object) == H5I_DATASET) return sf_dataset_describe_array(object, name);
    sf_dataset dataset = {.name = sf_text_copy(name)};
    if (object >= 0)
        sf_dataset_obstruct(&dataset, "%s is no dataset", link);
    else
        explain_absence(&dataset, group, link);
    sf_hdf_close(object);
    return dataset;
}

sf_dataset sf_dataset_open(hid_t group, const char *link, const char *name)
{
    return require_rows(sf_dataset_open_array(group, link, name));
}
