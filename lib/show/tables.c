#include "show/show.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"

void sf_say(const sf_printer *out, sf_tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    text = sf_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    va_end(arguments);
    out->line(out->context, tone, text);
    free(text);
}

void sf_warn_of_names(const sf_printer *out, sf_view view, const char *path, const char *what)
{
    enum { MOST_NAMES = 12 };
    const sf_strings names = sf_record_texts(view.group, path, view.error);
    char *listed = sf_strings_join(&names, MOST_NAMES);
    if (names.count) sf_say(out, SF_WARNING, "%s: %s", what, listed);
    free(listed);
}

void sf_warn_of_dropped(const sf_printer *out, sf_view view, const char *consequence)
{
    const double dropped = sf_view_number(view, "rows_dropped"),
                 share = dropped / (dropped + sf_view_number(view, "rows_used"));
    if (share > 0.01)
        sf_say(out, SF_WARNING, "%.0f rows (%.1f%%) lack a feature and were dropped%s", dropped,
               100 * share, consequence);
}

void sf_add_figure(sf_text_grid *grid, double value)
{
    if (isnan(value))
        sf_text_grid_add(grid, "-");
    else
        sf_text_grid_add(grid, "%.6g", value);
}

/* The context says whether anything stands under the section's title yet. */
static void print_line(void *context, sf_tone tone, const char *text)
{
    bool *begun = context;
    if (tone == SF_CAPTION && *begun) putchar('\n');
    sf_print_line("%s%s%s", tone == SF_WARNING ? "Warning: " : "", text,
                  tone == SF_CAPTION ? ":" : "");
    *begun = true;
}

static void print_grid(void *context, sf_text_grid *grid)
{
    sf_text_grid_print(grid);
    *(bool *)context = true;
}

static sf_status show_results(const sf_record *results, sf_error *error)
{
    static const struct {
        const char *group, *title;
        sf_section_printer *print;
    } sections[] = {
        {"expressions", "Derived columns and conditions", sf_show_expressions},
        {"stats", "Statistics", sf_show_stats},
        {"level_counts", "Levels", sf_show_level_counts},
        {"quantiles", "Quantiles", sf_show_quantiles},
        {"covariance", "Covariance", sf_show_covariance},
        {"histograms", "Histograms", sf_show_histograms},
        {"groups", "Groups", sf_show_groups},
        {"rows", "Rows", sf_show_rows},
        {"linear", "Linear model", sf_show_linear},
        {"search", "Search", sf_show_search},
        {"trees", "Boosted trees", sf_show_trees},
    };
    const char *gap = "";
    if (sf_record_find(results, "unfinished")) {
        sf_print_line("The job is unfinished. At its last checkpoint: %s",
                      sf_record_text(results, "unfinished", error));
        gap = "\n";
    }
    for (size_t i = 0; !error->status && i < SF_COUNT(sections); i++) {
        if (!sf_record_find(results, sections[i].group)) continue;
        printf("%s== %s ==\n", gap, sections[i].title);
        sections[i].print(&(sf_printer){print_line, print_grid, &(bool){false}}, results, error);
        gap = "\n";
    }
    return error->status;
}

sf_status sf_show_file(const char *file, sf_error *error)
{
    sf_record *record;
    bool has_predictions;
    if (sf_shown_file_open(file, false, &record, &has_predictions, error) == SF_OK) {
        if (has_predictions)
            sf_show_predictions(&(sf_printer){print_line, print_grid, &(bool){false}}, record,
                                error);
        else
            show_results(record, error);
        sf_error_locate(error, "%s", file);
    }
    sf_record_destroy(record);
    return error->status;
}
