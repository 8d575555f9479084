#include "model/explain/dependence.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/sort.h"
#include "model/trees/predictor.h"

enum { MOST_FEATURES = 8, MOST_VALUES = 20, MOST_LEVELS = 10, FEWEST_ROWS = 16, MOST_ROWS = 256 };

/* The index of the greatest score above 0, which it sets to 0; or SF_NOT_FOUND. */
static size_t take_greatest(double *scores, size_t count)
{
    size_t best = SF_NOT_FOUND;
    for (size_t i = 0; i < count; i++)
        if (scores[i] > (best == SF_NOT_FOUND ? 0 : scores[best])) best = i;
    if (best != SF_NOT_FOUND) scores[best] = 0;
    return best;
}

/* These two fill `grid`, and return its length. */
static size_t choose_levels(const sf_levels *levels, size_t feature, double *grid)
{
    const size_t count = sf_levels_count(levels, feature);
    double *rows = sf_alloc(count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = (double)levels->counts[(size_t)levels->starts[feature] + i];
    size_t length = 0;
    while (length < MOST_LEVELS) {
        const size_t level = take_greatest(rows, count);
        if (level == SF_NOT_FOUND) break;
        grid[length++] = (double)level;
    }
    free(rows);
    return length;
}

static size_t choose_quantiles(const sf_feature_rows *rows, size_t feature, double *grid)
{
    uint64_t *keys = sf_alloc(2 * rows->count, sizeof *keys);
    size_t count = 0, distinct = 0, length = 0;
    for (size_t r = 0; r < rows->count; r++)
        if (isfinite(rows->values[r * rows->width + feature]))
            keys[count++] = sf_key_of(rows->values[r * rows->width + feature]);
    sf_sort_by_key(keys, keys + count, count, 1);
    for (size_t i = 0; i < count; i++) distinct += i == 0 || keys[i] != keys[i - 1];
    /* A feature of few values gets them all, however rare. */
    const size_t points = distinct <= MOST_VALUES ? count : MOST_VALUES;
    for (size_t i = 0; i < points; i++) {
        const double value = sf_value_of(keys[(2 * i + 1) * count / (2 * points)]);
        if (length == 0 || value != grid[length - 1]) grid[length++] = value;
    }
    free(keys);
    return length;
}

/* Sets `means`, [length][outputs], which are zeros. */
static void trace(const sf_boosted_model *model, const sf_kernels *kernels, sf_tile *tile,
                  size_t feature, const double *grid, size_t length, double *means)
{
    double *column = tile->values + feature * tile->stride,
           *own = sf_copy(column, tile->rows, sizeof *own),
           *predictions = sf_alloc(tile->rows * model->outputs, sizeof *predictions);
    for (size_t i = 0; i < length; i++, means += model->outputs) {
        for (size_t r = 0; r < tile->rows; r++) column[r] = grid[i];
        sf_trees_model_type.predict(model, kernels, tile, predictions);
        for (size_t r = 0; r < tile->rows; r++)
            for (size_t k = 0; k < model->outputs; k++)
                means[k] += predictions[r * model->outputs + k] / (double)tile->rows;
    }
    memcpy(column, own, tile->rows * sizeof *own);
    free(predictions);
    free(own);
}

typedef struct {
    size_t count, features[MOST_FEATURES];
    size_t starts[MOST_FEATURES + 1];
    double values[MOST_FEATURES * MOST_VALUES];
} grids;

static grids choose_grids(const sf_feature_rows *rows, double *gains)
{
    grids chosen = {0};
    while (chosen.count < MOST_FEATURES) {
        const size_t f = take_greatest(gains, rows->levels->feature_count),
                     start = chosen.starts[chosen.count];
        if (f == SF_NOT_FOUND) break;
        const size_t length = sf_levels_apply_to(rows->levels, f)
                                  ? choose_levels(rows->levels, f, chosen.values + start)
                                  : choose_quantiles(rows, f, chosen.values + start);
        if (length == 0) continue;
        chosen.features[chosen.count++] = f;
        chosen.starts[chosen.count] = start + length;
    }
    return chosen;
}

static void save_grids(const grids *chosen, const sf_levels *levels, sf_record *group)
{
    const size_t total = chosen->starts[chosen->count];
    char **features = sf_record_array(group, "features", SF_TEXTS, 1, &chosen->count)->texts;
    char **names = sf_record_array(group, "levels", SF_TEXTS, 1, &total)->texts;
    double *values = sf_record_doubles(group, "values", total);
    sf_record_put_integers(group, "starts", chosen->starts, chosen->count + 1);
    for (size_t i = 0; i < chosen->count; i++) {
        const size_t f = chosen->features[i];
        const bool has_levels = sf_levels_apply_to(levels, f);
        features[i] = sf_text_copy(levels->columns.items[f]);
        for (size_t p = chosen->starts[i]; p < chosen->starts[i + 1]; p++) {
            names[p] = sf_text_copy(
                has_levels ? sf_levels_name(levels, f, (size_t)chosen->values[p]) : "");
            values[p] = has_levels ? NAN : chosen->values[p];
        }
    }
}

sf_status sf_dependence_write(const sf_boosted_model *model, const sf_record *results,
                              const sf_kernels *kernels, const sf_feature_rows *rows,
                              sf_record *group, sf_error *error)
{
    double *gains = sf_alloc(rows->levels->feature_count, sizeof *gains);
    sf_record_read(results, "importance/gain", SF_DOUBLES, gains, rows->levels->feature_count,
                   error);
    const grids chosen = choose_grids(rows, gains);
    free(gains);
    save_grids(&chosen, rows->levels, group);

    const size_t shape[] = {chosen.starts[chosen.count], model->outputs},
                 count = sf_feature_rows_affordable(
                     rows, FEWEST_ROWS, MOST_ROWS,
                     *shape * sf_trees_model_type.row_steps(results, false));
    double *means =
        sf_record_array(group, "prediction", SF_DOUBLES, model->outputs > 1 ? 2 : 1, shape)
            ->doubles;
    sf_record_put_integer(group, "rows", (int64_t)count);
    sf_tile tile = sf_feature_rows_tile(rows, 0, count);
    for (size_t i = 0; i < chosen.count; i++)
        trace(model, kernels, &tile, chosen.features[i], chosen.values + chosen.starts[i],
              chosen.starts[i + 1] - chosen.starts[i], means + chosen.starts[i] * model->outputs);
    sf_tile_free(&tile, 0);
    return error->status;
}
