#include "report/sample.h"

#include <stdlib.h>

#include "model/explain/dependence.h"
#include "model/explain/diagnostics.h"
#include "model/explain/shap_summary.h"
#include "model/trees/predictor.h"

const sf_record *sf_sample_find(const sf_record *results, const char *model, const char *path)
{
    if (sf_record_find(results, "unfinished")) return NULL;
    return sf_record_find(sf_record_find(sf_record_find(results, SF_SAMPLE_PATH), model), path);
}

static bool is_matrix(const sf_record *array)
{
    return array && array->kind == SF_DOUBLES && array->rank == 2 && array->count > 0;
}

const sf_record *sf_sample_matrix(const sf_record *group, const char *path, size_t rows,
                                  sf_error *error)
{
    const sf_record *array = sf_record_find(group, path);
    if (is_matrix(array) && array->shape[0] == rows) return array;
    sf_record_reject(SF_SAMPLE_PATH, error);
    return NULL;
}

static sf_status sum_up_points(sf_record *results, const char *model, sf_error *error)
{
    const sf_record *points = sf_sample_find(results, model, "points");
    if (!points) return error->status;
    const size_t outputs = points->shape[1] - SF_POINT_PREDICTIONS;
    if (!is_matrix(points) || outputs == 0 || outputs > SF_MOST_POINT_OUTPUTS)
        return sf_record_reject(SF_SAMPLE_PATH, error);
    sf_diagnostics_write(sf_record_find(results, model), points->doubles, points->shape[0], outputs,
                         sf_record_group(sf_record_group(results, SF_SAMPLE_PATH), model));
    return error->status;
}

static sf_status explain_rows(sf_record *results, const sf_boosted_model *model,
                              const sf_feature_rows *rows, sf_error *error)
{
    const sf_record *trees = sf_record_find(results, "trees");
    sf_record *kept = sf_record_group(results, SF_SAMPLE_PATH "/trees");
    sf_kernels kernels;
    if (sf_kernels_select(getenv("SHARDFIT_KERNELS"), &kernels, error)) return error->status;
    if (sf_shap_summary_write(model, trees, &kernels, rows, sf_record_group(kept, "shap"), error))
        return error->status;
    return sf_dependence_write(model, trees, &kernels, rows, sf_record_group(kept, "dependence"),
                               error);
}

static sf_status sum_up_features(sf_record *results, sf_error *error)
{
    const sf_record *array = sf_sample_find(results, "trees", "features"),
                    *trees = sf_record_find(results, "trees");
    if (!array || !trees) return error->status;
    sf_levels levels;
    void *model = NULL;
    if (sf_levels_load(sf_record_find(results, SF_LEVELS_GROUP), &levels, error) == SF_OK)
        sf_trees_model_type.load(trees, &levels, &model, error);
    const size_t columns = levels.feature_count + (sf_record_find(trees, "offset") != NULL);
    if (!is_matrix(array) || array->shape[1] != columns || array->shape[0] > SF_MAX_TILE_ROWS)
        sf_record_reject(SF_SAMPLE_PATH, error);
    const sf_feature_rows rows = {&levels, array->shape[0], columns,
                                  columns, array->doubles,  SF_STEPS_IN_SECOND};
    if (!error->status && rows.count >= SF_FEWEST_SUMMED_ROWS)
        explain_rows(results, model, &rows, error);
    if (model) sf_trees_model_type.destroy(model);
    sf_levels_clear(&levels);
    return error->status;
}

sf_status sf_sample_sum_up_rows(sf_record *results, sf_error *error)
{
    if (sum_up_points(results, "linear", error)) return error->status;
    if (sum_up_points(results, "trees", error)) return error->status;
    return sum_up_features(results, error);
}
