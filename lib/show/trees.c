/* Boosted trees: what was fitted, how well, and from which features. */
#include "show/show.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "show/basis.h"

enum { MOST_CLASSES = 12, MOST_IMPORTANCES = 20 };

static void show_objective(const sf_printer *out, const sf_record *results, sf_view view)
{
    static const struct {
        const char *objective, *parameter;
    } parameters[] = {{"quantile", "alpha"}, {"huber", "delta"}, {"tweedie", "power"}};
    const char *objective = sf_record_text(view.group, "objective", view.error);
    char detail[64] = "";
    for (size_t i = 0; i < SF_COUNT(parameters); i++)
        if (strcmp(objective, parameters[i].objective) == 0 && !sf_record_find(view.group, "alpha"))
            snprintf(detail, sizeof detail, " with %s %g", parameters[i].parameter,
                     sf_view_number(view, "parameter"));
    sf_say(out, SF_PROSE, "Target %s, objective %s%s", sf_results_setting(results, "input.target"),
           objective, detail);

    const sf_strings classes = sf_record_texts(view.group, "classes", view.error);
    char *listed = sf_strings_join(&classes, MOST_CLASSES);
    if (classes.count == 2 && strcmp(objective, "logistic") == 0)
        sf_say(out, SF_PROSE, "Predictions are the probability of %s, against %s", classes.items[1],
               classes.items[0]);
    else if (classes.count)
        sf_say(out, SF_PROSE, "Predictions are the probabilities of %zu classes: %s", classes.count,
               listed);
    else if (strcmp(objective, "gaussian") == 0)
        sf_say(out, SF_PROSE, "Predictions are a mean and a standard deviation");
    else if (sf_record_find(view.group, "alpha"))
        sf_say(out, SF_PROSE, "Predictions are the quantiles %s",
               sf_results_setting(results, "trees.alpha"));
    free(listed);
}

static void show_preset(const sf_printer *out, sf_view preset)
{
    if (!preset.group) return;
    sf_say(
        out, SF_PROSE,
        "With the preset, rounds is %.0f, learning_rate %.3g, max_depth %.0f and random_cuts %.0f",
        sf_view_number(preset, "rounds"), sf_view_number(preset, "learning_rate"),
        sf_view_number(preset, "max_depth"), sf_view_number(preset, "random_cuts"));
}

static void show_rounds(const sf_printer *out, const sf_record *results, sf_view view)
{
    size_t grown;
    const double *training = sf_view_series(view, "history/train", &grown),
                 *validation = sf_view_optional(view, "history/validation", grown);
    const char *metric = sf_record_text(view.group, "metric", view.error);
    const size_t kept = sf_rounds_kept(results, view.error),
                 best = (size_t)sf_record_integer(view.group, "best_round", view.error);
    if (kept == 0 || best >= grown) sf_record_reject("trees/history", view.error);
    if (view.error->status) return;

    sf_say(out, SF_PROSE, "Training %s %.6g after round %zu", metric, training[kept - 1], kept);
    size_t tried;
    const double *mean = sf_view_series(view, "history/cv", &tried);
    if (best < tried)
        sf_say(out, SF_PROSE, "The folds' mean %s was best, at %.6g, after round %zu of %zu",
               metric, mean[best], best + 1, tried);
    else if (kept < grown)
        sf_say(out, SF_PROSE, "Early stopping kept the best %zu of %zu rounds", kept, grown);
    else if (validation && best + 1 < grown)
        sf_say(out, SF_PROSE, "Validation %s was best, at %.6g, after round %zu", metric,
               validation[best], best + 1);
}

static void show_scores(const sf_printer *out, sf_view scores, const char *rows)
{
    if (!scores.group || scores.group->kind != SF_GROUP) return;
    sf_text_grid grid = sf_text_grid_create(3, 1);
    sf_text_grid_add_all(&grid, "metric, model, a constant");
    for (size_t i = 0; i < scores.group->count; i++) {
        const char *name = scores.group->members[i]->name;
        char *constant = sf_format("constant_%s", name);
        if (sf_record_find(scores.group, constant)) {
            sf_text_grid_add(&grid, "%s", name);
            sf_add_figure(&grid, sf_view_number(scores, name));
            sf_add_figure(&grid, sf_view_number(scores, constant));
        }
        free(constant);
    }
    sf_say(out, SF_CAPTION, "Scores on the %s rows", rows);
    out->grid(out->context, &grid);
}

static void show_importance(const sf_printer *out, sf_view view)
{
    const sf_strings features = sf_record_texts(view.group, "features", view.error);
    const double *gains = sf_view_doubles(view, "importance/gain", features.count),
                 *covers = sf_view_doubles(view, "importance/cover", features.count);
    const int64_t *splits = sf_view_integers(view, "importance/count", features.count);
    if (view.error->status) return;

    double gain = 0, cover = 0;
    for (size_t f = 0; f < features.count; f++) gain += gains[f], cover += covers[f];
    size_t *order = sf_order_by_magnitude(gains, features.count);
    sf_text_grid grid = sf_text_grid_create(4, 1);
    sf_text_grid_add_all(&grid, "feature, share of gain, share of cover, splits");
    for (const size_t *f = order; f < order + sf_min(features.count, MOST_IMPORTANCES); f++) {
        sf_text_grid_add(&grid, "%s", features.items[*f]);
        sf_text_grid_add(&grid, "%.1f%%", gain > 0 ? 100 * gains[*f] / gain : 0);
        sf_text_grid_add(&grid, "%.1f%%", cover > 0 ? 100 * covers[*f] / cover : 0);
        sf_text_grid_add(&grid, "%" PRId64, splits[*f]);
    }
    free(order);
    sf_say(out, SF_CAPTION, "Importance");
    out->grid(out->context, &grid);
    if (features.count > MOST_IMPORTANCES)
        sf_say(out, SF_PROSE, "and %zu more", features.count - MOST_IMPORTANCES);
}

/* What the folds, or else the validation rows, chose; or null. */
static const char *chosen_by_scores(const sf_record *results)
{
    const bool stops = strtod(sf_results_setting(results, "trees.early_stopping"), NULL) > 0;
    if (sf_record_find(results, "search")) return stops ? "settings and the rounds" : "settings";
    if (sf_record_find(results, "trees/preset")) return "settings and the rounds";
    return stops ? "rounds" : NULL;
}

static void show_validation(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_view cv = sf_view_of(results, "trees/cv", error),
                  scores = sf_view_of(results, "trees/validation", error);
    sf_show_folds(out, cv);
    if (cv.group) sf_show_chooser(out, "folds", chosen_by_scores(results));
    if (!scores.group) return;
    const sf_basis rows = sf_basis_of(results, "trees", error);
    show_scores(out, scores, "validation");
    sf_say(out, SF_PROSE, "Scored on %.0f validation rows, with %.0f left out", rows.used,
           rows.dropped);
    if (cv.group)
        sf_say(out, SF_PROSE, "Those rows are a test set, and chose nothing");
    else
        sf_show_chooser(out, "validation rows", chosen_by_scores(results));
}

static void warn_of_pooling(const sf_printer *out, sf_view view)
{
    if (!sf_record_find(view.group, "bins/pooled_levels")) return;
    const sf_strings features = sf_record_texts(view.group, "features", view.error);
    const int64_t *levels = sf_view_integers(view, "bins/pooled_levels", features.count),
                  *rows = sf_view_integers(view, "bins/pooled_rows", features.count);
    for (size_t f = 0; !view.error->status && f < features.count; f++)
        if (levels[f] > 0)
            sf_say(out, SF_WARNING,
                   "the trees treat the %" PRId64 " rarest levels of %s, in %" PRId64
                   " training rows, as one",
                   levels[f], features.items[f], rows[f]);
}

static void show_crowded(const sf_printer *out, sf_view view)
{
    const sf_record *crowded = sf_record_find(view.group, "level_statistics/features");
    if (!crowded) return;
    const sf_strings features = sf_record_texts(view.group, "features", view.error);
    const int64_t *indices = sf_view_integers(view, "level_statistics/features", crowded->count);
    const int64_t *informative =
        sf_view_integers(view, "level_statistics/informative", crowded->count);
    for (size_t j = 0; !view.error->status && j < crowded->count; j++) {
        if ((size_t)indices[j] >= features.count)
            sf_record_reject("level_statistics/features", view.error);
        else
            sf_say(out, SF_PROSE, "The levels of %s outnumber the bins, %s",
                   features.items[indices[j]],
                   informative[j] > 0 ? "and are ordered by statistics of the target"
                                      : "and tell too little about the target to be used");
    }
}

void sf_show_trees(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_view view = sf_view_of(results, "trees", error);
    show_objective(out, results, view);
    show_preset(out, sf_view_of(view.group, "preset", error));
    show_rounds(out, results, view);
    show_scores(out, sf_view_of(view.group, "training", error), "training");
    show_validation(out, results, error);
    sf_show_calibration(out, view);
    show_importance(out, view);
    show_crowded(out, view);
    warn_of_pooling(out, view);
}
