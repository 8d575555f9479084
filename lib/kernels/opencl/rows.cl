/* Which rows are in which node. Sums over a node are exact, so its rows may be in any order; each
 * group keeps the order of its own, so that neighbours are still fetched together. */

static bool holds(global const sf_bin_set *set, uint bin)
{
    return set->words[bin / 32] >> (bin % 32) & 1;
}

/* The last of the nodes that starts at or before the piece; one without rows is thus passed over.
 */
static uint node_of(global const sf_row_task *tasks, uint nodes, uint piece)
{
    uint low = 0;
    for (uint high = nodes; high - low > 1;) {
        const uint middle = (low + high) / 2;
        if (tasks[middle].first_piece <= piece)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* A row's mark. Marks add up to the count of each side, in the halves of a word. */
enum { NO_ROW = 0, LEFT = 1, RIGHT = 1 << 16 };

typedef struct {
    uint marks[SF_GROUP_ROWS], item_sums[SF_GROUP_ITEMS], team_sums[SF_TEAM_ITEMS], starts[2];
} placing;

/* The whole group calls this, each item with SF_ITEM_ROWS rows and their marks. The left side fills
 * the task's new places from the front, and the right from the back. */
static void place_rows(const uint *rows, const uint *marks, global sf_row_task *task,
                       global uint *entries, local placing *shared)
{
    const uint item = get_local_id(0);
#pragma unroll
    for (uint i = 0; i < SF_ITEM_ROWS; i++) shared->marks[i * SF_GROUP_ITEMS + item] = marks[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    /* In three steps, each number is replaced by the sum of those before it in its stretch. */
    uint sum = 0;
    for (uint i = item * SF_ITEM_ROWS; i < (item + 1) * SF_ITEM_ROWS; i++) {
        const uint mark = shared->marks[i];
        shared->marks[i] = sum;
        sum += mark;
    }
    shared->item_sums[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item < SF_TEAM_ITEMS) {
        sum = 0;
        for (uint i = item * SF_TEAM_ITEMS; i < (item + 1) * SF_TEAM_ITEMS; i++) {
            const uint own = shared->item_sums[i];
            shared->item_sums[i] = sum;
            sum += own;
        }
        shared->team_sums[item] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item == 0) {
        sum = 0;
        for (uint i = 0; i < SF_TEAM_ITEMS; i++) {
            const uint own = shared->team_sums[i];
            shared->team_sums[i] = sum;
            sum += own;
        }
        const uint left = sum % RIGHT, right = sum / RIGHT;
        shared->starts[0] = task->to + atomic_add(&task->placed[0], left);
        shared->starts[1] = task->to + task->count - atomic_add(&task->placed[1], right) - right;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
    for (uint i = 0; i < SF_ITEM_ROWS; i++) {
        const uint at = i * SF_GROUP_ITEMS + item, stretch = at / SF_ITEM_ROWS;
        const uint before = shared->marks[at] + shared->item_sums[stretch] +
                            shared->team_sums[stretch / SF_TEAM_ITEMS];
        if (marks[i] != NO_ROW)
            entries[marks[i] == LEFT ? shared->starts[0] + before % RIGHT
                                     : shared->starts[1] + before / RIGHT] = rows[i];
    }
}

/* A group for each run. Of many rows it counts only a few, so they need no counts of the group's
 * own. */
SF_KERNEL survey_rows(sf_survey_call call, global const sf_run *runs,
                      global const sf_gradient *gradients, global const ushort *draws,
                      global uint *size_counts)
{
    const sf_run run = runs[get_group_id(0)];
    const uint item = get_local_id(0), r = run.begin + item;
    if (item >= run.count) return;
    if (!sf_is_surveyed(call.sample, (ulong)run.first_row + (call.has_draws ? draws[r] : item)))
        return;
    const sf_gradient gradient = gradients[(size_t)call.output * call.training_rows + r];
    atomic_inc(&size_counts[sf_size_class(call.sample, gradient)]);
}

/* A group for each SF_ITEM_ROWS runs. Brings gradients to fixed point, and places the sampled rows
 * on the left of the one task. */
SF_KERNEL enter_rows(sf_enter_call call, global const sf_run *runs,
                     global const sf_gradient *gradients, global ulong *fixed,
                     global sf_row_task *task, global uint *entries, global const ushort *draws)
{
    local placing shared;
    const uint item = get_local_id(0);
    uint rows[SF_ITEM_ROWS], marks[SF_ITEM_ROWS];
#pragma unroll
    for (uint i = 0; i < SF_ITEM_ROWS; i++) {
        const uint number = get_group_id(0) * SF_ITEM_ROWS + i;
        const sf_run run = runs[min(number, call.runs - 1)];
        const uint r = rows[i] = run.begin + item;
        marks[i] = NO_ROW;
        if (number >= call.runs || item >= run.count) continue;
        const uint draw = call.has_draws ? draws[r] : item;
        sf_gradient gradient = gradients[(size_t)call.output * call.training_rows + r];
        if (call.by_gradient.threshold > 0) {
            if (!sf_is_drawn(call.by_gradient, (uint)run.first_row + draw, gradient)) continue;
            gradient = sf_reweighted(call.by_gradient, gradient);
        } else if (!sf_is_sampled(call.sample, run.first_row, draw)) {
            continue;
        }
        marks[i] = LEFT;
        if (call.encoding == SF_PACKED)
            fixed[r] = sf_entry_of(0, gradient, call.scale);
        else if (call.encoding == SF_COUNTED)
            fixed[r] = (ulong)sf_pair_of(gradient, call.scale).g << SF_PIECE_COUNT_BITS | 1;
        else
            ((global sf_pair *)fixed)[r] = sf_pair_of(gradient, call.scale);
    }
    place_rows(rows, marks, task, entries, &shared);
}

/* A group for each piece of SF_GROUP_ROWS. */
SF_KERNEL divide_rows(sf_divide_call call, global const uchar *bins, global sf_row_task *tasks,
                      global uint *entries)
{
    local placing shared;
    global sf_row_task *task = tasks + node_of(tasks, call.nodes, get_group_id(0));
    const uint first = (get_group_id(0) - task->first_piece) * SF_GROUP_ROWS + get_local_id(0);
    const uint count = task->count, from = task->from, feature = task->feature;
    uint rows[SF_ITEM_ROWS], marks[SF_ITEM_ROWS];
    /* Without a branch, all of an item's loads are in flight together. */
#pragma unroll
    for (uint i = 0; i < SF_ITEM_ROWS; i++) {
        const uint at = first + i * SF_GROUP_ITEMS;
        rows[i] = entries[from + min(at, count - 1)];
        const bool left = holds(&task->goes_left, bins[(size_t)rows[i] * call.row_bytes + feature]);
        marks[i] = at >= count ? NO_ROW : left ? LEFT : RIGHT;
    }
    place_rows(rows, marks, task, entries, &shared);
}

/* An item for each row. */
SF_KERNEL add_tree(sf_add_call call, global const uchar *bins, global const sf_branch *branches,
                   global const double *values, global double *margins)
{
    const size_t r = get_global_id(0);
    if (r >= call.rows) return;
    global const uchar *row = bins + r * call.row_bytes;
    uint node = 0;
    for (uint left; (left = branches[node].left) != node;)
        node = left + !holds(&branches[node].goes_left, row[branches[node].feature]);
    margins[(size_t)call.output * call.rows + r] += values[node];
}
