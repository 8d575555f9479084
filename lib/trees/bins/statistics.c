#include "trees/bins/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/sort.h"
#include "trees/edition.h"
#include "trees/grow/refit.h"

/* Results depend on these, and on the stream of random numbers that deals the parts. */
enum { PARTS = 8, CUTS_IN_AN_ERROR = 2, ERRORS_ALONE = 10 };
#define PART_STREAM (UINT64_MAX - 2)

static const char edition_path[] = "level_statistics/edition";

typedef struct {
    const sf_shards *shards;
    sf_binning *binning;
    size_t max_bins;
    sf_backfit_rows rows;
    size_t own_rows;
    sf_level_factor *factors; /* the crowded features, and then the others */
    size_t factor_count;
    bool *is_negligible; /* [crowded] for the first statistic */
} fitting;

static size_t digits_column(const sf_binning *binning, size_t crowded)
{
    return binning->count + SF_LEVEL_BYTES * crowded;
}

static void list_factors(fitting *self)
{
    const sf_binning *binning = self->binning;
    self->factors = sf_alloc(binning->feature_count, sizeof *self->factors);
    self->is_negligible = sf_alloc(binning->crowded_count, sizeof(bool));
    self->factor_count = binning->crowded_count;
    for (size_t f = 0, j = 0; f < binning->feature_count; f++) {
        if (j < binning->crowded_count &&
            binning->features[sf_statistic_column(binning, j, 0)].source == f) {
            self->factors[j] = sf_level_factor_create(digits_column(binning, j), SF_LEVEL_BYTES,
                                                      1 + sf_levels_count(binning->levels, f));
            j++;
        } else {
            self->factors[self->factor_count++] = sf_level_factor_create(f, 1, SF_MAX_BINS);
        }
    }
}

/* Collective. */
static void list_rows(fitting *self)
{
    const sf_shard_list *list = &self->shards->lists[SF_TRAINING];
    size_t *starts = sf_alloc(list->count + 1, sizeof *starts);
    for (size_t s = 0; s < list->count; s++) starts[s + 1] = starts[s] + list->items[s].count;
    self->own_rows = starts[list->count];
    self->rows = (sf_backfit_rows){.team = self->shards->context->team,
                                   .shards = list,
                                   .starts = starts,
                                   .total = sf_shards_rows(self->shards, SF_TRAINING),
                                   .weights = sf_alloc_dense(self->own_rows, sizeof(double)),
                                   .residuals = sf_alloc_dense(self->own_rows, sizeof(double)),
                                   .parts = sf_alloc(self->own_rows, 1)};
#pragma omp parallel for num_threads(self->rows.team->threads)
    for (size_t s = 0; s < list->count; s++) {
        const sf_shard *shard = &list->items[s];
        for (size_t r = 0; r < shard->count; r++) {
            const uint64_t draw = (uint64_t)shard->first_row + (shard->draws ? shard->draws[r] : r);
            self->rows.parts[starts[s] + r] = (uint8_t)(sf_random(PART_STREAM, draw) % PARTS);
        }
    }
}

static void free_fitting(fitting *self)
{
    for (size_t i = 0; i < self->factor_count; i++) sf_level_factor_free(&self->factors[i]);
    free(self->factors);
    free(self->is_negligible);
    free(self->rows.parts);
    free(self->rows.residuals);
    free(self->rows.weights);
    free(self->rows.starts);
}

typedef struct {
    uint64_t key; /* of its effect */
    double weight, error;
} ranked_level;

/* Lists the distinct effects of the levels that have rows, in order. */
static size_t rank_levels(const sf_level_factor *factor, ranked_level *ranking)
{
    size_t count = 0, distinct = 0;
    for (size_t i = 1; i < factor->count; i++)
        if (factor->weights[i] > 0)
            ranking[count++] = (ranked_level){sf_key_of(factor->effects[i]), factor->weights[i],
                                              factor->errors[i]};
    uint64_t *spare = sf_alloc(count, sizeof *ranking);
    sf_sort_by_key((uint64_t *)ranking, spare, count, sizeof *ranking / sizeof *spare);
    free(spare);
    for (size_t i = 0; i < count; i++) {
        if (distinct > 0 && ranking[distinct - 1].key == ranking[i].key)
            ranking[distinct - 1].weight += ranking[i].weight;
        else
            ranking[distinct++] = ranking[i];
    }
    return distinct;
}

/* The claim that the gap after a level has to a cut. Bins of equal claims make the least mean error
 * in the effects: bins of equal weight would lump the tails, and those of equal width the middle.
 */
static double claim_after(const ranked_level *own)
{
    return sqrt(own[0].weight + own[1].weight) *
           sqrt(sf_value_of(own[1].key) - sf_value_of(own[0].key));
}

/* Bins that are much narrower than the errors of their effects would only let trees fit noise. */
static size_t useful_bins(const ranked_level *ranking, size_t count, size_t max_bins)
{
    double errors = 0;
    for (const ranked_level *own = ranking; own + 1 < ranking + count; own++)
        errors +=
            (sf_value_of(own[1].key) - sf_value_of(own[0].key)) / fmin(own[0].error, own[1].error);
    return (size_t)fmin(2 + ceil(CUTS_IN_AN_ERROR * errors), (double)max_bins);
}

static void cut_effects(const sf_level_factor *factor, size_t max_bins, sf_feature_bins *column)
{
    ranked_level *ranking = sf_alloc(factor->count, sizeof *ranking);
    const size_t count = rank_levels(factor, ranking);
    max_bins = useful_bins(ranking, count, max_bins);
    double rest = 0, open = 0;
    for (size_t i = 0; i + 1 < count; i++) rest += claim_after(ranking + i);
    column->bin_count = 2;
    for (size_t i = 0; i + 1 < count && column->bin_count < max_bins; i++) {
        const size_t cuts_left = max_bins - column->bin_count;
        open += claim_after(ranking + i);
        if (count - 1 - i > cuts_left && open * (double)(cuts_left + 1) < rest) continue;
        const double low = sf_value_of(ranking[i].key), high = sf_value_of(ranking[i + 1].key),
                     middle = low / 2 + high / 2;
        column->cuts[column->bin_count++ - 2] = middle > low ? middle : high;
        rest -= open;
        open = 0;
    }
    free(ranking);
}

/* [factor->count], for the caller to free. Levels without rows are like missing values. */
static uint8_t *bin_effects(const sf_kernels *kernels, const sf_level_factor *factor,
                            const sf_feature_bins *column)
{
    const size_t padded = sf_round_up(factor->count, SF_LABEL_RUN);
    uint8_t *bins = sf_alloc_aligned(padded, 1);
    double *values = sf_alloc_aligned(padded, sizeof *values);
    for (size_t i = 0; i < factor->count; i++)
        values[i] = i > 0 && factor->weights[i] > 0 ? factor->effects[i] : NAN;
    kernels->bin(values, padded, column->cuts, bins);
    free(values);
    return bins;
}

static void bin_part(const fitting *self, const sf_level_factor *factor, const uint8_t *bins,
                     size_t column, uint8_t part)
{
    const sf_backfit_rows *rows = &self->rows;
#pragma omp parallel for num_threads(rows->team->threads)
    for (size_t s = 0; s < rows->shards->count; s++) {
        const sf_shard shard = rows->shards->items[s];
        const uint8_t *parts = rows->parts + rows->starts[s];
        uint8_t *own = shard.columns + column * shard.stride;
        for (const uint8_t *next = parts;
             (next = memchr(next, part, shard.count - (size_t)(next - parts))); next++)
            own[next - parts] = bins[sf_level_factor_at(factor, &shard, (size_t)(next - parts))];
    }
}

/* Collective. The fit to all rows comes first, and gives the cuts and the model's bins. */
static void fit_statistic(fitting *self, size_t statistic, uint8_t part)
{
    sf_binning *binning = self->binning;
    sf_feature_bins *columns = binning->features;
    for (size_t j = 0; part != SF_NO_PART && j < binning->crowded_count; j++)
        self->factors[j].is_significant =
            columns[sf_statistic_column(binning, j, statistic)].bin_count > 2;
    sf_backfit(&self->rows, self->factors, binning->crowded_count, part);
    for (size_t j = 0; j < binning->crowded_count; j++) {
        const sf_level_factor *factor = &self->factors[j];
        const size_t c = sf_statistic_column(binning, j, statistic);
        const bool is_useful =
            factor->is_significant && !(statistic == 0 && self->is_negligible[j]);
        if (part == SF_NO_PART && is_useful) cut_effects(factor, self->max_bins, &columns[c]);
        if (columns[c].bin_count == 2) continue;
        uint8_t *bins = bin_effects(self->shards->context->kernels, factor, &columns[c]);
        if (part == SF_NO_PART)
            memcpy(columns[c].level_bins, bins + 1, factor->count - 1);
        else
            bin_part(self, factor, bins, c, part);
        free(bins);
    }
}

/* Collective. To all rows. */
static void fit_factors(const fitting *self, sf_level_factor *factors, size_t count)
{
    if (self->binning->has_former_rules)
        sf_backfit(&self->rows, factors, count, SF_NO_PART);
    else
        sf_backfit_strongest_first(&self->rows, factors, count);
}

/* Collective. Fits the crowded features to the residuals, which are lost, and clears the mark of
 * those whose effects vary by more than so many `errors` of the variance that is left. */
static void keep_notable(const fitting *self, double errors)
{
    const size_t crowded = self->binning->crowded_count;
    sf_backfit(&self->rows, self->factors, crowded, SF_NO_PART);
    const double least = errors * sf_backfit_variance_error(&self->rows);
    for (size_t j = 0; j < crowded; j++)
        if (sf_level_factor_variance(&self->factors[j]) > least) self->is_negligible[j] = false;
}

/* Collective. Any further feature lets trees chase the largest errors of a numeric target. A
 * statistic does not repay that if what it adds to the other features is lost in the sampling error
 * of the mean squared error. The former rules also kept one that explains much without them. */
static void find_negligible(const fitting *self)
{
    const size_t crowded = self->binning->crowded_count;
    for (size_t j = 0; j < crowded; j++) self->is_negligible[j] = true;
    if (self->binning->has_former_rules) {
        sf_responses_measure(self->shards, 0, &self->rows);
        keep_notable(self, ERRORS_ALONE);
        if (!memchr(self->is_negligible, true, crowded)) return;
    }
    sf_responses_measure(self->shards, 0, &self->rows);
    fit_factors(self, self->factors + crowded, self->factor_count - crowded);
    keep_notable(self, 1);
    for (size_t j = 0; j < crowded; j++)
        if (self->factors[j].has_outlier) self->is_negligible[j] = false;
}

/* Collective. What other features explain is mere noise in a level's mean. Their effects rest on
 * many rows each, so they are fitted once, and not for each part. */
static void remove_other_features(const fitting *self)
{
    if (self->factor_count == self->binning->crowded_count) return;
    fit_factors(self, self->factors, self->factor_count);
    for (size_t j = 0; j < self->binning->crowded_count; j++)
        sf_backfit_undo(&self->rows, &self->factors[j]);
}

/* Collective. Fits the statistics that start at `first` to the response in the residuals. */
static void cross_fit(fitting *self, size_t first, bool has_spread)
{
    double *responses = sf_copy(self->rows.residuals, self->own_rows, sizeof *responses);
    for (size_t turn = 0; turn <= PARTS; turn++) {
        const uint8_t part = turn == 0 ? SF_NO_PART : (uint8_t)(turn - 1);
        memcpy(self->rows.residuals, responses, self->own_rows * sizeof *responses);
        fit_statistic(self, first, part);
        if (!has_spread) continue;
        sf_backfit_take_distances(&self->rows, part);
        fit_statistic(self, first + 1, part);
    }
    free(responses);
}

static void fill_columns(const sf_shards *shards, sf_use use)
{
    const sf_binning *binning = &shards->model->binning;
    const sf_shard_list *list = &shards->lists[use];
#pragma omp parallel for num_threads(shards->context->team->threads)
    for (size_t s = 0; s < list->count; s++) {
        const sf_shard shard = list->items[s];
        for (size_t c = binning->feature_count; c < binning->count; c++) {
            const sf_level_factor factor = {
                .column =
                    digits_column(binning, (c - binning->feature_count) / binning->statistics_each),
                .digits = SF_LEVEL_BYTES};
            const uint8_t *bins = binning->features[c].level_bins;
            for (size_t r = 0; r < shard.count; r++) {
                const size_t level = sf_level_factor_at(&factor, &shard, r);
                shard.columns[c * shard.stride + r] = level > 0 ? bins[level - 1] : 0;
            }
        }
    }
}

/* The model may have been restored, or copied from one of other rows. */
static void clear_statistics(sf_binning *binning)
{
    for (size_t c = binning->feature_count; c < binning->count; c++) {
        sf_feature_bins *column = &binning->features[c];
        column->bin_count = 2;
        memset(column->level_bins, 0, sf_levels_count(binning->levels, column->source));
        for (size_t k = 0; k < SF_MAX_BINS; k++) column->cuts[k] = NAN;
    }
}

/* Collective. */
static void fit(const sf_shards *shards, sf_boosted_model *model, size_t max_bins)
{
    fitting self = {.shards = shards, .binning = &model->binning, .max_bins = max_bins};
    list_factors(&self);
    list_rows(&self);
    clear_statistics(self.binning);
    fill_columns(shards, SF_TRAINING);
    const sf_response_plan plan = sf_responses_plan(model->objective, model->outputs);
    if (plan.is_additive && !sf_objective_has_classes(model->objective)) find_negligible(&self);
    const size_t step = plan.has_spread ? 2 : 1;
    for (size_t index = 0; (index + 1) * step <= self.binning->statistics_each; index++) {
        sf_responses_measure(shards, index, &self.rows);
        if (plan.is_additive) remove_other_features(&self);
        cross_fit(&self, index * step, plan.has_spread);
    }
    free_fitting(&self);
    sf_shards_replay_use(shards, SF_TRAINING, sf_boosted_model_rounds(model));
    sf_level_statistics_apply(shards, SF_HELD_OUT);
}

/* Copies the columns of statistics to or from `kept`. If that is null, it only counts the bytes. */
static size_t copy_columns(const sf_shards *shards, uint8_t *kept, bool keeps)
{
    const sf_binning *binning = &shards->model->binning;
    size_t bytes = 0;
    for (const sf_shard_list *list = shards->lists; list < shards->lists + SF_USE_COUNT; list++)
        for (const sf_shard *shard = list->items; shard < list->items + list->count; shard++)
            for (size_t c = binning->feature_count; c < binning->count; c++) {
                uint8_t *own = shard->columns + c * shard->stride;
                if (kept)
                    memcpy(keeps ? kept + bytes : own, keeps ? own : kept + bytes, shard->count);
                bytes += shard->count;
            }
    return bytes;
}

void sf_level_statistics_fit(const sf_shards *shards, sf_boosted_model *model, size_t max_bins,
                             uint8_t **kept)
{
    if (model->binning.crowded_count == 0) return;
    if (kept && *kept) {
        copy_columns(shards, *kept, false);
        return;
    }
    fit(shards, model, max_bins);
    if (!kept) return;
    *kept = sf_alloc(copy_columns(shards, NULL, true), 1);
    copy_columns(shards, *kept, true);
}

void sf_level_statistics_apply(const sf_shards *shards, sf_use use)
{
    if (shards->model->binning.crowded_count == 0) return;
    fill_columns(shards, use);
    sf_shards_replay_use(shards, use, sf_boosted_model_rounds(shards->model));
}

void sf_level_statistics_save_edition(const sf_binning *binning, sf_record *model)
{
    if (binning->crowded_count > 0) sf_edition_save(binning->has_former_rules, model, edition_path);
}

sf_status sf_level_statistics_restore_edition(sf_binning *binning, const sf_record *model,
                                              sf_error *error)
{
    return sf_edition_restore(&binning->has_former_rules, model, edition_path, error);
}

sf_binning_size sf_binning_estimate(const sf_context *context, size_t max_bins, size_t statistics,
                                    double rows)
{
    enum { ROW_BYTES = 3 * sizeof(double) + 1 + SF_REFIT_ROW_BYTES };
    const size_t features = context->table->schema.feature_count;
    size_t crowded = 0, levels = 0, most = 0;
    for (size_t f = 0; context->levels && f < features; f++) {
        if (!sf_is_crowded(context->levels, f, max_bins)) continue;
        crowded++;
        levels += sf_levels_count(context->levels, f);
        most = sf_max(most, sf_levels_count(context->levels, f));
    }
    sf_binning_size size = {.count = features + crowded * statistics};
    size.width = size.count + SF_LEVEL_BYTES * crowded;
    size.model_bytes = (double)(levels * statistics * (1 + sizeof(int64_t)));
    if (crowded > 0)
        size.fitting_bytes = ROW_BYTES * rows + (double)(3 * levels * sizeof(double)) +
                             sf_backfit_bytes(most, context->team->threads);
    return size;
}
