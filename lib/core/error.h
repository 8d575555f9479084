/* Failures: a status, which is also the exit status, and one message for the user. */
#ifndef SF_CORE_ERROR_H
#define SF_CORE_ERROR_H

#include <stddef.h>

#define SF_PRINTF(format_index, first_index)                                                       \
    __attribute__((format(printf, format_index, first_index)))

typedef enum {
    SF_OK = 0,
    SF_FAILED = 1,  /* the machine let us down */
    SF_INVALID = 2, /* the command, the job file or the input is wrong */
    SF_DAMAGED = 3, /* of a checkpoint, which gives way to the one before; no exit status */
    SF_STOPPED = 75 /* stopped with a checkpoint; run again */
} sf_status;

/* Starts as {0}. A function that takes one returns the status that it leaves there. */
typedef struct {
    sf_status status;
    char message[2048];
    char excerpt[128]; /* of the user's text, to be shown below the message; or empty */
    size_t caret;      /* the byte of the excerpt that is at fault */
} sf_error;

/* Records a failure, unless one is recorded already, and returns the recorded status. The message
 * names the file, the dataset or line, the cause and the remedy, with no final stop. */
sf_status sf_fail(sf_error *error, sf_status status, const char *format, ...) SF_PRINTF(3, 4);

/* Records SF_INVALID in the same way, for a mistake at byte `place` of `text`. */
sf_status sf_fail_at(sf_error *error, const char *text, size_t place, const char *format, ...)
    SF_PRINTF(4, 5);

/* Puts "PLACE: " before the recorded message, if there is one, and returns the status. */
sf_status sf_error_locate(sf_error *error, const char *format, ...) SF_PRINTF(2, 3);

#endif
