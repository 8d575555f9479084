/* The partitions that results hold, and whether a file is one of them. Nothing here is collective.
 *
 * Equal values alone do not make two partitions the same: one dry day's rain is like another's. So
 * partitions with equal values are paired, one to one, by what else is known of their files. */
#ifndef SF_JOB_INPUTS_INVENTORY_H
#define SF_JOB_INPUTS_INVENTORY_H

#include "core/dictionary.h"
#include "store/record.h"
#include "table/table.h"

/* Which columns a pass reads. The first two are hashed. */
typedef enum { SF_SCAN_READING, SF_FIRST_READING, SF_LATER_READING } sf_reading;
enum { SF_HASHED_READINGS = SF_LATER_READING };

/* The values of a partition, in the columns that a job reads. */
typedef struct {
    sf_row rows;
    uint64_t digests[SF_HASHED_READINGS];
} sf_fingerprint;

typedef struct {
    char *path, *location; /* as it was given, and made absolute */
    sf_stamp stamp;
    sf_fingerprint fingerprint;
} sf_inventory_entry;

/* Starts as {0}. */
typedef struct {
    sf_inventory_entry *entries;
    size_t count;
} sf_inventory;

/* Copies the entry. */
void sf_inventory_add(sf_inventory *inventory, const sf_inventory_entry *entry);
void sf_inventory_clear(sf_inventory *inventory);

/* Writes the group /run/input, and adds all partitions of a checkpoint or of results. */
void sf_inventory_save(const sf_inventory *inventory, sf_record *group);
sf_status sf_inventory_load(sf_inventory *inventory, const sf_record *earlier, sf_error *error);

/* Adds the partitions that some results hold: those of the input, without the validation files. */
sf_status sf_inventory_load_held(sf_inventory *inventory, const sf_record *results,
                                 sf_error *error);

/* How two partitions with equal values are related, from the strongest evidence to the weakest. */
typedef enum {
    SF_SAME_FILE, /* the inode, size and modification time are equal */
    SF_SAME_PATH, /* it was touched or written again */
    SF_MOVED,     /* the old file is gone, and the new one has its name, size and time */
    SF_UNCERTAIN, /* one of them is gone or rewritten, or they have one name in two folders */
    SF_UNRELATED  /* they lie side by side under two names, or their values differ */
} sf_relation;

typedef struct {
    size_t partner; /* SF_NOT_FOUND if it is unrelated to all */
    sf_relation relation;
} sf_pairing;

/* Gives each entry of `found` that has rows a partner in `held`, if there is one, and no partner
 * twice. Looks at the files, so one rank should decide for all. The caller frees [found->count]. */
sf_pairing *sf_inventory_pair(const sf_inventory *held, const sf_inventory *found);

/* [held->count], for the caller to free: the entries that have rows and no partner. */
bool *sf_inventory_unpaired(const sf_inventory *held, const sf_pairing *pairings, size_t count);

/* Logs the entries from `first` on whose values an earlier entry has too. */
void sf_inventory_log_equals(const sf_inventory *inventory, size_t first);

#endif
