/* Real results and checkpoints, edited as records, so that the time goes to the loaders and not to
 * HDF5. The library reads the edited record from any path, and what it writes is dropped. */
#ifndef SF_FUZZING_EDITS_H
#define SF_FUZZING_EDITS_H

#include "job/settings/jobfile.h"
#include "store/archive.h"

typedef struct {
    const sf_team *team;
    const sf_record *record;
    char *job; /* the path of the job file that made it */
} edited_file;

/* Reads the originals, each of which is called JOB.NUMBER.h5 and lies beside JOB.ini. */
void edits_start(const char *folder, sf_content content);

/* The input is a byte that chooses an original, and then edits. They are printed if FUZZ_EXPLAIN is
 * set. Valid until the next call. */
edited_file edits_apply(const uint8_t *data, size_t size);

#endif
