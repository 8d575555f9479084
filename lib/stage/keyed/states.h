/* The states of the groups that one rank owns, one after another. Not collective.
 *
 * A state is a frame and then sums; see arithmetic.h. But a task may have the rows of small groups
 * held instead. Such a group's state is how many rows have come, and room for the values of all. */
#ifndef SF_STAGE_KEYED_STATES_H
#define SF_STAGE_KEYED_STATES_H

#include "stage/keyed/batch.h"
#include "stage/keyed/ownership.h"

typedef struct {
    size_t frame_words, state_words;
    size_t width;           /* of a row */
    int64_t most_held_rows; /* 0 if no group is held */
} sf_state_form;

/* It holds groups of up to `most_held_rows`, as far as they then take less room. */
sf_state_form sf_state_form_of(size_t frame_words, size_t sum_words, size_t width,
                               int64_t most_held_rows);

sf_group_cost sf_state_cost(const sf_state_form *form);

/* Of the states of the groups from `first` up to `end`. */
size_t sf_state_words_between(const sf_state_form *form, const sf_groups *groups, size_t first,
                              size_t end);

typedef struct {
    const sf_ownership *ownership; /* borrowed */
    sf_state_form form;
    uint64_t *words;
    size_t *starts; /* [own_count + 1] in `words`; null if no group here is held */
} sf_owned_states;

/* All zeros. */
sf_owned_states sf_owned_states_create(const sf_ownership *ownership, const sf_groups *groups,
                                       sf_state_form form);

/* Keeps the form. */
void sf_owned_states_clear(sf_owned_states *states);

static inline size_t sf_owned_state_start(const sf_owned_states *states, size_t slot)
{
    return states->starts ? states->starts[slot] : slot * states->form.state_words;
}

/* In no fixed order. `values`, [count][width], is null for a group that is not held. */
typedef struct {
    const double *values;
    size_t count;
} sf_held_rows;

static inline sf_held_rows sf_owned_held_rows(const sf_owned_states *states, size_t slot)
{
    const size_t start = sf_owned_state_start(states, slot);
    const size_t words = sf_owned_state_start(states, slot + 1) - start;
    if (words == states->form.state_words) return (sf_held_rows){0};
    const uint64_t count = states->words[start];
    /* A checkpoint may claim more rows than there is room for. */
    const bool is_sound = count < words && count * states->form.width < words;
    return (sf_held_rows){(const double *)states->words + start + 1, is_sound ? count : 0};
}

/* Moves the rows of held groups to their states, and leaves the batch with the others. */
void sf_owned_states_hold(const sf_owned_states *states, sf_batch *batch);

#endif
