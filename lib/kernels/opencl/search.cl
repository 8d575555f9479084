/* The best splits, by the rules of kernels/choice.h. */

typedef struct {
    sf_pair bins[SF_MAX_BINS], ordered[SF_MAX_BINS], team_sums[SF_TEAM_ITEMS];
    double keys[SF_MAX_BINS];
    sf_cut cuts[SF_GROUP_ITEMS], team_cuts[SF_TEAM_ITEMS];
    uchar levels[SF_MAX_BINS];
} searching;

/* Puts an item's bin in its place in the order, and returns the length of the order. A level's
 * place is the number of those that precede it. */
static uint order_bin(local searching *shared, sf_feature_facts feature, uint bin)
{
    const sf_pair own = shared->bins[bin];
    bool is_listed = bin > 0 && bin < feature.bin_count;
    uint place = bin - 1, count = feature.bin_count - 1;
    if (feature.has_levels) {
        is_listed = is_listed && !sf_pair_is_empty(own);
        place = count = 0;
        for (uint other = 1; other < feature.bin_count; other++) {
            if (sf_pair_is_empty(shared->bins[other])) continue;
            count++;
            place += sf_level_precedes(shared->keys[other], other, shared->keys[bin], bin);
        }
    }
    if (is_listed) {
        shared->ordered[place] = own;
        shared->levels[place] = (uchar)bin;
    }
    return count;
}

static sf_pair sum_of(local const sf_pair *pairs, uint first, uint end)
{
    sf_pair sum = {0, 0};
    for (uint i = first; i < end; i++) sum = sf_pair_add(sum, pairs[i]);
    return sum;
}

/* The better of the two cuts that have `count` ordered bins on the left. */
static sf_cut cut_after(local const searching *shared, uint count, sf_pair total,
                        const sf_split_rules *rules)
{
    sf_pair left = sf_pair_add(sum_of(shared->team_sums, 0, count / SF_TEAM_ITEMS),
                               sum_of(shared->ordered, count - count % SF_TEAM_ITEMS, count));
    const uint sides = sf_pair_is_empty(shared->bins[0]) ? 1 : 2;
    sf_cut best = {-INFINITY, count, 0};
    for (uint missing_left = 0; missing_left < sides; missing_left++) {
        const sf_cut cut = {
            sf_split_score(left, sf_pair_subtract(total, left), rules, sf_rules_are_free(rules)),
            count, missing_left};
        if (sf_cut_beats(cut, best)) best = cut;
        left = sf_pair_add(left, shared->bins[0]);
    }
    return best;
}

static sf_cut best_of_team(local const sf_cut *cuts)
{
    sf_cut best = cuts[0];
    for (uint i = 1; i < SF_TEAM_ITEMS; i++)
        if (sf_cut_beats(cuts[i], best)) best = cuts[i];
    return best;
}

/* A group for each of `candidates`, [sibling_sets][2][features], and an item for each bin. The
 * first sibling stores the histogram just built, and the second takes that from their parent's. */
SF_KERNEL search_features(sf_search_call call, global const sf_search_task *tasks,
                          global const sf_feature_facts *features, global const uchar *wanted,
                          global const sf_pair *built, global sf_pair *stores,
                          global sf_split *candidates)
{
    local searching shared;
    const uint item = get_local_id(0), node = get_group_id(0) / call.features,
               f = call.first_feature + get_group_id(0) % call.features;
    const sf_search_task task = tasks[node];
    const bool is_wanted = task.is_present && wanted[f];
    sf_feature_facts feature = features[f];
    if (!is_wanted) feature.bin_count = 1; /* which leaves nothing to cut */

    const size_t offset = feature.first_bin - features[call.first_feature].first_bin;
    sf_pair own = {0, 0};
    if (is_wanted && item < feature.bin_count) {
        const size_t stored = task.store * call.store_bins + offset + item;
        own = built[offset * call.sibling_sets + node / 2 * feature.bin_count + item];
        if (node % 2) own = sf_pair_subtract(stores[stored], own);
        if (task.store != SF_NO_STORE) stores[stored] = own;
    }
    shared.bins[item] = own;
    if (feature.has_levels) shared.keys[item] = sf_level_key(own);
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint count = order_bin(&shared, feature, item);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item < SF_TEAM_ITEMS)
        shared.team_sums[item] =
            sum_of(shared.ordered, item * SF_TEAM_ITEMS, min((item + 1) * SF_TEAM_ITEMS, count));
    barrier(CLK_LOCAL_MEM_FENCE);

    sf_split_rules rules = call.rules;
    rules.bounds = task.bounds;
    rules.direction = feature.direction;
    const sf_pair total = sf_pair_add(shared.bins[0], sum_of(shared.team_sums, 0, SF_TEAM_ITEMS));
    shared.cuts[item] =
        item < count ? cut_after(&shared, item, total, &rules) : (sf_cut){-INFINITY, item, 0};
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item < SF_TEAM_ITEMS)
        shared.team_cuts[item] = best_of_team(shared.cuts + item * SF_TEAM_ITEMS);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item == 0) {
        const sf_ordered_bins bins = {
            shared.bins, shared.ordered,     shared.levels, feature.bin_count,
            count,       feature.has_levels, total};
        const sf_cut cut = best_of_team(shared.team_cuts);
        candidates[get_group_id(0)] =
            is_wanted ? sf_split_at(&bins, f, cut, sf_cut_gain(cut, total, &rules)) : SF_NO_SPLIT;
    }
}

static uint better_of(global const sf_split *splits, uint a, uint b)
{
    return sf_gain_beats(splits[b].gain, splits[b].feature, splits[a].gain, splits[a].feature) ? b
                                                                                               : a;
}

/* A group for each of `splits`, [sibling_sets][2]. */
SF_KERNEL choose_splits(sf_search_call call, global const sf_split *candidates,
                        global sf_split *splits)
{
    local uint item_bests[SF_GROUP_ITEMS], team_bests[SF_TEAM_ITEMS];
    const uint item = get_local_id(0);
    candidates += get_group_id(0) * call.features;
    uint best = 0;
    for (uint f = item; f < call.features; f += SF_GROUP_ITEMS)
        best = better_of(candidates, best, f);
    item_bests[item] = best;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item < SF_TEAM_ITEMS) {
        for (uint i = item; i < min(call.features, (uint)SF_GROUP_ITEMS); i += SF_TEAM_ITEMS)
            best = better_of(candidates, best, item_bests[i]);
        team_bests[item] = best;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item == 0) {
        for (uint i = 1; i < SF_TEAM_ITEMS; i++) best = better_of(candidates, best, team_bests[i]);
        splits[get_group_id(0)] = candidates[best];
    }
}
