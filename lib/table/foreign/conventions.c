#include "table/foreign/conventions.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/dataset/opening.h"
#include "table/dataset/virtual.h"

/* Datasets are amended in this order. */
static const sf_convention *const conventions[] = {
    &sf_from_matlab, &sf_from_attributes, &sf_from_netcdf,       &sf_from_hdf_eos,
    &sf_from_r,      &sf_from_astropy,    &sf_from_pandas_fixed, &sf_from_pandas_table,
    &sf_from_vaex,   &sf_from_anndata,    &sf_from_10x};

static const sf_convention *owner_of(hid_t group)
{
    for (size_t i = 0; i < SF_COUNT(conventions); i++)
        if (conventions[i]->owns && conventions[i]->owns(group)) return conventions[i];
    return NULL;
}

bool sf_group_is_owned(hid_t group)
{
    return owner_of(group) != NULL;
}

bool sf_group_names_columns(hid_t group, const char *path, sf_dataset *matrix)
{
    const sf_convention *owner = owner_of(group);
    return owner && owner->names_columns && owner->names_columns(group, path, matrix);
}

bool sf_dataset_is_hidden(hid_t dataset, const char *name)
{
    for (size_t i = 0; i < SF_COUNT(conventions); i++)
        if (conventions[i]->hides && conventions[i]->hides(dataset, name)) return true;
    return false;
}

void sf_dataset_amend(sf_dataset *dataset)
{
    for (size_t i = 0; dataset->member_count > 0 && i < SF_COUNT(conventions); i++)
        if (conventions[i]->amend) conventions[i]->amend(dataset);
}

void sf_layout_add(sf_layout *layout, sf_dataset dataset)
{
    layout->datasets = sf_grow(layout->datasets, layout->count, sizeof dataset);
    layout->datasets[layout->count++] = dataset;
}

void sf_layout_clear(sf_layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) sf_dataset_clear(&layout->datasets[i]);
    free(layout->datasets);
    sf_strings_clear(&layout->order);
    sf_strings_clear(&layout->groups);
    sf_strings_clear(&layout->aside);
    *layout = (sf_layout){0};
}

sf_status sf_layout_list(hid_t group, sf_strings *names, sf_error *error)
{
    H5G_info_t info;
    if (H5Gget_info(group, &info) >= 0 && info.nlinks > SF_MAX_COLUMNS)
        return sf_fail(error, SF_INVALID,
                       "the table's group is over the limit of %d columns; set the path to one "
                       "dataset",
                       SF_MAX_COLUMNS);
    if (sf_hdf_list(group, names)) return SF_OK;
    return sf_hdf_fail(error, SF_INVALID, "cannot list the table's group");
}

/* Takes over `id`. */
static void add_dataset(sf_layout *layout, hid_t id, const char *name)
{
    sf_dataset dataset = sf_dataset_describe_array(id, name);
    if (layout->netcdf3) sf_netcdf3_attach(layout->netcdf3, &dataset);
    sf_dataset_amend(&dataset);
    sf_virtual_inherit(&dataset, sf_dataset_amend);
    sf_layout_add(layout, dataset);
}

void sf_layout_add_outsider(hid_t file, const char *path, sf_layout *layout)
{
    const hid_t object = H5Oopen(file, path, H5P_DEFAULT);
    if (sf_hdf_kind(object) == H5I_DATASET && !sf_dataset_is_hidden(object, basename(path)))
        add_dataset(layout, object, basename(path));
    else
        sf_hdf_close(object);
}

static bool add_if_barred(sf_layout *layout, hid_t group, const char *name)
{
    for (size_t i = 0; i < SF_COUNT(conventions); i++) {
        const char *reason = conventions[i]->bars ? conventions[i]->bars(group) : NULL;
        if (!reason) continue;
        sf_layout_add(layout,
                      (sf_dataset){.name = sf_text_copy(name), .obstacle = sf_text_copy(reason)});
        return true;
    }
    return false;
}

static sf_status lay_out_plainly(hid_t group, sf_layout *layout, sf_error *error)
{
    sf_strings names = {0};
    sf_layout_list(group, &names, error);
    for (size_t i = 0; !error->status && i < names.count; i++) {
        const char *name = names.items[i];
        const hid_t object = H5Oopen(group, name, H5P_DEFAULT);
        const H5I_type_t kind = sf_hdf_kind(object);
        if (kind == H5I_DATASET && !sf_dataset_is_hidden(object, name)) {
            add_dataset(layout, object, name);
            continue;
        }
        if (kind == H5I_BADID) sf_layout_add(layout, sf_dataset_open(group, name, name));
        if (kind == H5I_GROUP && !add_if_barred(layout, object, name))
            sf_strings_add(&layout->groups, name);
        sf_hdf_close(object);
    }
    sf_strings_clear(&names);
    return error->status;
}

static void keep_only(sf_layout *layout, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < layout->count; i++)
        if (strcmp(layout->datasets[i].name, name) == 0)
            layout->datasets[kept++] = layout->datasets[i];
        else
            sf_dataset_clear(&layout->datasets[i]);
    layout->count = kept;
}

/* A block or a column inside a writer's table is read with the names, masks and codes that lie
 * around it. Returns whether the path leads to such a place. */
static bool lay_out_part(hid_t file, const char *path, sf_layout *layout, sf_error *error)
{
    char *outer = sf_text_copy(path);
    const sf_convention *owner = NULL;
    for (char *slash; !owner && (slash = strrchr(outer, '/')) && slash > outer;) {
        *slash = '\0';
        const hid_t group = H5Gopen2(file, outer, H5P_DEFAULT);
        owner = group < 0 ? NULL : owner_of(group);
        if (owner && owner->parts_stand_alone) owner = NULL;
        if (owner && owner->lay_out(group, layout, error) == SF_OK) keep_only(layout, slash + 1);
        sf_hdf_close(group);
    }
    if (owner && layout->count == 0)
        sf_fail(error, SF_INVALID, "%s holds no column of its table; set the path to %s", path,
                outer);
    free(outer);
    return owner != NULL;
}

static bool is_link(hid_t file, const char *path)
{
    H5L_info_t link;
    return H5Lget_info(file, path, &link, H5P_DEFAULT) >= 0;
}

sf_status sf_layout_read(hid_t file, const char *path, sf_layout *layout, sf_error *error)
{
    char *tidy = sf_text_copy(*path ? path : "/");
    for (size_t end = strlen(tidy); end > 1 && tidy[end - 1] == '/';) tidy[--end] = '\0';
    const char *name = basename(tidy);
    hid_t object = H5Oopen(file, tidy, H5P_DEFAULT);
    const H5I_type_t kind = sf_hdf_kind(object);
    const sf_convention *owner = kind == H5I_GROUP ? owner_of(object) : NULL;
    if (owner) {
        owner->lay_out(object, layout, error);
    } else if (kind == H5I_BADID) {
        if (is_link(file, tidy)) sf_layout_add(layout, sf_dataset_open(file, tidy, name));
    } else if (!lay_out_part(file, tidy, layout, error)) {
        if (kind == H5I_GROUP && !add_if_barred(layout, object, name))
            lay_out_plainly(object, layout, error);
        if (kind == H5I_DATASET && !sf_dataset_is_hidden(object, name)) {
            add_dataset(layout, object, name);
            object = H5I_INVALID_HID;
        }
    }
    sf_hdf_close(object);
    free(tidy);
    return error->status;
}
