#include "table/columns/agreement.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "table/columns/units.h"
#include "table/cube/column.h"
#include "table/dataset/virtual.h"
#include "table/source/annotations.h"

typedef struct {
    size_t column, partition;
    sf_meaning meaning;
} claim;

static void add_word(sf_agreement *self, sf_word word, size_t partition)
{
    const size_t count = self->claims.count, index = sf_dictionary_add(&self->claims, word);
    if (index == count)
        self->first_partitions = sf_grow(self->first_partitions, count, sizeof partition);
    if (index == count || partition < self->first_partitions[index])
        self->first_partitions[index] = partition;
}

static void add_claim(sf_agreement *self, const claim *own)
{
    sf_buffer word = {0};
    sf_buffer_put(&word, &own->column, sizeof own->column);
    for (sf_facet facet = 0; facet < SF_FACETS; facet++)
        sf_buffer_put_text(&word, own->meaning.facets[facet] ? own->meaning.facets[facet] : "");
    if (word.size > sizeof own->column + SF_FACETS)
        add_word(self, sf_word_of(word.data, word.size), own->partition);
    free(word.data);
}

static claim read_claim(const sf_agreement *self, size_t index)
{
    claim own = {.partition = self->first_partitions[index]};
    const char *next = sf_dictionary_word(&self->claims, index).bytes;
    sf_buffer_get(&next, &own.column, sizeof own.column);
    for (sf_facet facet = 0; facet < SF_FACETS; facet++)
        sf_meaning_learn(&own.meaning, facet, sf_buffer_get_text(&next));
    return own;
}

/* A partition's datasets, with the meanings of those that the job uses. */
typedef struct {
    const sf_source *source;
    bool *used;
    sf_meaning *meanings;
    sf_scales scales;
} partition_notes;

static const sf_meaning *meaning_of(partition_notes *notes, const sf_dataset *dataset)
{
    const ptrdiff_t index = dataset - notes->source->datasets;
    if (!notes->used[index]) {
        notes->meanings[index] = sf_annotations_read(dataset, &notes->scales);
        const sf_dataset stored = sf_cube_column_origin(dataset);
        sf_virtual_adopt_meaning(&stored, &notes->meanings[index]);
    }
    notes->used[index] = true;
    return &notes->meanings[index];
}

/* In a square matrix (y, x), a vector (x) has the length of the columns but is none of them. */
static sf_status check_rows(partition_notes *notes, sf_error *error)
{
    const sf_source *source = notes->source;
    sf_strings across = {0};
    for (size_t i = 0; i < source->dataset_count; i++) {
        const char *rows = notes->meanings[i].facets[SF_ROW_DIMENSION],
                   *columns = notes->meanings[i].facets[SF_COLUMN_DIMENSION];
        if (rows && columns && strcmp(rows, columns) != 0 &&
            sf_strings_find(&across, columns) == SF_NOT_FOUND)
            sf_strings_add(&across, columns);
    }
    for (size_t i = 0; across.count && !error->status && i < source->dataset_count; i++) {
        const sf_dataset *dataset = &source->datasets[i];
        char *rows = notes->used[i] ? sf_dimension_name(dataset, 0, &notes->scales) : NULL;
        if (rows && sf_strings_find(&across, rows) != SF_NOT_FOUND)
            sf_fail(error, SF_INVALID,
                    "the rows of the dataset %s run along the dimension %s, which is that of "
                    "another's columns; transpose one, or leave one out with [input] exclude",
                    dataset->name, rows);
        free(rows);
    }
    sf_strings_clear(&across);
    return error->status;
}

sf_status sf_agreement_add(sf_agreement *agreement, const sf_schema *schema,
                           const sf_source *source, size_t partition, sf_error *error)
{
    partition_notes notes = {source, sf_alloc(source->dataset_count, sizeof(bool)),
                             .meanings = sf_alloc(source->dataset_count, sizeof(sf_meaning))};
    for (size_t c = 0; c < sf_schema_first_formula(schema); c++) {
        if (schema->columns[c].is_derived) continue;
        const sf_field *field = sf_source_find(source, schema->columns[c].name);
        claim own = {.column = c, .partition = partition};
        if (field->member->coding.time.divisor != 0) {
            sf_meaning_adopt(&own.meaning, &schema->columns[c].meaning);
        } else {
            sf_meaning_learn(&own.meaning, SF_UNITS, field->member->coding.units);
            own.meaning.facets[SF_CALENDAR] = sf_calendar_name(NULL, field->member->coding.units);
        }
        if (field->member->coding.since_format_2)
            sf_meaning_learn(&own.meaning, SF_PACKING, SF_UNPACKED);
        sf_meaning_adopt(&own.meaning, meaning_of(&notes, field->dataset));
        add_claim(agreement, &own);
        sf_meaning_clear(&own.meaning);
    }
    check_rows(&notes, error);
    for (size_t i = 0; i < source->dataset_count; i++) sf_meaning_clear(&notes.meanings[i]);
    sf_scales_clear(&notes.scales);
    free(notes.meanings);
    free(notes.used);
    return error->status;
}

static void *pack(void *state, size_t *bytes)
{
    const sf_agreement *self = state;
    sf_buffer buffer = {0};
    for (size_t i = 0; i < self->claims.count; i++) {
        const sf_word word = sf_dictionary_word(&self->claims, i);
        const size_t header[] = {self->first_partitions[i], word.length};
        sf_buffer_put(&buffer, header, sizeof header);
        sf_buffer_put(&buffer, word.bytes, word.length);
    }
    *bytes = buffer.size;
    return buffer.data;
}

static void absorb(void *state, const void *data, size_t bytes)
{
    for (const char *next = data; bytes > 0 && next < (const char *)data + bytes;) {
        size_t header[2];
        sf_buffer_get(&next, header, sizeof header);
        add_word(state, sf_word_of(next, header[1]), header[0]);
        next += header[1];
    }
}

static int compare_claims(const void *a, const void *b)
{
    const claim *x = a, *y = b;
    if (x->column != y->column) return x->column < y->column ? -1 : 1;
    return (x->partition > y->partition) - (x->partition < y->partition);
}

/* Against the claims before it, of which those on its column come last. */
static sf_status check_claim(const claim *claims, size_t index, const sf_strings *paths,
                             const sf_schema *schema, sf_error *error)
{
    const claim *own = &claims[index];
    size_t first = index;
    while (first > 0 && claims[first - 1].column == own->column) first--;
    sf_conflict conflict;
    for (const claim *other = &claims[first]; other < own; other++)
        if (sf_meanings_conflict(&own->meaning, &other->meaning, &conflict))
            return sf_fail(error, SF_INVALID,
                           "%s: the column '%s' has %s, where %s has %s; %s, or list it under "
                           "[input] exclude",
                           paths->items[own->partition], schema->columns[own->column].name,
                           conflict.own, paths->items[other->partition], conflict.other,
                           conflict.remedy);
    return SF_OK;
}

sf_status sf_agreement_settle(const sf_team *team, sf_agreement *agreement, const sf_strings *paths,
                              sf_schema *schema, sf_error *error)
{
    size_t bytes;
    void *all = sf_team_merge(team, agreement, (sf_merger){pack, absorb}, &bytes);
    absorb(agreement, all, bytes);
    free(all);

    const size_t count = agreement->claims.count;
    claim *claims = sf_alloc(count, sizeof *claims);
    for (size_t i = 0; i < count; i++) claims[i] = read_claim(agreement, i);
    qsort(claims, count, sizeof *claims, compare_claims);
    for (size_t i = 0; i < count && check_claim(claims, i, paths, schema, error) == SF_OK; i++)
        sf_meaning_adopt(&schema->columns[claims[i].column].meaning, &claims[i].meaning);
    for (size_t i = 0; i < count; i++) sf_meaning_clear(&claims[i].meaning);
    free(claims);
    return error->status;
}

void sf_agreement_clear(sf_agreement *agreement)
{
    sf_dictionary_clear(&agreement->claims);
    free(agreement->first_partitions);
    *agreement = (sf_agreement){0};
}
