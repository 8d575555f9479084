#include "linear/errors/cluster_sums.h"

#include <stdlib.h>

#include "core/fixed_point.h"
#include "core/memory.h"
#include "stage/summary.h"

/* The clusters of the first way, of the second, and their pairs are numbered in one run. */
enum { PAIRS = 2, KINDS };

/* A window may take so much on a rank, or this share of the spare memory if that is more. */
static const double least_bytes = 128e6, spare_share = 0.2;

struct sf_cluster_sums {
    const sf_team *team;
    const sf_groups *groups;
    size_t order;
    size_t starts[KINDS + 1];
    double *scales; /* [order] */

    size_t first, window;
    sf_summary sums; /* [window][order + 1], with the number of rows last */

    double *meat; /* only its lower triangle, until the last window */
    int64_t counts[KINDS];
};

static double cluster_bytes(const sf_team *team, size_t order)
{
    return (double)((team->threads + 1) * (order + 1) * sizeof(int64_t));
}

double sf_cluster_sums_bytes(const sf_context *context, size_t order, size_t ways)
{
    const double most = (double)context->table->rows[SF_INPUT].end * (double)(2 * ways - 1);
    return fmin(least_bytes, most * cluster_bytes(context->team, order)) +
           (double)(order * order * sizeof(double));
}

static void open_window(sf_cluster_sums *self, size_t window)
{
    sf_summary_free(&self->sums);
    self->window = window;
    self->sums = sf_summary_create(
        (sf_summary_shape){.counts = window * (self->order + 1), .is_dense = true},
        self->team->threads);
}

static size_t widest_window(const sf_context *context, size_t order, size_t clusters)
{
    const double budget = fmax(least_bytes, spare_share * context->spare_bytes);
    const double fitting = fmin(budget / cluster_bytes(context->team, order), (double)clusters);
    uint64_t complement = ~(uint64_t)fmax(fitting, 1);
    sf_team_max(context->team, &complement, 1);
    return ~complement;
}

sf_cluster_sums *sf_cluster_sums_create(const sf_context *context, const sf_groups *groups,
                                        size_t order, const double *robust, int64_t rows)
{
    sf_cluster_sums *self = sf_alloc(1, sizeof *self);
    *self = (sf_cluster_sums){.team = context->team,
                              .groups = groups,
                              .order = order,
                              .scales = sf_alloc(order, sizeof(double)),
                              .meat = sf_alloc(order * order, sizeof(double))};
    const bool has_pairs = groups->key_count > 1;
    self->starts[1] = groups->keys[0].count;
    self->starts[PAIRS] = self->starts[1] + (has_pairs ? groups->keys[1].count : 0);
    self->starts[KINDS] = self->starts[PAIRS] + (has_pairs ? groups->count : 0);
    /* By the Cauchy–Schwarz inequality, no sum of scores is greater. */
    for (size_t i = 0; i < order; i++) {
        const double bound = sqrt((double)rows) * sqrt(fmax(robust[i * order + i], 0));
        self->scales[i] =
            bound > 0 && isfinite(bound) ? sf_fixed_point_scale(sf_wide_of(bound)) : 0;
    }
    open_window(self, widest_window(context, order, self->starts[KINDS]));
    return self;
}

void sf_cluster_sums_destroy(sf_cluster_sums *self)
{
    if (!self) return;
    sf_summary_free(&self->sums);
    free(self->scales);
    free(self->meat);
    free(self);
}

void sf_cluster_sums_aim(const sf_cluster_sums *self, size_t thread, const sf_group *groups,
                         size_t count, sf_cluster_targets *targets)
{
    const size_t ways = self->groups->key_count, kinds = 2 * ways - 1, order = self->order;
    int64_t *lane = self->sums.lanes[thread].counts;
    size_t found = 0;
    for (size_t r = 0; r < count; r++) {
        for (size_t kind = 0; groups[r] != SF_NO_GROUP && kind < kinds; kind++) {
            const size_t code =
                kind + 1 == kinds ? groups[r] : self->groups->codes[groups[r] * ways + kind];
            const size_t slot = self->starts[kind] + code - self->first;
            if (slot >= self->window) continue;
            targets->rows[found] = (uint16_t)r;
            targets->sums[found] = lane + slot * (order + 1);
            targets->sums[found++][order]++;
        }
    }
    targets->count = found;
}

void sf_cluster_sums_add(const sf_cluster_sums *self, const sf_cluster_targets *targets,
                         size_t first, const int32_t *cells, const double *scores)
{
    for (size_t i = 0, count = targets->count; i < count; i++) {
        const size_t r = targets->rows[i], parameter = first + (cells ? (size_t)cells[r] : 0);
        targets->sums[i][parameter] += (int64_t)(scores[r] * self->scales[parameter]);
    }
}

void sf_cluster_sums_merge(sf_cluster_sums *self)
{
    sf_summary_merge(&self->sums, self->team);
}

/* A column of levels leaves most of a small cluster's sums 0. */
static void add_products(size_t order, const double *restrict scores, double sign,
                         double *restrict meat)
{
    for (size_t i = 0; i < order; i++) {
        const double factor = sign * scores[i];
        for (size_t j = 0; factor != 0 && j <= i; j++) meat[i * order + j] += factor * scores[j];
    }
}

/* One cluster after another, so that the windows leave no trace in the rounding. */
void sf_cluster_sums_advance(sf_cluster_sums *self)
{
    const size_t order = self->order, end = sf_min(self->first + self->window, self->starts[KINDS]);
    double *scores = sf_alloc(2 * order, sizeof *scores), *units = scores + order;
    for (size_t i = 0; i < order; i++) units[i] = self->scales[i] > 0 ? 1 / self->scales[i] : 0;
    const int64_t *sums = self->sums.total.counts;
    for (size_t cluster = self->first, kind = 0; cluster < end; cluster++, sums += order + 1) {
        while (cluster >= self->starts[kind + 1]) kind++;
        if (sums[order] == 0) continue;
        self->counts[kind]++;
        for (size_t i = 0; i < order; i++) scores[i] = (double)sums[i] * units[i];
        add_products(order, scores, kind == PAIRS ? -1 : 1, self->meat);
    }
    free(scores);
    self->first = end;
    if (!sf_cluster_sums_are_done(self)) sf_summary_reset(&self->sums);
    for (size_t i = 0; sf_cluster_sums_are_done(self) && i < order; i++)
        for (size_t j = 0; j < i; j++) self->meat[j * order + i] = self->meat[i * order + j];
}

bool sf_cluster_sums_are_done(const sf_cluster_sums *self)
{
    return self->first == self->starts[KINDS];
}

const double *sf_cluster_sums_meat(const sf_cluster_sums *self)
{
    return self->meat;
}

int64_t sf_cluster_sums_count(const sf_cluster_sums *self, size_t way)
{
    return self->counts[way];
}

void sf_cluster_sums_save(const sf_cluster_sums *self, sf_record *state)
{
    sf_record_put_integer(state, "first", (int64_t)self->first);
    sf_record_put_integer(state, "window", (int64_t)self->window);
    sf_record_put_integers(state, "clusters", self->counts, KINDS);
    sf_record_put_doubles(state, "meat", self->meat, self->order * self->order);
    sf_record_put_integers(state, "sums", self->sums.total.counts, self->sums.shape.counts);
}

sf_status sf_cluster_sums_restore(sf_cluster_sums *self, const sf_record *state, sf_error *error)
{
    const size_t first = (size_t)sf_record_integer(state, "first", error);
    const size_t window = (size_t)sf_record_integer(state, "window", error);
    if (first >= self->starts[KINDS] || window == 0 || window > self->starts[KINDS] ||
        !sf_record_get(state, "sums", SF_INTEGERS, window * (self->order + 1), error))
        return sf_record_reject("window", error);
    self->first = first;
    open_window(self, window);
    sf_record_read(state, "clusters", SF_INTEGERS, self->counts, KINDS, error);
    for (size_t kind = 0; kind < KINDS; kind++)
        if ((size_t)self->counts[kind] > first) sf_record_reject("clusters", error);
    sf_record_read(state, "meat", SF_DOUBLES, self->meat, self->order * self->order, error);
    return sf_record_read(state, "sums", SF_INTEGERS, self->sums.total.counts,
                          self->sums.shape.counts, error);
}
