/* A linear model as the tables of runtime/linear.in. */
#include "model/linear/predictor.h"

#include <stdlib.h>

#include "export/c/scorer.h"
#include "export/c/syntax.h"

static void write_array(sf_buffer *source, const char *name, size_t index, const double *values,
                        size_t count)
{
    /* An sf_basis has no pointers to constants. */
    sf_c_put(source, "static double %s_%zu[] = {", name, index);
    sf_c_put_doubles(source, values, count);
}

static void write_basis(const sf_basis *basis, size_t b, sf_buffer *source)
{
    enum { CUBIC = 4 };
    const bool is_spline = basis->kind == SF_SPLINE;
    write_array(source, "knots", b, basis->knots, basis->knot_count);
    write_array(source, "centres", b, basis->centres, is_spline ? 0 : basis->size);
    write_array(source, "norms", b, basis->norms, is_spline ? 0 : basis->size + 1);
    write_array(source, "cubics", b, basis->cubics,
                is_spline ? basis->used * (basis->knot_count + 1) * CUBIC : 0);
    sf_c_put(source,
             "static const sf_basis basis_%zu = {\n"
             "    .kind = %s, .used = %zu, .knot_count = %zu, .knots = knots_%zu,\n"
             "    .centres = centres_%zu, .norms = norms_%zu, .cubics = cubics_%zu};\n",
             b, is_spline ? "SF_SPLINE" : "SF_POLYNOMIAL", basis->used, basis->knot_count, b, b, b,
             b);
}

static void put_factors(const sf_design *design, const sf_design_block *block, sf_buffer *factors)
{
    for (size_t i = 0; i < block->term->factor_count; i++) {
        const sf_design_factor *factor = &block->term->factors[i];
        if (factor->basis)
            sf_c_item(factors, "{%zu, 0, &basis_%td, %zu}", factor->feature,
                      factor->basis - design->bases,
                      sf_design_index(block->term, i, 0, block->part));
        else
            sf_c_item(factors, "{%zu, %zu, NULL, 0}", factor->feature,
                      factor->has_levels ? factor->width : 0);
    }
}

static void put_coefficients(const sf_linear_model *model, const sf_design_block *block,
                             sf_buffer *coefficients)
{
    const sf_linear_terms *terms = &model->terms;
    const size_t count = terms->design.count;
    for (size_t c = block->first; c < block->first + block->width; c++) {
        const bool is_unseen = block->has_levels && terms->roles[c] == SF_UNSEEN;
        for (size_t k = 0; k < model->outputs; k++)
            sf_c_item(coefficients, "%s",
                      sf_c_double(is_unseen ? NAN : model->coefficients[k * count + c]).text);
    }
    for (size_t k = 0; k < model->outputs; k++)
        sf_c_item(
            coefficients, "%s",
            sf_c_double(sf_linear_terms_fill(terms, block, model->coefficients + k * count)).text);
}

static void write_design(const sf_linear_model *model, sf_buffer *source)
{
    const sf_design *design = &model->terms.design;
    for (size_t b = 0; b < design->basis_count; b++)
        if (design->bases[b].used) write_basis(&design->bases[b], b, source);
    sf_buffer factors = {0}, coefficients = {0};
    sf_c_put(source, "static const block blocks[] = {");
    sf_c_put(&factors, "static const factor factors[] = {");
    sf_c_put(&coefficients, "static const double coefficients[] = {");
    size_t block_count = 0, factor_count = 0, cell_count = 0;
    for (size_t b = 0; b < design->block_count; b++) {
        const sf_design_block *block = &design->blocks[b];
        if (sf_design_block_is_idle(block)) continue;
        sf_c_item(source, "{%zu, %zu, %zu, %zu}", factor_count, block->term->factor_count,
                  cell_count, block->width);
        put_factors(design, block, &factors);
        put_coefficients(model, block, &coefficients);
        block_count++;
        factor_count += block->term->factor_count;
        cell_count += block->width + 1;
    }
    sf_c_close(source);
    sf_c_put_part(source, &factors);
    sf_c_close(source);
    sf_c_put_part(source, &coefficients);
    sf_c_close(source);
    sf_c_put(source, "static const design linear = {%zu, %zu, blocks, factors, coefficients};\n",
             block_count, model->outputs);
}

/* `additions` are statements that add to outputs[k]. */
static void write_function(const sf_linear_model *model, sf_buffer *additions, sf_buffer *source)
{
    const bool is_multinomial = model->distribution.family == SF_MULTINOMIAL;
    sf_c_put(source, "static const double intercepts[] = {");
    sf_c_put_doubles(source, model->intercepts, model->outputs);
    sf_c_put(source,
             "\nstatic void score_linear(const double *x, double *outputs)\n{\n"
             "    memcpy(outputs, intercepts, sizeof intercepts);\n"
             "    add_blocks(&linear, x, outputs);\n"
             "    for (int k = 0; k < %zu; k++) {\n",
             model->outputs);
    sf_c_put_part(source, additions);
    if (is_multinomial)
        sf_c_put(source, "    }\n    to_probabilities(outputs, %zu, 0);\n}\n", model->outputs);
    else
        sf_c_put(source, "        outputs[k] = sf_link_mean(%d, outputs[k]); /* %s */\n    }\n}\n",
                 model->distribution.link, sf_link_name(model->distribution.link));
}

/* The fixed effects of one absorbed column. */
static void write_effects(const sf_c_model *model, const char *name, sf_buffer *additions,
                          sf_buffer *source, sf_error *error)
{
    const sf_schema *schema = model->schema;
    const sf_record *group = sf_record_find(sf_record_find(model->results, SF_EFFECTS_GROUP), name);
    const size_t column =
        sf_schema_find(schema, schema->first_key, schema->count - schema->first_key, name);
    if (!group || column == SF_NOT_FOUND) {
        sf_record_reject(SF_EFFECTS_GROUP, error);
        return;
    }
    sf_groups levels;
    sf_groups_load(group, schema->columns + column, 1, &levels, error);
    const sf_record *values = sf_record_get(group, "values", SF_DOUBLES, levels.count, error);
    if (!error->status) {
        const size_t v = sf_c_row_add_key(model->row, column, levels.keys, error);
        sf_c_put(source, "static const double effects_%zu[] = {", v);
        sf_c_put_doubles(source, values->doubles, values->count);
        sf_c_put(additions,
                 "        outputs[k] += isnan(x[%zu]) ? x[%zu] : effects_%zu[(int)x[%zu]];\n", v, v,
                 v, v);
    }
    sf_groups_clear(&levels);
}

static void write_model(const sf_c_model *model, const sf_linear_model *linear, sf_buffer *source,
                        sf_error *error)
{
    sf_c_put(source, "%s\n", sf_c_runtime_linear);
    write_design(linear, source);
    sf_buffer additions = {0};
    if (model->offset != SF_NOT_FOUND)
        sf_c_put(&additions, "        outputs[k] += x[%zu];\n", model->offset);
    const sf_strings absorbed = sf_record_texts(model->results, SF_ABSORBED_PATH, error);
    for (size_t i = 0; i < absorbed.count; i++)
        write_effects(model, absorbed.items[i], &additions, source, error);
    write_function(linear, &additions, source);
}

size_t sf_c_write_linear(const sf_c_model *model, sf_buffer *source, sf_error *error)
{
    void *loaded;
    if (sf_linear_model_type.load(model->results, model->levels, &loaded, error) == SF_OK)
        write_model(model, loaded, source, error);
    const size_t outputs = sf_linear_model_type.outputs(loaded);
    sf_linear_model_type.destroy(loaded);
    return outputs;
}
