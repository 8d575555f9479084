/* The figures of each section of a report. Each bounds what it draws, and says what it left out. */
#ifndef SF_REPORT_PLOTS_H
#define SF_REPORT_PLOTS_H

#include "report/chart.h"
#include "show/results.h"

typedef void sf_plotter(FILE *page, const sf_record *results, sf_error *error);

sf_plotter sf_plot_distributions, sf_plot_covariance, sf_plot_linear, sf_plot_trees, sf_plot_groups,
    sf_plot_histograms;

/* Figures for those sections. Each draws nothing if the results lack what it needs. The dependence
 * comes in a block of its own. */
sf_plotter sf_plot_shap, sf_plot_dependence, sf_plot_trials;
void sf_plot_diagnostics(FILE *page, const sf_record *results, const char *name, sf_error *error);
void sf_plot_folds(FILE *page, sf_view cv, const char *metric);

/* For each of `names`, the number at `path` in `group` that belongs to the same name among those
 * at `names_path`, or NaN. For the caller to free. */
double *sf_numbers_by_name(const sf_strings *names, sf_view group, const char *names_path,
                           const char *path);

/* Bars for the `most` greatest of `values`. */
void sf_plot_greatest(FILE *page, double width, const sf_strings *names, const double *values,
                      size_t most, const char *unit, const char *description);

#endif
