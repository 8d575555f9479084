/* Which rows of a tile can enter a Gram matrix. Not collective. */
#ifndef SF_LINEAR_USABLE_H
#define SF_LINEAR_USABLE_H

#include "linear/settings.h"
#include "stage/stage.h"

typedef struct {
    const size_t *columns; /* of the schema, that a row must have */
    size_t count;
    sf_incomplete incomplete;
    int64_t *lacking; /* [count] gains the rows that lack each; may be null */
} sf_row_demands;

typedef struct {
    int64_t used, dropped;
} sf_row_counts;

/* Sets `roots`, [padded], to the roots of the weights of the rows that are to be used, and to 0 for
 * the others. A root has the sign of its weight. Without `weights`, every row weighs 1. Refuses an
 * infinite or huge value. */
sf_row_counts sf_choose_rows(const sf_context *context, const sf_row_demands *demands,
                             const sf_tile *tile, const double *weights, double *roots,
                             sf_error *error);

/* Records that row `r` of the tile lacks a value, under `incomplete = error`. */
sf_status sf_refuse_incomplete(const sf_table *table, const sf_tile *tile, size_t column, size_t r,
                               sf_error *error);

/* The index of the greatest of some counts, such as `lacking`. */
size_t sf_greatest_count(const int64_t *counts, size_t count);

/* The precision of a design column that comes from this one. */
double sf_column_epsilon(const sf_column *source);

/* Whether a column's values are so small that their squares vanish. `square` is their weighted mean
 * square. The second refuses such a column. */
bool sf_is_tiny(double mean, double square);
sf_status sf_check_not_tiny(const char *name, double mean, double square, sf_error *error);

#endif
