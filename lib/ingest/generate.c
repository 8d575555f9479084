#include "ingest/generate.h"

#include <stdlib.h>

#include "core/bits.h"
#include "core/elementary.h"
#include "core/log.h"
#include "core/memory.h"
#include "table/write/writer.h"

enum { BLOCK_CELLS = 1 << 20 };

/* Each row has a stream of random numbers for each purpose. */
enum { FEATURE_STREAM, TARGET_STREAM };

static const double intercept = 1, nonlinear_deviation = 1.8;

/* Fills `values` [2·pairs] with standard normal numbers, by Marsaglia's polar method, which needs
 * no sine. `squares` [pairs] is scratch. Asking for more pairs does not change the first ones. */
static void draw_normals(uint64_t stream, size_t pairs, double *restrict values,
                         double *restrict squares)
{
    /* A rejected point is overwritten, not branched on, and the second loop vectorises. */
    for (uint64_t counter = 0, k = 0; k < pairs; counter += 2) {
        const double u = values[2 * k] = 2 * sf_random_uniform(stream, counter) - 1;
        const double v = values[2 * k + 1] = 2 * sf_random_uniform(stream, counter + 1) - 1;
        const double square = squares[k] = u * u + v * v;
        k += square > 0 && square < 1;
    }
    for (size_t k = 0; k < pairs; k++) {
        const double scale = sqrt(-2 * sf_logarithm(squares[k]) / squares[k]);
        values[2 * k] *= scale;
        values[2 * k + 1] *= scale;
    }
}

/* The terms are uncorrelated, with mean 0 and variance 1. Tying each to an earlier column that
 * matters by itself lets a greedy tree find the interaction. */
static double nonlinear_term(const double *x, size_t j)
{
    switch (j % 4) {
    case 0: return x[j];
    case 1: return x[j] * x[j / 2];
    case 2: return (x[j] * x[j] - 1) * M_SQRT1_2;
    default: return 2 * x[j] * ((x[j / 2] > 0) & (x[j - 1] < 0));
    }
}

static double *model_coefficients(const sf_generate_settings *settings)
{
    const size_t count = settings->column_count;
    double *coefficients = sf_alloc(count, sizeof *coefficients), total = 0;
    for (size_t j = 0; j < count; j++) total += 1 / (double)(j + 4);
    for (size_t j = 0; j < count; j++) {
        const double size = settings->nonlinear
                                ? nonlinear_deviation / sqrt(total * (double)(j + 4))
                                : 1 / (double)(j + 1);
        coefficients[j] = j % 2 ? -size : size;
    }
    return coefficients;
}

static double draw_target(const sf_generate_settings *settings, const double *coefficients,
                          const double *x, uint64_t stream)
{
    double signal = settings->nonlinear ? 0 : intercept;
    for (size_t j = 0; j < settings->column_count; j++)
        signal += coefficients[j] * (settings->nonlinear ? nonlinear_term(x, j) : x[j]);
    if (settings->binary) return sf_random_uniform(stream, 0) < sf_sigmoid(signal);
    double noise[2], square;
    draw_normals(stream, 1, noise, &square);
    return signal + noise[0];
}

static void store(void *cells, size_t first, const double *values, size_t count, bool float32)
{
    if (float32)
        for (size_t i = 0; i < count; i++) ((float *)cells)[first + i] = (float)values[i];
    else
        memcpy((double *)cells + first, values, count * sizeof *values);
}

static void fill_block(const sf_generate_settings *settings, const double *coefficients,
                       uint64_t first_row, size_t row_count, void *features, void *targets)
{
    const size_t columns = settings->column_count, pairs = (columns + 1) / 2;
#pragma omp parallel
    {
        double *x = sf_alloc_aligned(3 * pairs, sizeof *x);
#pragma omp for schedule(static)
        for (size_t i = 0; i < row_count; i++) {
            const uint64_t row = sf_random(settings->seed, first_row + i);
            draw_normals(sf_random(row, FEATURE_STREAM), pairs, x, x + 2 * pairs);
            const double y = draw_target(settings, coefficients, x, sf_random(row, TARGET_STREAM));
            store(features, i * columns, x, columns, settings->float32);
            store(targets, i, &y, 1, settings->float32);
        }
        free(x);
    }
}

sf_status sf_generate(const sf_generate_settings *settings, sf_error *error)
{
    const sf_stored_type type = settings->float32 ? SF_STORED_FLOAT32 : SF_STORED_FLOAT64;
    const sf_stored_dataset datasets[] = {
        {.name = "X", .type = type, .columns = settings->column_count},
        {.name = "y", .type = type}};
    const sf_stored_table table = {datasets, SF_COUNT(datasets), settings->row_count,
                                   settings->partition_count};
    const sf_team alone = {.size = 1};
    sf_writer *writer = sf_writer_start(&alone, settings->folder, &table, error);
    if (!writer) return error->status;

    const size_t block_rows = sf_max(BLOCK_CELLS / settings->column_count, 1);
    void *cells[] = {sf_alloc(block_rows, sf_stored_row_bytes(&datasets[0])),
                     sf_alloc(block_rows, sf_stored_row_bytes(&datasets[1]))};
    double *coefficients = model_coefficients(settings);
    sf_progress progress = sf_progress_start("generating", 0);
    for (uint64_t first_row = 0; first_row < table.row_count && !error->status;
         first_row += block_rows) {
        sf_progress_update(&progress, (double)first_row / (double)table.row_count, NULL);
        const size_t row_count = sf_min(block_rows, table.row_count - first_row);
        fill_block(settings, coefficients, first_row, row_count, cells[0], cells[1]);
        sf_writer_put(writer, first_row, (sf_stored_rows){.cells = cells, .count = row_count},
                      error);
    }
    free(coefficients);
    free(cells[0]);
    free(cells[1]);
    return sf_writer_finish(writer, error);
}
