/* The scores by which a model was chosen: those of the folds, and those of a search's trials. */
#include "report/plots.h"

#include "show/fits.h"

/* A dot for each score, by its number from 0. The caller ends the chart. */
static sf_axis draw_scores(FILE *page, const double *scores, size_t count, size_t marked,
                           const char *description)
{
    const sf_axis x = {62, SF_WIDE - 14, -0.5, (double)count - 0.5, true};
    sf_axis y = sf_axis_between(235, 10);
    for (size_t i = 0; i < count; i++) sf_axis_include(&y, scores[i]);
    const double margin = (y.high - y.low) / 10;
    sf_axis_include(&y, y.low - margin);
    sf_axis_include(&y, y.high + margin);
    sf_chart_begin(page, SF_WIDE, 256, description);
    sf_chart_y_ticks(page, &y, &x);
    sf_chart_x_ticks(page, &x, y.start, y.start);
    for (size_t i = 0; i < count; i++)
        if (isfinite(scores[i]))
            sf_chart_dot(page, i == marked ? "c1" : "c0", sf_axis_place(&x, (double)i),
                         sf_axis_place(&y, scores[i]));
    return y;
}

static void end_with_rule(FILE *page, const sf_axis *y, double value)
{
    const double place = sf_axis_place(y, value);
    if (isfinite(value)) sf_chart_rule(page, "guide", 62, place, SF_WIDE - 14, place);
    sf_chart_end(page);
}

void sf_plot_folds(FILE *page, sf_view cv, const char *metric)
{
    if (!sf_record_find(cv.group, metric)) return;
    const sf_fold_scores summary = sf_fold_scores_of(cv, metric);
    size_t count;
    const double *scores = sf_view_series(cv, metric, &count);
    if (cv.error->status) return;
    sf_page_figure(page, "Spread of the folds");
    const sf_axis y = draw_scores(page, scores, count, SF_NOT_FOUND, "Scores of the folds");
    end_with_rule(page, &y, summary.mean);
    sf_page_figure_end(page,
                       "The %s of each fold. The dashed line is their mean, %.5g, whose standard "
                       "error is %.2g.",
                       metric, summary.mean, summary.error);
}

void sf_plot_trials(FILE *page, const sf_record *results, sf_error *error)
{
    const sf_view search = sf_view_of(results, "search", error);
    if (!sf_record_find(search.group, "scores")) return;
    size_t count;
    const double *scores = sf_view_series(search, "scores", &count);
    const sf_strings settings = sf_record_texts(search.group, "settings", error);
    const size_t best = (size_t)sf_record_integer(search.group, "best", error);
    if (error->status || best >= count || settings.count != count) return;
    sf_page_figure(page, "Trials of the search");
    const sf_axis y = draw_scores(page, scores, count, best, "Scores of the trials");
    end_with_rule(page, &y, scores[best]);
    sf_page_figure_end(page,
                       "The score of each trial, when it ended or was dropped. Trial %zu was "
                       "chosen, at %.5g: %s",
                       best, scores[best], settings.items[best]);
}
