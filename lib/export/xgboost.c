#include "export/xgboost.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/decimal.h"
#include "core/log.h"
#include "core/memory.h"
#include "export/encoder.h"
#include "export/float32.h"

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
    [SF_LOSS_GAMMA]    = {"reg:gamma",            "1",   "reg_loss_param",           "scale_pos_weight",       "1"},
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

/* Takes over `value`. Nine digits give back any float32. */
static void put_json(sf_buffer *text, json_t *value)
{
    char *words =
        sf_allocated(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9)));
    sf_buffer_put_words(text, words);
    free(words);
    json_decref(value);
}

static void append(json_t *list, json_t *value)
{
    if (json_array_append_new(list, value)) sf_allocated(NULL);
}

/* The text of an array of numbers, without its brackets. A model has too many for Jansson, which
 * takes several times as long. */
typedef struct {
    sf_buffer text;
    size_t count;
} number_list;

static void append_text(number_list *list, const char *number, size_t length)
{
    if (list->count++) sf_buffer_put(&list->text, ",", 1);
    sf_buffer_put(&list->text, number, length);
}

static void append_integer(number_list *list, int64_t value)
{
    char number[SF_DECIMAL_BYTES];
    append_text(list, number, sf_decimal_of_integer(value, number));
}

/* For sizes that are written without an exponent, a float32 times `scale` is an exact double. */
static void append_float(number_list *list, double value)
{
    const double single = sf_float32_nearest(value), size = fabs(single);
    if (size != 0 && !(size >= 1e-4 && size < 1e8)) {
        append_text(list, "", 0);
        put_json(&list->text, json_real(single));
        return;
    }
    double scale = 1;
    while (size != 0 && size * scale < 1e8) scale *= 10;
    char number[SF_DECIMAL_BYTES];
    append_text(list, number, sf_decimal_of_double(rint(single * scale) / scale, number));
    if (!strchr(number, '.')) sf_buffer_put_words(&list->text, ".0");
}

/* Empties the list. */
static void put_numbers(sf_buffer *text, number_list *list)
{
    sf_buffer_put_words(text, "[");
    if (list->count) sf_buffer_put(text, list->text.data, list->text.size);
    sf_buffer_put_words(text, "]");
    free(list->text.data);
    *list = (number_list){0};
}

/* XGBoost's parameters are strings. */
static json_t *count_text(size_t count)
{
    return json_sprintf("%zu", count);
}

/* Levels that are listed go right. The side with fewer is put there, which keeps the file
 * small. Returns whether that swaps the children. */
static bool append_levels(number_list *arrays, const sf_binning *binning, const sf_branch *branch,
                          size_t place)
{
    const sf_feature_bins *feature = &binning->features[branch->feature];
    const uint8_t *bins = feature->level_bins;
    const size_t count = sf_levels_count(binning->levels, feature->source),
                 start = arrays[LEVELS].count;
    size_t left = 0;
    for (size_t level = 0; level < count; level++)
        left += sf_bin_set_has(&branch->goes_left, bins[level]);
    const bool swapped = 2 * left < count;
    for (size_t level = 0; level < count; level++)
        if (sf_bin_set_has(&branch->goes_left, bins[level]) == swapped)
            append_integer(&arrays[LEVELS], (int64_t)level);
    /* An empty list does not load, so it gets a code that no level has. */
    if (left == 0 || left == count) append_integer(&arrays[LEVELS], (int64_t)count);
    append_integer(&arrays[LEVEL_NODES], (int64_t)place);
    append_integer(&arrays[LEVEL_STARTS], (int64_t)start);
    append_integer(&arrays[LEVEL_COUNTS], (int64_t)(arrays[LEVELS].count - start));
    return swapped;
}

/* Nodes are numbered anew, level by level, since children may swap. */
static void append_nodes(number_list *arrays, const sf_binning *binning, const sf_tree *tree,
                         double offset)
{
    size_t *order = sf_alloc(tree->node_count, sizeof *order), next = 1;
    append_integer(&arrays[PARENT], INT32_MAX);
    for (size_t place = 0; place < next; place++) {
        const size_t node = order[place];
        const sf_branch *branch = &tree->branches[node];
        const sf_feature_bins *feature = &binning->features[branch->feature];
        const bool leaf = sf_tree_is_leaf(tree, node), on_levels = !leaf && feature->has_levels;
        const bool swapped = on_levels && append_levels(arrays, binning, branch, place);
        const double value = tree->values[node] + offset;
        append_integer(&arrays[LEFT], leaf ? -1 : (int64_t)next);
        append_integer(&arrays[RIGHT], leaf ? -1 : (int64_t)next + 1);
        append_integer(&arrays[FEATURE], (int64_t)feature->source);
        const double threshold = leaf || on_levels ? 0 : sf_float32_threshold(branch, feature);
        append_float(&arrays[CONDITION], leaf ? value : threshold);
        append_integer(&arrays[DEFAULT_LEFT],
                       !leaf && sf_bin_set_has(&branch->goes_left, 0) != swapped);
        append_integer(&arrays[SPLIT_TYPE], on_levels);
        append_float(&arrays[WEIGHT], value);
        append_float(&arrays[GAIN], tree->gains[node]);
        append_float(&arrays[COVER], tree->covers[node]);
        for (size_t side = 0; !leaf && side < 2; side++) {
            order[next++] = branch->left + (side ^ swapped);
            append_integer(&arrays[PARENT], (int64_t)place);
        }
    }
    free(order);
}

static void put_tree(sf_buffer *text, const sf_boosted_model *model, size_t t)
{
    const sf_tree *tree = &model->forest.trees[t];
    char *head = sf_format("{\"id\":%zu,\"tree_param\":", t);
    sf_buffer_put_words(text, head);
    free(head);
    put_json(text, json_pack("{ss so so ss}", "num_deleted", "0", "num_feature",
                             count_text(model->binning.feature_count), "num_nodes",
                             count_text(tree->node_count), "size_leaf_vector", "0"));
    number_list arrays[ARRAY_COUNT] = {0};
    append_nodes(arrays, &model->binning, tree, t < model->outputs ? model->base_margins[t] : 0);
    for (size_t i = 0; i < ARRAY_COUNT; i++) {
        sf_buffer_put_words(text, ",\"");
        sf_buffer_put_words(text, array_names[i]);
        sf_buffer_put_words(text, "\":");
        put_numbers(text, &arrays[i]);
    }
    sf_buffer_put_words(text, "}");
}

static void put_booster(sf_buffer *text, const sf_boosted_model *model)
{
    number_list outputs = {0};
    sf_buffer_put_words(text, "{\"name\":\"gbtree\",\"model\":{\"trees\":[");
    for (size_t t = 0; t < model->forest.count; t++) {
        sf_buffer_put_words(text, t ? ",\n" : "\n");
        put_tree(text, model, t);
        append_integer(&outputs, (int64_t)(t % model->outputs));
    }
    sf_buffer_put_words(text, "],\n\"tree_info\":");
    put_numbers(text, &outputs);
    sf_buffer_put_words(text, ",\n\"cats\":");
    sf_encoder_write(model->binning.levels, text);
    sf_buffer_put_words(text, ",\n\"gbtree_model_param\":");
    put_json(text, json_pack("{ss so ss}", "num_parallel_tree", "1", "num_trees",
                             count_text(model->forest.count), "size_leaf_vector", "0"));
    sf_buffer_put_words(text, "}}");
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

/* As text, since JSON has no infinity. */
static json_t *missing_numbers_to_json(const sf_column *column)
{
    json_t *list = json_array();
    for (size_t i = 0; i < column->missing_number_count; i++) {
        char *number = sf_format_double(column->missing_numbers[i]);
        append(list, json_string(number));
        free(number);
    }
    return list;
}

static json_t *attributes_to_json(const sf_boosted_model *model, const sf_schema *schema,
                                  sf_strings classes, const sf_strings *definitions)
{
    const sf_levels *levels = model->binning.levels;
    json_t *codes = json_array(), *missing = json_array();
    for (size_t f = 0; f < levels->feature_count; f++) {
        append(codes, sf_levels_apply_to(levels, f)
                          ? names_to_json(levels->names.items + levels->starts[f],
                                          sf_levels_count(levels, f))
                          : json_null());
        append(missing, missing_numbers_to_json(&schema->columns[f]));
    }
    json_t *attributes =
        json_pack("{ss ss so so so so}", "shardfit_version", SF_VERSION, "shardfit_objective",
                  model->objective->name, "features",
                  attribute_of(names_to_json(levels->columns.items, levels->feature_count)),
                  "levels", attribute_of(codes), "missing", attribute_of(missing), "classes",
                  attribute_of(names_to_json(classes.items, classes.count)));
    if (model->offset)
        json_object_set_new(attributes, "offset",
                            attribute_of(names_to_json(&schema->columns[schema->offset].name, 1)));
    if (definitions->count)
        json_object_set_new(attributes, "definitions",
                            attribute_of(names_to_json(definitions->items, definitions->count)));
    return attributes;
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

static void put_model(sf_buffer *text, const sf_boosted_model *model, const sf_schema *schema,
                      sf_strings classes, const sf_strings *definitions)
{
    const sf_binning *binning = &model->binning;
    const size_t targets = model->alphas ? model->outputs : 1;
    json_t *types = json_array();
    for (size_t f = 0; f < binning->feature_count; f++)
        append(types, json_string(binning->features[f].has_levels ? "c" : "float"));
    sf_buffer_put_words(text, "{\"learner\":{\"attributes\":");
    put_json(text, attributes_to_json(model, schema, classes, definitions));
    sf_buffer_put_words(text, ",\n\"feature_names\":");
    put_json(text, feature_names_to_json(binning->levels));
    sf_buffer_put_words(text, ",\n\"feature_types\":");
    put_json(text, types);
    sf_buffer_put_words(text, ",\n\"objective\":");
    put_json(text, objective_to_json(model));
    sf_buffer_put_words(text, ",\n\"learner_model_param\":");
    put_json(text,
             json_pack("{ss ss so so so}", "base_score",
                       counterparts[model->objective->loss].base_score, "boost_from_average", "0",
                       "num_class", count_text(model->outputs > targets ? model->outputs : 0),
                       "num_feature", count_text(binning->feature_count), "num_target",
                       count_text(targets)));
    sf_buffer_put_words(text, ",\n\"gradient_booster\":");
    put_booster(text, model);
    sf_buffer_put_words(text, "},\n\"version\":[1,7,0]}\n");
    if (model->alphas)
        sf_log("warning: XGBoost does not keep quantiles from crossing; sort each row of its "
               "predictions to get those of 'shardfit predict'");
}

sf_status sf_xgboost_write(const sf_record *group, const sf_schema *schema, const sf_levels *levels,
                           const sf_strings *definitions, sf_buffer *text, sf_error *error)
{
    sf_boosted_model model = {.binning = sf_binning_create(levels, SF_MAX_BINS)};
    if (sf_boosted_model_restore(&model, group, error) == SF_OK) {
        if (model.forest.count == 0)
            sf_record_reject("nodes/tree_starts", error);
        else if (!model.offset != (schema->offset == SF_NOT_FOUND))
            sf_record_reject("offset", error);
        else if (!counterparts[model.objective->loss].name)
            sf_fail(error, SF_INVALID,
                    "XGBoost has no objective like %s; score with 'shardfit predict', or fit with "
                    "another objective",
                    model.objective->name);
        else if (sf_float32_check(&model, error) == SF_OK)
            put_model(text, &model, schema, sf_record_texts(group, "classes", error), definitions);
    }
    sf_boosted_model_free(&model);
    return error->status;
}
