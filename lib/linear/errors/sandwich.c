#include "linear/errors/sandwich.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "linear/algebra/blas.h"
#include "linear/datasets.h"
#include "linear/glm/steps/descent.h"
#include "linear/tails.h"

/* Of the parameters that are determined. */
typedef struct {
    const sf_sandwich *of;
    size_t width, order; /* the parameters of one output, and of all */
    size_t count;
    size_t *parameters; /* [count] */
    size_t *places;     /* [order] among those, or SF_NOT_FOUND */
    double *matrix;     /* [count][count] */
} covariance;

double sf_sandwich_bytes(size_t order)
{
    return 8 * (double)(order * order * sizeof(double));
}

static covariance list_parameters(const sf_sandwich *of)
{
    const size_t width = of->terms->design.count + 1, order = of->outputs * width;
    covariance self = {of, width, order, .parameters = sf_alloc(order, sizeof(size_t)),
                       .places = sf_alloc(order, sizeof(size_t))};
    for (size_t i = 0; i < order; i++) {
        self.places[i] = of->is_determined[i] ? self.count : SF_NOT_FOUND;
        if (of->is_determined[i]) self.parameters[self.count++] = i;
    }
    return self;
}

static double *select_entries(const covariance *self, const double *whole, double factor)
{
    double *part = sf_alloc(self->count * self->count, sizeof *part);
    for (size_t i = 0; i < self->count; i++)
        for (size_t j = 0; j < self->count; j++)
            part[i * self->count + j] =
                factor * whole[self->parameters[i] * self->order + self->parameters[j]];
    return part;
}

static size_t way_count(const sf_sandwich *of)
{
    return of->settings->cluster.count;
}

static double fewest_clusters(const sf_sandwich *of)
{
    double fewest = INFINITY;
    for (size_t way = 0; way < way_count(of); way++)
        fewest = fmin(fewest, (double)sf_cluster_sums_count(of->clusters, way));
    return fewest;
}

/* The dispersion, where it is estimated, has its own. */
static double small_sample_factor(const sf_sandwich *of)
{
    const double rows = of->rows, spare = rows > of->parameters ? rows - of->parameters : NAN;
    if (of->clusters) return (rows - 1) / spare * fewest_clusters(of) / (fewest_clusters(of) - 1);
    if (of->robust) return rows / spare;
    return sf_family_has_scale(of->distribution.family) ? of->dispersion : (rows - 1) / spare;
}

static bool multiply_out(covariance *self)
{
    const sf_sandwich *of = self->of;
    const size_t count = self->count;
    const double factor = small_sample_factor(of);
    double *bread = self->matrix = select_entries(self, of->hessian, 1);
    if (count == 0) return true;
    if (!sf_lapack_invert(count, bread)) return false;
    if (!of->robust) {
        for (size_t i = 0; i < count * count; i++) bread[i] *= factor;
        return true;
    }
    double *half = sf_alloc(count * count, sizeof *half);
    self->matrix = select_entries(
        self, of->clusters ? sf_cluster_sums_meat(of->clusters) : of->robust, factor);
    sf_blas_multiply(count, bread, self->matrix, half);
    sf_blas_multiply(count, half, bread, self->matrix);
    free(half);
    free(bread);
    return true;
}

/* In the matrix's rows or in its columns, by the strides. */
static void undo_substitutions(const covariance *self, size_t stride, size_t other_stride)
{
    double *whole = sf_alloc(self->order, sizeof *whole);
    for (size_t j = 0; j < self->count; j++) {
        double *line = self->matrix + j * other_stride;
        memset(whole, 0, self->order * sizeof *whole);
        for (size_t i = 0; i < self->count; i++) whole[self->parameters[i]] = line[i * stride];
        sf_substitutions_undo(self->of->substitutions, self->of->outputs, whole);
        for (size_t i = 0; i < self->count; i++) line[i * stride] = whole[self->parameters[i]];
    }
    free(whole);
}

/* From the intercepts of the centred columns to those of the columns themselves: in the matrix's
 * rows or in its columns, by the strides. */
static void move_intercepts(const covariance *self, size_t stride, size_t other_stride)
{
    for (size_t i = 0; i < self->count; i++) {
        const size_t column = self->parameters[i] % self->width;
        const size_t intercept = self->places[self->parameters[i] - column + self->width - 1];
        if (intercept == i || intercept == SF_NOT_FOUND) continue;
        const double centre = self->of->centres[column];
        for (size_t j = 0; centre != 0 && j < self->count; j++)
            self->matrix[intercept * stride + j * other_stride] -=
                centre * self->matrix[i * stride + j * other_stride];
    }
}

/* Divides `side`, unless it is null, by the part of the matrix whose `l1` is 0. Returns how many of
 * that part's pivots are clearly positive. */
static size_t divide(const covariance *self, const double *l1, double *side)
{
    const sf_context *context = self->of->context;
    double *zeros = sf_alloc(2 * self->count, sizeof *zeros);
    const sf_quadratic quadratic = {self->count, self->matrix,     l1 ? l1 : zeros,
                                    zeros,       context->kernels, context->team->threads,
                                    NULL};
    const size_t rank = sf_quadratic_invert(&quadratic, zeros + self->count, side, side != NULL);
    free(zeros);
    return rank;
}

/* Two ways can give a matrix with negative eigenvalues, which then become 0, after Cameron, Gelbach
 * and Miller. Returns whether there were any. */
static bool make_semidefinite(const covariance *self)
{
    const size_t count = self->count;
    double *vectors = sf_copy(self->matrix, count * count, sizeof *vectors);
    double *values = sf_alloc(count, sizeof *values);
    const bool is_known = sf_lapack_eigenvectors(count, vectors, values);
    size_t k = 0;
    for (; is_known && k < count && values[k] < -DBL_EPSILON * (double)count * values[count - 1];
         k++)
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < count; j++)
                self->matrix[i * count + j] -=
                    values[k] * vectors[k * count + i] * vectors[k * count + j];
    free(vectors);
    free(values);
    return k > 0;
}

static sf_coefficient_test test_of(const covariance *self, size_t parameter, double estimate,
                                   sf_student student)
{
    const size_t place = self->places[parameter];
    const double variance = place == SF_NOT_FOUND ? NAN : self->matrix[place * (self->count + 1)];
    return sf_test_coefficient(estimate, variance >= 0 ? sqrt(variance) : NAN, student);
}

static void write_tests(const covariance *self, const sf_linear_datasets *out, sf_student student)
{
    const double *coefficients = sf_record_find(out->results, "coefficients")->doubles;
    const double *intercepts = sf_record_find(out->results, "intercept")->doubles;
    sf_test_arrays tests = sf_linear_add_slope_tests(out);
    for (size_t k = 0; k < out->outputs; k++)
        for (size_t i = 0; i < out->shown_count; i++)
            sf_test_arrays_add(
                &tests, test_of(self, k * self->width + out->shown[i], *coefficients++, student));
    if (!self->of->settings->intercept) return;
    tests = sf_linear_add_intercept_tests(out);
    for (size_t k = 0; k < out->outputs; k++)
        sf_test_arrays_add(&tests,
                           test_of(self, (k + 1) * self->width - 1, intercepts[k], student));
}

/* Wald's test that all coefficients but the intercept are 0. Too few clusters leave it unknown. */
static void write_f_test(const covariance *self, const sf_linear_datasets *out, double freedom)
{
    const double *coefficients = sf_record_find(out->results, "coefficients")->doubles;
    double *slopes = sf_alloc(2 * self->count, sizeof *slopes), *l1 = slopes + self->count;
    size_t tested = 0;
    for (size_t i = 0; i < self->count; i++) l1[i] = INFINITY;
    for (size_t i = 0; i < out->shown_count; i++) {
        const size_t place = self->places[out->shown[i]];
        if (place == SF_NOT_FOUND) continue;
        slopes[place] = coefficients[i];
        l1[place] = 0;
        tested++;
    }
    double *quotients = sf_copy(slopes, self->count, sizeof *slopes), square = 0;
    const bool is_known = tested > 0 && divide(self, l1, quotients) == tested &&
                          (!self->of->clusters || (double)tested <= freedom);
    for (size_t i = 0; i < self->count; i++) square += slopes[i] * quotients[i];
    const double value = is_known ? square / (double)tested : NAN;
    sf_record_put_double(out->results, "f_value", value);
    sf_record_put_double(out->results, "f_p_value",
                         is_known ? sf_f_tail(value, (double)tested, freedom) : NAN);
    free(quotients);
    free(slopes);
}

static void write_all(const covariance *self, sf_record *results)
{
    const sf_sandwich *of = self->of;
    const double freedom =
        of->clusters ? fewest_clusters(of) - 1 : fmax(of->rows - of->parameters, 0);
    sf_linear_datasets out = sf_linear_datasets_create(of->terms, of->outputs, results);
    sf_linear_list_columns(&out, false, "features");
    write_tests(self, &out,
                sf_student_with(sf_family_has_scale(of->distribution.family) ? freedom : INFINITY));
    if (sf_is_least_squares(of->distribution)) write_f_test(self, &out, freedom);
    sf_linear_datasets_free(&out);

    sf_record_put_text(results, "errors", sf_errors_name(sf_linear_errors(of->settings)));
    sf_record_put_double(results, "degrees_of_freedom", freedom);
    sf_record_put_integer(results, "parameters", (int64_t)of->parameters);
    if (!of->clusters) return;
    const size_t ways = way_count(of);
    sf_record_put_texts(results, "cluster", &of->settings->cluster);
    int64_t *counts = sf_record_integers(results, "clusters", ways);
    for (size_t way = 0; way < ways; way++) counts[way] = sf_cluster_sums_count(of->clusters, way);
}

static sf_status check_sums(const sf_sandwich *of, sf_error *error)
{
    const size_t order = of->outputs * (of->terms->design.count + 1);
    for (size_t way = 0; way < way_count(of); way++)
        if (sf_cluster_sums_count(of->clusters, way) < 2)
            return sf_fail(
                error, SF_INVALID,
                "[linear] cluster: '%s' is the same in all rows that the model uses, and "
                "clustered errors need at least two clusters",
                of->settings->cluster.items[way]);
    for (size_t i = 0; of->robust && i < order; i++)
        if (!isfinite(of->robust[i * order + i]))
            return sf_fail(error, SF_INVALID,
                           "the features times the residuals are too large for [linear] errors to "
                           "be found; rescale the columns");
    return SF_OK;
}

/* From the covariance of the centred columns to the one that is reported. */
static void finish(const covariance *self)
{
    /* Centred columns give the clearer answer. */
    const bool is_doubtful = way_count(self->of) > 1 && divide(self, NULL, NULL) < self->count;
    if (self->of->substitutions && self->of->substitutions->count) {
        undo_substitutions(self, self->count, 1);
        undo_substitutions(self, 1, self->count);
    }
    if (self->of->centres) {
        move_intercepts(self, self->count, 1);
        move_intercepts(self, 1, self->count);
    }
    if (is_doubtful && make_semidefinite(self))
        sf_log("warning: clustering in two ways gave a covariance matrix with negative "
               "eigenvalues, which were set to 0; one of the ways may have too few clusters");
}

sf_status sf_sandwich_write(const sf_sandwich *sandwich, sf_record *results, sf_error *error)
{
    if (check_sums(sandwich, error)) return error->status;
    covariance self = list_parameters(sandwich);
    if (multiply_out(&self)) {
        finish(&self);
        write_all(&self, results);
    } else {
        sf_fail(error, SF_INVALID,
                "the columns of the linear model so nearly depend on each other that [linear] "
                "errors cannot be found; leave some out");
    }
    free(self.parameters);
    free(self.places);
    free(self.matrix);
    return error->status;
}

void sf_sandwich_explain(const sf_linear_settings *settings)
{
    if (sf_linear_errors(settings) == SF_ROBUST_ERRORS)
        printf("Its standard errors are robust (HC1)\n");
    if (sf_linear_errors(settings) != SF_CLUSTERED_ERRORS) return;
    char *names = sf_strings_join(&settings->cluster, SF_MAX_WAYS);
    char *shown = sf_text_printable(names);
    printf("Its standard errors are clustered by %s\n", shown);
    free(shown);
    free(names);
}
