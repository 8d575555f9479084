#include "support/naive_trees.h"

#include <math.h>

typedef struct {
    long double g, h;
} pair;

typedef struct {
    const frame *table;
    boost_options options;
    pair *gradients;
    naive_model model;
} booster;

/* Bit v of `left` sends the value v to the left, and bit NAIVE_VALUES a missing one. */
typedef struct {
    const frame_column *feature;
    unsigned left;
    long double gain;
} split;

static bool goes_left(const split *rule, size_t row)
{
    const double value = rule->feature->values[row];
    return rule->left >> (isnan(value) ? NAIVE_VALUES : (int)value) & 1;
}

static long double leaf_weight(const booster *self, pair sum)
{
    return -copysignl(fmaxl(fabsl(sum.g) - self->options.l1, 0), sum.g) /
           (sum.h + self->options.l2);
}

static long double score(const booster *self, pair sum)
{
    const long double weight = leaf_weight(self, sum);
    return weight * weight * (sum.h + self->options.l2);
}

static void try_split(const booster *self, const size_t *rows, size_t count, split rule,
                      split *best)
{
    pair sides[2] = {{0}};
    for (size_t i = 0; i < count; i++) {
        pair *side = &sides[goes_left(&rule, rows[i])];
        side->g += self->gradients[rows[i]].g;
        side->h += self->gradients[rows[i]].h;
    }
    const long double lighter = fminl(sides[0].h, sides[1].h);
    if (lighter == 0 || lighter < self->options.min_child_weight) return;
    rule.gain = score(self, sides[0]) + score(self, sides[1]) -
                score(self, (pair){sides[0].g + sides[1].g, sides[0].h + sides[1].h});
    if (rule.gain > best->gain) *best = rule;
}

static split best_split(const booster *self, const size_t *rows, size_t count)
{
    split best = {.gain = self->options.min_gain};
    for (size_t c = 2; c < self->table->count; c++) {
        const frame_column *feature = &self->table->columns[c];
        unsigned all = 0;
        for (size_t i = 0; i < count; i++)
            if (!isnan(feature->values[rows[i]])) all |= (2U << (int)feature->values[rows[i]]) - 1;
        for (unsigned set = 0; set <= all; set = feature->words ? set + 1 : 2 * set + 1)
            for (unsigned missing = 0; missing < 2; missing++)
                try_split(self, rows, count, (split){feature, set | missing << NAIVE_VALUES, 0},
                          &best);
    }
    return best;
}

static void grow(booster *self, size_t *rows, size_t count, int depth)
{
    const split rule = depth < self->options.max_depth ? best_split(self, rows, count) : (split){0};
    if (depth > self->model.depth) self->model.depth = depth;
    if (!rule.feature) {
        pair sum = {0};
        for (size_t i = 0; i < count; i++)
            sum = (pair){sum.g + self->gradients[rows[i]].g, sum.h + self->gradients[rows[i]].h};
        for (size_t i = 0; i < count; i++)
            self->model.margins[rows[i]] +=
                (double)(self->options.learning_rate * leaf_weight(self, sum));
        return;
    }
    self->model.gain += (double)rule.gain;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t row = rows[i];
        if (!goes_left(&rule, row)) continue;
        rows[i] = rows[left];
        rows[left++] = row;
    }
    grow(self, rows, left, depth + 1);
    grow(self, rows + left, count - left, depth + 1);
}

double loss_of(bool logistic, const double *margins, const double *targets, const double *weights,
               size_t rows)
{
    long double sum = 0, weight = 0;
    for (size_t r = 0; r < rows; r++) {
        const long double margin = margins[r], miss = margin - targets[r];
        sum += weights[r] * (logistic ? log1pl(expl(targets[r] ? -margin : margin)) : miss * miss);
        weight += weights[r];
    }
    return (double)(logistic ? sum / weight : sqrtl(sum / weight));
}

naive_model boost_naively(const frame *table, boost_options options)
{
    const double *y = table->columns[0].values, *w = table->columns[1].values;
    double *margins = scratch_alloc(table->rows, sizeof *margins);
    booster self = {table,
                    options,
                    scratch_alloc(table->rows, sizeof(pair)),
                    {margins, scratch_alloc((size_t)options.rounds, sizeof(double)), 0, 0}};
    size_t *rows = scratch_alloc(table->rows, sizeof *rows);
    long double sum = 0, weight = 0;
    for (size_t r = 0; r < table->rows; r++) sum += w[r] * y[r], weight += w[r];
    for (size_t r = 0; r < table->rows; r++) {
        margins[r] = (double)(options.logistic ? logl(sum / (weight - sum)) : sum / weight);
        rows[r] = r;
    }
    for (int round = 0; round < options.rounds; round++) {
        for (size_t r = 0; r < table->rows; r++) {
            const long double p = options.logistic ? 1 / (1 + expl(-margins[r])) : margins[r];
            self.gradients[r] =
                (pair){w[r] * (p - y[r]), w[r] * (options.logistic ? p * (1 - p) : 1)};
        }
        grow(&self, rows, table->rows, 0);
        self.model.losses[round] = loss_of(options.logistic, margins, y, w, table->rows);
    }
    return self.model;
}
