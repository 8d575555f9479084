/* Saving a keyed matrix, and adding to it a saved matrix of any kind. That may be from a job with
 * fewer levels, whose columns were dense, or from a format that had no keyed sums. */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/gram/exact.h"
#include "linear/gram/keyed/state.h"

void sf_keyed_save(const sf_gram *gram, sf_record *state)
{
    const sf_keyed_gram *self = (const sf_keyed_gram *)gram;
    const sf_sums *slots = &self->slots.total.sums;
    sf_record *group = sf_record_group(state, "keyed");
    sf_record_put_integers(group, "dense_columns", self->dense_columns, self->dense_count);
    sf_record_put_integers(group, "slot_columns", self->slot_columns, self->slot_count);
    self->dense->kind->save(self->dense, group);
    sf_record_put_integers(group, "slots", slots->words, sf_sums_word_count(slots));
    sf_sparse_sums_save(self->pairs, group);
}

typedef struct {
    sf_keyed_gram *gram;
    size_t saved_order;
    size_t *columns; /* [saved_order] ours for each of theirs, or SF_NOT_FOUND */
    sf_sum_list pairs;
} absorber;

typedef struct {
    sf_sums *sums; /* null if the product is to be left out */
    size_t index;
} sum_place;

/* Two levels of one block never meet but through fills. Dense sums hold rounding there. */
static bool never_meet(const sf_keyed_gram *self, size_t a, size_t b)
{
    const sf_linear_terms *terms = self->base.plan.terms;
    return sf_max(a, b) < terms->design.count &&
           terms->design.block_of[a] == terms->design.block_of[b] && isnan(terms->fills[a]);
}

/* Where the product of two saved columns belongs. */
static sum_place find_place(absorber *self, size_t i, size_t j)
{
    sf_keyed_gram *gram = self->gram;
    const size_t a = self->columns[i], b = self->columns[j], width = sf_keyed_width(gram);
    if (a == SF_NOT_FOUND || b == SF_NOT_FOUND) return (sum_place){0};
    const size_t first = gram->places[a], second = gram->places[b];
    sf_sums *slots = &gram->slots.total.sums;
    if (gram->is_dense[a] && gram->is_dense[b])
        return (sum_place){sf_gram_exact_total(gram->dense), sf_triangle_index(first, second)};
    if (gram->is_dense[a]) return (sum_place){slots, second * width + first};
    if (gram->is_dense[b]) return (sum_place){slots, first * width + second};
    if (a == b) return (sum_place){slots, first * width + width - 1};
    if (never_meet(gram, a, b)) return (sum_place){0};
    return (sum_place){&self->pairs.sums,
                       sf_sum_list_append(&self->pairs, sf_triangle_index(a, b))};
}

/* Likewise the rounded square of a saved column. */
static sum_place find_rounded_place(const absorber *self, size_t i)
{
    const sf_keyed_gram *gram = self->gram;
    const size_t column = self->columns[i];
    if (column == SF_NOT_FOUND || !gram->is_dense[column]) return (sum_place){0};
    return (sum_place){sf_gram_exact_total(gram->dense),
                       sf_triangle(gram->dense_count) + gram->places[column]};
}

static void add_sum(sum_place place, const sf_sums *from, size_t index)
{
    if (place.sums) sf_sums_merge_one(place.sums, place.index, from, index);
}

/* `columns` is what the saved matrix's own stand for; null if for themselves. */
static void absorb_exact(absorber *self, const sf_record *state, const int64_t *columns,
                         size_t order, sf_error *error)
{
    const sf_sums saved = sf_gram_exact_saved(state, order, error);
    for (size_t i = 0; saved.words && i < order; i++) {
        const size_t own = columns ? (size_t)columns[i] : i;
        for (size_t j = 0; j <= i; j++)
            if (sf_sums_top(&saved, sf_triangle(i) + j) > 0)
                add_sum(find_place(self, own, columns ? (size_t)columns[j] : j), &saved,
                        sf_triangle(i) + j);
        add_sum(find_rounded_place(self, own), &saved, sf_triangle(order) + i);
    }
}

static const sf_record *read_columns(const absorber *self, const sf_record *group, const char *name,
                                     sf_error *error)
{
    const sf_record *columns = sf_record_get(group, name, SF_INTEGERS, SF_ANY_COUNT, error);
    for (size_t i = 0; columns && i < columns->count; i++)
        if ((size_t)columns->integers[i] >= self->saved_order || i >= self->saved_order)
            sf_record_reject(name, error);
    return error->status ? NULL : columns;
}

static void absorb_pairs(absorber *self, const sf_record *group, sf_error *error)
{
    sf_sum_list saved;
    sf_sum_list_load(group, sf_triangle(self->saved_order), &saved, error);
    for (size_t k = 0; !error->status && k < saved.sums.count; k++) {
        const size_t row = sf_triangle_row(saved.cells[k]);
        add_sum(find_place(self, row, saved.cells[k] - sf_triangle(row)), &saved.sums, k);
    }
    sf_sum_list_free(&saved);
}

static void absorb_keyed(absorber *self, const sf_record *group, sf_error *error)
{
    const sf_record *dense = read_columns(self, group, "dense_columns", error),
                    *slots = read_columns(self, group, "slot_columns", error);
    if (!dense || !slots) return;
    absorb_exact(self, group, dense->integers, dense->count, error);
    const size_t width = dense->count + 1;
    sf_sums saved = {slots->count * width, SF_SLOT_BINS, NULL};
    const sf_record *words =
        sf_record_get(group, "slots", SF_INTEGERS, sf_sums_word_count(&saved), error);
    if (!words) return;
    saved.words = words->integers;
    if (!sf_sums_are_sound(&saved)) sf_record_reject("slots", error);
    for (size_t k = 0; !error->status && k < saved.count; k++) {
        const int64_t own = slots->integers[k / width],
                      other = k % width < dense->count ? dense->integers[k % width] : own;
        add_sum(find_place(self, (size_t)own, (size_t)other), &saved, k);
    }
    if (!error->status) absorb_pairs(self, group, error);
}

/* Of a wide matrix, whose last column is the ones. */
typedef struct {
    size_t order;
    const double *shifts, *sums;
} shifted_sums;

/* With d = x − c: Σw·xᵢxⱼ = Σw·dᵢdⱼ + cᵢ·Σw·dⱼ + cⱼ·Σw·dᵢ + cᵢcⱼ·Σw. */
static void add_shifted(absorber *self, const shifted_sums *saved, size_t i, size_t j, double entry)
{
    const sum_place place = find_place(self, i, j), rounded = find_rounded_place(self, i);
    if (i == j && rounded.sums) sf_sums_add(rounded.sums, rounded.index, entry);
    if (!place.sums) return;
    const double weight = saved->sums[saved->order - 1], moment = weight * saved->shifts[i];
    sf_sums_add(place.sums, place.index, entry);
    sf_sums_add_product(place.sums, place.index, saved->shifts[i], saved->sums[j]);
    sf_sums_add_product(place.sums, place.index, saved->shifts[j], saved->sums[i]);
    sf_sums_add_product(place.sums, place.index, saved->shifts[j], moment);
    sf_sums_add_product(place.sums, place.index, saved->shifts[j],
                        fma(weight, saved->shifts[i], -moment));
}

static void absorb_wide(absorber *self, const sf_record *state, size_t order, sf_error *error)
{
    enum { STEP = 256 };
    const sf_record *shifts = sf_record_get(state, "shifts", SF_DOUBLES, order, error),
                    *sums = sf_record_get(state, "sums", SF_DOUBLES, order, error);
    if (!shifts || !sums) return;
    const shifted_sums saved = {order, shifts->doubles, sums->doubles};
    sf_matrix *matrix = sf_matrix_create(self->gram->base.plan.grid, order, order);
    sf_matrix_add_saved(matrix, state, "products", order, NULL, error);
    for (size_t first = 0; !error->status && first < order; first += STEP) {
        const size_t count = sf_min(STEP, order - first);
        double *entries = sf_matrix_columns(matrix, SF_UPPER, first, count);
        for (size_t i = first; i < first + count; i++)
            for (size_t j = 0; j <= i; j++)
                add_shifted(self, &saved, i, j, entries[(i - first) * order + j]);
        free(entries);
    }
    sf_matrix_release(matrix);
}

sf_status sf_keyed_absorb(sf_gram *gram, const sf_record *state, size_t count,
                          const size_t *origins, sf_error *error)
{
    sf_keyed_gram *keyed = (sf_keyed_gram *)gram;
    const size_t saved_order = count + 1 + gram->plan.terms->design.block_count;
    absorber self = {keyed, saved_order, sf_alloc(saved_order, sizeof(size_t)), {0}};
    for (size_t i = 0; i < saved_order; i++) self.columns[i] = SF_NOT_FOUND;
    /* Gaps have rows only under fills, and then the saved design is this one. */
    for (size_t c = 0; c < keyed->order; c++) {
        const size_t origin = c <= gram->plan.count ? origins[c] : c - gram->plan.count + count;
        if (origin != SF_NOT_FOUND && keyed->places[c] != SF_NOT_FOUND) self.columns[origin] = c;
    }
    if (sf_record_find(state, "keyed"))
        absorb_keyed(&self, sf_record_find(state, "keyed"), error);
    else if (sf_record_find(state, "exact"))
        absorb_exact(&self, state, NULL, count + 1, error);
    else
        absorb_wide(&self, state, count + 1, error);
    sf_sparse_sums_absorb(keyed->pairs, &self.pairs);
    sf_sum_list_free(&self.pairs);
    free(self.columns);
    return error->status;
}
