/* Histograms. A group adds one piece of a node's rows, for one slab of features, in local memory,
 * and then adds that to the node's. Local atomics are of 32 bits, since wider ones are loops on
 * most cards. */

enum { WORD_FEATURES = 4, ROWS_IN_FLIGHT = 4 };

/* Each addition carries for itself, so the two words end as the sum whatever the order. */
static void add_wide(local uint *cell, ulong value)
{
    const uint low = (uint)value, before = atomic_add(cell, low);
    const uint high = (uint)(value >> 32) + (before + low < low);
    if (high) atomic_add(cell + 1, high);
}

/* Adds a row's pair to the four features whose bins are in `word`. Neighbouring rows have other
 * `turns`, and so begin with another feature or with the other of g and h. When packed, 32
 * neighbouring items then touch 32 different banks, whatever the bins are. */
static void add_row(local uint *cells, uint first_feature, uint word, sf_pair pair, uint turn,
                    uint encoding)
{
    const uint side = turn / WORD_FEATURES % 2;
    const ulong first = side ? pair.h : pair.g, second = side ? pair.g : pair.h;
    for (uint i = 0; i < WORD_FEATURES; i++) {
        const uint byte = (i + turn) % WORD_FEATURES, feature = first_feature + byte;
        local uint *bin = cells + (word >> 8 * byte & 0xff) * SF_BANKS;
        if (encoding == SF_COUNTED) {
            add_wide(bin + 2 * feature, pair.g);
        } else if (encoding == SF_PACKED) {
            atomic_add(bin + 2 * feature + side, (uint)first);
            atomic_add(bin + 2 * feature + !side, (uint)second);
        } else {
            add_wide(bin + 4 * feature + 2 * side, first);
            add_wide(bin + 4 * feature + 2 * !side, second);
        }
    }
}

/* A counted row stays one number, in `g`. */
static sf_pair fixed_of(global const ulong *fixed, size_t r, uint encoding)
{
    if (encoding == SF_WIDE) return ((global const sf_pair *)fixed)[r];
    return encoding == SF_PACKED ? sf_pair_unpack(fixed[r]) : (sf_pair){(long)fixed[r], 0};
}

static sf_pair cell_of(local const uint *cells, uint feature, uint bin, uint encoding)
{
    local const uint *cell = cells + bin * SF_BANKS + (encoding == SF_WIDE ? 4 : 2) * feature;
    if (encoding == SF_PACKED) return (sf_pair){(int)cell[0], cell[1]};
    const long first = (long)upsample(cell[1], cell[0]);
    if (encoding == SF_COUNTED)
        return (sf_pair){first >> SF_PIECE_COUNT_BITS, first & ((1 << SF_PIECE_COUNT_BITS) - 1)};
    return (sf_pair){first, (long)upsample(cell[3], cell[2])};
}

/* A group for each piece and slab. The slabs of a piece are neighbours, so that they find its rows
 * in the cache. `built` starts as zeros, and is laid out as sf_backend says. */
SF_KERNEL build_histograms(sf_build_call call, global const sf_row_task *tasks,
                           global const uint *entries, global const uint *bins,
                           global const ulong *fixed, global const sf_feature_facts *features,
                           global const uchar *wanted, global long *built)
{
    local uint cells[SF_MAX_BINS * SF_BANKS];
    const uint item = get_local_id(0), piece = get_group_id(0) / call.slabs;
    const uint width = sf_slab_width(call.encoding),
               first_feature = get_group_id(0) % call.slabs * width;
    bool is_wanted = false;
    for (uint f = first_feature; f < min(first_feature + width, call.features); f++)
        is_wanted |= wanted[f];

    for (uint i = item; i < SF_MAX_BINS * SF_BANKS; i += SF_GROUP_ITEMS) cells[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    /* Neighbouring items take the neighbouring words of one row. */
    const uint node = node_of(tasks, call.nodes, piece);
    const uint begin = (piece - tasks[node].first_piece) * call.piece_rows,
               count = is_wanted ? min(tasks[node].count - begin, call.piece_rows) : 0;
    const uint row_items = width / WORD_FEATURES, step = SF_GROUP_ITEMS / row_items;
    const uint turn = item / row_items, own_feature = item % row_items * WORD_FEATURES;
    entries += tasks[node].from + begin;
    bins += (first_feature + own_feature) / WORD_FEATURES;
    for (uint first = turn; first < count; first += ROWS_IN_FLIGHT * step) {
        uint words[ROWS_IN_FLIGHT];
        sf_pair pairs[ROWS_IN_FLIGHT];
#pragma unroll
        for (uint i = 0; i < ROWS_IN_FLIGHT; i++) {
            const size_t r = entries[min(first + i * step, count - 1)];
            words[i] = bins[r * (call.row_bytes / WORD_FEATURES)];
            pairs[i] = fixed_of(fixed, r, call.encoding);
        }
#pragma unroll
        for (uint i = 0; i < ROWS_IN_FLIGHT; i++)
            if (first + i * step < count)
                add_row(cells, own_feature, words[i], pairs[i], turn, call.encoding);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    /* Four neighbouring items take four bins, which is a whole line of the global histogram. */
    const uint feature = item / 4 % width, f = first_feature + feature;
    if (f >= call.features || !wanted[f]) return;
    const uint bin_count = features[f].bin_count;
    built += 2 * (features[f].first_bin * call.nodes + node * bin_count);
    for (uint bin = item % 4 + item / (4 * width) * 4; bin < bin_count;
         bin += SF_GROUP_ITEMS / width) {
        const sf_pair sum = cell_of(cells, feature, bin, call.encoding);
        if (sum.g) atom_add(built + 2 * bin, sum.g);
        if (sum.h) atom_add(built + 2 * bin + 1, sum.h);
    }
}
