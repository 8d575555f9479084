/* Every pass computes the formulas again, but this task takes part in only one, so that each row is
 * counted once. */
#include "stats/stats.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "core/unicode.h"
#include "rows/expression/syntax.h"
#include "rows/flags.h"
#include "stage/summary.h"

#define GROUP "expressions"

/* It depends on the numbers of the rows, which differ in an update, and so ends up under /run. */
#define CHOSEN "chosen_rows"

/* The counts are an sf_chosen_rows, the rows left out, and an sf_flag_counts for each formula. */
enum { CHOSEN_WORDS = sizeof(sf_chosen_rows) / sizeof(int64_t) };
typedef struct {
    sf_chosen_rows chosen;
    int64_t filtered;
    sf_flag_counts flagged[];
} counts;

typedef struct {
    const sf_context *context;
    const sf_selection *selection;
    const sf_schema *schema;
    sf_summary summary;
    bool finished;
} tally;

static bool is_called_for(const sf_schema *schema)
{
    for (size_t c = sf_schema_first_formula(schema); c < sf_schema_width(schema); c++)
        if (!schema->columns[c].is_plain_comparison) return true;
    return false;
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    (void)error;
    const sf_schema *schema = &context->table->schema;
    const size_t bytes = sizeof(counts) + schema->formula_count * sizeof(sf_flag_counts);
    tally *self = *task = sf_alloc(1, sizeof *self);
    *self =
        (tally){context, settings, schema,
                .summary = sf_summary_create((sf_summary_shape){.counts = bytes / sizeof(int64_t)},
                                             context->team->threads)};
    return SF_OK;
}

static void destroy(void *task)
{
    sf_summary_free(&((tally *)task)->summary);
    free(task);
}

static sf_next next(const void *task)
{
    return (sf_next){.need = ((const tally *)task)->finished ? SF_NEEDS_NOTHING : SF_NEEDS_PASS};
}

static const counts *totals_of(const tally *self)
{
    return (const counts *)self->summary.total.counts;
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    (void)error;
    const tally *self = task;
    const sf_tile *tile = rows->tile, *all = sf_tile_unfiltered(tile);
    counts *own = (counts *)self->summary.lanes[rows->thread].counts;
    own->filtered += (int64_t)(all->rows - tile->rows);
    if (rows->section == SF_INPUT)
        own->chosen.input[sf_chosen_span(self->context->table, tile->first_row)] +=
            (sf_row)tile->rows;
    else
        own->chosen.validation += (sf_row)tile->rows;

    for (size_t f = 0; f < self->schema->formula_count; f++) {
        const sf_flag_counts flagged = sf_flags_count(self->schema, tile, f);
        own->flagged[f].undefined += flagged.undefined;
        own->flagged[f].rounded += flagged.rounded;
    }
    return SF_OK;
}

static void merge(void *task)
{
    tally *self = task;
    sf_summary_merge(&self->summary, self->context->team);
}

static sf_status advance(void *task, sf_error *error)
{
    tally *self = task;
    const sf_table *table = self->context->table;
    self->finished = true;
    if (!sf_schema_has_filter(self->schema) || self->context->adds_to_results) return SF_OK;
    for (sf_section section = SF_INPUT; section < SF_SECTION_COUNT; section++) {
        const sf_row all = sf_chosen_count(NULL, table, section);
        if (all == 0 || sf_chosen_count(&totals_of(self)->chosen, table, section) > 0) continue;
        return sf_fail(
            error, SF_INVALID,
            "[input] where is '%.400s', and it chooses none of the %" PRId64 " rows of the %s",
            self->selection->filter.text, all, section == SF_INPUT ? "input" : "validation files");
    }
    return SF_OK;
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    sf_summary_save(&((const tally *)task)->summary, state, "summary");
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    return sf_summary_restore(&((tally *)task)->summary, saved->record, "summary", error);
}

/* For the caller to free. */
static char *spell(const sf_selection *selection, const sf_column *formula)
{
    const char *text = formula->is_filter    ? selection->filter.text
                       : formula->is_holdout ? selection->holdout.text
                                             : NULL;
    for (size_t d = 0; !text && d < selection->definitions.count; d++)
        if (sf_unicode_same(selection->definitions.items[d].name, formula->name))
            text = selection->definitions.items[d].text;
    return sf_expression_spell(text ? text : "");
}

static void write(const void *task, sf_record *results)
{
    const tally *self = task;
    const counts *totals = totals_of(self);
    const size_t count = self->schema->formula_count;
    const sf_column *formulas = self->schema->columns + sf_schema_first_formula(self->schema);
    char **names = sf_record_array(results, "names", SF_TEXTS, 1, &count)->texts,
         **definitions = sf_record_array(results, "definitions", SF_TEXTS, 1, &count)->texts;
    int64_t *undefined = sf_record_integers(results, "undefined", count),
            *rounded = sf_record_integers(results, "rounded", count);
    for (size_t f = 0; f < count; f++) {
        names[f] = sf_text_copy(formulas[f].name);
        definitions[f] = spell(self->selection, &formulas[f]);
        undefined[f] = totals->flagged[f].undefined;
        rounded[f] = totals->flagged[f].rounded;
        sf_flags_log(self->schema, f, totals->flagged[f]);
    }
    if (!sf_schema_has_filter(self->schema)) return;
    sf_record_put_integer(results, "filtered", totals->filtered);
    sf_record_put_integers(results, CHOSEN, &totals->chosen, CHOSEN_WORDS);
    sf_log("[input] where chooses %" PRId64 " rows, and leaves out %" PRId64,
           sf_chosen_count(&totals->chosen, self->context->table, SF_INPUT) +
               totals->chosen.validation,
           totals->filtered);
}

static sf_status inform(sf_record *results, sf_context *context, sf_error *error)
{
    const sf_table *table = context->table;
    if (!sf_schema_has_filter(&table->schema)) return SF_OK;
    sf_record *written = sf_record_take(sf_record_group(results, GROUP), CHOSEN);
    if (written) sf_record_put_copy(results, "run/" CHOSEN, written);
    sf_record_destroy(written);

    const sf_record *saved =
        sf_record_get(results, "run/" CHOSEN, SF_INTEGERS, CHOSEN_WORDS, error);
    if (!saved) return error->status;
    for (size_t i = 0; i < CHOSEN_WORDS; i++)
        if (saved->integers[i] < 0 || saved->integers[i] > table->rows[SF_VALIDATION].end)
            return sf_record_reject(CHOSEN, error);
    context->chosen = (const sf_chosen_rows *)saved->integers;
    return SF_OK;
}

/* /rows belongs to another task, which would pass for finished if that group were there earlier. */
static void conclude(sf_record *results)
{
    sf_record *filtered = sf_record_take(sf_record_group(results, GROUP), "filtered");
    if (filtered) sf_record_put_copy(results, "rows/filtered", filtered);
    sf_record_destroy(filtered);
}

const sf_stage_type sf_expressions_stage = {
    .name = GROUP,
    .is_called_for = is_called_for,
    .scan = SF_IN_EARLIEST_PASS,
    .takes_entries = true,
    .sees_validation_files = true,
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
    .inform = inform,
    .conclude = conclude,
};
