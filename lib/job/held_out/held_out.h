/* [output] predictions: each row's prediction by a model that was not fitted to it. The file
 * follows from the finished results and the table, so it needs no checkpoint of its own. */
#ifndef SF_JOB_HELD_OUT_HELD_OUT_H
#define SF_JOB_HELD_OUT_HELD_OUT_H

#include "job/attempt.h"

/* Collective. The attempt's record holds the finished results. */
sf_status sf_held_out_write(sf_attempt *attempt, sf_error *error);

#endif
