#include "model/linear/design.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/unicode.h"

/* A design has keyed blocks if some block has over MANY_CELLS, and it would have at most so many
 * dense columns if each block were one. Then all that have over FEW_CELLS are keyed. More levels
 * never undo that. Results depend on these. */
enum { MANY_CELLS = 16, FEW_CELLS = 4, MOST_KEYED_DESIGN_BLOCKS = 1024 };

/* Far more than a model takes, and few enough to list. */
enum { MOST_TERM_COLUMNS = 1 << 22 };

static sf_design_factor plain_factor(const sf_levels *levels, size_t feature)
{
    const bool has_levels = sf_levels_apply_to(levels, feature);
    return (sf_design_factor){feature, has_levels, NULL,
                              has_levels ? sf_levels_count(levels, feature) : 1};
}

static void append_factor(sf_design_term *term, sf_design_factor factor)
{
    term->factors[term->factor_count++] = factor;
    size_t *size = factor.has_levels ? &term->cells : &term->parts;
    *size = sf_min(*size * factor.width, MOST_TERM_COLUMNS + 1);
}

static const sf_basis *share_basis(sf_design *design, size_t feature,
                                   const sf_written_factor *written)
{
    sf_basis *basis = design->bases;
    for (; basis < design->bases + design->basis_count; basis++)
        if (basis->feature == feature && basis->kind == written->kind &&
            basis->size == written->size)
            return basis;
    *basis = sf_basis_create(written->kind, feature, written->size);
    design->basis_count++;
    return basis;
}

static sf_status add_factor(sf_design *design, sf_design_term *term,
                            const sf_written_factor *written, sf_error *error)
{
    size_t f = 0;
    while (f < design->feature_count &&
           !sf_unicode_same(design->levels->columns.items[f], written->column))
        f++;
    if (f == design->feature_count)
        return sf_fail(error, SF_INVALID, "'%.200s' is no feature", written->column);
    sf_design_factor factor = plain_factor(design->levels, f);
    if (written->kind != SF_NO_BASIS) {
        if (factor.has_levels)
            return sf_fail(error, SF_INVALID, "'%.200s' has levels, and %s needs numbers",
                           written->column, sf_basis_types[written->kind].name);
        factor.basis = share_basis(design, f, written);
        factor.width = written->size;
        design->terms[f].parts = 0; /* the basis spans it */
    }
    append_factor(term, factor);
    return SF_OK;
}

static bool have_same_factors(const sf_design_term *a, const sf_design_term *b)
{
    size_t shared = 0;
    for (size_t i = 0; i < a->factor_count; i++)
        for (size_t j = 0; j < b->factor_count; j++)
            shared += a->factors[i].feature == b->factors[j].feature &&
                      a->factors[i].basis == b->factors[j].basis;
    return shared == a->factor_count && shared == b->factor_count;
}

static sf_status add_term(sf_design *design, const char *text, sf_error *error)
{
    sf_design_term *term = &design->terms[design->term_count];
    *term = (sf_design_term){.cells = 1, .parts = 1};
    sf_written_term written;
    sf_term_parse(text, &written, error);
    for (size_t i = 0; i < written.count && !error->status; i++)
        add_factor(design, term, &written.factors[i], error);
    sf_term_clear(&written);
    if (!error->status && term->cells * term->parts > MOST_TERM_COLUMNS)
        sf_fail(error, SF_INVALID, "it would have over %d columns", MOST_TERM_COLUMNS);
    if (error->status) return sf_error_locate(error, "[linear] terms: %.300s", text);

    /* As in R, a term that is there already adds nothing. */
    for (const sf_design_term *other = design->terms; other < term; other++)
        if (other->parts > 0 && have_same_factors(other, term)) term->parts = 0;
    design->term_count++;
    return SF_OK;
}

static void add_block(sf_design *design, const sf_design_term *term, size_t part)
{
    sf_design_block block = {term, part, design->count, term->cells, false, false, false};
    for (size_t i = 0; i < term->factor_count; i++) {
        block.has_levels |= term->factors[i].has_levels;
        block.has_values |= !term->factors[i].has_levels;
    }
    design->blocks = sf_grow(design->blocks, design->block_count, sizeof block);
    design->blocks[design->block_count++] = block;
    design->count += block.width;
}

/* Numbers decide a column's precision. */
static size_t leading_feature(const sf_design_term *term)
{
    for (size_t i = 0; i < term->factor_count; i++)
        if (!term->factors[i].has_levels) return term->factors[i].feature;
    return term->factors->feature;
}

static void choose_keyed_blocks(sf_design *design)
{
    size_t widest = 0, parts = 0;
    for (size_t b = 0; b < design->block_count; b++)
        widest = sf_max(widest, design->blocks[b].width);
    for (size_t t = 0; t < design->term_count; t++) parts += design->terms[t].parts;
    if (widest <= MANY_CELLS || parts > MOST_KEYED_DESIGN_BLOCKS) return;
    for (size_t b = 0; b < design->block_count; b++) {
        sf_design_block *block = &design->blocks[b];
        block->is_keyed = block->width > FEW_CELLS;
        design->keyed_count += block->is_keyed ? block->width : 0;
    }
}

static void lay_out_columns(sf_design *design)
{
    design->starts = sf_alloc(design->term_count + 1, sizeof(size_t));
    for (size_t t = 0; t < design->term_count; t++) {
        const sf_design_term *term = &design->terms[t];
        for (size_t part = 0; term->cells > 0 && part < term->parts; part++)
            add_block(design, term, part);
        design->starts[t + 1] = design->count;
    }
    design->block_of = sf_alloc(design->count, sizeof(size_t));
    design->features = sf_alloc(design->count + design->target_count, sizeof(size_t));
    for (size_t b = 0; b < design->block_count; b++) {
        const sf_design_block *block = &design->blocks[b];
        for (size_t c = block->first; c < block->first + block->width; c++) {
            design->block_of[c] = b;
            design->features[c] = leading_feature(block->term);
        }
    }
    for (size_t t = 0; t < design->target_count; t++)
        design->features[design->count + t] = design->feature_count + t;
    choose_keyed_blocks(design);
}

sf_status sf_design_create_with(const sf_levels *levels, sf_design_formula formula,
                                sf_design *design, sf_error *error)
{
    const size_t features = sf_levels_feature_count(levels), more = formula.texts.count;
    *design = (sf_design){.levels = levels,
                          .formula = formula,
                          .feature_count = features,
                          .target_count = levels->columns.count - features,
                          .term_count = features,
                          .terms = sf_alloc(features + more, sizeof(sf_design_term)),
                          .bases = sf_alloc(more * SF_MAX_FACTORS, sizeof(sf_basis))};
    for (size_t f = 0; f < features; f++) {
        design->terms[f] =
            (sf_design_term){.cells = 1, .parts = features - f > formula.term_columns};
        append_factor(&design->terms[f], plain_factor(levels, f));
    }
    for (size_t t = 0; t < more && !error->status; t++)
        add_term(design, formula.texts.items[t], error);
    lay_out_columns(design);
    return error->status;
}

void sf_design_free(sf_design *design)
{
    for (size_t b = 0; b < design->basis_count; b++) sf_basis_free(&design->bases[b]);
    free(design->bases);
    free(design->terms);
    free(design->blocks);
    free(design->starts);
    free(design->block_of);
    free(design->features);
}

bool sf_design_is_level(const sf_design *design, size_t column)
{
    return column < design->count && !sf_design_block_of(design, column)->has_values;
}

size_t sf_design_index(const sf_design_term *term, size_t factor, size_t cell, size_t part)
{
    const sf_design_factor *own = &term->factors[factor];
    size_t place = own->has_levels ? cell : part;
    for (size_t i = 0; i < factor; i++)
        if (term->factors[i].has_levels == own->has_levels) place /= term->factors[i].width;
    return place % own->width;
}

bool sf_design_block_is_idle(const sf_design_block *block)
{
    for (size_t i = 0; i < block->term->factor_count; i++) {
        const sf_basis *basis = block->term->factors[i].basis;
        if (basis && sf_design_index(block->term, i, 0, block->part) >= basis->used) return true;
    }
    return false;
}

static char *name_factor(const sf_levels *levels, const sf_design_factor *factor, size_t index)
{
    const char *column = levels->columns.items[factor->feature];
    if (factor->has_levels)
        return sf_format("%s=%s", column, sf_levels_name(levels, factor->feature, index));
    if (!factor->basis) return sf_text_copy(column);
    char *basis = sf_basis_name(factor->basis, column);
    char *name = sf_format("%s[%zu]", basis, index + 1);
    free(basis);
    return name;
}

char *sf_design_name(const sf_design *design, size_t column)
{
    if (column >= design->count)
        return sf_text_copy(design->levels->columns.items[design->features[column]]);
    const sf_design_block *block = sf_design_block_of(design, column);
    char *name = NULL;
    for (size_t i = 0; i < block->term->factor_count; i++) {
        char *own =
            name_factor(design->levels, &block->term->factors[i],
                        sf_design_index(block->term, i, column - block->first, block->part));
        char *longer = sf_format("%s%s%s", i ? name : "", i ? ":" : "", own);
        free(own);
        free(name);
        name = longer;
    }
    return name;
}

const char *sf_design_term_name(const sf_design *design, size_t term)
{
    return term < design->feature_count ? design->levels->columns.items[term]
                                        : design->formula.texts.items[term - design->feature_count];
}

/* The cell with the same levels in another design, or SF_NOT_FOUND. */
static size_t find_cell(const sf_design *design, const sf_design_term *term, size_t cell,
                        const sf_levels *other)
{
    size_t found = 0;
    for (size_t i = term->factor_count; i-- > 0;) {
        const size_t f = term->factors[i].feature;
        if (!term->factors[i].has_levels) continue;
        const size_t level = sf_dictionary_find(
            &other->dictionaries[f], sf_dictionary_word(&design->levels->dictionaries[f],
                                                        sf_design_index(term, i, cell, 0)));
        if (level == SF_NOT_FOUND) return level;
        found = found * sf_levels_count(other, f) + level;
    }
    return found;
}

size_t *sf_design_origins(const sf_design *design, const sf_design *part)
{
    size_t *origins = sf_alloc(design->count + design->target_count, sizeof *origins);
    for (size_t c = 0; c < design->count; c++) {
        const sf_design_block *block = sf_design_block_of(design, c);
        const size_t t = (size_t)(block->term - design->terms),
                     cell = find_cell(design, block->term, c - block->first, part->levels);
        origins[c] = cell == SF_NOT_FOUND
                         ? cell
                         : part->starts[t] + block->part * part->terms[t].cells + cell;
    }
    for (size_t t = 0; t < design->target_count; t++) origins[design->count + t] = part->count + t;
    return origins;
}

const sf_design_block *sf_design_widest_keyed(const sf_design *design)
{
    const sf_design_block *widest = NULL;
    for (size_t b = 0; b < design->block_count; b++)
        if (design->blocks[b].is_keyed && (!widest || design->blocks[b].width > widest->width))
            widest = &design->blocks[b];
    return widest;
}
