/* A job's derived columns and filters, compiled to one program in which constants are folded and
 * common parts are computed once. evaluator.h runs it, and docs/expressions.md has the language.
 * Nothing here is collective. Any number of threads may read formulas that nobody adds to. */
#ifndef SF_ROWS_EXPRESSION_FORMULAS_H
#define SF_ROWS_EXPRESSION_FORMULAS_H

#include "rows/expression/types.h"

/* Copies the columns. */
sf_formulas *sf_formulas_create(const sf_stored_column *columns, size_t count);

/* Accepts null. */
void sf_formulas_destroy(sf_formulas *formulas);

/* Each of these appends a formula, which may use the definitions before it. A mistake is SF_INVALID
 * and appends nothing; the caller adds the file and the line with sf_error_locate. */
sf_status sf_formulas_define(sf_formulas *formulas, const char *name, const char *expression,
                             sf_error *error);
sf_status sf_formulas_filter(sf_formulas *formulas, const char *condition, sf_error *error);

/* Makes the last formula, a definition, missing where it has one of these values. Those of the
 * other kind than its own are passed over. */
void sf_formulas_blank(sf_formulas *formulas, const double *numbers, size_t number_count,
                       const sf_strings *texts);

size_t sf_formulas_count(const sf_formulas *formulas);

/* Valid until the next formula is appended. */
const sf_formula *sf_formulas_at(const sf_formulas *formulas, size_t index);

/* The type of the definition or the stored column of this name, or null. */
const sf_type *sf_formulas_type_of(const sf_formulas *formulas, const char *name);

#endif
