#include "model/linear/terms.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

static sf_status create(const sf_levels *levels, sf_design_formula formula, sf_linear_terms *terms,
                        sf_error *error)
{
    *terms = (sf_linear_terms){.offset = SF_NOT_FOUND};
    sf_design_create_with(levels, formula, &terms->design, error);
    terms->roles = sf_alloc(terms->design.count, sizeof *terms->roles);
    terms->fills = sf_alloc(terms->design.count, sizeof *terms->fills);
    for (size_t c = 0; c < terms->design.count; c++) terms->fills[c] = NAN;
    return error->status;
}

sf_status sf_linear_terms_create(const sf_levels *levels, const sf_schema *schema,
                                 const sf_strings *texts, sf_linear_terms *terms, sf_error *error)
{
    const sf_design_formula formula = {texts ? *texts : (sf_strings){0}, schema->term_column_count};
    create(levels, formula, terms, error);
    terms->offset = schema->offset;
    if (terms->offset != SF_NOT_FOUND) terms->offset_name = schema->columns[terms->offset].name;
    return error->status;
}

sf_status sf_linear_terms_load(const sf_record *group, const sf_levels *levels,
                               sf_linear_terms *terms, sf_error *error)
{
    sf_design_formula formula = {0};
    if (sf_record_find(group, "design/terms"))
        formula =
            (sf_design_formula){sf_record_texts(group, "design/terms", error),
                                (size_t)sf_record_integer(group, "design/term_columns", error)};
    if (create(levels, formula, terms, error)) return error->status;
    if (sf_record_find(group, "offset")) {
        terms->offset = levels->feature_count;
        terms->offset_name = sf_record_text(group, "offset", error);
    }
    return sf_linear_terms_restore(terms, group, error);
}

void sf_linear_terms_free(sf_linear_terms *terms)
{
    sf_design_free(&terms->design);
    free(terms->roles);
    free(terms->fills);
}

void sf_linear_terms_save(const sf_linear_terms *terms, sf_record *group)
{
    const sf_design *design = &terms->design;
    sf_record_put_integers(group, "design/role", terms->roles, design->count);
    sf_record_put_doubles(group, "design/fill", terms->fills, design->count);
    if (terms->offset_name) sf_record_put_text(group, "offset", terms->offset_name);
    if (design->formula.texts.count == 0) return;
    sf_record_put_texts(group, "design/terms", &design->formula.texts);
    sf_record_put_integer(group, "design/term_columns", (int64_t)design->formula.term_columns);
    for (size_t b = 0; b < design->basis_count; b++) {
        const sf_basis *basis = &design->bases[b];
        char *path = sf_format("design/bases/%zu", b),
             *name = sf_basis_name(basis, design->levels->columns.items[basis->feature]);
        sf_record_put_text(sf_record_group(group, path), "name", name);
        sf_basis_save(basis, sf_record_group(group, path));
        free(name);
        free(path);
    }
}

sf_status sf_linear_terms_restore(sf_linear_terms *terms, const sf_record *group, sf_error *error)
{
    const sf_design *design = &terms->design;
    sf_record_read(group, "design/role", SF_INTEGERS, terms->roles, design->count, error);
    sf_record_read(group, "design/fill", SF_DOUBLES, terms->fills, design->count, error);
    for (size_t b = 0; b < design->basis_count; b++) {
        char *path = sf_format("design/bases/%zu", b);
        sf_basis_restore(&design->bases[b], sf_record_find(group, path), error);
        free(path);
    }
    return error->status;
}

void sf_linear_terms_count(const sf_linear_terms *terms, const sf_tile *tile, const double *marks,
                           int64_t *counts)
{
    sf_block_space space;
    for (size_t b = 0; b < terms->design.block_count; b++) {
        const sf_design_block *block = &terms->design.blocks[b];
        if (!block->has_levels) continue;
        const int32_t *cells = sf_design_rows(block, tile, &space).cells;
        int64_t *own = counts + block->first;
        for (size_t r = 0, rows = tile->rows, width = block->width; r < rows; r++)
            if (marks[r] != 0 && (size_t)cells[r] < width) own[cells[r]]++;
    }
}

/* A basis spans its column. */
static bool has_factor(const sf_design_term *term, const sf_design_factor *wanted)
{
    for (const sf_design_factor *own = term->factors; own < term->factors + term->factor_count;
         own++)
        if (own->feature == wanted->feature && (own->basis == wanted->basis || !wanted->basis))
            return true;
    return false;
}

/* Whether the model has the term without one of its factors. Summed over that factor's levels, the
 * term's columns then repeat others. */
static bool has_margin(const sf_design *design, const sf_design_term *term, size_t factor)
{
    for (const sf_design_term *other = design->terms; other < design->terms + design->term_count;
         other++) {
        bool spans = other->parts > 0 && other->factor_count + 1 == term->factor_count;
        for (size_t i = 0; spans && i < term->factor_count; i++)
            spans = i == factor || has_factor(other, &term->factors[i]);
        if (spans) return true;
    }
    return false;
}

/* The cells with the factor's first level that any row has. */
static void mark_references(const sf_design_block *block, size_t factor, int64_t *roles)
{
    size_t first = SF_NOT_FOUND;
    for (size_t cell = 0; cell < block->width; cell++)
        if (roles[cell] != SF_UNSEEN)
            first = sf_min(first, sf_design_index(block->term, factor, cell, 0));
    for (size_t cell = 0; cell < block->width; cell++)
        if (roles[cell] != SF_UNSEEN && sf_design_index(block->term, factor, cell, 0) == first)
            roles[cell] = SF_REFERENCE;
}

static void assign_block(const sf_design *design, const sf_design_block *block,
                         const int64_t *counts, bool intercept, int64_t *roles)
{
    const bool idle = sf_design_block_is_idle(block);
    for (size_t cell = 0; cell < block->width; cell++)
        roles[cell] = idle || (block->has_levels && counts[cell] == 0) ? SF_UNSEEN : SF_FITTED;

    bool makes_constant = !block->has_values;
    for (size_t i = 0; i < block->term->factor_count; i++) {
        if (!block->term->factors[i].has_levels || !has_margin(design, block->term, i)) continue;
        mark_references(block, i, roles);
        makes_constant = false;
    }
    for (size_t cell = 0; makes_constant && intercept && cell < block->width; cell++) {
        makes_constant = roles[cell] == SF_UNSEEN;
        if (!makes_constant) roles[cell] = SF_REFERENCE;
    }
}

void sf_linear_terms_assign_roles(sf_linear_terms *terms, const int64_t *counts, bool intercept)
{
    for (size_t b = 0; b < terms->design.block_count; b++) {
        const sf_design_block *block = &terms->design.blocks[b];
        assign_block(&terms->design, block, counts + block->first, intercept,
                     terms->roles + block->first);
    }
}

void sf_linear_terms_mark_unseen(const sf_linear_terms *terms, bool *unseen)
{
    const sf_design *design = &terms->design;
    for (size_t f = 0; f < design->feature_count; f++)
        for (size_t c = design->starts[f]; c < design->starts[f + 1]; c++)
            if (terms->roles[c] == SF_UNSEEN && sf_design_is_level(design, c))
                unseen[(size_t)design->levels->starts[f] + c - design->starts[f]] = true;
}

const double *sf_term_column(const void *terms, const sf_tile *tile, size_t column, double *space)
{
    const sf_linear_terms *own = terms;
    if (column < own->design.count)
        return sf_design_column(&own->design, tile, column, own->fills[column], space);
    const double *targets = sf_design_column(&own->design, tile, column, NAN, space);
    if (own->offset == SF_NOT_FOUND) return targets;
    const double *offsets = sf_tile_column(tile, own->offset);
    for (size_t r = 0; r < tile->padded; r++) space[r] = targets[r] - offsets[r];
    return space;
}

double sf_linear_terms_fill(const sf_linear_terms *terms, const sf_design_block *block,
                            const double *coefficients)
{
    double sum = 0;
    for (size_t c = block->first; c < block->first + block->width && !isnan(sum); c++)
        sum += coefficients[c] * terms->fills[c];
    return sum;
}

static void add_block(const sf_linear_terms *terms, const sf_design_block *block,
                      const double *coefficients, const sf_tile *tile, double *predictions)
{
    const double *own = coefficients + block->first;
    const double if_missing = sf_linear_terms_fill(terms, block, coefficients);
    sf_block_space space;
    const sf_block_rows rows = sf_design_rows(block, tile, &space);
    const double slope = *own;
    if (rows.cells) {
        const int64_t *roles = terms->roles + block->first;
        for (size_t r = 0; r < tile->padded; r++) {
            const size_t cell = (size_t)rows.cells[r];
            const bool seen = cell < block->width && roles[cell] != SF_UNSEEN;
            predictions[r] += seen ? own[cell] * (rows.values ? rows.values[r] : 1) : if_missing;
        }
    } else if (isnan(if_missing)) {
        /* A missing value makes its NaN by itself, at half the cost. */
        for (size_t r = 0; r < tile->padded; r++) predictions[r] += slope * rows.values[r];
    } else {
        for (size_t r = 0; r < tile->padded; r++)
            predictions[r] += isnan(rows.values[r]) ? if_missing : slope * rows.values[r];
    }
}

void sf_linear_predict(const sf_linear_terms *terms, const double *coefficients, double intercept,
                       const sf_tile *tile, double *predictions)
{
    for (size_t r = 0; r < tile->padded; r++) predictions[r] = intercept;
    for (size_t b = 0; b < terms->design.block_count; b++)
        if (!sf_design_block_is_idle(&terms->design.blocks[b]))
            add_block(terms, &terms->design.blocks[b], coefficients, tile, predictions);
    if (terms->offset != SF_NOT_FOUND) {
        const double *offsets = sf_tile_column(tile, terms->offset);
        for (size_t r = 0; r < tile->padded; r++) predictions[r] += offsets[r];
    }
    /* The input's NaNs may have any bits. */
    for (size_t r = 0; r < tile->padded; r++)
        predictions[r] = isnan(predictions[r]) ? NAN : predictions[r];
}
