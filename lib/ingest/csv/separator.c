#include "ingest/csv/separator.h"

#include <inttypes.h>

#include "core/memory.h"

static const struct {
    char character;
    const char *option;
} separators[] = {{',', "','"}, {';', "';'"}, {'\t', "tab"}, {'|', "'|'"}};

/* A header that the separator cuts counts for a little, even if most rows have one cell. */
static size_t fit(const sf_csv_sample *sample)
{
    if (sample->usual_cells > 1) return 1 + sample->agreeing;
    const size_t first = sf_csv_sample_skip_comments(sample, 0);
    return first < sample->count && sample->shapes[first].count > 1;
}

static sf_status refuse(const sf_csv_source *source, const sf_csv_sample *sample, const char *one,
                        const char *other, sf_error *error)
{
    return sf_fail(error, SF_INVALID,
                   "%s, line %" PRIu64 ": the separator is in doubt; give --separator %s or "
                   "--separator %s",
                   source->name, sample->shapes[0].line, one, other);
}

/* Whether spaces cut every row into the same several cells, and the first line into as many or, as
 * R writes it, into one fewer. */
static bool spaces_make_a_table(const sf_csv_sample *spaced, size_t first)
{
    const size_t cells = spaced->usual_cells,
                 second = sf_csv_sample_skip_comments(spaced, first + 1);
    if (cells < 2 || first == spaced->count) return false;
    for (size_t i = second; i < spaced->count; i++)
        if (!spaced->shapes[i].comment && spaced->shapes[i].count != cells) return false;

    const sf_record_shape *top = &spaced->shapes[first];
    if (top->count == cells) return true;
    return top->count + 1 == cells &&
           (top->quoted || (top->count > 1 && spaced->shapes[second].content >= SF_HOLDS_VALUES));
}

static bool heads_named_numbers(const sf_csv_sample *spaced, size_t header)
{
    for (size_t i = header + 1; i < sf_min(spaced->count, SF_EXAMINED_RECORDS); i++)
        if (!spaced->shapes[i].comment && !spaced->shapes[i].numbers_follow) return false;
    return sf_csv_sample_has_row_names(spaced, header);
}

/* One column of phrases looks the same as several columns between spaces. Only R's quotes, which no
 * other separator can read, its short header over named rows of numbers, and NumPy's commented
 * header over numbers tell them apart. */
static sf_status try_spaces(const sf_csv_source *source, const sf_csv_syntax *given,
                            sf_csv_sample *best, sf_error *error)
{
    sf_csv_sample spaced;
    sf_csv_sample_take(source, *given, ' ', &spaced);
    const size_t first = sf_csv_sample_skip_comments(&spaced, 0);
    if (spaced.count < 2 || !spaces_make_a_table(&spaced, first)) return SF_OK;

    const sf_record_shape *top = &spaced.shapes[0];
    const bool from_r =
        !spaced.error.status && (best->error.status || heads_named_numbers(&spaced, first));
    const bool from_numpy = top->hashed && top->count == spaced.usual_cells &&
                            spaced.shapes[1].content == SF_HOLDS_NUMBERS;
    if (!from_r && !from_numpy)
        return refuse(source, &spaced, "space", separators[0].option, error);
    *best = spaced;
    return SF_OK;
}

sf_status sf_separator_find(const sf_csv_source *source, const sf_csv_syntax *given,
                            sf_csv_sample *best, sf_error *error)
{
    sf_csv_sample other;
    size_t chosen = 0, rival = 0;
    sf_csv_sample_take(source, *given, separators[0].character, best);
    for (size_t i = 1; i < SF_COUNT(separators); i++) {
        sf_csv_sample_take(source, *given, separators[i].character, &other);
        if (fit(&other) > fit(best)) {
            *best = other;
            chosen = i;
            rival = 0;
        } else if (fit(&other) > 0 && fit(&other) == fit(best)) {
            rival = i;
        }
    }
    if (rival)
        return refuse(source, best, separators[chosen].option, separators[rival].option, error);
    return fit(best) > 0 ? SF_OK : try_spaces(source, given, best, error);
}
