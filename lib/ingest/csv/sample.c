#include "ingest/csv/sample.h"

#include <stdlib.h>
#include <string.h>

#include "core/dictionary.h"
#include "ingest/types/cells.h"

static sf_record_content examine(const sf_csv_record *record, size_t first)
{
    bool values = false, numbers = true, gaps = false;
    for (size_t i = first; i < record->extent && (numbers || !values); i++) {
        if (!*record->cells[i]) {
            gaps = gaps || i > 0;
            continue;
        }
        const sf_cell_trait kind = sf_cell_examine(record->cells[i], &(sf_notation){0}).kind;
        values = values || (kind != SF_CELL_WORD && kind != SF_CELL_DRESSED_NUMBER);
        numbers = numbers && (kind == SF_CELL_NUMBER || kind == SF_CELL_MISSING);
    }
    if (values) return numbers ? SF_HOLDS_NUMBERS : SF_HOLDS_VALUES;
    return gaps ? SF_HOLDS_WORDS_AND_GAPS : SF_HOLDS_WORDS;
}

static void add_shape(sf_csv_sample *sample, const sf_csv_record *record, bool after_gap)
{
    const sf_record_shape *last = sample->count ? &sample->shapes[sample->count - 1] : NULL;
    if (record->gives_units && last && last->hashed && last->count == record->count) return;
    if (record->comment && last && last->comment) sample->count--;
    const bool is_examined = sample->count < SF_EXAMINED_RECORDS;
    const char *first = record->cells[0];
    const sf_cell_trait kind =
        is_examined ? sf_cell_examine(first, &(sf_notation){0}).kind : SF_CELL_WORD;
    sample->shapes[sample->count] = (sf_record_shape){
        .count = record->count,
        .extent = record->extent,
        .line = record->line,
        .first_cell_hash = sf_word_of_text(first).hash,
        .after_gap = after_gap,
        .quoted = record->quoted,
        .hashed = record->hashed,
        .comment = record->comment,
        .is_named = kind != SF_CELL_NUMBER && kind != SF_CELL_DATE && *first,
        .row_number = first[strspn(first, "0123456789")] ? 0 : strtoull(first, NULL, 10),
        .numbers_follow = is_examined && examine(record, 1) == SF_HOLDS_NUMBERS,
        .content = is_examined ? examine(record, 0) : SF_HOLDS_UNKNOWN};
    sample->count++;
}

/* Comments have no say, unless the file holds nothing else. */
static void find_usual_cells(sf_csv_sample *sample)
{
    size_t counts[SF_SAMPLE_RECORDS], total = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (!sample->shapes[i].comment || sample->count == 1)
            counts[total++] = sample->shapes[i].count;

    /* Where the sample ends in a table, titles may well outnumber its rows. */
    const bool ends_in_table = total > 1 && counts[total - 1] > 1 && counts[total - 2] > 1;
    for (size_t i = 0; i < total; i++) {
        if ((ends_in_table && counts[i] == 1) || counts[i] == sample->usual_cells) continue;
        size_t agreeing = 0;
        for (size_t other = 0; other < total; other++) agreeing += counts[other] == counts[i];
        if (agreeing > sample->agreeing ||
            (agreeing == sample->agreeing && counts[i] > sample->usual_cells)) {
            sample->usual_cells = counts[i];
            sample->agreeing = agreeing;
        }
    }
}

void sf_csv_sample_take(const sf_csv_source *source, sf_csv_syntax syntax, char separator,
                        sf_csv_sample *sample)
{
    *sample = (sf_csv_sample){.separator = separator};
    syntax.separator = separator;
    sf_csv_records *records = sf_csv_records_open(source, &syntax, &sample->error);
    uint64_t last_line = syntax.skip;
    while (records && sample->count < SF_SAMPLE_RECORDS) {
        const sf_csv_record *record = sf_csv_records_next(records, &sample->error);
        if (!record) break;
        if (record->extent == 0) continue;
        add_shape(sample, record, record->line > last_line + 1);
        last_line = record->last_line;
    }
    sf_csv_records_close(records);
    find_usual_cells(sample);
}

size_t sf_csv_sample_skip_comments(const sf_csv_sample *sample, size_t start)
{
    while (start < sample->count && sample->shapes[start].comment) start++;
    return start;
}

/* R's names are distinct. They are quoted, or words, or else count the rows; but after a count, a
 * comma may be a decimal mark. A last cell that is always empty comes from a separator at the end
 * of the line. */
bool sf_csv_sample_has_row_names(const sf_csv_sample *sample, size_t header)
{
    const size_t cells = sample->shapes[header].count + 1;
    bool fills_last_cell = false, named = true, counted = sample->separator != ',';
    uint64_t rows = 0;
    for (size_t i = header + 1; i < sample->count; i++) {
        const sf_record_shape *row = &sample->shapes[i];
        if (row->comment) continue;
        if (row->count != cells) return false;
        fills_last_cell = fills_last_cell || row->extent == cells;
        named = named && (row->quoted || row->is_named);
        rows++;
        counted = counted && row->row_number == rows;
        for (size_t other = header + 1; other < i; other++)
            if (sample->shapes[other].first_cell_hash == row->first_cell_hash) return false;
    }
    return fills_last_cell && (named || counted);
}
