#include "job/predict/gap_counts.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "rows/flags.h"

enum { MOST_NAMED = 10 };

typedef struct {
    size_t rows, by_feature; /* where the two start in a thread's counts */
} count_places;

/* A thread's counts are the arrays of `totals`, one after the other. */
struct sf_gap_counts {
    const sf_predictor *predictor;
    bool *unseen; /* for each of the levels */
    sf_record *totals;
    size_t unseen_levels;      /* its place */
    size_t unknown_groups;     /* its place, if some model is grouped */
    count_places *nan;         /* [models] */
    size_t undefined, rounded; /* their places; for each formula, if there are any */
    size_t width;
    int64_t *counts; /* [threads][width] */
};

/* The levels include those of validation rows, and a model may also drop training rows. */
static bool *find_unseen_levels(const sf_predictor *predictor)
{
    const sf_levels *levels = &predictor->levels;
    bool *unseen = sf_alloc(levels->names.count, sizeof *unseen);
    for (size_t i = 0; i < levels->names.count; i++) unseen[i] = levels->counts[i] == 0;
    for (size_t m = 0; m < predictor->model_count; m++) {
        const sf_loaded_model *model = &predictor->models[m];
        if (model->type->mark_unseen) model->type->mark_unseen(model->loaded, unseen);
    }
    return unseen;
}

/* Returns its place. With a `rank` of 0, it is a scalar. Files leave out empty arrays, such as
 * those of a model that has no features. */
static size_t add_array(sf_gap_counts *gaps, const char *path, size_t rank, size_t count)
{
    const size_t place = gaps->width;
    if (rank > 0 && count == 0) return place;
    gaps->width += sf_record_array(gaps->totals, path, SF_INTEGERS, rank, &count)->count;
    return place;
}

/* Adds a scalar, or with a `rank` of 1 a count for each feature, and returns its place. */
static size_t add_total(sf_gap_counts *gaps, const char *model, const char *name, size_t rank)
{
    char *path = sf_format("%s%s", model, name);
    const size_t place = add_array(gaps, path, rank, gaps->predictor->levels.feature_count);
    free(path);
    return place;
}

sf_gap_counts *sf_gap_counts_create(const sf_predictor *predictor)
{
    sf_gap_counts *gaps = sf_alloc(1, sizeof *gaps);
    *gaps = (sf_gap_counts){.predictor = predictor,
                            .unseen = find_unseen_levels(predictor),
                            .totals = sf_record_create(),
                            .nan = sf_alloc(predictor->model_count, sizeof(count_places))};
    gaps->unseen_levels = add_total(gaps, "", "unseen_levels", 1);
    if (predictor->has_groups) gaps->unknown_groups = add_total(gaps, "", "unknown_groups", 0);
    for (size_t m = 0; m < predictor->model_count; m++) {
        const char *model = predictor->models[m].group;
        gaps->nan[m].rows = add_total(gaps, model, "_nan_rows", 0);
        gaps->nan[m].by_feature = add_total(gaps, model, "_nan_by_feature", 1);
    }
    const size_t formulas = predictor->table->schema.formula_count;
    if (formulas) gaps->undefined = add_array(gaps, "undefined", 1, formulas);
    if (formulas) gaps->rounded = add_array(gaps, "rounded", 1, formulas);
    gaps->counts = sf_alloc(predictor->team->threads * gaps->width, sizeof *gaps->counts);
    return gaps;
}

void sf_gap_counts_destroy(sf_gap_counts *gaps)
{
    if (!gaps) return;
    free(gaps->counts);
    free(gaps->nan);
    sf_record_destroy(gaps->totals);
    free(gaps->unseen);
    free(gaps);
}

/* `unseen` starts at the first level of the value's column. */
static bool is_unseen(const bool *unseen, double level)
{
    return level == SF_UNKNOWN_LEVEL || (level >= 0 && unseen[(int64_t)level]);
}

void sf_gap_counts_levels(sf_gap_counts *gaps, size_t thread, const sf_tile *tile)
{
    const sf_levels *levels = &gaps->predictor->levels;
    const sf_column *columns = gaps->predictor->table->schema.columns;
    for (size_t f = 0; f < levels->feature_count; f++) {
        if (!columns[f].has_levels) continue;
        const double *values = sf_tile_column(tile, f);
        const bool *unseen = gaps->unseen + levels->starts[f];
        int64_t count = 0;
        for (size_t r = 0; r < tile->rows; r++) count += is_unseen(unseen, values[r]);
        gaps->counts[thread * gaps->width + gaps->unseen_levels + f] += count;
    }
}

void sf_gap_counts_groups(sf_gap_counts *gaps, size_t thread, const sf_group *groups, size_t rows)
{
    int64_t count = 0;
    for (size_t r = 0; r < rows; r++) count += groups[r] == SF_NO_GROUP;
    gaps->counts[thread * gaps->width + gaps->unknown_groups] += count;
}

void sf_gap_counts_flags(sf_gap_counts *gaps, size_t thread, const sf_tile *tile)
{
    const sf_schema *schema = &gaps->predictor->table->schema;
    int64_t *counts = gaps->counts + thread * gaps->width;
    for (size_t f = 0; f < schema->formula_count; f++) {
        const sf_flag_counts flagged = sf_flags_count(schema, tile, f);
        counts[gaps->undefined + f] += flagged.undefined;
        counts[gaps->rounded + f] += flagged.rounded;
    }
}

void sf_gap_counts_predictions(sf_gap_counts *gaps, size_t thread, const sf_tile *tile,
                               size_t model, const double *predictions)
{
    const sf_predictor *predictor = gaps->predictor;
    const size_t outputs = predictor->shapes[model].outputs;
    size_t rows[SF_MAX_TILE_ROWS], count = 0;
    for (size_t i = 0; i < tile->rows * outputs; i++)
        if (isnan(predictions[i]) && (count == 0 || rows[count - 1] != i / outputs))
            rows[count++] = i / outputs;
    if (count == 0) return;

    int64_t *counts = gaps->counts + thread * gaps->width;
    counts[gaps->nan[model].rows] += (int64_t)count;
    for (size_t f = 0; f < predictor->levels.feature_count; f++) {
        const double *values = sf_tile_column(tile, f);
        const bool has_levels = predictor->table->schema.columns[f].has_levels,
                   *unseen = gaps->unseen + predictor->levels.starts[f];
        if (has_levels && predictor->models[model].type->numeric_features) continue;
        int64_t unusable = 0;
        for (size_t i = 0; i < count; i++)
            unusable +=
                !isfinite(values[rows[i]]) || (has_levels && is_unseen(unseen, values[rows[i]]));
        counts[gaps->nan[model].by_feature + f] += unusable;
    }
}

void sf_gap_counts_merge(sf_gap_counts *gaps)
{
    const sf_team *team = gaps->predictor->team;
    int64_t *counts = gaps->counts;
    for (size_t i = gaps->width; i < team->threads * gaps->width; i++)
        counts[i % gaps->width] += counts[i];
    sf_team_sum(team, counts, gaps->width);
    for (size_t i = 0; i < gaps->totals->count; i++) {
        const sf_record *array = gaps->totals->members[i];
        for (size_t k = 0; k < array->count; k++) array->integers[k] += *counts++;
    }
    memset(gaps->counts, 0, team->threads * gaps->width * sizeof *gaps->counts);
}

const sf_record *sf_gap_counts_totals(const sf_gap_counts *gaps)
{
    return gaps->totals;
}

sf_status sf_gap_counts_restore(sf_gap_counts *gaps, const sf_record *totals, sf_error *error)
{
    for (size_t i = 0; i < gaps->totals->count; i++) {
        const sf_record *array = gaps->totals->members[i];
        sf_record_read(totals, array->name, SF_INTEGERS, array->integers, array->count, error);
    }
    return error->status;
}

/* The array of totals that starts at `place`. */
static const int64_t *totals_at(const sf_gap_counts *gaps, size_t place)
{
    sf_record *const *array = gaps->totals->members;
    for (; place > 0; array++) place -= (*array)->count;
    return (*array)->integers;
}

/* Such as "'city' (12 rows), 'shop' (1 row)", for the caller to free; empty if all counts are 0. */
static char *list_features(const sf_gap_counts *gaps, size_t place)
{
    const sf_levels *levels = &gaps->predictor->levels;
    sf_strings items = {0};
    const int64_t *counts = levels->feature_count ? totals_at(gaps, place) : NULL;
    for (size_t f = 0; f < levels->feature_count; f++)
        if (counts[f])
            sf_strings_take(&items,
                            sf_format("'%.100s' (%" PRId64 " row%s)", levels->columns.items[f],
                                      counts[f], counts[f] == 1 ? "" : "s"));
    char *list = items.count ? sf_strings_join(&items, MOST_NAMED) : sf_text_copy("");
    sf_strings_clear(&items);
    return list;
}

/* For the caller to free. */
static char *explain_nan(const sf_gap_counts *gaps, size_t model, sf_row rows)
{
    char *features = list_features(gaps, gaps->nan[model].by_feature);
    const sf_loaded_model *own = &gaps->predictor->models[model];
    const bool has_effects = own->type->keys && sf_record_find(own->results, own->type->keys);
    const char *groups = has_effects && *features ? ", or a level without a fixed effect"
                         : has_effects            ? ", which have a level without a fixed effect"
                         : !own->is_grouped       ? ""
                         : *features              ? ", or whose group has no model for them"
                                                  : ", whose group has no model for them";
    char *account = sf_format(
        "the %s model predicts NaN for %" PRId64 " of %" PRId64 " rows%s%s%s", own->group,
        *totals_at(gaps, gaps->nan[model].rows), rows,
        *features ? ", which have a missing or infinite value or an unseen level in " : "",
        features, groups);
    free(features);
    return account;
}

sf_status sf_gap_counts_report(const sf_gap_counts *gaps, sf_row rows, sf_error *error)
{
    const sf_predictor *predictor = gaps->predictor;
    char *unseen = list_features(gaps, gaps->unseen_levels);
    if (*unseen)
        sf_log("warning: unseen levels, which training never had, count as missing in %s", unseen);
    free(unseen);
    if (predictor->has_groups && *totals_at(gaps, gaps->unknown_groups))
        sf_log("warning: %" PRId64 " of %" PRId64
               " rows are of unknown groups, whose keys the job never saw",
               *totals_at(gaps, gaps->unknown_groups), rows);

    const sf_schema *schema = &predictor->table->schema;
    for (size_t f = 0; f < schema->formula_count; f++)
        sf_flags_log(schema, f,
                     (sf_flag_counts){totals_at(gaps, gaps->undefined)[f],
                                      totals_at(gaps, gaps->rounded)[f]});

    bool scored = false;
    for (size_t m = 0; m < predictor->model_count; m++)
        scored |= *totals_at(gaps, gaps->nan[m].rows) < rows;
    for (size_t m = 0; m < predictor->model_count; m++) {
        char *account = explain_nan(gaps, m, rows);
        const char *remedy = predictor->models[m].type->nan_remedy;
        if (!scored)
            sf_fail(error, SF_INVALID, "no row can be scored: %s; mend the input%s%s", account,
                    remedy ? ", or " : "", remedy ? remedy : "");
        else if (*totals_at(gaps, gaps->nan[m].rows))
            sf_log("warning: %s", account);
        free(account);
    }
    return error->status;
}
