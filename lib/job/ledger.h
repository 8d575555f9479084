/* What a job has read, so that a later attempt can tell whether its input is the same.
 *
 * The scan for levels and the first pass after it each hash the cells that they read, partition by
 * partition. A later attempt trusts a partition whose path, size and modification time are as they
 * were, and hashes any other again. */
#ifndef SF_JOB_LEDGER_H
#define SF_JOB_LEDGER_H

#include "job/pacer.h"
#include "job/settings.h"

/* Which columns a pass reads. The first two are hashed. */
typedef enum { SF_SCAN_READING, SF_FIRST_READING, SF_LATER_READING } sf_reading;
enum { SF_HASHED_READINGS = SF_LATER_READING };

typedef struct {
    const sf_context *context;
    bool has_model, has_scan;
    sf_strings locations;                  /* the paths made absolute; on rank 0 */
    sf_ranges blocks[SF_HASHED_READINGS];  /* that have been hashed */
    uint64_t *digests[SF_HASHED_READINGS]; /* [partitions], of those blocks */
    uint64_t *fresh;                       /* [partitions], of this rank's blocks since */
} sf_ledger;

/* What a partition is known by, wherever it lies. */
typedef struct {
    sf_row rows;
    uint64_t digests[SF_HASHED_READINGS];
} sf_fingerprint;

/* The input partitions that some results hold. Starts as {0}; the arrays are [paths.count]. */
typedef struct {
    sf_strings paths, locations;
    sf_fingerprint *fingerprints;
    uint64_t *stamps;
} sf_holdings;

/* These are not collective. */
sf_ledger sf_ledger_create(const sf_context *context, const sf_settings *settings);
void sf_ledger_free(sf_ledger *ledger);
void sf_ledger_save(const sf_ledger *ledger, sf_record *group);

/* The ledger of a job that has read all of `holdings`, which are its table's partitions. */
sf_ledger sf_ledger_recall(const sf_context *context, const sf_settings *settings,
                           const sf_holdings *holdings);

/* Adds the partitions of a results file. */
sf_status sf_holdings_add(sf_holdings *holdings, const sf_record *results, sf_error *error);
void sf_holdings_clear(sf_holdings *holdings);

/* [columns], for the caller to free. After the scan, levels are read only for models. */
bool *sf_wanted_columns(const sf_schema *schema, sf_reading reading, bool for_model);

/* Collective. Takes in `fresh`; `done` is all that the pass has folded. */
void sf_ledger_merge(sf_ledger *ledger, sf_reading reading, const sf_ranges *done);

/* Collective. Takes over what an earlier attempt saved, or refuses with SF_INVALID, naming what has
 * changed. While partitions are hashed, a signal is SF_STOPPED and the time limit SF_FAILED. */
sf_status sf_ledger_resume(sf_ledger *ledger, const sf_record *group, sf_pacer *pacer,
                           sf_error *error);

/* Collective. Hashes the `chosen` partitions, and sets their `fingerprints`. Stops as above. */
sf_status sf_ledger_identify(const sf_ledger *ledger, const bool *chosen, sf_pacer *pacer,
                             sf_fingerprint *fingerprints, sf_error *error);

#endif
