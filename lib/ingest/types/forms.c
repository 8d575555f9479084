#include "ingest/types/forms.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

/* What the kernels leave open about a number's traits. */
enum {
    LARGE = 64,                /* digits alone, beyond 2⁵³ */
    INEXACT = SF_FORM_GROUPED, /* with LARGE */
    UNGROUPED_FRACTION = 64    /* with an exponent: not whole, if its mark separates thousands */
};

sf_cell_reader *sf_cell_reader_create(const sf_kernels *kernels)
{
    sf_cell_reader *reader = sf_alloc_aligned(1, sizeof *reader);
    reader->kernels = kernels;
    reader->powers = sf_powers_of_ten();
    return reader;
}

void sf_cell_reader_destroy(sf_cell_reader *reader)
{
    free(reader->copy.data);
    free(reader);
}

static inline const char *text_of(const sf_csv_cells *cells, size_t i)
{
    return cells->spans.text + cells->starts[i];
}

sf_csv_cell sf_cell_reader_get(sf_cell_reader *reader, size_t i)
{
    const size_t length = reader->cells.lengths[i];
    reader->copy.size = 0;
    sf_buffer_put(&reader->copy, text_of(&reader->cells, i), length + 1);
    reader->copy.data[length] = '\0';
    return (sf_csv_cell){reader->copy.data, !reader->cells.quoted[i]};
}

static bool has_short_integers(const sf_csv_column *column)
{
    return column->traits >> SF_CELL_NUMBER & 1 && !column->has_marks &&
           column->longest <= SF_SHORT_INTEGER;
}

static void read_decimals(sf_cell_reader *reader, char mark, bool skips_plain)
{
    const sf_decimals numbers = {reader->forms, reader->digits, reader->exponents, skips_plain};
    reader->kernels->read_decimals(reader->cells.spans, mark, numbers);
}

static inline bool is_whole(double size)
{
    return size <= 0x1p53 && size == (double)(int64_t)size;
}

static unsigned complete_exponent_form(const sf_cell_reader *reader, size_t i)
{
    const uint64_t digits = reader->digits[i];
    const int32_t exponent = reader->exponents[i];
    unsigned form = reader->forms[i] & ~(unsigned)SF_FORM_FRACTION;
    double size;
    if (!sf_round_decimal(digits, reader->powers[exponent], false, &size)) return 0;
    form |= is_whole(size) ? 0 : SF_FORM_FRACTION;
    if (!(form & SF_FORM_GROUPED)) return form;
    if (exponent + 3 > SF_HIGHEST_EXPONENT) return 0;
    if (!sf_round_decimal(digits, reader->powers[exponent + 3], false, &size)) return 0;
    return form | (is_whole(size) ? 0 : UNGROUPED_FRACTION);
}

static unsigned complete_integer_form(unsigned form, uint64_t digits)
{
    if (digits <= UINT64_C(1) << 53) return form;
    if (digits > INT64_MAX) return 0;
    return form | LARGE | ((uint64_t)(double)digits == digits ? 0 : INEXACT);
}

static void find_numbers(sf_cell_reader *reader, const sf_csv_column *column, char mark)
{
    uint8_t *forms = reader->forms;
    const size_t count = reader->cells.spans.count;
    if (has_short_integers(column)) {
        reader->kernels->read_integers(reader->cells.spans, forms, reader->integers);
        return;
    }
    read_decimals(reader, mark, true);
    for (size_t i = 0; i < count; i++) {
        const unsigned sort = forms[i] & (SF_FORM_NUMBER | SF_FORM_MARKED | SF_FORM_EXPONENT);
        if (sort & SF_FORM_EXPONENT)
            forms[i] = (uint8_t)complete_exponent_form(reader, i);
        else if (sort == SF_FORM_NUMBER)
            forms[i] = (uint8_t)complete_integer_form(forms[i], reader->digits[i]);
    }
}

static void find_dates(sf_cell_reader *reader)
{
    const sf_csv_cells *cells = &reader->cells;
    sf_last_day last = {0};
    for (size_t i = 0; i < cells->spans.count; i++) {
        double seconds;
        if (reader->forms[i]) continue;
        if (!sf_date_read_iso(text_of(cells, i), cells->lengths[i], &last, &seconds)) continue;
        reader->forms[i] = is_whole(fabs(seconds)) ? SF_FORM_DATE : SF_FORM_DATE_WITH_FRACTION;
    }
}

static inline bool is_digit(char byte)
{
    return (unsigned char)(byte - '0') < 10;
}

static inline bool is_letter(char byte)
{
    return (unsigned char)((byte | 0x20) - 'a') < 26;
}

/* `word` is in small letters. No branch depends on the text, whose slack is read instead. */
static inline bool equals_in_any_case(const char *text, size_t length, const char *word)
{
    bool equal = length == strlen(word);
    for (size_t i = 0; i < strlen(word); i++) equal &= (text[i] | 0x20) == word[i];
    return equal;
}

static inline bool is_boolean(const char *text, size_t length)
{
    const bool is_true = equals_in_any_case(text, length, "true");
    const bool is_false = equals_in_any_case(text, length, "false");
    return is_true | is_false;
}

static void find_booleans(sf_cell_reader *reader)
{
    const sf_csv_cells *cells = &reader->cells;
    for (size_t i = 0; i < cells->spans.count; i++) {
        const char *text = text_of(cells, i);
        if (is_boolean(text, cells->lengths[i]))
            reader->forms[i] = (uint8_t)(SF_FORM_BOOLEAN + sf_shape_of(text, cells->lengths[i]));
    }
}

#define LETTER(letter) (UINT32_C(1) << (letter) % 32)

/* Whether the first two letters may be those of a month, a boolean, inf, None, NA or null. */
static inline bool starts_like_value(const char *text)
{
    static const uint32_t second_letters[32] = {['a' % 32] = LETTER('p') | LETTER('u'),
                                                ['d' % 32] = LETTER('e'),
                                                ['f' % 32] = LETTER('a') | LETTER('e'),
                                                ['i' % 32] = LETTER('n'),
                                                ['j' % 32] = LETTER('a') | LETTER('u'),
                                                ['m' % 32] = LETTER('a'),
                                                ['n' % 32] = LETTER('a') | LETTER('o') |
                                                             LETTER('u') | LETTER('/'),
                                                ['o' % 32] = LETTER('c'),
                                                ['s' % 32] = LETTER('e'),
                                                ['t' % 32] = LETTER('r')};
    return second_letters[text[0] & 31] >> (text[1] & 31) & 1;
}

static bool may_be_value(const char *text, size_t length)
{
    if ((*text | 0x20) == 'n' && length <= strlen("null"))
        return !equals_in_any_case(text, length, "no");
    return is_boolean(text, length) || equals_in_any_case(text, length, "inf") ||
           equals_in_any_case(text, length, "infinity") ||
           (length > 3 && sf_date_starts_with_month(text));
}

/* Such as 9E, 3f2a9c or 12 Main Street; but not 1e5, 12 kg or 3 May 2020. */
static bool is_numbered_word(const char *text, size_t length)
{
    size_t i = 0;
    while (i < length && is_digit(text[i])) i++;
    const bool spaced = i < length && text[i] == ' ';
    i += spaced;
    if (i >= length || !is_letter(text[i])) return false;
    if (spaced && !memchr(text + i, ' ', length - i)) return false;
    if (i + 1 == length) return true;
    if (!spaced && (text[i] | 0x20) == 'e' && !is_letter(text[i + 1])) return false;
    return !sf_date_starts_with_month(text + i);
}

/* No value starts with these. Signs and currencies that are not ASCII start with 0xc2 or 0xe2. */
static inline bool starts_no_value(unsigned char byte)
{
    return (byte > 0xc2 && byte != 0xe2) || (byte < 0x80 && strchr("\"'[{/@_*", byte));
}

static inline bool is_surely_word(const char *text, size_t length)
{
    if (is_letter(*text)) return !starts_like_value(text) || !may_be_value(text, length);
    return is_digit(*text) ? is_numbered_word(text, length) : starts_no_value((unsigned char)*text);
}

static void find_words(sf_cell_reader *reader)
{
    const sf_csv_cells *cells = &reader->cells;
    const size_t count = cells->spans.count;
    for (size_t i = 0; i < count; i++) {
        const char *text = text_of(cells, i);
        const size_t length = cells->lengths[i];
        if (length && is_surely_word(text, length))
            reader->forms[i] = (uint8_t)(SF_FORM_WORD + sf_shape_of(text, length));
    }
}

static void find_only_word(sf_cell_reader *reader, const char *word)
{
    const sf_csv_cells *cells = &reader->cells;
    const size_t length = strlen(word);
    for (size_t i = 0; i < cells->spans.count; i++)
        if (cells->lengths[i] == length && memcmp(text_of(cells, i), word, length) == 0)
            reader->forms[i] = SF_FORM_ONLY_WORD;
}

static void find_empty_cells(const uint32_t *restrict lengths, size_t count,
                             uint8_t *restrict forms)
{
    for (size_t i = 0; i < count; i++) forms[i] |= lengths[i] ? 0 : SF_FORM_EMPTY;
}

/* The user's words for a missing value may look like anything. */
static void forget_added_words(sf_cell_reader *reader, const sf_missing *missing)
{
    const sf_csv_cells *cells = &reader->cells;
    for (size_t w = 0; w < missing->added.count; w++) {
        const char *word = missing->added.items[w];
        const size_t length = strlen(word);
        for (size_t i = 0; i < cells->spans.count; i++) {
            const char *text = text_of(cells, i);
            if (((cells->lengths[i] == length) & ((*text | 0x20) == (*word | 0x20))) &&
                strncasecmp(text, word, length) == 0)
                reader->forms[i] = 0;
        }
    }
}

void sf_forms_find(sf_cell_reader *reader, const sf_csv_column *column, char mark)
{
    const size_t count = reader->cells.spans.count;
    const unsigned known = column->traits & ((1U << SF_CELL_KINDS) - 1) & ~(1U << SF_CELL_MISSING);
    unsigned kinds = known ? known : UINT32_MAX;
    /* Where 1 and yes are booleans, 2 and yen have their forms, and are not. */
    if (sf_csv_column_must_be(column, SF_AS_BOOLEAN)) kinds = 1U << SF_CELL_BOOLEAN;

    memset(reader->forms, 0, count);
    if (kinds >> SF_CELL_NUMBER & 1) find_numbers(reader, column, mark);
    if (kinds >> SF_CELL_DATE & 1) find_dates(reader);
    if (kinds >> SF_CELL_BOOLEAN & 1) find_booleans(reader);
    if (kinds >> SF_CELL_WORD & 1) find_words(reader);
    if (column->only_word) find_only_word(reader, column->only_word);
    find_empty_cells(reader->cells.lengths, count, reader->forms);
    forget_added_words(reader, &column->missing);
}

static void convert_short_integers(sf_cell_reader *reader, sf_stored_type type, void *values)
{
    const sf_spans spans = reader->cells.spans;
    reader->kernels->read_integers(spans, reader->forms,
                                   type == SF_STORED_INT64 ? values : reader->integers);
    if (type == SF_STORED_INT64) return;
    for (size_t i = 0; i < spans.count; i++) ((double *)values)[i] = (double)reader->integers[i];
}

static inline bool round_cell(const sf_cell_reader *reader, size_t i, double *value)
{
    return sf_round_decimal(reader->digits[i], reader->powers[reader->exponents[i]],
                            reader->forms[i] & SF_FORM_NEGATIVE, value);
}

static void round_to_doubles(sf_cell_reader *reader, double *restrict values)
{
    const size_t count = reader->cells.spans.count;
    for (size_t i = 0; i < count; i++)
        if (reader->forms[i] && !round_cell(reader, i, &values[i])) reader->forms[i] = 0;
}

static void round_to_integers(sf_cell_reader *reader, int64_t *restrict values)
{
    for (size_t i = 0; i < reader->cells.spans.count; i++) {
        const unsigned form = reader->forms[i];
        const uint64_t digits = reader->digits[i];
        double value;
        if (!form) continue;
        if (!(form & (SF_FORM_MARKED | SF_FORM_EXPONENT)))
            values[i] = (int64_t)(form & SF_FORM_NEGATIVE ? 0 - digits : digits);
        else if (round_cell(reader, i, &value) && is_whole(fabs(value)))
            values[i] = (int64_t)value;
        else
            reader->forms[i] = 0;
    }
}

static inline void store(void *values, size_t i, sf_stored_type type, double value)
{
    switch (type) {
    case SF_STORED_INT64: ((int64_t *)values)[i] = (int64_t)value; break;
    case SF_STORED_BOOLEAN: ((int8_t *)values)[i] = (int8_t)value; break;
    default: ((double *)values)[i] = value;
    }
}

static void convert_dates(sf_cell_reader *reader, sf_stored_type type, void *values)
{
    const sf_csv_cells *cells = &reader->cells;
    sf_last_day last = {0};
    for (size_t i = 0; i < cells->spans.count; i++) {
        double seconds;
        const bool read = sf_date_read_iso(text_of(cells, i), cells->lengths[i], &last, &seconds);
        reader->forms[i] = read ? SF_FORM_DATE : 0;
        if (read) store(values, i, type, seconds);
    }
}

static void convert_booleans(sf_cell_reader *reader, sf_stored_type type, void *values)
{
    const sf_csv_cells *cells = &reader->cells;
    for (size_t i = 0; i < cells->spans.count; i++) {
        const char *text = text_of(cells, i);
        reader->forms[i] = is_boolean(text, cells->lengths[i]) ? SF_FORM_BOOLEAN : 0;
        store(values, i, type, (*text | 0x20) == 't');
    }
}

void sf_forms_convert(sf_cell_reader *reader, const sf_csv_column *column, char mark, void *values)
{
    const sf_stored_type type = column->stored.type;
    if (column->kind == SF_CELL_DATE) {
        convert_dates(reader, type, values);
    } else if (column->kind == SF_CELL_BOOLEAN) {
        convert_booleans(reader, type, values);
    } else if (has_short_integers(column)) {
        convert_short_integers(reader, type, values);
    } else {
        read_decimals(reader, mark, false);
        if (type == SF_STORED_INT64)
            round_to_integers(reader, values);
        else
            round_to_doubles(reader, values);
    }
    forget_added_words(reader, &column->missing);
}
