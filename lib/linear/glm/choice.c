#include "linear/glm/choice.h"

#include "linear/glm/rows/products.h"

sf_choice sf_choice_create(const sf_glm_path *path)
{
    const sf_glm *glm = path->glm;
    const size_t samples = glm->folds ? glm->folds->count : SF_HELD_OUT_PARTS;
    return (sf_choice){
        path, samples,
        sf_block_sums_create(samples * (1 + path->count), 0, glm->context->team->threads)};
}

void sf_choice_free(sf_choice *choice)
{
    sf_block_sums_free(&choice->sums);
}

static size_t first_sum(const sf_choice *choice, size_t sample)
{
    return sample * (1 + choice->path->count);
}

void sf_choice_fold(sf_choice *choice, sf_distribution distribution, const sf_glm_batch *batch,
                    sf_workspace *space)
{
    const sf_glm_path *path = choice->path;
    const sf_glm *glm = path->glm;
    for (size_t sample = 0; sample < choice->samples; sample++) {
        const size_t part = glm->folds ? sf_fold_scored_part(glm->folds, sample) : sample;
        const size_t fit = glm->folds ? 1 + sample : SF_WHOLE_FIT;
        const sf_glm_batch *own = sf_batch_part(glm, batch, part, space);
        double *sums = choice->sums.open[space->thread] + first_sum(choice, sample);
        *sums += sf_padded_sum(own->weights, own->tile.padded);
        for (size_t i = 0; own->tile.rows > 0 && i < path->count; i++) {
            const sf_glm_point point = {sf_glm_solution(path, fit, i), distribution,
                                        SF_EXPECTED_CURVATURE};
            sums[1 + i] +=
                sf_batch_weigh(glm, own, point, own->weights, space, &(sf_family_rows){0});
        }
    }
    if (batch->closes_block) sf_block_sums_close(&choice->sums, space->thread);
}

void sf_choice_set(sf_choice *choice, size_t fold, double weight, const double *deviances)
{
    sf_sums *sums = &choice->sums.summary.total.sums;
    sf_sums_add(sums, first_sum(choice, fold), weight);
    for (size_t i = 0; i < choice->path->count; i++)
        sf_sums_add(sums, first_sum(choice, fold) + 1 + i, fmin(deviances[i], DBL_MAX));
}

/* As glmnet's cvm and cvsd. */
sf_path_score sf_choice_score(const sf_choice *choice, size_t index)
{
    double weight = 0, deviance = 0, squares = 0, samples = 0;
    for (size_t sample = 0; sample < choice->samples; sample++) {
        weight += sf_block_sum(&choice->sums, first_sum(choice, sample));
        deviance += sf_block_sum(&choice->sums, first_sum(choice, sample) + 1 + index);
    }
    const double mean = deviance / weight;
    if (!isfinite(mean)) return (sf_path_score){INFINITY, INFINITY};
    for (size_t sample = 0; sample < choice->samples; sample++) {
        const double own = sf_block_sum(&choice->sums, first_sum(choice, sample));
        if (own == 0) continue;
        const double miss =
            sf_block_sum(&choice->sums, first_sum(choice, sample) + 1 + index) / own - mean;
        squares += own * miss * miss;
        samples++;
    }
    return (sf_path_score){mean, samples > 1 ? sqrt(squares / weight / (samples - 1)) : 0};
}

size_t sf_choice_index(const sf_choice *choice)
{
    const sf_glm_path *path = choice->path;
    sf_path_score best = {INFINITY, 0};
    for (size_t i = 0; i < path->count; i++) {
        const sf_path_score score = sf_choice_score(choice, path->order[i]);
        if (score.mean < best.mean) best = score;
    }
    const double bar = best.mean + (path->glm->settings->choose == SF_CHOOSE_1SE ? best.error : 0);
    size_t place = 0;
    while (place + 1 < path->count && sf_choice_score(choice, path->order[place]).mean > bar)
        place++;
    return path->order[place];
}
