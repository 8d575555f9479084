/* Results as tables for people, or as JSON. Nothing here is collective. */
#ifndef SF_SHOW_SHOW_H
#define SF_SHOW_SHOW_H

#include "core/grid.h"
#include "show/results.h"

typedef enum { SF_PROSE, SF_CAPTION, SF_WARNING } sf_tone;

/* Where tables and the lines between them go: to the terminal, or to a page. */
typedef struct {
    void (*line)(void *context, sf_tone tone, const char *text);
    void (*grid)(void *context, sf_text_grid *grid); /* frees the cells; the first row is names */
    void *context;
} sf_printer;

void sf_say(const sf_printer *out, sf_tone tone, const char *format, ...) SF_PRINTF(3, 4);

/* Warns of the names at `path`, if there are any. */
void sf_warn_of_names(const sf_printer *out, sf_view view, const char *path, const char *what);

/* Warns if a group's `rows_dropped` are over 1% of its rows. */
void sf_warn_of_dropped(const sf_printer *out, sf_view view, const char *consequence);

/* Six digits, or "-" for NaN. */
void sf_add_figure(sf_text_grid *grid, double value);

/* The scores of a group such as /linear/cv, which may be absent. */
void sf_show_folds(const sf_printer *out, sf_view cv);

/* Says that the rows of a score, such as "folds", also chose `what`; if that is null, nothing. */
void sf_show_chooser(const sf_printer *out, const char *rows, const char *what);

/* Says whether the `model` can give intervals. */
void sf_show_calibration(const sf_printer *out, sf_view model);

/* Each of these prints one group of the results, which must be there. */
typedef void sf_section_printer(const sf_printer *out, const sf_record *results, sf_error *error);
sf_section_printer sf_show_stats, sf_show_level_counts, sf_show_quantiles, sf_show_covariance,
    sf_show_expressions, sf_show_rows, sf_show_linear, sf_show_trees, sf_show_groups,
    sf_show_histograms, sf_show_search;

/* The same for a whole file of predictions. */
sf_section_printer sf_show_predictions;

/* The rest print on standard output. */

/* Every section of results, of a checkpoint folder, or of predictions. */
sf_status sf_show_file(const char *file, sf_error *error);

/* The tidy table at `path` in such a file. */
sf_status sf_show_csv(const char *file, const char *path, sf_error *error);

/* An object with the groups and datasets; for several files, an array of them. Numbers that are not
 * finite are null. */
sf_status sf_show_json(sf_record *const *results, char *const *paths, size_t count,
                       sf_error *error);

/* Reads the files one at a time, and prints a row for each. */
sf_status sf_show_scoreboard(const sf_strings *paths, sf_error *error);

#endif
