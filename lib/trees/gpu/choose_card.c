/* How each rank comes by its card. */
#include "trees/gpu/gpu.h"

#include "runtime/accelerators.h"

static sf_status find_cards(sf_card *cards, size_t *count, sf_error *error)
{
    sf_opencl_kind kind;
    sf_error cause = {0};
    if (sf_opencl_wanted_kind(&kind, error)) return error->status;
    if (kind == SF_OPENCL_GPU) sf_cards_check_grant(&cause);
    if (!cause.status) sf_opencl_find_cards(kind, cards, SF_MOST_CARDS, count, &cause);
    if (cause.status)
        sf_fail(error, SF_INVALID,
                "[trees] device = gpu needs a card, and %s; run on a node that has one and its "
                "OpenCL driver (jobs/gpu asks Slurm for cards), or set device = cpu",
                cause.message);
    return error->status;
}

sf_status sf_gpu_take(const sf_team *team, bool wanted, sf_gpu **gpu, sf_error *error)
{
    sf_card cards[SF_MOST_CARDS];
    size_t count = 0;
    *gpu = NULL;
    int64_t takers = wanted;
    sf_team_sum(team, &takers, 1);
    if (takers == 0) return SF_OK;
    if (wanted) find_cards(cards, &count, error);
    if (sf_team_agree(team, error)) return error->status;

    sf_card_offer offer = {.count = count};
    const char *addresses[SF_MOST_CARDS] = {0};
    for (size_t i = 0; i < count; i++) {
        offer.identities[i] = cards[i].identity;
        addresses[i] = cards[i].address;
    }
    const sf_card_choice choice = sf_cards_choose(team, offer, addresses);
    if (wanted) sf_gpu_open(&cards[choice.index], choice.sharers, gpu, error);
    return sf_team_agree(team, error);
}
