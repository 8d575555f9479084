/* The datasets of /linear that every kind of linear model writes alike. Nothing here is collective.
 */
#ifndef SF_LINEAR_DATASETS_H
#define SF_LINEAR_DATASETS_H

#include "linear/inference.h"
#include "model/linear/family.h"
#include "model/linear/terms.h"

/* Several outputs, which are targets or classes, add a first axis to each array. */
typedef struct {
    const sf_linear_terms *terms;
    size_t outputs;
    sf_record *results;
    size_t *shown, shown_count; /* the design columns that were listed last */
} sf_linear_datasets;

sf_linear_datasets sf_linear_datasets_create(const sf_linear_terms *terms, size_t outputs,
                                             sf_record *results);
void sf_linear_datasets_free(sf_linear_datasets *out);

/* Chooses the columns to show, and writes their names. */
void sf_linear_list_columns(sf_linear_datasets *out, bool with_references, const char *path);

/* For each output: an array of `rank` axes; one number; one number for each column shown. */
sf_record *sf_linear_add_array(const sf_linear_datasets *out, const char *path, sf_record_kind kind,
                               size_t rank, size_t first, size_t second);
double *sf_linear_add_scalars(const sf_linear_datasets *out, const char *path);
double *sf_linear_add_vectors(const sf_linear_datasets *out, const char *path);

/* With a penalty the reference levels are fitted like any other, and the stored roles say so. */
void sf_linear_write_terms(const sf_linear_datasets *out, bool is_penalised);

void sf_linear_write_family(sf_distribution distribution, sf_record *results);

/* Lists and warns of the columns shown that are marked in `dependent`, [design.count]. */
void sf_linear_name_dependent(const sf_linear_datasets *out, const bool *dependent);

/* Where the next test goes. */
typedef struct {
    double *std_errors, *t_values, *p_values, *lows, *highs;
} sf_test_arrays;

sf_test_arrays sf_linear_add_slope_tests(const sf_linear_datasets *out);
sf_test_arrays sf_linear_add_intercept_tests(const sf_linear_datasets *out);
void sf_test_arrays_add(sf_test_arrays *arrays, sf_coefficient_test test);

#endif
