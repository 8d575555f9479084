#include "table/dataset/virtual.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "store/disk/files.h"
#include "store/hdf.h"
#include "table/dataset/inheritance.h"
#include "table/dataset/mapping.h"
#include "table/source/annotations.h"

typedef struct {
    sf_mapping *mappings;
    size_t count;
    sf_amender *amend;     /* of each source, or null if nothing was inherited */
    sf_declared *declared; /* [members], or null if nothing was inherited */
    sf_meaning meaning;    /* of the sources that give whole rows */
    bool checked;
} sources;

static void destroy_sources(void *state)
{
    sources *self = state;
    for (size_t i = 0; i < self->count; i++) sf_mapping_clear(&self->mappings[i]);
    free(self->mappings);
    free(self->declared);
    sf_meaning_clear(&self->meaning);
    free(self);
}

/* With what its attributes say. Clear it whatever the outcome. */
static sf_dataset describe_source(const sf_dataset *dataset, const sf_mapping *map, sf_error *error)
{
    const sources *self = dataset->state;
    sf_dataset source = sf_mapping_describe(dataset, map, error);
    if (!error->status && self->amend) self->amend(&source);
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

static sf_status check_source(const sf_dataset *dataset, const sf_mapping *map, sf_error *error)
{
    const sources *self = dataset->state;
    sf_dataset source = describe_source(dataset, map, error);
    const char *obstacle = error->status || !self->declared
                               ? NULL
                               : sf_inheritance_obstacle(dataset, self->declared, &source);
    if (obstacle) sf_fail(error, SF_INVALID, "%s; name the sources as partitions", obstacle);
    if (!error->status && map->has_whole_rows) check_meaning(dataset, &source, error);
    sf_dataset_clear(&source);
    return sf_mapping_blame(dataset, map, error);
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

static bool may_touch(const sf_mapping *map, const sf_box *box)
{
    return box->rank == 0 || (map->last_row >= (int64_t)box->start[0] &&
                              map->first_row < (int64_t)(box->start[0] + box->count[0]));
}

static void fill_box(const sf_dataset *dataset, const sf_box *box, char *elements)
{
    const size_t size = dataset->element_bytes, bytes = sf_box_size(box) * size;
    if (!dataset->fill || bytes == 0) {
        memset(elements, 0, bytes);
        return;
    }
    memcpy(elements, dataset->fill, size);
    for (size_t done = size; done < bytes; done *= 2)
        memcpy(elements + done, elements, sf_min(done, bytes - done));
}

static sf_status fetch_box(const sf_dataset *dataset, const sf_box *box, char *elements,
                           sf_error *error)
{
    const sources *self = dataset->state;
    fill_box(dataset, box, elements);
    for (size_t i = 0; !error->status && i < self->count; i++)
        if (may_touch(&self->mappings[i], box))
            sf_mapping_fetch(dataset, &self->mappings[i], box, elements, error);
    return error->status;
}

static sf_status fetch_rows(const sf_dataset *dataset, int64_t first, size_t count, char *rows,
                            sf_error *error)
{
    sf_box box;
    sf_dataset_box_of_rows(dataset, first, count, &box);
    return fetch_box(dataset, &box, rows, error);
}

static sf_status load_box(const sf_dataset *dataset, const sf_box *box,
                          sf_window_workspace *workspace, sf_texts *texts, void *elements,
                          sf_error *error)
{
    const sources *self = dataset->state;
    fill_box(dataset, box, elements);
    bool loaded = true;
    for (size_t i = 0; loaded && i < self->count; i++)
        if (may_touch(&self->mappings[i], box))
            loaded = sf_mapping_load(dataset, &self->mappings[i], box, workspace, texts, elements,
                                     error);
    if (loaded || error->status) return error->status;
#pragma omp critical(hdf5)
    {
        fetch_box(dataset, box, elements, error);
        sf_elements_adopt_texts(dataset, elements, sf_box_size(box), texts);
    }
    return error->status;
}

static const sf_assembler assembler = {
    .check = check_sources, .fetch = fetch_rows, .destroy = destroy_sources, .load = load_box};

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
    sf_mapping *map = &self->mappings[self->count++];
    *map = (sf_mapping){find_file(name, home, folders),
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
    if (H5Sget_select_type(map->from) == H5S_SEL_HYPERSLABS &&
        H5Sget_select_bounds(map->from, low, high) >= 0)
        map->source_row = (int64_t)*low;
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
    if (first.stored_rank == dataset->stored_rank) {
        dataset->is_filtered = first.is_filtered;
        memcpy(dataset->chunk, first.chunk, sizeof first.chunk);
    }
    sf_dataset_clear(&first);
}

void sf_virtual_find_grid(const sf_dataset *dataset, int64_t row, sf_chunk_grid *grid)
{
    if (dataset->assembler != &assembler) return;
    const sources *self = dataset->state;
    const int64_t step = (int64_t)dataset->chunk_rows;
    for (const sf_mapping *map = self->mappings; map < self->mappings + self->count; map++) {
        if (row < map->first_row || row > map->last_row) continue;
        if (map->last_row + 1 - map->first_row >= step && map->last_row < dataset->row_count)
            *grid = (sf_chunk_grid){{map->first_row, map->last_row + 1},
                                    map->first_row - map->source_row % step};
        return;
    }
}

void sf_virtual_adopt_meaning(const sf_dataset *dataset, sf_meaning *meaning)
{
    if (dataset->assembler != &assembler) return;
    const sources *self = dataset->state;
    sf_meaning_learn(meaning, SF_UNITS, self->meaning.facets[SF_UNITS]);
    sf_meaning_learn(meaning, SF_CALENDAR, self->meaning.facets[SF_CALENDAR]);
    if (dataset->rank == 2) sf_meaning_adopt(meaning, &self->meaning);
}
