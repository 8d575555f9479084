#include "table/source/virtual.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "store/disk/files.h"
#include "store/hdf.h"
#include "table/source/annotations.h"
#include "table/source/inheritance.h"

/* The selection `from` in a source gives the selection `to` in the virtual dataset. */
typedef struct {
    char *file, *path;
    uint64_t stamp; /* of the file */
    hid_t from, to;
    int64_t first_row, last_row; /* of `to` */
    bool has_whole_rows;
} mapping;

typedef struct {
    mapping *mappings;
    size_t count;
    sf_amender *amend;     /* of each source, or null if nothing was inherited */
    sf_declared *declared; /* [members], or null if nothing was inherited */
    sf_meaning meaning;    /* of the sources that give whole rows */
    bool checked;
} sources;

static void destroy_sources(void *state)
{
    sources *self = state;
    for (mapping *map = self->mappings; map < self->mappings + self->count; map++) {
        free(map->file);
        free(map->path);
        sf_hdf_close(map->from);
        sf_hdf_close(map->to);
    }
    free(self->mappings);
    free(self->declared);
    sf_meaning_clear(&self->meaning);
    free(self);
}

static bool is_numeric(hid_t type)
{
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

/* HDF5 passes over the members of a compound that the source lacks. */
static bool converts(hid_t from, hid_t to)
{
    if (H5Tget_class(from) != H5Tget_class(to)) return is_numeric(from) && is_numeric(to);
    bool whole = H5Tis_variable_str(from) == H5Tis_variable_str(to);
    for (int i = 0; H5Tget_class(to) == H5T_COMPOUND && i < H5Tget_nmembers(to); i++) {
        char *name = sf_allocated(H5Tget_member_name(to, (unsigned)i));
        whole = whole && H5Tget_member_index(from, name) >= 0;
        H5free_memory(name);
    }
    return whole;
}

/* Gives the selection the source's own extent, which the mapping does not keep. */
static bool fit_selection(const mapping *map, hid_t source)
{
    const hid_t space = H5Dget_space(source);
    const bool fits =
        (H5Sget_select_type(map->from) == H5S_SEL_ALL ||
         H5Sget_simple_extent_ndims(map->from) == H5Sget_simple_extent_ndims(space)) &&
        H5Sextent_copy(map->from, space) >= 0 && H5Sselect_valid(map->from) > 0 &&
        H5Sget_select_npoints(map->from) == H5Sget_select_npoints(map->to);
    sf_hdf_close(space);
    return fits;
}

static void vet_source(const sf_dataset *dataset, const mapping *map, hid_t source, sf_error *error)
{
    const hid_t properties = H5Dget_create_plist(source), type = H5Dget_type(source);
    char *obstacle = sf_filters_obstacle(properties);
    if (obstacle) sf_fail(error, SF_INVALID, "%s", obstacle);
    if (H5Pget_layout(properties) == H5D_VIRTUAL || H5Pget_external_count(properties) > 0)
        sf_fail(error, SF_INVALID, "it is itself stored elsewhere; map the dataset with the cells");
    if (!converts(type, dataset->memory_type))
        sf_fail(error, SF_INVALID, "its type is not that of the virtual dataset");
    if (!fit_selection(map, source))
        sf_fail(error, SF_INVALID, "its shape is not the one that was mapped");
    free(obstacle);
    sf_hdf_close(type);
    sf_hdf_close(properties);
}

/* A link to a third file would let the cells change behind the stamp. */
static bool is_in_file(hid_t object, const char *path)
{
    char holder[PATH_MAX] = "";
    H5Fget_name(object, holder, sizeof holder);
    return sf_paths_are_same(holder, path);
}

/* Close the id whatever the outcome. */
static hid_t open_source(const sf_dataset *dataset, const mapping *map, sf_error *error)
{
    const hid_t file = sf_hdf_open(map->file, error);
    const hid_t source = file < 0 ? file : H5Dopen2(file, map->path, H5P_DEFAULT);
    struct stat status;
    if (source < 0)
        sf_fail(error, SF_INVALID, "there is no such dataset");
    else if (stat(map->file, &status) || sf_file_stamp(&status) != map->stamp)
        sf_fail(error, SF_INVALID, "it changed while the job ran");
    else if (!is_in_file(source, map->file))
        sf_fail(error, SF_INVALID, "it is a link to another file; map the dataset with the cells");
    else
        vet_source(dataset, map, source, error);
    sf_hdf_close(file);
    if (error->status) sf_hdf_check_reads(error);
    return source;
}

static sf_status blame(const sf_dataset *dataset, const mapping *map, sf_error *error)
{
    return sf_error_locate(error, "the source %s in %s of the virtual dataset %s", map->path,
                           map->file, dataset->name);
}

/* With what its attributes say. Clear it whatever the outcome. */
static sf_dataset describe_source(const sf_dataset *dataset, const mapping *map, sf_error *error)
{
    const hid_t id = open_source(dataset, map, error);
    if (error->status) {
        sf_hdf_close(id);
        return (sf_dataset){0};
    }
    sf_dataset source = sf_dataset_describe_storage(id, map->path);
    free(source.obstacle); /* a source may have any shape */
    source.obstacle = NULL;
    const sources *self = dataset->state;
    if (self->amend) self->amend(&source);
    return source;
}

/* Sources that give different columns may well have different units. */
static void check_meaning(const sf_dataset *dataset, const sf_dataset *source, sf_error *error)
{
    sources *self = dataset->state;
    sf_scales scales = {0};
    sf_meaning meaning = sf_annotations_read(source, &scales);
    sf_conflict conflict;
    if (sf_meanings_conflict(&meaning, &self->meaning, &conflict))
        sf_fail(error, SF_INVALID, "it has %s, where an earlier source has %s; %s", conflict.own,
                conflict.other, conflict.remedy);
    sf_meaning_adopt(&self->meaning, &meaning);
    sf_meaning_clear(&meaning);
    sf_scales_clear(&scales);
}

static sf_status check_source(const sf_dataset *dataset, const mapping *map, sf_error *error)
{
    const sources *self = dataset->state;
    sf_dataset source = describe_source(dataset, map, error);
    const char *obstacle = error->status || !self->declared
                               ? NULL
                               : sf_inheritance_obstacle(dataset, self->declared, &source);
    if (obstacle) sf_fail(error, SF_INVALID, "%s; name the sources as partitions", obstacle);
    if (!error->status && map->has_whole_rows) check_meaning(dataset, &source, error);
    sf_dataset_clear(&source);
    return blame(dataset, map, error);
}

static sf_status check_sources(const sf_dataset *dataset, size_t offset, sf_error *error)
{
    (void)offset;
    sources *self = dataset->state;
    for (size_t i = 0; !self->checked && i < self->count; i++)
        if (check_source(dataset, &self->mappings[i], error)) return error->status;
    self->checked = true;
    return SF_OK;
}

/* `wanted` selects rows of the virtual dataset, and `memory` is their shape. */
static sf_status read_source(const sf_dataset *dataset, const mapping *map, hid_t wanted,
                             hid_t memory, char *rows, sf_error *error)
{
    const hid_t source = open_source(dataset, map, error);
    if (!error->status) {
        const hid_t from = H5Sselect_project_intersection(map->to, map->from, wanted);
        const hid_t to = H5Sselect_project_intersection(wanted, memory, map->to);
        errno = 0;
        if (from < 0 || to < 0 ||
            H5Dread(source, dataset->memory_type, to, from, H5P_DEFAULT, rows) < 0)
            sf_hdf_fail(error, errno == EIO ? SF_FAILED : SF_INVALID, "cannot read it");
        sf_hdf_close(to);
        sf_hdf_close(from);
    }
    sf_hdf_close(source);
    return blame(dataset, map, error);
}

static sf_status fetch_rows(const sf_dataset *dataset, int64_t first, size_t count, char *rows,
                            sf_error *error)
{
    const sources *self = dataset->state;
    for (size_t i = 0; dataset->fill && i < count * dataset->width; i++)
        memcpy(rows + i * dataset->element_bytes, dataset->fill, dataset->element_bytes);
    const hsize_t start[] = {(hsize_t)first, 0}, extent[] = {count, dataset->width};
    const hid_t wanted = H5Dget_space(dataset->id);
    const hid_t memory = H5Screate_simple(dataset->rank, extent, NULL);
    H5Sselect_hyperslab(wanted, H5S_SELECT_SET, start, NULL, extent, NULL);
    for (size_t i = 0; !error->status && i < self->count; i++) {
        const mapping *map = &self->mappings[i];
        if (map->last_row >= first && map->first_row < first + (int64_t)count)
            read_source(dataset, map, wanted, memory, rows, error);
    }
    sf_hdf_close(memory);
    sf_hdf_close(wanted);
    return error->status;
}

static const sf_assembler assembler = {check_sources, fetch_rows, destroy_sources};

/* A mapping writes % as %%. */
static char *read_name(ssize_t get(hid_t, size_t, char *, size_t), hid_t properties, size_t index)
{
    const ssize_t length = get(properties, index, NULL, 0);
    char *name = sf_alloc(length > 0 ? (size_t)length + 1 : 1, 1);
    if (length > 0) get(properties, index, name, (size_t)length + 1);
    for (char *mark = name; (mark = strstr(mark, "%%")); mark++)
        memmove(mark, mark + 1, strlen(mark));
    return name;
}

/* Where HDF5 looks for sources, in its order. `home` is the virtual dataset's file. */
static sf_strings list_folders(const char *home)
{
    static const char origin[] = "${ORIGIN}";
    sf_strings folders = {0};
    const char *setting = getenv("HDF5_VDS_PREFIX");
    char *prefixes = sf_text_copy(setting ? setting : ""), *beside = sf_path_folder(home);
    for (char *rest = prefixes; rest;) {
        const char *prefix = strsep(&rest, ":");
        if (strstr(prefix, origin) == prefix)
            sf_strings_take(&folders, sf_format("%s%s", beside, prefix + strlen(origin)));
        else if (*prefix)
            sf_strings_add(&folders, prefix);
    }
    sf_strings_take(&folders, beside);
    sf_strings_add(&folders, ".");
    char *real = realpath(home, NULL);
    if (real) sf_strings_take(&folders, sf_path_folder(real));
    free(real);
    free(prefixes);
    return folders;
}

/* Null if it is nowhere. A full path that is gone counts by its last part. */
static char *find_file(const char *name, const char *home, const sf_strings *folders)
{
    if (strcmp(name, ".") == 0) return sf_text_copy(home);
    if (*name == '/' && sf_path_exists(name)) return sf_text_copy(name);
    for (size_t i = 0; i < folders->count; i++) {
        char *path = sf_format("%s/%s", folders->items[i], *name == '/' ? basename(name) : name);
        if (sf_path_exists(path)) return path;
        free(path);
    }
    return NULL;
}

static bool is_unlimited(hid_t selection)
{
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS ||
        H5Sis_regular_hyperslab(selection) <= 0 ||
        H5Sget_regular_hyperslab(selection, start, stride, count, block) < 0)
        return false;
    for (int i = 0; i < H5Sget_simple_extent_ndims(selection); i++)
        if (count[i] == H5S_UNLIMITED || block[i] == H5S_UNLIMITED) return true;
    return false;
}

static void add_mapping(sf_dataset *dataset, hid_t properties, size_t index, const char *home,
                        const sf_strings *folders)
{
    sources *self = dataset->state;
    const hid_t to = H5Pget_virtual_vspace(properties, index);
    if (!is_unlimited(to) && H5Sget_select_npoints(to) == 0) {
        sf_hdf_close(to);
        return;
    }
    char *name = read_name(H5Pget_virtual_filename, properties, index);
    mapping *map = &self->mappings[self->count++];
    *map = (mapping){find_file(name, home, folders),
                     read_name(H5Pget_virtual_dsetname, properties, index),
                     .from = H5Pget_virtual_srcspace(properties, index), .to = to};
    hsize_t low[H5S_MAX_RANK] = {0}, high[H5S_MAX_RANK] = {0};
    struct stat status;
    if (is_unlimited(to) || H5Sget_select_bounds(to, low, high) < 0)
        sf_dataset_obstruct(dataset, "it is virtual, and grows with its sources; name the sources "
                                     "as partitions");
    else if (!map->file || stat(map->file, &status))
        sf_dataset_obstruct(dataset, "it is virtual, and its source %s is absent", name);
    else
        map->stamp = sf_file_stamp(&status);
    map->first_row = (int64_t)*low;
    map->last_row = (int64_t)*high;
    map->has_whole_rows = high[1] - low[1] + 1 == dataset->width;
    dataset->stamp = sf_random(dataset->stamp, map->stamp);
    if (map->file) sf_strings_add(&dataset->files, map->file);
    free(name);
}

void sf_virtual_find_sources(sf_dataset *dataset)
{
    const hid_t properties = H5Dget_create_plist(dataset->id);
    size_t count = 0;
    H5Pget_virtual_count(properties, &count);
    sources *self = dataset->state = sf_alloc(1, sizeof *self);
    self->mappings = sf_alloc(count, sizeof *self->mappings);
    dataset->assembler = &assembler;

    char home[PATH_MAX] = "";
    H5Fget_name(dataset->id, home, sizeof home);
    sf_strings folders = list_folders(home);
    for (size_t i = 0; !dataset->obstacle && i < count; i++)
        add_mapping(dataset, properties, i, home, &folders);
    sf_strings_clear(&folders);
    sf_hdf_close(properties);
}

void sf_virtual_inherit(sf_dataset *dataset, sf_amender *amend)
{
    sources *self = dataset->state;
    sf_error error = {0}; /* which check_sources will meet again */
    if (dataset->assembler != &assembler || dataset->obstacle || dataset->memory_type < 0 ||
        dataset->row_bytes > SF_MAX_ROW_BYTES || self->count == 0 || sf_hdf_check_reads(&error))
        return;
    self->amend = amend;
    sf_dataset first = describe_source(dataset, self->mappings, &error);
    self->declared = sf_inherit_coding(dataset, &first);
    /* A compressed chunk is decoded whole, so windows should be no shorter than the sources'. */
    dataset->chunk_rows = first.transposed ? first.chunk_width : first.chunk_rows;
    sf_dataset_clear(&first);
}

void sf_virtual_adopt_meaning(const sf_dataset *dataset, sf_meaning *meaning)
{
    if (dataset->assembler != &assembler) return;
    const sources *self = dataset->state;
    sf_meaning_learn(meaning, SF_UNITS, self->meaning.facets[SF_UNITS]);
    sf_meaning_learn(meaning, SF_CALENDAR, self->meaning.facets[SF_CALENDAR]);
    if (dataset->rank == 2) sf_meaning_adopt(meaning, &self->meaning);
}
