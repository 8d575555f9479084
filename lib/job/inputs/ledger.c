#include "job/inputs/ledger.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "job/plan.h"

static const char *const block_paths[] = {"scan/blocks", "pass/blocks"};

static sf_ledger create_ledger(const sf_context *context, const sf_settings *settings)
{
    const size_t count = context->table->paths.count;
    sf_ledger ledger = {.context = context,
                        .has_model = sf_settings_have_model(settings),
                        .has_scan = sf_plan_scans(settings, &context->table->schema),
                        .fresh = sf_alloc(count, sizeof(uint64_t))};
    for (size_t i = 0; i < SF_HASHED_READINGS; i++)
        ledger.digests[i] = sf_alloc(count, sizeof(uint64_t));
    return ledger;
}

sf_ledger sf_ledger_create(const sf_context *context, const sf_settings *settings)
{
    sf_ledger ledger = create_ledger(context, settings);
    const sf_table *table = context->table;
    sf_strings_extend(&ledger.locations,
                      table->locations.count ? &table->locations : &table->paths);
    return ledger;
}

static sf_reading first_reading(const sf_ledger *ledger)
{
    return ledger->has_scan ? SF_SCAN_READING : SF_FIRST_READING;
}

sf_ledger sf_ledger_recall(const sf_context *context, const sf_settings *settings,
                           const sf_inventory *held)
{
    sf_ledger ledger = create_ledger(context, settings);
    for (size_t i = 0; i < held->count; i++)
        sf_strings_add(&ledger.locations, held->entries[i].location);
    for (sf_reading reading = first_reading(&ledger); reading < SF_LATER_READING; reading++) {
        sf_ranges_add(&ledger.blocks[reading], context->table->blocks[SF_INPUT]);
        for (size_t i = 0; i < held->count; i++)
            ledger.digests[reading][i] = held->entries[i].fingerprint.digests[reading];
    }
    return ledger;
}

void sf_ledger_free(sf_ledger *ledger)
{
    for (size_t i = 0; i < SF_HASHED_READINGS; i++) {
        sf_ranges_clear(&ledger->blocks[i]);
        free(ledger->digests[i]);
    }
    sf_strings_clear(&ledger->locations);
    free(ledger->fresh);
    *ledger = (sf_ledger){0};
}

static bool is_wanted(const sf_table *table, size_t c, sf_reading reading, bool for_model)
{
    const sf_column *column = &table->schema.columns[c];
    /* The scan of predictions measures the columns that are copied. */
    if (reading == SF_SCAN_READING && table->selection->predicting)
        return column->is_copied && (column->kind == SF_TEXT || column->is_derived);
    /* Either of the hashed readings may count what the formulas lose. */
    if (reading != SF_LATER_READING && column->is_derived) return true;
    if (reading != SF_SCAN_READING) return for_model || !column->has_levels;
    return column->has_levels || c >= table->schema.feature_count;
}

bool *sf_wanted_columns(const sf_table *table, sf_reading reading, bool for_model)
{
    bool *wanted = sf_alloc(table->schema.count, sizeof *wanted);
    for (size_t c = 0; c < table->schema.count; c++)
        wanted[c] = is_wanted(table, c, reading, for_model);
    return wanted;
}

void sf_ledger_merge(sf_ledger *ledger, sf_reading reading, const sf_ranges *done)
{
    if (reading == SF_LATER_READING) return;
    const size_t count = ledger->context->table->paths.count;
    sf_team_sum(ledger->context->team, (int64_t *)ledger->fresh, count);
    for (size_t i = 0; i < count; i++) ledger->digests[reading][i] += ledger->fresh[i];
    memset(ledger->fresh, 0, count * sizeof *ledger->fresh);
    for (size_t i = 0; i < done->count; i++)
        sf_ranges_add(&ledger->blocks[reading], done->items[i]);
}

sf_inventory sf_ledger_inventory(const sf_ledger *ledger)
{
    const sf_table *table = ledger->context->table;
    sf_inventory inventory = {0};
    for (size_t i = 0; i < table->paths.count; i++) {
        sf_inventory_entry entry = {table->paths.items[i],
                                    ledger->locations.items[i],
                                    table->partitions[i].stamp,
                                    {.rows = table->partitions[i].row_count}};
        for (size_t reading = 0; reading < SF_HASHED_READINGS; reading++)
            entry.fingerprint.digests[reading] = ledger->digests[reading][i];
        sf_inventory_add(&inventory, &entry);
    }
    return inventory;
}

void sf_ledger_save(const sf_ledger *ledger, sf_record *group)
{
    const sf_table *table = ledger->context->table;
    sf_schema_save(&table->schema, sf_record_group(group, "columns"));
    sf_inventory inventory = sf_ledger_inventory(ledger);
    sf_inventory_save(&inventory, group);
    sf_inventory_clear(&inventory);
    sf_record_put_integer(group, "validation_files",
                          (int64_t)(table->paths.count - table->input_count));
    sf_record_put_integer(group, "block_rows", (int64_t)table->block_rows);
    for (size_t i = 0; i < SF_HASHED_READINGS; i++)
        sf_record_put_ranges(group, block_paths[i], &ledger->blocks[i]);
}

static sf_status compare_columns(const sf_schema *schema, const sf_record *group, sf_error *error)
{
    sf_schema before;
    if (sf_schema_load(sf_record_find(group, "columns"), &before, error) == SF_OK)
        sf_schema_compare(&before, schema, true, error);
    sf_schema_clear(&before);
    return error->status;
}

/* Names the first file that only one of two lists has, or else the first that one has too many.
 * The folders may differ. */
static sf_status refuse_files(const sf_strings *before, const sf_strings *now, sf_error *error)
{
    const bool more = now->count > before->count;
    const sf_strings *longer = more ? now : before, *shorter = more ? before : now;
    size_t first = 0;
    while (first < shorter->count &&
           strcmp(basename(longer->items[first]), basename(shorter->items[first])) == 0)
        first++;
    return sf_fail(error, SF_INVALID, "the job had %zu files and now has %zu: %s is %s",
                   before->count, now->count, longer->items[first], more ? "new" : "gone");
}

static sf_status compare_layout(const sf_table *table, const sf_record *group, sf_error *error)
{
    const size_t count = table->paths.count;
    const sf_strings paths = sf_record_texts(group, "files", error);
    if (error->status) return error->status;
    if (paths.count != count) return refuse_files(&paths, &table->paths, error);
    if (sf_record_integer(group, "validation_files", error) !=
        (int64_t)(count - table->input_count))
        return sf_fail(error, SF_INVALID, "other files were used for validation");
    if (sf_record_integer(group, "block_rows", error) != (int64_t)table->block_rows)
        return sf_record_reject("block_rows", error);
    return SF_OK;
}

/* Takes over the digests, and marks the partitions that cannot be trusted to have them still. */
static sf_status take_digests(sf_ledger *ledger, const sf_record *earlier, bool *doubtful,
                              sf_error *error)
{
    sf_inventory before = {0};
    sf_inventory_load(&before, earlier, error);
    for (size_t i = 0; !error->status && i < before.count; i++) {
        const sf_partition *partition = &ledger->context->table->partitions[i];
        const sf_fingerprint *old = &before.entries[i].fingerprint;
        if (old->rows != partition->row_count)
            sf_fail(error, SF_INVALID, "%s had %" PRId64 " rows and now has %" PRId64,
                    partition->path, old->rows, partition->row_count);
        doubtful[i] = !sf_stamps_vouch(before.entries[i].stamp, partition->stamp);
        for (size_t reading = 0; reading < SF_HASHED_READINGS; reading++)
            ledger->digests[reading][i] = old->digests[reading];
    }
    sf_inventory_clear(&before);
    return error->status;
}

static sf_ranges doubtful_blocks(const sf_table *table, const sf_ranges *hashed,
                                 const bool *doubtful)
{
    sf_ranges blocks = {0};
    const sf_row size = (sf_row)table->block_rows;
    for (size_t i = 0; i < table->paths.count; i++) {
        const sf_partition *partition = &table->partitions[i];
        if (!doubtful[i] || partition->row_count == 0) continue;
        const sf_range own = {partition->first_row / size,
                              (partition->first_row + partition->row_count - 1) / size + 1};
        sf_ranges common = sf_ranges_within(hashed, own);
        for (size_t k = 0; k < common.count; k++) sf_ranges_add(&blocks, common.items[k]);
        sf_ranges_clear(&common);
    }
    return blocks;
}

typedef struct {
    sf_pacer *pacer;
    const sf_team *team;
} hashing;

/* An sf_safe_point. */
static sf_status safe_point(void *context, const sf_slice *slice, sf_error *error)
{
    const hashing *self = context;
    if (slice->is_last) return SF_OK;
    return sf_pacer_poll(self->pacer, self->team, "moved or touched files", error);
}

/* Collective. [partitions], for the caller to free; right for the doubtful ones. */
static uint64_t *hash_partitions(const sf_ledger *ledger, sf_reading reading,
                                 const sf_ranges *within, const bool *doubtful, sf_pacer *pacer,
                                 sf_error *error)
{
    const sf_context *context = ledger->context;
    sf_table *table = context->table;
    sf_ranges blocks = doubtful_blocks(table, within, doubtful);
    bool *wanted = sf_wanted_columns(table, reading, ledger->has_model);
    uint64_t *digests = sf_alloc(table->paths.count, sizeof *digests);
    const sf_pass_plan plan = {.label = "checking moved or touched files",
                               .reading = {.wanted = wanted, .digests = digests},
                               .safe_point = safe_point,
                               .context = &(hashing){pacer, context->team}};
    sf_pass *pass = sf_pass_create(context->team, table, context->kernels, plan, &blocks, 0);
    sf_pass_run(pass, error);
    sf_pass_destroy(pass);

    sf_team_sum(context->team, (int64_t *)digests, table->paths.count);
    free(wanted);
    sf_ranges_clear(&blocks);
    return digests;
}

sf_status sf_ledger_identify(const sf_ledger *ledger, const bool *chosen, sf_pacer *pacer,
                             sf_inventory *inventory, sf_error *error)
{
    const sf_table *table = ledger->context->table;
    sf_range input = table->blocks[SF_INPUT];
    for (sf_reading reading = first_reading(ledger); !error->status && reading < SF_LATER_READING;
         reading++) {
        uint64_t *digests =
            hash_partitions(ledger, reading, &(sf_ranges){&input, 1}, chosen, pacer, error);
        for (size_t i = 0; i < table->paths.count; i++)
            if (chosen[i]) inventory->entries[i].fingerprint.digests[reading] = digests[i];
        free(digests);
    }
    return error->status;
}

static void hash_again(const sf_ledger *ledger, sf_reading reading, const bool *doubtful,
                       sf_pacer *pacer, sf_error *error)
{
    const sf_strings *paths = &ledger->context->table->paths;
    uint64_t *digests =
        hash_partitions(ledger, reading, &ledger->blocks[reading], doubtful, pacer, error);
    for (size_t i = 0; i < paths->count; i++)
        if (doubtful[i] && digests[i] != ledger->digests[reading][i])
            sf_fail(error, SF_INVALID, "the rows of %s have changed", paths->items[i]);
    free(digests);
}

sf_status sf_ledger_resume(sf_ledger *ledger, const sf_record *earlier, sf_pacer *pacer,
                           sf_error *error)
{
    const sf_record *group = sf_record_find(earlier, "run/input");
    const sf_table *table = ledger->context->table;
    bool *doubtful = sf_alloc(table->paths.count, sizeof *doubtful);
    compare_columns(&table->schema, group, error);
    if (!error->status) compare_layout(table, group, error);
    if (!error->status) take_digests(ledger, earlier, doubtful, error);
    for (sf_reading reading = SF_SCAN_READING; !error->status && reading < SF_LATER_READING;
         reading++)
        if (sf_record_ranges(group, block_paths[reading], &ledger->blocks[reading], error) == SF_OK)
            hash_again(ledger, reading, doubtful, pacer, error);
    free(doubtful);
    return error->status;
}
