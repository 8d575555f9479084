/* Derived columns as a C function, with a statement for each instruction that they need. Nothing
 * here is collective. */
#ifndef SF_EXPORT_C_DERIVED_H
#define SF_EXPORT_C_DERIVED_H

#include "core/dictionary.h"
#include "rows/expression/formulas.h"

/* The array in which a row's inputs and derived values lie. */
typedef struct {
    size_t *count;
    size_t (*add_source)(void *context, size_t source); /* returns the place of a stored column */
    void *context;
} sf_c_values;

typedef struct {
    const sf_formulas *formulas;
    sf_c_values values;
    size_t *places; /* [instructions] among the values, or SF_NOT_FOUND */
    sf_buffer tables, statements;
} sf_c_derived;

/* Gives the empty dictionary `words` the texts of the formulas, under their numbers. */
sf_c_derived sf_c_derived_create(const sf_formulas *formulas, sf_c_values values,
                                 sf_dictionary *words);
void sf_c_derived_free(sf_c_derived *self);

/* The place of the derived column of that name. Refuses one that C cannot compute. */
size_t sf_c_derived_add(sf_c_derived *self, const char *name, sf_error *error);

/* Appends, once, `bool derive(double *values)`. That is false if integers have lost digits. */
void sf_c_derived_write(sf_c_derived *self, sf_buffer *source);

#endif
