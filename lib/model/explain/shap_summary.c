#include "model/explain/shap_summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/order.h"
#include "model/trees/predictor.h"

/* A mean over all classes needs fewer rows than one of a single output. */
enum { MOST_FEATURES = 12, MOST_ROWS = 512, FEWEST_ROWS = 32, FEWEST_ROWS_OF_CLASSES = 16 };

typedef struct {
    const sf_feature_rows *rows;
    size_t count, features, outputs;
    size_t output;  /* whose values are kept */
    double *values; /* [count][features] */
    double *sizes;  /* [features] the mean of that output, or for classes of all */
    bool has_classes;
} explained_rows;

/* An sf_row_sink. */
static sf_status take_values(void *context, sf_range rows, const double *values, sf_error *error)
{
    const explained_rows *self = context;
    const double terms = (double)(self->count * (self->has_classes ? self->outputs : 1));
    for (size_t r = (size_t)rows.begin; r < (size_t)rows.end; r++) {
        for (size_t k = 0; k < self->outputs; k++, values += self->features + 1) {
            if (k == self->output)
                memcpy(self->values + r * self->features, values, self->features * sizeof *values);
            for (size_t f = 0; (self->has_classes || k == self->output) && f < self->features; f++)
                self->sizes[f] += fabs(values[f]) / terms;
        }
    }
    return error->status;
}

/* A value is high if it is above more of the others than it is below. */
static sf_value_kind kind_of(const explained_rows *self, size_t r, size_t f)
{
    const double *column = self->rows->values + f, own = column[r * self->rows->width];
    if (isnan(own) || sf_levels_apply_to(self->rows->levels, f)) return SF_LEVEL_OR_MISSING;
    int balance = 0;
    for (size_t i = 0; i < self->count; i++) {
        const double other = column[i * self->rows->width];
        balance += (other < own) - (other > own);
    }
    return balance > 0 ? SF_HIGH_VALUE : SF_LOW_VALUE;
}

/* Both arrays are [SF_VALUE_KINDS], and start as zeros. */
static void sum_up_feature(const explained_rows *self, size_t f, double *means, double *deviations)
{
    double rows[SF_VALUE_KINDS] = {0}, squares[SF_VALUE_KINDS] = {0};
    for (size_t r = 0; r < self->count; r++) {
        const sf_value_kind kind = kind_of(self, r, f);
        const double value = self->values[r * self->features + f], gap = value - means[kind];
        means[kind] += gap / ++rows[kind];
        squares[kind] += gap * (value - means[kind]);
    }
    for (sf_value_kind kind = 0; kind < SF_VALUE_KINDS; kind++) {
        deviations[kind] = sqrt(squares[kind] / rows[kind]);
        if (rows[kind] < SF_FEWEST_SUMMED_ROWS) means[kind] = deviations[kind] = NAN;
    }
}

static void write_leading(const explained_rows *self, sf_record *group)
{
    const size_t shape[] = {sf_min(self->features, MOST_FEATURES), SF_VALUE_KINDS};
    size_t *order = sf_order_by_magnitude(self->sizes, self->features);
    char **names = sf_record_array(group, "features", SF_TEXTS, 1, shape)->texts;
    double *sizes = sf_record_doubles(group, "sizes", *shape);
    for (size_t i = 0; i < *shape; i++) {
        names[i] = sf_text_copy(self->rows->levels->columns.items[order[i]]);
        sizes[i] = self->sizes[order[i]];
    }
    if (!self->has_classes) {
        double *means = sf_record_array(group, "means", SF_DOUBLES, 2, shape)->doubles,
               *deviations = sf_record_array(group, "deviations", SF_DOUBLES, 2, shape)->doubles;
        for (size_t i = 0; i < *shape; i++)
            sum_up_feature(self, order[i], means + i * SF_VALUE_KINDS,
                           deviations + i * SF_VALUE_KINDS);
    }
    sf_record_put_integer(group, "rows", (int64_t)self->count);
    free(order);
}

sf_status sf_shap_summary_write(const sf_boosted_model *model, const sf_record *results,
                                const sf_kernels *kernels, const sf_feature_rows *rows,
                                sf_record *group, sf_error *error)
{
    const bool has_classes = model->objective->target == SF_CLASSES;
    const size_t features = rows->levels->feature_count,
                 count = sf_feature_rows_affordable(
                     rows, has_classes ? FEWEST_ROWS_OF_CLASSES : FEWEST_ROWS, MOST_ROWS,
                     sf_trees_model_type.row_steps(results, true));
    explained_rows self = {.rows = rows,
                           .count = count,
                           .features = features,
                           .outputs = model->outputs,
                           .output = sf_central_output(results, model->outputs),
                           .values = sf_alloc(count * features, sizeof(double)),
                           .sizes = sf_alloc(features, sizeof(double)),
                           .has_classes = has_classes};
    sf_tile tile = sf_feature_rows_tile(rows, 0, count);
    if (sf_trees_model_type.explain(model, kernels, &tile, take_values, &self, error) == SF_OK)
        write_leading(&self, group);
    sf_tile_free(&tile, 0);
    free(self.sizes);
    free(self.values);
    return error->status;
}
