/* Boosted trees as the tables of runtime/trees.in. */
#include <inttypes.h>
#include <math.h>

#include "core/memory.h"
#include "export/c/scorer.h"
#include "export/c/syntax.h"
#include "model/trees/boosted.h"

/* The name of each objective's `respond`, which runtime/prelude.in borrows. */
static const char *const responses[SF_LOSS_COUNT] = {
    [SF_LOSS_LOGISTIC] = "to_probability", [SF_LOSS_SOFTMAX] = "to_probabilities",
    [SF_LOSS_POISSON] = "to_mean",         [SF_LOSS_GAMMA] = "to_mean",
    [SF_LOSS_TWEEDIE] = "to_mean",         [SF_LOSS_GAUSSIAN] = "to_normal"};

static size_t cut_count(const sf_feature_bins *column)
{
    size_t count = 0;
    while (count < SF_MAX_BINS && !isnan(column->cuts[count])) count++;
    return count;
}

static void write_binning(const sf_binning *binning, sf_buffer *source)
{
    sf_buffer table = {0};
    sf_c_put(&table, "static const binned_column binned_columns[] = {");
    for (size_t c = 0; c < binning->count; c++) {
        const sf_feature_bins *column = &binning->features[c];
        const size_t feature = column->source;
        if (!column->has_levels) {
            sf_c_put(source, "static const double cuts_%zu[] = {", c);
            sf_c_put_doubles(source, column->cuts, cut_count(column));
            sf_c_item(&table, "{%zu, %zu, cuts_%zu, NULL}", feature, cut_count(column), c);
            continue;
        }
        sf_c_put(source, "static const unsigned char level_bins_%zu[] = {", c);
        for (size_t level = 0; level < sf_levels_count(binning->levels, feature); level++)
            sf_c_item(source, "%d", column->level_bins[level]);
        sf_c_close(source);
        sf_c_item(&table, "{%zu, 0, NULL, level_bins_%zu}", feature, c);
    }
    sf_c_put_part(source, &table);
    sf_c_close(source);
}

/* Where the set starts in the array `words`, which holds each of `sets` once. */
static size_t add_set(sf_dictionary *sets, const sf_bin_set *set, sf_buffer *words)
{
    const size_t known = sets->count, index = sf_dictionary_add(sets, sf_word_of(set, sizeof *set));
    for (size_t i = 0; index == known && i < SF_COUNT(set->words); i++)
        sf_c_item(words, "%#" PRIx32, set->words[i]);
    return index * SF_COUNT(set->words);
}

static void write_nodes(const sf_forest *forest, sf_buffer *source)
{
    sf_bin_set all = {{0}};
    for (size_t bin = 0; bin < SF_MAX_BINS; bin++) sf_bin_set_add(&all, bin);
    sf_dictionary sets = {0};
    sf_buffer roots = {0}, depths = {0}, nodes = {0}, words = {0}, values = {0};
    sf_c_put(&roots, "static const int roots[] = {");
    sf_c_put(&depths, "static const int depths[] = {");
    sf_c_put(&nodes, "static const node nodes[] = {");
    sf_c_put(&words, "static const uint32_t bin_sets[] = {");
    sf_c_put(&values, "static const double node_values[] = {");
    for (size_t t = 0, root = 0; t < forest->count; root += forest->trees[t++].node_count) {
        const sf_tree *tree = &forest->trees[t];
        sf_c_item(&roots, "%zu", root);
        sf_c_item(&depths, "%zu", tree->depth);
        for (size_t node = 0; node < tree->node_count; node++) {
            const sf_branch *branch = &tree->branches[node];
            const bool is_leaf = sf_tree_is_leaf(tree, node);
            sf_c_item(&nodes, "{%" PRIu32 ", %zu, %zu}", is_leaf ? 0 : branch->feature,
                      root + branch->left,
                      add_set(&sets, is_leaf ? &all : &branch->goes_left, &words));
            sf_c_item(&values, "%s", is_leaf ? sf_c_double(tree->values[node]).text : "0");
        }
    }
    sf_buffer *arrays[] = {&roots, &depths, &nodes, &words, &values};
    for (size_t i = 0; i < SF_COUNT(arrays); i++) {
        sf_c_put_part(source, arrays[i]);
        sf_c_close(source);
    }
    sf_dictionary_clear(&sets);
}

static void write_function(const sf_boosted_model *trees, size_t offset, sf_buffer *source)
{
    sf_c_put(source, "static const double base_margins[] = {");
    sf_c_put_doubles(source, trees->base_margins, trees->outputs);
    sf_c_put(source,
             "static const forest trees = {\n"
             "    %zu, %zu, %zu, binned_columns, roots, depths, nodes, bin_sets, node_values};\n\n"
             "static void score_trees(const double *x, double *outputs)\n{\n"
             "    unsigned char bins[%zu];\n"
             "    memcpy(outputs, base_margins, sizeof base_margins);\n",
             trees->binning.count, trees->forest.count, trees->outputs, trees->binning.count);
    for (size_t k = 0; offset != SF_NOT_FOUND && k < trees->outputs; k++)
        if (sf_output_takes_offset(trees, k))
            sf_c_put(source, "    outputs[%zu] += x[%zu];\n", k, offset);
    sf_c_put(source, "    add_trees(&trees, x, bins, outputs);\n");
    if (trees->alphas) sf_c_put(source, "    sf_sort_quantiles(outputs, %zu);\n", trees->outputs);
    if (trees->objective->respond)
        sf_c_put(source, "    %s(outputs, %zu, %s);\n", responses[trees->objective->loss],
                 trees->outputs, sf_c_double(trees->parameter).text);
    if (offset != SF_NOT_FOUND)
        sf_c_put(source,
                 "    for (int k = 0; !isfinite(x[%zu]) && k < %zu; k++) outputs[k] = NAN;\n",
                 offset, trees->outputs);
    sf_c_put(source, "}\n");
}

size_t sf_c_write_trees(const sf_c_model *model, sf_buffer *source, sf_error *error)
{
    sf_boosted_model trees = {.binning = sf_binning_create(model->levels, SF_MAX_BINS)};
    sf_boosted_model_restore(&trees, model->results, error);
    if (!error->status && trees.objective->respond && !responses[trees.objective->loss])
        sf_fail(error, SF_INVALID, "the objective %s has no form in C; use predict",
                trees.objective->name);
    if (!error->status) {
        sf_c_put(source, "%s\n", sf_c_runtime_trees);
        write_binning(&trees.binning, source);
        write_nodes(&trees.forest, source);
        write_function(&trees, model->offset, source);
    }
    const size_t outputs = trees.outputs;
    sf_boosted_model_free(&trees);
    return outputs;
}
