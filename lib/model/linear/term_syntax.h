/* The terms of a linear model as users write them: `spline(age, 5), poly(x, 3), carrier:distance`.
 * Nothing here is collective. */
#ifndef SF_MODEL_LINEAR_TERM_SYNTAX_H
#define SF_MODEL_LINEAR_TERM_SYNTAX_H

#include "model/linear/basis.h"
#include "stage/setting.h"

enum { SF_MAX_FACTORS = 4 };

/* A column, or a basis of functions of it. */
typedef struct {
    char *column;
    sf_basis_kind kind;
    size_t size; /* of the basis; 0 without one */
} sf_written_factor;

typedef struct {
    size_t count;
    sf_written_factor factors[SF_MAX_FACTORS];
} sf_written_term;

/* Reads one term. Clear it afterwards, whatever the outcome. */
sf_status sf_term_parse(const char *text, sf_written_term *term, sf_error *error);
void sf_term_clear(sf_written_term *term);

/* The columns that some well-formed terms use, each once. */
sf_strings sf_term_columns(const sf_strings *texts);

/* The first of some well-formed terms that has a basis, or null. */
const char *sf_term_find_basis(const sf_strings *texts);

/* An sf_strings, with each term in one spelling. */
extern const sf_value_type sf_terms_setting;

#endif
