/* A model's scores on rows that it was not fitted to. */
#include "show/show.h"

#include "show/fits.h"

void sf_show_folds(const sf_printer *out, sf_view cv)
{
    if (!cv.group || cv.group->kind != SF_GROUP) return;
    sf_text_grid grid = sf_text_grid_create(4, 1);
    sf_text_grid_add_all(&grid, "metric, folds, mean, std. error");
    for (size_t i = 0; i < cv.group->count; i++) {
        const char *metric = cv.group->members[i]->name;
        if (!sf_is_score(cv.group->members[i])) continue;
        const sf_fold_scores scores = sf_fold_scores_of(cv, metric);
        sf_text_grid_add(&grid, "%s", metric);
        sf_text_grid_add(&grid, "%zu", scores.count);
        sf_add_figure(&grid, scores.mean);
        sf_add_figure(&grid, scores.error);
    }
    sf_say(out, SF_CAPTION, "Cross-validation");
    out->grid(out->context, &grid);
}

void sf_show_chooser(const sf_printer *out, const char *rows, const char *what)
{
    if (what)
        sf_say(out, SF_PROSE, "The %s also chose the %s, so expect worse scores on new rows", rows,
               what);
}

void sf_show_calibration(const sf_printer *out, sf_view model)
{
    if (sf_record_find(model.group, "conformal"))
        sf_say(out, SF_PROSE, "Intervals from predict --interval rest on %.0f held-out rows",
               sf_view_number(model, "conformal/rows"));
}
