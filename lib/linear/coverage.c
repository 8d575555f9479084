#include "linear/coverage.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "model/scored.h"

/* The counts are the digest of the rows left out, the number of all rows, and the gaps: for each
 * feature the rows that lack it, and then for each feature the rows with an unseen level. */
enum { ALL_ROWS = SF_SCORED_COUNTS, FIRST_GAP };

size_t sf_coverage_count(const sf_design *design)
{
    return FIRST_GAP + 2 * design->feature_count;
}

static bool fills_gaps(const sf_frame *frame)
{
    return frame->settings->incomplete == SF_INCOMPLETE_MEAN;
}

static void digest_dropped(const sf_frame *frame, const sf_rows *rows, const double *roots,
                           int64_t *counts)
{
    double dropped[SF_MAX_TILE_ROWS];
    for (size_t r = 0; r < rows->tile->padded; r++)
        dropped[r] = roots[r] == 0 ? rows->validation[r] : 0;
    sf_scored_fold(frame->context->table, rows, dropped, counts);
}

/* Marks the validation rows with a level that training never saw, and counts them by feature. */
static void find_unseen_levels(const sf_frame *frame, const sf_rows *rows, bool *marks,
                               int64_t *counts)
{
    const sf_design *design = &frame->terms.design;
    for (size_t f = 0; f < design->feature_count; f++) {
        if (sf_levels_count(design->levels, f) == 0) continue;
        const double *levels = sf_tile_column(rows->tile, f);
        const int64_t *roles = frame->terms.roles + design->starts[f];
        const bool has_roles = design->terms[f].parts > 0;
        for (size_t r = 0; r < rows->tile->rows; r++) {
            const bool is_unseen =
                levels[r] >= 0 ? has_roles && roles[(size_t)levels[r]] == SF_UNSEEN : levels[r] < 0;
            if (!is_unseen || rows->validation[r] == 0) continue;
            counts[f]++;
            marks[r] = true;
        }
    }
}

/* Likewise other rows with an unseen combination, under the term's first feature with levels. */
static void find_unseen_cells(const sf_frame *frame, const sf_rows *rows, bool *marks,
                              int64_t *counts)
{
    const sf_design *design = &frame->terms.design;
    sf_block_space space;
    for (const sf_design_block *block = design->blocks;
         block < design->blocks + design->block_count; block++) {
        if (!block->has_levels || block->part > 0 ||
            block->first < design->starts[design->feature_count])
            continue;
        const sf_design_factor *factor = block->term->factors;
        while (!factor->has_levels) factor++;
        const int32_t *cells = sf_design_rows(block, rows->tile, &space).cells;
        for (size_t r = 0; r < rows->tile->rows; r++) {
            if (marks[r] || rows->validation[r] == 0 || (size_t)cells[r] == block->width ||
                frame->terms.roles[block->first + (size_t)cells[r]] != SF_UNSEEN)
                continue;
            counts[factor->feature]++;
            marks[r] = true;
        }
    }
}

sf_row_counts sf_coverage_fold(const sf_frame *frame, const sf_rows *rows, double *roots,
                               int64_t *counts, sf_error *error)
{
    sf_row_demands demands = sf_frame_demands(frame);
    demands.lacking = counts + FIRST_GAP;
    sf_row_counts chosen =
        sf_choose_rows(frame->context, &demands, rows->tile, rows->validation, roots, error);
    bool unseen[SF_MAX_TILE_ROWS] = {0};
    find_unseen_levels(frame, rows, unseen, demands.lacking + demands.count);
    find_unseen_cells(frame, rows, unseen, demands.lacking + demands.count);
    for (size_t r = 0; !fills_gaps(frame) && r < rows->tile->rows; r++) {
        if (!unseen[r] || roots[r] == 0) continue;
        roots[r] = 0;
        chosen.used--;
        chosen.dropped++;
    }
    counts[ALL_ROWS] += chosen.used + chosen.dropped;
    if (chosen.dropped > 0) digest_dropped(frame, rows, roots, counts);
    return chosen;
}

typedef struct {
    const char *feature;
    bool is_unseen;
    int64_t rows;
} gap;

static gap gap_at(const sf_frame *frame, const int64_t *counts, size_t index)
{
    const sf_design *design = &frame->terms.design;
    return (gap){design->levels->columns.items[index % design->feature_count],
                 index >= design->feature_count, counts[FIRST_GAP + index]};
}

static size_t gap_count(const sf_frame *frame)
{
    return 2 * frame->terms.design.feature_count;
}

static gap commonest_gap(const sf_frame *frame, const int64_t *counts)
{
    return gap_at(frame, counts, sf_greatest_count(counts + FIRST_GAP, gap_count(frame)));
}

static const char *cause_of(gap of)
{
    return of.is_unseen ? "has a level that training never saw" : "is missing";
}

sf_status sf_coverage_refuse(const sf_frame *frame, const int64_t *counts, sf_error *error)
{
    const gap worst = commonest_gap(frame, counts);
    const char *refusal = "the linear model can score no validation row";
    if (worst.rows == 0) /* a checkpoint of format 1 has counted none */
        return sf_fail(error, SF_INVALID, "%s; set [linear] incomplete = mean", refusal);
    return sf_fail(error, SF_INVALID,
                   "%s: in %" PRId64 " of them, '%s' %s. List it under [input] exclude, hold out "
                   "other rows, or set [linear] incomplete = mean",
                   refusal, worst.rows, worst.feature, cause_of(worst));
}

/* Only the features that have gaps are listed. */
static void write_gaps(const sf_frame *frame, const int64_t *counts, sf_record *group)
{
    const size_t features = frame->terms.design.feature_count;
    int64_t *missing = sf_alloc(2 * features, sizeof *missing), *unseen = missing + features;
    sf_strings names = {0};
    for (size_t f = 0; f < features; f++) {
        missing[names.count] = gap_at(frame, counts, f).rows;
        unseen[names.count] = gap_at(frame, counts, features + f).rows;
        if (missing[names.count] || unseen[names.count])
            sf_strings_add(&names, gap_at(frame, counts, f).feature);
    }
    sf_record_put_texts(group, "gaps/features", &names);
    sf_record_put_integers(group, "gaps/missing", missing, names.count);
    sf_record_put_integers(group, "gaps/unseen", unseen, names.count);
    sf_strings_clear(&names);
    free(missing);
}

void sf_coverage_write(const sf_frame *frame, const int64_t *counts, sf_row_counts rows,
                       sf_record *group)
{
    sf_record_put_integer(group, "rows_used", rows.used);
    sf_record_put_integer(group, "rows_dropped", rows.dropped);
    sf_log("linear: scored on %" PRId64 " validation rows, with %" PRId64 " left out", rows.used,
           rows.dropped);
    if (counts[ALL_ROWS] != rows.used + rows.dropped) return; /* the pass began in format 1 */
    if (rows.dropped > 0) sf_record_put_integer(group, "dropped_digest", sf_scored_digest(counts));

    if (gap_count(frame) == 0) return;
    const gap worst = commonest_gap(frame, counts);
    if (worst.rows == 0) return;
    write_gaps(frame, counts, group);
    sf_log("warning: in %" PRId64 " validation rows, '%s' %s; %s", worst.rows, worst.feature,
           cause_of(worst),
           fills_gaps(frame) ? "the linear model takes its mean there"
                             : "the linear model's score leaves them out");
}
