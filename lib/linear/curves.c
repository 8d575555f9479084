#include "linear/curves.h"

enum { POINTS = 101 };

/* Null unless the term is that alone. */
static const sf_basis *basis_of(const sf_design_term *term)
{
    return term->factor_count == 1 && term->parts > 0 ? term->factors->basis : NULL;
}

/* `effects` is [outputs][stride]. */
static void trace(const sf_linear_datasets *out, size_t term, const double *coefficients, double *x,
                  double *effects, size_t stride)
{
    const sf_design *design = &out->terms->design;
    const sf_basis *basis = basis_of(&design->terms[term]);
    const double least = basis->knots[0], greatest = basis->knots[basis->knot_count - 1];
    for (size_t k = 0; k < POINTS; k++)
        x[k] = least + (greatest - least) * (double)k / (POINTS - 1);
    for (size_t i = 0; i < out->shown_count; i++) {
        const size_t c = out->shown[i];
        if (c < design->starts[term] || c >= design->starts[term + 1]) continue;
        double values[POINTS];
        sf_basis_evaluate(basis, c - design->starts[term], x, POINTS, values);
        for (size_t output = 0; output < out->outputs; output++)
            for (size_t k = 0; k < POINTS; k++)
                effects[output * stride + k] +=
                    coefficients[output * out->shown_count + i] * values[k];
    }
}

void sf_linear_write_curves(const sf_linear_datasets *out, const double *coefficients)
{
    const sf_design *design = &out->terms->design;
    sf_strings names = {0}, columns = {0};
    for (size_t t = 0; t < design->term_count; t++) {
        if (!basis_of(&design->terms[t])) continue;
        sf_strings_add(&names, sf_design_term_name(design, t));
        sf_strings_add(&columns, sf_design_term_name(design, design->terms[t].factors->feature));
    }
    if (names.count == 0) return;
    sf_record_put_texts(out->results, "curves/terms", &names);
    sf_record_put_texts(out->results, "curves/columns", &columns);
    double *x =
        sf_record_array(out->results, "curves/x", SF_DOUBLES, 2, (size_t[]){names.count, POINTS})
            ->doubles;
    double *effects =
        sf_linear_add_array(out, "curves/effect", SF_DOUBLES, 2, names.count, POINTS)->doubles;
    for (size_t t = 0, first = 0; t < design->term_count; t++) {
        if (!basis_of(&design->terms[t])) continue;
        trace(out, t, coefficients, x + first, effects + first, names.count * POINTS);
        first += POINTS;
    }
    sf_strings_clear(&columns);
    sf_strings_clear(&names);
}
