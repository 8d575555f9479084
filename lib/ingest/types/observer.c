#include "ingest/types/observer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"

/* The cells of a tile are counted in one word, with this many bits for each kind. */
enum { COUNT_BITS = 9 };
_Static_assert(SF_CSV_TILE_ROWS < 1 << COUNT_BITS && 1 + SF_CELL_KINDS * COUNT_BITS <= 64,
               "the counts fit");

void sf_observer_start(sf_observer *observer, const sf_csv_column *column)
{
    *observer = (sf_observer){.column = {column->name, column->chosen, .like = column->like}};
    sf_strings_extend(&observer->column.missing.added, &column->missing.added);
}

void sf_observer_clear(sf_observer *observer)
{
    sf_csv_column_clear(&observer->column);
    free(observer->sightings);
}

static sf_cell examine(sf_csv_column *column, sf_csv_cell cell, const sf_notation *notation)
{
    bool truth;
    if (sf_missing_observe(&column->missing, cell.text, cell.bare))
        return (sf_cell){SF_CELL_MISSING, 1U << SF_CELL_MISSING};
    if (sf_csv_column_must_be(column, SF_AS_TEXT)) return (sf_cell){SF_CELL_WORD, 0};
    if (sf_csv_column_must_be(column, SF_AS_BOOLEAN) && sf_cell_read_boolean(cell.text, &truth))
        return (sf_cell){SF_CELL_BOOLEAN, 1U << SF_CELL_BOOLEAN};
    return sf_cell_examine_present(cell.text, notation);
}

static void note_varied_words(sf_csv_column *column)
{
    column->has_varied_words = true;
    free(column->only_word);
    column->only_word = NULL;
}

static void note_word(sf_csv_column *column, const char *word)
{
    if (column->has_varied_words) return;
    if (!column->only_word)
        column->only_word = sf_text_copy(word);
    else if (strcmp(column->only_word, word) != 0)
        note_varied_words(column);
}

static void note_traits(sf_observer *observer, unsigned traits, const char *text, uint64_t line)
{
    const unsigned fresh = traits & ~observer->column.traits;
    if (!fresh) return;
    observer->column.traits |= fresh;
    observer->sightings =
        sf_grow(observer->sightings, observer->sighting_count, sizeof *observer->sightings);
    sf_sighting *sighting = &observer->sightings[observer->sighting_count++];
    *sighting = (sf_sighting){.traits = fresh, .line = line};
    memcpy(sighting->text, text, strnlen(text, sizeof sighting->text - 1));
}

static sf_cell_trait observe(sf_observer *observer, sf_csv_cell cell, const sf_notation *notation,
                             uint64_t line)
{
    sf_csv_column *column = &observer->column;
    const sf_cell found = examine(column, cell, notation);
    const size_t length = found.kind == SF_CELL_MISSING ? 0 : strlen(cell.text);
    if (column->row_count++ == 0) column->first_row_traits = found.traits;
    column->counts[found.kind]++;
    column->bare_exponent_count += found.traits >> SF_CELL_BARE_EXPONENT & 1;
    column->text_bytes += length;
    column->longest = sf_max(column->longest, length);
    if (found.kind == SF_CELL_WORD) note_word(column, cell.text);
    if (found.kind == SF_CELL_NUMBER && !column->has_marks)
        column->has_marks = strpbrk(cell.text, ".,");
    note_traits(observer, found.traits, cell.text, line);
    return found.kind;
}

void sf_observer_add_cell(sf_observer *observer, sf_csv_cell cell, const sf_notation *notation,
                          uint64_t line)
{
    observe(observer, cell, notation, line);
}

/* What is known of the forms of numbers holds for one mark. */
static void choose_mark(sf_observer *observer, const sf_notation *notation)
{
    const unsigned commas = 1U << SF_CELL_NEEDS_COMMA | 1U << SF_CELL_DOUBTFUL_COMMA;
    const unsigned traits = observer->column.traits;
    char mark = notation->decimal_mark;
    if (!mark) mark = traits & commas && !(traits >> SF_CELL_NEEDS_POINT & 1) ? ',' : '.';
    if (mark != observer->mark) memset(observer->known_forms, 0, sizeof observer->known_forms);
    observer->mark = mark;
}

/* A known form holds the place of its kind's count. Any word may be the first that differs. */
static void learn_form(sf_observer *observer, unsigned form, sf_cell_trait kind)
{
    const bool may_differ =
        kind == SF_CELL_WORD && !observer->column.has_varied_words && form != SF_FORM_ONLY_WORD;
    if (form && !may_differ) observer->known_forms[form] = (uint8_t)(1 + kind * COUNT_BITS);
}

/* Counts the cells from `first` on, up to one whose form is not known. Returns that one's index. */
static size_t count_known(sf_observer *observer, const sf_cell_reader *reader, size_t first)
{
    sf_csv_column *column = &observer->column;
    const sf_csv_cells *cells = &reader->cells;
    uint64_t counts = 0, bytes = 0;
    size_t i = first, longest = column->longest;
    for (unsigned place;
         i < cells->spans.count && (place = observer->known_forms[reader->forms[i]]); i++) {
        counts += UINT64_C(1) << place;
        bytes += cells->lengths[i];
        longest = sf_max(longest, cells->lengths[i]);
    }
    const uint64_t mask = (1 << COUNT_BITS) - 1;
    for (sf_cell_trait kind = 0; kind < SF_CELL_KINDS; kind++)
        column->counts[kind] += counts >> (1 + kind * COUNT_BITS) & mask;
    column->missing.empty_count += counts >> (1 + SF_CELL_MISSING * COUNT_BITS) & mask;
    column->row_count += i - first;
    column->text_bytes += bytes;
    column->longest = longest;
    for (size_t k = first; k < i && !column->missing.has_bare_cells; k++)
        column->missing.has_bare_cells = !cells->quoted[k] && cells->lengths[k];
    return i;
}

void sf_observer_add_cells(sf_observer *observer, sf_cell_reader *reader,
                           const sf_notation *notation, const uint64_t *lines)
{
    choose_mark(observer, notation);
    sf_forms_find(reader, &observer->column, observer->mark);
    for (size_t i = 0; i < reader->cells.spans.count;) {
        const unsigned form = reader->forms[i];
        if (observer->known_forms[form]) {
            i = count_known(observer, reader, i);
        } else {
            const sf_csv_cell cell = sf_cell_reader_get(reader, i);
            learn_form(observer, form, observe(observer, cell, notation, lines[i++]));
        }
    }
}

void sf_observer_report(sf_observer *observer, const char *file, uint64_t shift, sf_buffer *report)
{
    sf_csv_column *column = &observer->column;
    for (size_t i = 0; i < observer->sighting_count; i++) {
        const sf_sighting *sighting = &observer->sightings[i];
        for (unsigned traits = sighting->traits; traits; traits &= traits - 1)
            column->examples[__builtin_ctz(traits)] =
                sf_format("%s, line %" PRIu64 ", column '%s': '%s'", file, sighting->line + shift,
                          column->name, sighting->text);
    }
    observer->sighting_count = 0;
    sf_csv_column_pack(column, report);
}

/* The part of a report that has a fixed size. The examples and the only word follow it. */
typedef struct {
    uint64_t counts[SF_CELL_KINDS], row_count, text_bytes, bare_exponent_count, longest;
    unsigned examples, first_row_traits;
    bool has_marks, has_varied_words;
} report_head;

void sf_csv_column_pack(sf_csv_column *column, sf_buffer *report)
{
    report_head head = {.row_count = column->row_count,
                        .text_bytes = column->text_bytes,
                        .bare_exponent_count = column->bare_exponent_count,
                        .longest = column->longest,
                        .first_row_traits = column->first_row_traits,
                        .has_marks = column->has_marks,
                        .has_varied_words = column->has_varied_words};
    memcpy(head.counts, column->counts, sizeof head.counts);
    for (unsigned trait = 0; trait < SF_CELL_TRAITS; trait++)
        head.examples |= (unsigned)(column->examples[trait] != NULL) << trait;
    sf_buffer_put(report, &head, sizeof head);
    for (unsigned traits = head.examples; traits; traits &= traits - 1) {
        char **example = &column->examples[__builtin_ctz(traits)];
        sf_buffer_put_text(report, *example);
        free(*example);
        *example = NULL;
    }
    sf_buffer_put_text(report, column->only_word ? column->only_word : "");
    sf_missing_pack(&column->missing, report);
    memset(column->counts, 0, sizeof column->counts);
    column->row_count = column->text_bytes = column->bare_exponent_count = 0;
}

void sf_csv_column_absorb(sf_csv_column *column, const char **report)
{
    report_head head;
    sf_buffer_get(report, &head, sizeof head);
    if (column->row_count == 0) column->first_row_traits = head.first_row_traits;
    for (size_t kind = 0; kind < SF_CELL_KINDS; kind++) column->counts[kind] += head.counts[kind];
    column->row_count += head.row_count;
    column->text_bytes += head.text_bytes;
    column->bare_exponent_count += head.bare_exponent_count;
    column->longest = sf_max(column->longest, head.longest);
    column->has_marks |= head.has_marks;
    column->traits |= head.examples;
    for (unsigned traits = head.examples; traits; traits &= traits - 1) {
        char **example = &column->examples[__builtin_ctz(traits)];
        const char *text = sf_buffer_get_text(report);
        if (!*example) *example = sf_text_copy(text);
    }
    const char *only_word = sf_buffer_get_text(report);
    if (*only_word) note_word(column, only_word);
    if (head.has_varied_words) note_varied_words(column);
    sf_missing_absorb(&column->missing, report);
}
