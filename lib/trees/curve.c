#include "trees/curve.h"

#include "core/memory.h"

void sf_curve_add(sf_curve *curve, double score)
{
    curve->scores = sf_grow(curve->scores, curve->rounds, sizeof score);
    curve->scores[curve->rounds] = score;
    if (score < curve->scores[curve->best]) curve->best = curve->rounds;
    curve->rounds++;
}

sf_status sf_curve_restore(sf_curve *curve, const sf_record *group, const char *path, size_t rounds,
                           sf_error *error)
{
    if (rounds == 0) return error->status;
    const sf_record *scores = sf_record_get(group, path, SF_DOUBLES, SF_ANY_COUNT, error);
    if (scores && rounds == SF_ANY_COUNT) rounds = scores->count;
    if (!scores || scores->count < rounds) return sf_record_reject(path, error);
    for (size_t round = 0; round < rounds; round++) sf_curve_add(curve, scores->doubles[round]);
    return error->status;
}

size_t sf_curve_horizon(const sf_curve *curve, const sf_tree_settings *settings)
{
    const size_t limit = (size_t)settings->rounds, patience = (size_t)settings->early_stopping;
    return patience > 0 ? sf_min(curve->best + 1 + patience, limit) : limit;
}
