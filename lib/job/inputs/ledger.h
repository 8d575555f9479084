/* What a job has read, so that a later attempt can tell whether its input is the same.
 *
 * The scan for levels and the first pass after it each hash the cells that they read, partition by
 * partition. A later attempt trusts a partition whose stamp vouches for it, and hashes any other
 * again. */
#ifndef SF_JOB_INPUTS_LEDGER_H
#define SF_JOB_INPUTS_LEDGER_H

#include "job/inputs/inventory.h"
#include "job/pacer.h"
#include "job/settings/settings.h"

typedef struct {
    const sf_context *context;
    bool has_model, has_scan;
    sf_strings locations;                  /* the paths made absolute; on rank 0 */
    sf_ranges blocks[SF_HASHED_READINGS];  /* that have been hashed */
    uint64_t *digests[SF_HASHED_READINGS]; /* [partitions], of those blocks */
    uint64_t *fresh;                       /* [partitions], of this rank's blocks since */
} sf_ledger;

/* These are not collective. */
sf_ledger sf_ledger_create(const sf_context *context, const sf_settings *settings);
void sf_ledger_free(sf_ledger *ledger);
void sf_ledger_save(const sf_ledger *ledger, sf_record *group);

/* The table's partitions, with what has been hashed of them, for the caller to clear. */
sf_inventory sf_ledger_inventory(const sf_ledger *ledger);

/* The ledger of a job that has read all of `held`, which are its table's partitions. */
sf_ledger sf_ledger_recall(const sf_context *context, const sf_settings *settings,
                           const sf_inventory *held);

/* [columns], for the caller to free. After the scan, levels are read only for models. */
bool *sf_wanted_columns(const sf_table *table, sf_reading reading, bool for_model);

/* Collective. Takes in `fresh`; `done` is all that the pass has folded. */
void sf_ledger_merge(sf_ledger *ledger, sf_reading reading, const sf_ranges *done);

/* Collective. Takes over what an earlier attempt saved, or refuses with SF_INVALID, naming what has
 * changed. While partitions are hashed, a signal is SF_STOPPED and the time limit SF_FAILED. */
sf_status sf_ledger_resume(sf_ledger *ledger, const sf_record *earlier, sf_pacer *pacer,
                           sf_error *error);

/* Collective. Hashes the `chosen` partitions, and sets their fingerprints in the ledger's
 * `inventory`. Stops as above. */
sf_status sf_ledger_identify(const sf_ledger *ledger, const bool *chosen, sf_pacer *pacer,
                             sf_inventory *inventory, sf_error *error);

#endif
