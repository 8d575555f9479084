/* The learning curves, and the features' importance. */
#include "report/plots.h"

#include <stdlib.h>

#include "core/memory.h"

enum { MOST_FEATURES = 15 };

static void plot_learning(FILE *page, const sf_record *results, sf_view view)
{
    /* Folds may have gone on for more rounds than the final fit. */
    const bool has_folds = sf_record_find(view.group, "history/cv");
    size_t grown;
    const double *training = sf_view_series(view, "history/train", &grown);
    size_t count = grown;
    const double *validation = has_folds ? sf_view_series(view, "history/cv", &count)
                                         : sf_view_optional(view, "history/validation", grown);
    const char *metric = sf_record_text(view.group, "metric", view.error);
    const size_t best = (size_t)sf_record_integer(view.group, "best_round", view.error);
    if (view.error->status || best >= count || grown > count) return;

    sf_axis x = {62, SF_WIDE - 14, 0, (double)count, true}, y = sf_axis_between(235, 10);
    double *rounds = sf_alloc(count, sizeof *rounds);
    for (size_t i = 0; i < count; i++) {
        rounds[i] = (double)i + 1;
        if (i < grown) sf_axis_include(&y, training[i]);
        if (validation) sf_axis_include(&y, validation[i]);
    }
    sf_page_figure(page, "Learning curve");
    sf_chart_key(page, (const char *[]){"training", has_folds ? "mean of the folds" : "validation"},
                 validation ? 2 : 1);
    sf_chart_begin(page, SF_WIDE, 256, "Learning curve");
    sf_chart_y_ticks(page, &y, &x);
    sf_chart_x_ticks(page, &x, y.start, y.start);
    sf_chart_line(page, 0, &x, &y, rounds, training, grown);
    if (validation) {
        const double place = sf_axis_place(&x, rounds[best]);
        sf_chart_rule(page, "guide", place, y.start, place, y.end);
        sf_chart_line(page, 1, &x, &y, rounds, validation, count);
        sf_chart_dot(page, "c1", place, sf_axis_place(&y, validation[best]));
    }
    sf_chart_end(page);
    if (validation)
        sf_page_figure_end(
            page, "The %s by round. Validation is best, at %.5g, after %zu; the model keeps %zu.",
            metric, validation[best], best + 1, sf_rounds_kept(results, view.error));
    else
        sf_page_figure_end(page, "The %s by round. No rows were held out.", metric);
    free(rounds);
}

static void plot_importance(FILE *page, sf_view view)
{
    const sf_strings features = sf_record_texts(view.group, "features", view.error);
    const double *gains = sf_view_doubles(view, "importance/gain", features.count);
    if (view.error->status) return;

    double *shares = sf_alloc(features.count, sizeof *shares), total = 0;
    for (size_t f = 0; f < features.count; f++) total += gains[f];
    for (size_t f = 0; total > 0 && f < features.count; f++) shares[f] = 100 * (gains[f] / total);
    sf_page_figure(page, "Importance");
    sf_plot_greatest(page, SF_WIDE, &features, shares, MOST_FEATURES, "%",
                     "Importance of the features");
    if (features.count > MOST_FEATURES)
        sf_page_figure_end(page,
                           "Share of the gain of all splits, for the best %d of %zu features.",
                           MOST_FEATURES, features.count);
    else
        sf_page_figure_end(page, "Share of the gain of all splits.");
    free(shares);
}

void sf_plot_trees(FILE *page, const sf_record *results, sf_error *error)
{
    const sf_view view = sf_view_of(results, "trees", error);
    fputs("<div class=\"plots\">\n", page);
    plot_learning(page, results, view);
    sf_plot_folds(page, sf_view_of(view.group, "cv", error),
                  sf_record_text(view.group, "metric", error));
    sf_plot_trials(page, results, error);
    sf_plot_diagnostics(page, results, "trees", error);
    plot_importance(page, view);
    sf_plot_shap(page, results, error);
    fputs("</div>\n", page);
    sf_plot_dependence(page, results, error);
}
