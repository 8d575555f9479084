#include "job/settings/survey.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "store/archive.h"
#include "store/disk/files.h"
#include "store/hdf.h"
#include "table/foreign/conventions.h"
#include "table/paths.h"
#include "table/source/filters.h"
#include "table/source/source.h"

/* Links can form loops, so the search for tables has a bound. */
enum { MOST_GROUPS = 200 };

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
    if (sf_path_is_folder(operand) || is_named_as_csv(operand) || has_ending(operand, "h5, hdf5"))
        return true;
    return stat(operand, &status) == 0 && S_ISREG(status.st_mode) &&
           sf_archive_identify(operand, &(sf_content){SF_FOREIGN}, &(sf_error){0}) == SF_OK;
}

/* Of the groups that hold datasets, the nearest to the root is the path. */
static void find_tables(const char *path, sf_survey *found, sf_error *error)
{
    const hid_t file = sf_hdf_open(path, error);
    sf_filters_start();
    sf_strings groups = {0};
    sf_strings_add(&groups, "/");
    for (size_t i = 0; file >= 0 && i < sf_min(groups.count, MOST_GROUPS); i++) {
        sf_layout layout = {0};
        const char *group = groups.items[i];
        if (!sf_layout_read(file, group, &layout, &(sf_error){0}) && layout.count > 0) {
            if (found->path)
                sf_strings_add(&found->other_tables, group);
            else
                found->path = sf_text_copy(group);
        }
        for (size_t g = 0; g < layout.groups.count && groups.count < MOST_GROUPS; g++)
            sf_strings_take(&groups, sf_format("%s/%s", i ? group : "", layout.groups.items[g]));
        for (size_t d = 0; d < layout.count; d++) sf_dataset_clear(&layout.datasets[d]);
        free(layout.datasets);
        sf_strings_clear(&layout.order);
        sf_strings_clear(&layout.groups);
    }
    sf_strings_clear(&groups);
    sf_hdf_close(file);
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
        char *reason = why_unusable(field, length);
        if (reason) {
            sf_strings_add(&found->unusable, name);
            sf_strings_take(&found->reasons, sf_format("'%s' is excluded: %s.", name, reason));
            free(reason);
            continue;
        }
        const sf_cell_type *cell = &field->member->cell;
        sf_strings_add(cell->kind == SF_TEXT ? &found->text : &found->numeric, name);
        const bool narrow = cell->storage == SF_FIXED_TEXT && cell->size <= 2;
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

sf_status sf_survey_take(const sf_strings *data, const sf_selection *given, bool has_path,
                         sf_survey *found, sf_error *error)
{
    sf_strings paths = {0};
    sf_source *source = NULL;
    if (sf_paths_expand(data, NULL, &paths, error) == SF_OK) {
        const char *first = *paths.items;
        const sf_content content = sf_archive_content(first);
        if (is_named_as_csv(first))
            sf_fail(error, SF_INVALID,
                    "%s is not HDF5; convert it with 'shardfit import', and check the folder",
                    first);
        else if (content == SF_RESULTS || content == SF_CHECKPOINT)
            sf_fail(error, SF_INVALID, "%s is a shardfit %s file, not a table; see 'shardfit show'",
                    first, sf_content_name(content));
        else if (!has_path)
            find_tables(first, found, error);
        const char *table_path = found->path ? found->path : given->path;
        if (!error->status && sf_source_open(first, &(sf_source_request){.path = table_path},
                                             &source, error) == SF_OK)
            sort_columns(source, &given->target, found);
    }
    sf_source_close(source);
    sf_strings_clear(&paths);
    return error->status;
}

void sf_survey_clear(sf_survey *found)
{
    free(found->path);
    sf_strings_clear(&found->other_tables);
    sf_strings_clear(&found->numeric);
    sf_strings_clear(&found->text);
    sf_strings_clear(&found->unusable);
    sf_strings_clear(&found->reasons);
    sf_strings_clear(&found->crowded);
    sf_strings_clear(&found->ids);
}
