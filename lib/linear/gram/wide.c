#include "linear/gram/wide.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/algebra/blas.h"
#include "linear/algebra/panel_products.h"
#include "linear/algebra/scalapack.h"
#include "linear/gram/exact.h"
#include "linear/gram/panel.h"

enum { LARGEST_OWN_COPY = 4200, PANEL_BYTES = 48 << 20, MOST_PANEL_ROWS = 2048 };

typedef struct {
    sf_tile tile;
    double *roots;
} kept_tile;

typedef struct {
    sf_gram base;
    size_t order;
    sf_matrix *total; /* the upper triangle */
    double *shifts;   /* [order] */
    bool has_shifts;

    /* These keep their memory from one flush to the next, until the merge. */
    kept_tile *kept;
    size_t kept_count, kept_room;
    double *panel, *packed;

    double *own;     /* [order][order] not yet merged; on one rank, the total itself */
    double *divisor; /* the plan's, dense, if there is an own copy */
    sf_grid *ranks;  /* if there is none */
} wide_gram;

static bool sums_alone(size_t order, size_t ranks)
{
    return ranks == 1 || order <= LARGEST_OWN_COPY;
}

/* A block has a whole number of panels. */
static size_t panel_tiles(const sf_table *table, size_t order)
{
    const size_t most = sf_min(PANEL_BYTES / sizeof(double) / order, MOST_PANEL_ROWS);
    size_t rows = table->block_rows;
    while (rows > most && rows > table->tile_rows) rows /= 2;
    return rows / table->tile_rows;
}

double sf_gram_wide_bytes(const sf_context *context, size_t count, size_t ranks)
{
    const sf_table *table = context->table;
    const size_t kept = context->team->threads * table->block_rows * table->schema.count;
    const size_t panel = panel_tiles(table, count) * table->tile_rows * count;
    const size_t own = ranks > 1 && sums_alone(count, ranks) ? count * count : 0;
    return (double)((kept + 3 * panel + own) * sizeof(double));
}

static void free_buffers(wide_gram *self)
{
    for (size_t i = 0; i < self->kept_room; i++) {
        free(self->kept[i].tile.values);
        free(self->kept[i].roots);
    }
    free(self->kept);
    free(self->panel);
    free(self->packed);
    self->kept = NULL;
    self->panel = self->packed = NULL;
    self->kept_room = 0;
}

static void destroy(sf_gram *gram)
{
    wide_gram *self = (wide_gram *)gram;
    free_buffers(self);
    if (self->own != self->total->entries) free(self->own);
    sf_matrix_release(self->total);
    sf_grid_release(self->ranks);
    free(self->divisor);
    free(self->shifts);
    free(self);
}

static void fold(sf_gram *gram, const sf_rows *rows, const double *roots)
{
    wide_gram *self = (wide_gram *)gram;
    const sf_tile *tile = rows->tile;
    const size_t columns = gram->context->table->schema.count,
                 stride = sf_tile_stride(gram->context->table);
    kept_tile copy;
#pragma omp critical(gram)
    {
        if (self->kept_count == self->kept_room) {
            self->kept = sf_grow(self->kept, self->kept_room, sizeof copy);
            self->kept[self->kept_room++] =
                (kept_tile){{.values = sf_resize(NULL, columns * stride, sizeof(double))},
                            sf_alloc(stride, sizeof(double))};
        }
        kept_tile *own = &self->kept[self->kept_count++];
        own->tile = (sf_tile){.first_row = tile->first_row,
                              .rows = tile->rows,
                              .padded = tile->padded,
                              .stride = tile->stride,
                              .values = own->tile.values};
        copy = *own;
    }
    memcpy(copy.tile.values, tile->values, columns * tile->stride * sizeof(double));
    memcpy(copy.roots, roots, tile->padded * sizeof *roots);
}

/* From the last rank that has a row that counts. */
static void agree_on_shifts(wide_gram *self)
{
    const sf_team *team = self->base.context->team;
    double space[SF_MAX_TILE_ROWS];
    uint64_t chooser = 0;
    for (size_t i = 0; i < self->kept_count && !chooser; i++) {
        const kept_tile *each = &self->kept[i];
        if (sf_gram_heaviest(&each->tile, each->roots) == 0) continue;
        sf_gram_choose_shifts(&self->base.plan, &each->tile, each->roots, space, self->shifts);
        chooser = team->rank + 1;
    }
    sf_team_max(team, &chooser, 1);
    if (chooser != team->rank + 1) memset(self->shifts, 0, self->order * sizeof(double));
    sf_team_sum_doubles(team, self->shifts, self->order);
    self->has_shifts = chooser > 0;
}

/* Adds the panels of all ranks to the block-cyclic total. */
static void add_stacked(wide_gram *self, size_t rows, size_t stride)
{
    const sf_gram_plan *plan = &self->base.plan;
    const size_t step = sf_matrix_stack_step(plan->grid, rows);
    for (size_t first = 0; first < rows; first += step) {
        sf_matrix *stack = sf_matrix_stack(plan->grid, self->ranks, self->panel + first, stride,
                                           sf_min(step, rows - first), self->order);
        if (plan->divisor)
            sf_matrix_apply_upper(plan->divisor, plan->count, SF_DIVIDE_RIGHT, stack);
        sf_matrix_add_products(self->total, stack);
        sf_matrix_release(stack);
    }
}

static void add_to_own(wide_gram *self, size_t rows, size_t stride)
{
    const sf_context *context = self->base.context;
    if (!sf_panels_beat_blas(context->kernels)) {
        sf_blas_add_products(rows, self->order, self->panel, stride, self->own);
        return;
    }
    const size_t most_rows = panel_tiles(context->table, self->order) * context->table->tile_rows;
    if (!self->packed)
        self->packed =
            sf_alloc_pages(most_rows * sf_round_up(self->order, SF_PANEL) * sizeof(double));
    sf_add_panel_products(context->kernels, context->team->threads, rows, self->order, self->panel,
                          stride, self->packed, self->own);
}

/* Takes `count` tiles from `first`; those that this rank does not have are zeros. */
static void add_panel(wide_gram *self, size_t first, size_t count)
{
    const sf_gram_plan *plan = &self->base.plan;
    const size_t tile_rows = self->base.context->table->tile_rows, rows = count * tile_rows,
                 stride = rows + SF_LANES;
    if (!self->panel)
        self->panel = sf_alloc_pages(
            self->order *
            (panel_tiles(self->base.context->table, self->order) * tile_rows + SF_LANES) *
            sizeof(double));
    double *panel = self->panel;
#pragma omp parallel for num_threads(self->base.context->team->threads)
    for (size_t i = first; i < first + count; i++) {
        double *own = panel + (i - first) * tile_rows;
        const size_t filled = i < self->kept_count ? self->kept[i].tile.padded : 0;
        if (filled > 0)
            sf_gram_fill_panel(&self->base, &self->kept[i].tile, self->kept[i].roots, self->shifts,
                               own, stride);
        for (size_t c = 0; filled < tile_rows && c < self->order; c++)
            memset(own + c * stride + filled, 0, (tile_rows - filled) * sizeof *own);
    }

    if (self->own) {
        if (self->divisor) sf_blas_divide_right(rows, plan->count, self->divisor, panel, stride);
        add_to_own(self, rows, stride);
    } else {
        add_stacked(self, rows, stride);
    }
}

static int compare_tiles(const void *a, const void *b)
{
    const sf_row x = ((const kept_tile *)a)->tile.first_row,
                 y = ((const kept_tile *)b)->tile.first_row;
    return (x > y) - (x < y);
}

/* Panels are added in the order of their rows, whichever threads brought them. */
static void flush(sf_gram *gram)
{
    wide_gram *self = (wide_gram *)gram;
    if (self->kept_count > 0)
        qsort(self->kept, self->kept_count, sizeof *self->kept, compare_tiles);
    if (!self->has_shifts) agree_on_shifts(self);
    uint64_t tiles = self->kept_count;
    if (!self->own) sf_team_max(gram->context->team, &tiles, 1);
    const size_t step = panel_tiles(gram->context->table, self->order);
    for (size_t first = 0; self->has_shifts && first < tiles; first += step)
        add_panel(self, first, sf_min(step, tiles - first));
    self->kept_count = 0;
}

static double add_own(const void *context, size_t row, size_t column, double entry)
{
    const wide_gram *self = context;
    return entry + self->own[column * self->order + row];
}

static void merge(sf_gram *gram)
{
    wide_gram *self = (wide_gram *)gram;
    free_buffers(self);
    if (!self->own || self->own == self->total->entries) return;
    sf_team_sum_doubles(gram->context->team, self->own, self->order * self->order);
    sf_matrix_map(self->total, add_own, self);
    memset(self->own, 0, self->order * self->order * sizeof(double));
}

/* [order] Σw·(x − shift), and last Σw. */
static double *column_sums(const wide_gram *self)
{
    return sf_matrix_columns(self->total, SF_UPPER, self->order - 1, 1);
}

static void save(const sf_gram *gram, sf_record *state)
{
    const wide_gram *self = (const wide_gram *)gram;
    double *sums = column_sums(self);
    sf_record_put_doubles(state, "shifts", self->shifts, self->order);
    sf_record_put_doubles(state, "sums", sums, self->order);
    sf_matrix_save(self->total, SF_UPPER, state, "products");
    free(sums);
}

/* Rows that were summed about other shifts: `steps` leads from ours to theirs. */
typedef struct {
    double *steps, *sums;
    double weight;
} moved_rows;

static double move_origin(const void *context, size_t row, size_t column, double entry)
{
    const moved_rows *moved = context;
    const double a = moved->steps[row], b = moved->steps[column];
    return row > column
               ? 0
               : entry + (a * moved->sums[column] + b * moved->sums[row] + a * b * moved->weight);
}

static sf_status absorb_rounded(wide_gram *self, const sf_record *state, size_t count,
                                const size_t *origins, sf_error *error)
{
    const sf_record *shifts = sf_record_get(state, "shifts", SF_DOUBLES, count + 1, error);
    const sf_record *sums = sf_record_get(state, "sums", SF_DOUBLES, count + 1, error);
    if (!shifts || !sums || sums->doubles[count] == 0) return error->status;
    const moved_rows moved = {sf_alloc(self->order, sizeof(double)),
                              sf_alloc(self->order, sizeof(double)), sums->doubles[count]};
    for (size_t c = 0; c < self->order; c++) {
        const double shift = origins[c] == SF_NOT_FOUND ? 0 : shifts->doubles[origins[c]];
        if (!self->has_shifts) self->shifts[c] = shift;
        moved.steps[c] = shift - self->shifts[c];
        moved.sums[c] = origins[c] == SF_NOT_FOUND ? 0 : sums->doubles[origins[c]];
    }
    self->has_shifts = true;
    if (sf_matrix_add_saved(self->total, state, "products", count + 1, origins, error) == SF_OK)
        sf_matrix_map(self->total, move_origin, &moved);
    free(moved.steps);
    free(moved.sums);
    return error->status;
}

/* New levels can make a matrix wide whose parts were not. */
static sf_status absorb(sf_gram *gram, const sf_record *state, size_t count, const size_t *origins,
                        sf_error *error)
{
    if (!sf_record_find(state, "exact"))
        return absorb_rounded((wide_gram *)gram, state, count, origins, error);
    sf_record *rounded = sf_record_create();
    if (sf_gram_exact_round(gram, state, count, rounded, error) == SF_OK)
        absorb_rounded((wide_gram *)gram, rounded, count, origins, error);
    sf_record_destroy(rounded);
    return error->status;
}

static void moments(const sf_gram *gram, sf_gram_moments *result)
{
    const wide_gram *self = (const wide_gram *)gram;
    double *sums = column_sums(self), *diagonal = sf_matrix_diagonal(self->total);
    result->weight = sums[gram->plan.count];
    for (size_t c = 0; c < gram->plan.count; c++) {
        const double offset = sums[c] / result->weight;
        result->means[c] = self->shifts[c] + offset;
        result->variances[c] = (diagonal[c] - offset * sums[c]) / result->weight;
        result->squares[c] = diagonal[c] - (gram->plan.centred ? offset * sums[c] : 0);
        result->rounded_squares[c] = diagonal[c];
    }
    free(diagonal);
    free(sums);
}

typedef struct {
    const double *sums;
    double weight;
} centring;

static double centre(const void *context, size_t row, size_t column, double entry)
{
    const centring *about = context;
    return row > column ? 0 : entry - about->sums[row] / about->weight * about->sums[column];
}

static sf_matrix *products(const sf_gram *gram)
{
    const wide_gram *self = (const wide_gram *)gram;
    const size_t count = gram->plan.count;
    sf_matrix *matrix = sf_matrix_copy(self->total, count, count);
    double *sums = column_sums(self);
    if (gram->plan.centred) sf_matrix_map(matrix, centre, &(centring){sums, sums[count]});
    free(sums);
    return matrix;
}

static const sf_gram_kind kind = {destroy, fold,    flush,    merge, save,
                                  absorb,  moments, products, NULL};

sf_gram *sf_gram_wide_create(const sf_context *context, sf_gram_plan plan)
{
    const sf_team *team = context->team;
    const size_t order = plan.count + 1;
    wide_gram *self = sf_alloc(1, sizeof *self);
    *self = (wide_gram){.base = {&kind, context, plan},
                        .order = order,
                        .total = sf_matrix_create(plan.grid, order, order),
                        .shifts = sf_alloc(order, sizeof(double))};
    if (!sums_alone(order, team->size)) {
        self->ranks = sf_grid_create(team, team->size, 1);
        return &self->base;
    }
    self->own = team->size == 1 ? self->total->entries : sf_alloc(order * order, sizeof(double));
    if (plan.divisor) self->divisor = sf_matrix_columns(plan.divisor, SF_UPPER, 0, plan.count);
    return &self->base;
}
