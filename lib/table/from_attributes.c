/* Attributes that hold whoever wrote them: the names of a matrix's columns, and the fill values and
 * packing of the CF conventions. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/conventions.h"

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

static void read_fills(sf_dataset *dataset, const char *attribute)
{
    sf_strings texts = {0};
    double *numbers = NULL, number;
    size_t count = 0;
    if (H5Aexists(dataset->id, attribute) <= 0) return;
    if (!sf_hdf_read_texts(dataset->id, attribute, &texts) &&
        !sf_hdf_read_numbers(dataset->id, attribute, &numbers, &count))
        sf_dataset_obstruct(dataset, "its attribute '%s' is neither numbers nor text", attribute);
    for (size_t m = 0; m < dataset->member_count; m++) {
        sf_coding *coding = &dataset->members[m].coding;
        for (size_t i = 0; numbers && i < count; i++) sf_coding_add_fill(coding, numbers[i]);
        for (size_t i = 0; i < texts.count; i++)
            if (sf_parse_double(texts.items[i], &number)) sf_coding_add_fill(coding, number);
        sf_strings_extend(&coding->fill_texts, &texts);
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
    const hid_t attribute = H5Aopen(dataset->id, name, H5P_DEFAULT), type = H5Aget_type(attribute);
    *narrow = *narrow && H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
    sf_hdf_close(type);
    sf_hdf_close(attribute);
    free(numbers);
    return factor;
}

/* Unpacked numbers have the type of the factors, where that holds every stored number. */
static void read_packing(sf_dataset *dataset)
{
    bool narrow = true;
    const double scale = read_factor(dataset, "scale_factor", 1, &narrow),
                 shift = read_factor(dataset, "add_offset", 0, &narrow);
    for (size_t m = 0; (scale != 1 || shift != 0) && m < dataset->member_count; m++) {
        sf_member *member = &dataset->members[m];
        const sf_storage storage = member->cell.storage;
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
}

static void read_attributes(sf_dataset *dataset)
{
    read_column_names(dataset);
    read_fills(dataset, "_FillValue");
    read_fills(dataset, "missing_value");
    read_packing(dataset);
    if (sf_attribute_starts(dataset->id, "_Unsigned", "true"))
        for (size_t m = 0; m < dataset->member_count; m++) make_unsigned(&dataset->members[m]);
}

const sf_convention sf_from_attributes = {.amend = read_attributes};
