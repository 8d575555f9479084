#include "linear/algebra/panel_products.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* So many panels meet as many others, over so many rows of A, within the second-level cache. */
enum { GROUP = 8, DEPTH = 96, SQUARE = SF_PANEL * SF_PANEL };

typedef struct {
    const sf_kernels *kernels;
    size_t k, n, panel_count;
    double *panels; /* [panel_count][k][SF_PANEL] */
} packed_matrix;

bool sf_panels_beat_blas(const sf_kernels *kernels)
{
    return strcmp(kernels->name, "portable") != 0;
}

static void pack(const packed_matrix *self, size_t panel, const double *a, size_t stride)
{
    const size_t count = sf_min(SF_PANEL, self->n - panel * SF_PANEL);
    const double *from = a + panel * SF_PANEL * stride;
    double *to = self->panels + panel * self->k * SF_PANEL;
    if (count < SF_PANEL) memset(to, 0, self->k * SF_PANEL * sizeof *to);
    const sf_row_major columns = {(const char *)from, SF_FLOAT64, stride * sizeof *from, count,
                                  self->k};
    self->kernels->transpose(columns, (sf_column_major){.values = to, .stride = SF_PANEL});
}

/* The kernel has left the negatives. */
static void add_square(const packed_matrix *self, size_t down, size_t across, const double *square,
                       double *c)
{
    const size_t top = down * SF_PANEL, left = across * SF_PANEL;
    for (size_t j = left; j < sf_min(left + SF_PANEL, self->n); j++, square += SF_PANEL)
        for (size_t i = top; i < sf_min(top + SF_PANEL, j + 1); i++)
            c[j * self->n + i] -= square[i - top];
}

/* For the groups that start at two panels. `squares` is [GROUP][GROUP][SQUARE]. */
static void add_group(const packed_matrix *self, size_t top, size_t left, double *squares,
                      double *c)
{
    const size_t right = sf_min(left + GROUP, self->panel_count), length = self->k * SF_PANEL;
    memset(squares, 0, sizeof *squares * GROUP * GROUP * SQUARE);
    for (size_t r = 0; r < self->k; r += DEPTH) {
        const double *rows = self->panels + r * SF_PANEL;
        for (size_t j = left; j < right; j++)
            for (size_t i = top; i < sf_min(top + GROUP, j + 1); i++)
                self->kernels->subtract_panels(rows + i * length, rows + j * length,
                                               sf_min(DEPTH, self->k - r),
                                               squares + ((j - left) * GROUP + i - top) * SQUARE);
    }
    for (size_t j = left; j < right; j++)
        for (size_t i = top; i < sf_min(top + GROUP, j + 1); i++)
            add_square(self, i, j, squares + ((j - left) * GROUP + i - top) * SQUARE, c);
}

void sf_add_panel_products(const sf_kernels *kernels, size_t threads, size_t k, size_t n,
                           const double *a, size_t stride, double *space, double *c)
{
    packed_matrix self = {kernels, k, n, (n + SF_PANEL - 1) / SF_PANEL, NULL};
    self.panels = space;
    const size_t groups = (self.panel_count + GROUP - 1) / GROUP;
#pragma omp parallel num_threads(threads)
    {
        double *squares = sf_alloc_aligned((size_t)GROUP * GROUP * SQUARE, sizeof *squares);
#pragma omp for schedule(dynamic)
        for (size_t panel = 0; panel < self.panel_count; panel++) pack(&self, panel, a, stride);
#pragma omp for schedule(dynamic)
        for (size_t pair = 0; pair < groups * groups; pair++)
            if (pair / groups <= pair % groups)
                add_group(&self, pair / groups * GROUP, pair % groups * GROUP, squares, c);
        free(squares);
    }
}
