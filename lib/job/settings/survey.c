#include "job/settings/survey.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "store/archive.h"
#include "store/disk/files.h"
#include "table/cube/cube.h"
#include "table/netcdf3/header.h"
#include "table/paths.h"
#include "table/subtables.h"

/* An array without names is taken for a cube once it has so many times the cells of the table. */
enum { CUBE_RATIO = 8 };

static bool has_ending(const char *path, const char *list)
{
    sf_strings endings = sf_strings_split(list);
    const char *ending = strrchr(path, '.');
    bool found = false;
    for (size_t i = 0; ending && i < endings.count; i++)
        found = found || strcasecmp(ending + 1, endings.items[i]) == 0;
    sf_strings_clear(&endings);
    return found;
}

static bool is_named_as_csv(const char *path)
{
    return has_ending(path, "csv, tsv, gz");
}

/* A job file may come through a pipe, which must not be read here. */
bool sf_names_data(const char *operand)
{
    struct stat status;
    if (sf_path_is_folder(operand) || is_named_as_csv(operand) ||
        has_ending(operand, "h5, hdf5, h5ad, nc"))
        return true;
    if (sf_is_netcdf3(operand)) return true;
    return stat(operand, &status) == 0 && S_ISREG(status.st_mode) &&
           sf_archive_identify(operand, &(sf_content){SF_FOREIGN}, &(sf_error){0}) == SF_OK;
}

static int compare_rows(const void *a, const void *b)
{
    return (*(const sf_row *)a > *(const sf_row *)b) - (*(const sf_row *)a < *(const sf_row *)b);
}

/* The length whose columns hold the most cells. */
static sf_row usual_length(const sf_source *source)
{
    sf_row *lengths = sf_alloc(source->names.count, sizeof *lengths), usual = 0;
    size_t count = 0;
    for (size_t i = 0; i < source->names.count; i++)
        if (!source->fields[i].obstacle) lengths[count++] = source->fields[i].dataset->row_count;
    qsort(lengths, count, sizeof *lengths, compare_rows);
    double cells = 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        cells = (i > 0 && lengths[i] == lengths[i - 1] ? cells : 0) + (double)lengths[i];
        if (cells >= most) most = cells, usual = lengths[i];
    }
    free(lengths);
    return usual;
}

/* Null if the field can be a column of a table of that length. The caller frees it. */
static char *why_unusable(const sf_field *field, sf_row length)
{
    if (field->obstacle) return sf_text_copy(field->obstacle);
    const sf_row own = field->dataset->row_count;
    if (own == length) return NULL;
    return sf_format("it has %" PRId64 " row%s, and the other columns have %" PRId64, own,
                     own == 1 ? "" : "s", length);
}

static void sort_columns(const sf_source *source, const sf_strings *targets, sf_survey *found)
{
    const sf_row length = usual_length(source);
    for (size_t i = 0; i < source->names.count; i++) {
        const sf_field *field = &source->fields[i];
        const char *name = source->names.items[i];
        if (field->is_aside) continue;
        char *reason = why_unusable(field, length);
        if (reason) {
            sf_strings_add(&found->unusable, name);
            sf_strings_take(&found->reasons, sf_format("'%s' is excluded: %s.", name, reason));
            free(reason);
            continue;
        }
        const sf_cell_type *cell = &field->member->cell;
        sf_strings_add(cell->kind == SF_TEXT ? &found->text : &found->numeric, name);
        const bool is_coordinate = sf_strings_find(&source->cube.names, name) != SF_NOT_FOUND;
        const bool narrow = is_coordinate || (cell->storage == SF_FIXED_TEXT && cell->size <= 2);
        if (sf_strings_find(targets, name) != SF_NOT_FOUND) continue;
        if (strcmp(name, SF_ROW_NAMES) == 0 || strcasecmp(name, "id") == 0)
            sf_strings_add(&found->ids, name);
        if (strcmp(name, SF_ROW_NAMES) == 0) continue;
        if (cell->storage >= SF_FIXED_TEXT && !narrow)
            sf_strings_add(&found->crowded, name);
        else
            found->has_other_features = true;
    }
    /* With none left, the job's own check says why they cannot be read. */
    if (found->unusable.count == source->names.count) {
        sf_strings_clear(&found->unusable);
        sf_strings_clear(&found->reasons);
    }
}

/* Of the vectors that are no coordinates of `axes`, and if those have no names of the matrices too.
 */
static size_t cells_beside(const sf_source *source, const sf_axes *axes)
{
    const sf_row length = usual_length(source);
    size_t cells = 0;
    for (size_t i = 0; i < source->names.count; i++) {
        const sf_dataset *dataset = source->fields[i].dataset;
        if (source->fields[i].obstacle || dataset->row_count != length) continue;
        if (sf_strings_find(&axes->names, dataset->name) != SF_NOT_FOUND) continue;
        if (dataset->rank == 1 || axes->unnamed) cells += (size_t)length;
    }
    return cells;
}

static bool has_columns(const sf_source *source, const sf_strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const sf_field *field = sf_source_find(source, names->items[i]);
        if (!field || field->obstacle) return false;
    }
    return names->count > 0;
}

/* Whether the largest variable is what the file is about, and not a few values for each row of a
 * table. `plain` is the source as such a table. */
static bool is_cube(const sf_source *plain, const sf_axes *axes, const sf_strings *targets)
{
    for (size_t a = 0; a < axes->names.count; a++)
        if (sf_strings_find(&axes->names, axes->names.items[a]) != a) return false;
    const bool has_targets = has_columns(plain, targets);
    if (axes->shape.rank == 2 && (axes->unnamed || has_targets)) return false;
    if (targets->count > 0 && !has_targets) return true;
    const size_t cells = sf_shape_cells(&axes->shape), ratio = axes->unnamed ? CUBE_RATIO : 1;
    /* Of an empty partition, only the dimensions tell anything. */
    return cells == 0 ? axes->shape.rank > 2 : cells / ratio > cells_beside(plain, axes);
}

static sf_strings suggest_dimensions(const sf_source *plain, const sf_source_request *request)
{
    const sf_layout layout = {plain->datasets, .count = plain->dataset_count};
    sf_axes axes = sf_cube_suggest(&layout, request);
    if (!is_cube(plain, &axes, &request->names)) sf_strings_clear(&axes.names);
    return axes.names;
}

static sf_status survey_table(const char *file, const char *path, const sf_selection *given,
                              sf_survey *found, sf_error *error)
{
    sf_source_request request = {path, given->dimensions, .names = given->target,
                                 .patterns =
                                     found->features.count ? found->features : given->features,
                                 .excluded = given->exclude};
    sf_source *source;
    if (sf_source_open(file, &request, &source, error)) return error->status;
    if (given->dimensions.count == 0) found->dimensions = suggest_dimensions(source, &request);
    if (found->dimensions.count > 0) {
        sf_source_close(source);
        request.dimensions = found->dimensions;
        if (sf_source_open(file, &request, &source, error)) return error->status;
    }
    /* What a table that is no cube sets aside is its index. */
    sf_strings_extend(source->cube.names.count ? &found->aside : &found->ids, &source->aside);
    sort_columns(source, &given->target, found);
    sf_source_close(source);
    return SF_OK;
}

static void name_subgroups(const sf_selection *given, sf_survey *found)
{
    const sf_strings *subgroups = &found->table.subgroups;
    if (subgroups->count == 0 || given->features.count != 1 ||
        strcmp(*given->features.items, "*") != 0)
        return;
    sf_strings_add(&found->features, "*");
    for (size_t i = 0; i < subgroups->count; i++)
        sf_strings_take(&found->features, sf_format("%s/*", subgroups->items[i]));
}

static sf_status survey_file(const char *file, const sf_selection *given, bool has_path,
                             sf_survey *found, sf_error *error)
{
    const sf_content content = sf_archive_content(file);
    if (is_named_as_csv(file))
        return sf_fail(error, SF_INVALID,
                       "%s is not HDF5; convert it with 'shardfit import', and check the folder",
                       file);
    if (content == SF_RESULTS || content == SF_CHECKPOINT)
        return sf_fail(error, SF_INVALID,
                       "%s is a shardfit %s file, not a table; see 'shardfit show'", file,
                       sf_content_name(content));
    const char *target = given->target.count ? *given->target.items : NULL;
    if (!has_path && sf_discover_table(file, target, &found->table, error)) return error->status;
    name_subgroups(given, found);
    sf_strings groups = {0};
    if (found->table.path)
        sf_strings_add(&groups, found->table.first_group);
    else
        sf_subtable_list_groups(file, given->path, &groups, error);
    if (!error->status) survey_table(file, *groups.items, given, found, error);
    sf_strings_clear(&groups);
    return error->status;
}

sf_status sf_survey_take(const sf_strings *data, const sf_selection *given, bool has_path,
                         sf_survey *found, sf_error *error)
{
    sf_strings paths = {0};
    if (sf_paths_expand(data, NULL, &paths, error) == SF_OK)
        survey_file(*paths.items, given, has_path, found, error);
    sf_strings_clear(&paths);
    return error->status;
}

void sf_survey_clear(sf_survey *found)
{
    sf_discovery_clear(&found->table);
    sf_strings_clear(&found->features);
    sf_strings_clear(&found->dimensions);
    sf_strings_clear(&found->aside);
    sf_strings_clear(&found->numeric);
    sf_strings_clear(&found->text);
    sf_strings_clear(&found->unusable);
    sf_strings_clear(&found->reasons);
    sf_strings_clear(&found->crowded);
    sf_strings_clear(&found->ids);
}
