#include "linear/glm/steps/newton.h"

#include "kernels/losses.h"
#include "table/table.h"

enum { MOST_STEPS = 200 };

static const double least_share = 1e-10;

/* In units of margins. A step below the first gains too little for the objective to show. One below
 * the second that no longer shrinks is made of rounding. */
static const double unseen_move = 1e-5, rounding_move = 1e-6;

/* The move of the margins below which α is updated. */
static const double alpha_move = 0.3;

/* Taken where moves are not measured. */
static const double usual_reach = 10;

/* Separated rows run off by about 1 in each step, or by less in the thin tails of some links, while
 * all others come to rest. */
static const double least_run = 0.01, rest_share = 1e-8;

sf_newton sf_newton_start(sf_link link, double margin)
{
    const bool has_units = sf_link_has_units(link);
    return (sf_newton){.objective = INFINITY,
                       .share = 1,
                       .unit = has_units ? rounding_move * fabs(margin) : 1,
                       .has_units = has_units};
}

void sf_newton_forget(sf_newton *newton)
{
    newton->objective = INFINITY;
}

double sf_newton_move(const sf_newton *newton)
{
    const double reach = newton->reach > 0 ? newton->reach : usual_reach;
    return newton->size == 0 ? 0 : newton->share * newton->size * reach / newton->unit;
}

bool sf_newton_accepts(const sf_newton *newton, double objective)
{
    if (!isfinite(objective)) return false;
    return objective <= newton->objective + 1e-12 * fabs(newton->objective) ||
           (newton->share == 1 && sf_newton_move(newton) <= unseen_move);
}

/* A step that overshoots by far is cut by more than half. */
sf_newton_verdict sf_newton_shorten(sf_newton *newton, sf_moves moves)
{
    const bool is_far = !newton->has_units && moves.away > 0;
    newton->share *= is_far ? sf_clamp(4 / moves.away, 0.01, 0.5) : 0.5;
    return newton->share >= least_share ? SF_NEWTON_GOES_ON : SF_NEWTON_FAILED;
}

static bool is_separated(const sf_newton *newton, sf_newton_point point)
{
    if (point.is_penalised || point.moves.towards < least_run) return false;
    /* Without its curvature, the direction could go on only by rounding. */
    const double share = point.has_lost_rank ? sqrt(rest_share) : rest_share;
    return point.moves.away <= share * point.moves.towards ||
           point.objective <= rest_share * rest_share * newton->first_objective;
}

sf_newton_verdict sf_newton_judge(sf_newton *newton, sf_newton_point point, double tolerance)
{
    const double last_size = newton->share * newton->size;
    const double moved = fmax(point.moves.towards, point.moves.away);
    const bool was_whole = newton->share == 1 && last_size > 0 && isfinite(newton->objective);
    if (newton->first_objective == 0) {
        newton->first_objective = point.objective;
        if (newton->has_units)
            newton->unit = fmax(newton->unit, sqrt(2 * point.objective / point.information));
    }
    if (moved > 0 && last_size > 0) newton->reach = fmax(moved / last_size, 1);
    newton->objective = point.objective;
    newton->size = sqrt(sf_at_least(point.decrement, 0) / point.information);
    newton->share = 1;
    newton->steps++;

    if (is_separated(newton, point)) return SF_NEWTON_SEPARATED;
    if (!isfinite(point.decrement) || !isfinite(newton->size)) return SF_NEWTON_FAILED;
    if (was_whole && newton->size >= last_size) tolerance = fmax(tolerance, rounding_move);
    const bool is_final = !point.is_provisional && !point.has_lost_rank;
    if (is_final && sf_newton_move(newton) <= tolerance) return SF_NEWTON_CONVERGED;
    return newton->steps < MOST_STEPS ? SF_NEWTON_GOES_ON : SF_NEWTON_FAILED;
}

double sf_newton_next_alpha(double alpha, sf_dispersion_sums sums, double mean, double tolerance)
{
    const double next = sf_dispersion_step(alpha, sums, mean);
    return fabs(next - alpha) * mean <= tolerance / 10 * (1 + alpha * mean) ? alpha : next;
}

void sf_newton_adopt_alpha(sf_newton *newton, double *alpha, double next)
{
    if (next == *alpha || !(sf_newton_move(newton) <= alpha_move)) return;
    *alpha = next;
    sf_newton_forget(newton);
}

sf_status sf_refuse_divergence(sf_distribution distribution, bool has_started, sf_error *error)
{
    const sf_link usual = sf_family_usual_link(distribution.family);
    const char *failure = has_started ? "does not converge" : "has no coefficients to start from";
    if (distribution.link != usual)
        return sf_fail(error, SF_INVALID,
                       "the linear model %s, most likely as the link %s leads to means that the "
                       "family %s does not have; set [linear] link = %s, or add a penalty",
                       failure, sf_link_name(distribution.link),
                       sf_family_name(distribution.family), sf_link_name(usual));
    return sf_fail(error, SF_INVALID,
                   "the linear model %s; look for stray values and for an offset that is not on "
                   "the scale of the link, or give it a stronger penalty with [linear] ridge or "
                   "lambda",
                   failure);
}

void sf_moves_widen(sf_moves *moves, sf_link link, const sf_family_rows *rows,
                    const double *changes)
{
    /* The targets that a margin of −∞ or of +∞ fits. */
    const double lower = sf_link_has_units(link) ? -INFINITY : 0;
    const double upper = sf_link_has_units(link) || link == SF_LINK_LOG ? INFINITY : 1;
    double towards = moves->towards, away = moves->away;
#pragma omp simd reduction(max : towards, away)
    for (size_t r = 0; r < rows->padded; r++) {
        const double change = rows->weights[r] > 0 ? changes[r] : 0;
        double gain = rows->targets[r] <= lower ? -change : -fabs(change);
        gain = rows->targets[r] >= upper ? change : gain;
        towards = sf_at_least(gain, towards);
        away = sf_at_least(-gain, away);
    }
    *moves = (sf_moves){towards, away};
}

void sf_moves_widen_classes(sf_moves *moves, size_t classes, const sf_family_rows *rows,
                            const double *changes)
{
    for (size_t r = 0; r < rows->padded; r++) {
        const double own = changes[(size_t)rows->targets[r] * rows->padded + r];
        for (size_t k = 0; rows->weights[r] > 0 && k < classes; k++) {
            const double gain = own - changes[k * rows->padded + r];
            moves->towards = sf_at_least(gain, moves->towards);
            moves->away = sf_at_least(-gain, moves->away);
        }
    }
}

void sf_newton_seed(sf_distribution distribution, double mean, const sf_kernels *kernels,
                    const sf_family_rows *rows)
{
    double seeds[SF_MAX_TILE_ROWS];
    for (size_t r = 0; r < rows->padded; r++) {
        const double seed = sf_link_margin(distribution.link, (rows->targets[r] + mean) / 2);
        seeds[r] = isfinite(seed) ? seed : sf_link_margin(distribution.link, mean);
    }
    sf_family_rows seeded = *rows;
    seeded.margins = seeds;
    sf_distribution_weigh(distribution, SF_EXPECTED_CURVATURE, kernels, &seeded);
    for (size_t r = 0; r < rows->padded; r++)
        if (rows->weights[r] > 0)
            rows->scores[r] += rows->curvatures[r] * (seeds[r] - rows->margins[r]);
}
