#include "table/columns/times.h"

#include <stdlib.h>

#include "table/columns/units.h"
#include "table/source/annotations.h"

sf_meaning sf_field_units(const sf_field *field)
{
    sf_meaning meaning = {0}, stated = sf_annotations_read_units(field->dataset);
    sf_meaning_learn(&meaning, SF_UNITS, field->member->coding.units);
    meaning.facets[SF_CALENDAR] = sf_calendar_name(NULL, field->member->coding.units);
    sf_meaning_adopt(&meaning, &stated);
    sf_meaning_clear(&stated);
    return meaning;
}

static bool is_time(const sf_meaning *meaning)
{
    return sf_time_scale_of(meaning->facets[SF_UNITS], NULL).seconds != 0;
}

bool sf_times_find_conversion(const sf_meaning *from, const sf_meaning *to,
                              sf_time_conversion *found)
{
    return sf_time_conversion_between(from->facets[SF_UNITS], from->facets[SF_CALENDAR],
                                      to->facets[SF_UNITS], to->facets[SF_CALENDAR], found);
}

sf_status sf_times_choose_units(sf_schema *schema, const sf_source *source,
                                const sf_record *earlier, sf_error *error)
{
    sf_schema before = {0};
    if (earlier) sf_schema_load(earlier, &before, error);
    const sf_member *last = NULL;
    sf_meaning own = {0};
    for (size_t c = 0; !error->status && c < sf_schema_first_formula(schema); c++) {
        sf_column *column = &schema->columns[c];
        if (column->is_derived || column->kind != SF_NUMBER) continue;
        const sf_field *field = sf_source_find(source, column->name);
        if (field->member != last) {
            sf_meaning_clear(&own);
            own = sf_field_units(field);
        }
        last = field->member;
        if (!is_time(&own)) continue;
        const size_t old =
            sf_schema_find(&before, 0, sf_schema_first_formula(&before), column->name);
        const sf_meaning *chosen =
            !before.columns || old == SF_NOT_FOUND ? &own : &before.columns[old].meaning;
        if (!sf_times_find_conversion(&own, chosen, &(sf_time_conversion){0})) chosen = &own;
        sf_meaning_learn(&column->meaning, SF_UNITS, chosen->facets[SF_UNITS]);
        sf_meaning_learn(&column->meaning, SF_CALENDAR, chosen->facets[SF_CALENDAR]);
    }
    sf_meaning_clear(&own);
    sf_schema_clear(&before);
    return error->status;
}

void sf_times_convert(const sf_schema *schema, sf_source *source)
{
    const sf_member *last = NULL;
    for (size_t c = 0; c < sf_schema_first_formula(schema); c++) {
        const sf_column *column = &schema->columns[c];
        if (column->is_derived || column->kind != SF_NUMBER || !is_time(&column->meaning)) continue;
        const sf_field *field = sf_source_find(source, column->name);
        if (!field || !field->member || field->member == last) continue;
        last = field->member;
        sf_dataset *dataset = &source->datasets[field->dataset - source->datasets];
        sf_coding *coding = &dataset->members[field->member - dataset->members].coding;
        sf_meaning own = sf_field_units(field);
        if (sf_times_find_conversion(&own, &column->meaning, &coding->time) &&
            coding->time.divisor != 0)
            coding->notes |= 1U << SF_NOTE_CONVERTED_TIME;
        sf_meaning_clear(&own);
    }
}
