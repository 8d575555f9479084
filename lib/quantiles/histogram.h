/* A histogram of each column, for plots: even bins over the bulk of its finite values, and one on
 * either side for the rest.
 *
 * The bulk follows from two places in the sorted order, which a selector finds. Edges are multiples
 * of a power of two, so bounds on those two usually fix them, and the counting shares the
 * selector's last pass. Only `merge` is collective. */
#ifndef SF_QUANTILES_HISTOGRAM_H
#define SF_QUANTILES_HISTOGRAM_H

#include "stage/selection/selector.h"

/* A selector's first searches in each column are the histogram's. */
enum { SF_HISTOGRAM_SEARCHES = 2 };

/* The place wanted by one of those. */
double sf_histogram_place(const sf_census *census, size_t index, bool weighted);

typedef struct sf_histogram sf_histogram;

/* Null while the selector's brackets leave the edges of some column in doubt. */
sf_histogram *sf_histogram_create(const sf_selector *selector, size_t columns, size_t threads);

/* While the edges are nearly known: a finer and longer histogram, to be folded and merged like any
 * other, but not saved or written. Null if they are too uncertain. */
sf_histogram *sf_histogram_draft(const sf_selector *selector, size_t columns, size_t threads);

/* Sets the even bins of a guided pass, so that they are likely to make a draft. `low` and `high`
 * are the nearest to each other that the two places are expected, and `census` is a sample's. */
void sf_histogram_guide(const sf_census *census, double low, double high, sf_classes *classes);

/* Gives an empty histogram the counts of a draft that has had its pass, if their edges agree. */
bool sf_histogram_take_draft(sf_histogram *self, const sf_histogram *draft);

/* The same for the even bins of a guided pass. */
bool sf_histogram_take_guided(sf_histogram *self, const sf_guided *guided);

/* Accepts null. */
void sf_histogram_destroy(sf_histogram *self);

double sf_histogram_bytes(size_t columns, size_t threads);

/* Counts rows. Skips NaN and, given `weights`, those of weight 0. Threads may call this at once. */
void sf_histogram_fold(sf_histogram *self, const sf_kernels *kernels, size_t thread, size_t column,
                       const double *values, const double *weights, size_t count);
void sf_histogram_merge(sf_histogram *self, const sf_team *team);

void sf_histogram_save(const sf_histogram *self, sf_record *state);
sf_status sf_histogram_restore(sf_histogram *self, const sf_record *state, sf_error *error);

/* Writes `edges` and `counts`. */
void sf_histogram_write(const sf_histogram *self, sf_record *group);

#endif
