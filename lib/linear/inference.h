/* The test and the interval of one coefficient. Nothing here is collective. */
#ifndef SF_LINEAR_INFERENCE_H
#define SF_LINEAR_INFERENCE_H

/* Student's t with so many degrees of freedom; infinitely many make it the normal distribution. */
typedef struct {
    double freedom;
    double critical; /* the number of standard errors on each side of a 95% interval */
} sf_student;

/* NaN unless `freedom` is above 0. */
sf_student sf_student_with(double freedom);

/* From an entry of the inverse Hessian; NaN unless that is above 0. */
double sf_std_error(double dispersion, double inverse);

typedef struct {
    double std_error, t_value, p_value, confidence_low, confidence_high;
} sf_coefficient_test;

sf_coefficient_test sf_test_coefficient(double estimate, double std_error, sf_student student);

static inline double sf_aic(double log_likelihood, double parameters)
{
    return 2 * (parameters - log_likelihood);
}

#endif
