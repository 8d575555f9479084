#include "ingest/dialect.h"

#include <inttypes.h>

#include "core/memory.h"

enum { SAMPLE_RECORDS = 500, LONGEST_TITLE = 30 };

static const struct {
    char character;
    const char *option;
} separators[] = {{',', "','"}, {';', "';'"}, {'\t', "tab"}, {'|', "'|'"}};

typedef struct {
    size_t count, extent;
    uint64_t line;
    bool after_gap, comment;
} shape;

/* The first records as one separator cuts them, up to any fault. */
typedef struct {
    char separator;
    shape shapes[SAMPLE_RECORDS];
    size_t count;
    size_t usual_cells, agreeing; /* the commonest number of cells, and the records that have it */
    sf_error error;
} sample;

static void find_usual_cells(sample *taken)
{
    /* Where the sample ends in a table, titles and comments may well outnumber its rows. */
    const shape *end = taken->shapes + taken->count;
    const bool ends_in_table = taken->count > 1 && end[-1].count > 1 && end[-2].count > 1;
    for (const shape *line = taken->shapes; line < end; line++) {
        if (ends_in_table && line->count == 1) continue;
        size_t agreeing = 0;
        for (const shape *other = taken->shapes; other < end; other++)
            agreeing += other->count == line->count;
        if (agreeing > taken->agreeing ||
            (agreeing == taken->agreeing && line->count > taken->usual_cells))
            taken->usual_cells = line->count, taken->agreeing = agreeing;
    }
}

static void take_sample(const sf_csv_source *source, sf_syntax syntax, char separator,
                        sample *taken)
{
    *taken = (sample){.separator = separator};
    syntax.separator = separator;
    sf_records *records = sf_records_open(source, &syntax, &taken->error);
    uint64_t last_line = syntax.skip;
    for (const sf_record *record; records && taken->count < SAMPLE_RECORDS &&
                                  (record = sf_records_next(records, &taken->error));) {
        taken->shapes[taken->count++] =
            (shape){record->count, record->extent, record->line,
                    .after_gap = record->line > last_line + 1, .comment = *record->cells[0] == '#'};
        last_line = record->last_line;
    }
    sf_records_close(records);
    find_usual_cells(taken);
}

static size_t fit(const sample *taken)
{
    return taken->usual_cells > 1 ? taken->agreeing : 0;
}

static sf_status refuse_separators(const sf_csv_source *source, const sample *taken,
                                   const char *one, const char *other, sf_error *error)
{
    return sf_fail(error, SF_INVALID,
                   "%s, line %" PRIu64 ": the separator is in doubt; give --separator %s or "
                   "--separator %s",
                   source->name, taken->shapes[0].line, one, other);
}

static sf_status choose_separator(const sf_csv_source *source, const sf_syntax *given, sample *best,
                                  sf_error *error)
{
    sample other;
    size_t chosen = 0, rival = 0;
    take_sample(source, *given, separators[0].character, best);
    for (size_t i = 1; i < SF_COUNT(separators); i++) {
        take_sample(source, *given, separators[i].character, &other);
        if (fit(&other) > fit(best))
            *best = other, chosen = i, rival = 0;
        else if (fit(&other) > 0 && fit(&other) == fit(best))
            rival = i;
    }
    if (rival)
        return refuse_separators(source, best, separators[chosen].option, separators[rival].option,
                                 error);
    if (fit(best) > 0) return SF_OK;
    /* One column of phrases looks the same as several columns between spaces. */
    take_sample(source, *given, ' ', &other);
    if (other.count > 1 && fit(&other) == other.count)
        return refuse_separators(source, &other, "space", separators[0].option, error);
    return SF_OK;
}

/* Titles are lines of one cell, comments that do not fit the table, and any block of shorter lines
 * that an empty line sets apart. Other short lines may be a faulty header, so they are kept. */
static size_t count_titles(const sample *taken)
{
    size_t first = 0, widest = 0;
    for (; first < taken->count; first++) {
        const shape *line = &taken->shapes[first];
        if (line->extent > 1 && !(line->comment && line->count != taken->usual_cells)) break;
    }
    if (first == taken->count || taken->usual_cells == 1) return 0;
    for (size_t i = first; i + 1 < taken->count && i <= first + LONGEST_TITLE; i++) {
        const shape *line = &taken->shapes[i];
        if (line->extent <= widest) continue;
        if (line->after_gap && line->count == taken->usual_cells) return i;
        if (line->extent + 1 >= taken->usual_cells && line->extent > 2) break;
        widest = line->extent;
    }
    return first;
}

sf_status sf_dialect_find(const sf_csv_source *source, const sf_syntax *given, bool find_titles,
                          sf_dialect *dialect, sf_error *error)
{
    sample taken;
    if (given->separator)
        take_sample(source, *given, given->separator, &taken);
    else if (choose_separator(source, given, &taken, error))
        return error->status;
    if (taken.error.status) return sf_fail(error, taken.error.status, "%s", taken.error.message);
    if (taken.count == 0)
        return sf_fail(error, SF_INVALID, "%s is empty%s", source->name,
                       given->skip ? " below the lines that --skip leaves out" : "");

    const size_t first = find_titles ? count_titles(&taken) : 0;
    *dialect = (sf_dialect){{taken.separator, given->quote, taken.shapes[first].line - 1},
                            .cell_count = taken.usual_cells,
                            .title_count = first};
    for (size_t i = first; i < taken.count; i++)
        dialect->column_count = sf_max(dialect->column_count, taken.shapes[i].extent);
    return SF_OK;
}
