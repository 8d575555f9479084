#include "job/setup.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/log.h"
#include "job/plan.h"
#include "rows/program.h"
#include "store/disk/endings.h"
#include "store/disk/files.h"

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

sf_status sf_setup_kernels(const sf_team *team, sf_kernels *kernels, sf_error *error)
{
    sf_kernels_select(getenv("SHARDFIT_KERNELS"), kernels, error);
    if (sf_team_agree(team, error)) return error->status;
    sf_log("shardfit " SF_VERSION
           ": %zu rank%s on %zu host%s; rank 0 has %zu %s thread%s on CPUs %s, and %s kernels",
           team->size, plural(team->size), team->host_count, plural(team->host_count),
           team->threads, team->pinned ? "pinned" : "unpinned", plural(team->threads), team->cpus,
           kernels->name);
    if (team->oversubscribed)
        sf_log(
            "warning: there are more threads than CPUs; use fewer ranks or OMP_NUM_THREADS, or set "
            "OMP_WAIT_POLICY=passive");
    return SF_OK;
}

sf_status sf_setup_table(const sf_team *team, const sf_settings *settings, sf_table **table,
                         sf_error *error)
{
    /* A glob such as *.h5 comes to match the job's own results. */
    const bool has_results = team->rank == 0 && sf_archive_content(settings->output) == SF_RESULTS;
    const sf_table_files files = {&settings->files, &settings->validation_files,
                                  has_results ? settings->output : NULL};
    if (sf_rows_open(team, files, &settings->selection, table, error)) return error->status;
    const sf_table *opened = *table;
    sf_log("input: %" PRId64 " rows in %zu file%s, %zu feature%s", opened->rows[SF_INPUT].end,
           opened->input_count, plural(opened->input_count), opened->schema.feature_count,
           plural(opened->schema.feature_count));
    return SF_OK;
}

sf_status sf_setup_check_stages(const sf_context *context, const sf_settings *settings,
                                sf_error *error)
{
    sf_plan plan = sf_plan_create(settings, &context->table->schema);
    for (size_t i = 0; !error->status && i < plan.count; i++) {
        const sf_task *task = &plan.tasks[i];
        if (task->type->check) task->type->check(context, task->settings, error);
    }
    sf_plan_clear(&plan);
    return error->status;
}

sf_status sf_setup_check_output(const sf_team *team, const sf_table *table, const char *path,
                                sf_content content, sf_error *error)
{
    if (team->rank == 0 && sf_path_exists(path)) {
        for (size_t i = 0; i < table->paths.count; i++)
            if (sf_paths_are_same(path, table->paths.items[i]))
                sf_fail(error, SF_INVALID,
                        "the output %s is one of the inputs; choose another path", path);
        sf_content found;
        sf_error own = {0};
        if (sf_archive_identify(path, &found, &own) == SF_FAILED)
            sf_fail(error, SF_FAILED, "%s", own.message);
        if (found != content)
            sf_fail(error, SF_INVALID,
                    "the output %s exists and does not hold shardfit's %s; move it away, or choose "
                    "another path",
                    path, sf_content_name(content));
    }
    /* The predictions of a cube are netCDF-4 as well. */
    const bool is_cube = content == SF_PREDICTIONS && table->schema.dimensions.count > 0;
    if (!is_cube || !sf_ending_names(path, SF_NETCDF)) sf_ending_check(path, SF_HDF5, error);
    return sf_team_agree(team, error);
}

/* Whether two files, which need not exist, would be one. */
static bool would_be_same(const char *a, const char *b)
{
    char *folders[] = {sf_path_folder(a), sf_path_folder(b)};
    const bool same =
        strcmp(basename(a), basename(b)) == 0 &&
        (strcmp(folders[0], folders[1]) == 0 || sf_paths_are_same(folders[0], folders[1]));
    free(folders[0]);
    free(folders[1]);
    return same;
}

sf_status sf_setup_check_outputs(const sf_team *team, const sf_table *table,
                                 const sf_settings *settings, sf_error *error)
{
    if (sf_setup_check_output(team, table, settings->output, SF_RESULTS, error) ||
        !settings->predictions)
        return error->status;
    if (team->rank == 0 && would_be_same(settings->output, settings->predictions))
        sf_fail(error, SF_INVALID, "[output] file and predictions are both %s; choose two paths",
                settings->output);
    return sf_setup_check_output(team, table, settings->predictions, SF_PREDICTIONS, error);
}

sf_status sf_setup_claim(const sf_team *team, const char *path, sf_claim **claim, sf_error *error)
{
    *claim = NULL;
    if (team->rank == 0) sf_claim_take(path, claim, error);
    return sf_team_agree(team, error);
}

void sf_setup_describe(const sf_team *team, const sf_kernels *kernels, sf_record *run)
{
    struct {
        char host[HOST_NAME_MAX + 1], date[32], kernels[16];
        size_t threads;
    } first = {.threads = team->threads};
    gethostname(first.host, sizeof first.host - 1);
    snprintf(first.kernels, sizeof first.kernels, "%s", kernels->name);
    const time_t now = time(NULL);
    struct tm parts;
    if (gmtime_r(&now, &parts)) strftime(first.date, sizeof first.date, "%FT%TZ", &parts);
    sf_team_broadcast(team, &first, sizeof first);

    sf_record_put_text(run, "version", SF_VERSION);
    sf_record_put_text(run, "started", first.date);
    sf_record_put_text(run, "host", first.host);
    sf_record_put_text(run, "kernels", first.kernels);
    sf_record_put_integer(run, "hosts", (int64_t)team->host_count);
    sf_record_put_integer(run, "ranks", (int64_t)team->size);
    sf_record_put_integer(run, "threads", (int64_t)first.threads);
}
