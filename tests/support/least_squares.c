#include "support/least_squares.h"

#include <float.h>
#include <math.h>
#include <string.h>

static long double dot(const long double *a, const long double *b, size_t count)
{
    long double sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

/* `a` is [count + 1][height], with the target last. Destroys it. */
static long double *solve_by_qr(long double *a, size_t height, size_t count)
{
    long double *diagonal = scratch_alloc(count, sizeof *diagonal);
    for (size_t k = 0; k < count; k++) {
        long double *v = a + k * height + k;
        diagonal[k] = -copysignl(sqrtl(dot(v, v, height - k)), *v);
        *v -= diagonal[k];
        for (size_t j = k + 1; j <= count; j++) {
            long double *column = a + j * height + k;
            const long double share = dot(v, column, height - k) / (diagonal[k] * *v);
            for (size_t i = 0; i < height - k; i++) column[i] += share * v[i];
        }
    }
    long double *beta = a + count * height;
    for (size_t k = count; k-- > 0;) {
        beta[k] /= diagonal[k];
        for (size_t i = 0; i < k; i++) beta[i] -= beta[k] * a[k * height + i];
    }
    return beta;
}

/* The features and then the target, with a weight of 0 for the rows that are left out. */
typedef struct {
    const frame_column **columns;
    double *weights;
    size_t rows, count;
    long double weight;
} regression;

static regression arrange(const frame *design)
{
    regression p = {(const frame_column **)scratch_alloc(design->count, sizeof(frame_column *)),
                    scratch_alloc(design->rows, sizeof(double)), design->rows, 0, 0};
    const frame_column *target = design->columns, *weight = NULL;
    for (const frame_column *c = design->columns; c < design->columns + design->count; c++) {
        if (strcmp(c->name, "y") == 0)
            target = c;
        else if (strcmp(c->name, "w") == 0)
            weight = c;
        else
            p.columns[p.count++] = c;
    }
    p.columns[p.count] = target;
    for (size_t r = 0; r < p.rows; r++) {
        p.weights[r] = weight ? weight->values[r] : 1;
        for (size_t c = 0; c <= p.count; c++)
            if (isnan(p.columns[c]->values[r])) p.weights[r] = 0;
        p.weight += p.weights[r];
    }
    return p;
}

/* Fills `out` with √w·(x − mean), and returns the mean. It goes by way of one of the values, so
 * that a large offset costs no digits. */
static long double centre(const regression *p, size_t c, bool centred, long double *out)
{
    const double *values = p->columns[c]->values;
    long double origin = 0, offset = 0;
    for (size_t r = 0; centred && r < p->rows; r++)
        if (p->weights[r] > 0) origin = values[r];
    for (size_t r = 0; centred && r < p->rows; r++)
        if (p->weights[r] > 0) offset += p->weights[r] * (values[r] - origin) / p->weight;
    for (size_t r = 0; r < p->rows; r++)
        out[r] = p->weights[r] > 0 ? sqrtl(p->weights[r]) * (values[r] - origin - offset) : 0;
    return origin + offset;
}

static void complete_fit(exact_fit *fit, const regression *p, bool centred, const long double *beta)
{
    long double *residuals = scratch_alloc(p->rows, sizeof *residuals);
    long double *column = scratch_alloc(p->rows, sizeof *column);
    long double intercept = centre(p, p->count, centred, residuals);
    const long double total = dot(residuals, residuals, p->rows);
    fit->target_mean = (double)intercept;
    for (size_t c = 0; c < p->count; c++) {
        intercept -= beta[c] * centre(p, c, centred, column);
        for (size_t r = 0; r < p->rows; r++) residuals[r] -= beta[c] * column[r];
        fit->names[c] = p->columns[c]->name;
        fit->coefficients[c] = (double)beta[c];
    }
    const long double residual = dot(residuals, residuals, p->rows);
    fit->intercept = (double)intercept;
    fit->rmse = (double)sqrtl(residual / p->weight);
    fit->r2 = (double)(1 - residual / total);
    fit->target_deviation = (double)sqrtl(total / p->weight);
    for (size_t r = 0; r < p->rows; r++) fit->rows_used += p->weights[r] > 0;
}

exact_fit fit_exactly(const frame *design, fit_options options)
{
    const regression p = arrange(design);
    exact_fit fit = {.names = (const char **)scratch_alloc(p.count, sizeof(char *)),
                     .coefficients = scratch_alloc(p.count, sizeof(double)),
                     .means = scratch_alloc(p.count, sizeof(double)),
                     .deviations = scratch_alloc(p.count, sizeof(double)),
                     .count = p.count};
    /* A ridge is one more row for each column. */
    const size_t height = p.rows + (options.ridge > 0 ? p.count : 0);
    long double *a = scratch_alloc((p.count + 1) * height, sizeof *a);
    for (size_t c = 0; c < p.count; c++) {
        long double *column = a + c * height;
        centre(&p, c, true, column);
        const long double variance = dot(column, column, p.rows) / p.weight;
        fit.means[c] = (double)centre(&p, c, !options.no_intercept, column);
        fit.deviations[c] = (double)sqrtl(dot(column, column, p.rows) / p.weight);
        if (options.ridge > 0)
            column[p.rows + c] = sqrtl(options.ridge * (options.standardize ? variance : 1));
    }
    centre(&p, p.count, !options.no_intercept, a + p.count * height);
    complete_fit(&fit, &p, !options.no_intercept, solve_by_qr(a, height, p.count));
    return fit;
}

double coefficient_of(const sf_record *results, const char *feature)
{
    return doubles_at(results, "linear/coefficients",
                      SF_ANY_COUNT)[index_at(results, "linear/features", feature)];
}

void assert_fit(const sf_record *results, const exact_fit *fit, double tolerance)
{
    const double error = tolerance * fit->target_deviation;
    double intercept_error = error + DBL_EPSILON * fabs(fit->target_mean);
    for (size_t c = 0; c < fit->count; c++) {
        check_close(coefficient_of(results, fit->names[c]), fit->coefficients[c],
                    error / fit->deviations[c], fit->names[c], __FILE__, __LINE__);
        intercept_error += error * fabs(fit->means[c]) / fit->deviations[c];
    }
    assert_close(double_at(results, "linear/intercept"), fit->intercept, intercept_error);
    assert_close(double_at(results, "linear/rmse"), fit->rmse, error);
    assert_close(double_at(results, "linear/r2"), fit->r2, tolerance);
    assert_int_equal(integer_at(results, "linear/rows_used"), fit->rows_used);
}

frame random_regression(size_t rows, size_t features)
{
    frame table = {.rows = rows};
    double *y = frame_add(&table, "y");
    for (size_t r = 0; r < rows; r++) y[r] = 3 + sqrt((double)features) * draw_normal();
    for (size_t c = 0; c < features; c++) {
        double *x = frame_add(&table, scratch_format("x%zu", c));
        const double slope = draw_normal(), mean = 2 * draw_normal();
        for (size_t r = 0; r < rows; r++) {
            x[r] = mean + draw_normal();
            y[r] += slope * x[r];
        }
    }
    return table;
}
