/* A row for each of several results: the settings by which they differ, and their scores. */
#include "show/show.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/dictionary.h"
#include "core/memory.h"
#include "show/basis.h"
#include "show/comparison.h"
#include "show/fits.h"

typedef struct {
    char *setting; /* null for a score, or for a file that lacks it */
    double score;
    sf_basis basis; /* of a validation score */
} cell;

/* Columns are named "UPPER.LOWER", for the two lines of their heading. */
typedef struct {
    size_t files, current;
    sf_dictionary names;
    cell **columns; /* [names.count][files] */
} board;

/* Frees `name`. */
static cell *cell_at(board *self, char *name)
{
    const size_t count = self->names.count,
                 column = sf_dictionary_add(&self->names, sf_word_of_text(name));
    free(name);
    if (column == count) {
        self->columns = sf_grow(self->columns, count, sizeof(cell *));
        self->columns[column] = sf_alloc(self->files, sizeof(cell));
        for (size_t i = 0; i < self->files; i++) self->columns[column][i].score = NAN;
    }
    return &self->columns[column][self->current];
}

/* Takes over both. */
static void put_setting(board *self, char *name, char *value)
{
    cell *place = cell_at(self, name);
    free(place->setting);
    place->setting = value;
}

/* Takes over `name`. */
static void put_score(board *self, char *name, double score, sf_basis basis)
{
    *cell_at(self, name) = (cell){.score = score, .basis = basis};
}

/* Each is SECTION.KEY=VALUE. */
static void note_assignments(board *self, const sf_strings *assignments)
{
    for (size_t i = 0; i < assignments->count; i++) {
        const char *text = assignments->items[i], *sign = strchr(text, '=');
        if (sign && strstr(text, "trees.left_to_preset=") != text)
            put_setting(self, sf_format("%.*s", (int)(sign - text), text),
                        sf_text_copy(sign[1] ? sign + 1 : "(none)"));
    }
}

/* What a preset or a search chose takes the place of the limits that the job recorded. */
static void note_choices(board *self, const sf_record *results, sf_error *error)
{
    const sf_view preset = sf_view_of(results, "trees/preset", error),
                  search = sf_view_of(results, "search", error);
    for (size_t i = 0; preset.group && preset.group->kind == SF_GROUP && i < preset.group->count;
         i++) {
        const char *name = preset.group->members[i]->name;
        if (preset.group->members[i]->kind != SF_GROUP)
            put_setting(self, sf_format("trees.%s", name),
                        sf_format("%.6g", sf_view_number(preset, name)));
    }
    if (!search.group) return;
    const sf_strings trials = sf_record_texts(search.group, "settings", error);
    const size_t best = (size_t)sf_record_integer(search.group, "best", error);
    sf_strings chosen = sf_strings_split(best < trials.count ? trials.items[best] : "");
    note_assignments(self, &chosen);
    sf_strings_clear(&chosen);
}

static void note_settings(board *self, const sf_record *results, sf_error *error)
{
    const sf_strings settings = sf_record_texts(results, "run/settings", error);
    put_setting(self, sf_text_copy("input.rows"), sf_format("%" PRId64, sf_results_rows(results)));
    note_assignments(self, &settings);
    note_choices(self, results, error);
}

/* The scores under `use`, such as "validation"; for "cv", their means over the folds. */
static void note_scores(board *self, const char *model, sf_view scores, const char *use,
                        const char *suffix, sf_basis basis)
{
    scores.group = sf_record_find(scores.group, use);
    for (size_t i = 0; scores.group && scores.group->kind == SF_GROUP && i < scores.group->count;
         i++) {
        const char *name = scores.group->members[i]->name;
        if (!sf_is_score(scores.group->members[i])) continue;
        put_score(self, sf_format("%s.%s %s%s", model, use, name, suffix),
                  strcmp(use, "cv") == 0 ? sf_fold_scores_of(scores, name).mean
                                         : sf_view_number(scores, name),
                  basis);
    }
}

static void note_linear(board *self, const sf_record *results, sf_error *error)
{
    const sf_basis basis = sf_basis_of(results, "linear", error);
    const size_t count = sf_linear_fit_count(results, error);
    for (size_t i = 0; i < count; i++) {
        const sf_linear_fit fit = sf_linear_fit_at(results, i, error);
        const char *metric = fit.is_least_squares ? "rmse" : "deviance",
                   *use = fit.is_least_squares ? "training" : "total training";
        char *suffix = fit.target.count > 1 ? sf_format(" of %s", fit.name) : sf_text_copy("");
        if (sf_record_find(fit.whole.group, "path"))
            cell_at(self, sf_format("linear.chosen %s%s", fit.penalty, suffix))->score =
                sf_view_number(fit.target, fit.penalty);
        cell_at(self, sf_format("linear.%s %s%s", use, metric, suffix))->score =
            sf_view_number(fit.target, metric);
        note_scores(self, "linear", fit.target, "validation", suffix, basis);
        note_scores(self, "linear", fit.whole, "cv", suffix, basis);
        free(suffix);
    }
}

static void note_trees(board *self, const sf_record *results, sf_error *error)
{
    static const char *const uses[][2] = {{"training", "history/train"},
                                          {"validation", "history/validation"}};
    const sf_view view = sf_view_of(results, "trees", error);
    const sf_basis basis = sf_basis_of(results, "trees", error);
    const size_t kept = sf_rounds_kept(results, error);
    const char *metric = sf_record_text(view.group, "metric", error);
    cell_at(self, sf_text_copy("trees.rounds kept"))->score = (double)kept;
    for (size_t use = 0; use < SF_COUNT(uses); use++) {
        size_t grown;
        const double *history = sf_view_series(view, uses[use][1], &grown);
        if (kept > 0 && kept <= grown)
            put_score(self, sf_format("trees.%s %s", uses[use][0], metric), history[kept - 1],
                      basis);
        note_scores(self, "trees", view, uses[use][0], "", basis);
    }
    note_scores(self, "trees", view, "cv", "", basis);
}

static bool has_different_settings(const cell *column, size_t files)
{
    const char *first = NULL;
    for (size_t i = 0; i < files; i++) {
        if (!first) first = column[i].setting;
        if (column[i].setting && strcmp(first, column[i].setting) != 0) return true;
    }
    return false;
}

/* Whether the files differ in a setting that starts with any item of a list. */
static bool differ_in(const board *settings, const char *list)
{
    sf_strings starts = sf_strings_split(list);
    bool found = false;
    for (size_t c = 0; c < settings->names.count; c++) {
        const char *name = sf_dictionary_word(&settings->names, c).bytes;
        for (size_t i = 0; i < starts.count; i++)
            found = found || (strstr(name, starts.items[i]) == name &&
                              has_different_settings(settings->columns[c], settings->files));
    }
    sf_strings_clear(&starts);
    return found;
}

static bool is_validation_score(const char *name)
{
    return strstr(name, ".validation ");
}

static bool have_same_rows(const cell *column, size_t files)
{
    for (size_t i = 0; i < files; i++)
        for (size_t k = 0; !isnan(column[i].score) && k < i; k++)
            if (!isnan(column[k].score) && !sf_basis_is_same(&column[i].basis, &column[k].basis))
                return false;
    return true;
}

static bool have_same_formula(const board *settings, const char *name)
{
    const bool follows_loss =
        strstr(name, "deviance") || strstr(name, "pinball") || strstr(name, "huber");
    return !follows_loss ||
           !differ_in(settings, strstr(name, "trees.") == name
                                    ? "trees.objective, trees.alpha, trees.delta, trees.power"
                                    : "linear.family, linear.power");
}

/* NaN for a score that has no rival. */
static double best_score(const char *name, const cell *column, size_t files)
{
    const double sign = strstr(name, ".validation auc") ? -1 : 1;
    double best = NAN;
    size_t count = 0;
    for (size_t i = 0; i < files; i++) {
        best = fmin(best, sign * column[i].score);
        if (!isnan(column[i].score)) count++;
    }
    return count > 1 ? sign * best : NAN;
}

typedef struct {
    const char *name;
    const cell *cells;
    bool is_setting;
    double best;
    const char *obstacle; /* to marking the best, or null */
    bool shows_rows;      /* beside each score */
} shown_column;

/* Scores compete if they are on the same validation rows, and by the same formula. */
static shown_column judge_scores(const board *settings, const char *name, const cell *cells)
{
    shown_column column = {.name = name, .cells = cells, .best = NAN};
    if (!is_validation_score(name)) return column;
    const size_t files = settings->files;
    const double best = best_score(name, cells, files);
    if (!have_same_rows(cells, files)) {
        column.obstacle =
            "the models are not known to be scored on the same rows, targets and weights";
        column.shows_rows = true;
    } else if (!isnan(best) && !have_same_formula(settings, name)) {
        column.obstacle = "the losses behind the scores differ";
    } else {
        column.best = best;
    }
    for (size_t i = 0; i < files; i++)
        column.shows_rows = column.shows_rows || cells[i].basis.dropped > 0;
    return column;
}

static void add_cell(sf_text_grid *grid, const shown_column *column, size_t file)
{
    const cell *own = &column->cells[file];
    const char *mark = own->score == column->best ? "*" : "";
    const sf_basis *rows = &own->basis;
    if (column->is_setting)
        sf_text_grid_add(grid, "%s", own->setting ? own->setting : "-");
    else if (isnan(own->score))
        sf_text_grid_add(grid, "-");
    else if (!column->shows_rows)
        sf_text_grid_add(grid, "%s%.6g", mark, own->score);
    else if (rows->dropped > 0)
        sf_text_grid_add(grid, "%s%.6g on %.0f of %.0f rows", mark, own->score, rows->used,
                         rows->used + rows->dropped);
    else
        sf_text_grid_add(grid, "%s%.6g on %.0f rows", mark, own->score, rows->used);
}

static void print_notes(const shown_column *shown, size_t count)
{
    bool marked = false;
    for (size_t c = 0; c < count; c++) marked = marked || !isnan(shown[c].best);
    if (marked) sf_print_line("* The best of its column");
    for (const shown_column *each = shown; each < shown + count; each++) {
        if (!each->obstacle) continue;
        const int upper = (int)strcspn(each->name, ".");
        sf_print_line("No best is marked for %.*s %s: %s", upper, each->name,
                      each->name + upper + 1, each->obstacle);
    }
}

static void print_board(const board *settings, const board *scores, const sf_strings *labels)
{
    shown_column *shown = sf_alloc(settings->names.count + scores->names.count, sizeof *shown);
    size_t count = 0;
    for (size_t c = 0; c < settings->names.count; c++)
        if (has_different_settings(settings->columns[c], labels->count))
            shown[count++] = (shown_column){.name = sf_dictionary_word(&settings->names, c).bytes,
                                            .cells = settings->columns[c],
                                            .is_setting = true,
                                            .best = NAN};
    sf_text_grid grid = sf_text_grid_create(1 + count + scores->names.count, 1 + count);
    for (size_t c = 0; c < scores->names.count; c++)
        shown[count++] =
            judge_scores(settings, sf_dictionary_word(&scores->names, c).bytes, scores->columns[c]);

    sf_text_grid_add(&grid, "%s", "");
    for (size_t c = 0; c < count; c++)
        sf_text_grid_add(&grid, "%.*s", (int)strcspn(shown[c].name, "."), shown[c].name);
    sf_text_grid_add(&grid, "file");
    for (size_t c = 0; c < count; c++) {
        const char *dot = strchr(shown[c].name, '.');
        sf_text_grid_add(&grid, "%s", dot ? dot + 1 : "");
    }
    for (size_t i = 0; i < labels->count; i++) {
        sf_text_grid_add(&grid, "%s", labels->items[i]);
        for (size_t c = 0; c < count; c++) add_cell(&grid, &shown[c], i);
    }
    sf_text_grid_print(&grid);
    print_notes(shown, count);
    free(shown);
}

static void clear_board(board *self)
{
    for (size_t c = 0; c < self->names.count; c++) {
        for (size_t i = 0; i < self->files; i++) free(self->columns[c][i].setting);
        free(self->columns[c]);
    }
    free(self->columns);
    sf_dictionary_clear(&self->names);
}

sf_status sf_show_scoreboard(const sf_strings *paths, sf_error *error)
{
    board settings = {.files = paths->count}, scores = settings;
    sf_strings labels = {0};
    sf_comparison models = {0};
    bool has_groups = false;
    for (size_t i = 0; !error->status && i < paths->count; i++) {
        sf_record *results;
        settings.current = scores.current = i;
        if (sf_results_open(paths->items[i], false, &results, error) == SF_OK) {
            sf_strings_take(
                &labels, sf_format("%s%s", paths->items[i],
                                   sf_record_find(results, "unfinished") ? " (unfinished)" : ""));
            note_settings(&settings, results, error);
            has_groups = has_groups || sf_record_find(results, "groups/linear");
            if (sf_record_find(results, "linear")) {
                note_linear(&scores, results, error);
                sf_comparison_add(&models, paths->items[i], results, error);
            }
            if (sf_record_find(results, "trees")) note_trees(&scores, results, error);
            sf_error_locate(error, "%s", paths->items[i]);
        }
        sf_record_destroy(results);
    }
    if (!error->status) print_board(&settings, &scores, &labels);
    if (!error->status && has_groups)
        sf_print_line("Models for each group are not compared; 'shardfit show --csv "
                      "groups/linear/fit' gives their scores");
    if (!error->status) sf_comparison_print(&models);
    sf_comparison_clear(&models);
    sf_strings_clear(&labels);
    clear_board(&scores);
    clear_board(&settings);
    return error->status;
}
