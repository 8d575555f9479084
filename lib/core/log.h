/* Lines and progress on standard error. Call from the main thread only. */
#ifndef SF_CORE_LOG_H
#define SF_CORE_LOG_H

#include <stdbool.h>

#include "core/error.h"

/* Seconds on a clock that never goes back. */
double sf_clock(void);

/* Silences this process. Every rank logs the same lines, and all but the first are silenced. */
void sf_log_silence(void);

/* One line, made printable, with the time of day unless it goes to a terminal. */
void sf_log(const char *format, ...) SF_PRINTF(1, 2);

/* "shardfit: MESSAGE", made printable, and below it any excerpt with its caret. */
void sf_log_error(const sf_error *error);

/* Progress of long work: a bar on a terminal, else now and then a line with an estimate. Quick
 * work prints nothing. The next log line clears the bar. */
typedef struct {
    char label[64];
    double start_time, start_fraction, next_time, pause;
} sf_progress;

/* `fraction` is what an earlier attempt has done; the estimate leaves it out. */
sf_progress sf_progress_start(const char *label, double fraction);

/* `detail` may be null. */
void sf_progress_update(sf_progress *progress, double fraction, const char *detail);

#endif
