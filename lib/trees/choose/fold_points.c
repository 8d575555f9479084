#include "trees/choose/fold_points.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "model/explain/sampled.h"
#include "model/explain/sampler.h"

enum { FEWEST_POINTS = 16 };

void sf_fold_points_write(const sf_shards *shards, size_t fold_count, sf_record *group)
{
    const sf_response response = sf_boosted_model_response(shards->model);
    const size_t outputs = sf_min(response.outputs, SF_MOST_POINT_OUTPUTS);
    sf_sampler *sampler =
        sf_sampler_create(outputs, sf_max(SF_MOST_POINTS / fold_count, FEWEST_POINTS), 1);
    for (size_t s = 0; s < shards->lists[SF_HELD_OUT].count; s++) {
        const sf_shard *shard = &shards->lists[SF_HELD_OUT].items[s];
        for (size_t r = 0; r < shard->count; r++) {
            double *room =
                sf_sampler_offer(sampler, 0, shard->first_row + (sf_row)r, shard->targets[r],
                                 shard->weights ? shard->weights[r] : 1);
            if (!room) continue;
            double predictions[SF_MAX_CLASSES];
            sf_response_apply(response, shard->margins + r, shard->stride, 1, predictions);
            memcpy(room, predictions, outputs * sizeof *room);
        }
    }
    sf_sampler_merge(sampler, shards->context->team);
    const sf_sample sample = sf_sampler_draw(sampler);
    const size_t shape[] = {sample.count, SF_POINT_PREDICTIONS + outputs};
    double *points = sf_record_array(group, "points", SF_DOUBLES, 2, shape)->doubles;
    /* A point is a sampled row without its hash. */
    for (size_t i = 0; i < sample.count; i++)
        memcpy(points + i * shape[1], sample.rows + i * sample.width + SF_SAMPLED_TARGET,
               shape[1] * sizeof *points);
    free(sample.rows);
    sf_sampler_destroy(sampler);
}
