/* netCDF-4, as netCDF4-python reads it. Fill values and packing are in from_attributes.c. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "store/hdf.h"
#include "table/foreign/conventions.h"
#include "table/source/attributes.h"

/* Before the name of a variable that shares it with a dimension, but is not its coordinate. */
static const char clash_prefix[] = "_nc4_non_coord_";

/* What netCDF leaves in cells that nobody wrote, by sf_storage. */
static const double default_fills[] = {-127,         255,     -32767, 65535,     -2147483647.0,
                                       4294967295.0, -0x1p63, 0x1p64, 0x1.ep122, 0x1.ep122};

static bool is_bare_dimension(hid_t dataset, const char *name)
{
    (void)name;
    return sf_attribute_starts(dataset, "NAME", "This is a netCDF dimension but not");
}

static bool has_default_fill(const sf_dataset *dataset, sf_storage storage)
{
    const hid_t properties = H5Dget_create_plist(dataset->id);
    double fill = 0;
    H5Pget_fill_value(properties, H5T_NATIVE_DOUBLE, &fill);
    sf_hdf_close(properties);
    return storage <= SF_FLOAT64 && fill == default_fills[storage];
}

/* Files from before netCDF 4.4.1 have no mark, but no other writer chooses such fill values. */
static bool is_variable(const sf_dataset *dataset)
{
    if (H5Aexists(dataset->id, "DIMENSION_LIST") <= 0 &&
        !sf_attribute_starts(dataset->id, "CLASS", "DIMENSION_SCALE"))
        return false;
    const sf_cell_type *cell = &dataset->members->cell;
    return H5Aexists(dataset->file, "_NCProperties") > 0 ||
           H5Aexists(dataset->file, "_nc3_strict") > 0 ||
           H5Aexists(dataset->id, "_Netcdf4Dimid") > 0 ||
           (cell->size > 1 && has_default_fill(dataset, cell->storage));
}

static bool holds(const sf_cell_type *cell, double value)
{
    if (sf_storage_is_integer(cell->storage)) return rint(value) == value;
    return cell->storage == SF_FLOAT32 ? (float)value == value : !isnan(value);
}

/* A bound that the variable's type does not hold is no bound. */
static void set_bound(const sf_dataset *dataset, double value, double *bound)
{
    const sf_cell_type *cell = &dataset->members->cell;
    if (value < 0 && sf_storage_is_integer(cell->storage) &&
        sf_attribute_starts(dataset->id, "_Unsigned", "true"))
        value += ldexp(1, 8 * (int)cell->size);
    if (holds(cell, value)) *bound = value;
}

/* Bounds are on the cells. Yet some writers of packed integers bound the unpacked values, by floats
 * that lie among those; on the cells, such bounds would make nearly all missing. */
static bool bounds_values(const sf_dataset *dataset, const char *attribute, const double bounds[2])
{
    const sf_cell_type *cell = &dataset->members->cell;
    const sf_coding *coding = &dataset->members->coding;
    if (!sf_coding_is_packed(coding) || !sf_storage_is_integer(cell->storage) ||
        !sf_attribute_float_size(dataset->id, attribute))
        return false;
    bool fractional = false, among_values = true;
    const double slack = 0.01 * (sf_cell_highest(cell) - sf_cell_lowest(cell));
    for (size_t i = 0; i < 2; i++) {
        if (isnan(bounds[i])) continue;
        const double packed = (bounds[i] - coding->shift) / coding->scale;
        fractional |= !holds(cell, bounds[i]);
        among_values &=
            packed >= sf_cell_lowest(cell) - slack && packed <= sf_cell_highest(cell) + slack;
    }
    return fractional || among_values;
}

static void read_valid_range(const sf_dataset *dataset, sf_coding *coding)
{
    double *range, bounds[] = {sf_attribute_number(dataset->id, "valid_min", NAN),
                               sf_attribute_number(dataset->id, "valid_max", NAN)};
    size_t count;
    const char *attribute = isnan(*bounds) ? "valid_max" : "valid_min";
    if (sf_hdf_read_numbers(dataset->id, "valid_range", &range, &count) && count == 2) {
        memcpy(bounds, range, sizeof bounds);
        attribute = "valid_range";
    }
    free(range);
    if (bounds_values(dataset, attribute, bounds)) return;
    set_bound(dataset, bounds[0], &coding->lowest);
    set_bound(dataset, bounds[1], &coding->highest);
}

static void read_variable(sf_dataset *dataset)
{
    sf_member *member = dataset->members;
    if (member->name || member->obstacle || !is_variable(dataset)) return;
    if (strstr(dataset->name, clash_prefix) == dataset->name) {
        const char *name = dataset->name + strlen(clash_prefix);
        memmove(dataset->name, name, strlen(name) + 1);
    }
    const sf_storage storage = member->cell.storage;
    if (storage == SF_FIXED_TEXT && member->cell.size == 1 && dataset->rank == 2 &&
        dataset->width > 0) {
        /* Each row of a matrix of characters is one text. */
        member->cell.size = dataset->row_bytes;
        member->column_count = 1;
        sf_strings_clear(&member->column_names);
        sf_strings_add(&member->column_names, dataset->name);
    }
    if (storage > SF_FLOAT64) return;
    read_valid_range(dataset, &member->coding);
    /* Bytes have no value to spare, so theirs counts only if the writer had filling turned on. */
    if (H5Aexists(dataset->id, "_FillValue") <= 0 &&
        !sf_attribute_starts(dataset->id, "_Unsigned", "true") &&
        (member->cell.size > 1 || has_default_fill(dataset, storage)))
        sf_coding_add_fill(&member->coding, default_fills[storage]);
}

const sf_convention sf_from_netcdf = {.hides = is_bare_dimension, .amend = read_variable};
