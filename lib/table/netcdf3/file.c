#include "table/netcdf3/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/dictionary.h"
#include "core/memory.h"
#include "store/hdf.h"
#include "table/netcdf3/records.h"

struct sf_netcdf3 {
    char *path;
    FILE *stream;
    sf_open_file open;
    sf_netcdf3_header header;
    sf_dictionary names; /* of the variables */
};

/* A new type. */
static hid_t big_endian_type(sf_netcdf3_type type)
{
    if (type.storage == SF_FIXED_TEXT) return sf_hdf_text_type(1);
    const hid_t stored = H5Tcopy(sf_storage_type(type.storage));
    H5Tset_order(stored, H5T_ORDER_BE);
    return stored;
}

static bool write_vector(hid_t dataset, const char *name, hid_t type, hsize_t count,
                         const void *values)
{
    const hid_t space = H5Screate_simple(1, &count, NULL);
    const hid_t attribute = H5Acreate2(dataset, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool written = attribute >= 0 && H5Awrite(attribute, type, values) >= 0;
    sf_hdf_close(attribute);
    sf_hdf_close(space);
    sf_hdf_close(type);
    return written;
}

/* Those that HDF5's dimension scales reserve would be misread, and mean nothing in netCDF-3. */
static bool add_attribute(hid_t dataset, const sf_netcdf3_attribute *attribute)
{
    static const char *const reserved[] = {"CLASS", "NAME", "DIMENSION_LIST", "DIMENSION_LABELS"};
    for (size_t i = 0; i < SF_COUNT(reserved); i++)
        if (strcmp(attribute->name, reserved[i]) == 0) return true;
    if (attribute->type.storage == SF_FIXED_TEXT)
        return sf_hdf_write_text(dataset, attribute->name, attribute->values);
    return attribute->count == 0 ||
           write_vector(dataset, attribute->name, big_endian_type(attribute->type),
                        attribute->count, attribute->values);
}

static bool add_variable(hid_t file, const sf_netcdf3_variable *variable)
{
    const sf_box box = sf_shape_box(&variable->shape);
    const hid_t space = H5Screate_simple(box.rank, box.count, NULL);
    const hid_t type = big_endian_type(variable->type);
    const hid_t dataset =
        H5Dcreate2(file, variable->name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    bool added = dataset >= 0;
    if (added && box.rank > 0)
        added = write_vector(dataset, "DIMENSION_LABELS", sf_hdf_text_type(0),
                             variable->dimensions.count, variable->dimensions.items);
    for (size_t i = 0; added && i < variable->attribute_count; i++)
        added = add_attribute(dataset, &variable->attributes[i]);
    sf_hdf_close(dataset);
    sf_hdf_close(type);
    sf_hdf_close(space);
    return added;
}

static hid_t create_in_memory(const sf_netcdf3 *self)
{
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_fapl_core(access, 64 << 10, false);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST); /* for long attributes */
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    /* HDF5 would load a file that has the name, and refuse one that it has open. */
    char *name = sf_format("%s/%p", self->path, (const void *)self);
    const hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, creation, access);
    free(name);
    sf_hdf_close(creation);
    sf_hdf_close(access);
    return file;
}

static hid_t mirror_header(sf_netcdf3 *self, sf_error *error)
{
    const hid_t file = create_in_memory(self);
    if (file < 0 || !sf_hdf_write_integer(file, SF_NETCDF3_MARK, 1))
        sf_hdf_fail(error, SF_FAILED, "cannot hold its header in memory");
    for (size_t v = 0; !error->status && v < self->header.count; v++) {
        const sf_netcdf3_variable *variable = &self->header.variables[v];
        sf_dictionary_add(&self->names, sf_word_of_text(variable->name));
        if (!add_variable(file, variable))
            sf_hdf_fail(error, SF_INVALID, "the variable %s: its netCDF-3 header is damaged",
                        variable->name);
    }
    if (error->status) sf_hdf_close(file);
    return error->status ? H5I_INVALID_HID : file;
}

hid_t sf_netcdf3_open(const char *path, sf_netcdf3 **opened, sf_error *error)
{
    sf_netcdf3 *self = *opened = sf_alloc(1, sizeof *self);
    self->path = sf_text_copy(path);
    self->stream = fopen(path, "rbe");
    /* The HDF5 driver counts its own openings up from 1. */
    static uint64_t openings;
    self->open = (sf_open_file){self->stream ? fileno(self->stream) : -1, .serial = ~openings++};
    if (!self->stream || fstat(self->open.descriptor, &self->open.status))
        sf_fail(error, SF_FAILED, "cannot open it: %s", strerror(errno));
    else
        sf_netcdf3_header_read(self->stream, (size_t)self->open.status.st_size, &self->header,
                               error);
    const hid_t file = error->status ? H5I_INVALID_HID : mirror_header(self, error);
    sf_error_locate(error, "%s", path);
    return file;
}

void sf_netcdf3_close(sf_netcdf3 *file)
{
    if (!file) return;
    if (file->stream) (void)fclose(file->stream);
    sf_netcdf3_header_clear(&file->header);
    sf_dictionary_clear(&file->names);
    free(file->path);
    free(file);
}

const sf_open_file *sf_netcdf3_file(const sf_netcdf3 *file)
{
    return &file->open;
}

void sf_netcdf3_attach(const sf_netcdf3 *file, sf_dataset *dataset)
{
    const size_t index = sf_dictionary_find(&file->names, sf_word_of_text(dataset->name));
    if (index == SF_NOT_FOUND) return;
    const sf_netcdf3_variable *variable = &file->header.variables[index];
    sf_strings_add(&dataset->files, file->path);
    dataset->stamp =
        sf_random(sf_file_stamp(&file->open.status), sf_word_of_text(variable->name).hash);
    sf_netcdf3_assemble(dataset, variable, &file->open);
}
