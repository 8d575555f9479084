#include "stage/folding.h"

#include <stdlib.h>

#include "core/memory.h"
#include "stage/selection/selector.h"

struct sf_folding {
    const sf_context *context;
    sf_folds folds;
    sf_summary tallies;
    sf_selector *selector; /* of an order, until its cuts are known */
    bool is_done;
};

/* The scored parts are equal, and the first part takes the rows that are left over. */
static double place_of_cut(const void *context, const sf_census *census, size_t index)
{
    const sf_folds *folds = context;
    const double scored = floor(census->total / (double)(folds->count + 1));
    return fmax(census->total - (double)(folds->count - index) * scored - 1, 0);
}

sf_folding *sf_folding_create(const sf_context *context, size_t count, size_t classes, int64_t seed)
{
    sf_folding *self = sf_alloc(1, sizeof *self);
    self->context = context;
    self->folds = sf_folds_create(context->table, count, classes, seed);
    self->tallies = sf_summary_create(
        (sf_summary_shape){.counts = sf_folds_tally_count(&self->folds)}, context->team->threads);
    if (self->folds.kind == SF_ORDERED_FOLDS)
        self->selector =
            sf_selector_create((sf_selector_plan){.columns = 1,
                                                  .searches = count,
                                                  .most_values = context->table->rows[SF_INPUT].end,
                                                  .place_of = place_of_cut,
                                                  .context = &self->folds,
                                                  .kernels = context->kernels,
                                                  .threads = context->team->threads});
    return self;
}

void sf_folding_destroy(sf_folding *self)
{
    if (!self) return;
    sf_selector_destroy(self->selector);
    sf_summary_free(&self->tallies);
    sf_folds_free(&self->folds);
    free(self);
}

sf_status sf_folding_check(const sf_table *table, sf_error *error)
{
    const sf_column *last = &table->schema.columns[table->schema.count - 1];
    if (!last->is_group || last->kind != SF_TEXT || !table->selection->group_is_order) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "[validation] order is '%s', which is text; it must be a time or a number",
                   last->name);
}

sf_status sf_folding_fold(sf_folding *self, const sf_rows *rows, const double *classes,
                          sf_error *error)
{
    if (!self->selector) {
        sf_folds_tally(&self->folds, rows, classes, self->tallies.lanes[rows->thread].counts);
        return SF_OK;
    }
    double times[SF_MAX_TILE_ROWS];
    if (sf_folds_times(&self->folds, rows, times, error)) return error->status;
    sf_selector_fold(self->selector, rows->thread, 0, times, NULL, rows->tile->rows);
    return SF_OK;
}

void sf_folding_merge(sf_folding *self)
{
    if (self->selector)
        sf_selector_merge(self->selector, self->context->team);
    else
        sf_summary_merge(&self->tallies, self->context->team);
}

static void finish(sf_folding *self)
{
    sf_selector_destroy(self->selector);
    self->selector = NULL;
    self->is_done = true;
}

sf_status sf_folding_advance(sf_folding *self, sf_error *error)
{
    if (!self->selector) {
        finish(self);
        return sf_folds_settle(&self->folds, self->tallies.total.counts, error);
    }
    if (sf_selector_narrow(self->selector, self->context->team, error)) return error->status;
    if (!sf_selector_is_done(self->selector)) return SF_OK;
    for (size_t k = 0; k < self->folds.count; k++)
        self->folds.cuts[k] = sf_selector_value(self->selector, 0, k);
    finish(self);
    return SF_OK;
}

bool sf_folding_is_done(const sf_folding *self)
{
    return self->is_done;
}

const sf_folds *sf_folding_folds(const sf_folding *self)
{
    return &self->folds;
}

void sf_folding_save(const sf_folding *self, sf_record *state)
{
    sf_record_put_integer(state, "is_done", self->is_done);
    sf_record_put_doubles(state, "cuts", self->folds.cuts, self->folds.count);
    sf_summary_save(&self->tallies, state, "tallies");
    if (self->selector) sf_selector_save(self->selector, sf_record_group(state, "selector"));
}

sf_status sf_folding_restore(sf_folding *self, const sf_record *state, sf_error *error)
{
    const bool is_done = sf_record_integer(state, "is_done", error);
    sf_record_read(state, "cuts", SF_DOUBLES, self->folds.cuts, self->folds.count, error);
    if (sf_summary_restore(&self->tallies, state, "tallies", error)) return error->status;
    if (!self->selector) return is_done ? sf_folding_advance(self, error) : SF_OK;
    if (!is_done)
        return sf_selector_restore(self->selector, sf_record_find(state, "selector"), error);
    finish(self);
    return SF_OK;
}
