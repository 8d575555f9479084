/* A linear model, laid out as R's summary of one. */
#include "show/show.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Under this many, the six digits that are printed could be wrong. */
static const double fewest_digits = 6;

typedef struct {
    char text[16];
} p_text;

static p_text format_p(double p)
{
    p_text out = {"<2e-16"};
    if (isnan(p))
        out = (p_text){"-"};
    else if (p >= 2e-16)
        snprintf(out.text, sizeof out.text, "%.3g", p);
    return out;
}

static void add_test(sf_text_grid *grid, double error, double t, double p)
{
    sf_add_figure(grid, error);
    if (isnan(t))
        sf_text_grid_add(grid, "-");
    else
        sf_text_grid_add(grid, fabs(t) < 1e6 ? "%.2f" : "%.3g", t);
    sf_text_grid_add(grid, "%s", format_p(p).text);
    sf_text_grid_add(grid, "%s",
                     p < 0.001  ? "***"
                     : p < 0.01 ? "**"
                     : p < 0.05 ? "*"
                     : p < 0.1  ? "."
                                : "");
}

static void show_coefficients(const sf_printer *out, sf_view fit, bool intercept, bool tested)
{
    const sf_strings features = sf_record_texts(fit.group, "features", fit.error);
    const double *estimates = sf_view_doubles(fit, "coefficients", features.count),
                 *errors = tested ? sf_view_doubles(fit, "std_error", features.count) : NULL,
                 *t = tested ? sf_view_doubles(fit, "t_value", features.count) : NULL,
                 *p = tested ? sf_view_doubles(fit, "p_value", features.count) : NULL;
    if (fit.error->status) return;

    sf_text_grid grid = sf_text_grid_create(tested ? 6 : 2, 1);
    grid.ends_in_text = tested;
    sf_text_grid_add_all(&grid, "feature, estimate");
    if (tested) {
        sf_text_grid_add_all(&grid, "std. error, t value, Pr(>|t|)");
        sf_text_grid_add(&grid, "%s", "");
    }
    if (intercept) {
        sf_text_grid_add(&grid, "(intercept)");
        sf_add_figure(&grid, sf_view_number(fit, "intercept"));
        if (tested)
            add_test(&grid, sf_view_number(fit, "intercept_std_error"),
                     sf_view_number(fit, "intercept_t_value"),
                     sf_view_number(fit, "intercept_p_value"));
    }
    for (size_t f = 0; f < features.count; f++) {
        sf_text_grid_add(&grid, "%s", features.items[f]);
        sf_add_figure(&grid, estimates[f]);
        if (tested) add_test(&grid, errors[f], t[f], p[f]);
    }
    out->grid(out->context, &grid);
    if (tested) sf_say(out, SF_PROSE, "Significance: *** under 0.001, ** 0.01, * 0.05, . 0.1");
}

/* The results lack the total weight, and so the residual error of a weighted fit. */
static void show_tests(const sf_printer *out, const sf_record *results, sf_view fit, bool intercept)
{
    const double freedom = sf_residual_freedom(results, fit), f = sf_view_number(fit, "f_value"),
                 rows = sf_view_number(sf_view_of(results, "linear", fit.error), "rows_used");
    const p_text p = format_p(sf_view_number(fit, "f_p_value"));
    if (!*sf_results_setting(results, "input.weight"))
        sf_say(out, SF_PROSE, "Residual standard error %.6g on %.0f degrees of freedom",
               sf_view_number(fit, "rmse") * sqrt(rows / freedom), freedom);
    sf_say(out, SF_PROSE, "R² %.6g, adjusted %.6g", sf_view_number(fit, "r2"),
           sf_view_number(fit, "adjusted_r2"));
    if (!isnan(f) && intercept)
        sf_say(out, SF_PROSE, "F %.6g on %.0f and %.0f degrees of freedom, p %s", f,
               sf_view_number(fit, "rank"), freedom, p.text);
    else if (!isnan(f))
        sf_say(out, SF_PROSE, "F %.6g, p %s", f, p.text);
}

static void show_quality(const sf_printer *out, sf_view whole, sf_view fit)
{
    const double digits = sf_view_number(fit, "digits");
    sf_say(out, SF_PROSE, "Training rmse %.6g on %.0f rows", sf_view_number(fit, "rmse"),
           sf_view_number(whole, "rows_used"));
    if (sf_record_find(fit.group, "validation"))
        sf_say(out, SF_PROSE,
               "Validation rmse %.6g on %.0f rows, with %.0f left out; a constant has %.6g",
               sf_view_number(fit, "validation/rmse"),
               sf_view_number(whole, "validation/rows_used"),
               sf_view_number(whole, "validation/rows_dropped"),
               sf_view_number(fit, "validation/constant_rmse"));
    sf_say(out, SF_PROSE, "Rank %.0f of %zu, condition %.3g, about %.0f correct digits",
           sf_view_number(fit, "rank"), sf_record_texts(fit.group, "features", fit.error).count,
           sf_view_number(fit, "condition"), floor(digits));
    if (digits < fewest_digits)
        sf_say(out, SF_WARNING, "the coefficients have only about %.0f correct digits",
               floor(digits));
}

static void show_path(const sf_printer *out, sf_view whole, sf_view fit)
{
    size_t count;
    const double *ridges = sf_view_series(whole, "path/ridge", &count),
                 *freedoms = sf_view_doubles(whole, "path/degrees_of_freedom", count),
                 *errors = sf_view_doubles(fit, "path/rmse", count),
                 *scores = sf_view_doubles(fit, "path/score", count);
    const char *criterion = sf_record_text(fit.group, "path/criterion", fit.error);
    if (fit.error->status) return;

    sf_text_grid grid = sf_text_grid_create(5, 0);
    grid.ends_in_text = true;
    sf_text_grid_add_all(&grid, "ridge, degrees of freedom, training rmse");
    sf_text_grid_add(&grid, "%s rmse", criterion);
    sf_text_grid_add(&grid, "%s", "");
    for (size_t i = 0; i < count; i++) {
        const double row[] = {ridges[i], freedoms[i], errors[i], scores[i]};
        for (size_t k = 0; k < 4; k++) sf_add_figure(&grid, row[k]);
        sf_text_grid_add(&grid, "%s", ridges[i] == sf_view_number(fit, "ridge") ? "chosen" : "");
    }
    sf_say(out, SF_CAPTION, "Ridge path");
    out->grid(out->context, &grid);
}

static void show_gaps(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_view gaps = sf_view_of(results, "linear/validation/gaps", error);
    if (!gaps.group) return;
    const bool filled = strcmp(sf_results_setting(results, "linear.incomplete"), "mean") == 0;
    const sf_strings features = sf_record_texts(gaps.group, "features", error);
    const int64_t *missing = sf_view_integers(gaps, "missing", features.count),
                  *unseen = sf_view_integers(gaps, "unseen", features.count);
    if (error->status) return;

    sf_text_grid grid = sf_text_grid_create(3, 1);
    sf_text_grid_add_all(&grid, "feature, missing, unseen level");
    for (size_t f = 0; f < features.count; f++) {
        sf_text_grid_add(&grid, "%s", features.items[f]);
        sf_text_grid_add(&grid, "%" PRId64, missing[f]);
        sf_text_grid_add(&grid, "%" PRId64, unseen[f]);
    }
    sf_say(out, SF_CAPTION, "Validation rows %s",
           filled ? "that were scored with a feature's mean" : "left out of the score");
    out->grid(out->context, &grid);
}

void sf_show_linear(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_view whole = sf_view_of(results, "linear", error);
    const sf_strings targets = sf_record_texts(whole.group, "targets", error);
    const bool intercept = strcmp(sf_results_setting(results, "linear.intercept"), "true") == 0;
    if (targets.count == 0) sf_record_reject("linear/targets", error);
    for (size_t t = 0; !error->status && t < targets.count; t++) {
        const sf_view fit = {whole.group, t, targets.count, error};
        const bool tested = !isnan(sf_residual_freedom(results, fit));
        sf_say(out, SF_CAPTION, "Coefficients for %s", targets.items[t]);
        show_coefficients(out, fit, intercept, tested);
        if (error->status) return;
        if (sf_view_number(fit, "ridge") > 0)
            sf_say(out, SF_PROSE, "Ridge %g; a penalised fit has no standard errors",
                   sf_view_number(fit, "ridge"));
        if (tested)
            show_tests(out, results, fit, intercept);
        else
            sf_say(out, SF_PROSE, "R² %.6g", sf_view_number(fit, "r2"));
        show_quality(out, whole, fit);
        if (sf_record_find(whole.group, "path")) show_path(out, whole, fit);
    }
    show_gaps(out, results, error);
    sf_warn_of_dropped(out, whole, "; such rows are predicted as NaN");
    sf_warn_of_names(out, whole, "dependent", "these columns are constant or depend on each other");
}
