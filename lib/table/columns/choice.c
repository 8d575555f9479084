#include "table/columns/choice.h"

#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "table/columns/roles.h"
#include "table/columns/times.h"
#include "table/source/heading.h"
#include "table/subtables.h"

void sf_table_form_request(sf_table *table)
{
    const sf_selection *selection = table->selection;
    sf_source_request *request = &table->request;
    request->path = selection->path;
    request->earlier = sf_schema_saved_names(selection->earlier_columns);
    const sf_strings *globs[] = {&selection->features, &selection->keep};
    for (size_t i = 0; i < SF_COUNT(globs); i++) sf_strings_extend(&request->patterns, globs[i]);
    sf_strings_extend(&request->excluded, &selection->exclude);
    sf_strings_extend(selection->predicting ? &request->patterns : &request->excluded,
                      &selection->id);
    const sf_strings *names[] = {&selection->target, &selection->weight, &selection->by};
    for (size_t i = 0; i < SF_COUNT(names); i++) sf_strings_extend(&request->names, names[i]);
    for (size_t i = 0; i < selection->named.count; i++)
        sf_strings_add(&request->names, selection->named.items[i].name);
    if (selection->offset) sf_strings_add(&request->names, selection->offset);
    if (selection->group) sf_strings_add(&request->names, selection->group);
    if (table->derivation) sf_strings_extend(&request->names, &table->derivation->mentioned);
}

static void note_groups(const char *path, const sf_source *source)
{
    char *listed = sf_strings_join(&source->groups, 5);
    if (source->groups.count)
        sf_log("%s: groups inside the table are read only if the job names a column in them, so "
               "these are left out: %s",
               path, listed);
    free(listed);
}

static void note_cube(const char *path, const sf_source *source, const sf_schema *schema)
{
    if (source->cube.names.count == 0) return;
    sf_strings unused = {0};
    for (size_t i = 0; i < source->aside.count; i++)
        if (sf_schema_find(schema, 0, sf_schema_width(schema), source->aside.items[i]) ==
            SF_NOT_FOUND)
            sf_strings_add(&unused, source->aside.items[i]);
    char *axes = sf_axes_format(&source->cube), *listed = sf_strings_join(&unused, 12);
    sf_log("%s: the rows are the cells of %s%s%s", path, axes,
           unused.count ? "; these variables are not on those cells, and are left out: " : "",
           listed);
    free(listed);
    free(axes);
    sf_strings_clear(&unused);
}

static void note_validation_group(const sf_schema *schema)
{
    const sf_column *last = &schema->columns[schema->count - 1];
    if (!last->is_group || last->splits_as_in_format_1) return;
    for (size_t c = 0; c + 1 < schema->count; c++)
        if (strcmp(schema->columns[c].name, last->name) == 0) return;
    sf_log("'%s' is the [validation] group, and no feature unless [input] features names it",
           last->name);
}

static void note_withheld(const sf_strings *withheld)
{
    char *listed = sf_strings_join(withheld, 20);
    if (withheld->count)
        sf_log("these columns would give the target away, and are no features unless [input] "
               "features names them: %s",
               listed);
    free(listed);
}

static bool has_any_rows(const sf_source *source)
{
    for (size_t i = 0; i < source->dataset_count; i++)
        if (source->datasets[i].row_count > 0 || source->datasets[i].obstacle) return true;
    return false;
}

/* Returns whether the subtable has rows. */
static bool try_schema(sf_table *table, const char *name, const sf_source *source, sf_error *error)
{
    sf_derivation *derivation = table->derivation;
    sf_schema *schema = &table->schema;
    if (derivation && (source->names.count == 0 || !has_any_rows(source))) return false;
    if (derivation && derivation->outline(derivation, source, error)) return false;
    sf_strings withheld = {0};
    sf_schema_clear(schema);
    sf_roles_assign(&(sf_catalogue){source, derivation}, table->selection, schema, &withheld,
                    error);
    sf_error_locate(error, "%s", name);
    const bool has_rows = !error->status && sf_subtable_length(schema, source) > 0;
    if (has_rows) {
        sf_strings_extend(&schema->dimensions, &source->cube.names);
        sf_times_choose_units(schema, source, table->selection->earlier_columns, error);
        note_groups(name, source);
        note_cube(name, source, schema);
        note_validation_group(schema);
        note_withheld(&withheld);
    }
    sf_strings_clear(&withheld);
    return has_rows;
}

/* All from which another rank can come to the same schema. */
static void pack_choice(const sf_schema *schema, const sf_source *source, sf_buffer *choice)
{
    sf_heading_pack(source, choice);
    for (size_t c = 0; c < sf_schema_first_formula(schema); c++) {
        char *const *facets = schema->columns[c].meaning.facets;
        for (sf_facet facet = 0; facet < SF_FACETS; facet++)
            sf_buffer_put_text(choice, facets[facet] ? facets[facet] : "");
    }
    for (size_t d = 0; d < schema->dimensions.count; d++)
        sf_buffer_put_text(choice, schema->dimensions.items[d]);
}

static sf_status repeat_choice(sf_table *table, const sf_buffer *choice, sf_error *error)
{
    sf_schema *schema = &table->schema;
    const char *next = choice->data;
    sf_source *source = sf_heading_unpack(&next);
    sf_strings withheld = {0};
    if (!table->derivation || table->derivation->outline(table->derivation, source, error) == SF_OK)
        sf_roles_assign(&(sf_catalogue){source, table->derivation}, table->selection, schema,
                        &withheld, error);
    sf_strings_clear(&withheld);
    sf_source_close(source);
    if (error->status) return error->status;
    for (size_t c = 0; c < sf_schema_first_formula(schema); c++)
        for (sf_facet facet = 0; facet < SF_FACETS; facet++)
            sf_meaning_learn(&schema->columns[c].meaning, facet, sf_buffer_get_text(&next));
    while (next < choice->data + choice->size)
        sf_strings_add(&schema->dimensions, sf_buffer_get_text(&next));
    return SF_OK;
}

/* Returns whether the subtable has rows. Earlier results lend it their dimensions, if it has those.
 */
static bool try_subtable(sf_table *table, const sf_subtable *subtable, sf_buffer *choice,
                         sf_error *error)
{
    const sf_selection *selection = table->selection;
    sf_source_request request = table->request;
    request.path = subtable->group;
    request.may_choose = selection->dimensions.count == 0;
    request.dimensions = request.may_choose ? sf_schema_saved_dimensions(selection->earlier_columns)
                                            : selection->dimensions;
    sf_source *source;
    if (sf_source_open(table->paths.items[subtable->partition], &request, &source, error))
        return false;
    char *name = sf_subtable_name(table, subtable);
    const bool has_rows = try_schema(table, name, source, error);
    if (has_rows) pack_choice(&table->schema, source, choice);
    free(name);
    sf_source_close(source);
    return has_rows;
}

static sf_status make_choice(sf_table *table, sf_buffer *choice, sf_error *error)
{
    bool has_rows = false;
    for (size_t i = 0; !has_rows && !error->status && i < table->input_count; i++) {
        sf_strings groups = {0};
        sf_subtable_list_groups(table->paths.items[i], table->request.path, &groups, error);
        for (size_t g = 0; !has_rows && !error->status && g < groups.count; g++)
            has_rows = try_subtable(table, &(sf_subtable){.partition = i, .group = groups.items[g]},
                                    choice, error);
        sf_strings_clear(&groups);
    }
    if (has_rows) return error->status;
    return sf_fail(error, SF_INVALID, "the input has no rows: %s%s empty", *table->paths.items,
                   table->input_count > 1 ? " and all other partitions are" : " is");
}

sf_status sf_table_choose_schema(const sf_team *team, sf_table *table, sf_error *error)
{
    sf_buffer choice = {0};
    if (team->rank == 0 && !error->status) make_choice(table, &choice, error);
    if (sf_team_agree(team, error) == SF_OK) {
        sf_team_broadcast_new(team, (void **)&choice.data, &choice.size);
        if (team->rank != 0) repeat_choice(table, &choice, error);
    }
    free(choice.data);
    return sf_team_agree(team, error);
}
