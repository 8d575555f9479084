/* A new stage is its own code and a row in the table of stages. This program brings a table of its
 * own, which the linker takes in the place of the library's, and runs the commands in one process.
 */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "job/merge.h"
#include "job/run.h"
#include "job/stages.h"
#include "job/update.h"
#include "stage/summary.h"
#include "stats/stats.h"
#include "store/archive.h"
#include "store/hdf.h"
#include "support/frame.h"
#include "support/program.h"

/* The stage `above` counts the values of the first column that are above a limit. */
typedef struct {
    double limit, scale;
} above_settings;

#define AT(member) offsetof(above_settings, member)

static const sf_setting setting_rows[] = {
    {"limit", "0", &sf_number_setting, AT(limit), SF_FIXED, {.highest = 1e6}},
    {"scale", "1", &sf_number_setting, AT(scale), SF_ACTS_ON_SUMS, {.highest = 10}},
};

static const sf_setting_table section = {
    .rows = setting_rows, .count = SF_COUNT(setting_rows), .size = sizeof(above_settings)};

typedef struct {
    const sf_context *context;
    const above_settings *settings;
    sf_summary summary;
    bool finished;
} above;

static const sf_summary_shape shape = {.counts = 1};

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    (void)settings, (void)ranks;
    return sf_summary_bytes(shape, context->team->threads);
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    (void)error;
    above *self = *task = sf_alloc(1, sizeof *self);
    *self = (above){context, settings, sf_summary_create(shape, context->team->threads), false};
    return SF_OK;
}

static void destroy(void *task)
{
    sf_summary_free(&((above *)task)->summary);
    free(task);
}

static sf_next next(const void *task)
{
    return (sf_next){.need = ((const above *)task)->finished ? SF_NEEDS_NOTHING : SF_NEEDS_PASS};
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    (void)error;
    const above *self = task;
    const double *values = sf_tile_column(rows->tile, 0);
    for (size_t r = 0; r < rows->tile->rows; r++)
        *self->summary.lanes[rows->thread].counts += values[r] > self->settings->limit;
    return SF_OK;
}

static void merge(void *task)
{
    above *self = task;
    sf_summary_merge(&self->summary, self->context->team);
}

static sf_status advance(void *task, sf_error *error)
{
    (void)error;
    ((above *)task)->finished = true;
    return SF_OK;
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    sf_summary_save(&((const above *)task)->summary, state, "summary");
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    return sf_summary_restore(&((above *)task)->summary, saved->record, "summary", error);
}

static void write_count(const void *task, sf_record *results)
{
    const above *self = task;
    const double count = (double)*self->summary.total.counts;
    sf_record_put_double(results, "count", self->settings->scale * count);
}

static const sf_stage_type above_stage = {
    .name = "above",
    .section = &section,
    .is_mergeable = true,
    .memory = memory,
    .create = create,
    .destroy = destroy,
    .next = next,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write_count,
};

const sf_job_stage sf_job_stages[] = {
    {&sf_level_counts_stage, NULL},
    {&sf_stats_stage, NULL},
    {&above_stage, NULL},
};
const size_t sf_job_stage_count = SF_COUNT(sf_job_stages);

static sf_team *team;

/* The column x counts from 0 to 999: up to 599 in first.h5, and the rest in second.h5. */
static void write_partitions(void)
{
    frame table = {.rows = 1000};
    double *values = frame_add(&table, "x");
    for (size_t r = 0; r < table.rows; r++) values[r] = (double)r;
    const frame first = frame_slice(&table, 0, 600), second = frame_slice(&table, 600, 1000);
    frame_write(&first, "first.h5");
    frame_write(&second, "second.h5");
}

static sf_job job_of(const char *files, const char *output, const char *keys, sf_error *error)
{
    sf_job job = {sf_settings_defaults(),
                  sf_format("[job]\nstages = above, stats\n[input]\nfiles = %s\n"
                            "[output]\nfile = %s\n[above]\n%s\n",
                            files, output, keys)};
    if (sf_job_parse("job.ini", job.text, &job.settings, error) == SF_OK)
        sf_settings_complete(&job.settings, error);
    return job;
}

static sf_error run(const char *files, const char *output, const char *keys)
{
    sf_error error = {0};
    sf_job job = job_of(files, output, keys, &error);
    if (!error.status) sf_job_run(team, &job, (sf_run_options){.time_limit = INFINITY}, &error);
    sf_job_clear(&job);
    return error;
}

static void destroy_record(void *record)
{
    sf_record_destroy(record);
}

static const sf_record *results_in(const char *path)
{
    sf_record *results;
    assert_int_equal(sf_archive_read(NULL, path, SF_RESULTS, &results, &(sf_error){0}), SF_OK);
    return scratch_keep(results, destroy_record);
}

static void it_shares_a_pass_and_records_its_settings(void **state)
{
    (void)state;
    write_partitions();
    assert_int_equal(run("first.h5, second.h5", "r.h5", "limit = 499.5").status, SF_OK);
    const sf_record *results = results_in("r.h5");
    assert_close(double_at(results, "above/count"), 500, 0);
    assert_close(*doubles_at(results, "stats/mean", 1), 499.5, 0);
    assert_contains(texts_at(results, "run/settings"),
                    "stats.weighted=false, above.limit=499.5, above.scale=1");
    assert_contains(texts_at(results, "run/phases/names"), "pass 1: stats, above");
}

static void its_settings_are_checked_and_compared(void **state)
{
    (void)state;
    write_partitions();
    sf_error error = run("first.h5", "r.h5", "limt = 1");
    assert_contains(error.message, "[above] has no key 'limt'; the nearest is 'limit'");
    assert_int_equal(run("first.h5", "r.h5", "limit = 1").status, SF_OK);
    error = run("first.h5", "r.h5", "limit = 2");
    assert_contains(error.message, "[above] limit was '1' and is now '2'");
}

static void it_takes_updates(void **state)
{
    (void)state;
    write_partitions();
    assert_int_equal(run("first.h5", "r.h5", "limit = 499.5").status, SF_OK);
    sf_error error = {0};
    sf_job job = job_of("first.h5, second.h5", "r.h5", "limit = 499.5\nscale = 2", &error);
    assert_int_equal(sf_job_update(team, &job, INFINITY, &error), SF_OK);
    sf_job_clear(&job);
    assert_close(double_at(results_in("r.h5"), "above/count"), 1000, 0);
}

static void its_results_merge(void **state)
{
    (void)state;
    write_partitions();
    assert_int_equal(run("first.h5", "a.h5", "limit = 499.5").status, SF_OK);
    assert_int_equal(run("second.h5", "b.h5", "limit = 499.5").status, SF_OK);
    const sf_strings parts = {(char *[]){"a.h5", "b.h5"}, 2};
    assert_int_equal(sf_merge_files(team, &parts, &(sf_strings){0}, "r.h5", &(sf_error){0}), SF_OK);
    assert_close(double_at(results_in("r.h5"), "above/count"), 500, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(it_shares_a_pass_and_records_its_settings),
        scratch_test(its_settings_are_checked_and_compared),
        scratch_test(it_takes_updates),
        scratch_test(its_results_merge),
    };
    sf_hdf_start();
    int failures = 1;
    if (sf_team_start(&team, &(sf_error){0}) == SF_OK)
        failures = cmocka_run_group_tests(tests, NULL, NULL);
    sf_team_stop(team);
    return failures;
}
