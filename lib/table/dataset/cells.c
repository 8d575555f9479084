#include "table/dataset/cells.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"

hid_t sf_storage_type(sf_storage storage)
{
    const hid_t types[] = {H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                           H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64,
                           H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    return types[storage];
}

double sf_cell_highest(const sf_cell_type *cell)
{
    static const double highest[] = {INT8_MAX,   UINT8_MAX, INT16_MAX, UINT16_MAX, INT32_MAX,
                                     UINT32_MAX, 0x1p63,    0x1p64,    FLT_MAX,    DBL_MAX};
    const bool half = cell->storage == SF_FLOAT32 && cell->epsilon == 0x1p-10;
    return half ? 65504 : highest[cell->storage];
}

double sf_cell_lowest(const sf_cell_type *cell)
{
    if (!sf_storage_is_integer(cell->storage)) return -sf_cell_highest(cell);
    return cell->storage % 2 ? 0 : -sf_cell_highest(cell) - 1;
}

static hid_t describe_number(sf_storage storage, sf_cell_type *cell)
{
    cell->storage = storage;
    cell->size = sf_storage_size(storage);
    return H5Tcopy(sf_storage_type(storage));
}

static hid_t describe_integer(hid_t stored, sf_cell_type *cell)
{
    for (sf_storage storage = SF_INT8; storage <= SF_INT64; storage += 2)
        if (H5Tget_size(stored) <= sf_storage_size(storage))
            return describe_number(storage + (H5Tget_sign(stored) == H5T_SGN_NONE), cell);
    return H5I_INVALID_HID;
}

static hid_t describe_float(hid_t stored, sf_cell_type *cell)
{
    size_t mantissa_bits = 0;
    H5Tget_fields(stored, NULL, NULL, NULL, NULL, &mantissa_bits);
    cell->epsilon = fmax(ldexp(1, -(int)mantissa_bits), DBL_EPSILON);
    return describe_number(H5Tget_size(stored) <= sizeof(float) ? SF_FLOAT32 : SF_FLOAT64, cell);
}

static hid_t describe_text(hid_t stored, sf_cell_type *cell)
{
    const bool variable = H5Tis_variable_str(stored) > 0;
    cell->kind = SF_TEXT;
    cell->storage = variable ? SF_VARIABLE_TEXT : SF_FIXED_TEXT;
    cell->size = variable ? sizeof(char *) : H5Tget_size(stored);
    cell->space_padded = H5Tget_strpad(stored) == H5T_STR_SPACEPAD;
    return H5Tcopy(stored);
}

/* h5py writes a boolean as an enum of FALSE = 0 and TRUE = 1. */
static bool has_boolean_members(const sf_cell_type *cell)
{
    for (size_t i = 0; i < cell->member_names.count; i++) {
        const int64_t value = cell->member_values[i];
        if (value < 0 || value > 1 ||
            strcasecmp(cell->member_names.items[i], value ? "true" : "false") != 0)
            return false;
    }
    return true;
}

static hid_t describe_enum(hid_t stored, sf_cell_type *cell)
{
    const hid_t native = H5Tget_native_type(stored, H5T_DIR_ASCEND), base = H5Tget_super(native);
    const hid_t integer = describe_integer(base, cell);
    const int count = integer < 0 ? 0 : H5Tget_nmembers(native);
    cell->member_values = sf_alloc((size_t)count, sizeof *cell->member_values);
    for (unsigned i = 0; (int)i < count; i++) {
        char *name = sf_allocated(H5Tget_member_name(native, i)), value[sizeof(int64_t)] = {0};
        H5Tget_member_value(native, i, value);
        sf_strings_add(&cell->member_names, name);
        cell->member_values[i] = sf_cell_integer(cell->storage, value);
        H5free_memory(name);
    }
    cell->kind = has_boolean_members(cell) ? SF_BOOLEAN : SF_TEXT;
    sf_hdf_close(integer);
    sf_hdf_close(base);
    if (count > 0) return native;
    sf_hdf_close(native);
    return H5I_INVALID_HID;
}

hid_t sf_cell_type_of(hid_t stored, sf_cell_type *cell)
{
    *cell = (sf_cell_type){.kind = SF_NUMBER, .epsilon = DBL_EPSILON};
    switch (H5Tget_class(stored)) {
    case H5T_INTEGER: return describe_integer(stored, cell);
    case H5T_FLOAT: return describe_float(stored, cell);
    case H5T_STRING: return describe_text(stored, cell);
    case H5T_ENUM: return describe_enum(stored, cell);
    case H5T_BITFIELD: /* of one byte, it is PyTables' boolean */
        *cell = (sf_cell_type){.kind = SF_BOOLEAN, SF_UINT8, 1, DBL_EPSILON};
        return H5Tget_size(stored) == 1 ? H5Tcopy(stored) : H5I_INVALID_HID;
    default: return H5I_INVALID_HID;
    }
}

void sf_cell_type_clear(sf_cell_type *cell)
{
    sf_strings_clear(&cell->member_names);
    free(cell->member_values);
}

sf_cell_type sf_variable_text_type(void)
{
    return (sf_cell_type){.kind = SF_TEXT, SF_VARIABLE_TEXT, sizeof(char *), DBL_EPSILON};
}

void sf_cell_put_text(char *cell, const char *text, size_t length)
{
    char *copy = sf_allocated(H5allocate_memory(length + 1, true));
    memcpy(copy, text, length);
    memcpy(cell, &copy, sizeof copy);
}

typedef union {
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    const char *text;
} any_cell;

static inline any_cell load(const char *cell, size_t size)
{
    any_cell value;
    memcpy(&value, cell, size);
    return value;
}

static inline int64_t load_integer(sf_storage storage, const char *cell)
{
    switch (storage) {
    case SF_INT8: return load(cell, 1).i8;
    case SF_UINT8: return load(cell, 1).u8;
    case SF_INT16: return load(cell, 2).i16;
    case SF_UINT16: return load(cell, 2).u16;
    case SF_INT32: return load(cell, 4).i32;
    case SF_UINT32: return load(cell, 4).u32;
    default: return load(cell, 8).i64;
    }
}

int64_t sf_cell_integer(sf_storage storage, const char *cell)
{
    return load_integer(storage, cell);
}

static inline void convert_cells(sf_storage storage, const char *cells, size_t stride, size_t count,
                                 double *restrict values)
{
    for (size_t i = 0; i < count; i++) values[i] = sf_number_at(storage, cells + i * stride);
}

/* With a constant type and stride, the loop vectorises. */
void sf_cells_to_doubles(sf_storage storage, const char *cells, size_t stride, size_t count,
                         double *values)
{
    if (storage == SF_FLOAT32 && stride == sizeof(float))
        convert_cells(SF_FLOAT32, cells, sizeof(float), count, values);
    else if (storage == SF_INT32 && stride == sizeof(int32_t))
        convert_cells(SF_INT32, cells, sizeof(int32_t), count, values);
    else
        convert_cells(storage, cells, stride, count, values);
}

static const char *member_name(const sf_cell_type *type, int64_t value)
{
    const size_t count = type->member_names.count;
    /* Most enums count up from 0. */
    if (value >= 0 && (size_t)value < count && type->member_values[value] == value)
        return type->member_names.items[value];
    for (size_t i = 0; i < count; i++)
        if (type->member_values[i] == value) return type->member_names.items[i];
    return NULL;
}

const char *sf_cell_text(const sf_cell_type *type, const char *cell, size_t *length)
{
    if (type->storage == SF_FIXED_TEXT) {
        *length = strnlen(cell, type->size);
        while (type->space_padded && *length > 0 && cell[*length - 1] == ' ') --*length;
        return cell;
    }
    const bool variable = type->storage == SF_VARIABLE_TEXT;
    const char *text = variable ? load(cell, sizeof text).text
                                : member_name(type, load_integer(type->storage, cell));
    *length = text ? strlen(text) : 0;
    return text || !variable ? text : "";
}

double sf_as_stored(double typed, double epsilon)
{
    int exponent;
    const double step = epsilon / 2, fraction = frexp(typed, &exponent);
    return ldexp(rint(fraction / step) * step, exponent);
}
