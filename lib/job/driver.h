/* Takes the stages of a job from where they are to the end, with checkpoints on the way. */
#ifndef SF_JOB_DRIVER_H
#define SF_JOB_DRIVER_H

#include "job/ledger.h"
#include "job/settings.h"

/* One attempt at a job. Its owner fills it in, and frees what it points to. */
typedef struct {
    const sf_settings *settings;
    sf_context context;
    sf_ledger ledger;
    sf_pacer pacer;

    /* The groups of the finished stages, and /run. When resuming, /state too. */
    sf_record *record;
    char *last_checkpoint; /* on rank 0: a path that is known to be whole, or null */
    bool supersedes; /* earlier work lies there, which a first checkpoint must displace at once */
} sf_attempt;

/* Collective. On SF_OK the record holds the whole results. */
sf_status sf_driver_run(sf_attempt *attempt, sf_error *error);

#endif
