/* MATLAB v7.3 stores an array of rows × columns as a dataset of columns × rows. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "table/foreign/conventions.h"
#include "table/source/attributes.h"

static bool is_readable(const char *class)
{
    static const char *const classes[] = {"double", "single", "logical", "int8",  "uint8", "int16",
                                          "uint16", "int32",  "uint32",  "int64", "uint64"};
    for (size_t i = 0; i < SF_COUNT(classes); i++)
        if (strcmp(class, classes[i]) == 0) return true;
    return false;
}

/* An array without elements is stored as its dimensions. */
static void read_empty(sf_dataset *dataset)
{
    uint64_t shape[2] = {0};
    if (dataset->rank != 1 || dataset->row_count != 2 ||
        H5Dread(dataset->id, H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, shape) < 0 ||
        shape[0] > 0)
        sf_dataset_obstruct(dataset, "it is an empty MATLAB array");
    dataset->rank = 2;
    dataset->row_count = 0;
    dataset->width = dataset->members->column_count = sf_max(shape[1], 1);
}

static void read_array(sf_dataset *dataset)
{
    if (H5Aexists(dataset->id, "MATLAB_class") <= 0) return;
    char *class = sf_attribute_text(dataset->id, "MATLAB_class");
    sf_member *member = dataset->members;
    if (!is_readable(class))
        sf_dataset_obstruct(
            dataset, "it is a MATLAB %s, and only numeric and logical matrices are read", class);
    else if (sf_attribute_number(dataset->id, "MATLAB_empty", 0) != 0)
        read_empty(dataset);
    else if (dataset->rank == 2)
        sf_dataset_transpose(dataset);
    else if (dataset->rank > 2)
        dataset->transposed = true; /* a cube counts its dimensions from the last */
    if (strcmp(class, "logical") == 0) member->cell.kind = SF_BOOLEAN;
    /* MATLAB has no arrays of one dimension, so a single column stands for one. */
    if (member->column_count == 1 && !dataset->obstacle)
        sf_strings_add(&member->column_names, dataset->name);
    free(class);
}

/* A struct is a group like any other. */
static const char *bar_group(hid_t group)
{
    if (H5Aexists(group, "MATLAB_sparse") > 0)
        return "it is a sparse MATLAB matrix; save it after full()";
    if (H5Aexists(group, "MATLAB_class") > 0 &&
        !sf_attribute_starts(group, "MATLAB_class", "struct"))
        return "it is a MATLAB object, and only numeric and logical matrices are read";
    return NULL;
}

const sf_convention sf_from_matlab = {.bars = bar_group, .amend = read_array};
