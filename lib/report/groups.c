/* Each column or coefficient across the groups: as a heat map over two keys, as a line along one
 * key of numbers, and as a box for each of a few groups. */
#include "report/plots.h"

#include <stdlib.h>

#include "core/memory.h"
#include "report/heat_map.h"
#include "show/tidy/key_grid.h"
#include "show/tidy/results.h"

enum { MOST_SUBJECTS = 8, MOST_BOXES = 30, MOST_BOXES_BESIDE_MORE = 16, MOST_POINTS = 400 };

/* The parts of a box, from left to right. */
enum { LEAST, LOW, MIDDLE, HIGH, GREATEST, MARKS };

/* One thing that every group has, such as the median of a column with its spread. */
typedef struct {
    const sf_tidy *table;
    char *title, *middle, *band, *whiskers; /* the last two may be null */
    struct {
        const sf_tidy_column *column; /* or null */
        sf_places places;
    } marks[MARKS];
    const sf_tidy_column *deviation; /* about the middle, in the place of LOW and HIGH */
    sf_error *error;
} subject;

typedef struct {
    FILE *page;
    const sf_tidy *groups; /* the keys, and then the rows */
    sf_key_grid grid;
    sf_error *error;
} plotter;

/* Fetches one group's value alone, unless it is in memory. */
static double number_at(const subject *self, const sf_tidy_column *column, const sf_places *places)
{
    if (column) sf_tidy_fetch_column(column, places->at[0], 1, self->error);
    return sf_tidy_number(self->table, column, places);
}

static double mark_of(const subject *self, size_t mark, size_t group)
{
    const bool is_deviated = self->deviation && (mark == LOW || mark == HIGH);
    const size_t own = is_deviated ? MIDDLE : mark;
    sf_places places = self->marks[own].places;
    places.at[0] = group;
    const double value = number_at(self, self->marks[own].column, &places);
    if (!is_deviated) return value;
    return value + (mark == LOW ? -1 : 1) * number_at(self, self->deviation, &places);
}

static char *key_of(const plotter *self, size_t key, size_t group)
{
    return sf_tidy_label(self->groups, &self->groups->columns[key], &(sf_places){{group}});
}

/* An sf_place_namer. */
static char *name_place(const void *context, size_t side, size_t place)
{
    const plotter *self = context;
    return key_of(self, side, self->grid.keys[side].groups[place]);
}

static void plot_map(const plotter *self, const subject *what)
{
    sf_heat_side sides[2];
    for (size_t k = 0; k < 2; k++)
        sides[k] = (sf_heat_side){self->groups->columns[k].name, self->grid.keys[k].count,
                                  self->grid.keys[k].is_number};
    sf_heat_map *map = sf_heat_map_create(sides[0], sides[1]);
    const size_t groups = self->groups->extents.at[0];
    const sf_tidy_column *middles = what->marks[MIDDLE].column;
    if (middles) sf_tidy_fetch_column(middles, 0, groups, self->error);
    for (size_t g = 0; g < groups; g++)
        sf_heat_map_add(map, self->grid.places[2 * g], self->grid.places[2 * g + 1],
                        mark_of(what, MIDDLE, g));
    char *about = sf_format("The colour is %s. A blank has no value.", what->middle);
    sf_page_figure(self->page, "%s", what->title);
    sf_heat_map_finish(self->page, map, name_place, self, about);
    free(about);
}

/* A key that is a time has dates in the place of round numbers. */
static void draw_key_axis(const plotter *self, const sf_axis *x, const sf_axis *y, size_t last)
{
    const sf_tidy_column *key = &self->groups->columns[0];
    if (!key->time.seconds) sf_chart_x_ticks(self->page, x, y->start, y->start);
    for (size_t end = 0; key->time.seconds && end < 2; end++) {
        char *date = key_of(self, 0, end ? last : 0);
        sf_chart_text(self->page, end ? "end" : "", end ? x->end : x->start, y->start + 11,
                      SF_WIDE / 3.0, date);
        free(date);
    }
    sf_chart_text(self->page, "middle", (x->start + x->end) / 2, y->start + 27, SF_WIDE / 2.0,
                  key->name);
}

static void plot_line(const plotter *self, const subject *what)
{
    const size_t groups = self->groups->extents.at[0], stride = groups / MOST_POINTS + 1;
    double keys[MOST_POINTS] = {0}, values[MARKS][MOST_POINTS] = {{0}};
    sf_axis x = sf_axis_between(62, SF_WIDE - 24), y = sf_axis_between(225, 10);
    size_t count = 0, last = 0;
    x.whole = true;
    for (size_t g = 0; g < groups; g += stride) {
        keys[count] = sf_tidy_number(self->groups, &self->groups->columns[0], &(sf_places){{g}});
        if (!isfinite(keys[count])) continue;
        x.whole = x.whole && keys[count] == floor(keys[count]);
        sf_axis_include(&x, keys[count]);
        for (size_t mark = LOW; mark <= HIGH; mark++)
            sf_axis_include(&y, values[mark][count] = mark_of(what, mark, g));
        last = g;
        count++;
    }
    sf_page_figure(self->page, "%s", what->title);
    sf_chart_begin(self->page, SF_WIDE, 262, "Line along the key");
    sf_chart_y_ticks(self->page, &y, &x);
    draw_key_axis(self, &x, &y, last);
    sf_chart_band(self->page, 0, &x, &y, keys, values[LOW], values[HIGH], count);
    sf_chart_line(self->page, 0, &x, &y, keys, values[MIDDLE], count);
    sf_chart_end(self->page);
    char *thinned = sf_format(" It has %zu of the %zu groups.", count, groups);
    sf_page_figure_end(self->page, "The line is %s%s%s.%s", what->middle,
                       what->band ? ", and the band " : "", what->band ? what->band : "",
                       count < groups ? thinned : "");
    free(thinned);
}

/* The groups with the most rows, in the order of their keys. Returns how many. */
static size_t choose_groups(const plotter *self, size_t chosen[MOST_BOXES])
{
    const sf_record *rows = sf_tidy_find(self->groups, "rows")->values.array;
    const size_t count = sf_greatest_counts(rows->integers, rows->count, chosen, MOST_BOXES);
    for (size_t i = 1; i < count; i++)
        for (size_t k = i; k > 0 && chosen[k] < chosen[k - 1]; k--) {
            const size_t later = chosen[k - 1];
            chosen[k - 1] = chosen[k];
            chosen[k] = later;
        }
    return count;
}

static char *name_group(const plotter *self, size_t group)
{
    sf_strings keys = {0};
    for (size_t k = 0; k < self->grid.key_count; k++)
        sf_strings_take(&keys, key_of(self, k, group));
    char *name = sf_strings_join(&keys, SIZE_MAX);
    sf_strings_clear(&keys);
    return name;
}

static void draw_box(FILE *page, const sf_axis *x, const double marks[MARKS], double y)
{
    double places[MARKS];
    for (size_t mark = 0; mark < MARKS; mark++) places[mark] = sf_axis_place(x, marks[mark]);
    if (!isnan(marks[LEAST]) && !isnan(marks[GREATEST]))
        sf_chart_rule(page, "line c0", places[LEAST], y, places[GREATEST], y);
    if (!isnan(marks[LOW]) && !isnan(marks[HIGH]))
        sf_chart_box(page, "bar c0", places[LOW], y - SF_ROW / 3.0, places[HIGH], y + SF_ROW / 3.0);
    if (isfinite(marks[MIDDLE])) sf_chart_dot(page, "c1", places[MIDDLE], y);
}

static void plot_boxes(const plotter *self, const subject *what)
{
    size_t chosen[MOST_BOXES] = {0};
    const size_t count = choose_groups(self, chosen), groups = self->groups->extents.at[0];
    sf_strings names = {0};
    for (size_t i = 0; i < count; i++) sf_strings_take(&names, name_group(self, chosen[i]));
    const double room = sf_chart_room(&names, 170), bottom = 4 + (double)count * SF_ROW;
    double marks[MOST_BOXES][MARKS] = {{0}};
    sf_axis x = sf_axis_between(room + 14, SF_WIDE - 20);
    for (size_t i = 0; i < count; i++)
        for (size_t mark = 0; mark < MARKS; mark++)
            sf_axis_include(&x, marks[i][mark] = mark_of(what, mark, chosen[i]));

    sf_page_figure(self->page, "%s", what->title);
    sf_chart_begin(self->page, SF_WIDE, bottom + 22, "Box plot of the groups");
    sf_chart_x_ticks(self->page, &x, 4, bottom);
    for (size_t i = 0; i < count; i++) {
        const double y = 4 + ((double)i + 0.5) * SF_ROW;
        sf_chart_text(self->page, "name end", room + 2, y, room, names.items[i]);
        draw_box(self->page, &x, marks[i], y);
    }
    sf_chart_end(self->page);
    char *note = sf_format(" These are the largest %zu of %zu groups.", count, groups);
    sf_page_figure_end(self->page, "The dot is %s%s%s%s%s.%s", what->middle,
                       what->band ? "; the box, " : "", what->band ? what->band : "",
                       what->whiskers ? "; the line, " : "", what->whiskers ? what->whiskers : "",
                       count < groups ? note : "");
    free(note);
    sf_strings_clear(&names);
}

/* Frees the subject's texts. */
static void plot_subject(const plotter *self, subject what)
{
    const size_t groups = self->groups->extents.at[0];
    const bool has_map = self->grid.key_count == 2,
               has_line = self->grid.key_count == 1 && self->grid.keys[0].is_number && groups > 2;
    what.error = self->error;
    if (has_map) plot_map(self, &what);
    if (has_line) plot_line(self, &what);
    if (!(has_map || has_line) || (what.whiskers && groups <= MOST_BOXES_BESIDE_MORE))
        plot_boxes(self, &what);
    free(what.title);
    free(what.middle);
    free(what.band);
    free(what.whiskers);
}

/* The subjects of one table. Returns whether there is one at `index`. */
typedef bool subject_maker(const sf_tidy *table, size_t index, subject *made);

static char *label_at(const sf_tidy *table, size_t axis, const sf_places *places)
{
    return sf_tidy_label(table, sf_tidy_labels_of(table, axis), places);
}

/* `measures` is [MARKS], with null for a mark that it lacks. */
static subject subject_of(const sf_tidy *table, const char *const *measures, sf_places places)
{
    subject made = {.table = table};
    for (size_t mark = 0; mark < MARKS; mark++) {
        made.marks[mark].column = measures[mark] ? sf_tidy_find(table, measures[mark]) : NULL;
        made.marks[mark].places = places;
    }
    return made;
}

static bool make_mean(const sf_tidy *table, size_t index, subject *made)
{
    const sf_places places = {{0, index}};
    if (index >= table->extents.at[1]) return false;
    *made = subject_of(table, (const char *[]){"min", NULL, "mean", NULL, "max"}, places);
    made->deviation = sf_tidy_find(table, "std");
    made->title = label_at(table, 1, &places);
    made->middle = sf_text_copy("the mean");
    made->band = sf_text_copy("one standard deviation about it");
    made->whiskers = sf_text_copy("the least to the greatest value");
    return true;
}

/* Each mark takes the probability that is nearest to its usual one. */
static bool make_median(const sf_tidy *table, size_t index, subject *made)
{
    static const char *const measures[] = {"quantile", "quantile", "quantile", "quantile",
                                           "quantile"};
    if (index >= table->extents.at[1]) return false;
    *made = subject_of(table, measures, (sf_places){{0, index}});
    double percents[MARKS] = {0};
    for (size_t mark = 0; mark < MARKS; mark++) {
        const double usual = 25.0 * (double)mark;
        for (size_t q = 0; q < table->extents.at[2]; q++) {
            const double percent =
                100 * sf_tidy_number(table, sf_tidy_labels_of(table, 2), &(sf_places){{0, 0, q}});
            if (q > 0 && !(fabs(percent - usual) < fabs(percents[mark] - usual))) continue;
            percents[mark] = percent;
            made->marks[mark].places.at[2] = q;
        }
    }
    made->title = label_at(table, 1, &made->marks[MIDDLE].places);
    made->middle = sf_format("the %g%% quantile", percents[MIDDLE]);
    if (percents[LOW] < percents[HIGH])
        made->band = sf_format("%g%% to %g%%", percents[LOW], percents[HIGH]);
    if (percents[LEAST] < percents[GREATEST])
        made->whiskers = sf_format("%g%% to %g%%", percents[LEAST], percents[GREATEST]);
    return true;
}

/* The intercept comes last, since slopes say more. */
static bool make_coefficient(const sf_tidy *table, size_t index, subject *made)
{
    static const char *const measures[] = {NULL, "confidence_low", "coefficient", "confidence_high",
                                           NULL};
    const size_t features = table->extents.at[2];
    const sf_tidy_column *estimates = sf_tidy_find(table, "coefficient");
    const bool has_intercept = estimates && estimates->intercepts.array;
    if (index >= table->extents.at[1] * features) return false;
    const sf_places places = {{0, index / features, (index + has_intercept) % features}};
    *made = subject_of(table, measures, places);
    char *target = label_at(table, 1, &places), *feature = label_at(table, 2, &places);
    made->title = sf_format("The coefficient of %s for %s", feature, target);
    made->middle = sf_text_copy("the estimate");
    if (made->marks[LOW].column) made->band = sf_text_copy("its 95% confidence interval");
    free(feature);
    free(target);
    return true;
}

/* Each pair stands once. */
static bool make_correlation(const sf_tidy *table, size_t index, subject *made)
{
    sf_places places = {{0, index, 1}};
    for (; places.at[1] >= places.at[2]; places.at[2]++) places.at[1] -= places.at[2];
    if (places.at[2] >= table->extents.at[2]) return false;
    *made = subject_of(table, (const char *[]){NULL, NULL, "correlation", NULL, NULL}, places);
    char *first = label_at(table, 1, &places), *second = label_at(table, 2, &places);
    made->title = sf_format("%s with %s", first, second);
    made->middle = sf_text_copy("the correlation");
    free(second);
    free(first);
    return true;
}

/* Returns whether it left some subjects out. */
static bool plot_table(const plotter *self, const sf_tidy *table, subject_maker *make)
{
    subject what;
    size_t index = 0;
    for (; index < MOST_SUBJECTS && make(table, index, &what); index++) plot_subject(self, what);
    return index == MOST_SUBJECTS;
}

void sf_plot_groups(FILE *page, const sf_record *results, sf_error *error)
{
    static const struct {
        const char *path;
        subject_maker *make;
    } tables[] = {{"groups/quantiles", make_median},
                  {"groups/stats", make_mean},
                  {"groups/linear", make_coefficient},
                  {"groups/covariance", make_correlation}};
    sf_tidy groups;
    plotter self = {.page = page, .groups = &groups, .error = error};
    if (sf_tidy_of_results(results, "groups", &groups, error) == SF_OK)
        sf_key_grid_load(results, &self.grid, error);
    bool is_cut = false;
    fputs("<div class=\"plots\">\n", page);
    for (size_t i = 0; !error->status && i < SF_COUNT(tables); i++) {
        if (!sf_record_find(results, tables[i].path)) continue;
        sf_tidy table;
        if (!sf_tidy_of_results(results, tables[i].path, &table, error) && sf_tidy_rows(&table))
            is_cut = plot_table(&self, &table, tables[i].make) || is_cut;
        sf_tidy_clear(&table);
    }
    fputs("</div>\n", page);
    if (is_cut) fprintf(page, "<p>Only the first %d of each kind are drawn.</p>\n", MOST_SUBJECTS);
    sf_key_grid_clear(&self.grid);
    sf_tidy_clear(&groups);
}
