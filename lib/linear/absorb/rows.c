#include "linear/absorb/rows.h"

#include <omp.h>
#include <stdlib.h>

#include "core/memory.h"

enum { CHUNK_ROWS = 16384, SLAB_BYTES = 1 << 24, LOOKAHEAD = 16 };

/* A row waits as a record: these numbers, with a level for each other set and any cluster; and from
 * the next multiple of 8 bytes its columns, its target, and any weight and offset. */
enum { BLOCK, LEAD, FIRST_OTHER };

typedef struct {
    size_t numbers, values; /* how many */
    size_t values_at, bytes;
} record_form;

/* Records that lie together, and in the order of their rows. */
typedef struct {
    uint64_t first_row; /* or an earlier one that no other piece has */
    const char *records;
    size_t count;
} piece;

struct sf_staging {
    size_t piece_count, slab_count;
    piece *pieces;
    char **slabs, *next;
    size_t room;
};
typedef struct sf_staging staging;

static record_form form_for(const sf_linear_settings *settings, const sf_schema *schema,
                            size_t columns)
{
    record_form form = {.numbers = LEAD + settings->absorb.count + (settings->cluster.count > 0),
                        .values = columns + 1 + (schema->weight != SF_NOT_FOUND) +
                                  (schema->offset != SF_NOT_FOUND)};
    form.values_at = sf_round_up(form.numbers * sizeof(uint32_t), sizeof(double));
    form.bytes = form.values_at + form.values * sizeof(double);
    return form;
}

static record_form form_of(const sf_effect_rows *rows)
{
    return form_for(rows->frame->settings, &rows->context->table->schema, rows->column_count);
}

/* Its record, a pointer to that, and its sorted self, which has a weight and a working target. */
double sf_effect_row_bytes(const sf_linear_settings *settings, const sf_schema *schema,
                           size_t columns)
{
    return (double)(2 * form_for(settings, schema, columns).bytes + 3 * sizeof(double));
}

static sf_effect_sets number_levels(const sf_key_set *keys, size_t count)
{
    sf_effect_sets sets = {.count = count};
    for (size_t s = 0; s < count; s++) {
        sets.sizes[s] = keys[s].groups->count;
        if (sets.sizes[s] > sets.sizes[sets.lead]) sets.lead = s;
    }
    for (size_t s = 0; s < count; s++) {
        sets.starts[s] = sets.shared;
        sets.shared += s == sets.lead ? 0 : sets.sizes[s];
    }
    sets.starts[sets.lead] = sets.shared;
    sets.total = sets.shared + sets.sizes[sets.lead];
    return sets;
}

/* A chunk goes to the rank in whose share of all rows its middle lies. */
static void deal_chunks(sf_effect_rows *rows)
{
    const sf_team *team = rows->context->team;
    const sf_groups *lead = rows->keys[rows->sets.lead].groups;
    size_t total = 0, before = 0, dealt = 0;
    for (size_t level = 0; level < lead->count; level++) total += (size_t)lead->rows[level];
    rows->owners = sf_alloc(team->size + 1, sizeof *rows->owners);
    rows->chunks = sf_alloc(sf_min(total / CHUNK_ROWS, lead->count) + 2, sizeof *rows->chunks);
    for (size_t first = 0, end = 0; first < lead->count; first = end) {
        size_t count = 0;
        while (end < lead->count && count < CHUNK_ROWS) count += (size_t)lead->rows[end++];
        const size_t owner = (before + count / 2) / (total / team->size + 1);
        while (dealt < owner) rows->owners[++dealt] = first;
        before += count;
        if (owner != team->rank) continue;
        rows->chunks[++rows->chunk_count] = end - rows->owners[owner];
        rows->most_rows += count;
    }
    while (dealt < team->size) rows->owners[++dealt] = lead->count;
    rows->first_level = rows->sets.shared + rows->owners[team->rank];
    rows->run_count = rows->chunks[rows->chunk_count];
}

sf_effect_rows sf_effect_rows_create(const sf_frame *frame, const sf_key_set *keys,
                                     const sf_key_set *cluster_keys)
{
    const sf_linear_terms *terms = &frame->terms;
    sf_effect_rows rows = {.context = frame->context,
                           .frame = frame,
                           .keys = keys,
                           .cluster_keys = cluster_keys,
                           .sets = number_levels(keys, frame->settings->absorb.count),
                           .others = frame->settings->absorb.count - 1,
                           .columns = sf_alloc(terms->design.count, sizeof(size_t)),
                           .staging = sf_alloc(frame->context->team->threads, sizeof(staging))};
    for (size_t c = 0; c < terms->design.count; c++)
        if (terms->roles[c] == SF_FITTED) rows.columns[rows.column_count++] = c;
    rows.width = rows.column_count + 1;
    deal_chunks(&rows);
    return rows;
}

static void free_staging(sf_effect_rows *rows)
{
    for (size_t thread = 0; rows->staging && thread < rows->context->team->threads; thread++) {
        const staging *own = &rows->staging[thread];
        for (size_t i = 0; i < own->slab_count; i++) free(own->slabs[i]);
        free(own->slabs);
        free(own->pieces);
    }
    free(rows->staging);
    rows->staging = NULL;
}

void sf_effect_rows_free(sf_effect_rows *rows)
{
    free_staging(rows);
    void *arrays[] = {rows->columns,  rows->owners, rows->chunks,  rows->runs,    rows->levels,
                      rows->clusters, rows->values, rows->targets, rows->weights, rows->offsets};
    for (size_t i = 0; i < SF_COUNT(arrays); i++) free(arrays[i]);
}

static char *stage_piece(staging *own, sf_row first_row, size_t count, size_t bytes)
{
    if (own->room < count * bytes) {
        own->room = sf_max(SLAB_BYTES, count * bytes);
        own->slabs = sf_grow(own->slabs, own->slab_count, sizeof *own->slabs);
        own->next = own->slabs[own->slab_count++] = sf_alloc_pages(own->room);
    }
    char *records = own->next;
    own->next += count * bytes;
    own->room -= count * bytes;
    own->pieces = sf_grow(own->pieces, own->piece_count, sizeof *own->pieces);
    own->pieces[own->piece_count++] = (piece){(uint64_t)first_row, records, count};
    return records;
}

/* Some rows of a tile, while their records are filled. */
typedef struct {
    const sf_tile *tile;
    double marks[SF_MAX_TILE_ROWS];
    uint16_t chosen[SF_MAX_TILE_ROWS];
    size_t count, bytes;
    char *records;
} filling;

static void put_keys(const filling *to, const sf_key_set *keys, size_t start, size_t place,
                     sf_error *error)
{
    sf_group groups[SF_MAX_TILE_ROWS];
    if (error->status || sf_key_set_find(keys, to->tile, to->marks, groups, error)) return;
    for (size_t i = 0, count = to->count, bytes = to->bytes; i < count; i++)
        ((uint32_t *)(to->records + i * bytes))[place] = (uint32_t)start + groups[i];
}

static void put_values(const filling *to, const double *column, size_t at)
{
    char *record = to->records + at;
    for (size_t i = 0, count = to->count, bytes = to->bytes; i < count; i++, record += bytes)
        *(double *)record = column[to->chosen[i]];
}

sf_status sf_effect_rows_add(const sf_effect_rows *rows, const sf_rows *tile, sf_error *error)
{
    const sf_table *table = rows->context->table;
    const record_form form = form_of(rows);
    filling to = {.tile = tile->tile, .bytes = form.bytes};
    sf_frame_choose(rows->frame, tile, false, to.marks, error);
    for (size_t r = 0; r < to.tile->rows; r++)
        if (to.marks[r] != 0) to.chosen[to.count++] = (uint16_t)r;
    if (error->status || to.count == 0) return error->status;
    to.records =
        stage_piece(&rows->staging[tile->thread], to.tile->first_row, to.count, form.bytes);

    const uint32_t block = (uint32_t)((size_t)to.tile->first_row / table->block_rows);
    for (size_t i = 0; i < to.count; i++)
        ((uint32_t *)(to.records + i * form.bytes))[BLOCK] = block;
    size_t place = FIRST_OTHER;
    put_keys(&to, &rows->keys[rows->sets.lead], 0, LEAD, error);
    for (size_t s = 0; s < rows->sets.count; s++)
        if (s != rows->sets.lead)
            put_keys(&to, &rows->keys[s], rows->sets.starts[s], place++, error);
    if (rows->cluster_keys) put_keys(&to, rows->cluster_keys, 0, place, error);

    double space[SF_MAX_TILE_ROWS];
    size_t at = form.values_at;
    for (size_t i = 0; i < rows->column_count; i++, at += sizeof(double))
        put_values(&to, sf_term_column(&rows->frame->terms, to.tile, rows->columns[i], space), at);
    const size_t rest[] = {table->schema.target, table->schema.weight, table->schema.offset};
    for (size_t i = 0; i < SF_COUNT(rest); i++) {
        if (rest[i] == SF_NOT_FOUND) continue;
        put_values(&to, sf_tile_column(to.tile, rest[i]), at);
        at += sizeof(double);
    }
    return error->status;
}

typedef struct {
    size_t count;
    piece *items;
} piece_list;

static void add_piece(piece_list *list, piece more)
{
    list->items = sf_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = more;
}

static int compare_pieces(const void *a, const void *b)
{
    const piece *x = a, *y = b;
    return (x->first_row > y->first_row) - (x->first_row < y->first_row);
}

static uint32_t number_in(const char *record, size_t place)
{
    return ((const uint32_t *)record)[place];
}

static size_t owner_of(const sf_effect_rows *rows, size_t level)
{
    size_t low = 0, high = rows->context->team->size;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(level < rows->owners[middle] ? &high : &low) = middle;
    }
    return low;
}

/* Returns the records in the order of their owners, and sets `starts`, [ranks + 2], to where each
 * one's begin. */
static char *pack_by_owner(const sf_effect_rows *rows, piece_list pieces, size_t *starts)
{
    const size_t bytes = form_of(rows).bytes, ranks = rows->context->team->size;
    for (const piece *each = pieces.items; each < pieces.items + pieces.count; each++)
        for (size_t i = 0; i < each->count; i++)
            starts[owner_of(rows, number_in(each->records + i * bytes, LEAD)) + 2]++;
    for (size_t rank = 1; rank <= ranks; rank++) starts[rank + 1] += starts[rank];
    char *packed = sf_alloc_dense(starts[ranks + 1], bytes);
    for (const piece *each = pieces.items; each < pieces.items + pieces.count; each++) {
        for (size_t i = 0; i < each->count; i++) {
            const char *record = each->records + i * bytes;
            const size_t place = starts[owner_of(rows, number_in(record, LEAD)) + 1]++;
            memcpy(packed + place * bytes, record, bytes);
        }
    }
    return packed;
}

/* Collective. Replaces the pieces by this rank's own, which lie in the memory that it returns. One
 * rank has read all of a block, so that block's records arrive together. */
static char *exchange(sf_effect_rows *rows, piece_list *pieces)
{
    const sf_team *team = rows->context->team;
    const size_t bytes = form_of(rows).bytes;
    size_t *starts = sf_alloc(team->size + 2, sizeof *starts), count;
    char *packed = pack_by_owner(rows, *pieces, starts);
    free_staging(rows);
    char *received = sf_team_exchange(team, packed, bytes, starts, &count);
    free(packed);
    free(starts);
    free(pieces->items);
    *pieces = (piece_list){0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        const uint32_t block = number_in(received + first * bytes, BLOCK);
        while (end < count && number_in(received + end * bytes, BLOCK) == block) end++;
        add_piece(pieces, (piece){block * rows->context->table->block_rows,
                                  received + first * bytes, end - first});
    }
    if (pieces->count) qsort(pieces->items, pieces->count, sizeof(piece), compare_pieces);
    return received;
}

/* Counts the records of some pieces by their runs. With `order`, the counts are places in that. */
static void place_records(const sf_effect_rows *rows, const piece *first, const piece *end,
                          size_t *counts, const char **order)
{
    const size_t bytes = form_of(rows).bytes, first_run = rows->first_level - rows->sets.shared;
    for (const piece *each = first; each < end; each++) {
        for (size_t i = 0, count = each->count; i < count; i++) {
            const char *record = each->records + i * bytes;
            const size_t place = counts[number_in(record, LEAD) - first_run]++;
            if (order) order[place] = record;
        }
    }
}

/* A stable counting sort, whose parts have counts of their own. It finds the runs too. */
static const char **order_records(sf_effect_rows *rows, piece_list pieces)
{
    const size_t runs = rows->run_count;
    const size_t parts =
        sf_max(sf_min(rows->context->team->threads, rows->most_rows / (runs + 1)), 1);
    size_t *counts = sf_alloc_dense(parts * runs, sizeof *counts);
#pragma omp parallel for num_threads(parts)
    for (size_t part = 0; part < parts; part++)
        place_records(rows, pieces.items + pieces.count * part / parts,
                      pieces.items + pieces.count * (part + 1) / parts, counts + part * runs, NULL);
    rows->runs = sf_alloc_dense(runs + 1, sizeof *rows->runs);
    for (size_t run = 0; run < runs; run++) {
        for (size_t part = 0; part < parts; part++) {
            const size_t count = counts[part * runs + run];
            counts[part * runs + run] = rows->count;
            rows->count += count;
        }
        rows->runs[run + 1] = rows->count;
    }
    const char **order = sf_alloc_dense(rows->count, sizeof *order);
#pragma omp parallel for num_threads(parts)
    for (size_t part = 0; part < parts; part++)
        place_records(rows, pieces.items + pieces.count * part / parts,
                      pieces.items + pieces.count * (part + 1) / parts, counts + part * runs,
                      order);
    free(counts);
    return order;
}

typedef struct {
    const sf_effect_rows *rows;
    const char **order;
} unpacking;

/* An sf_chunk_visit. */
static void unpack_chunk(void *context, const sf_chunk *chunk)
{
    const unpacking *from = context;
    const sf_effect_rows rows = *from->rows;
    const record_form form = form_of(&rows);
    const bool has_weights = rows.context->table->schema.weight != SF_NOT_FOUND;
    for (size_t r = chunk->first_row; r < chunk->end_row; r++) {
        const char *ahead = from->order[sf_min(r + LOOKAHEAD, chunk->end_row - 1)];
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + form.bytes / 2);
        __builtin_prefetch(ahead + form.bytes - 1);
        const char *record = from->order[r];
        for (size_t s = 0; s < rows.others; s++)
            rows.levels[r * rows.others + s] = number_in(record, FIRST_OTHER + s);
        if (rows.clusters) rows.clusters[r] = number_in(record, FIRST_OTHER + rows.others);
        const double *values = (const double *)(record + form.values_at);
        memcpy(rows.values + r * rows.width, values, rows.width * sizeof *values);
        rows.targets[r] = values[rows.column_count];
        rows.weights[r] = has_weights ? values[rows.width] : 1;
        if (rows.offsets) rows.offsets[r] = values[form.values - 1];
    }
}

static void unpack(sf_effect_rows *rows, const char **order)
{
    const size_t count = rows->count;
    rows->levels = sf_alloc_dense(count * rows->others, sizeof *rows->levels);
    if (rows->cluster_keys) rows->clusters = sf_alloc_dense(count, sizeof *rows->clusters);
    rows->values = sf_alloc_dense(count * rows->width, sizeof(double));
    rows->targets = sf_alloc_dense(count, sizeof(double));
    rows->weights = sf_alloc_dense(count, sizeof(double));
    if (rows->context->table->schema.offset != SF_NOT_FOUND)
        rows->offsets = sf_alloc_dense(count, sizeof(double));
    sf_effect_rows_visit(rows, unpack_chunk, &(unpacking){rows, order});
}

void sf_effect_rows_sort(sf_effect_rows *rows)
{
    const sf_team *team = rows->context->team;
    piece_list pieces = {0};
    for (const staging *own = rows->staging; own < rows->staging + team->threads; own++)
        for (size_t i = 0; i < own->piece_count; i++) add_piece(&pieces, own->pieces[i]);
    if (pieces.count) qsort(pieces.items, pieces.count, sizeof(piece), compare_pieces);
    char *received = team->size > 1 ? exchange(rows, &pieces) : NULL;
    const char **order = order_records(rows, pieces);
    unpack(rows, order);
    free(order);
    free(received);
    free(pieces.items);
    free_staging(rows);
}

void sf_effect_rows_visit(const sf_effect_rows *rows, sf_chunk_visit *visit, void *context)
{
#pragma omp parallel for schedule(dynamic)                                                         \
    num_threads(rows->context->team->threads) if (rows->chunk_count > 1)
    for (size_t i = 0; i < rows->chunk_count; i++) {
        const size_t first = rows->chunks[i], end = rows->chunks[i + 1];
        visit(context, &(sf_chunk){(size_t)omp_get_thread_num(), first, end, rows->runs[first],
                                   rows->runs[end]});
    }
}
