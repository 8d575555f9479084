/* Each entry of the factor loses its products one after another, in the order of their columns. So
 * no way of sharing out the work changes a bit. */
#include "linear/algebra/cholesky.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* So many panels meet as many others, over so many columns, within the second-level cache. */
enum { GROUP = 8, DEPTH = 96, SQUARE = SF_PANEL * SF_PANEL };

/* A thread takes so many right-hand sides through each panel. */
enum { SIDES = 8 };

static size_t first_column(const sf_cholesky *self, size_t panel)
{
    return self->lead + panel * SF_PANEL;
}

static size_t entry_count(size_t panels, size_t lead)
{
    return SF_PANEL * panels * (lead + SF_PANEL * (panels + 1) / 2);
}

sf_cholesky sf_cholesky_create(const sf_kernels *kernels, size_t threads, size_t order, size_t lead)
{
    const size_t panels = (order - lead + SF_PANEL - 1) / SF_PANEL;
    double *memory = sf_alloc_dense(entry_count(panels, lead) + SF_LANES, sizeof *memory);
    const size_t skipped = -(uintptr_t)memory / sizeof *memory % SF_LANES; /* to a cache line */
    const sf_cholesky self = {
        kernels, threads,          order,  lead,
        panels,  memory + skipped, memory, sf_alloc(panels * SF_PANEL, sizeof(double))};
    /* So all threads share the first touch of the pages. */
#pragma omp parallel for num_threads(threads) schedule(static, GROUP *SF_PANEL) if (panels > GROUP)
    for (size_t row = lead; row < order; row++) *sf_cholesky_entry(&self, row, row) = 1;
    return self;
}

void sf_cholesky_free(sf_cholesky *self)
{
    free(self->memory);
    free(self->inverses);
}

double sf_cholesky_bytes(size_t threads, size_t order, size_t lead)
{
    const size_t rest = sf_round_up(order - lead, SF_PANEL);
    return (double)sizeof(double) *
           (double)(entry_count(rest / SF_PANEL, lead) + threads * GROUP * SF_PANEL * rest);
}

/* Some panels of rows, of the factor or of right-hand sides. Each is 0 before the column `start`,
 * and points to that column. */
typedef struct {
    double *panels[GROUP];
    size_t count, start;
} row_group;

static double *column_in(const row_group *rows, size_t index, size_t column)
{
    return rows->panels[index] + (column - rows->start) * SF_PANEL;
}

/* From the rows' square under a panel's diagonal, takes the products in some columns before it. */
static void subtract(const sf_cholesky *self, const row_group *rows, size_t index, size_t panel,
                     size_t first, size_t end)
{
    self->kernels->subtract_panels(column_in(rows, index, first),
                                   sf_cholesky_panel(self, panel) + first * SF_PANEL, end - first,
                                   column_in(rows, index, first_column(self, panel)));
}

static size_t group_end(const sf_cholesky *self, size_t first_panel)
{
    return sf_min(first_panel + GROUP, self->panel_count);
}

/* The bulk of the work for a group of panels: the products in all columns before the group. */
static void subtract_earlier(const sf_cholesky *self, const row_group *rows, size_t first_panel,
                             bool is_own_group)
{
    const size_t end = first_column(self, first_panel);
    for (size_t k = rows->start; k < end; k += DEPTH)
        for (size_t panel = first_panel; panel < group_end(self, first_panel); panel++)
            for (size_t i = is_own_group ? panel - first_panel : 0; i < rows->count; i++)
                subtract(self, rows, i, panel, k, sf_min(k + DEPTH, end));
}

static void eliminate_column(double *square, const double *triangle, size_t j)
{
    double own[SF_PANEL];
    memcpy(own, square + j * SF_PANEL, sizeof own);
    for (size_t k = 0; k < j; k++)
        for (size_t i = 0; i < SF_PANEL; i++)
            own[i] -= square[k * SF_PANEL + i] * triangle[k * SF_PANEL + j];
    memcpy(square + j * SF_PANEL, own, sizeof own);
}

static void scale_column(double *column, double factor)
{
    for (size_t i = 0; i < SF_PANEL; i++) column[i] *= factor;
}

/* The rest of the work for one panel of the group, which is factored. */
static void finish_square(const sf_cholesky *self, const row_group *rows, size_t index,
                          size_t first_panel, size_t panel)
{
    const size_t column = first_column(self, panel);
    double *square = column_in(rows, index, column);
    subtract(self, rows, index, panel, first_column(self, first_panel), column);
    for (size_t j = 0; j < SF_PANEL; j++) {
        eliminate_column(square, sf_cholesky_panel(self, panel) + column * SF_PANEL, j);
        scale_column(square + j * SF_PANEL, self->inverses[panel * SF_PANEL + j]);
    }
}

static void finish_group(const sf_cholesky *self, const row_group *rows, size_t first_panel)
{
    for (size_t i = 0; i < rows->count; i++)
        for (size_t panel = first_panel; panel < group_end(self, first_panel); panel++)
            finish_square(self, rows, i, first_panel, panel);
}

static row_group own_rows(const sf_cholesky *self, size_t first_panel)
{
    row_group rows = {.count = group_end(self, first_panel) - first_panel};
    for (size_t i = 0; i < rows.count; i++)
        rows.panels[i] = sf_cholesky_panel(self, first_panel + i);
    return rows;
}

static void factor_group(sf_cholesky *self, size_t first_panel, const double *floors)
{
    const row_group rows = own_rows(self, first_panel);
    for (size_t i = 0; i < rows.count; i++) {
        const size_t own = first_panel + i, column = first_column(self, own);
        for (size_t panel = first_panel; panel < own; panel++)
            finish_square(self, &rows, i, first_panel, panel);
        subtract(self, &rows, i, own, first_column(self, first_panel), column);
        double *square = column_in(&rows, i, column);
        for (size_t j = 0; j < SF_PANEL; j++) {
            eliminate_column(square, square, j);
            const double pivot = square[j * SF_PANEL + j];
            const bool is_kept = column + j < self->order && pivot > floors[column + j];
            self->inverses[own * SF_PANEL + j] = is_kept ? 1 / sqrt(pivot) : 0;
            memset(square + j * SF_PANEL, 0, j * sizeof *square);
            scale_column(square + j * SF_PANEL, self->inverses[own * SF_PANEL + j]);
        }
    }
}

void sf_cholesky_factor(sf_cholesky *self, const double *floors)
{
#pragma omp parallel num_threads(self->threads) if (self->panel_count > GROUP)
    for (size_t first = 0; first < self->panel_count; first += GROUP) {
#pragma omp for schedule(dynamic)
        for (size_t below = first; below < self->panel_count; below += GROUP) {
            const row_group rows = own_rows(self, below);
            subtract_earlier(self, &rows, first, below == first);
            if (below == first) factor_group(self, first, floors);
        }
#pragma omp for schedule(dynamic)
        for (size_t below = first + GROUP; below < self->panel_count; below += GROUP) {
            const row_group rows = own_rows(self, below);
            finish_group(self, &rows, first);
        }
    }
}

/* The rows of a panel that are the matrix's. */
static size_t panel_rows(const sf_cholesky *self, size_t panel)
{
    return sf_min(SF_PANEL, self->order - first_column(self, panel));
}

/* A panel's part of x = L⁻¹·x. */
static void substitute_forward(const sf_cholesky *self, size_t panel, double *x)
{
    const size_t first = first_column(self, panel), rows = panel_rows(self, panel);
    const double *entries = sf_cholesky_panel(self, panel);
    double own[SF_PANEL] = {0};
    memcpy(own, x + first, rows * sizeof *x);
    for (size_t k = 0; k < first; k++)
        for (size_t i = 0; i < SF_PANEL; i++) own[i] -= entries[k * SF_PANEL + i] * x[k];
    memcpy(x + first, own, rows * sizeof *x);
    for (size_t j = 0; j < rows; j++) {
        x[first + j] *= self->inverses[panel * SF_PANEL + j];
        for (size_t i = j + 1; i < rows; i++)
            x[first + i] -= entries[(first + j) * SF_PANEL + i] * x[first + j];
    }
}

/* Likewise of x = L⁻ᵀ·x. */
static void substitute_back(const sf_cholesky *self, size_t panel, double *x)
{
    const size_t first = first_column(self, panel), rows = panel_rows(self, panel);
    const double *entries = sf_cholesky_panel(self, panel);
    double own[SF_PANEL] = {0};
    bool is_zero = true;
    for (size_t j = rows; j-- > 0;) {
        for (size_t i = j + 1; i < rows; i++)
            x[first + j] -= entries[(first + j) * SF_PANEL + i] * own[i];
        own[j] = x[first + j] *= self->inverses[panel * SF_PANEL + j];
        is_zero = is_zero && own[j] == 0;
    }
    for (size_t k = 0; !is_zero && k < first; k++) {
        double sums[4] = {0};
        for (size_t i = 0; i < SF_PANEL; i += 4)
#pragma omp simd
            for (size_t lane = 0; lane < 4; lane++)
                sums[lane] += entries[k * SF_PANEL + i + lane] * own[i + lane];
        x[k] -= (sums[0] + sums[2]) + (sums[1] + sums[3]);
    }
}

static void substitute(const sf_cholesky *self, bool forward, double *sides, size_t count)
{
    const size_t step = sf_min(SIDES, count / self->threads + 1);
#pragma omp parallel for num_threads(self->threads) schedule(dynamic) if (count > step)
    for (size_t first = 0; first < count; first += step) {
        const size_t end = sf_min(first + step, count);
        for (size_t panel = 0; forward && panel < self->panel_count; panel++)
            for (size_t side = first; side < end; side++)
                substitute_forward(self, panel, sides + side * self->order);
        for (size_t panel = self->panel_count; panel-- > 0;)
            for (size_t side = first; side < end; side++)
                substitute_back(self, panel, sides + side * self->order);
    }
}

void sf_cholesky_solve(const sf_cholesky *self, double *sides, size_t count)
{
    substitute(self, true, sides, count);
}

/* A skipped column's row of the factor has had its forward substitution. */
void sf_cholesky_null_vectors(const sf_cholesky *self, const size_t *columns, size_t count,
                              double *vectors)
{
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < self->order; k++)
            vectors[i * self->order + k] =
                k < columns[i] ? -*sf_cholesky_entry(self, columns[i], k) : 0;
    substitute(self, false, vectors, count);
    for (size_t i = 0; i < count; i++) vectors[i * self->order + columns[i]] = 1;
}

/* Sets the entries from `first` up to `end`, which are all in the lead or all after it, to the
 * squared lengths of those columns of L⁻¹. `space` is [GROUP][panel_count][SQUARE]. */
static void invert_columns(const sf_cholesky *self, size_t first, size_t end, double *space,
                           double *diagonal)
{
    const bool in_lead = first < self->lead;
    row_group rows = {.count = (end - first + SF_PANEL - 1) / SF_PANEL,
                      .start = in_lead ? self->lead : first};
    const size_t length = first_column(self, self->panel_count) - rows.start;
    memset(space, 0, rows.count * length * SF_PANEL * sizeof *space);
    for (size_t i = 0; i < rows.count; i++) rows.panels[i] = space + i * length * SF_PANEL;
    for (size_t c = first; !in_lead && c < end; c++)
        column_in(&rows, (c - first) / SF_PANEL, c)[(c - first) % SF_PANEL] = 1;
    for (size_t row = self->lead; in_lead && row < self->order; row++)
        for (size_t c = first; c < end; c++)
            column_in(&rows, (c - first) / SF_PANEL, row)[(c - first) % SF_PANEL] =
                -*sf_cholesky_entry(self, row, c);

    for (size_t panel = (rows.start - self->lead) / SF_PANEL; panel < self->panel_count;
         panel += GROUP) {
        subtract_earlier(self, &rows, panel, false);
        finish_group(self, &rows, panel);
    }

    double squares[GROUP][SF_PANEL] = {0};
    for (size_t i = 0; i < rows.count; i++)
        for (const double *x = rows.panels[i]; x < rows.panels[i] + length * SF_PANEL;
             x += SF_PANEL)
            for (size_t j = 0; j < SF_PANEL; j++) squares[i][j] += x[j] * x[j];
    for (size_t c = first; c < end; c++)
        diagonal[c] = in_lead + squares[(c - first) / SF_PANEL][(c - first) % SF_PANEL];
}

void sf_cholesky_inverse_diagonal(const sf_cholesky *self, double *diagonal)
{
    enum { STEP = GROUP * SF_PANEL };
#pragma omp parallel num_threads(self->threads) if (self->order > STEP)
    {
        double *space = sf_alloc_aligned(GROUP * self->panel_count * SQUARE, sizeof *space);
#pragma omp for schedule(dynamic) nowait
        for (size_t first = 0; first < self->lead; first += STEP)
            invert_columns(self, first, sf_min(first + STEP, self->lead), space, diagonal);
#pragma omp for schedule(dynamic)
        for (size_t first = self->lead; first < self->order; first += STEP)
            invert_columns(self, first, sf_min(first + STEP, self->order), space, diagonal);
        free(space);
    }
}
