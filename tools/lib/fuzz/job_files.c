/* The input is a job file. What is accepted must read back from the results as the same job. */
#include "core/memory.h"
#include "job/settings/description.h"
#include "job/settings/jobfile.h"
#include "target.h"
#include "trees/grow/monotone.h"
#include "trees/trees.h"

static void check_recall(const sf_settings *settings)
{
    sf_error error = {0};
    sf_record *results = sf_record_create();
    sf_strings described = sf_settings_describe(settings);
    sf_record_put_texts(results, "run/settings", &described);
    sf_settings recalled;
    if (sf_settings_recall(results, &recalled, &error) ||
        sf_settings_compare(&recalled, settings, false, &error))
        report("the job is not recalled", &error);
    sf_settings_clear(&recalled);
    sf_strings_clear(&described);
    sf_record_destroy(results);
}

static void check_monotone(const sf_settings *settings, sf_error *error)
{
    sf_column columns[] = {{.name = "x"}, {.name = "a:b"}, {.name = "colour", .has_levels = true}};
    const sf_schema schema = {
        .columns = columns, .count = SF_COUNT(columns), .feature_count = SF_COUNT(columns)};
    double directions[SF_COUNT(columns)] = {0};
    const sf_tree_settings *trees = sf_settings_of(settings, &sf_trees_stage);
    if (trees) sf_monotone_directions(&trees->monotone, &schema, directions, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sf_error error = {0};
    char *text = sf_resize(sf_copy(data, size, 1), size + 1, 1);
    text[size] = '\0';
    sf_settings settings = sf_settings_defaults();
    if (!sf_job_parse("job.ini", text, &settings, &error) &&
        !sf_settings_complete(&settings, &error)) {
        check_recall(&settings);
        check_monotone(&settings, &error);
    }
    judge(&error);
    sf_settings_clear(&settings);
    free(text);
    return 0;
}
