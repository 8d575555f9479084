#include "trees/export.h"

#include <float.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "trees/model.h"

/* XGBoost's base_score is on the scale of the response, where float32 blurs a probability near 1,
 * and version 1.7 has one for all classes. So it is the response to a margin of 0, and the base
 * margins go into the first round's trees. */
typedef struct {
    const char *name, *base_score;
    const char *group, *setting, *value; /* a null value is the model's own */
} counterpart;

/* Version 1.7 has no quantile objective; any with the same link predicts the same. */
/* clang-format off */
static const counterpart counterparts[SF_LOSS_COUNT] = {
    [SF_LOSS_SQUARED]  = {"reg:squarederror",     "0",   "reg_loss_param",           "scale_pos_weight",       "1"},
    [SF_LOSS_ABSOLUTE] = {"reg:absoluteerror",    "0",   NULL,                       NULL,                     NULL},
    [SF_LOSS_HUBER]    = {"reg:pseudohubererror", "0",   "pseudo_huber_param",       "huber_slope",            NULL},
    [SF_LOSS_QUANTILE] = {"reg:squarederror",     "0",   "reg_loss_param",           "scale_pos_weight",       "1"},
    [SF_LOSS_LOGISTIC] = {"binary:logistic",      "0.5", "reg_loss_param",           "scale_pos_weight",       "1"},
    [SF_LOSS_SOFTMAX]  = {"multi:softprob",       "0",   "softmax_multiclass_param", "num_class",              NULL},
    [SF_LOSS_POISSON]  = {"count:poisson",        "1",   "poisson_regression_param", "max_delta_step",         "0.7"},
    [SF_LOSS_GAMMA]    = {"reg:gamma",            "1",   NULL,                       NULL,                     NULL},
    [SF_LOSS_TWEEDIE]  = {"reg:tweedie",          "1",   "tweedie_regression_param", "tweedie_variance_power", NULL},
};
/* clang-format on */

/* A tree's arrays: an entry for each node, but for the last four. */
/* clang-format off */
enum { LEFT, RIGHT, PARENT, FEATURE, CONDITION, DEFAULT_LEFT, SPLIT_TYPE, WEIGHT, GAIN, COVER,
       LEVEL_NODES, LEVEL_STARTS, LEVEL_COUNTS, LEVELS, ARRAY_COUNT };
static const char *const array_names[ARRAY_COUNT] = {
    "left_children", "right_children", "parents", "split_indices", "split_conditions",
    "default_left", "split_type", "base_weights", "loss_changes", "sum_hessian",
    "categories_nodes", "categories_segments", "categories_sizes", "categories"};
/* clang-format on */

/* Float32 is coarse for a bin in which it has fewer values than this. */
enum { FEWEST_FLOATS = 1000 };

static double within_floats(double value)
{
    return fmin(fmax(value, -FLT_MAX), FLT_MAX);
}

/* A float32 is below this exactly if it is below the cut. */
static float threshold_for(double cut)
{
    const float nearest = (float)within_floats(cut);
    return nearest < cut ? nextafterf(nearest, FLT_MAX) : nearest;
}

/* How many bins of numbers go left. */
static size_t bins_on_the_left(const sf_branch *branch)
{
    size_t count = 0;
    while (sf_bin_set_has(&branch->goes_left, count + 1)) count++;
    return count;
}

/* Whether a bin beside the cut holds no float32. Nothing is known of how far the outer bins reach,
 * so a lone cut is taken to part whole numbers that may be neighbours. */
static bool is_lost(const sf_feature_bins *feature, size_t k)
{
    const double *cuts = feature->cuts, cut = cuts[k];
    const size_t count = feature->bin_count - 2;
    const float threshold = threshold_for(cut);
    if (fabs(cut) > FLT_MAX) return isfinite(cut);
    if (count == 1) return threshold != cut && (float)(cut - 0.5) == (float)(cut + 0.5);
    return (k > 0 && threshold_for(cuts[k - 1]) == threshold) ||
           (k + 1 < count && threshold_for(cuts[k + 1]) == threshold);
}

static bool is_coarse(const sf_feature_bins *feature, size_t k)
{
    const double *cuts = feature->cuts, reach = FEWEST_FLOATS * FLT_EPSILON * fabs(cuts[k]);
    return (k > 0 && cuts[k] - cuts[k - 1] < reach) || cuts[k + 1] - cuts[k] < reach;
}

static sf_status check_cuts(const sf_boosted_model *model, sf_error *error)
{
    const sf_binning *binning = &model->binning;
    char *const *names = binning->levels->columns.items;
    bool *is_listed = sf_alloc(binning->count, sizeof *is_listed);
    sf_strings coarse = {0};
    for (size_t t = 0; !error->status && t < model->forest.count; t++) {
        const sf_tree *tree = &model->forest.trees[t];
        for (size_t node = 0; node < tree->node_count; node++) {
            const size_t f = tree->branches[node].feature;
            const sf_feature_bins *feature = &binning->features[f];
            if (sf_tree_is_leaf(tree, node) || feature->has_levels) continue;
            const size_t bins = bins_on_the_left(&tree->branches[node]);
            if (bins == 0) continue;
            if (is_lost(feature, bins - 1))
                sf_fail(error, SF_INVALID,
                        "XGBoost compares in float32, which cannot tell the bins of '%s' apart "
                        "near %.17g; subtract an offset from that column or rescale it, and fit "
                        "again",
                        names[f], feature->cuts[bins - 1]);
            if (is_listed[f] || !is_coarse(feature, bins - 1)) continue;
            is_listed[f] = true;
            sf_strings_add(&coarse, names[f]);
        }
    }
    char *list = sf_strings_join(&coarse, 5);
    if (!error->status && coarse.count > 0)
        sf_log("warning: float32 is coarse for some bins of %s; a value that is not a float32 may "
               "cross a cut when XGBoost rounds it",
               list);
    free(list);
    sf_strings_clear(&coarse);
    free(is_listed);
    return error->status;
}

/* Margins that are logarithms have their float32 limits checked on the scale of the target. */
static sf_status check_values(const sf_boosted_model *model, sf_error *error)
{
    double largest = fabs(*model->base_margins);
    for (size_t t = 0; t < model->forest.count; t++)
        for (size_t node = 0; node < model->forest.trees[t].node_count; node++)
            largest = fmax(largest, fabs(model->forest.trees[t].values[node]));
    const double size = model->objective->start == SF_START_LOG_MEAN ? exp(*model->base_margins)
                        : model->objective->respond                  ? 1
                                                                     : largest;
    const double most = 1e32; /* leaves room for sums, and for small terms' digits */
    if (largest > most || size > most || (size > 0 && size < 1 / most))
        sf_fail(error, SF_INVALID,
                "XGBoost predicts in float32, which cannot hold values near %.3g; rescale the "
                "target, and fit again",
                largest > most ? largest : size);
    return error->status;
}

static void put(sf_buffer *text, const char *words)
{
    sf_buffer_put(text, words, strlen(words));
}

/* Takes over `value`. Nine digits give back any float32. */
static void put_json(sf_buffer *text, json_t *value)
{
    char *words = sf_allocated(json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(9)));
    put(text, words);
    free(words);
    json_decref(value);
}

static void append(json_t *list, json_t *value)
{
    if (json_array_append_new(list, value)) sf_allocated(NULL);
}

static void append_integer(json_t *list, int64_t value)
{
    append(list, json_integer(value));
}

static void append_float(json_t *list, double value)
{
    append(list, json_real((float)within_floats(value)));
}

/* XGBoost's parameters are strings. */
static json_t *count_text(size_t count)
{
    return json_sprintf("%zu", count);
}

/* Levels that are listed go right. The side with fewer is put there, which keeps the pooled levels
 * out of the file. Returns whether that swaps the children. */
static bool append_levels(json_t *const *arrays, const sf_binning *binning, const sf_branch *branch,
                          size_t place)
{
    const uint8_t *bins = binning->features[branch->feature].level_bins;
    const size_t count = sf_levels_count(binning->levels, branch->feature),
                 start = json_array_size(arrays[LEVELS]);
    size_t left = 0;
    for (size_t level = 0; level < count; level++)
        left += sf_bin_set_has(&branch->goes_left, bins[level]);
    const bool swapped = 2 * left < count;
    for (size_t level = 0; level < count; level++)
        if (sf_bin_set_has(&branch->goes_left, bins[level]) == swapped)
            append_integer(arrays[LEVELS], (int64_t)level);
    /* An empty list does not load, so it gets a code that no level has. */
    if (left == 0 || left == count) append_integer(arrays[LEVELS], (int64_t)count);
    append_integer(arrays[LEVEL_NODES], (int64_t)place);
    append_integer(arrays[LEVEL_STARTS], (int64_t)start);
    append_integer(arrays[LEVEL_COUNTS], (int64_t)(json_array_size(arrays[LEVELS]) - start));
    return swapped;
}

static double condition_of(const sf_branch *branch, const sf_feature_bins *feature)
{
    if (feature->has_levels) return 0;
    const size_t bins = bins_on_the_left(branch);
    return threshold_for(bins > 0 ? feature->cuts[bins - 1] : -INFINITY);
}

/* Nodes are numbered anew, level by level, since children may swap. */
static void append_nodes(json_t *const *arrays, const sf_binning *binning, const sf_tree *tree,
                         double offset)
{
    size_t *order = sf_alloc(tree->node_count, sizeof *order), next = 1;
    append_integer(arrays[PARENT], INT32_MAX);
    for (size_t place = 0; place < next; place++) {
        const size_t node = order[place];
        const sf_branch *branch = &tree->branches[node];
        const sf_feature_bins *feature = &binning->features[branch->feature];
        const bool leaf = sf_tree_is_leaf(tree, node), on_levels = !leaf && feature->has_levels;
        const bool swapped = on_levels && append_levels(arrays, binning, branch, place);
        const double value = tree->values[node] + offset;
        append_integer(arrays[LEFT], leaf ? -1 : (int64_t)next);
        append_integer(arrays[RIGHT], leaf ? -1 : (int64_t)next + 1);
        append_integer(arrays[FEATURE], branch->feature);
        append_float(arrays[CONDITION], leaf ? value : condition_of(branch, feature));
        append_integer(arrays[DEFAULT_LEFT],
                       !leaf && sf_bin_set_has(&branch->goes_left, 0) != swapped);
        append_integer(arrays[SPLIT_TYPE], on_levels);
        append_float(arrays[WEIGHT], value);
        append_float(arrays[GAIN], tree->gains[node]);
        append_float(arrays[COVER], tree->covers[node]);
        for (size_t side = 0; !leaf && side < 2; side++) {
            order[next++] = branch->left + (side ^ swapped);
            append_integer(arrays[PARENT], (int64_t)place);
        }
    }
    free(order);
}

static json_t *tree_to_json(const sf_boosted_model *model, size_t t)
{
    const sf_tree *tree = &model->forest.trees[t];
    json_t *arrays[ARRAY_COUNT];
    json_t *object = json_pack("{sI s{ss so so ss}}", "id", (json_int_t)t, "tree_param",
                               "num_deleted", "0", "num_feature", count_text(model->binning.count),
                               "num_nodes", count_text(tree->node_count), "size_leaf_vector", "0");
    for (size_t i = 0; i < ARRAY_COUNT; i++)
        if (json_object_set_new(object, array_names[i], arrays[i] = json_array()))
            sf_allocated(NULL);
    append_nodes(arrays, &model->binning, tree, t < model->outputs ? model->base_margins[t] : 0);
    return object;
}

/* One tree at a time, since Jansson's values are many times the size of their text. */
static void put_booster(sf_buffer *text, const sf_boosted_model *model)
{
    json_t *outputs = json_array();
    put(text, "{\"name\":\"gbtree\",\"model\":{\"trees\":[");
    for (size_t t = 0; t < model->forest.count; t++) {
        put(text, t ? ",\n" : "\n");
        put_json(text, tree_to_json(model, t));
        append_integer(outputs, (int64_t)(t % model->outputs));
    }
    put(text, "],\n\"tree_info\":");
    put_json(text, outputs);
    put(text, ",\"gbtree_model_param\":");
    put_json(text, json_pack("{ss so ss}", "num_parallel_tree", "1", "num_trees",
                             count_text(model->forest.count), "size_leaf_vector", "0"));
    put(text, "}}");
}

/* JSON holds UTF-8 only; other bytes are spelled out. */
static json_t *names_to_json(char *const *names, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *name = json_string(names[i]);
        char *printable = name ? NULL : sf_text_printable(names[i]);
        append(list, name ? name : json_string(printable));
        free(printable);
    }
    return list;
}

/* An attribute is a string, so it holds JSON as text. Takes over `value`. */
static json_t *attribute_of(json_t *value)
{
    char *words = sf_allocated(json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII));
    json_t *attribute = json_string(words);
    free(words);
    json_decref(value);
    return attribute;
}

static json_t *attributes_to_json(const sf_boosted_model *model, sf_strings classes)
{
    const sf_levels *levels = model->binning.levels;
    json_t *codes = json_array();
    for (size_t f = 0; f < levels->feature_count; f++)
        append(codes, sf_levels_apply_to(levels, f)
                          ? names_to_json(levels->names.items + levels->starts[f],
                                          sf_levels_count(levels, f))
                          : json_null());
    return json_pack("{ss ss so so so}", "shardfit_version", SF_VERSION, "shardfit_objective",
                     model->objective->name, "features",
                     attribute_of(names_to_json(levels->columns.items, levels->feature_count)),
                     "levels", attribute_of(codes), "classes",
                     attribute_of(names_to_json(classes.items, classes.count)));
}

/* No data could match a model with a name that XGBoost forbids or misreads, so it gets none. */
static json_t *feature_names_to_json(const sf_levels *levels)
{
    bool usable = true;
    for (size_t f = 0; usable && f < levels->feature_count; f++) {
        char *name = sf_text_printable(levels->columns.items[f]);
        usable = !strpbrk(name, "[]<") && strcmp(name, levels->columns.items[f]) == 0;
        if (!usable)
            sf_log("warning: XGBoost takes no feature named '%s', so it will know the features by "
                   "their order alone",
                   name);
        free(name);
    }
    return names_to_json(levels->columns.items, usable ? levels->feature_count : 0);
}

static json_t *objective_to_json(const sf_boosted_model *model)
{
    const counterpart *theirs = &counterparts[model->objective->loss];
    if (!theirs->group) return json_pack("{ss}", "name", theirs->name);
    json_t *value = theirs->value        ? json_string(theirs->value)
                    : model->outputs > 1 ? count_text(model->outputs)
                                         : json_sprintf("%.9g", model->parameter);
    return json_pack("{ss s{so}}", "name", theirs->name, theirs->group, theirs->setting, value);
}

static void put_model(sf_buffer *text, const sf_boosted_model *model, sf_strings classes)
{
    const sf_binning *binning = &model->binning;
    json_t *types = json_array();
    for (size_t f = 0; f < binning->count; f++)
        append(types, json_string(binning->features[f].has_levels ? "c" : "float"));
    put(text, "{\"learner\":{\"attributes\":");
    put_json(text, attributes_to_json(model, classes));
    put(text, ",\n\"feature_names\":");
    put_json(text, feature_names_to_json(binning->levels));
    put(text, ",\n\"feature_types\":");
    put_json(text, types);
    put(text, ",\n\"objective\":");
    put_json(text, objective_to_json(model));
    put(text, ",\n\"learner_model_param\":");
    put_json(text, json_pack("{ss ss so so ss}", "base_score",
                             counterparts[model->objective->loss].base_score, "boost_from_average",
                             "0", "num_class", count_text(model->outputs > 1 ? model->outputs : 0),
                             "num_feature", count_text(binning->count), "num_target", "1"));
    put(text, ",\n\"gradient_booster\":");
    put_booster(text, model);
    put(text, "},\n\"version\":[1,7,0]}\n");
}

sf_status sf_trees_export_xgboost(const sf_record *group, const sf_levels *levels, sf_buffer *text,
                                  sf_error *error)
{
    sf_boosted_model model = {.binning = sf_binning_create(levels, SF_MAX_BINS)};
    if (sf_boosted_model_restore(&model, group, error) == SF_OK) {
        if (model.forest.count == 0)
            sf_record_reject("nodes/tree_starts", error);
        else if (!counterparts[model.objective->loss].name)
            sf_fail(error, SF_INVALID,
                    "XGBoost has no objective like %s; score with 'shardfit predict', or fit with "
                    "another objective",
                    model.objective->name);
        else if (!check_values(&model, error) && !check_cuts(&model, error))
            put_model(text, &model, sf_record_texts(group, "classes", error));
    }
    sf_boosted_model_free(&model);
    return error->status;
}
