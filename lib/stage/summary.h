/* The mergeable state of a pass: integer counts, maxima and order-free sums.
 *
 * Threads fold into lanes. Merging moves the lanes of all ranks into the total, of which every rank
 * holds a copy. No order of folding or merging changes a bit of it. */
#ifndef SF_STAGE_SUMMARY_H
#define SF_STAGE_SUMMARY_H

#include "core/bits.h"
#include "core/sums.h"
#include "runtime/team.h"
#include "store/record.h"

/* Bins for a sum that is only rounded at the end: 96 bits. */
enum { SF_PLAIN_SUM_BINS = 4 };

typedef struct {
    size_t counts, maxima, sums, sum_bins;
    bool is_dense; /* a hint: most pages of its counts and maxima will be written */
} sf_summary_shape;

typedef struct {
    int64_t *counts;
    uint64_t *maxima;
    sf_sums sums;
} sf_tally;

typedef struct {
    sf_summary_shape shape;
    sf_tally total;
    sf_tally *lanes;
    size_t lane_count;
} sf_summary;

sf_summary sf_summary_create(sf_summary_shape shape, size_t lane_count);

/* The memory that such a summary takes. */
double sf_summary_bytes(sf_summary_shape shape, size_t lane_count);

/* Accepts {0}. */
void sf_summary_free(sf_summary *summary);

/* Collective. */
void sf_summary_merge(sf_summary *summary, const sf_team *team);

/* These three act on the total, and are not collective. Restoring adds to what it holds. */
void sf_summary_reset(sf_summary *summary);
void sf_summary_save(const sf_summary *summary, sf_record *state, const char *name);
sf_status sf_summary_restore(sf_summary *summary, const sf_record *state, const char *name,
                             sf_error *error);

/* Two neighbouring maxima track a range of keys: the greatest, and the complement of the least. */
static inline void sf_extremes_note(uint64_t extremes[2], uint64_t key)
{
    extremes[0] = key > extremes[0] ? key : extremes[0];
    extremes[1] = ~key > extremes[1] ? ~key : extremes[1];
}

static inline uint64_t sf_extremes_greatest(const uint64_t extremes[2])
{
    return extremes[0];
}

static inline uint64_t sf_extremes_least(const uint64_t extremes[2])
{
    return ~extremes[1];
}

#endif
