#include "job/export.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "export/netcdf.h"
#include "export/xgboost.h"
#include "job/settings/settings.h"
#include "store/archive.h"
#include "store/disk/claim.h"
#include "store/disk/endings.h"
#include "store/disk/files.h"
#include "store/netcdf.h"
#include "table/missing_values.h"

static bool is_xgboost_export(const char *path)
{
    char opening[sizeof SF_XGBOOST_OPENING] = {0};
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* it may be a pipe */
    if (file < 0) return false;
    const bool has_text = pread(file, opening, sizeof opening - 1, 0) > 0;
    close(file);
    return has_text && strcmp(opening, SF_XGBOOST_OPENING) == 0;
}

static void note_definitions(const sf_strings *definitions, bool has_missing)
{
    if (definitions->count)
        sf_log("warning: XGBoost computes no derived columns, so compute these before you score%s. "
               "The model's attribute 'definitions' lists them too:",
               has_missing ? ", once the values of [input] missing are NaN" : "");
    for (size_t d = 0; d < definitions->count; d++) sf_log("    %s", definitions->items[d]);
}

static sf_status write_trees(const sf_record *results, const sf_record *trees, sf_buffer *text,
                             sf_error *error)
{
    sf_settings settings;
    sf_schema schema = {0};
    sf_levels levels = {0};
    sf_settings_recall(results, &settings, error);
    if (!error->status)
        sf_schema_load(sf_record_find(results, "run/input/columns"), &schema, error);
    if (!error->status)
        sf_levels_load_for(&schema, sf_record_find(results, SF_LEVELS_GROUP), &levels, error);
    sf_strings definitions = {0};
    if (!error->status) {
        sf_schema_add_missing(&schema, &settings.selection.missing);
        sf_strings inputs = {0};
        sf_strings_extend(&inputs, &(sf_strings){levels.columns.items, levels.feature_count});
        if (settings.selection.offset) sf_strings_add(&inputs, settings.selection.offset);
        definitions = sf_definitions_needed(&settings.selection.definitions, &inputs);
        sf_strings_clear(&inputs);
        sf_xgboost_write(trees, &schema, &levels, &definitions, text, error);
    }
    if (!error->status) note_definitions(&definitions, settings.selection.missing.count > 0);
    if (!error->status && settings.selection.offset)
        sf_log("warning: the trees leave out the offset; give XGBoost the column '%s' as the "
               "base_margin of the rows that it scores",
               settings.selection.offset);
    sf_strings_clear(&definitions);
    sf_levels_clear(&levels);
    sf_schema_clear(&schema);
    sf_settings_clear(&settings);
    return error->status;
}

static sf_status write_xgboost(const sf_record *results, const char *path, sf_error *error)
{
    const sf_record *trees = sf_record_find(results, "trees");
    if (!trees)
        return sf_fail(
            error, SF_INVALID, "it holds no trees to export; add trees to [job] stages%s",
            sf_record_find(results, "groups") ? ", or export its groups with --format netcdf" : "");
    sf_buffer text = {0};
    if (write_trees(results, trees, &text, error) == SF_OK)
        sf_file_write(path, false, text.data, text.size, error);
    free(text.data);
    return error->status;
}

static const struct {
    const char *what; /* that it writes */
    sf_file_format ending;
    bool (*is_own)(const char *path);
    sf_status (*write)(const sf_record *results, const char *path, sf_error *error);
} formats[] = {
    [SF_EXPORT_XGBOOST] = {"a model", SF_JSON, is_xgboost_export, write_xgboost},
    [SF_EXPORT_NETCDF] = {"a netCDF file", SF_NETCDF, sf_netcdf_is_own, sf_export_groups},
};

static sf_status check_output(sf_export_format format, const char *results, const char *output,
                              sf_error *error)
{
    if (sf_paths_are_same(results, output))
        return sf_fail(error, SF_INVALID,
                       "the output %s would replace the input; choose another path", output);
    if (sf_path_exists(output) && !formats[format].is_own(output))
        return sf_fail(error, SF_INVALID,
                       "the output %s exists and is not %s that shardfit exported; move it "
                       "away, or choose another path",
                       output, formats[format].what);
    return sf_ending_check(output, formats[format].ending, error);
}

typedef struct {
    sf_export_format format;
    const char *path;
    sf_record *results;
} source;

/* An sf_draft_writer. */
static sf_status write_draft(const void *context, const char *draft, sf_error *error)
{
    const source *from = context;
    if (formats[from->format].write(from->results, draft, error) == SF_INVALID)
        sf_error_locate(error, "%s", from->path);
    return error->status;
}

sf_status sf_export(sf_export_format format, const char *results, const char *output,
                    sf_error *error)
{
    source from = {format, results, NULL};
    check_output(format, results, output, error);
    if (!error->status) sf_archive_read(NULL, results, SF_RESULTS, &from.results, error);
    if (!error->status) sf_claim_and_create(output, write_draft, &from, error);
    if (!error->status) sf_log("wrote %s", output);
    sf_record_destroy(from.results);
    return error->status;
}
