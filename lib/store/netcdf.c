#include "store/netcdf.h"

#include <ctype.h>
#include <hdf5_hl.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"

/* netCDF takes 256 bytes, and a name that is taken gains a number. */
enum { LONGEST_NAME = 240 };

static const char source[] = "shardfit export";

char *sf_netcdf_name(const char *text)
{
    char *printable = sf_text_printable(text);
    const bool starts_well = isalnum((unsigned char)*printable) || *printable & 0x80;
    char *name = sf_format("%s%s", starts_well ? "" : "x", printable);
    free(printable);
    size_t length = sf_min(strlen(name), LONGEST_NAME);
    while ((name[length] & 0xc0) == 0x80) length--;
    name[length] = '\0';
    for (char *slash = name; (slash = strchr(slash, '/'));) *slash = '_';
    if (name[length - 1] == ' ') name[length - 1] = '_';
    return name;
}

bool sf_netcdf_is_own(const char *path)
{
    const hid_t file = sf_hdf_open(path, &(sf_error){0});
    sf_strings sources = {0};
    if (file >= 0) sf_hdf_read_texts(file, "source", &sources);
    const bool is_own = sf_strings_find(&sources, source) == 0;
    sf_strings_clear(&sources);
    sf_hdf_close(file);
    return is_own;
}

hid_t sf_netcdf_create(const char *path, sf_error *error)
{
    /* netCDF changes only a file that keeps the order of its links and attributes. */
    const hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    const hid_t file = H5Fcreate(path, H5F_ACC_EXCL, creation, H5P_DEFAULT);
    if (file < 0 || !sf_hdf_write_text(file, "source", source))
        sf_hdf_fail(error, SF_FAILED, "cannot write %s", path);
    sf_hdf_close(creation);
    return file;
}

sf_status sf_netcdf_close(hid_t file, sf_error *error)
{
    if (file >= 0 && H5Fclose(file) < 0) sf_hdf_fail(error, SF_FAILED, "cannot write the file");
    return error->status;
}

static bool put_attribute(hid_t dataset, const char *name, const char *text)
{
    return !text || !*text || sf_hdf_write_text(dataset, name, text);
}

/* Returns the dataset, or a negative id. */
static hid_t put_values(hid_t file, const sf_netcdf_variable *variable, size_t rank,
                        const hsize_t *shape)
{
    const hid_t type = variable->kind == SF_TEXTS
                           ? sf_hdf_text_type(0)
                           : sf_hdf_number_type(variable->kind == SF_DOUBLES);
    const hid_t space = H5Screate_simple((int)rank, shape, NULL);
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    /* This also lets a dimension list its variables in more than 64 kB. */
    H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    const hid_t dataset =
        H5Dcreate2(file, variable->name, variable->is_float32 ? H5T_NATIVE_FLOAT : type, space,
                   H5P_DEFAULT, creation, H5P_DEFAULT);
    bool written = dataset >= 0;
    written =
        written && H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, variable->values) >= 0;
    written = written && put_attribute(dataset, "long_name", variable->long_name);
    written = written && put_attribute(dataset, "units", variable->units);
    written = written && put_attribute(dataset, "calendar", variable->calendar);
    written = written && put_attribute(dataset, "comment", variable->comment);
    sf_hdf_close(creation);
    sf_hdf_close(space);
    sf_hdf_close(type);
    if (!written) sf_hdf_close(dataset);
    return written ? dataset : H5I_INVALID_HID;
}

/* HDF5 holds small data back until the dataset is closed. */
static sf_status finish_variable(hid_t dataset, bool written, const char *name, sf_error *error)
{
    if (!written) sf_hdf_close(dataset);
    if (!written || H5Dclose(dataset) < 0) sf_hdf_fail(error, SF_FAILED, "cannot write '%s'", name);
    return error->status;
}

sf_status sf_netcdf_put_dimension(hid_t file, const sf_netcdf_variable *coordinate, size_t length,
                                  sf_error *error)
{
    const hid_t dataset = put_values(file, coordinate, 1, &(hsize_t){length});
    const bool written = dataset >= 0 && H5DSset_scale(dataset, coordinate->name) >= 0;
    return finish_variable(dataset, written, coordinate->name, error);
}

sf_status sf_netcdf_put_variable(hid_t file, const sf_netcdf_variable *variable,
                                 const sf_strings *dimensions, sf_error *error)
{
    const size_t rank = dimensions->count;
    hid_t *scales = sf_alloc(rank, sizeof *scales);
    hsize_t *shape = sf_alloc(rank, sizeof *shape);
    for (size_t d = 0; d < rank; d++) {
        scales[d] = H5Dopen2(file, dimensions->items[d], H5P_DEFAULT);
        H5LTget_dataset_info(file, dimensions->items[d], &shape[d], NULL, NULL);
    }
    const hid_t dataset = put_values(file, variable, rank, shape);
    bool written = dataset >= 0;
    for (size_t d = 0; d < rank; d++) {
        written = written && H5DSattach_scale(dataset, scales[d], (unsigned)d) >= 0;
        sf_hdf_close(scales[d]);
    }
    free(shape);
    free(scales);
    return finish_variable(dataset, written, variable->name, error);
}
