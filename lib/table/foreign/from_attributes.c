/* Attributes that hold whoever wrote them: the names of a matrix's columns, the fill values and
 * packing of the CF conventions, and HDF5's own fill value. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/columns/level_keys.h"
#include "table/foreign/conventions.h"
#include "table/source/attributes.h"

static void read_column_names(sf_dataset *dataset)
{
    if (dataset->rank != 2 || dataset->obstacle || H5Aexists(dataset->id, "columns") <= 0) return;
    const size_t count = dataset->members->column_count;
    sf_strings names = {0};
    if (sf_hdf_read_texts(dataset->id, "columns", &names) && names.count == 1 && count > 1) {
        const sf_strings listed = sf_strings_split(*names.items);
        sf_strings_clear(&names);
        names = listed;
    }
    if (names.count == count) {
        sf_strings_clear(&dataset->members->column_names);
        dataset->members->column_names = names;
        return;
    }
    sf_dataset_obstruct(dataset, "its attribute 'columns' holds %zu names for %zu columns",
                        names.count, count);
    sf_strings_clear(&names);
}

/* `narrow` says that the fill is a float32. */
static void add_fill(sf_member *member, double fill, bool narrow)
{
    sf_coding *coding = &member->coding;
    sf_coding_add_fill(coding, fill);
    if (member->cell.storage == SF_FLOAT32) return;
    if (member->cell.storage == SF_FLOAT64 || (float)fill == fill)
        sf_coding_add_fill(coding, sf_marker_twin(fill));
    /* It rounds 99999999 and 2147483647 up by one. */
    if (narrow && fabs(fill) > 0x1p24) sf_coding_add_fill(coding, fill - copysign(1, fill));
}

/* An attribute of `count` integers has digits that doubles lose. */
static void read_exact_fills(sf_dataset *dataset, const char *name, size_t count)
{
    long double *fills = sf_alloc(count, sizeof *fills);
    const hid_t attribute = H5Aopen(dataset->id, name, H5P_DEFAULT);
    const bool read = H5Aread(attribute, H5T_NATIVE_LDOUBLE, fills) >= 0;
    for (size_t m = 0; read && m < dataset->member_count; m++)
        for (size_t i = 0; i < count; i++)
            sf_exact_markers_add(&dataset->members[m].coding.exact_fills, fills[i]);
    sf_hdf_close(attribute);
    free(fills);
}

void sf_dataset_read_fills(sf_dataset *dataset, const char *attribute)
{
    sf_strings texts = {0};
    double *numbers = NULL, number;
    size_t count = 0;
    if (H5Aexists(dataset->id, attribute) <= 0) return;
    if (!sf_hdf_read_texts(dataset->id, attribute, &texts) &&
        !sf_hdf_read_numbers(dataset->id, attribute, &numbers, &count))
        sf_dataset_obstruct(dataset, "its attribute '%s' is neither numbers nor text", attribute);
    const size_t float_size = sf_attribute_float_size(dataset->id, attribute);
    const bool narrow = float_size == sizeof(float);
    if (numbers && count > 0 && !float_size) read_exact_fills(dataset, attribute, count);
    for (size_t m = 0; m < dataset->member_count; m++) {
        sf_member *member = &dataset->members[m];
        for (size_t i = 0; numbers && i < count; i++) add_fill(member, numbers[i], narrow);
        for (size_t i = 0; i < texts.count; i++) {
            if (!sf_parse_double(texts.items[i], &number)) continue;
            add_fill(member, number, false);
            sf_exact_markers_add_text(&member->coding.exact_fills, texts.items[i]);
        }
        sf_strings_extend(&member->coding.fill_texts, &texts);
    }
    sf_strings_clear(&texts);
    free(numbers);
}

/* Clears `*narrow` if the attribute is there and is not a float32. */
static double read_factor(sf_dataset *dataset, const char *name, double otherwise, bool *narrow)
{
    if (H5Aexists(dataset->id, name) <= 0) return otherwise;
    double *numbers;
    size_t count;
    const bool usable = sf_hdf_read_numbers(dataset->id, name, &numbers, &count) && count == 1 &&
                        isfinite(*numbers);
    const double factor = usable ? *numbers : otherwise;
    if (!usable) sf_dataset_obstruct(dataset, "its attribute '%s' is not one number", name);
    *narrow = *narrow && sf_attribute_float_size(dataset->id, name) == sizeof(float);
    free(numbers);
    return factor;
}

/* Unpacked numbers have the type of the factors, where that holds every stored number. */
void sf_dataset_read_packing(sf_dataset *dataset, const char *scale_name, const char *shift_name)
{
    bool narrow = true;
    const double scale = read_factor(dataset, scale_name, 1, &narrow),
                 shift = read_factor(dataset, shift_name, 0, &narrow);
    for (size_t m = 0; (scale != 1 || shift != 0) && m < dataset->member_count; m++) {
        sf_member *member = &dataset->members[m];
        const sf_storage storage = member->cell.storage;
        if (sf_coding_is_packed(&member->coding)) {
            if (!sf_coding_packs_as(&member->coding, scale, shift))
                sf_dataset_obstruct(dataset,
                                    "its %s and %s disagree with its scale_factor and add_offset",
                                    scale_name, shift_name);
            return;
        }
        member->coding.scale = scale;
        member->coding.shift = shift;
        member->coding.in_float32 = narrow && (storage <= SF_UINT16 || storage == SF_FLOAT32);
        if (member->coding.in_float32)
            member->cell.epsilon = fmax(member->cell.epsilon, FLT_EPSILON);
    }
}

/* For netCDF's classic model, which has only signed types. */
static void make_unsigned(sf_member *member)
{
    sf_cell_type *cell = &member->cell;
    if (cell->kind != SF_NUMBER || cell->storage > SF_INT64 || cell->storage % 2 != 0) return;
    cell->storage++;
    for (size_t i = 0; i < member->coding.fill_count; i++)
        if (member->coding.fills[i] < 0) member->coding.fills[i] += ldexp(1, 8 * (int)cell->size);
    sf_exact_markers *exact = &member->coding.exact_fills;
    for (size_t i = 0; i < exact->count; i++)
        if (exact->items[i] < 0) exact->items[i] += 0x1p64L;
}

/* The limits of the types and netCDF's default are never data, to however few digits they were
 * typed. HDF5 stores 3.4028235e38 as infinity in a float32, where NumPy rounds it to the limit. */
static void read_float_fill(sf_member *member, double fill)
{
    static const double markers[] = {FLT_MAX, DBL_MAX, SF_NETCDF_FLOAT_FILL};
    const double highest = sf_cell_highest(&member->cell);
    const bool overflowed = isinf(fill) && member->cell.storage == SF_FLOAT32;
    double meant = overflowed || fabs(fill) == highest ? highest : 0;
    for (size_t i = 0; i < SF_COUNT(markers); i++)
        if (fabs(fabs(fill) / markers[i] - 1) < 1e-3) meant = markers[i];
    if (meant == 0) return;
    add_fill(member, fill, false);
    add_fill(member, copysign(meant, fill), false);
    if (overflowed) member->coding.notes |= 1U << SF_NOTE_OWN_FILL;
}

/* A small type may need every value, so there the writer's _FillValue has the last word. */
static void read_integer_fill(sf_member *member, long double fill, bool has_attribute)
{
    const sf_cell_type *cell = &member->cell;
    const double rounded = (double)fill;
    const bool at_limit = rounded == sf_cell_highest(cell) || rounded == sf_cell_lowest(cell);
    const bool is_small = cell->storage <= SF_UINT16;
    if (!at_limit || fill == 0 || (is_small && has_attribute)) return;
    sf_coding_add_integer_fill(&member->coding, fill);
    if (is_small) member->coding.notes |= 1U << SF_NOTE_OWN_FILL;
}

/* A fill value such as 0 or -1 may well be data too. One at the type's limit is not. */
static void read_own_fill(const sf_dataset *dataset, sf_member *member)
{
    if (member->obstacle || member->cell.kind != SF_NUMBER) return;
    const sf_storage storage = member->cell.storage;
    const char *cell = dataset->fill + member->offset;
    if (sf_storage_is_integer(storage)) {
        read_integer_fill(member, sf_cell_exact(storage, cell),
                          H5Aexists(dataset->id, "_FillValue") > 0);
        return;
    }
    double fill;
    sf_cells_to_doubles(storage, cell, 0, 1, &fill);
    read_float_fill(member, fill);
}

static void read_attributes(sf_dataset *dataset)
{
    read_column_names(dataset);
    sf_dataset_read_fills(dataset, "_FillValue");
    sf_dataset_read_fills(dataset, "missing_value");
    sf_dataset_read_packing(dataset, "scale_factor", "add_offset");
    if (sf_attribute_starts(dataset->id, "_Unsigned", "true"))
        for (size_t m = 0; m < dataset->member_count; m++) make_unsigned(&dataset->members[m]);
    for (size_t m = 0; dataset->fill && m < dataset->member_count; m++)
        read_own_fill(dataset, &dataset->members[m]);
}

const sf_convention sf_from_attributes = {.amend = read_attributes};
