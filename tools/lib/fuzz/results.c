/* Edited results go to each command that reads results. */
#include <math.h>

#include "edits.h"
#include "job/export.h"
#include "job/merge.h"
#include "job/predict/predict.h"
#include "job/run.h"
#include "job/update.h"
#include "report/report.h"
#include "show/show.h"
#include "show/tidy/results.h"
#include "target.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc, (void)argv;
    edits_start("results", SF_RESULTS);
    return 0;
}

/* With one more round, or with one more partition. */
static void carry_on(edited_file file, sf_error *error)
{
    const bool has_trees = sf_record_find(file.record, "trees") != NULL;
    char *changes[] = {"output.file=earlier.h5",
                       has_trees ? "trees.rounds=3" : "input.files=table,more"};
    sf_job job;
    if (sf_job_read(file.team, file.job, &(sf_strings){changes, 2}, &job, error))
        report("cannot read the job", error);
    if (has_trees)
        sf_job_run(file.team, &job, (sf_run_options){.time_limit = INFINITY}, error);
    else
        sf_job_update(file.team, &job, INFINITY, error);
    sf_job_clear(&job);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const edited_file file = edits_apply(data, size);
    sf_error error = {0};
    char *results = "earlier.h5", *table = "table";
    sf_record *records[] = {(sf_record *)file.record};
    sf_show_file(results, &error);
    judge(&error);
    sf_strings tables = sf_tidy_paths(file.record);
    for (size_t i = 0; i < tables.count; i++) {
        sf_show_csv(results, tables.items[i], &error);
        judge(&error);
    }
    sf_strings_clear(&tables);
    sf_show_scoreboard(&(sf_strings){&results, 1}, &error);
    judge(&error);
    sf_show_json(records, &results, 1, &error);
    judge(&error);
    sf_report_write(results, "report.html", &error);
    judge(&error);

    const sf_predict_request request = {.results = results,
                                        .output = "scores.h5",
                                        .files = {&table, 1},
                                        .shap = sf_record_find(file.record, "trees") != NULL};
    sf_predict(file.team, &request, &error);
    judge(&error);
    sf_export(SF_EXPORT_XGBOOST, results, "model.json", &error);
    judge(&error);
    sf_export(SF_EXPORT_NETCDF, results, "groups.nc", &error);
    judge(&error);
    sf_merge_files(file.team, &(sf_strings){&results, 1}, &(sf_strings){0}, "merged.h5", &error);
    judge(&error);
    carry_on(file, &error);
    judge(&error);
    return 0;
}
