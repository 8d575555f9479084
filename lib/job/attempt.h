/* One attempt at a job, and the steps that `run`, `update` and `merge` share. All are collective.
 */
#ifndef SF_JOB_ATTEMPT_H
#define SF_JOB_ATTEMPT_H

#include "job/inputs/ledger.h"
#include "job/phases.h"
#include "store/disk/claim.h"

typedef struct {
    const sf_settings *settings;
    sf_settings amended; /* a shallow copy for `settings` to point to, if earlier work needs one */
    sf_kernels kernels;
    sf_context context;
    sf_ledger ledger;
    sf_pacer pacer;
    sf_phases *phases;
    sf_claim *claim;

    /* The groups of the finished tasks, and /run. When resuming, /state too. */
    sf_record *record;
    char *last_checkpoint; /* on rank 0: a path that is known to be whole, or null */
    bool supersedes; /* earlier work lies there, which a first checkpoint must displace at once */
    char addition[128]; /* what finished tasks are to gain, as "KEY to the GROUP"; or empty */
} sf_attempt;

/* Chooses the kernels and starts the clock. `time_limit` counts from the start of the team. The
 * attempt must be ended whatever the outcome, and must not move. */
sf_status sf_attempt_begin(sf_attempt *attempt, const sf_team *team, const sf_settings *settings,
                           double time_limit, sf_error *error);
void sf_attempt_end(sf_attempt *attempt);

/* Opens the table that the settings name, in the place of any other, and checks the output. */
sf_status sf_attempt_open(sf_attempt *attempt, sf_error *error);

/* Takes over an earlier record if it is of this job and this input. Else frees it, and refuses with
 * what differs. Results whose settings have risen turn back into their task's state. */
sf_status sf_attempt_adopt(sf_attempt *attempt, sf_record *earlier, sf_error *error);

/* Fills in /run, but for the input and the phases. Creates the record if there is none. */
void sf_attempt_describe(sf_attempt *attempt, const char *job_text);

/* Writes the record as the results, and only then removes the checkpoints, if the job has a folder
 * for them. */
sf_status sf_attempt_publish(sf_attempt *attempt, sf_error *error);

/* Whether rank 0 sees something there. */
bool sf_attempt_finds(const sf_attempt *attempt, const char *path);

#endif
