/* The opening of a table, for which each partition is examined on one rank. */
#include <assert.h>
#include <stdlib.h>

#include "core/bits.h"
#include "core/memory.h"
#include "table/columns/agreement.h"
#include "table/columns/choice.h"
#include "table/columns/roles.h"
#include "table/columns/survey.h"
#include "table/subtables.h"

/* What a rank has learned of its partitions. */
typedef struct {
    sf_table *table;
    sf_partition_facts *facts; /* [partitions] */
    sf_column_survey *surveys; /* [the schema's width] */
    sf_agreement agreement;
    sf_buffer subtables; /* for each, a found_subtable and its group */
} findings;

typedef struct {
    size_t partition, ordinal;
    sf_row rows;
    uint64_t stamp;
} found_subtable;

/* A column that the job would use, but that the first partition lacks, must not vanish in silence.
 */
static sf_status check_no_extras(const sf_table *table, const sf_source *source, sf_error *error)
{
    const sf_catalogue catalogue = {source, table->derivation};
    sf_schema own;
    sf_strings withheld = {0};
    if (!sf_roles_assign(&catalogue, table->selection, &own, &withheld, error) &&
        own.count > table->schema.count) {
        bool *known = sf_alloc(source->names.count, sizeof *known);
        for (size_t c = 0; c < table->schema.count; c++)
            if (!table->schema.columns[c].is_derived)
                known[sf_catalogue_find(&catalogue, table->schema.columns[c].name)] = true;
        for (size_t c = 0; c < own.count; c++)
            if (!own.columns[c].is_derived &&
                !known[sf_catalogue_find(&catalogue, own.columns[c].name)])
                sf_fail(error, SF_INVALID,
                        "it has a column '%s', which %s lacks; name the columns "
                        "to use under [input] features",
                        own.columns[c].name, *table->paths.items);
        free(known);
    }
    sf_strings_clear(&withheld);
    sf_schema_clear(&own);
    return error->status;
}

/* A model's definitions hold for whatever it scores, so there the stored column is merely hidden.
 */
static sf_status check_no_twins(const sf_table *table, const sf_source *source, sf_error *error)
{
    const sf_definitions *definitions = &table->selection->definitions;
    for (size_t d = 0; !table->selection->predicting && d < definitions->count; d++)
        if (sf_source_find(source, definitions->items[d].name))
            return sf_fail(error, SF_INVALID,
                           "it has a column '%s', which [columns] defines too; give the derived "
                           "column another name",
                           definitions->items[d].name);
    return SF_OK;
}

static sf_status check_cells(const sf_schema *schema, const sf_source *source, sf_error *error)
{
    for (size_t c = 0; c < sf_schema_first_formula(schema); c++) {
        if (schema->columns[c].is_derived) continue;
        const sf_field *field = sf_source_find(source, schema->columns[c].name);
        if (sf_dataset_check(field->dataset, field->offset, error))
            return sf_error_locate(error, "the column '%s' cannot be read",
                                   schema->columns[c].name);
    }
    return SF_OK;
}

/* Adds the files in which the job reads cells of a subtable. */
static void add_files(const sf_schema *schema, const sf_source *source, sf_dictionary *files)
{
    const sf_dataset *last = NULL;
    for (size_t c = 0; c < sf_schema_first_formula(schema); c++) {
        if (schema->columns[c].is_derived) continue;
        const sf_dataset *dataset = sf_source_find(source, schema->columns[c].name)->dataset;
        for (size_t i = 0; dataset != last && i < dataset->files.count; i++)
            sf_dictionary_add(files, sf_word_of_text(dataset->files.items[i]));
        last = dataset;
    }
}

static sf_status examine_source(findings *self, const sf_source *source,
                                const found_subtable *found, sf_error *error)
{
    sf_table *table = self->table;
    if (check_no_twins(table, source, error)) return error->status;
    if (check_no_extras(table, source, error) || found->rows == 0) return error->status;
    if (check_cells(&table->schema, source, error)) return error->status;
    const size_t window_bytes = sf_survey_partition(&table->schema, source, self->surveys);
    table->window_bytes = sf_max(table->window_bytes, window_bytes);
    return sf_agreement_add(&self->agreement, &table->schema, source, found->partition, error);
}

static sf_status examine_subtable(findings *self, const sf_subtable *subtable, size_t ordinal,
                                  sf_dictionary *files, sf_error *error)
{
    found_subtable found = {.partition = subtable->partition, .ordinal = ordinal};
    sf_source *source;
    if (sf_subtable_open(self->table, subtable, &source, &found.rows, &found.stamp, error) ==
        SF_OK) {
        add_files(&self->table->schema, source, files);
        if (examine_source(self, source, &found, error))
            sf_subtable_blame(self->table, subtable, error);
    }
    sf_source_close(source);
    if (error->status) return error->status;

    sf_partition_facts *facts = &self->facts[subtable->partition];
    facts->rows += found.rows;
    facts->stamp.modified = ordinal ? sf_random(facts->stamp.modified, found.stamp) : found.stamp;
    sf_buffer_put(&self->subtables, &found, sizeof found);
    sf_buffer_put_text(&self->subtables, subtable->group);
    return SF_OK;
}

static sf_status examine_partition(findings *self, size_t index, sf_error *error)
{
    sf_partition *partition = &self->table->partitions[index];
    sf_strings groups = {0};
    sf_dictionary files = {0};
    sf_dictionary_add(&files, sf_word_of_text(partition->path));
    sf_subtable_list_groups(partition->path, self->table->request.path, &groups, error);
    for (size_t g = 0; !error->status && g < groups.count; g++)
        examine_subtable(self, &(sf_subtable){.partition = index, .group = groups.items[g]}, g,
                         &files, error);
    for (size_t i = 0; i < files.count; i++)
        sf_strings_add(&partition->files, sf_dictionary_word(&files, i).bytes);
    sf_stamp_files(&partition->files, &self->facts[index].stamp);
    sf_dictionary_clear(&files);
    sf_strings_clear(&groups);
    return error->status;
}

static void *pack_subtables(void *state, size_t *bytes)
{
    const sf_buffer *subtables = state;
    *bytes = subtables->size;
    return sf_copy(subtables->data, subtables->size, 1);
}

static void absorb_subtables(void *state, const void *data, size_t bytes)
{
    sf_buffer_put(state, data, bytes);
}

/* While they are sorted, the first row of a subtable is its ordinal in its partition. */
static int compare_subtables(const void *a, const void *b)
{
    const sf_subtable *x = a, *y = b;
    if (x->partition != y->partition) return x->partition < y->partition ? -1 : 1;
    return (x->first_row > y->first_row) - (x->first_row < y->first_row);
}

/* Collective. The partitions have their rows. */
static void share_subtables(const sf_team *team, findings *self)
{
    sf_table *table = self->table;
    size_t bytes;
    char *all = sf_team_merge(team, &self->subtables, (sf_merger){pack_subtables, absorb_subtables},
                              &bytes);
    for (const char *next = all; next < all + bytes;) {
        found_subtable found;
        sf_buffer_get(&next, &found, sizeof found);
        table->subtables =
            sf_grow(table->subtables, table->subtable_count, sizeof *table->subtables);
        table->subtables[table->subtable_count++] =
            (sf_subtable){found.partition, sf_text_copy(sf_buffer_get_text(&next)),
                          (sf_row)found.ordinal, found.rows, .stamp = found.stamp};
    }
    free(all);
    qsort(table->subtables, table->subtable_count, sizeof *table->subtables, compare_subtables);
    for (sf_subtable *subtable = table->subtables;
         subtable < table->subtables + table->subtable_count; subtable++)
        subtable->first_row = subtable->first_row == 0
                                  ? table->partitions[subtable->partition].first_row
                                  : subtable[-1].first_row + subtable[-1].row_count;
}

/* Collective. */
static sf_status examine_partitions(const sf_team *team, sf_table *table, sf_error *error)
{
    const size_t count = table->paths.count;
    findings self = {table, sf_alloc(count, sizeof *self.facts),
                     .surveys = sf_alloc(sf_schema_width(&table->schema), sizeof *self.surveys)};
    /* Consecutive shares, so that the lowest rank that fails names the first bad file. */
    for (size_t i = count * team->rank / team->size;
         !error->status && i < count * (team->rank + 1) / team->size; i++)
        examine_partition(&self, i, error);
    if (sf_team_agree(team, error) == SF_OK) {
        sf_team_sum(team, (int64_t *)self.facts, count * sizeof *self.facts / sizeof(int64_t));
        sf_team_max(team, &table->window_bytes, 1);
        sf_survey_settle(team, self.surveys, &table->schema);
        sf_agreement_settle(team, &self.agreement, &table->paths, &table->schema, error);
    }
    if (!error->status && sf_table_number_rows(table, self.facts, error) == SF_OK)
        share_subtables(team, &self);
    sf_agreement_clear(&self.agreement);
    free(self.subtables.data);
    free(self.surveys);
    free(self.facts);
    return error->status;
}

sf_status sf_table_open(const sf_team *team, sf_table_files files, const sf_selection *selection,
                        sf_table **table, sf_error *error)
{
    assert(!sf_selection_has_expressions(selection));
    return sf_table_open_derived(team, files, selection, NULL, table, error);
}

sf_status sf_table_open_derived(const sf_team *team, sf_table_files files,
                                const sf_selection *selection, sf_derivation *derivation,
                                sf_table **table, sf_error *error)
{
    sf_table *opened = sf_alloc(1, sizeof *opened);
    opened->selection = selection;
    opened->derivation = derivation;
    sf_table_form_request(opened);
    sf_table_list_files(team, files, !selection->predicting, &opened->paths, &opened->locations,
                        &opened->input_count, error);
    sf_table_create_partitions(opened);
    if (sf_table_choose_schema(team, opened, error) == SF_OK)
        examine_partitions(team, opened, error);
    if (error->status) sf_table_close(opened);
    *table = error->status ? NULL : opened;
    return error->status;
}
