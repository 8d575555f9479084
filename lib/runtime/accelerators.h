/* Which of a host's cards each of its ranks takes. */
#ifndef SF_RUNTIME_ACCELERATORS_H
#define SF_RUNTIME_ACCELERATORS_H

#include <hwloc.h>

#include "runtime/team.h"

enum { SF_MOST_CARDS = 32 };

/* The cards that a rank can see. Ranks may see different ones, or none. */
typedef struct {
    uint64_t count;
    uint64_t identities[SF_MOST_CARDS]; /* the same for the same card */
    uint64_t nearness[SF_MOST_CARDS];
} sf_card_offer;

typedef struct {
    size_t index;   /* in the rank's offer, unless that is empty */
    size_t sharers; /* the ranks that take this card, with this one */
} sf_card_choice;

/* Not collective. Drivers hide the cards that Slurm gave to others, unless it gave this job none:
 * that is refused. */
sf_status sf_cards_check_grant(sf_error *error);

/* Not collective. The depth of the smallest part of the machine that holds both sets. */
uint64_t sf_card_nearness(hwloc_topology_t topology, hwloc_const_cpuset_t rank_cpus,
                          hwloc_const_cpuset_t card_cpus);

/* Not collective. Spreads the ranks of one host evenly over its cards, the nearest pairs first.
 * Both arrays are [ranks]. */
void sf_cards_assign(const sf_card_offer *offers, size_t ranks, sf_card_choice *choices);

/* Collective. Does all that for this rank's `offer`, whose nearness it finds from the cards' PCI
 * `addresses`. A card with an empty address is far from all. */
sf_card_choice sf_cards_choose(const sf_team *team, sf_card_offer offer,
                               const char *const *addresses);

#endif
