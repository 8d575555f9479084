/* The grammar is in the NetCDF User's Guide, under "File Format Specifications". */
#include "table/netcdf3/header.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "table/dataset/dataset.h"

enum { DIMENSION_TAG = 10, VARIABLE_TAG = 11, ATTRIBUTE_TAG = 12 };
enum { LONGEST_NAME = 1024, MOST_ATTRIBUTE_BYTES = 64 << 20 };

/* By netCDF's numbers, which start at 1. */
static const sf_storage storages[] = {SF_INT8,    SF_FIXED_TEXT, SF_INT16, SF_INT32,
                                      SF_FLOAT32, SF_FLOAT64,    SF_UINT8, SF_UINT16,
                                      SF_UINT32,  SF_INT64,      SF_UINT64};

/* After a failure, all that is read is 0. */
typedef struct {
    FILE *file;
    size_t unread;                    /* bytes of the file */
    size_t count_bytes, offset_bytes; /* which the version decides */
    sf_strings dimensions;
    size_t *lengths; /* [dimensions], of which the unlimited one is 0 */
    sf_error *error;
} parser;

/* 1, 2 or 5; or 0 for any other file. */
static int read_version(FILE *file)
{
    char magic[4];
    if (fread(magic, 1, sizeof magic, file) != sizeof magic || memcmp(magic, "CDF", 3) != 0)
        return 0;
    return magic[3] == 1 || magic[3] == 2 || magic[3] == 5 ? magic[3] : 0;
}

bool sf_is_netcdf3(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file) return false;
    const int version = read_version(file);
    (void)fclose(file);
    return version != 0;
}

/* Returns 0, for a value that could not be read. */
static size_t refuse(parser *self, const char *reason)
{
    sf_fail(self->error, SF_INVALID, "its netCDF-3 header is damaged: %s", reason);
    return 0;
}

static void read_bytes(parser *self, void *data, size_t bytes)
{
    if (self->error->status) return;
    if (bytes <= self->unread && fread(data, 1, bytes, self->file) == bytes)
        self->unread -= bytes;
    else if (ferror(self->file))
        sf_fail(self->error, SF_FAILED, "cannot read it: %s", strerror(errno));
    else
        refuse(self, "it is cut short");
}

static size_t read_integer(parser *self, size_t bytes)
{
    unsigned char digits[sizeof(size_t)] = {0};
    read_bytes(self, digits, bytes);
    size_t value = 0;
    for (size_t i = 0; !self->error->status && i < bytes; i++) value = value << 8 | digits[i];
    return value;
}

static size_t read_count(parser *self, size_t most, const char *excess)
{
    const size_t count = read_integer(self, self->count_bytes);
    return count <= most ? count : refuse(self, excess);
}

/* For the caller to free. The file pads them to a multiple of 4. */
static char *read_padded(parser *self, size_t bytes)
{
    char *data = sf_alloc(sf_round_up(bytes, 4) + 1, 1);
    read_bytes(self, data, sf_round_up(bytes, 4));
    data[bytes] = '\0';
    return data;
}

static char *read_name(parser *self)
{
    char *name = read_padded(self, read_count(self, LONGEST_NAME, "a name is too long"));
    if (!*name || strchr(name, '/')) refuse(self, "a name is empty or has a slash");
    return name;
}

static sf_netcdf3_type read_type(parser *self)
{
    const size_t index = read_integer(self, 4) - 1;
    const sf_storage storage =
        storages[index < SF_COUNT(storages) ? index : refuse(self, "a type is unknown")];
    return (sf_netcdf3_type){storage, storage == SF_FIXED_TEXT ? 1 : sf_storage_size(storage)};
}

/* Returns the number of its items. */
static size_t open_list(parser *self, size_t tag)
{
    const size_t found = read_integer(self, 4);
    const size_t count = read_count(self, SF_MAX_COLUMNS, "a list has over 100000 items");
    return found == tag || count == 0 ? count : refuse(self, "a list is of the wrong kind");
}

static void read_dimensions(parser *self)
{
    const size_t count = open_list(self, DIMENSION_TAG);
    self->lengths = sf_alloc(count, sizeof *self->lengths);
    for (size_t d = 0; !self->error->status && d < count; d++) {
        sf_strings_take(&self->dimensions, read_name(self));
        self->lengths[d] = read_count(self, INT64_MAX, "a dimension is too long");
    }
}

static void read_attributes(parser *self, sf_netcdf3_variable *variable)
{
    const size_t count = open_list(self, ATTRIBUTE_TAG);
    for (size_t i = 0; !self->error->status && i < count; i++) {
        sf_netcdf3_attribute attribute = {.name = read_name(self)};
        attribute.type = read_type(self);
        const size_t room = sf_min(self->unread, MOST_ATTRIBUTE_BYTES);
        attribute.count = read_count(self, room / attribute.type.size, "an attribute is too long");
        attribute.values = read_padded(self, attribute.count * attribute.type.size);
        variable->attributes = sf_grow(variable->attributes, i, sizeof attribute);
        variable->attributes[variable->attribute_count++] = attribute;
    }
}

static void clear_variable(sf_netcdf3_variable *variable)
{
    for (size_t i = 0; i < variable->attribute_count; i++) {
        free(variable->attributes[i].name);
        free(variable->attributes[i].values);
    }
    free(variable->attributes);
    free(variable->name);
    sf_strings_clear(&variable->dimensions);
}

static void skip_global_attributes(parser *self)
{
    sf_netcdf3_variable holder = {0};
    read_attributes(self, &holder);
    clear_variable(&holder);
}

/* Gives it one record. */
static void read_shape(parser *self, sf_netcdf3_variable *variable)
{
    variable->shape = sf_shape_unit(read_count(self, SF_MAX_AXES, "it has over 32 dimensions"));
    for (size_t a = 0; a < variable->shape.rank; a++) {
        const size_t d = read_integer(self, self->count_bytes);
        if (d >= self->dimensions.count) refuse(self, "it has an unknown dimension");
        if (self->error->status) return;
        sf_strings_add(&variable->dimensions, self->dimensions.items[d]);
        if (self->lengths[d] > 0)
            variable->shape.length[a] = self->lengths[d];
        else if (a == 0)
            variable->is_unlimited = true;
        else
            refuse(self, "its unlimited dimension is not its first");
    }
}

static void read_variable(parser *self, sf_netcdf3_variable *variable)
{
    variable->name = read_name(self);
    if (self->error->status) return;
    read_shape(self, variable);
    read_attributes(self, variable);
    variable->type = read_type(self);
    read_integer(self, self->count_bytes); /* its size, which large variables overflow */
    variable->begin = read_integer(self, self->offset_bytes);
    const size_t cells = sf_shape_cells(&variable->shape);
    if (cells > INT64_MAX / SF_MAX_COLUMNS / 8) refuse(self, "it has too many cells");
    variable->stride = variable->record_bytes = cells * variable->type.size;
    sf_error_locate(self->error, "the variable %s", variable->name);
}

/* A record of the file holds one of each unlimited variable, padded unless there is only one. A
 * writer that streams leaves the number of records open. */
static void place_records(sf_netcdf3_header *header, size_t records, bool is_streamed)
{
    sf_netcdf3_variable *const end = header->variables + header->count;
    size_t count = 0, padded = 0, unpadded = 0, first = header->file_bytes;
    for (const sf_netcdf3_variable *variable = header->variables; variable < end; variable++) {
        if (!variable->is_unlimited) continue;
        count++;
        padded += sf_round_up(variable->record_bytes, 4);
        unpadded += variable->record_bytes;
        first = sf_min(first, variable->begin);
    }
    for (sf_netcdf3_variable *variable = header->variables; variable < end; variable++) {
        if (!variable->is_unlimited) continue;
        variable->stride = count == 1 ? unpadded : padded;
        variable->shape.length[0] =
            is_streamed ? (header->file_bytes - first) / variable->stride : records;
    }
}

static bool holds_cells(const sf_netcdf3_header *header, const sf_netcdf3_variable *variable)
{
    const size_t records = variable->is_unlimited ? variable->shape.length[0] : 1;
    if (records == 0) return true;
    if (variable->begin > header->file_bytes) return false;
    const size_t room = header->file_bytes - variable->begin;
    return room >= variable->record_bytes &&
           (room - variable->record_bytes) / variable->stride >= records - 1;
}

static sf_status check_length(const sf_netcdf3_header *header, sf_error *error)
{
    sf_strings names = {0};
    for (size_t v = 0; v < header->count; v++)
        if (!holds_cells(header, &header->variables[v]))
            sf_strings_take(&names, sf_format("'%s'", header->variables[v].name));
    char *listed = sf_strings_join(&names, 20);
    if (names.count)
        sf_fail(error, SF_INVALID, "the file is cut short, and lacks cells of %s", listed);
    free(listed);
    sf_strings_clear(&names);
    return error->status;
}

sf_status sf_netcdf3_header_read(FILE *file, size_t file_bytes, sf_netcdf3_header *header,
                                 sf_error *error)
{
    const int version = file_bytes < 4 ? 0 : read_version(file);
    if (!version) return sf_fail(error, SF_INVALID, "it is not netCDF-3");
    parser self = {file, file_bytes - 4, version == 5 ? 8 : 4, version == 1 ? 4 : 8,
                   .error = error};
    header->file_bytes = file_bytes;
    const size_t records = read_integer(&self, self.count_bytes);
    read_dimensions(&self);
    skip_global_attributes(&self);
    const size_t count = open_list(&self, VARIABLE_TAG);
    while (!error->status && header->count < count) {
        header->variables = sf_grow(header->variables, header->count, sizeof *header->variables);
        header->variables[header->count] = (sf_netcdf3_variable){0};
        read_variable(&self, &header->variables[header->count++]);
    }
    if (!error->status && count > 0)
        place_records(header, records, records == (version == 5 ? SIZE_MAX : UINT32_MAX));
    if (!error->status) check_length(header, error);
    sf_strings_clear(&self.dimensions);
    free(self.lengths);
    return error->status;
}

void sf_netcdf3_header_clear(sf_netcdf3_header *header)
{
    for (size_t v = 0; v < header->count; v++) clear_variable(&header->variables[v]);
    free(header->variables);
    *header = (sf_netcdf3_header){0};
}
