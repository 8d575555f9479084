#include <inttypes.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "stage/keyed/key_scan.h"
#include "stats/stats.h"

typedef struct {
    const sf_context *context;
    sf_key_scan *scan;
    bool finished;
} group_keys;

static bool is_called_for(const sf_schema *schema)
{
    return schema->key_count > 0;
}

/* A slash in a name makes a subgroup, so not every name can be that of a dataset. */
static bool names_a_dataset(const sf_column *keys, size_t count, const char *name)
{
    char *path = sf_format("/%s/", name);
    bool suits = !strstr(path, "//") && !strstr(path, "/./");
    for (size_t k = 0; suits && k < count; k++)
        suits = strstr(keys[k].name, path + 1) != keys[k].name;
    free(path);
    return suits;
}

static sf_status check(const sf_context *context, const void *settings, sf_error *error)
{
    (void)settings;
    const sf_schema *schema = &context->table->schema;
    const sf_column *keys = schema->columns + schema->first_key;
    for (size_t k = 0; k < schema->key_count; k++)
        if (!names_a_dataset(keys, schema->key_count, keys[k].name))
            return sf_fail(error, SF_INVALID,
                           "[groups] by has '%s', which cannot be a path in the results; define a "
                           "copy of that column under [columns], and group by the copy",
                           keys[k].name);
    return SF_OK;
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    (void)settings;
    const sf_schema *schema = &context->table->schema;
    group_keys *self = *task = sf_alloc(1, sizeof *self);
    self->context = context;
    self->scan = sf_key_scan_create(context, schema->first_key, schema->key_count, "[groups] by");
    return sf_key_scan_foresee(self->scan, error);
}

static void destroy(void *task)
{
    sf_key_scan_destroy(((group_keys *)task)->scan);
    free(task);
}

static sf_next next(const void *task)
{
    const group_keys *self = task;
    return (sf_next){.need = self->finished ? SF_NEEDS_NOTHING : SF_NEEDS_PASS};
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    return sf_key_scan_fold(((group_keys *)task)->scan, rows, error);
}

static void merge(void *task)
{
    sf_key_scan_merge(((group_keys *)task)->scan);
}

static sf_status advance(void *task, sf_error *error)
{
    group_keys *self = task;
    self->finished = true;
    return sf_key_scan_check(self->scan, error);
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    sf_key_scan_save(((const group_keys *)task)->scan, state);
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    return sf_key_scan_restore(((group_keys *)task)->scan, saved->record, error);
}

static void write(const void *task, sf_record *results)
{
    const group_keys *self = task;
    const sf_groups *groups = sf_key_scan_groups(self->scan);
    sf_key_scan_save(self->scan, results);
    if (self->context->adds_to_results || groups->count == 0) return;
    int64_t least = INT64_MAX, most = 0, incomplete = 0;
    for (size_t g = 0; g < groups->count; g++) {
        least = groups->rows[g] < least ? groups->rows[g] : least;
        most = groups->rows[g] > most ? groups->rows[g] : most;
        bool lacks_key = false;
        for (size_t k = 0; k < groups->key_count; k++)
            lacks_key |= sf_key_value_is_missing(sf_groups_value(groups, g, k));
        incomplete += lacks_key ? groups->rows[g] : 0;
    }
    sf_log("groups: %zu, of %" PRId64 " to %" PRId64 " rows", groups->count, least, most);
    if (incomplete)
        sf_log("groups: %" PRId64 " rows have a missing key, which counts as a key of its own",
               incomplete);
}

const sf_stage_type sf_group_keys_stage = {
    .name = SF_GROUPS_GROUP,
    .is_called_for = is_called_for,
    .scan = SF_SCAN_FOR_GROUPS,
    .is_mergeable = true,
    .check = check,
    .create = create,
    .destroy = destroy,
    .next = next,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
};
