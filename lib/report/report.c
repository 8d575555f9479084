#include "report/report.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "report/plots.h"
#include "report/sample.h"
#include "show/fits.h"
#include "show/show.h"
#include "store/disk/claim.h"
#include "store/disk/endings.h"
#include "store/disk/files.h"

enum { MOST_PHASES = 20, MOST_GROUPS = 3, MOST_HEADLINE_TARGETS = 2 };

static void plot_time(FILE *page, const sf_record *results, sf_error *error)
{
    const sf_view phases = sf_view_of(results, "run/phases", error);
    if (!phases.group) return;
    const sf_strings names = sf_record_texts(phases.group, "names", error);
    const double *seconds = sf_view_doubles(phases, "seconds", names.count);
    if (error->status || names.count == 0) return;
    fputs("<div class=\"plots\">\n", page);
    sf_page_figure(page, "Where the time went");
    if (names.count > MOST_PHASES) {
        sf_plot_greatest(page, SF_WIDE, &names, seconds, MOST_PHASES, " s", "Seconds by phase");
        sf_page_figure_end(page, "The longest %d of %zu phases.", MOST_PHASES, names.count);
    } else {
        sf_chart_bars(page, SF_WIDE, &names, seconds, " s", "Seconds by phase");
        sf_page_figure_end(page, "The phases of the last attempt, on rank 0.");
    }
    fputs("</div>\n", page);
}

static void show_run(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_view run = sf_view_of(results, "run", error);
    const sf_strings settings = sf_record_texts(run.group, "settings", error);
    sf_say(out, SF_PROSE,
           "Hosts: %.0f. Ranks: %.0f. Threads of rank 0: %.0f. Kernels: %s. Restarts: %.0f.",
           sf_view_number(run, "hosts"), sf_view_number(run, "ranks"),
           sf_view_number(run, "threads"), sf_record_text(run.group, "kernels", error),
           sf_view_number(run, "restarts"));
    sf_text_grid grid = sf_text_grid_create(2, 2);
    sf_text_grid_add_all(&grid, "setting, value");
    for (size_t i = 0; i < settings.count; i++) {
        const char *text = settings.items[i], *sign = strchr(text, '=');
        if (!sign || !sign[1]) continue;
        sf_text_grid_add(&grid, "%.*s", (int)(sign - text), text);
        sf_text_grid_add(&grid, "%s", sign + 1);
    }
    out->grid(out->context, &grid);
}

/* It is on the page if the results have any of its groups. */
typedef struct {
    const char *id, *title;
    sf_plotter *plot; /* without one, the tables are not folded away */
    struct {
        const char *group;
        sf_section_printer *print;
    } tables[MOST_GROUPS];
} section;

static const section sections[] = {
    {"trees",
     "Boosted trees",
     sf_plot_trees,
     {{"trees", sf_show_trees}, {"search", sf_show_search}}},
    {"linear", "Linear model", sf_plot_linear, {{"linear", sf_show_linear}}},
    {"groups", "Groups", sf_plot_groups, {{"groups", sf_show_groups}}},
    {"histograms", "Histograms", sf_plot_histograms, {{"histograms", sf_show_histograms}}},
    {"distributions",
     "Distributions",
     sf_plot_distributions,
     {{"stats", sf_show_stats},
      {"level_counts", sf_show_level_counts},
      {"quantiles", sf_show_quantiles}}},
    {"covariance", "Covariance", sf_plot_covariance, {{"covariance", sf_show_covariance}}},
    {"expressions", "Derived columns and conditions", NULL, {{"expressions", sf_show_expressions}}},
    {"run", "The run", plot_time, {{"run", show_run}}},
};

static bool has_table(const section *part, size_t index, const sf_record *results)
{
    return part->tables[index].group && sf_record_find(results, part->tables[index].group);
}

static bool has_section(const section *part, const sf_record *results)
{
    for (size_t i = 0; i < MOST_GROUPS; i++)
        if (has_table(part, i, results)) return true;
    return false;
}

/* Tables are folded away, so their warnings go to the top of the page. */
typedef struct {
    FILE *top, *body;
} streams;

static void put_line(void *context, sf_tone tone, const char *text)
{
    const streams *to = context;
    FILE *page = tone == SF_WARNING ? to->top : to->body;
    fputs(tone == SF_WARNING   ? "<p class=\"warning\">Warning: "
          : tone == SF_CAPTION ? "<h4>"
                               : "<p>",
          page);
    sf_page_text(page, "%s", text);
    fputs(tone == SF_CAPTION ? "</h4>\n" : "</p>\n", page);
}

static void put_grid(void *context, sf_text_grid *grid)
{
    sf_page_table(((const streams *)context)->body, grid);
}

static void write_section(streams *to, const section *part, const sf_record *results,
                          sf_error *error)
{
    fprintf(to->body, "<section id=\"%s\">\n<h2>%s</h2>\n", part->id, part->title);
    if (part->plot) part->plot(to->body, results, error);
    fprintf(to->body, "<details%s><summary>Tables</summary>\n", part->plot ? "" : " open");
    for (size_t i = 0; !error->status && i < MOST_GROUPS; i++)
        if (has_table(part, i, results))
            part->tables[i].print(&(sf_printer){put_line, put_grid, to}, results, error);
    fputs("</details>\n</section>\n", to->body);
}

/* Frees `label`. */
static void put_headline(FILE *page, char *label, const char *format, double value)
{
    if (!isnan(value)) {
        fputs("<div><dt>", page);
        sf_page_label(page, label, 60);
        fputs("</dt><dd>", page);
        fprintf(page, format, value);
        fputs("</dd></div>\n", page);
    }
    free(label);
}

static void put_linear_scores(FILE *page, const sf_linear_fit *fit)
{
    const char *name = fit->target.count > 1 ? fit->name : "Linear",
               *metric = fit->is_least_squares ? "rmse" : "deviance";
    const sf_view folds = sf_view_of(fit->whole.group, "cv", fit->whole.error);
    sf_view scores = fit->target;
    const bool held_out = sf_record_find(scores.group, "validation");
    if (held_out) scores.group = sf_record_find(scores.group, "validation");
    /* The training deviance is a sum over the rows, and the other scores are means. */
    const char *use = held_out                ? "validation"
                      : fit->is_least_squares ? "training"
                                              : "total training";
    put_headline(page, sf_format("%s, %s %s", name, use, metric), "%.5g",
                 sf_view_number(scores, metric));
    if (folds.group)
        put_headline(page, sf_format("%s, cross-validated %s", name, metric), "%.5g",
                     sf_fold_scores_of(folds, metric).mean);
    put_headline(page, sf_format("%s, training R²", name), "%.4f",
                 sf_view_number(fit->target, "r2"));
}

static void put_scores(FILE *page, const sf_record *results, sf_error *error)
{
    const sf_record *linear = sf_record_find(results, "linear"),
                    *trees = sf_record_find(results, "trees");
    if (trees) {
        const char *use = sf_record_find(trees, "validation") ? "validation" : "training",
                   *metric = sf_record_text(trees, "metric", error);
        put_headline(page, sf_format("Trees, %s %s", use, metric), "%.5g",
                     sf_view_number(sf_view_of(trees, use, error), metric));
        if (sf_record_find(trees, "cv"))
            put_headline(page, sf_format("Trees, cross-validated %s", metric), "%.5g",
                         sf_fold_scores_of(sf_view_of(trees, "cv", error), metric).mean);
    }
    const size_t count = linear ? sf_linear_fit_count(results, error) : 0;
    for (size_t i = 0; i < sf_min(count, MOST_HEADLINE_TARGETS); i++) {
        const sf_linear_fit fit = sf_linear_fit_at(results, i, error);
        if (i < fit.target.count) put_linear_scores(page, &fit);
    }
}

static void write_header(streams *to, const sf_record *results, const char *source, sf_error *error)
{
    FILE *page = to->top;
    const char *target = sf_results_setting(results, "input.target"),
               *title = *basename(source) ? basename(source) : source;
    sf_page_begin(page, title);
    fputs("<header>\n<h1>", page);
    sf_page_text(page, "%s", title);
    fputs("</h1>\n<p>", page);
    if (*target) sf_page_text(page, "Target: %s · ", target);
    sf_page_text(page, "shardfit %s · %s", sf_record_text(results, "run/version", error),
                 sf_record_text(results, "run/started", error));
    fputs("</p>\n<nav>", page);
    for (const section *part = sections; part < sections + SF_COUNT(sections); part++)
        if (has_section(part, results))
            fprintf(page, "<a href=\"#%s\">%s</a>", part->id, part->title);
    fputs("</nav>\n<dl>\n", page);
    put_headline(page, sf_text_copy("Input rows"), "%.0f", (double)sf_results_rows(results));
    put_scores(page, results, error);
    put_headline(page, sf_text_copy("Time of the last attempt"), "%.1f s",
                 sf_view_number(sf_view_of(results, "run", error), "seconds"));
    fputs("</dl>\n", page);
    const sf_printer out = {put_line, put_grid, &(streams){page, page}};
    if (sf_record_find(results, "rows")) sf_show_rows(&out, results, error);
    if (sf_record_find(results, "unfinished"))
        sf_say(&out, SF_WARNING, "the job is unfinished. At its last checkpoint: %s",
               sf_record_text(results, "unfinished", error));
}

/* For the caller to free. */
static char *compose(const sf_record *results, const char *source, size_t *bytes, sf_error *error)
{
    char *page = NULL, *body = NULL;
    size_t body_bytes;
    streams to = {sf_allocated(open_memstream(&page, bytes)),
                  sf_allocated(open_memstream(&body, &body_bytes))};
    write_header(&to, results, source, error);
    for (size_t i = 0; !error->status && i < SF_COUNT(sections); i++)
        if (has_section(&sections[i], results)) write_section(&to, &sections[i], results, error);
    body = sf_allocated(fclose(to.body) ? NULL : body);
    fprintf(to.top, "</header>\n<main>\n%s</main>\n</body>\n</html>\n", body);
    free(body);
    sf_error_locate(error, "%s", source);
    return sf_allocated(fclose(to.top) ? NULL : page);
}

static bool may_replace(const char *path)
{
    struct stat status;
    if (stat(path, &status)) return true;
    FILE *file = S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file) return false;
    char start[64] = "";
    const size_t bytes = fread(start, 1, strlen(sf_page_opening), file);
    fclose(file);
    return status.st_size == 0 || (bytes > 0 && strcmp(start, sf_page_opening) == 0);
}

sf_status sf_report_write(const char *source, const char *output, sf_error *error)
{
    if (sf_paths_are_same(source, output))
        return sf_fail(error, SF_INVALID, "the output %s is the input; choose another path",
                       output);
    if (!may_replace(output))
        return sf_fail(error, SF_INVALID,
                       "the output %s exists and is not a shardfit report; move it away, or choose "
                       "another path",
                       output);
    if (sf_ending_check(output, SF_HTML, error)) return error->status;
    sf_record *results;
    if (sf_results_read(source, false, &results, error) == SF_OK &&
        sf_sample_sum_up_rows(results, error))
        sf_error_locate(error, "%s", source);
    if (!error->status) {
        size_t bytes;
        char *page = compose(results, source, &bytes, error);
        if (!error->status) sf_claim_and_write(output, page, bytes, error);
        free(page);
    }
    sf_record_destroy(results);
    return error->status;
}
