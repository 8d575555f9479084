/* How the CPU back end subtracts histograms and searches them, one feature of one family at a time.
 */
#include "trees/cpu.h"

#include <string.h>

#include "core/memory.h"

static size_t own_offset(const sf_cpu *self, size_t feature)
{
    return self->plan.bin_starts[feature] - self->plan.bin_starts[self->plan.first_feature];
}

static void search_feature(const sf_cpu *self, const sf_family *family, size_t feature,
                           const sf_pair *restrict fresh, sf_split best[2])
{
    const sf_feature_bins *bins = &self->shards->model->binning.features[feature];
    const sf_pair *histograms[2] = {fresh, NULL};
    if (family->stores[0] != SF_NOT_FOUND)
        memcpy(self->stores[family->stores[0]] + own_offset(self, feature), fresh,
               bins->bin_count * sizeof *fresh);
    if (family->count == 2) {
        sf_pair *restrict rest = self->stores[family->stores[1]] + own_offset(self, feature);
        for (size_t bin = 0; bin < bins->bin_count; bin++)
            rest[bin] = sf_pair_subtract(rest[bin], fresh[bin]);
        histograms[1] = rest;
    }
    sf_split_rules rules = self->tree->rules;
    rules.direction = self->plan.directions[feature];
    for (size_t k = 0; k < 2 && histograms[k]; k++) {
        rules.bounds = family->bounds[k];
        sf_split_improve(&best[k], self->kernels, &rules, bins, feature, histograms[k]);
    }
}

void sf_cpu_search(sf_backend *backend, const sf_family *families, size_t count, sf_split *splits)
{
    sf_cpu *self = (sf_cpu *)backend;
    const size_t first = self->plan.first_feature, features = self->plan.end_feature - first;
    for (size_t i = 0; i < count; i++) {
        const size_t store = families[i].stores[0];
        if (store != SF_NOT_FOUND && !self->stores[store])
            self->stores[store] =
                sf_alloc_aligned(own_offset(self, first + features), sizeof(sf_pair));
    }
#pragma omp parallel num_threads(self->threads)
    {
        sf_split *best = self->candidates + (size_t)omp_get_thread_num() * 2 * count;
        for (size_t i = 0; i < 2 * count; i++) best[i] = SF_NO_SPLIT;
#pragma omp for schedule(guided) nowait
        for (size_t task = 0; task < count * features; task++) {
            const size_t i = task / features, f = first + task % features,
                         bins = own_offset(self, f + 1) - own_offset(self, f);
            if (self->tree->features[f])
                search_feature(self, &families[i], f,
                               self->fresh + own_offset(self, f) * count + i * bins, best + 2 * i);
        }
    }
    for (size_t i = 0; i < 2 * count; i++) {
        splits[i] = self->candidates[i];
        for (size_t thread = 1; thread < self->threads; thread++)
            sf_split_keep_better(&splits[i], &self->candidates[thread * 2 * count + i]);
    }
}
