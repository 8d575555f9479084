#include "stage/keyed/key_scan.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "runtime/limits.h"
#include "stage/keyed/key_estimate.h"

/* A thread hands its groups to the rank once it has its share of so many, or of as many as the rank
 * has. So no thread holds all of many groups, and each is merged only a few times. A census takes
 * about so many bytes for a group, and all may have a part of the memory that keys may. */
enum { FIRST_HANDED_OVER = 1 << 24, FEWEST_HANDED_OVER = 1 << 22, CENSUS_BYTES = 256 };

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
    const size_t share =
        (size_t)fmin(FIRST_HANDED_OVER, self->most_bytes / CENSUS_BYTES) / team->threads;
    for (size_t thread = 0; thread < team->threads; thread++)
        self->lanes[thread] = (lane){sf_group_census_create(schema, first, key_count),
                                     sf_max(FEWEST_HANDED_OVER, share)};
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

/* Of groups that are at least `count`. */
static sf_status refuse(const sf_key_scan *self, size_t count, sf_error *error)
{
    static const char remedy[] = "choose coarser keys, as floor() and bin() under [columns] give";
    if (count > SF_MAX_GROUPS)
        return sf_fail(error, SF_INVALID, "%s makes over %d groups, which is the limit; %s",
                       self->setting, SF_MAX_GROUPS, remedy);
    char *allowed = sf_format_bytes(self->most_bytes);
    sf_fail(error, SF_INVALID,
            "%s makes at least %zu groups, whose keys take more than half of a rank's memory (%s); "
            "give each rank more, or %s",
            self->setting, count, allowed, remedy);
    free(allowed);
    return error->status;
}

static sf_status check_size(const sf_key_scan *self, const sf_groups *groups, sf_error *error)
{
    if (groups->count <= SF_MAX_GROUPS && sf_groups_bytes(groups) <= self->most_bytes) return SF_OK;
    return refuse(self, groups->count, error);
}

/* No more groups than this pass check_size, whatever their keys are. */
static size_t most_groups(const sf_key_scan *self)
{
    sf_groups one = sf_groups_create(self->columns, self->key_count);
    one.count = 1;
    one.keys->count = self->key_count == 1;
    const double most = self->most_bytes / sf_groups_bytes(&one);
    sf_groups_clear(&one);
    return (size_t)fmin(most, SF_MAX_GROUPS);
}

sf_status sf_key_scan_foresee(const sf_key_scan *scan, sf_error *error)
{
    const sf_context *context = scan->context;
    if (context->rows_are_gone) return SF_OK;
    uint64_t least = ~(uint64_t)most_groups(scan);
    sf_team_max(context->team, &least, 1);
    const size_t most = ~least, first = (size_t)(scan->columns - context->table->schema.columns);
    if (!sf_keys_surely_exceed(context, first, scan->key_count, most)) return SF_OK;
    if (most == most_groups(scan)) refuse(scan, most + 1, error);
    return sf_team_agree(context->team, error);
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
