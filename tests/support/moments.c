#include "support/moments.h"

#include <float.h>
#include <math.h>

/* Inside a block, sums are plain doubles, some thousand terms long. */
static const double summing = 256 * DBL_EPSILON;

typedef struct {
    long double count, zeros, sum, magnitude, square, mean, central[5];
    double min, max;
} moments;

/* About the first value, as 64 bits cannot hold both a mean of 1e15 and its fraction. */
static moments moments_of(const double *values, size_t rows)
{
    moments m = {.min = NAN, .max = NAN};
    long double origin = 0, offset = 0;
    for (size_t r = 0; r < rows; r++) {
        const long double x = values[r];
        if (isnan(x)) continue;
        if (m.count == 0 && isfinite(x)) origin = x;
        m.count++;
        m.zeros += x == 0;
        m.magnitude += fabsl(x);
        m.square += x * x;
        m.min = fmin(m.min, values[r]);
        m.max = fmax(m.max, values[r]);
        offset += x - origin;
    }
    m.sum = origin * m.count + offset;
    m.mean = origin + offset / m.count;
    for (size_t r = 0; r < rows; r++) {
        if (isnan(values[r])) continue;
        const long double d = values[r] - origin - offset / m.count;
        m.central[2] += d * d;
        m.central[3] += d * d * d;
        m.central[4] += d * d * d * d;
    }
    return m;
}

double stat_of(const sf_record *results, const char *figure, const char *column)
{
    const char *path = scratch_format("stats/%s", figure);
    const size_t index = index_at(results, "stats/columns", column);
    const sf_record *array = sf_record_find(results, path);
    return array && array->kind == SF_INTEGERS ? (double)array->integers[index]
                                               : doubles_at(results, path, SF_ANY_COUNT)[index];
}

static void assert_column(const sf_record *results, const frame_column *column, size_t rows)
{
    const moments m = moments_of(column->values, rows);
    const long double n = m.count, variance = n > 1 ? m.central[2] / (n - 1) : NAN;
    const long double spread = n > 1 ? sqrtl(variance) : 0, second = m.central[2] / n;
    const long double kurtosis = m.central[4] / n / (second * second);
    const long double mean_error = DBL_EPSILON * fabsl(m.mean) + summing * spread;
    const struct {
        const char *name;
        long double value, tolerance;
    } figures[] = {
        {"count", n, 0},
        {"missing", (long double)rows - n, 0},
        {"zeros", m.zeros, 0},
        {"min", m.min, 0},
        {"max", m.max, 0},
        {"sum", m.sum, n * mean_error},
        {"mean", m.mean, mean_error},
        {"variance", variance, summing * variance},
        {"std", sqrtl(variance), summing * spread},
        {"norm_l1", m.magnitude, summing * m.magnitude},
        {"norm_l2", sqrtl(m.square), summing * sqrtl(m.square)},
        {"skewness", m.central[3] / n / powl(second, 1.5L), 4 * summing * sqrtl(kurtosis)},
        {"kurtosis", kurtosis - 3, 4 * summing * kurtosis},
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        check_close(stat_of(results, figures[i].name, column->name), (double)figures[i].value,
                    (double)figures[i].tolerance,
                    scratch_format("the %s of %s", figures[i].name, column->name), __FILE__,
                    __LINE__);
}

void assert_stats(const sf_record *results, const frame *table)
{
    for (size_t c = 0; c < table->count; c++)
        if (!table->columns[c].words) assert_column(results, &table->columns[c], table->rows);
}
