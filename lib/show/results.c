#include "show/results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "store/archive.h"
#include "store/checkpoints.h"
#include "store/disk/files.h"

static sf_record *newest_checkpoint(const char *folder, sf_error *error)
{
    sf_record *record;
    char *path;
    sf_checkpoints_load(NULL, folder, &record, &path, error);
    free(path);
    return record;
}

/* Of a job's state, only the words on how far it is and the trees so far are for people. */
static void interpret_state(sf_record *record, sf_error *error)
{
    sf_record *state = sf_record_take(record, "state");
    sf_record_put_text(record, "unfinished", sf_record_text(state, "activity", error));
    if (sf_record_find(state, "trees/history/train"))
        sf_record_put_copy(record, "trees", sf_record_find(state, "trees"));
    sf_record_destroy(state);
}

/* The checkpoints of a run come first. Those of other commands lie in subfolders. */
static sf_record *read_folder(const char *folder, sf_error *error)
{
    static const char *const commands[] = {"update", "predict"};
    sf_record *record = newest_checkpoint(folder, error);
    for (size_t i = 0; i < SF_COUNT(commands); i++) {
        char *inner = sf_format("%s/%s", folder, commands[i]);
        if (!error->status && sf_path_is_folder(inner)) {
            if (record)
                sf_log("this is the checkpoint of a run; for that of '%s', name %s", commands[i],
                       inner);
            else
                record = newest_checkpoint(inner, error);
        }
        free(inner);
    }
    if (record)
        interpret_state(record, error);
    else
        sf_fail(error, SF_INVALID, "the folder %s holds no checkpoint", folder);
    return record;
}

static void drop(sf_record *results, const char *group, const char *name)
{
    const sf_record *found = sf_record_find(results, group);
    if (found && found->kind == SF_GROUP) sf_record_remove(sf_record_group(results, group), name);
}

/* Of the trees' bins, only the counts of what was pooled are for people. */
static void drop_bins(sf_record *results)
{
    const sf_record *bins = sf_record_find(results, "trees/bins");
    for (size_t i = bins && bins->kind == SF_GROUP ? bins->count : 0; i-- > 0;)
        if (strstr(bins->members[i]->name, "pooled_") != bins->members[i]->name)
            drop(results, "trees/bins", bins->members[i]->name);
    if (bins && (bins->kind != SF_GROUP || bins->count == 0)) drop(results, "trees", "bins");
}

sf_status sf_results_read(const char *path, bool with_additions, sf_record **results,
                          sf_error *error)
{
    if (sf_path_is_folder(path))
        *results = read_folder(path, error);
    else if (with_additions)
        sf_archive_read_with_additions(path, results, error);
    else
        sf_archive_read(NULL, path, SF_RESULTS, results, error);
    return error->status;
}

sf_status sf_results_open(const char *path, bool with_additions, sf_record **results,
                          sf_error *error)
{
    sf_results_read(path, with_additions, results, error);
    drop(*results, "run", "sample");
    drop(*results, "trees", "nodes");
    drop_bins(*results);
    drop(*results, "trees/level_statistics", "level_bins");
    drop(*results, "run", "mergeable");
    return error->status;
}

sf_status sf_shown_file_open(const char *path, bool with_additions, sf_record **record,
                             bool *has_predictions, sf_error *error)
{
    *has_predictions = !sf_path_is_folder(path) && sf_archive_content(path) == SF_PREDICTIONS;
    if (*has_predictions) return sf_archive_read(NULL, path, SF_PREDICTIONS, record, error);
    return sf_results_open(path, with_additions, record, error);
}

const char *sf_results_setting(const sf_record *results, const char *name)
{
    const sf_strings settings = sf_record_texts(results, "run/settings", &(sf_error){0});
    const size_t length = strlen(name);
    for (size_t i = 0; i < settings.count; i++)
        if (strncmp(settings.items[i], name, length) == 0 && settings.items[i][length] == '=')
            return settings.items[i] + length + 1;
    return "";
}

int64_t sf_results_rows(const sf_record *results)
{
    sf_error ignored = {0};
    const sf_record *rows =
        sf_record_get(results, "run/input/rows", SF_INTEGERS, SF_ANY_COUNT, &ignored);
    const size_t last = (size_t)sf_record_integer(results, "run/input/validation_files", &ignored);
    uint64_t total = 0;
    for (size_t i = 0; rows && last < rows->count - i; i++) total += (uint64_t)rows->integers[i];
    return (int64_t)total;
}

sf_view sf_view_of(const sf_record *results, const char *path, sf_error *error)
{
    return (sf_view){sf_record_find(results, path), 0, 1, error};
}

const double *sf_view_doubles(sf_view view, const char *path, size_t count)
{
    const sf_record *array =
        sf_record_get(view.group, path, SF_DOUBLES, view.count * count, view.error);
    return array ? array->doubles + view.index * count : NULL;
}

const int64_t *sf_view_integers(sf_view view, const char *path, size_t count)
{
    const sf_record *array =
        sf_record_get(view.group, path, SF_INTEGERS, view.count * count, view.error);
    return array ? array->integers + view.index * count : NULL;
}

const double *sf_view_optional(sf_view view, const char *path, size_t count)
{
    return sf_record_find(view.group, path) ? sf_view_doubles(view, path, count) : NULL;
}

double sf_view_number(sf_view view, const char *path)
{
    const sf_record *array = sf_record_find(view.group, path);
    if (array && array->kind == SF_INTEGERS && array->count == view.count)
        return (double)array->integers[view.index];
    const double *value = sf_view_optional(view, path, 1);
    return value ? *value : NAN;
}

const double *sf_view_series(sf_view view, const char *path, size_t *count)
{
    const sf_record *array = sf_record_find(view.group, path);
    const double *values = array ? sf_view_doubles(view, path, array->count) : NULL;
    *count = values ? array->count : 0;
    return values;
}

size_t sf_greatest_counts(const int64_t *counts, size_t count, size_t *order, size_t most)
{
    for (size_t i = 0; i < count; i++) {
        size_t place = sf_min(i, most);
        for (; place > 0 && counts[i] > counts[order[place - 1]]; place--)
            if (place < most) order[place] = order[place - 1];
        if (place < most) order[place] = i;
    }
    return sf_min(count, most);
}

size_t sf_rounds_kept(const sf_record *results, sf_error *error)
{
    size_t grown;
    sf_view_series(sf_view_of(results, "trees", error), "history/train", &grown);
    const bool cut = strtod(sf_results_setting(results, "trees.early_stopping"), NULL) > 0 &&
                     !sf_record_find(results, "unfinished");
    return cut ? sf_min((size_t)sf_record_integer(results, "trees/best_round", error) + 1, grown)
               : grown;
}
