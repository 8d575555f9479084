#include "show/correlations.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

static void note_pair(sf_correlations *self, sf_correlated_pair pair)
{
    size_t place = self->pair_count;
    for (; place > 0 && fabs(pair.value) > fabs(self->pairs[place - 1].value); place--)
        if (place < SF_MOST_PAIRS) self->pairs[place] = self->pairs[place - 1];
    if (place < SF_MOST_PAIRS) self->pairs[place] = pair;
    self->pair_count = sf_min(self->pair_count + 1, SF_MOST_PAIRS);
}

static void note_rows(sf_correlations *self, const double *values, size_t first, size_t count)
{
    for (size_t row = first; row < first + count; row++) {
        for (size_t column = 0; column < self->columns.count; column++) {
            const double value = *values++;
            if (isnan(value) || (row == column && self->pooled > 1)) continue;
            double *square = &self->squares[row / self->pooled][column / self->pooled];
            if (!(fabs(*square) >= fabs(value))) *square = value;
            if (row < column) note_pair(self, (sf_correlated_pair){row, column, value});
        }
    }
}

sf_correlations *sf_correlations_survey(const sf_record *group, sf_error *error)
{
    sf_correlations *self = sf_alloc(1, sizeof *self);
    self->columns = sf_record_texts(group, "columns", error);
    const size_t count = self->columns.count;
    const sf_record *matrix = sf_record_find(group, "correlation");
    if (count == 0 || !matrix || (matrix->kind != SF_DOUBLES && matrix->kind != SF_BULK) ||
        matrix->rank != 2 || matrix->shape[0] != count || matrix->shape[1] != count) {
        sf_record_reject("covariance/correlation", error);
        return self;
    }
    self->pooled = (count + SF_MOST_SQUARES - 1) / SF_MOST_SQUARES;
    self->side = (count + self->pooled - 1) / self->pooled;
    for (size_t row = 0; row < self->side; row++)
        for (size_t column = 0; column < self->side; column++) self->squares[row][column] = NAN;

    if (matrix->kind == SF_DOUBLES) note_rows(self, matrix->doubles, 0, count);
    for (size_t first = 0; matrix->kind == SF_BULK && !error->status && first < count;) {
        const size_t step = sf_bulk_step(matrix, first);
        double *rows = matrix->bulk->fetch(matrix->bulk, first, step, error);
        note_rows(self, rows, first, step);
        free(rows);
        first += step;
    }
    return self;
}
