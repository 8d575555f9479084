#include "stats/stats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "core/unicode.h"

/* Levels with their rows, for each column of the schema. */
typedef struct {
    size_t column_count;
    sf_dictionary *words;
    int64_t **counts;
    size_t *lengths; /* of each `counts`, which lags behind a dictionary that the reader fills */
} census;

typedef struct {
    const sf_context *context;
    census total;
    census *lanes;                      /* [threads]; their words are the pass's */
    const sf_stats_settings *described; /* null to count the training rows */
    bool finished;
} scan;

static census create_census(size_t column_count, sf_dictionary *words)
{
    return (census){column_count, words, sf_alloc(column_count, sizeof(int64_t *)),
                    sf_alloc(column_count, sizeof(size_t))};
}

static census create_own_census(size_t column_count)
{
    return create_census(column_count, sf_alloc(column_count, sizeof(sf_dictionary)));
}

static void free_census(census *self)
{
    for (size_t c = 0; c < self->column_count; c++) free(self->counts[c]);
    free(self->counts);
    free(self->lengths);
}

static void free_own_census(census *self)
{
    for (size_t c = 0; c < self->column_count; c++) sf_dictionary_clear(&self->words[c]);
    free(self->words);
    free_census(self);
}

static int64_t *counts_of(census *self, size_t column)
{
    for (size_t *length = &self->lengths[column]; *length < self->words[column].count; ++*length) {
        self->counts[column] = sf_grow(self->counts[column], *length, sizeof(int64_t));
        self->counts[column][*length] = 0;
    }
    return self->counts[column];
}

static void count_level(census *self, size_t column, sf_word word, int64_t rows)
{
    const size_t level = sf_dictionary_add(&self->words[column], word);
    counts_of(self, column)[level] += rows;
}

typedef struct {
    size_t column, length;
    int64_t rows;
} packed_level;

/* Also sets the counts to zero. Levels that no counted row held are left out. */
static void *pack_census(void *state, size_t *bytes)
{
    census *self = state;
    sf_buffer buffer = {0};
    for (size_t c = 0; c < self->column_count; c++) {
        for (size_t level = 0; level < self->lengths[c]; level++) {
            const sf_word word = sf_dictionary_word(&self->words[c], level);
            const packed_level header = {c, word.length, self->counts[c][level]};
            if (header.rows == 0) continue;
            sf_buffer_put(&buffer, &header, sizeof header);
            sf_buffer_put(&buffer, word.bytes, word.length);
            self->counts[c][level] = 0;
        }
    }
    *bytes = buffer.size;
    return buffer.data;
}

/* One level past the limit is enough for a refusal; all ranks' together might not fit in memory. */
static void absorb_census(void *state, const void *data, size_t bytes)
{
    census *self = state;
    for (const char *next = data; bytes > 0 && next < (const char *)data + bytes;) {
        packed_level header;
        sf_buffer_get(&next, &header, sizeof header);
        if (self->words[header.column].count <= SF_MAX_LEVELS)
            count_level(self, header.column, sf_word_of(next, header.length), header.rows);
        next += header.length;
    }
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    (void)error;
    const sf_schema *schema = &context->table->schema;
    const size_t threads = context->team->threads;
    scan *self = *task = sf_alloc(1, sizeof *self);
    *self = (scan){context, create_own_census(schema->count), sf_alloc(threads, sizeof(census)),
                   settings, !sf_has_level_columns(schema)};
    for (size_t thread = 0; thread < threads; thread++)
        self->lanes[thread] = create_census(schema->count, NULL);

    return SF_OK;
}

/* The levels of a model are those of the training rows, whichever stage asked for them. */
static sf_status create_for_models(const sf_context *context, const void *settings, void **task,
                                   sf_error *error)
{
    (void)settings;
    return create(context, NULL, task, error);
}

static void destroy(void *task)
{
    scan *self = task;
    for (size_t thread = 0; thread < self->context->team->threads; thread++)
        free_census(&self->lanes[thread]);
    free_own_census(&self->total);

    free(self->lanes);
    free(self);
}

static sf_next next(const void *task)
{
    return (sf_next){.need = ((const scan *)task)->finished ? SF_NEEDS_NOTHING : SF_NEEDS_PASS};
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    const scan *self = task;
    const double *weights = !self->described ? rows->training
                            : self->described->weighted
                                ? sf_stats_weights(self->context->table, rows->tile, error)
                                : NULL;
    if (error->status) return error->status;
    census *lane = &self->lanes[rows->thread];
    lane->words = rows->learned;
    for (size_t c = 0; c < lane->column_count; c++) {
        if (lane->words[c].count == 0) continue;
        int64_t *counts = counts_of(lane, c);
        const double *levels = sf_tile_column(rows->tile, c);
        for (size_t r = 0; r < rows->tile->rows; r++)
            if ((!weights || weights[r] != 0) && !isnan(levels[r])) counts[(size_t)levels[r]]++;
    }
    return SF_OK;
}

static void merge(void *task)
{
    scan *self = task;
    census news = create_own_census(self->total.column_count);
    size_t bytes;
    for (size_t thread = 0; thread < self->context->team->threads; thread++) {
        void *part = pack_census(&self->lanes[thread], &bytes);
        absorb_census(&news, part, bytes);
        free(part);
    }
    void *all =
        sf_team_merge(self->context->team, &news, (sf_merger){pack_census, absorb_census}, &bytes);
    absorb_census(&self->total, all, bytes);
    free(all);
    free_own_census(&news);
}

/* Such levels are often one thing typed in two ways, but only the user can tell. */
static void point_out_alike(sf_column *column, const sf_dictionary *words)
{
    if (column->kind != SF_TEXT || column->has_alike_levels) return;
    sf_dictionary keys = {0};
    sf_strings pairs = {0};
    size_t *firsts = sf_alloc(words->count, sizeof *firsts); /* [keys] the level that had each */
    for (size_t level = 0; level < words->count; level++) {
        const char *name = sf_dictionary_word(words, level).bytes;
        char *key = sf_unicode_loosen(name);
        const size_t known = keys.count, number = sf_dictionary_add(&keys, sf_word_of_text(key));
        free(key);
        if (number == known) {
            firsts[number] = level;
            continue;
        }
        const char *other = sf_dictionary_word(words, firsts[number]).bytes;
        const bool in_order = strcmp(other, name) < 0;
        sf_strings_take(&pairs, sf_format("'%.60s' and '%.60s'", in_order ? other : name,
                                          in_order ? name : other));
    }
    sf_strings_sort(&pairs);
    char *listed = sf_strings_join(&pairs, 4);
    if (pairs.count)
        sf_log("warning: '%s' has levels that differ only in case, spaces or full stops, and they "
               "stay apart: %s",
               column->name, listed);
    column->has_alike_levels = pairs.count > 0;
    free(listed);
    free(firsts);
    sf_strings_clear(&pairs);
    sf_dictionary_clear(&keys);
}

static sf_status advance(void *task, sf_error *error)
{
    scan *self = task;
    self->finished = true;
    for (size_t c = 0; c < self->total.column_count; c++)
        if (self->total.words[c].count > SF_MAX_LEVELS)
            return sf_fail(
                error, SF_INVALID,
                "the column '%s' has over %d levels; list it under [input] id or exclude",
                self->context->table->schema.columns[c].name, SF_MAX_LEVELS);
    for (size_t c = 0; self->context->team->rank == 0 && c < self->total.column_count; c++)
        point_out_alike(&self->context->table->schema.columns[c], &self->total.words[c]);
    return SF_OK;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(((const sf_word *)a)->bytes, ((const sf_word *)b)->bytes);
}

static int compare_numbers(const void *a, const void *b)
{
    double x, y;
    memcpy(&x, ((const sf_word *)a)->bytes, sizeof x);
    memcpy(&y, ((const sf_word *)b)->bytes, sizeof y);
    return (x > y) - (x < y);
}

static void write(const void *task, sf_record *results)
{
    const scan *self = task;
    const sf_schema *schema = &self->context->table->schema;
    census sorted = create_own_census(schema->count);
    for (size_t c = 0; c < schema->count; c++) {
        const sf_dictionary *words = &self->total.words[c];
        sf_word *order = sf_alloc(words->count, sizeof *order);
        for (size_t level = 0; level < words->count; level++)
            order[level] = sf_dictionary_word(words, level);
        qsort(order, words->count, sizeof *order,
              schema->columns[c].kind == SF_TEXT ? compare_texts : compare_numbers);
        for (size_t i = 0; i < words->count; i++)
            count_level(&sorted, c, order[i],
                        self->total.counts[c][sf_dictionary_find(words, order[i])]);
        free(order);
    }
    sf_levels_save(schema, sorted.words, sorted.counts, results);
    free_own_census(&sorted);
}

/* The levels so far have the same form as the final ones. */
static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    write(task, state);
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    scan *self = task;
    sf_levels levels;
    sf_levels_load_for(&self->context->table->schema, saved->record, &levels, error);
    for (size_t c = 0; !error->status && c < levels.columns.count; c++)
        for (size_t level = 0; level < sf_levels_count(&levels, c); level++)
            count_level(&self->total, c, sf_dictionary_word(&levels.dictionaries[c], level),
                        levels.counts[(size_t)levels.starts[c] + level]);
    sf_levels_clear(&levels);
    return error->status;
}

const sf_stage_type sf_scan_stage = {
    .name = SF_LEVELS_GROUP,
    .scan = SF_SCAN_FOR_MODELS,
    .is_model = true,
    .is_mergeable = true,
    .create = create_for_models,
    .destroy = destroy,
    .next = next,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
};

const sf_stage_type sf_level_counts_stage = {
    .name = "level_counts",
    .scan = SF_SCAN_FOR_RESULTS,
    .takes_entries = true,
    .is_mergeable = true,
    .create = create,
    .destroy = destroy,
    .next = next,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
};
