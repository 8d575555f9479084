/* What the driver knows of a stage.
 *
 * A stage says what it needs next, and the driver provides it and then calls `advance`, until the
 * stage needs nothing. Stages that need a pass share one. All ranks hold the same state whenever
 * no pass is under way, and after `merge`. */
#ifndef SF_STAGE_STAGE_H
#define SF_STAGE_STAGE_H

#include "model/predictor.h"
#include "rows/levels.h"
#include "stage/pass.h"
#include "stage/setting.h"

typedef struct {
    const sf_team *team;
    const sf_kernels *kernels;
    sf_table *table;
    const sf_levels *levels; /* for models */
    size_t outputs;          /* of a model that is about to load rows; 0 until it knows */
    bool has_validation;
    bool rows_are_gone; /* results are being merged: there will be no pass */
} sf_context;

typedef enum {
    SF_NEEDS_PASS, /* every tile; a checkpoint can hold a part of the pass */
    SF_NEEDS_LOAD, /* every tile, to keep in memory; a resumed job starts it again */
    SF_NEEDS_STEP, /* only `advance` */
    SF_NEEDS_NOTHING
} sf_need;

/* The functions marked collective return the same status on all ranks. */
typedef struct {
    const char *name; /* of its group in the results and in a checkpoint's /state */
    bool is_model;    /* it needs levels, weighed rows and the validation files */

    /* Its first pass is all that it needs, and separate jobs' passes add up: see `keep`. */
    bool is_mergeable;

    /* Optional. Refuses what is wrong on the face of the settings and the schema, before any row is
     * read. */
    sf_status (*check)(const sf_context *context, const void *settings, sf_error *error);

    /* Collective, optional. Refuses a machine that lacks what the stage will need, before any row
     * is read, and only when there is work to do. */
    sf_status (*check_machine)(const sf_context *context, const void *settings, sf_error *error);

    /* Fails alike on all ranks. `*stage` is set, and must be destroyed, whatever the outcome. */
    sf_status (*create)(const sf_context *context, const void *settings, void **stage,
                        sf_error *error);
    void (*destroy)(void *stage);

    sf_need (*need)(const void *stage);
    sf_fold *fold;

    /* Collective, optional. After each slice of a pass, for work that `fold` put off. */
    void (*flush)(void *stage);

    /* Collective. Gathers what was folded, before `save` and at the end of a pass. */
    void (*merge)(void *stage);

    /* Collective. */
    sf_status (*advance)(void *stage, sf_error *error);

    /* Collective. `restore` follows `create`, and takes what `save` wrote on any layout. */
    void (*save)(const void *stage, sf_record *state);
    sf_status (*restore)(void *stage, const sf_record *state, sf_error *error);

    /* Collective, for a mergeable stage; `save` and `restore` stand in where these are null. `keep`
     * writes what its first pass found. `absorb` adds what a job with those `levels` kept; after
     * the last such call, one `advance` finishes the stage. */
    void (*keep)(const void *stage, sf_record *state);
    sf_status (*absorb)(void *stage, const sf_record *state, const sf_levels *levels,
                        sf_error *error);

    /* Once it needs nothing. Also logs what the user should know of the results. */
    void (*write)(const void *stage, sf_record *results);

    /* Optional. For a stage that needs steps: the fraction done, and a few words on its state. */
    double (*progress)(const void *stage, char *detail, size_t size);

    /* For a stage that needs a load, when it does. */
    size_t (*outputs)(const void *stage);

    /* Optional. Whether the next pass is so heavy that its slices should be as short as can be, and
     * its `advance` so long that it wants a checkpoint before it. */
    bool (*is_slow)(const void *stage);

    /* For the stages that a user asks for: an estimate of the peak bytes on each of `ranks` ranks.
     */
    double (*memory)(const sf_context *context, const void *settings, size_t ranks);
} sf_stage_type;

/* The features, the target and the weight, but for those with levels. The caller frees the list. */
size_t *sf_numeric_columns(const sf_schema *schema, size_t *count);

bool sf_has_level_columns(const sf_schema *schema);

/* Writes the names of some columns. */
void sf_put_column_names(sf_record *group, const char *path, const sf_schema *schema,
                         const size_t *columns, size_t count);

#endif
