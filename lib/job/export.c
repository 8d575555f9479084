#include "job/export.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "export/c/file.h"
#include "export/netcdf.h"
#include "export/xgboost.h"
#include "job/settings/description.h"
#include "rows/program.h"
#include "store/archive.h"
#include "store/disk/claim.h"
#include "store/disk/endings.h"
#include "store/disk/files.h"
#include "store/netcdf.h"
#include "table/columns/missing_values.h"

static bool begins_with(const char *path, const char *opening)
{
    char found[64] = {0};
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* it may be a pipe */
    if (file < 0) return false;
    const bool has_text = pread(file, found, sizeof found - 1, 0) > 0;
    close(file);
    return has_text && strncmp(found, opening, strlen(opening)) == 0;
}

static bool is_xgboost_export(const char *path)
{
    return begins_with(path, SF_XGBOOST_OPENING);
}

static bool is_c_export(const char *path)
{
    return begins_with(path, SF_C_OPENING);
}

/* What the results say of the job and its columns. */
typedef struct {
    const sf_record *results;
    sf_settings settings;
    sf_schema schema;
    sf_levels levels;
} fitted_job;

typedef sf_status model_writer(const fitted_job *job, sf_buffer *text, sf_error *error);

static sf_status write_model(const sf_record *results, model_writer *write, const char *path,
                             sf_error *error)
{
    fitted_job job = {.results = results};
    sf_buffer text = {0};
    sf_settings_recall(results, &job.settings, error);
    if (!error->status)
        sf_schema_load(sf_record_find(results, "run/input/columns"), &job.schema, error);
    if (!error->status)
        sf_levels_load_for(&job.schema, sf_record_find(results, SF_LEVELS_GROUP), &job.levels,
                           error);
    if (!error->status) sf_schema_add_missing(&job.schema, &job.settings.selection.missing);
    if (!error->status) write(&job, &text, error);
    if (!error->status) sf_file_write(path, false, text.data, text.size, error);
    free(text.data);
    sf_levels_clear(&job.levels);
    sf_schema_clear(&job.schema);
    sf_settings_clear(&job.settings);
    return error->status;
}

static void note_definitions(const sf_strings *definitions, bool has_missing)
{
    if (definitions->count)
        sf_log("warning: XGBoost computes no derived columns, so compute these before you score%s. "
               "The model's attribute 'definitions' lists them too:",
               has_missing ? ", once the values of [input] missing are NaN" : "");
    for (size_t d = 0; d < definitions->count; d++) sf_log("    %s", definitions->items[d]);
}

static sf_status write_json(const fitted_job *job, sf_buffer *text, sf_error *error)
{
    const sf_selection *selection = &job->settings.selection;
    sf_strings inputs = {0};
    sf_strings_extend(&inputs, &(sf_strings){job->levels.columns.items, job->levels.feature_count});
    if (selection->offset) sf_strings_add(&inputs, selection->offset);
    sf_strings definitions = sf_definitions_needed(&selection->definitions, &inputs);
    sf_xgboost_write(sf_record_find(job->results, "trees"), &job->schema, &job->levels,
                     &definitions, text, error);
    if (!error->status) note_definitions(&definitions, selection->missing.count > 0);
    if (!error->status && selection->offset)
        sf_log("warning: the trees leave out the offset; give XGBoost the column '%s' as the "
               "base_margin of the rows that it scores",
               selection->offset);
    sf_strings_clear(&definitions);
    sf_strings_clear(&inputs);
    return error->status;
}

static sf_status write_xgboost(const sf_record *results, const char *path, sf_error *error)
{
    if (sf_record_find(results, "trees")) return write_model(results, write_json, path, error);
    return sf_fail(error, SF_INVALID, "it holds no trees to export; add trees to [job] stages%s",
                   sf_c_has_model(results) ? ", or export its linear model with --format c"
                   : sf_record_find(results, "groups")
                       ? ", or export its groups with --format netcdf"
                       : "");
}

static sf_status write_source(const fitted_job *job, sf_buffer *text, sf_error *error)
{
    sf_formulas *formulas = sf_program_recompile(&job->settings.selection, &job->schema, error);
    if (!error->status) sf_c_write(job->results, &job->schema, &job->levels, formulas, text, error);
    sf_formulas_destroy(formulas);
    return error->status;
}

static sf_status write_c(const sf_record *results, const char *path, sf_error *error)
{
    static const char grouped[] =
        "a C file holds one model for all rows, and the linear models here are one for each group; "
        "score them with predict, or get their coefficients from 'show --csv groups/linear'";
    const bool has_groups = sf_record_find(results, "groups/linear");
    if (!sf_c_has_model(results))
        return sf_fail(error, SF_INVALID, "%s",
                       has_groups
                           ? grouped
                           : "it holds no model to export; add linear or trees to [job] stages");
    if (write_model(results, write_source, path, error)) return error->status;
    if (has_groups) sf_log("warning: only the trees are exported, since %s", grouped);
    if (sf_record_find(results, "covariance/pca"))
        sf_log("the principal components are not exported; predict gives their scores");
    return SF_OK;
}

static const struct {
    const char *what; /* that it writes */
    sf_file_format ending;
    bool (*is_own)(const char *path);
    sf_status (*write)(const sf_record *results, const char *path, sf_error *error);
} formats[] = {
    [SF_EXPORT_XGBOOST] = {"a model", SF_JSON, is_xgboost_export, write_xgboost},
    [SF_EXPORT_NETCDF] = {"a netCDF file", SF_NETCDF, sf_netcdf_is_own, sf_export_groups},
    [SF_EXPORT_C] = {"a model in C", SF_C_SOURCE, is_c_export, write_c},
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
