/* What the executor knows of a stage. A task is one instance of a stage, with its own settings.
 *
 * A task says what it needs next, and the executor provides it and then calls `advance`, until the
 * task needs nothing. Tasks that need a pass share one. All ranks hold the same state whenever no
 * pass is under way, and after `merge`. */
#ifndef SF_STAGE_STAGE_H
#define SF_STAGE_STAGE_H

#include "groups/index.h"
#include "rows/chosen.h"
#include "rows/levels.h"
#include "stage/pass.h"
#include "stage/setting.h"

typedef struct {
    const sf_team *team;
    const sf_kernels *kernels;
    sf_table *table;
    const sf_levels *levels; /* for models */
    size_t outputs;          /* of a model that is about to load rows; 0 until it knows */

    /* The rows that pass the filter, for a task that holds rows; null stands for all. Until a run
     * has counted them it presumes none, so that it refuses no job that would fit. */
    const sf_chosen_rows *chosen;

    /* For grouped tasks. The first two are null until the scan has found the groups; estimates then
     * presume so many. */
    const sf_groups *groups;
    const sf_group_index *group_index; /* null if the rows are gone */
    size_t presumed_groups;
    double group_budget;        /* the bytes that each such task may take on a rank */
    const char *scratch_folder; /* for results that are past that */

    /* What this rank may take beyond the job's estimate, for rows that a task could read again. */
    double spare_bytes;

    bool keeps_sums; /* the job is mergeable, so its tasks will be asked for SF_KEPT_SUMS */
    bool has_validation;
    bool adds_to_results; /* the rows are those of an update, and need not suffice by themselves */
    bool rows_are_gone;   /* results are being merged: there will be no pass */
} sf_context;

static inline size_t sf_context_group_count(const sf_context *context)
{
    return context->groups ? context->groups->count : context->presumed_groups;
}

typedef enum {
    SF_NEEDS_PASS, /* every tile; a checkpoint can hold a part of the pass */
    SF_NEEDS_LOAD, /* every tile, to keep in memory; a resumed job starts it again */
    SF_NEEDS_STEP, /* only `advance` */
    SF_NEEDS_NOTHING
} sf_need;

typedef struct {
    sf_need need;

    /* Of a pass: it is so heavy that its slices should be as short as can be, and its `advance` so
     * long that it wants a checkpoint before it. */
    bool is_slow;

    /* Of a pass; collective, optional. Before its first block, but not when it resumes. */
    void (*prepare)(void *task);

    /* Of a pass; collective, optional. After each slice, for work that `fold` put off. */
    void (*flush)(void *task);
    size_t slice_blocks; /* the most that a thread may fold before that, or 0 for any number */

    size_t outputs; /* of a model that needs a load; see sf_context */

    /* Of a task that takes steps, until and after the last: how far it is, also in a few words. */
    double fraction;
    char detail[64];
} sf_next;

typedef enum {
    SF_WHOLE_STATE, /* for a checkpoint */
    SF_KEPT_SUMS    /* what a mergeable task's first pass found, for `update` and `merge` */
} sf_state_kind;

typedef struct {
    sf_state_kind kind;
    const sf_record *record;
    const sf_levels *levels; /* of the job that saved it, as its context had them */
    const sf_groups *groups; /* likewise */
} sf_saved_state;

/* The scan is a pass before all others, in which the reader learns the levels. */
typedef enum {
    SF_AFTER_SCAN,
    SF_SCAN_FOR_MODELS,  /* its results become the context's levels */
    SF_SCAN_FOR_GROUPS,  /* its results become the context's groups */
    SF_SCAN_FOR_RESULTS, /* it is left out for a table without levels */
    SF_IN_EARLIEST_PASS  /* it joins the scan if there is one, but does not call for one */
} sf_scan_role;

/* The name of the stage that scans for models, and so of its group in the results. */
#define SF_LEVELS_GROUP "levels"

/* Likewise for the groups. The results of grouped tasks lie inside its own. */
#define SF_GROUPS_GROUP "groups"

/* The functions marked collective return the same status on all ranks. */
typedef struct sf_stage_type {
    const char *name; /* in [job] stages, of its section, and of its group in the results */

    /* Null for a helper, which runs only if another stage needs it, and gets that one's settings.
     */
    const sf_setting_table *section;
    const char *needs; /* the names of its helpers, as in "levels, rows"; or null */

    /* Optional. What takes its place, with its settings and its helpers, in such a job; or null. */
    const struct sf_stage_type *(*variant)(const void *settings, const sf_schema *schema);

    /* What takes its place, with its settings and its helpers, if [groups] applies to it; or null.
     */
    const struct sf_stage_type *grouped;

    /* For a helper that runs in any job whose table calls for it. Its settings are the selection.
     */
    bool (*is_called_for)(const sf_schema *schema);

    /* Optional. Adds the columns that it reads by their names, which its settings lend. */
    void (*name_columns)(const void *settings, sf_named_columns *named);
    bool ignores_features; /* a job of only such stages has none */

    sf_scan_role scan;
    bool takes_entries;         /* it needs no dense form of the sparse columns; see sf_tile */
    bool sees_validation_files; /* although it is no model */
    bool holds_rows;            /* in memory; a scan then first counts those that pass the filter */
    bool is_model; /* it folds weighed rows, with their levels, and the validation files too */

    /* Its first pass is all that it needs, and separate jobs' passes add up. */
    bool is_mergeable;

    /* Unless this is set. Its kept sums are then whole only once it needs nothing. In their place
     * it may ask for several passes, and gets the kept sums of all parts for each. */
    bool sums_take_passes;

    /* Optional. Refuses what is wrong on the face of the settings and the schema, before any row is
     * read. */
    sf_status (*check)(const sf_context *context, const void *settings, sf_error *error);

    /* Collective, optional. Refuses a machine that lacks what the task will need, before any row is
     * read, and only when there is work to do. */
    sf_status (*check_machine)(const sf_context *context, const void *settings, sf_error *error);

    /* Optional. Prints what `shardfit check` has to say of it. */
    void (*explain)(const sf_context *context, const void *settings);

    /* An estimate of the peak bytes on each of `ranks` ranks. Optional for a helper. */
    double (*memory)(const sf_context *context, const void *settings, size_t ranks);

    /* Fails alike on all ranks. `*task` is set, and must be destroyed, whatever the outcome. */
    sf_status (*create)(const sf_context *context, const void *settings, void **task,
                        sf_error *error);
    void (*destroy)(void *task);

    /* The answer changes only with `restore` and `advance`. */
    sf_next (*next)(const void *task);
    sf_fold *fold;

    /* Collective. Gathers what was folded, before `save` and at the end of a pass. */
    void (*merge)(void *task);

    /* Collective. */
    sf_status (*advance)(void *task, sf_error *error);

    /* Collective. `restore` follows `create`, and takes what `save` wrote on any layout. Kept sums
     * come from several jobs in turn, and add up to the first pass; one `advance` then finishes the
     * task. For most stages, the two kinds of state are the same. */
    void (*save)(const void *task, sf_state_kind kind, sf_record *state);
    sf_status (*restore)(void *task, const sf_saved_state *saved, sf_error *error);

    /* Once it needs nothing. Also logs what the user should know of the results. */
    void (*write)(const void *task, sf_record *results);

    /* Optional, and given the whole results, in which an earlier attempt may have written the
     * task's group. The first follows the task's wave, and tells later ones what it found. The
     * second follows the last wave. */
    sf_status (*inform)(sf_record *results, sf_context *context, sf_error *error);
    void (*conclude)(sf_record *results);
} sf_stage_type;

/* The features, the target, the weight and the offset, but for those with levels. The caller frees
 * the list. */
size_t *sf_numeric_columns(const sf_schema *schema, size_t *count);

bool sf_has_level_columns(const sf_schema *schema);

/* Writes the names of some columns. */
void sf_put_column_names(sf_record *group, const char *path, const sf_schema *schema,
                         const size_t *columns, size_t count);

#endif
