#include "job/merge.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "job/executor/executor.h"
#include "job/settings/description.h"
#include "job/setup.h"
#include "runtime/signals.h"
#include "store/disk/files.h"

sf_status sf_merge_check_part(const sf_record *results, const sf_settings *settings,
                              sf_error *error)
{
    sf_settings own;
    sf_settings_recall(results, &own, error);
    if (!error->status) sf_settings_check_mergeable(&own, error);
    if (!error->status && !sf_record_find(results, SF_KEPT_PATH))
        sf_fail(error, SF_INVALID,
                "it lacks /run/mergeable, the sums that new rows are added to. A job with "
                "[validation] files does not keep them; run that job again without those files");
    sf_error difference = {0};
    if (!error->status && sf_settings_compare(&own, settings, true, &difference))
        sf_fail(error, SF_INVALID,
                "it is from another job: %s. Sums add up only under the same settings",
                difference.message);
    sf_settings_clear(&own);
    return error->status;
}

/* The columns that all parts have. */
typedef struct {
    const char *first_path;
    sf_schema schema;
} common_columns;

/* An sf_part_visit. */
static sf_status take_schema(void *context, size_t index, const sf_record *results, sf_error *error)
{
    common_columns *self = context;
    const sf_record *columns = sf_record_find(results, "run/input/columns");
    if (index == 0) return sf_schema_load(columns, &self->schema, error);
    sf_schema own;
    sf_error difference = {0};
    sf_schema_load(columns, &own, error);
    if (!error->status && sf_schema_compare(&self->schema, &own, false, &difference))
        sf_fail(error, SF_INVALID,
                "its columns are not those of %s: %s. Name the same ones, in order, under [input] "
                "features",
                self->first_path, difference.message);
    if (!error->status) sf_schema_widen(&self->schema, &own);
    sf_schema_clear(&own);
    return error->status;
}

/* The table takes over the schema. */
static sf_status recall_table(sf_attempt *attempt, sf_schema *schema, const sf_inventory *held,
                              sf_error *error)
{
    sf_strings paths = {0};
    sf_partition_facts *facts = sf_alloc(held->count, sizeof *facts);
    for (size_t i = 0; i < held->count; i++) {
        sf_strings_add(&paths, held->entries[i].path);
        facts[i] = (sf_partition_facts){held->entries[i].fingerprint.rows, held->entries[i].stamp};
    }
    sf_ledger_free(&attempt->ledger);
    sf_table_close(attempt->context.table);
    attempt->context.rows_are_gone = true;
    if (sf_table_recall(*schema, paths, facts, &attempt->context.table, error) == SF_OK) {
        attempt->context.table->selection = &attempt->settings->selection;
        attempt->ledger = sf_ledger_recall(&attempt->context, attempt->settings, held);
    }
    *schema = (sf_schema){0};
    free(facts);
    return error->status;
}

sf_status sf_merge_parts(sf_attempt *attempt, sf_part_list parts, const sf_inventory *held,
                         sf_error *error)
{
    common_columns columns = {.first_path = parts.items->path};
    sf_parts_visit(attempt->context.team, parts, take_schema, &columns, error);
    if (!error->status) recall_table(attempt, &columns.schema, held, error);
    if (!error->status) sf_execute(attempt, (sf_execution_mode){.parts = parts}, error);
    sf_schema_clear(&columns.schema);
    return error->status;
}

/* On rank 0. Refuses a part with a partition that an earlier part has, or may have, too. */
static sf_status check_overlap(const sf_settings *settings, const sf_inventory *held,
                               const sf_inventory *own, sf_error *error)
{
    sf_pairing *pairings = sf_inventory_pair(held, own);
    for (size_t i = 0; !error->status && i < own->count; i++) {
        if (pairings[i].relation == SF_UNRELATED) continue;
        const sf_inventory_entry *entry = &own->entries[i],
                                 *other = &held->entries[pairings[i].partner];
        /* Each day's job may have read that day's rows from one path. */
        const bool certain =
            pairings[i].relation != SF_UNCERTAIN && entry->stamp.modified == other->stamp.modified;
        if (certain || settings->equal_partitions == SF_EQUAL_MOVED)
            sf_fail(error, SF_INVALID,
                    "it holds the rows of %s, which an earlier part holds as %s, and they would "
                    "count twice; leave one of the two out",
                    entry->path, other->path);
        else if (settings->equal_partitions == SF_EQUAL_REFUSE)
            sf_fail(error, SF_INVALID,
                    "its %s has the same values as %s in an earlier part. If they are one file, "
                    "its rows would count twice: leave one of the two parts out. If they are not, "
                    "add --set input.equal_partitions=new",
                    entry->path, other->path);
    }
    free(pairings);
    return error->status;
}

/* Collective. Adds a part's partitions to `held`. */
static sf_status take_partitions(const sf_team *team, const sf_settings *settings,
                                 const sf_record *results, sf_inventory *held, sf_error *error)
{
    const size_t first = held->count;
    if (!error->status) sf_inventory_load_held(held, results, error);
    if (!error->status && team->rank == 0)
        check_overlap(settings, &(sf_inventory){held->entries, first},
                      &(sf_inventory){held->entries + first, held->count - first}, error);
    return sf_team_agree(team, error);
}

/* Sets `settings` from the first part, checks the others against them, and lists the partitions. */
static sf_status survey_parts(const sf_team *team, const sf_strings *paths,
                              const sf_strings *assignments, sf_settings *settings,
                              sf_inventory *held, sf_error *error)
{
    for (size_t i = 0; !error->status && i < paths->count; i++) {
        sf_record *results;
        sf_settings own;
        sf_error difference = {0};
        if (sf_archive_read(team, paths->items[i], SF_RESULTS, &results, error)) break;
        sf_settings_recall(results, i ? &own : settings, error);
        for (size_t k = 0; !error->status && k < assignments->count; k++)
            sf_settings_assign(i ? &own : settings, assignments->items[k], error);
        if (!error->status) sf_merge_check_part(results, settings, error);
        if (!error->status && i > 0 && sf_settings_compare(&own, settings, false, &difference))
            sf_fail(error, SF_INVALID, "it differs from %s: %s. Choose one with --set",
                    *paths->items, difference.message);
        take_partitions(team, settings, results, held, error);
        sf_error_locate(error, "%s", paths->items[i]);
        if (i > 0) sf_settings_clear(&own);
        sf_record_destroy(results);
    }
    return error->status;
}

/* On rank 0. Results give way only to others that hold all their rows. */
static void protect_output(const char *output, const sf_inventory *held, sf_error *error)
{
    sf_record *old;
    sf_inventory before = {0};
    if (sf_archive_read(NULL, output, SF_RESULTS, &old, error) == SF_OK &&
        sf_inventory_load_held(&before, old, error))
        sf_error_locate(error, "%s", output);
    sf_pairing *pairings = sf_inventory_pair(&before, held);
    bool *lost = sf_inventory_unpaired(&before, pairings, held->count);
    for (size_t i = 0; !error->status && i < before.count; i++)
        if (lost[i])
            sf_fail(error, SF_INVALID,
                    "the output %s holds the rows of %s, which would be lost; merge it too, or "
                    "choose another output",
                    output, before.entries[i].path);
    if (!error->status && !sf_record_find(old, SF_KEPT_PATH))
        sf_fail(
            error, SF_INVALID,
            "the output %s is from another job, whose results would be lost; choose another output",
            output);
    free(lost);
    free(pairings);
    sf_inventory_clear(&before);
    sf_record_destroy(old);
}

static sf_status merge_and_publish(sf_attempt *attempt, const sf_strings *paths,
                                   const sf_inventory *held, sf_error *error)
{
    const sf_team *team = attempt->context.team;
    const char *output = attempt->settings->output;
    sf_part *parts = sf_alloc(paths->count, sizeof *parts);
    for (size_t i = 0; i < paths->count; i++) parts[i].path = paths->items[i];
    sf_attempt_describe(attempt, "");
    sf_record_put_texts(attempt->record, "run/merged", paths);
    sf_inventory_log_equals(held, 0);
    sf_merge_parts(attempt, (sf_part_list){parts, paths->count}, held, error);
    if (!error->status && team->rank == 0 && sf_path_exists(output))
        protect_output(output, held, error);
    free(parts);
    return sf_team_agree(team, error) ? error->status : sf_attempt_publish(attempt, error);
}

sf_status sf_merge_files(const sf_team *team, const sf_strings *paths,
                         const sf_strings *assignments, const char *output, sf_error *error)
{
    sf_settings settings = sf_settings_defaults();
    sf_inventory held = {0};
    sf_attempt attempt;
    sf_signals_catch();
    sf_attempt_begin(&attempt, team, &settings, INFINITY, error);
    if (!error->status) sf_setup_check_output(team, &(sf_table){0}, output, SF_RESULTS, error);
    if (!error->status) sf_setup_claim(team, output, &attempt.claim, error);
    if (!error->status) {
        sf_settings_clear(&settings);
        survey_parts(team, paths, assignments, &settings, &held, error);
    }
    if (!error->status) {
        free(settings.output);
        settings.output = sf_text_copy(output);
        merge_and_publish(&attempt, paths, &held, error);
    }
    sf_attempt_end(&attempt);
    sf_inventory_clear(&held);
    sf_settings_clear(&settings);
    return error->status;
}
