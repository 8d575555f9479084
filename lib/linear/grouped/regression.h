/* What the kinds of linear model for each group share. Nothing here is collective.
 *
 * After its packed columns and its weight, a row has its weight for validation if the job has any,
 * and its offset if the model is iterated. A state's own sums are an sf_own_sums. */
#ifndef SF_LINEAR_GROUPED_REGRESSION_H
#define SF_LINEAR_GROUPED_REGRESSION_H

#include "linear/grouped/outputs.h"
#include "linear/grouped/products.h"

typedef struct {
    uint64_t scored, unscored; /* validation rows */
    uint64_t maxima[2];        /* the bits of doubles that are not negative */
    uint64_t sums[];           /* short ones */
} sf_own_sums;

/* The tallies are the groups with each reason, and then these. */
enum { SF_SCORED_TALLY = SF_REASON_COUNT, SF_UNSCORED_TALLY, SF_REGRESSION_TALLIES };

typedef struct {
    sf_group_solver solver;
    double *packed;    /* [width][tile stride] */
    double *penalties; /* [design.count] */
    double *scores;    /* [ridges][targets] */
    double *criticals; /* of Student's t, by its degrees of freedom; 0 until they are needed */
    double *weights, *responses; /* [block rows] of an iterated model */
    sf_row_space row;            /* this and the next are a sandwich's */
    double *centred, *pulls;     /* [design.count + targets] */
} sf_regression_space;

typedef struct sf_regression sf_regression;

typedef struct {
    size_t frame_words, sum_count; /* of its own, in a state */
    bool is_iterated; /* batches are by blocks, and the offset is not taken from the targets */
} sf_regression_needs;

/* The functions are those of sf_keyed_arithmetic, after any pass for the fills. */
typedef struct {
    sf_regression_needs (*needs)(const sf_frame *frame);
    void (*fold)(const sf_regression *self, const sf_batch *batch, uint64_t *states);
    bool (*advance)(const sf_regression *self, sf_keyed_group group);

    /* The solver has taken the group, and the outputs are started. Returns why it has no model, and
     * leaves any column behind that in the solver. */
    sf_reason (*finish)(const sf_regression *self, sf_keyed_group group, sf_output_rows out);
} sf_regression_kind;

extern const sf_regression_kind sf_grouped_least_squares, sf_grouped_glm;

struct sf_regression {
    const sf_context *context;
    const sf_linear_settings *settings;
    const sf_regression_kind *kind;
    sf_distribution distribution;
    sf_frame frame;
    sf_state_layout layout;
    sf_sum_form sum_form; /* of the own sums */
    size_t sum_count;
    size_t validation, offset, width; /* places in a row, or SF_NOT_FOUND; and its length */
    sf_outputs outputs;

    sf_group_products *products;
    sf_regression_space *threads;
    void *keyed;
    int64_t is_counted; /* the frame has had its first pass */

    /* Of the part that is being absorbed. */
    size_t *origins, part_order;
};

static inline double *sf_own_frame_of(const sf_regression *self, void *state)
{
    return (double *)state + self->layout.own_frame;
}

/* Only where the kind has asked for some. */
static inline sf_own_sums *sf_own_sums_of(const sf_regression *self, void *state)
{
    return (sf_own_sums *)((uint64_t *)state + self->layout.own_sums);
}

void sf_own_sum_add(const sf_regression *self, void *state, size_t index, sf_double_double term);
sf_double_double sf_own_sum(const sf_regression *self, void *state, size_t index);
void sf_own_sums_clear(const sf_regression *self, void *state);
void sf_own_sums_combine(const sf_regression *self, void *into, const void *from);

/* Solves for one of the job's ridges, once the space's solver has taken a group. */
sf_reason sf_regression_solve(const sf_regression *self, sf_regression_space *space, size_t ridge);

/* After a pass over the products: settles them, and has the thread's solver take the group. If some
 * ridge would lose digits, it readies the group to be refined instead, and returns true. */
bool sf_regression_settle(const sf_regression *self, sf_keyed_group group);

/* For `incomplete = mean`: a pass that finds each group's means of the rows that have a column. It
 * takes so many own sums. */
size_t sf_group_fill_sum_count(const sf_design *design);
void sf_group_fills_fold(const sf_regression *self, const sf_batch *batch, uint64_t *states);
void sf_group_fills_take(const sf_regression *self, void *state);

/* For sf_regression_space. */
enum { SF_KEPT_CRITICALS = 1024 };
sf_student sf_regression_student(const sf_regression_space *space, double freedom);

#endif
