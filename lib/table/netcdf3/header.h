/* The header of a netCDF-3 file: classic (CDF-1), 64-bit offset (CDF-2) or 64-bit data (CDF-5).
 * Not collective. */
#ifndef SF_TABLE_NETCDF3_HEADER_H
#define SF_TABLE_NETCDF3_HEADER_H

#include <stdio.h>

#include "table/cube/shape.h"
#include "table/dataset/cells.h"

/* Characters have the storage SF_FIXED_TEXT. */
typedef struct {
    sf_storage storage;
    size_t size;
} sf_netcdf3_type;

typedef struct {
    char *name;
    sf_netcdf3_type type;
    size_t count;
    char *values; /* big-endian, and followed by a zero byte */
} sf_netcdf3_attribute;

/* Its big-endian cells lie in records, of which each has `record_bytes` and starts `stride` bytes
 * after the last. A variable without the unlimited dimension is one record. */
typedef struct {
    char *name;
    sf_netcdf3_type type;
    sf_shape shape;
    sf_strings dimensions;
    sf_netcdf3_attribute *attributes;
    size_t attribute_count;
    bool is_unlimited;
    size_t begin, record_bytes, stride;
} sf_netcdf3_variable;

/* Starts as {0}. */
typedef struct {
    sf_netcdf3_variable *variables;
    size_t count, file_bytes;
} sf_netcdf3_header;

/* Whether the file starts as netCDF-3 does. */
bool sf_is_netcdf3(const char *path);

/* Reads a file of `file_bytes` from its start, and refuses one that is too short for its
 * variables. Clear the header whatever the outcome. */
sf_status sf_netcdf3_header_read(FILE *file, size_t file_bytes, sf_netcdf3_header *header,
                                 sf_error *error);
void sf_netcdf3_header_clear(sf_netcdf3_header *header);

#endif
