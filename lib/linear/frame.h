/* What every linear model starts from: its terms, and an account of the rows that it can use.
 *
 * While it is not `prepared`, a task gives it passes, for the bases and then for the fills of
 * `incomplete = mean`: `prepare` with every tile, `merge`, and `advance`. The task's own first pass
 * then calls `choose` with every tile and `counting`, `merge`, and `settle`. Only `merge` and
 * `advance` are collective, but all refuse alike on all ranks unless they take rows. */
#ifndef SF_LINEAR_FRAME_H
#define SF_LINEAR_FRAME_H

#include "linear/bases.h"
#include "linear/usable.h"
#include "model/linear/terms.h"
#include "stage/summary.h"

/* Two counts from this place on are for the task's own use, and are saved with the others. */
enum { SF_FRAME_SPARE_COUNT = 2 };

typedef struct {
    const sf_context *context;
    const sf_linear_settings *settings;
    sf_linear_terms terms;
    size_t *features; /* 0, 1, 2… */

    /* The columns of the clusters and the fixed effects, which a row must have too. */
    size_t key_count, keys[SF_MAX_WAYS + SF_MAX_ABSORBED];

    sf_summary counts;
    sf_summary log_weights; /* has lanes if there are weights; counts what leaves it unknown */
    sf_bases *bases;        /* until they are known */
    sf_summary fills;       /* has lanes until they are known */
} sf_frame;

/* Refuses terms that do not suit the columns, and too many columns. The frame must not move, and
 * must be freed whatever the outcome. */
sf_status sf_frame_create(const sf_context *context, const sf_linear_settings *settings,
                          sf_frame *frame, sf_error *error);
void sf_frame_free(sf_frame *frame); /* accepts {0} */

/* Refuses a model with more than so many columns, its targets included. */
sf_status sf_frame_check_size(const sf_frame *frame, size_t most, sf_error *error);

/* The design for an estimate of memory. False if the levels are not known yet, or the stage will
 * refuse it; free it either way. */
bool sf_frame_foresee(const sf_context *context, const sf_linear_settings *settings,
                      sf_design *design);

bool sf_frame_is_prepared(const sf_frame *frame);
sf_status sf_frame_prepare(sf_frame *frame, const sf_rows *rows, sf_error *error);
void sf_frame_merge(sf_frame *frame);
sf_status sf_frame_advance(sf_frame *frame, sf_error *error);

/* What a row must have; it counts nothing. */
sf_row_demands sf_frame_demands(const sf_frame *frame);

/* sf_choose_rows for the training rows. Threads may call it at once. */
sf_row_counts sf_frame_choose(const sf_frame *frame, const sf_rows *rows, bool counting,
                              double *roots, sf_error *error);

/* Gives the columns their roles, or refuses if no row can be used. */
sf_status sf_frame_settle(sf_frame *frame, sf_error *error);

sf_row_counts sf_frame_rows(const sf_frame *frame);

/* The sum of the logarithms of the used rows' weights, for a likelihood. NaN if some weight is
 * negative, or if some of the rows were summed in format 1 or 2. */
double sf_frame_log_weights(const sf_frame *frame);

/* Writes `rows_used` and `rows_dropped`, and warns if those are many. */
void sf_frame_write(const sf_frame *frame, sf_record *results);

/* A state of any kind has "counts"; a whole one also "design", "offset", "bases" and "fills". */
void sf_frame_save(const sf_frame *frame, sf_state_kind kind, sf_record *state);

/* Adds the counts of a state, from a job that may have had other levels. Gives that job's number of
 * design columns, and the sf_design_origins there, for the caller to free; or null, on a failure.
 */
size_t *sf_frame_absorb(sf_frame *frame, const sf_saved_state *saved, size_t *columns,
                        sf_error *error);

/* The rest of a whole state. */
sf_status sf_frame_restore(sf_frame *frame, const sf_record *state, bool is_prepared,
                           sf_error *error);

#endif
