#include "stage/keyed/key_scan.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runtime/limits.h"

/* A thread hands its groups to the rank once it has so many, or its share of as many as the rank
 * has. So no thread holds all of many groups, and each is merged only a few times. */
enum { FEWEST_HANDED_OVER = 1 << 22 };

typedef struct {
    sf_group_census *census;
    size_t most;
} lane;

struct sf_key_scan {
    const sf_context *context;
    const sf_column *columns;
    size_t key_count;
    const char *setting;
    double most_bytes;
    sf_groups total, news; /* the second has what this rank has folded since the last merge */
    lane *lanes;           /* [threads] */
};

sf_key_scan *sf_key_scan_create(const sf_context *context, size_t first, size_t key_count,
                                const char *setting)
{
    const sf_schema *schema = &context->table->schema;
    const sf_team *team = context->team;
    sf_key_scan *self = sf_alloc(1, sizeof *self);
    *self = (sf_key_scan){context,
                          schema->columns + first,
                          key_count,
                          setting,
                          sf_memory_limit_of_host("").bytes / (double)team->host_ranks / 2,
                          sf_groups_create(schema->columns + first, key_count),
                          sf_groups_create(schema->columns + first, key_count),
                          sf_alloc(team->threads, sizeof(lane))};
    for (size_t thread = 0; thread < team->threads; thread++)
        self->lanes[thread] =
            (lane){sf_group_census_create(schema, first, key_count), FEWEST_HANDED_OVER};
    return self;
}

void sf_key_scan_destroy(sf_key_scan *scan)
{
    if (!scan) return;
    for (size_t thread = 0; thread < scan->context->team->threads; thread++)
        sf_group_census_destroy(scan->lanes[thread].census);
    sf_groups_clear(&scan->total);
    sf_groups_clear(&scan->news);
    free(scan->lanes);
    free(scan);
}

static sf_status check_size(const sf_key_scan *self, const sf_groups *groups, sf_error *error)
{
    static const char remedy[] = "choose coarser keys, as floor() and bin() under [columns] give";
    if (groups->count > SF_MAX_GROUPS)
        return sf_fail(error, SF_INVALID, "%s makes over %d groups, which is the limit; %s",
                       self->setting, SF_MAX_GROUPS, remedy);
    if (sf_groups_bytes(groups) <= self->most_bytes) return SF_OK;
    char *allowed = sf_format_bytes(self->most_bytes);
    sf_fail(error, SF_INVALID,
            "%s makes at least %zu groups, whose keys take more than half of a rank's memory (%s); "
            "give each rank more, or %s",
            self->setting, groups->count, allowed, remedy);
    free(allowed);
    return error->status;
}

static void hand_over(sf_key_scan *self, lane *from, sf_error *error)
{
    sf_groups found = sf_group_census_take(from->census);
#pragma omp critical(key_scan)
    {
        sf_groups_absorb(&self->news, &found);
        const size_t count = sf_min(self->news.count, SF_MAX_GROUPS);
        const size_t step = sf_min(count / 2, SF_MAX_GROUPS - count);
        from->most = sf_max(FEWEST_HANDED_OVER, step / self->context->team->threads);
        check_size(self, &self->news, error);
    }
}

sf_status sf_key_scan_fold(sf_key_scan *scan, const sf_rows *rows, sf_error *error)
{
    lane *own = &scan->lanes[rows->thread];
    if (sf_group_census_add(own->census, rows->tile) >= own->most) hand_over(scan, own, error);
    return error->status;
}

static void *pack(void *groups, size_t *bytes)
{
    sf_buffer buffer = {0};
    sf_groups_pack(groups, &buffer);
    *bytes = buffer.size;
    return buffer.data;
}

/* Once past the limit, it is enough for a refusal. */
static void absorb(void *state, const void *data, size_t bytes)
{
    (void)bytes;
    sf_groups *groups = state;
    if (groups->count > SF_MAX_GROUPS) return;
    sf_groups more = sf_groups_unpack(data);
    sf_groups_absorb(groups, &more);
}

sf_groups sf_groups_of_team(const sf_team *team, sf_groups own)
{
    if (team->size == 1) return own;
    size_t bytes;
    void *packed = sf_team_merge(team, &own, (sf_merger){pack, absorb}, &bytes);
    sf_groups_clear(&own);
    const sf_groups all = sf_groups_unpack(packed);
    free(packed);
    return all;
}

void sf_key_scan_merge(sf_key_scan *scan)
{
    const sf_team *team = scan->context->team;
#pragma omp parallel for num_threads(team->threads)
    for (size_t thread = 0; thread < team->threads; thread++)
        hand_over(scan, &scan->lanes[thread], &(sf_error){0});
    scan->news = sf_groups_of_team(team, scan->news);
    sf_groups_absorb(&scan->total, &scan->news);
    scan->news = sf_groups_create(scan->columns, scan->key_count);
}

sf_status sf_key_scan_check(const sf_key_scan *scan, sf_error *error)
{
    check_size(scan, &scan->total, error);
    return sf_team_agree(scan->context->team, error);
}

const sf_groups *sf_key_scan_groups(const sf_key_scan *scan)
{
    return &scan->total;
}

void sf_key_scan_save(const sf_key_scan *scan, sf_record *group)
{
    sf_groups_save(&scan->total, scan->columns, group);
}

sf_status sf_key_scan_restore(sf_key_scan *scan, const sf_record *group, sf_error *error)
{
    sf_groups saved;
    sf_groups_load(group, scan->columns, scan->key_count, &saved, error);
    for (size_t k = 0; !error->status && scan->total.count > 0 && k < scan->key_count; k++)
        sf_key_check_union(&scan->total.keys[k], &saved.keys[k], scan->columns[k].name, error);
    if (!error->status) sf_groups_absorb(&scan->total, &saved);
    sf_groups_clear(&saved);
    return error->status;
}
