/* Tail probabilities, for p values. */
#ifndef SF_LINEAR_TAILS_H
#define SF_LINEAR_TAILS_H

/* P(F > f) for Snedecor's F. Student's two-sided P(|T| > t) is that of t² with 1 and `second`. */
double sf_f_tail(double f, double first, double second);

#endif
