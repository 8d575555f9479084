/* Each group's weighted sums of products of columns, which no order of the rows changes. Nothing
 * here is collective, and threads may call all but the first two at once.
 *
 * A row adds its exact products to short sums. Many rows of one block and group are first summed in
 * plain doubles about their own mean, which is far quicker and as good as a Gram matrix without
 * groups. Where either loses too many digits, the group is refined: a further pass sums about its
 * means, and never in plain doubles. */
#ifndef SF_LINEAR_GROUPED_PRODUCTS_H
#define SF_LINEAR_GROUPED_PRODUCTS_H

#include "linear/grouped/moments.h"
#include "model/packing.h"
#include "stage/keyed/task.h"

/* A group's time and memory grow with the square of this. */
enum { SF_MAX_GROUPED_COLUMNS = 1024 };

/* Every state starts with this. Zeros are a group that is about to sum its products. */
typedef struct {
    uint16_t phase;   /* the stage's own */
    uint16_t is_idle; /* it takes no products in this pass */
    uint32_t is_refined;
    double shifts[]; /* [order] */
} sf_state_head;

/* Where the parts of a state lie, in words. The stage's own frame follows the fills, and its own
 * sums follow those of the products. */
typedef struct {
    sf_packing packing;
    sf_sum_form sum_form;
    bool by_blocks;
    size_t fills, own_frame, sums, own_sums, words;
} sf_state_layout;

/* `context->groups` may be null, as it is for an early estimate. */
sf_state_layout sf_state_layout_of(const sf_context *context, sf_packing packing, bool has_fills,
                                   size_t own_frame_words, size_t own_sum_words);

/* All but the outputs and tallies, for rows with so many more values. */
sf_keyed_shape sf_state_shape(const sf_state_layout *layout, size_t more_values);

/* Null without fills. */
static inline double *sf_state_fills(const sf_state_layout *layout, void *state)
{
    return layout->fills < layout->own_frame ? (double *)state + layout->fills : NULL;
}

/* Of a settled state. */
static inline sf_comoments *sf_state_moments(const sf_state_layout *layout, void *state)
{
    return (sf_comoments *)((uint64_t *)state + layout->sums);
}

static inline uint64_t *sf_state_of_row(const sf_state_layout *layout, uint64_t *states,
                                        const sf_routed_row *row)
{
    return states + row->slot * layout->words;
}

typedef struct sf_group_products sf_group_products;

sf_group_products *sf_group_products_create(const sf_context *context, sf_state_layout layout);
void sf_group_products_destroy(sf_group_products *self); /* accepts null */

/* What the threads of a rank take beside the states. */
double sf_group_products_bytes(const sf_context *context, const sf_state_layout *layout);

/* Adds the rows of the groups that are not idle, and counts those that are left out. A row of
 * weight 0 is neither. */
void sf_group_products_fold(const sf_group_products *self, const sf_batch *batch, uint64_t *states);

/* The same in two steps, for a layout by blocks. The first visits each group in the batch, with the
 * rising `places` of its rows, which are the visitor's to overwrite. */
typedef void sf_group_visit(const void *context, const sf_batch *batch, uint64_t *places,
                            size_t count, uint64_t *state);
void sf_group_products_visit(const sf_group_products *self, const sf_batch *batch, uint64_t *states,
                             sf_group_visit *visit, const void *context);

/* In the place of the rows' own weights and last columns. Both are [batch.count]. */
typedef struct {
    const double *weights, *responses;
} sf_working_rows;

/* `working` may be null. It overwrites the places. */
void sf_group_products_add(const sf_group_products *self, const sf_batch *batch,
                           const sf_working_rows *working, uint64_t *places, size_t count,
                           uint64_t *state);

/* Of two states with the same frame; an idle one has no sums. */
void sf_group_products_combine(const sf_group_products *self, void *into, const void *from);

/* After a pass: puts the moments in the place of the sums, and makes the group idle. */
sf_comoments *sf_group_products_settle(const sf_group_products *self, sf_keyed_group group);

/* Of a settled state: whether refining would make its moments any better, and whether they are too
 * poor for any use without that. */
bool sf_group_products_can_refine(const sf_group_products *self, void *state);
bool sf_group_products_must_refine(const sf_group_products *self, void *state);

/* Both ready a settled state for another pass. */
void sf_group_products_refine(const sf_group_products *self, void *state);
void sf_group_products_reopen(const sf_group_products *self, void *state);

#endif
