#include "quantiles/grouped/division.h"

#include <stdlib.h>

#include "core/memory.h"
#include "quantiles/grouped/searches.h"
#include "stage/keyed/replicas.h"

/* A small group has at most one of these numbers of rows. Gathering takes one pass where narrowing
 * takes two or more, so the first is taken whose values need no more windows than `most_windows`.
 */
static const int64_t row_limits[] = {32768, 8192, 2048, 512};
static const double most_windows = 3;

/* A large group has a bucket for so many of those rows, up to ENOUGH_BUCKETS; and more, up to
 * MOST_BUCKETS, while every thread can still have all states. Checkpoints depend on these. */
enum { ROWS_PER_BUCKET = 16, ENOUGH_BUCKETS = 512, MOST_BUCKETS = 2048 };

static size_t fewest_buckets(const sf_quantile_problem *problem)
{
    return (size_t)1 << sf_bit_length(SF_FEWEST_SEARCH_BUCKETS * sf_probability_count(problem) - 1);
}

/* Of a column in a large group. */
static size_t state_words(const sf_quantile_problem *problem, size_t buckets)
{
    const sf_digits digits = {.count = problem->settings->weighted ? 2 : 1};
    const sf_search_shape shape = {problem, buckets, digits};
    return sf_search_frame_words(&shape) + sf_search_sum_words(&shape);
}

/* No group is narrowed in more memory than its values would take. */
static int64_t row_limit(const sf_quantile_problem *problem, size_t choice)
{
    const int64_t least = (int64_t)state_words(problem, fewest_buckets(problem));
    return row_limits[choice] > least ? row_limits[choice] : least;
}

static double rows_up_to(const sf_groups *groups, int64_t most_rows)
{
    int64_t rows = 0;
    for (size_t g = 0; g < groups->count; g++)
        rows += groups->rows[g] <= most_rows ? groups->rows[g] : 0;
    return (double)rows;
}

int64_t sf_division_choose(const sf_quantile_problem *problem, const sf_groups *groups,
                           double budget)
{
    const double row_bytes = (double)(problem->column_count * sizeof(double));
    size_t choice = 0;
    while (choice + 1 < SF_COUNT(row_limits) &&
           rows_up_to(groups, row_limit(problem, choice)) * row_bytes > most_windows * budget)
        choice++;
    return row_limit(problem, choice);
}

bool sf_division_is_offered(const sf_quantile_problem *problem, int64_t most_rows)
{
    for (size_t choice = 0; choice < SF_COUNT(row_limits); choice++)
        if (row_limit(problem, choice) == most_rows) return true;
    return false;
}

static size_t choose_buckets(const sf_quantile_problem *problem, int64_t most_rows,
                             size_t large_count)
{
    const size_t searches = large_count * problem->column_count;
    size_t buckets = fewest_buckets(problem);
    while (buckets < ENOUGH_BUCKETS && buckets * ROWS_PER_BUCKET < (size_t)most_rows) buckets *= 2;
    while (buckets < MOST_BUCKETS &&
           searches * state_words(problem, 2 * buckets) * sizeof(uint64_t) <= SF_REPLICA_BYTES)
        buckets *= 2;
    return buckets;
}

sf_division sf_division_create(const sf_quantile_problem *problem, const sf_groups *groups,
                               int64_t most_rows)
{
    size_t count = 0;
    for (size_t g = 0; g < groups->count; g++) count += groups->rows[g] > most_rows;
    uint64_t *members = sf_alloc(count, sizeof *members);
    int64_t *rows = sf_alloc(count, sizeof *rows);
    for (size_t g = 0, place = 0; place < count; g++) {
        if (groups->rows[g] <= most_rows) continue;
        members[place] = g;
        rows[place++] = groups->rows[g];
    }
    return (sf_division){.most_rows = most_rows,
                         .buckets = choose_buckets(problem, most_rows, count),
                         .small_count = groups->count - count,
                         .small_rows = rows_up_to(groups, most_rows),
                         .large = {.count = count, .rows = rows},
                         .numbering = sf_numbering_of(members, count)};
}

sf_division sf_division_presume(const sf_quantile_problem *problem, size_t count, double rows)
{
    const int64_t most_rows = row_limit(problem, 0);
    const size_t large_count = rows > (double)most_rows * (double)count ? count : 0;
    return (sf_division){.most_rows = most_rows,
                         .buckets = choose_buckets(problem, most_rows, large_count),
                         .small_count = count - large_count,
                         .small_rows = large_count ? 0 : rows,
                         .large = {.count = large_count}};
}

void sf_division_clear(sf_division *division)
{
    sf_groups_clear(&division->large);
    sf_numbering_clear(&division->numbering);
}

void sf_division_split(const sf_division *division, size_t count, sf_group *groups,
                       sf_group *places)
{
    _Static_assert(SF_UNNUMBERED == SF_NO_GROUP, "a small group has no place");
    if (count == 0) return;
    uint64_t words[SF_MAX_TILE_ROWS];
    for (size_t r = 0; r < count; r++) words[r] = groups[r];
    sf_numbering_find(&division->numbering, words, count, places);
    for (size_t r = 0; r < count; r++)
        groups[r] = places[r] == SF_NO_GROUP ? groups[r] : SF_NO_GROUP;
}

typedef struct {
    sf_bulk bulk;
    sf_record *arrays; /* "small" and "large" */
    uint64_t *members; /* [large_count] rising */
    size_t large_count;
} joined_array;

static size_t count_members_below(const joined_array *self, size_t group)
{
    size_t low = 0;
    for (size_t high = self->large_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (self->members[middle] < group)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double *fetch_joined(sf_bulk *bulk, size_t first, size_t count, sf_error *error)
{
    const joined_array *self = (joined_array *)bulk;
    sf_record *small = sf_record_rows(sf_record_find(self->arrays, "small"), first, count, error);
    const size_t begin = count_members_below(self, first),
                 end = count_members_below(self, first + count);
    if (end > begin) {
        const size_t words = small->count / count;
        sf_record *large =
            sf_record_rows(sf_record_find(self->arrays, "large"), begin, end - begin, error);
        for (size_t i = begin; !error->status && i < end; i++)
            memcpy(small->doubles + (self->members[i] - first) * words,
                   large->doubles + (i - begin) * words, words * sizeof(double));
        sf_record_destroy(large);
    }
    double *rows = small->doubles;
    small->doubles = NULL;
    sf_record_destroy(small);
    return rows;
}

static void destroy_joined(sf_bulk *bulk)
{
    joined_array *self = (joined_array *)bulk;
    sf_record_destroy(self->arrays);
    free(self->members);
    free(self);
}

void sf_division_join(const sf_division *division, const sf_record *small, const sf_record *large,
                      sf_record *group, const char *path)
{
    const size_t count = division->large.count;
    joined_array *self = sf_alloc(1, sizeof *self);
    *self = (joined_array){.bulk = {fetch_joined, destroy_joined, 0},
                           .arrays = sf_record_create(),
                           .members = sf_copy(division->numbering.words, count, sizeof(uint64_t)),
                           .large_count = count};
    sf_record_put_copy(self->arrays, "small", small);
    sf_record_put_copy(self->arrays, "large", large);
    sf_record_put_bulk_array(group, path, SF_DOUBLES, small->rank, small->shape, &self->bulk);
}
