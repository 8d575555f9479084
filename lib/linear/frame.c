#include "linear/frame.h"

#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"

/* Counts: these, the spare ones, then for each feature the rows that lack it, then for each design
 * column the rows that have its level, then for each key the rows that lack it. */
enum { USED, DROPPED, FIRST_LACKING = SF_FRAME_SPARE_COUNT + 2 };

/* Enough for sums that cancel as a double-double does. */
enum { FILL_BINS = 6 };

static size_t first_level(const sf_design *design)
{
    return FIRST_LACKING + design->feature_count;
}

static size_t first_key(const sf_design *design)
{
    return first_level(design) + design->count;
}

static void list_keys(sf_frame *frame, const sf_strings *names)
{
    for (size_t i = 0; i < names->count; i++)
        frame->keys[frame->key_count++] =
            sf_schema_find_named(&frame->context->table->schema, names->items[i], true);
}

static bool is_too_large(const sf_design *design)
{
    return design->count + design->target_count > SF_MAX_MODEL_COLUMNS;
}

sf_status sf_frame_check_size(const sf_frame *frame, size_t most, sf_error *error)
{
    const sf_design *design = &frame->terms.design;
    if (design->count + design->target_count <= most) return SF_OK;
    size_t widest = 0;
    for (size_t t = 0; t < design->term_count; t++)
        if (design->starts[t + 1] - design->starts[t] >
            design->starts[widest + 1] - design->starts[widest])
            widest = t;
    return sf_fail(error, SF_INVALID,
                   "the linear model would have %zu columns, %zu of them for '%s', and the limit "
                   "is %zu; %s",
                   design->count + design->target_count,
                   design->starts[widest + 1] - design->starts[widest],
                   sf_design_term_name(design, widest), most,
                   widest < design->feature_count ? "list some under [input] exclude"
                                                  : "take some out of [linear] terms");
}

sf_status sf_frame_create(const sf_context *context, const sf_linear_settings *settings,
                          sf_frame *frame, sf_error *error)
{
    *frame = (sf_frame){.context = context, .settings = settings};
    if (sf_linear_terms_create(context->levels, &context->table->schema, &settings->terms,
                               &frame->terms, error))
        return error->status;
    sf_design *design = &frame->terms.design;
    if (sf_frame_check_size(frame, SF_MAX_MODEL_COLUMNS, error)) return error->status;

    const size_t threads = context->team->threads;
    frame->features = sf_alloc(design->feature_count, sizeof *frame->features);
    for (size_t f = 0; f < design->feature_count; f++) frame->features[f] = f;
    list_keys(frame, &settings->cluster);
    list_keys(frame, &settings->absorb);
    frame->counts = sf_summary_create(
        (sf_summary_shape){.counts = first_key(design) + frame->key_count}, threads);
    if (context->table->schema.weight != SF_NOT_FOUND)
        frame->log_weights = sf_summary_create(
            (sf_summary_shape){.counts = 1, .sums = 1, .sum_bins = SF_PLAIN_SUM_BINS}, threads);
    if (design->basis_count > 0) frame->bases = sf_bases_create(context, design);
    if (settings->incomplete == SF_INCOMPLETE_MEAN)
        frame->fills = sf_summary_create(
            (sf_summary_shape){.sums = 2 * design->count, .sum_bins = FILL_BINS}, threads);
    return SF_OK;
}

static void end_bases(sf_frame *frame)
{
    sf_bases_destroy(frame->bases);
    frame->bases = NULL;
}

void sf_frame_free(sf_frame *frame)
{
    end_bases(frame);
    sf_summary_free(&frame->fills);
    sf_summary_free(&frame->log_weights);
    sf_summary_free(&frame->counts);
    sf_linear_terms_free(&frame->terms);
    free(frame->features);
}

bool sf_frame_foresee(const sf_context *context, const sf_linear_settings *settings,
                      sf_design *design)
{
    *design = (sf_design){0};
    const sf_design_formula formula = {settings->terms, context->table->schema.term_column_count};
    return context->levels &&
           sf_design_create_with(context->levels, formula, design, &(sf_error){0}) == SF_OK &&
           !is_too_large(design);
}

bool sf_frame_is_prepared(const sf_frame *frame)
{
    return !frame->bases && !frame->fills.lanes;
}

sf_row_demands sf_frame_demands(const sf_frame *frame)
{
    return (sf_row_demands){frame->features, frame->terms.design.feature_count,
                            (sf_incomplete)frame->settings->incomplete, NULL};
}

/* Each factor is within the limit by itself, and a basis is near 1 or below. */
static void check_product(const sf_frame *frame, size_t t, const sf_tile *tile, const double *roots,
                          sf_error *error)
{
    const sf_design_term *term = &frame->terms.design.terms[t];
    size_t numbers[SF_MAX_FACTORS], count = 0;
    for (size_t i = 0; i < term->factor_count; i++)
        if (!term->factors[i].has_levels && !term->factors[i].basis)
            numbers[count++] = term->factors[i].feature;
    for (size_t r = 0; count > 1 && r < tile->rows && !error->status; r++) {
        double product = 1;
        for (size_t i = 0; i < count; i++) product *= sf_tile_column(tile, numbers[i])[r];
        if (!(fabs(product) > SF_LARGEST_VALUE) || roots[r] == 0) continue;
        sf_fail(error, SF_INVALID,
                "the term %s is %g here, beyond the ±%g that a model takes; rescale the column",
                sf_design_term_name(&frame->terms.design, t), product, SF_LARGEST_VALUE);
        sf_table_blame(frame->context->table, *numbers, sf_tile_row(tile, r), error);
    }
}

static void fold_log_weights(const sf_frame *frame, const sf_rows *rows, const double *roots)
{
    const size_t count = rows->tile->padded;
    double weights[SF_MAX_TILE_ROWS] = {0}, logarithms[SF_MAX_TILE_ROWS], sum = 0;
    for (size_t r = 0; r < count; r++) weights[r] = roots[r] != 0 ? rows->training[r] : 1;
    frame->context->kernels->elementwise(SF_OP_LOG, weights, weights, weights, count, logarithms);
    for (size_t r = 0; r < count; r++) sum += logarithms[r];
    sf_tally *lane = &frame->log_weights.lanes[rows->thread];
    if (isnan(sum))
        ++*lane->counts;
    else
        sf_sums_add(&lane->sums, 0, sum);
}

/* No mean can stand in for a key. `lacking` is [key_count], or null. */
static void drop_keyless(const sf_frame *frame, const sf_tile *tile, double *roots,
                         sf_row_counts *chosen, int64_t *lacking, sf_error *error)
{
    for (size_t k = 0; k < frame->key_count; k++) {
        const double *keys = sf_tile_column(tile, frame->keys[k]);
        for (size_t r = 0; r < tile->rows; r++) {
            if (!isnan(keys[r]) || roots[r] == 0) continue;
            if (frame->settings->incomplete == SF_INCOMPLETE_ERROR && !error->status)
                sf_refuse_incomplete(frame->context->table, tile, frame->keys[k], r, error);
            if (lacking) lacking[k]++;
            roots[r] = 0;
            chosen->used--;
            chosen->dropped++;
        }
    }
}

sf_row_counts sf_frame_choose(const sf_frame *frame, const sf_rows *rows, bool counting,
                              double *roots, sf_error *error)
{
    const sf_design *design = &frame->terms.design;
    int64_t *counts = frame->counts.lanes[rows->thread].counts;
    sf_row_demands demands = sf_frame_demands(frame);
    demands.lacking = counting ? counts + FIRST_LACKING : NULL;
    sf_row_counts chosen =
        sf_choose_rows(frame->context, &demands, rows->tile, rows->training, roots, error);
    drop_keyless(frame, rows->tile, roots, &chosen, counting ? counts + first_key(design) : NULL,
                 error);
    for (size_t t = design->feature_count; t < design->term_count; t++)
        check_product(frame, t, rows->tile, roots, error);
    if (!counting || error->status) return chosen;
    if (frame->log_weights.lanes) fold_log_weights(frame, rows, roots);
    counts[USED] += chosen.used;
    counts[DROPPED] += chosen.dropped;
    sf_linear_terms_count(&frame->terms, rows->tile, roots, counts + first_level(design));
    return chosen;
}

/* A column's sums are Σw·x and Σw, over the rows that have it. */
static void fold_column_fill(const sf_design *design, size_t c, const sf_rows *rows,
                             const double *roots, sf_sums *sums)
{
    double space[SF_MAX_TILE_ROWS];
    const double *values = sf_design_column(design, rows->tile, c, NAN, space);
    /* About the first value, so that the mean of a constant column is exact. */
    double origin = NAN, sum = 0, weight = 0;
    for (size_t r = 0; r < rows->tile->rows; r++) {
        if (roots[r] == 0 || isnan(values[r])) continue;
        if (isnan(origin)) origin = values[r];
        sum += rows->training[r] * (values[r] - origin);
        weight += rows->training[r];
    }
    if (isnan(origin)) return;
    sf_sums_add(sums, 2 * c, sum);
    sf_sums_add_product(sums, 2 * c, weight, origin);
    sf_sums_add(sums, 2 * c + 1, weight);
}

static void fold_keyed_fills(const sf_design_block *block, const sf_rows *rows, const double *roots,
                             sf_sums *sums)
{
    sf_block_space space;
    const sf_block_rows own = sf_design_rows(block, rows->tile, &space);
    double weight = 0;
    for (size_t r = 0; r < rows->tile->rows; r++) {
        const size_t cell = (size_t)own.cells[r];
        if (roots[r] == 0 || cell == block->width) continue;
        sf_sums_add(sums, 2 * (block->first + cell),
                    rows->training[r] * (own.values ? own.values[r] : 1));
        weight += rows->training[r];
    }
    for (size_t c = block->first; c < block->first + block->width; c++)
        sf_sums_add(sums, 2 * c + 1, weight);
}

sf_status sf_frame_prepare(sf_frame *frame, const sf_rows *rows, sf_error *error)
{
    if (rows->section == SF_VALIDATION) return SF_OK;
    if (frame->bases) return sf_bases_fold(frame->bases, rows, error);
    double roots[SF_MAX_TILE_ROWS];
    sf_frame_choose(frame, rows, false, roots, error);
    const sf_design *design = &frame->terms.design;
    sf_sums *sums = &frame->fills.lanes[rows->thread].sums;
    for (size_t b = 0; b < design->block_count && !error->status; b++) {
        const sf_design_block *block = &design->blocks[b];
        if (block->is_keyed) fold_keyed_fills(block, rows, roots, sums);
        for (size_t cell = 0; !block->is_keyed && cell < block->width; cell++)
            fold_column_fill(design, block->first + cell, rows, roots, sums);
    }
    return error->status;
}

void sf_frame_merge(sf_frame *frame)
{
    if (frame->log_weights.lanes) sf_summary_merge(&frame->log_weights, frame->context->team);
    if (frame->bases)
        sf_bases_merge(frame->bases);
    else
        sf_summary_merge(frame->fills.lanes ? &frame->fills : &frame->counts, frame->context->team);
}

sf_status sf_frame_advance(sf_frame *frame, sf_error *error)
{
    if (frame->bases) {
        if (sf_bases_advance(frame->bases, error) == SF_OK && sf_bases_are_known(frame->bases))
            end_bases(frame);
        return error->status;
    }
    const sf_sums *sums = &frame->fills.total.sums;
    for (size_t c = 0; c < frame->terms.design.count; c++) {
        const double mean = sf_wide_ratio(sf_sums_get(sums, 2 * c), sf_sums_get(sums, 2 * c + 1));
        frame->terms.fills[c] = isnan(mean) ? 0 : mean;
    }
    sf_summary_free(&frame->fills);
    return SF_OK;
}

sf_row_counts sf_frame_rows(const sf_frame *frame)
{
    return (sf_row_counts){frame->counts.total.counts[USED], frame->counts.total.counts[DROPPED]};
}

double sf_frame_log_weights(const sf_frame *frame)
{
    const sf_tally *total = &frame->log_weights.total;
    if (!frame->log_weights.lanes) return 0;
    return *total->counts ? NAN : sf_wide_value(sf_sums_get(&total->sums, 0));
}

/* The feature or key. */
static const sf_column *most_lacking(const sf_frame *frame)
{
    const sf_design *design = &frame->terms.design;
    const sf_column *columns = frame->context->table->schema.columns;
    const int64_t *features = frame->counts.total.counts + FIRST_LACKING,
                  *keys = frame->counts.total.counts + first_key(design);
    const size_t feature = sf_greatest_count(features, design->feature_count),
                 key = sf_greatest_count(keys, frame->key_count);
    const bool features_drop =
        design->feature_count > 0 && frame->settings->incomplete != SF_INCOMPLETE_MEAN;
    const bool is_key = frame->key_count > 0 && (!features_drop || keys[key] > features[feature]);
    return &columns[is_key ? frame->keys[key] : feature];
}

sf_status sf_frame_settle(sf_frame *frame, sf_error *error)
{
    if (sf_frame_rows(frame).used == 0 && most_lacking(frame)->is_key)
        return sf_fail(error, SF_INVALID,
                       "every row lacks a value that the linear model needs, most often '%s'",
                       most_lacking(frame)->name);
    if (sf_frame_rows(frame).used == 0)
        return sf_fail(error, SF_INVALID,
                       "every row lacks a feature, most often '%s'; exclude it, or set "
                       "[linear] incomplete = mean",
                       most_lacking(frame)->name);
    sf_linear_terms_assign_roles(&frame->terms,
                                 frame->counts.total.counts + first_level(&frame->terms.design),
                                 frame->settings->intercept);
    return SF_OK;
}

void sf_frame_write(const sf_frame *frame, sf_record *results)
{
    const sf_row_counts rows = sf_frame_rows(frame);
    sf_record_put_integer(results, "rows_used", rows.used);
    sf_record_put_integer(results, "rows_dropped", rows.dropped);
    if (100 * rows.dropped <= rows.used + rows.dropped) return;
    const sf_column *lacking = most_lacking(frame);
    sf_log("warning: the linear model dropped %.1f%% of its rows, most often for a missing '%s'%s",
           100 * (double)rows.dropped / (double)(rows.used + rows.dropped), lacking->name,
           lacking->is_key ? "" : ", and predicts NaN for such rows; see [linear] incomplete");
}

void sf_frame_save(const sf_frame *frame, sf_state_kind kind, sf_record *state)
{
    sf_summary_save(&frame->counts, state, "counts");
    if (frame->log_weights.lanes) sf_summary_save(&frame->log_weights, state, "log_weights");
    if (kind == SF_KEPT_SUMS) return;
    sf_linear_terms_save(&frame->terms, state);
    if (frame->bases) sf_bases_save(frame->bases, sf_record_group(state, "bases"));
    if (frame->fills.lanes) sf_summary_save(&frame->fills, state, "fills");
}

static size_t *absorb_counts(sf_frame *frame, const sf_record *state, const sf_design *part,
                             sf_error *error)
{
    const sf_design *design = &frame->terms.design;
    const sf_record *counts = sf_record_get(state, "counts/counts", SF_INTEGERS,
                                            first_key(part) + frame->key_count, error);
    for (size_t i = 0; counts && i < counts->count; i++)
        if (counts->integers[i] < 0 || counts->integers[i] > SF_MAX_ROWS)
            sf_record_reject("counts", error);
    if (!counts || error->status) return NULL;
    if (frame->log_weights.lanes && sf_record_find(state, "log_weights"))
        sf_summary_restore(&frame->log_weights, state, "log_weights", error);
    else if (frame->log_weights.lanes)
        *frame->log_weights.total.counts += counts->integers[USED] > 0;
    size_t *origins = sf_design_origins(design, part);
    int64_t *total = frame->counts.total.counts;
    for (size_t i = 0; i < first_level(design); i++) total[i] += counts->integers[i];
    for (size_t c = 0; c < design->count; c++)
        if (origins[c] != SF_NOT_FOUND)
            total[first_level(design) + c] += counts->integers[first_level(part) + origins[c]];
    for (size_t k = 0; k < frame->key_count; k++)
        total[first_key(design) + k] += counts->integers[first_key(part) + k];
    return origins;
}

size_t *sf_frame_absorb(sf_frame *frame, const sf_saved_state *saved, size_t *columns,
                        sf_error *error)
{
    sf_design part;
    size_t *origins = NULL;
    if (sf_design_create_with(saved->levels, frame->terms.design.formula, &part, error) == SF_OK)
        origins = absorb_counts(frame, saved->record, &part, error);
    *columns = part.count;
    sf_design_free(&part);
    return origins;
}

sf_status sf_frame_restore(sf_frame *frame, const sf_record *state, bool is_prepared,
                           sf_error *error)
{
    if (sf_linear_terms_restore(&frame->terms, state, error)) return error->status;
    const sf_record *bases = sf_record_find(state, "bases");
    if (is_prepared || !bases) end_bases(frame);
    if (is_prepared) sf_summary_free(&frame->fills);
    if (!is_prepared && sf_frame_is_prepared(frame)) return sf_record_reject("phase", error);
    if (frame->bases) sf_bases_restore(frame->bases, bases, error);
    /* Formats 1 and 2 have the other name. */
    if (frame->fills.lanes)
        sf_summary_restore(&frame->fills, state, sf_record_find(state, "fills") ? "fills" : "sums",
                           error);
    return error->status;
}
