#include "table/dataset/mapping.h"

#include <errno.h>
#include <sys/resource.h>

#include "store/hdf.h"

/* A selection is read with all that lies between its cells, unless that is far more. */
enum { MOST_WASTE = 16, FREE_WASTE = 1 << 20, MOST_OPEN_SOURCES = 256 };

/* Descriptors belong to the process, and so does this count. */
static size_t open_sources;

static void close_source(sf_mapping *map)
{
    sf_dataset_clear(map->source);
    free(map->source);
    map->source = NULL;
    open_sources--;
}

void sf_mapping_clear(sf_mapping *map)
{
    if (map->source) close_source(map);
    free(map->file);
    free(map->path);
    sf_hdf_close(map->from);
    sf_hdf_close(map->to);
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
static bool fit_selection(const sf_mapping *map, hid_t source)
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

static void vet_source(const sf_dataset *dataset, const sf_mapping *map, hid_t source,
                       sf_error *error)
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
static bool is_in_file(hid_t object, hid_t file)
{
    const hid_t holder = H5Iget_file_id(object);
    const bool same = sf_driver_file(holder) == sf_driver_file(file);
    sf_hdf_close(holder);
    return same;
}

sf_dataset sf_mapping_describe(const sf_dataset *dataset, const sf_mapping *map, sf_error *error)
{
    const hid_t file = sf_hdf_open(map->file, error);
    const hid_t id = file < 0 ? file : H5Dopen2(file, map->path, H5P_DEFAULT);
    if (id < 0)
        sf_fail(error, SF_INVALID, "there is no such dataset");
    else if (sf_file_stamp(&sf_driver_file(file)->status) != map->stamp)
        sf_fail(error, SF_INVALID, "it changed while the job ran");
    else if (!is_in_file(id, file))
        sf_fail(error, SF_INVALID, "it is a link to another file; map the dataset with the cells");
    else
        vet_source(dataset, map, id, error);
    sf_hdf_close(file);
    if (error->status) {
        sf_hdf_check_reads(error);
        sf_hdf_close(id);
        return (sf_dataset){0};
    }
    sf_dataset source = sf_dataset_describe_storage(id, map->path);
    free(source.obstacle); /* what is mapped need not make columns by itself */
    source.obstacle = NULL;
    return source;
}

sf_status sf_mapping_blame(const sf_dataset *dataset, const sf_mapping *map, sf_error *error)
{
    return sf_error_locate(error, "the source %s in %s of the virtual dataset %s", map->path,
                           map->file, dataset->name);
}

/* The cells that a source gives to a box: selections in the source and in the box's elements. */
typedef struct {
    hid_t from, to;
    size_t count;
    sf_box from_bounds, to_bounds;
} share;

static bool find_bounds(hid_t selection, sf_box *bounds)
{
    bounds->rank = H5Sget_simple_extent_ndims(selection);
    if (H5Sget_select_bounds(selection, bounds->start, bounds->count) < 0) return false;
    for (int d = 0; d < bounds->rank; d++) bounds->count[d] -= bounds->start[d] - 1;
    return true;
}

/* Clear the share whatever the outcome. */
static sf_status find_share(const sf_dataset *dataset, const sf_mapping *map, const sf_box *box,
                            share *part, sf_error *error)
{
    const hid_t wanted = H5Dget_space(dataset->id);
    const hid_t memory = H5Screate_simple(box->rank, box->count, NULL);
    sf_box_select(box, wanted);
    part->from = H5Sselect_project_intersection(map->to, map->from, wanted);
    part->to = H5Sselect_project_intersection(wanted, memory, map->to);
    const hssize_t count = part->from < 0 || part->to < 0 ? -1 : H5Sget_select_npoints(part->to);
    part->count = count > 0 ? (size_t)count : 0;
    if (count < 0 || (count > 0 && !(find_bounds(part->from, &part->from_bounds) &&
                                     find_bounds(part->to, &part->to_bounds))))
        sf_hdf_fail(error, SF_INVALID, "cannot map it");
    sf_hdf_close(memory);
    sf_hdf_close(wanted);
    return error->status;
}

static void clear_share(share *part)
{
    sf_hdf_close(part->to);
    sf_hdf_close(part->from);
}

sf_status sf_mapping_fetch(const sf_dataset *dataset, const sf_mapping *map, const sf_box *box,
                           char *elements, sf_error *error)
{
    share part = {0};
    sf_dataset source = sf_mapping_describe(dataset, map, error);
    if (!error->status && find_share(dataset, map, box, &part, error) == SF_OK) {
        errno = 0;
        if (H5Dread(source.id, dataset->memory_type, part.to, part.from, H5P_DEFAULT, elements) < 0)
            sf_hdf_fail(error, errno == EIO ? SF_FAILED : SF_INVALID, "cannot read it");
    }
    clear_share(&part);
    sf_dataset_clear(&source);
    return sf_mapping_blame(dataset, map, error);
}

static sf_status acquire_source(const sf_dataset *dataset, sf_mapping *map, sf_error *error)
{
    if (!map->source) {
        const sf_dataset source = sf_mapping_describe(dataset, map, error);
        if (error->status) return error->status;
        map->source = sf_copy(&source, 1, sizeof source);
        open_sources++;
    }
    map->readers++;
    return SF_OK;
}

static bool has_spare_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return open_sources <= sf_min(limit.rlim_cur / 4, MOST_OPEN_SOURCES);
}

static void release_source(sf_mapping *map, bool is_finished)
{
    if (--map->readers == 0 && (is_finished || !has_spare_descriptors())) close_source(map);
}

static bool has_variable_text(const sf_dataset *dataset)
{
    for (size_t i = 0; i < dataset->member_count; i++)
        if (dataset->members[i].cell.storage == SF_VARIABLE_TEXT) return true;
    return false;
}

typedef enum { AS_THEY_ARE, CONVERTED, BY_LIBRARY } route;

static route choose_route(const sf_dataset *dataset, const sf_dataset *source, const share *part)
{
    if (source->memory_type < 0 ||
        sf_box_size(&part->from_bounds) / MOST_WASTE > part->count + FREE_WASTE)
        return BY_LIBRARY;
    if (H5Tequal(source->memory_type, dataset->memory_type) > 0) return AS_THEY_ARE;
    return has_variable_text(source) ? BY_LIBRARY : CONVERTED;
}

/* From the cells of the share's bounds to its own cells, in the virtual dataset's type. */
static bool gather(const sf_dataset *dataset, const sf_dataset *source, const share *part,
                   const char *bounded, char *cells)
{
    const sf_box *bounds = &part->from_bounds;
    const hid_t box = H5Scopy(part->from),
                memory = H5Screate_simple(bounds->rank, bounds->count, NULL);
    sf_box_select(bounds, box);
    const hid_t chosen = H5Sselect_project_intersection(box, memory, part->from);
    char *background = sf_alloc(part->count, dataset->element_bytes);
    const bool gathered = H5Dgather(chosen, bounded, source->memory_type,
                                    part->count * source->element_bytes, cells, NULL, NULL) >= 0 &&
                          H5Tconvert(source->memory_type, dataset->memory_type, part->count, cells,
                                     background, H5P_DEFAULT) >= 0;
    free(background);
    sf_hdf_close(chosen);
    sf_hdf_close(memory);
    sf_hdf_close(box);
    return gathered;
}

static herr_t offer_cells(const void **cells, size_t *bytes, void *offer)
{
    *cells = ((sf_work_buffer *)offer)->data;
    *bytes = ((sf_work_buffer *)offer)->capacity;
    return 0;
}

/* Strides and types are left to HDF5, which needs only memory for them. */
static void rearrange(const sf_dataset *dataset, const sf_dataset *source, const share *part,
                      const char *bounded, char *elements, sf_error *error)
{
    sf_work_buffer cells = {
        sf_resize(NULL, part->count, sf_max(source->element_bytes, dataset->element_bytes)),
        part->count * dataset->element_bytes};
#pragma omp critical(hdf5)
    if (!gather(dataset, source, part, bounded, cells.data) ||
        H5Dscatter(offer_cells, &cells, dataset->memory_type, part->to, elements) < 0)
        sf_hdf_fail(error, SF_INVALID, "cannot map it");
    free(cells.data);
}

static void load_share(const sf_dataset *dataset, const sf_dataset *source, const share *part,
                       route way, const sf_box *box, sf_window_workspace *workspace,
                       sf_texts *texts, char *elements, sf_error *error)
{
    const size_t size = source->element_bytes, bounded_count = sf_box_size(&part->from_bounds);
    const bool is_plain = way == AS_THEY_ARE && bounded_count == part->count &&
                          sf_box_size(&part->to_bounds) == part->count;
    sf_box memory = *box;
    for (int d = 0; d < memory.rank; d++) memory.start[d] = 0;
    char *in_place = is_plain ? sf_box_place(&part->to_bounds, size, &memory, elements) : NULL;
    char *bounded =
        in_place ? in_place : sf_work_buffer_reserve(&workspace->mapped, bounded_count * size);
    if (sf_elements_load(source, &part->from_bounds, workspace, texts, bounded, error) || in_place)
        return;
    if (is_plain)
        sf_box_copy(&part->to_bounds, size, &part->to_bounds, bounded, &memory, elements);
    else
        rearrange(dataset, source, part, bounded, elements, error);
}

bool sf_mapping_load(const sf_dataset *dataset, sf_mapping *map, const sf_box *box,
                     sf_window_workspace *workspace, sf_texts *texts, char *elements,
                     sf_error *error)
{
#pragma omp critical(hdf5)
    acquire_source(dataset, map, error);
    if (sf_mapping_blame(dataset, map, error)) return false;

    share part = {0};
    route way = BY_LIBRARY;
#pragma omp critical(hdf5)
    if (find_share(dataset, map, box, &part, error) == SF_OK && part.count > 0)
        way = choose_route(dataset, map->source, &part);
    if (way != BY_LIBRARY)
        load_share(dataset, map->source, &part, way, box, workspace, texts, elements, error);
    const bool is_finished =
        box->rank == 0 || (int64_t)(box->start[0] + box->count[0]) > map->last_row;
#pragma omp critical(hdf5)
    {
        clear_share(&part);
        release_source(map, is_finished);
    }
    return sf_mapping_blame(dataset, map, error) == SF_OK && (way != BY_LIBRARY || part.count == 0);
}
