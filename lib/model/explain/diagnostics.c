#include "model/explain/diagnostics.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/sort.h"

enum { ROC_BINS = 64, CALIBRATION_BINS = 10, PREDICTION_BINS = 20, RESIDUAL_BINS = 40 };

/* The histogram of the residuals reaches so many deviations to each side. */
enum { REACH = 4 };

/* The means of some rows. */
typedef struct {
    uint64_t key; /* of the prediction */
    double prediction, outcome, variance, weight, rows;
} bin;

typedef struct {
    bin *items; /* by rising prediction, for the caller to free */
    size_t count;
} bins;

/* A bin for each point that has a prediction. */
static bins single_rows(const double *points, size_t count, size_t outputs, size_t output,
                        bool has_classes)
{
    bins rows = {sf_alloc(2 * count, sizeof(bin)), 0};
    for (size_t i = 0; i < count; i++, points += SF_POINT_PREDICTIONS + outputs) {
        const double prediction = points[SF_POINT_PREDICTIONS + output],
                     target = points[SF_POINT_TARGET], weight = points[SF_POINT_WEIGHT];
        const double outcome = !has_classes  ? target - prediction
                               : outputs > 1 ? target == (double)output
                                             : target;
        if (isfinite(prediction + outcome + weight) && weight > 0)
            rows.items[rows.count++] =
                (bin){sf_key_of(prediction), prediction, outcome, 0, weight, 1};
    }
    sf_sort_by_key((uint64_t *)rows.items, (uint64_t *)(rows.items + count), rows.count,
                   sizeof(bin) / sizeof(uint64_t));
    return rows;
}

static void absorb(bin *into, const bin *other)
{
    into->weight += other->weight;
    into->rows += other->rows;
    const double share = other->weight / into->weight, gap = other->outcome - into->outcome;
    into->prediction += share * (other->prediction - into->prediction);
    into->outcome += share * gap;
    into->variance = (1 - share) * (into->variance + share * gap * gap) + share * other->variance;
}

static bin total_of(bins parts)
{
    bin total = {0};
    for (size_t i = 0; i < parts.count; i++) absorb(&total, &parts.items[i]);
    return total;
}

/* Into at most `most` bins of about equal weight, or equal rows. Equal predictions share a bin. */
static bins merge(bins parts, size_t most, bool by_weight)
{
    const bin total = total_of(parts);
    const double all = by_weight ? total.weight : total.rows;
    bins merged = {sf_alloc(most, sizeof(bin)), 1};
    double passed = 0, rows_left = total.rows;
    for (const bin *part = parts.items; part < parts.items + parts.count; part++) {
        const bool is_full = merged.items[merged.count - 1].rows >= SF_FEWEST_SUMMED_ROWS &&
                             passed * (double)most >= all * (double)merged.count;
        if (is_full && merged.count < most && rows_left >= SF_FEWEST_SUMMED_ROWS &&
            part->prediction != part[-1].prediction)
            merged.count++;
        absorb(&merged.items[merged.count - 1], part);
        passed += by_weight ? part->weight : part->rows;
        rows_left -= part->rows;
    }
    return merged;
}

static void write_bins(bins merged, sf_record *group)
{
    const size_t count = merged.count;
    double *fields =
        sf_record_array(group, "bins", SF_DOUBLES, 2, (size_t[]){SF_BIN_FIELDS, count})->doubles;
    for (size_t i = 0; i < count; i++) {
        fields[SF_BIN_PREDICTION * count + i] = merged.items[i].prediction;
        fields[SF_BIN_OUTCOME * count + i] = merged.items[i].outcome;
        fields[SF_BIN_DEVIATION * count + i] = sqrt(merged.items[i].variance);
    }
}

/* The area under the ROC curve, in which a tie counts half. NaN if a side has no rows. */
static double area_of(bins rows)
{
    double area = 0, positive = 0, negative = 0;
    for (size_t i = 0; i < rows.count;) {
        double tied_positive = 0, tied_negative = 0;
        for (const double tie = rows.items[i].prediction;
             i < rows.count && rows.items[i].prediction == tie; i++) {
            tied_positive += rows.items[i].weight * rows.items[i].outcome;
            tied_negative += rows.items[i].weight * (1 - rows.items[i].outcome);
        }
        area += tied_positive * (negative + tied_negative / 2);
        positive += tied_positive;
        negative += tied_negative;
    }
    return area / (positive * negative);
}

static void write_roc(bins steps, sf_record *group)
{
    const size_t count = steps.count + 1;
    const bin total = total_of(steps);
    double *false_rates =
               sf_record_array(group, "roc", SF_DOUBLES, 2, (size_t[]){2, count})->doubles,
           *true_rates = false_rates + count;
    for (size_t i = 1; i < count; i++) {
        const bin *step = &steps.items[steps.count - i];
        const double share = step->weight / total.weight;
        false_rates[i] = false_rates[i - 1] + share * (1 - step->outcome) / (1 - total.outcome);
        true_rates[i] = true_rates[i - 1] + share * step->outcome / total.outcome;
    }
}

/* The sample favours a rare class, so steps of equal rows are short where the curve bends. The
 * calibration is made of whole steps, so that no difference between the two singles a row out. */
static void write_class(bins rows, sf_record *group)
{
    const bins steps = merge(rows, ROC_BINS, false), tenths = merge(steps, CALIBRATION_BINS, true);
    sf_record_put_double(group, "auc", area_of(rows));
    write_roc(steps, group);
    write_bins(tenths, group);
    free(tenths.items);
    free(steps.items);
}

static void write_residuals(bins rows, sf_record *group)
{
    const bins merged = merge(rows, PREDICTION_BINS, true);
    write_bins(merged, group);
    free(merged.items);

    const bin total = total_of(rows);
    const double reach = REACH * sqrt(total.variance);
    double shares[RESIDUAL_BINS] = {0};
    for (const bin *row = rows.items; row < rows.items + rows.count; row++) {
        const double units = reach > 0 ? (row->outcome - total.outcome) / reach : 0;
        shares[(size_t)fmin(fmax((units + 1) / 2 * RESIDUAL_BINS, 0), RESIDUAL_BINS - 1)] +=
            row->weight / total.weight;
    }
    sf_record_put_doubles(group, "range", (double[]){total.outcome - reach, total.outcome + reach},
                          2);
    sf_record_put_doubles(group, "shares", shares, RESIDUAL_BINS);
}

void sf_diagnostics_write(const sf_record *model, const double *points, size_t count,
                          size_t outputs, sf_record *group)
{
    const bool has_classes = sf_predicts_classes(model);
    for (size_t k = 0; k < (has_classes ? outputs : 1); k++) {
        const size_t output = has_classes ? k : sf_central_output(model, outputs);
        const bins rows = single_rows(points, count, outputs, output, has_classes);
        if (rows.count >= SF_FEWEST_SUMMED_ROWS) {
            char *path = has_classes ? sf_format("classes/%zu", k) : sf_text_copy("residuals");
            (has_classes ? write_class : write_residuals)(rows, sf_record_group(group, path));
            sf_record_put_integer(group, "count", (int64_t)rows.count);
            free(path);
        }
        free(rows.items);
    }
}
