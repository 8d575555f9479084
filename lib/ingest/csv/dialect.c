#include "ingest/csv/dialect.h"

#include <inttypes.h>

#include "core/memory.h"
#include "ingest/csv/separator.h"

enum { LONGEST_TITLE = 30 };

static bool holds_values(const sf_csv_sample *sample, size_t index)
{
    return index < sample->count && sample->shapes[index].content >= SF_HOLDS_VALUES;
}

/* Whether the line has a word over every column, and every row beneath it has values. */
static bool heads_values(const sf_csv_sample *sample, size_t index)
{
    const sf_record_shape *line = &sample->shapes[index];
    size_t rows = 0;
    for (size_t i = index + 1; i < sf_min(sample->count, SF_EXAMINED_RECORDS); i++) {
        if (sample->shapes[i].comment) continue;
        if (!holds_values(sample, i) || sample->shapes[i].extent > line->extent + 1) return false;
        rows++;
    }
    return rows > 0 && line->content == SF_HOLDS_WORDS;
}

/* Lines of one cell, and lines with a # that are not as wide as the table. */
static size_t skip_narrow_titles(const sf_csv_sample *sample, size_t first)
{
    for (; first < sample->count; first++) {
        const sf_record_shape *line = &sample->shapes[first];
        const bool narrow = line->extent == 1 && sample->usual_cells > 1;
        if (!narrow && !(line->hashed && line->count != sample->usual_cells)) break;
    }
    return first;
}

/* Lines with a # that are as wide as the table. They are comments if a header follows them. If
 * values follow, the last one without values is the header, as NumPy writes it. */
static size_t skip_wide_comments(const sf_csv_sample *sample, size_t first)
{
    size_t next = first;
    while (next < sample->count && sample->shapes[next].hashed) next++;
    if (next == first || next == sample->count) return first;
    if (!holds_values(sample, next))
        return sample->shapes[next - 1].comment || heads_values(sample, next) ? next : first;
    size_t header = first;
    for (size_t i = first + 1; i < next && !holds_values(sample, i); i++)
        if (sample->shapes[i].count == sample->usual_cells) header = i;
    return header;
}

/* A block of lines that an empty line sets apart from the table. Other short lines may be a faulty
 * header, so they are kept. */
static size_t skip_short_block(const sf_csv_sample *sample, size_t first)
{
    size_t widest = 0;
    for (size_t i = first; i + 1 < sample->count && i <= first + LONGEST_TITLE; i++) {
        const sf_record_shape *line = &sample->shapes[i];
        if (line->extent <= widest) continue;
        if (line->after_gap && line->count == sample->usual_cells) return i;
        if (line->extent + 1 >= sample->usual_cells && line->extent > 2) break;
        widest = line->extent;
    }
    return first;
}

/* A block of words that is as wide as the table is a title only if a plain header follows it. */
static size_t skip_wide_block(const sf_csv_sample *sample, size_t first)
{
    for (size_t i = first + 1; i < sample->count && i <= first + LONGEST_TITLE; i++) {
        if (holds_values(sample, i - 1)) break;
        if (sample->shapes[i].after_gap && heads_values(sample, i)) return i;
    }
    return first;
}

static size_t find_header(const sf_csv_sample *sample)
{
    size_t first = 0, before;
    do {
        before = first;
        first = skip_wide_comments(sample, skip_narrow_titles(sample, first));
    } while (first != before);
    if (first == sample->count) return 0;
    return skip_wide_block(sample, skip_short_block(sample, first));
}

/* R's header for one column would pass for a title, but for its quotes and the values beneath. */
static bool is_lone_r_header(const sf_csv_sample *sample, size_t index, sf_answer row_names)
{
    if (row_names)
        return row_names == SF_YES && sample->shapes[index].count + 1 == sample->usual_cells;
    return sample->shapes[index].quoted && holds_values(sample, index + 1) &&
           sample->shapes[index + 1].quoted && sf_csv_sample_has_row_names(sample, index);
}

/* Where the second line has only words, it is the header if the first is a title. That is likely
 * enough if the first is shorter, or if an empty line sets it apart. */
static sf_status check_doubtful_title(const sf_csv_source *source, const sf_csv_sample *sample,
                                      size_t header, bool row_names, sf_error *error)
{
    if (header + 2 >= sample->count) return SF_OK;
    const sf_record_shape *first = &sample->shapes[header], *second = first + 1, *third = first + 2;
    const bool shorter = row_names && !first->quoted;
    const bool apart = second->after_gap && !third->after_gap && second->count > 1;
    if (second->content != SF_HOLDS_WORDS || second->comment || !(shorter || apart)) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "%s, line %" PRIu64 ": this is either the header%s or a title; give --skip "
                   "%" PRIu64 " if it is the header, or --skip %" PRIu64 " if line %" PRIu64 " is",
                   source->name, first->line, row_names ? " of rows that start with a name" : "",
                   first->line - 1, second->line - 1, second->line);
}

static sf_status take_sample(const sf_csv_source *source, const sf_csv_syntax *given,
                             sf_csv_sample *sample, sf_error *error)
{
    if (given->separator)
        sf_csv_sample_take(source, *given, given->separator, sample);
    else if (sf_separator_find(source, given, sample, error))
        return error->status;
    if (sample->error.status)
        return sf_fail(error, sample->error.status, "%s", sample->error.message);
    if (sample->count == 0)
        return sf_fail(error, SF_INVALID, "%s is empty%s", source->name,
                       given->skip ? " below the lines that --skip leaves out" : "");
    return SF_OK;
}

/* Without a header, a title cannot be told from a first row that is nearly empty. */
static size_t find_first_row(const sf_csv_sample *sample)
{
    for (size_t i = 0; i < sample->count; i++) {
        const sf_record_shape *line = &sample->shapes[i];
        if (!line->comment && (!line->hashed || line->count == sample->usual_cells)) return i;
    }
    return 0;
}

sf_status sf_dialect_find(const sf_csv_source *source, const sf_csv_syntax *given, bool has_header,
                          bool find_titles, sf_answer has_row_names, sf_dialect *dialect,
                          sf_error *error)
{
    sf_csv_sample sample;
    if (take_sample(source, given, &sample, error)) return error->status;

    size_t first = 0;
    if (find_titles) first = has_header ? find_header(&sample) : find_first_row(&sample);
    if (has_header && first > 0 && is_lone_r_header(&sample, first - 1, has_row_names)) first--;
    const sf_record_shape *top = &sample.shapes[first];
    const bool row_names =
        has_header &&
        (has_row_names ? has_row_names == SF_YES : sf_csv_sample_has_row_names(&sample, first));

    *dialect = (sf_dialect){.syntax = *given,
                            .first_line = top->line,
                            .first_cells = top->count + row_names,
                            .cell_count = sample.usual_cells,
                            .row_names = row_names};
    dialect->syntax.separator = sample.separator;
    if (has_header || first > 0) dialect->syntax.skip = top->line - 1;
    dialect->column_count = top->extent + row_names;
    for (size_t i = first + 1; i < sample.count; i++)
        if (!sample.shapes[i].comment)
            dialect->column_count = sf_max(dialect->column_count, sample.shapes[i].extent);
    if (!has_header || !find_titles) return SF_OK;
    return check_doubtful_title(source, &sample, first, row_names && !has_row_names, error);
}
