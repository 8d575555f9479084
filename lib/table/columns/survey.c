#include "table/columns/survey.h"

#include <float.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "table/columns/level_keys.h"
#include "table/dataset/window.h"
#include "table/sparse/matrix.h"

static void combine_surveys(void *into, const void *from)
{
    sf_column_survey *a = into;
    const sf_column_survey *b = from;
    if (b->epsilon > a->epsilon) a->epsilon = b->epsilon;
    a->widest = sf_max(a->widest, b->widest);
    a->storages |= b->storages;
    a->notes |= b->notes;
    a->is_dense |= b->is_dense;
}

size_t sf_survey_partition(const sf_schema *schema, const sf_source *source,
                           sf_column_survey *surveys)
{
    bool *counted = sf_alloc(source->dataset_count, sizeof *counted);
    size_t window_bytes = 0;
    for (size_t c = 0; c < sf_schema_first_formula(schema); c++) {
        if (schema->columns[c].is_derived) continue;
        const sf_field *field = sf_source_find(source, schema->columns[c].name);
        if (!counted[field->dataset - source->datasets])
            window_bytes += sf_window_bytes(field->dataset);
        counted[field->dataset - source->datasets] = true;
        const sf_cell_type *cell = &field->member->cell;
        const bool packed = sf_coding_is_packed(&field->member->coding);
        const sf_storage storage = packed && cell->kind != SF_TEXT ? SF_FLOAT64 : cell->storage;
        combine_surveys(&surveys[c],
                        &(sf_column_survey){cell->epsilon, cell->size, UINT64_C(1) << storage,
                                            field->member->coding.notes,
                                            !sf_dataset_is_sparse(field->dataset)});
    }
    free(counted);
    return window_bytes;
}

static void settle_type(sf_column *column, sf_column_survey survey)
{
    column->epsilon = survey.epsilon;
    if (column->kind == SF_TEXT) {
        column->storage = SF_FIXED_TEXT;
        column->size = survey.storages == 1U << SF_FIXED_TEXT ? survey.widest : 0;
        return;
    }
    const bool mixed = survey.storages & (survey.storages - 1);
    column->storage = !mixed                          ? (sf_storage)__builtin_ctzll(survey.storages)
                      : survey.storages >> SF_FLOAT32 ? SF_FLOAT64
                      : survey.storages >> SF_UINT64  ? SF_UINT64
                                                      : SF_INT64;
    column->size = sf_storage_size(column->storage);
    column->has_wide_integers = survey.storages & (1U << SF_INT64 | 1U << SF_UINT64);
    if (mixed && (column->has_levels || column->is_key) && column->epsilon > DBL_EPSILON)
        sf_log_mixed_levels(column);
}

static void log_note(sf_note note, const sf_column_survey *surveys, const sf_schema *schema)
{
    sf_strings names = {0};
    for (size_t c = 0; c < sf_schema_first_formula(schema); c++)
        if (surveys[c].notes >> note & 1) sf_strings_add(&names, schema->columns[c].name);
    char *listed = sf_strings_join(&names, 12);
    if (names.count) sf_log("%s %s", sf_note_text(note), listed);
    free(listed);
    sf_strings_clear(&names);
}

void sf_survey_settle(const sf_team *team, sf_column_survey *surveys, sf_schema *schema)
{
    const size_t count = sf_schema_first_formula(schema);
    sf_team_combine(team, surveys, count, sizeof *surveys, combine_surveys);
    for (size_t c = 0; c < count; c++)
        if (!schema->columns[c].is_derived) settle_type(&schema->columns[c], surveys[c]);
    for (size_t c = 0; c < schema->feature_count; c++) {
        sf_column *column = &schema->columns[c];
        column->is_sparse = !column->is_derived && !surveys[c].is_dense && !column->has_levels &&
                            column->missing_number_count == 0;
    }
    for (sf_note note = 0; note < SF_NOTE_COUNT; note++) log_note(note, surveys, schema);
}
