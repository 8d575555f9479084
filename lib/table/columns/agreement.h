/* Whether all partitions mean the same by each column. One that does not say agrees with any
 * other, so it is not enough to compare each with the first. */
#ifndef SF_TABLE_COLUMNS_AGREEMENT_H
#define SF_TABLE_COLUMNS_AGREEMENT_H

#include "runtime/team.h"
#include "table/columns/schema.h"
#include "table/source/source.h"

/* The distinct meanings that partitions give to columns. Starts as {0}. */
typedef struct {
    sf_dictionary claims;     /* each a column's number and the facets of a meaning */
    size_t *first_partitions; /* [claims.count] */
} sf_agreement;

/* Not collective. Adds a partition whose cells have been checked. Refuses one whose datasets
 * disagree on which dimension is that of the rows. The caller holds the HDF5 lock. */
sf_status sf_agreement_add(sf_agreement *agreement, const sf_schema *schema,
                           const sf_source *source, size_t partition, sf_error *error);

/* Collective. Gives the columns all that is known of their meanings, or refuses, naming two of
 * `paths`. The outcome does not depend on which rank added which partition. */
sf_status sf_agreement_settle(const sf_team *team, sf_agreement *agreement, const sf_strings *paths,
                              sf_schema *schema, sf_error *error);

void sf_agreement_clear(sf_agreement *agreement);

#endif
