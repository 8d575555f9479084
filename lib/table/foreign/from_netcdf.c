/* netCDF, as netCDF4-python reads it. Fill values and packing are in from_attributes.c. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "store/hdf.h"
#include "table/foreign/conventions.h"
#include "table/source/attributes.h"

/* Before the name of a variable that shares it with a dimension, but is not its coordinate. */
static const char clash_prefix[] = "_nc4_non_coord_";

/* What netCDF leaves in cells that nobody wrote, by sf_storage. */
static const double default_fills[] = {-127,
                                       255,
                                       -32767,
                                       65535,
                                       -2147483647.0,
                                       4294967295.0,
                                       -0x1p63,
                                       0x1p64,
                                       SF_NETCDF_FLOAT_FILL,
                                       SF_NETCDF_FLOAT_FILL};

static bool is_bare_dimension(hid_t dataset, const char *name)
{
    (void)name;
    return sf_attribute_starts(dataset, "NAME", "This is a netCDF dimension but not");
}

/* Only its datasets lie in no HDF5 file on disk. */
static bool is_netcdf3(const sf_dataset *dataset)
{
    return !dataset->open_file && H5Aexists(dataset->file, SF_NETCDF3_MARK) > 0;
}

static bool has_default_fill(const sf_dataset *dataset, sf_storage storage)
{
    if (is_netcdf3(dataset)) return true;
    const hid_t properties = H5Dget_create_plist(dataset->id);
    double fill = 0;
    H5Pget_fill_value(properties, H5T_NATIVE_DOUBLE, &fill);
    sf_hdf_close(properties);
    return storage <= SF_FLOAT64 && fill == default_fills[storage];
}

/* Files from before netCDF 4.4.1 have no mark, but no other writer chooses such fill values. */
static bool is_variable(const sf_dataset *dataset)
{
    if (is_netcdf3(dataset)) return true;
    if (H5Aexists(dataset->id, "DIMENSION_LIST") <= 0 &&
        !sf_attribute_starts(dataset->id, "CLASS", "DIMENSION_SCALE"))
        return false;
    const sf_cell_type *cell = &dataset->members->cell;
    return H5Aexists(dataset->file, "_NCProperties") > 0 ||
           H5Aexists(dataset->file, "_nc3_strict") > 0 ||
           H5Aexists(dataset->id, "_Netcdf4Dimid") > 0 ||
           (cell->size > 1 && has_default_fill(dataset, cell->storage));
}

static bool is_read_unsigned(const sf_dataset *dataset)
{
    if (!sf_storage_is_integer(dataset->members->cell.storage)) return false;
    const hid_t type = H5Dget_type(dataset->id);
    const bool is_signed = H5Tget_sign(type) == H5T_SGN_2;
    sf_hdf_close(type);
    return is_signed && sf_attribute_starts(dataset->id, "_Unsigned", "true");
}

/* Whether the type in the file holds the bound. If so, makes it what a cell of its bits reads as.
 */
static bool cast_bound(const sf_dataset *dataset, double *bound)
{
    const sf_cell_type *cell = &dataset->members->cell;
    if (cell->storage == SF_FLOAT64) return true;
    if (cell->storage == SF_FLOAT32) return isnan(*bound) || (float)*bound == *bound;
    const double half = is_read_unsigned(dataset) ? ldexp(1, 8 * (int)cell->size - 1) : 0;
    const bool held = rint(*bound) == *bound && *bound >= sf_cell_lowest(cell) - half &&
                      *bound <= sf_cell_highest(cell) - half;
    if (*bound < 0) *bound += 2 * half;
    return held;
}

/* Sets `count` bounds, unless the variable's type fails to hold one of them. */
static bool read_bounds(sf_dataset *dataset, const char *attribute, size_t count, double *bounds)
{
    if (H5Aexists(dataset->id, attribute) <= 0) return false;
    double *numbers;
    size_t found;
    bool usable = sf_hdf_read_numbers(dataset->id, attribute, &numbers, &found) && found == count;
    for (size_t i = 0; usable && i < count; i++) usable = cast_bound(dataset, &numbers[i]);
    for (size_t i = 0; usable && i < count; i++)
        if (!isnan(numbers[i])) bounds[i] = numbers[i];
    if (!usable) dataset->members->coding.notes |= 1U << SF_NOTE_UNUSED_BOUND;
    free(numbers);
    return usable;
}

/* Bounds are on the cells, before any unpacking. */
static void read_valid_range(sf_dataset *dataset, sf_coding *coding)
{
    double bounds[] = {coding->lowest, coding->highest};
    if (!read_bounds(dataset, "valid_range", 2, bounds)) {
        read_bounds(dataset, "valid_min", 1, &bounds[0]);
        read_bounds(dataset, "valid_max", 1, &bounds[1]);
    }
    coding->lowest = bounds[0];
    coding->highest = bounds[1];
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
    if (storage == SF_FIXED_TEXT && member->cell.size == 1 && dataset->rank >= 2 &&
        dataset->shape[dataset->rank - 1] > 0) {
        /* The characters along the last dimension are one text. */
        member->cell.size = dataset->shape[dataset->rank - 1];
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
