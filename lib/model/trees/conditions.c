#include "model/trees/conditions.h"

#include <assert.h>
#include <stdlib.h>

#include "core/dictionary.h"
#include "core/memory.h"
#include "core/sort.h"

/* What goes left: the bins from 0 up to some bin, those from 1, or any others. The first two are
 * also the shifts that `compare_bins` takes. */
enum { FROM_MISSING, FROM_LOWEST, ANY_SET, FORM_COUNT };

/* How many bins in a row from `first`, which is 0 or 1, make up the set; or 0 if it is no such run.
 */
static size_t run_length(const sf_bin_set *set, size_t first)
{
    size_t end = 0;
    for (size_t w = 0; w < SF_COUNT(set->words); w++) {
        const uint32_t word = set->words[w] | (w == 0 ? (uint32_t)first : 0);
        if (word == 0) continue;
        if (end != 32 * w || (word & (word + 1))) return 0;
        end += 32 - (size_t)__builtin_clz(word);
    }
    return end - first;
}

/* From the highest digit: its column, its form, and its limit or its number among the `sets`. */
static uint64_t code_of(const sf_branch *split, sf_dictionary *sets)
{
    const size_t first = sf_bin_set_has(&split->goes_left, 0) ? FROM_MISSING : FROM_LOWEST;
    const size_t length = run_length(&split->goes_left, first);
    const size_t detail =
        length ? length - 1
               : sf_dictionary_add(sets, sf_word_of(&split->goes_left, sizeof(sf_bin_set)));
    const uint64_t group = (uint64_t)split->feature * FORM_COUNT + (length ? first : ANY_SET);
    return group * SF_MAX_CONDITIONS + detail;
}

typedef struct {
    uint64_t key, split;
} sorted_split;

/* By their codes, for the caller to free. */
static sorted_split *sort_splits(const sf_branch *const *splits, size_t count)
{
    sf_dictionary sets = {0};
    sorted_split *sorted = sf_resize(NULL, 2 * count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = (sorted_split){sf_key_of((double)code_of(splits[i], &sets)), i};
    sf_sort_by_key((uint64_t *)sorted, (uint64_t *)(sorted + count), count, 2);
    sf_dictionary_clear(&sets);
    return sorted;
}

static void add_to_group(sf_conditions *self, uint32_t column, uint32_t form)
{
    const sf_condition_group *last =
        self->group_count ? &self->groups[self->group_count - 1] : NULL;
    if (!last || last->column != column || last->form != form) {
        self->groups = sf_grow(self->groups, self->group_count, sizeof *self->groups);
        self->groups[self->group_count++] =
            (sf_condition_group){column, form, (uint32_t)self->count, 0};
    }
    self->groups[self->group_count - 1].count++;
    self->count++;
}

sf_conditions sf_conditions_of(const sf_branch *const *splits, size_t count, uint16_t *numbers)
{
    assert(count <= SF_MAX_CONDITIONS);
    sf_conditions self = {.limits = sf_alloc(count, 1)};
    sorted_split *sorted = sort_splits(splits, count);
    for (size_t i = 0, set_count = 0; i < count; i++) {
        if (i == 0 || sorted[i].key != sorted[i - 1].key) {
            const sf_branch *split = splits[sorted[i].split];
            const uint64_t code = (uint64_t)sf_value_of(sorted[i].key);
            const uint32_t form = (uint32_t)(code / SF_MAX_CONDITIONS % FORM_COUNT);
            if (form == ANY_SET) {
                self.sets = sf_grow(self.sets, set_count, sizeof *self.sets);
                self.sets[set_count++] = split->goes_left;
            } else {
                self.limits[self.count] = (uint8_t)(code % SF_MAX_CONDITIONS);
            }
            add_to_group(&self, split->feature, form);
        }
        numbers[sorted[i].split] = (uint16_t)(self.count - 1);
    }
    free(sorted);
    return self;
}

void sf_conditions_free(sf_conditions *conditions)
{
    free(conditions->groups);
    free(conditions->limits);
    free(conditions->sets);
}

void sf_conditions_test(const sf_conditions *conditions, const sf_kernels *kernels,
                        sf_binned_rows rows, sf_row_mask *masks)
{
    const sf_bin_set *sets = conditions->sets;
    for (size_t g = 0; g < conditions->group_count; g++) {
        const sf_condition_group *group = &conditions->groups[g];
        const sf_bin_column column = sf_binned_column(rows, group->column);
        /* Trees read more columns at once than the hardware follows. */
        for (size_t k = 0; k < SF_MASK_RUNS; k++)
            __builtin_prefetch(column.bins + SF_MASK_ROWS + k * SF_LABEL_RUN);
        if (group->form == ANY_SET) {
            kernels->look_up_bins(column, sets, group->count, masks + group->first);
            sets += group->count;
        } else {
            kernels->compare_bins(column, (uint8_t)group->form, conditions->limits + group->first,
                                  group->count, masks + group->first);
        }
    }
}
