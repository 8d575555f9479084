#include "rows/chosen.h"

#include <math.h>

size_t sf_chosen_span(const sf_table *table, sf_row row)
{
    return (size_t)(row / (sf_row)table->block_rows * SF_CHOSEN_SPANS /
                    table->blocks[SF_INPUT].end);
}

/* The most in so many consecutive spans. */
static sf_row fullest(const sf_chosen_rows *chosen, size_t spans)
{
    sf_row most = 0, sum = 0;
    for (size_t i = 0; i < SF_CHOSEN_SPANS; i++) {
        sum += chosen->input[i] - (i < spans ? 0 : chosen->input[i - spans]);
        most = sum > most ? sum : most;
    }
    return most;
}

sf_row sf_chosen_count(const sf_chosen_rows *chosen, const sf_table *table, sf_section section)
{
    if (!chosen) return table->rows[section].end - table->rows[section].begin;
    return section == SF_INPUT ? fullest(chosen, SF_CHOSEN_SPANS) : chosen->validation;
}

double sf_chosen_on_a_rank(const sf_chosen_rows *chosen, const sf_table *table, size_t ranks)
{
    const double blocks = ceil((double)table->blocks[SF_VALIDATION].end / (double)ranks);
    const double all =
        fmin(blocks * (double)table->block_rows, (double)table->rows[SF_VALIDATION].end);
    if (!chosen) return all;
    /* A rank's blocks may start and end inside a span. */
    return fmin(all, (double)(fullest(chosen, SF_CHOSEN_SPANS / ranks + 2) + chosen->validation));
}
