#include "stage/keyed/states.h"

#include <stdlib.h>

#include "core/memory.h"

sf_state_form sf_state_form_of(size_t frame_words, size_t sum_words, size_t width,
                               int64_t most_held_rows)
{
    const size_t words = frame_words + sum_words;
    const size_t room = width > 0 && words > 2 ? (words - 2) / width : 0;
    return (sf_state_form){frame_words, words, width,
                           (int64_t)sf_min(room, (size_t)most_held_rows)};
}

sf_group_cost sf_state_cost(const sf_state_form *form)
{
    const double word = sizeof(uint64_t), whole = word * (double)form->state_words;
    if (form->most_held_rows == 0) return (sf_group_cost){.bytes = whole};
    return (sf_group_cost){.bytes = 2 * word, /* with its start */
                           .row_bytes = word * (double)form->width,
                           .most_rows = form->most_held_rows,
                           .large_bytes = whole - word};
}

static size_t words_for(const sf_state_form *form, int64_t rows)
{
    return rows <= form->most_held_rows ? 1 + (size_t)rows * form->width : form->state_words;
}

size_t sf_state_words_between(const sf_state_form *form, const sf_groups *groups, size_t first,
                              size_t end)
{
    if (form->most_held_rows == 0) return (end - first) * form->state_words;
    size_t words = 0;
    for (size_t g = first; g < end; g++) words += words_for(form, groups->rows[g]);
    return words;
}

sf_owned_states sf_owned_states_create(const sf_ownership *ownership, const sf_groups *groups,
                                       sf_state_form form)
{
    const size_t first = ownership->own_first, count = ownership->own_count;
    const size_t words = sf_state_words_between(&form, groups, first, first + count);
    sf_owned_states self = {ownership, form, sf_alloc_dense(words, sizeof(uint64_t)), NULL};
    if (words == count * form.state_words) return self;
    self.starts = sf_alloc_dense(count + 1, sizeof *self.starts);
    for (size_t slot = 0; slot < count; slot++)
        self.starts[slot + 1] = self.starts[slot] + words_for(&form, groups->rows[first + slot]);
    return self;
}

void sf_owned_states_clear(sf_owned_states *states)
{
    free(states->words);
    free(states->starts);
    *states = (sf_owned_states){.form = states->form};
}

void sf_owned_states_hold(const sf_owned_states *states, sf_batch *batch)
{
    enum { AHEAD = 16 };
    const size_t *starts = batch->starts = states->starts;
    if (!starts) return;
    const sf_batch all = *batch;
    const sf_state_form form = states->form;
    uint64_t *const words = states->words;
    size_t kept = 0;
    for (size_t r = 0; r < all.count; r++) {
        if (r + 2 * (size_t)AHEAD < all.count) {
            __builtin_prefetch(&starts[sf_batch_row(&all, r + 2 * (size_t)AHEAD)->slot]);
            const uint64_t *later = words + starts[sf_batch_row(&all, r + AHEAD)->slot];
            __builtin_prefetch(later, 1);
            __builtin_prefetch(later + 2 * form.width, 1);
        }
        const sf_routed_row *row = sf_batch_row(&all, r);
        uint64_t *state = words + starts[row->slot];
        const size_t size = starts[row->slot + 1] - starts[row->slot];
        if (size == form.state_words) {
            memmove(all.rows + kept++ * all.row_bytes, row, all.row_bytes);
        } else if (*state < size &&
                   (*state + 1) * form.width < size) { /* or the file has changed */
            double *values = (double *)state + 1 + (*state)++ * form.width;
            for (size_t c = 0; c < form.width; c++) values[c] = row->values[c];
        }
    }
    batch->count = kept;
}
