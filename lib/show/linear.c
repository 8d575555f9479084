/* A linear model, laid out as R's summary of one. */
#include "show/show.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "show/fits.h"

enum { MOST_PENALTIES = 25 };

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

static const char *stars_for(double p)
{
    return p < 0.001 ? "***" : p < 0.01 ? "**" : p < 0.05 ? "*" : p < 0.1 ? "." : "";
}

static void add_test(sf_text_grid *grid, const sf_coefficient *own)
{
    sf_add_figure(grid, own->std_error);
    if (isnan(own->t_value))
        sf_text_grid_add(grid, "-");
    else
        sf_text_grid_add(grid, fabs(own->t_value) < 1e6 ? "%.2f" : "%.3g", own->t_value);
    sf_text_grid_add(grid, "%s", format_p(own->p_value).text);
    sf_add_figure(grid, own->low);
    sf_add_figure(grid, own->high);
    sf_text_grid_add(grid, "%s", stars_for(own->p_value));
}

/* What a lasso has made 0 is left out. */
static void show_coefficients(const sf_printer *out, const sf_linear_fit *fit)
{
    const bool selects = strcmp(fit->penalty, "lambda") == 0;
    size_t count, zeros = 0;
    sf_coefficient *all = sf_linear_coefficients(fit, &count);
    sf_text_grid grid = sf_text_grid_create(fit->is_tested ? 8 : 2, 1);
    grid.ends_in_text = fit->is_tested;
    sf_text_grid_add_all(&grid, "feature, estimate");
    if (fit->is_tested) {
        sf_text_grid_add(&grid, "std. error");
        sf_text_grid_add(&grid, "%s value", sf_statistic_name(fit));
        sf_text_grid_add(&grid, "Pr(>|%s|)", sf_statistic_name(fit));
        sf_text_grid_add_all(&grid, "2.5%, 97.5%");
        sf_text_grid_add(&grid, "%s", "");
    }
    for (const sf_coefficient *own = all; own < all + count; own++) {
        zeros += selects && own->estimate == 0;
        if (selects && own->estimate == 0) continue;
        sf_text_grid_add(&grid, "%s", own->name);
        sf_add_figure(&grid, own->estimate);
        if (fit->is_tested) add_test(&grid, own);
    }
    sf_say(out, SF_CAPTION, "Coefficients for %s", fit->name);
    out->grid(out->context, &grid);
    if (zeros) sf_say(out, SF_PROSE, "%zu more coefficients are 0", zeros);
    if (fit->is_tested)
        sf_say(out, SF_PROSE, "Significance: *** under 0.001, ** 0.01, * 0.05, . 0.1");
    free(all);
}

/* The results lack the total weight, and so the residual error of a weighted fit. */
static void show_tests(const sf_printer *out, const sf_record *results, const sf_linear_fit *fit)
{
    const sf_view own = fit->target;
    const double freedom = sf_residual_freedom(fit), f = sf_view_number(own, "f_value"),
                 rows = sf_view_number(fit->whole, "rows_used");
    const p_text p = format_p(sf_view_number(own, "f_p_value"));
    if (!*sf_results_setting(results, "input.weight"))
        sf_say(out, SF_PROSE, "Residual standard error %.6g on %.0f degrees of freedom",
               sf_view_number(own, "rmse") * sqrt(rows / freedom), freedom);
    sf_say(out, SF_PROSE, "R² %.6g, adjusted %.6g", sf_view_number(own, "r2"),
           sf_view_number(own, "adjusted_r2"));
    const double within = sf_view_number(own, "within_r2"),
                 stated = sf_view_number(own, "degrees_of_freedom");
    if (!isnan(within)) sf_say(out, SF_PROSE, "R² within the fixed effects %.6g", within);
    if (!isnan(f) && (fit->has_intercept || !isnan(stated)))
        sf_say(out, SF_PROSE, "F %.6g on %.0f and %.0f degrees of freedom, p %s", f,
               sf_view_number(own, "rank"), isnan(stated) ? freedom : stated, p.text);
    else if (!isnan(f))
        sf_say(out, SF_PROSE, "F %.6g, p %s", f, p.text);
}

static void show_family(const sf_printer *out, const sf_linear_fit *fit)
{
    const sf_view own = fit->target;
    const sf_strings classes = sf_record_texts(own.group, "classes", own.error);
    sf_say(out, SF_PROSE, "Family %s with the link %s, after %.0f iterations; dispersion %.6g",
           fit->family, fit->link, sf_view_number(own, "iterations"),
           sf_view_number(own, "dispersion"));
    if (classes.count == 2 && strcmp(fit->family, "binomial") == 0)
        sf_say(out, SF_PROSE, "It models the probability of %s, against %s", classes.items[1],
               classes.items[0]);
    sf_say(out, SF_PROSE, "Deviance %.8g on %.0f rows; without features %.8g",
           sf_view_number(own, "deviance"), sf_view_number(own, "rows_used"),
           sf_view_number(own, "null_deviance"));
}

/* Says `lead`, and the columns that are named at `names_path` with their `counts_path` in `units`.
 */
static void show_keys(const sf_printer *out, sf_view whole, const char *lead,
                      const char *names_path, const char *counts_path, const char *units)
{
    const sf_strings names = sf_record_texts(whole.group, names_path, whole.error);
    const int64_t *counts = names.count ? sf_view_integers(whole, counts_path, names.count) : NULL;
    if (!counts || whole.error->status) return;
    sf_strings parts = {0};
    for (size_t i = 0; i < names.count; i++)
        sf_strings_take(&parts, sf_format("%s (%" PRId64 " %s)", names.items[i], counts[i], units));
    char *listed = sf_strings_join(&parts, parts.count);
    sf_say(out, SF_PROSE, "%s %s", lead, listed);
    free(listed);
    sf_strings_clear(&parts);
}

static void show_errors_and_effects(const sf_printer *out, sf_view whole)
{
    const double singletons = sf_view_number(whole, "singletons"),
                 zeros = sf_view_number(whole, "rows_of_zero_levels");
    if (sf_record_find(whole.group, "errors") &&
        strcmp(sf_record_text(whole.group, "errors", whole.error), "robust") == 0)
        sf_say(out, SF_PROSE, "Standard errors are robust (HC1)");
    show_keys(out, whole, "Standard errors are clustered by", "cluster", "clusters", "clusters");
    show_keys(out, whole, "Fixed effects:", "absorb", "absorbed_levels", "levels");
    if (singletons > 0) sf_say(out, SF_PROSE, "Singletons that were dropped: %.0f", singletons);
    if (zeros > 0)
        sf_say(out, SF_PROSE, "Rows that were dropped with a level whose targets are all 0: %.0f",
               zeros);
}

static void show_fit(const sf_printer *out, const sf_record *results, const sf_linear_fit *fit)
{
    const sf_view own = fit->target;
    const double penalty = sf_view_number(own, fit->penalty), aic = sf_view_number(own, "aic");
    const char *offset = sf_results_setting(results, "input.offset");
    if (strcmp(fit->penalty, "lambda") == 0)
        sf_say(out, SF_PROSE, "Lambda %g with l1_ratio %g%s", penalty,
               sf_view_number(own, "l1_ratio"),
               penalty > 0 ? "; a penalised fit has no standard errors" : "");
    else if (penalty > 0)
        sf_say(out, SF_PROSE, "Ridge %g; a penalised fit has no standard errors", penalty);
    show_errors_and_effects(out, fit->whole);
    if (*offset) sf_say(out, SF_PROSE, "The offset is %s", offset);
    if (!fit->is_least_squares)
        show_family(out, fit);
    else if (fit->is_tested)
        show_tests(out, results, fit);
    else
        sf_say(out, SF_PROSE, "R² %.6g", sf_view_number(own, "r2"));
    if (!isnan(aic))
        sf_say(out, SF_PROSE, "Log-likelihood %.8g, AIC %.8g",
               sf_view_number(own, "log_likelihood"), aic);
    if (fit->is_least_squares)
        sf_say(out, SF_PROSE, "Training rmse %.6g on %.0f rows", sf_view_number(own, "rmse"),
               sf_view_number(fit->whole, "rows_used"));
}

static void show_validation(const sf_printer *out, const sf_linear_fit *fit)
{
    sf_view scores = fit->target;
    scores.group = sf_record_find(fit->whole.group, "validation");
    for (size_t i = 0; scores.group && scores.group->kind == SF_GROUP && i < scores.group->count;
         i++) {
        const char *metric = scores.group->members[i]->name;
        if (!sf_is_score(scores.group->members[i])) continue;
        char *path = sf_format("constant_%s", metric),
             *rival = sf_format("; a constant has %.6g", sf_view_number(scores, path));
        sf_say(out, SF_PROSE, "Validation %s %.6g on %.0f rows, with %.0f left out%s", metric,
               sf_view_number(scores, metric), sf_view_number(fit->whole, "validation/rows_used"),
               sf_view_number(fit->whole, "validation/rows_dropped"),
               sf_record_find(scores.group, path) ? rival : "");
        free(rival);
        free(path);
    }
}

static void show_accuracy(const sf_printer *out, sf_view own)
{
    const double digits = floor(sf_view_number(own, "digits")), rank = sf_view_number(own, "rank");
    const size_t features = sf_record_texts(own.group, "features", own.error).count;
    if (!isnan(digits))
        sf_say(out, SF_PROSE, "Rank %.0f of %zu, condition %.3g, about %.0f correct digits", rank,
               features, sf_view_number(own, "condition"), digits);
    if (digits < fewest_digits)
        sf_say(out, SF_WARNING, "the coefficients have only about %.0f correct digits", digits);
}

static void add_penalty(sf_text_grid *grid, const double *const *columns, size_t count, size_t row,
                        bool is_chosen)
{
    for (size_t c = 0; c < count; c++) sf_add_figure(grid, columns[c][row]);
    sf_text_grid_add(grid, "%s", is_chosen ? "chosen" : "");
}

/* Of a long path, evenly spaced penalties and the one that was chosen. */
static void show_path(const sf_printer *out, const sf_linear_fit *fit)
{
    const sf_linear_path path = sf_linear_path_of(fit);
    if (path.count < 2 || fit->whole.error->status) return;
    char *training = sf_format("training %s", path.training_metric),
         *score = sf_format("%s %s", path.criterion, path.metric);
    const char *titles[] = {fit->penalty, "degrees of freedom", training, score, "std. error"};
    const double *all[] = {path.penalties, path.freedoms, path.training, path.scores, path.errors};
    const double *columns[SF_COUNT(all)];
    size_t count = 0;
    sf_text_grid grid = sf_text_grid_create(0, 0);
    for (size_t c = 0; c < SF_COUNT(all); c++) {
        if (all[c]) sf_text_grid_add(&grid, "%s", titles[c]);
        if (all[c]) columns[count++] = all[c];
    }
    sf_text_grid_add(&grid, "%s", "");
    grid.columns = count + 1;
    grid.ends_in_text = true;
    const size_t stride = (path.count + MOST_PENALTIES - 1) / MOST_PENALTIES;
    for (size_t i = 0; i < path.count; i++)
        if (i % stride == 0 || path.penalties[i] == path.chosen)
            add_penalty(&grid, columns, count, i, path.penalties[i] == path.chosen);
    sf_say(out, SF_CAPTION, "%s path", path.title);
    out->grid(out->context, &grid);
    if (stride > 1)
        sf_say(out, SF_PROSE, "'shardfit show --csv linear/path' writes all %zu penalties",
               path.count);
    free(score);
    free(training);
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
    const size_t count = sf_linear_fit_count(results, error);
    for (size_t i = 0; !error->status && i < count; i++) {
        const sf_linear_fit fit = sf_linear_fit_at(results, i, error);
        show_coefficients(out, &fit);
        if (fit.target.count == 1 && i + 1 < count) continue; /* the classes are one fit */
        show_fit(out, results, &fit);
        show_validation(out, &fit);
        show_accuracy(out, fit.target);
        show_path(out, &fit);
    }
    const sf_view cv = sf_view_of(results, "linear/cv", error);
    const sf_record *scores = sf_record_find(whole.group, "path/score");
    sf_show_folds(out, cv);
    if (scores && scores->rank > 0 && scores->shape[scores->rank - 1] > 1 &&
        (cv.group || sf_record_find(whole.group, "validation")))
        sf_show_chooser(out, cv.group ? "folds" : "validation rows", "penalty");
    sf_show_calibration(out, whole);
    show_gaps(out, results, error);
    sf_warn_of_dropped(out, whole,
                       sf_record_find(whole.group, "cluster")
                           ? "; a cluster counts as a feature here"
                           : "; such rows are predicted as NaN");
    sf_warn_of_names(out, whole, "dependent", "these columns are constant or depend on each other");
    sf_warn_of_names(out, whole, "explained", "the fixed effects explain these columns entirely");
}
