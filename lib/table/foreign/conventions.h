/* What other software means by its groups, names and attributes. Each writer has a file from_*.c,
 * and a row in the table in conventions.c. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_FOREIGN_CONVENTIONS_H
#define SF_TABLE_FOREIGN_CONVENTIONS_H

#include "table/netcdf3/file.h"

/* What netCDF leaves in floats that nobody wrote: 9.96921e36. */
#define SF_NETCDF_FLOAT_FILL 0x1.ep122

/* The datasets of one table. Starts as {0}. */
typedef struct {
    sf_dataset *datasets;
    size_t count;
    sf_strings order;         /* of the columns, where it is not that of the datasets */
    sf_strings groups;        /* that lie among the datasets, and are no part of the table */
    sf_strings aside;         /* the datasets that * leaves out: an index, or no part of the cube */
    bool groups_repeat_it;    /* those groups hold other forms of the same values */
    const char *named_matrix; /* null, or a dataset whose columns also go by their numbers */
    size_t first_nested, nested_count; /* the datasets that come from subgroups */
    const sf_netcdf3 *netcdf3;         /* the file that has the cells, if it is one of these */
} sf_layout;

/* Any of these may be null. */
typedef struct {
    /* Whether a group is one table in the writer's own layout, and how to read such a group. */
    bool (*owns)(hid_t group);
    sf_status (*lay_out)(hid_t group, sf_layout *layout, sf_error *error);
    bool parts_stand_alone; /* what lies inside such a group is read as if it lay anywhere */

    /* Names the columns of the matrix at `path` in such a group, or returns false. */
    bool (*names_columns)(hid_t group, const char *path, sf_dataset *matrix);

    /* Whether a dataset is the writer's own bookkeeping, and so no part of its group's table. */
    bool (*hides)(hid_t dataset, const char *name);

    /* Null, or why a group that stands for an array cannot be read. */
    const char *(*bars)(hid_t group);

    /* Applies what a dataset of one member or more says of itself. */
    void (*amend)(sf_dataset *dataset);
} sf_convention;

extern const sf_convention sf_from_10x, sf_from_anndata, sf_from_astropy, sf_from_attributes,
    sf_from_hdf_eos, sf_from_matlab, sf_from_netcdf, sf_from_pandas_fixed, sf_from_pandas_table,
    sf_from_r, sf_from_vaex;

/* Adds the datasets of the table at `path`; none if there is no table. Those of a plain group may
 * have any number of dimensions. */
sf_status sf_layout_read(hid_t file, const char *path, sf_layout *layout, sf_error *error);

void sf_layout_clear(sf_layout *layout);

/* Adds the dataset at `path` under its own name, if there is one that is not hidden. */
void sf_layout_add_outsider(hid_t file, const char *path, sf_layout *layout);

/* Takes over the dataset. */
void sf_layout_add(sf_layout *layout, sf_dataset dataset);

/* The names in a group of columns, unless they are over the limit. */
sf_status sf_layout_list(hid_t group, sf_strings *names, sf_error *error);

/* The verdicts of all writers together. */
bool sf_group_is_owned(hid_t group);
bool sf_group_names_columns(hid_t group, const char *path, sf_dataset *matrix);
bool sf_dataset_is_hidden(hid_t dataset, const char *name);
void sf_dataset_amend(sf_dataset *dataset);

/* These apply the attributes of those names as _FillValue, and as scale_factor and add_offset. */
void sf_dataset_read_fills(sf_dataset *dataset, const char *attribute);
void sf_dataset_read_packing(sf_dataset *dataset, const char *scale_name, const char *shift_name);

#endif
