#include "rows/decode.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/unicode.h"
#include "table/columns/level_keys.h"

static const char *cell_at(const sf_decoding *decoding, size_t r)
{
    return decoding->rows + r * decoding->field->dataset->row_bytes + decoding->field->offset;
}

static bool is_masked(const sf_decoding *decoding, size_t r)
{
    const sf_field *field = decoding->field;
    return field->mask_offset != SF_NOT_FOUND &&
           decoding->rows[r * field->dataset->row_bytes + field->mask_offset];
}

static void blank(const sf_decoding *decoding, double marker, const sf_exact_markers *exact)
{
    const sf_storage storage = decoding->field->member->cell.storage;
    double *values = decoding->values;
    if (exact->count == 0 || !sf_storage_is_integer(storage)) {
        for (size_t r = 0; r < decoding->count; r++)
            values[r] = values[r] == marker ? NAN : values[r];
        return;
    }
    for (size_t r = 0; r < decoding->count; r++)
        if (values[r] == marker &&
            !sf_exact_markers_spare(exact, sf_cell_exact(storage, cell_at(decoding, r))))
            values[r] = NAN;
}

/* `packing` is null unless the markers are on values that it has unpacked. */
static void blank_all(const sf_decoding *decoding, const double *markers, size_t count,
                      const sf_exact_markers *exact, const sf_coding *packing)
{
    const sf_cell_type *cell = &decoding->field->member->cell;
    double last = NAN;
    for (size_t i = 0; i < count; i++) {
        double marker = sf_as_stored(markers[i], cell->epsilon);
        if (packing && sf_storage_is_integer(cell->storage))
            marker = sf_coding_as_unpacked(packing, marker);
        if (marker != last) blank(decoding, marker, exact);
        last = marker;
    }
}

static void blank_invalid(const sf_decoding *decoding, const sf_coding *coding)
{
    if (coding->lowest == -INFINITY && coding->highest == INFINITY) return;
    for (size_t r = 0; r < decoding->count; r++)
        if (decoding->values[r] < coding->lowest || decoding->values[r] > coding->highest)
            decoding->values[r] = NAN;
}

/* Whole seconds are split off as integers, so that the unit of a time cannot change its bits. */
static void count_seconds(const sf_decoding *decoding, int64_t ticks_per_second)
{
    for (size_t r = 0; ticks_per_second && r < decoding->count; r++) {
        const int64_t ticks =
            sf_cell_integer(decoding->field->member->cell.storage, cell_at(decoding, r));
        const int64_t seconds = ticks / ticks_per_second, rest = ticks % ticks_per_second;
        if (!isnan(decoding->values[r]))
            decoding->values[r] = (double)seconds + (double)rest / (double)ticks_per_second;
    }
}

static void unpack(const sf_decoding *decoding, const sf_coding *coding)
{
    if (coding->scale == 1 && coding->shift == 0) return;
    double *values = decoding->values;
    const sf_coding own = *coding; /* which the values cannot alias */
    for (size_t r = 0; r < decoding->count; r++) values[r] = sf_coding_unpack(&own, values[r]);
}

static void convert_times(const sf_decoding *decoding, sf_time_conversion conversion)
{
    for (size_t r = 0; conversion.divisor != 0 && r < decoding->count; r++)
        decoding->values[r] = sf_time_convert(&conversion, decoding->values[r]);
}

static double level_of_key(const sf_decoding *decoding, sf_word key, sf_error *error)
{
    const size_t level = decoding->learns ? sf_dictionary_add(decoding->levels, key)
                                          : sf_dictionary_find(decoding->levels, key);
    if (level == SF_NOT_FOUND) return SF_UNKNOWN_LEVEL;
    if (level >= SF_MAX_LEVELS)
        sf_fail(error, SF_INVALID,
                "the column has over %d levels; list it under [input] id or exclude",
                SF_MAX_LEVELS);
    return (double)level;
}

static double level_of_number(const sf_decoding *decoding, double value, sf_error *error)
{
    if (!decoding->levels) return SF_UNKNOWN_LEVEL;
    const size_t level = sf_dictionary_find(decoding->levels, sf_word_of(&value, sizeof value));
    if (level != SF_NOT_FOUND) return (double)level;
    const double key = sf_number_key(value, decoding->column->epsilon);
    return level_of_key(decoding, sf_word_of(&key, sizeof key), error);
}

static inline double level_of_text(const sf_decoding *decoding, sf_word word, sf_error *error)
{
    if (!decoding->levels) return SF_UNKNOWN_LEVEL;
    const size_t level = sf_dictionary_find(decoding->levels, word);
    if (level != SF_NOT_FOUND) return (double)level;
    char *key = sf_text_key(decoding->column, word.bytes, word.length);
    const double found = level_of_key(decoding, key ? sf_word_of_text(key) : word, error);
    free(key);
    return found;
}

static size_t number_levels(const sf_decoding *decoding, bool integer, sf_error *error)
{
    for (size_t r = 0; r < decoding->count; r++) {
        const double value = decoding->values[r] + 0.0; /* −0 and 0 are one level */
        if (isnan(value)) continue;
        if (integer && fabs(value) >= 0x1p53)
            sf_fail(error, SF_INVALID,
                    "levels this large cannot be told apart; store them as text");
        decoding->values[r] = level_of_number(decoding, value, error);
        if (error->status) return r;
    }
    return decoding->count;
}

/* The column's type is the field's own, or else the widest of its family. */
static size_t copy_numbers(const sf_decoding *decoding, uint64_t *hash, sf_error *error)
{
    const sf_storage from = decoding->field->member->cell.storage, to = decoding->column->storage;
    const size_t size = decoding->column->size;
    for (size_t r = 0; r < decoding->count; r++) {
        const int64_t integer =
            sf_storage_is_integer(from) ? sf_cell_integer(from, cell_at(decoding, r)) : 0;
        const bool lost = to == SF_FLOAT64
                              ? sf_storage_is_integer(from) && fabs(decoding->values[r]) >= 0x1p53
                              : to == SF_UINT64 && from != to && integer < 0;
        if (lost) {
            sf_fail(error, SF_INVALID,
                    "the partitions store this column in different types, and no type that suits "
                    "them all holds this value exactly; give the column one type");
            return r;
        }
        const float single = to == SF_FLOAT32 ? (float)decoding->values[r] : 0;
        const void *value = to == SF_FLOAT64   ? (const void *)&decoding->values[r]
                            : to == SF_FLOAT32 ? (const void *)&single
                            : to == from       ? (const void *)cell_at(decoding, r)
                                               : (const void *)&integer;
        memcpy(decoding->cells + r * size, value, size);
        uint64_t bits = 0;
        memcpy(&bits, value, size);
        if (decoding->row_keys) *hash += sf_mix(bits ^ decoding->row_keys[r]);
    }
    return decoding->count;
}

/* A group is one group in every type that stores it, as a level is. */
static void round_groups(const sf_decoding *decoding)
{
    const sf_column *column = decoding->column;
    if (!column->is_group || column->splits_as_in_format_1 ||
        sf_storage_is_integer(column->storage))
        return;
    for (size_t r = 0; r < decoding->count; r++)
        decoding->values[r] = sf_number_key(decoding->values[r], column->epsilon);
}

bool sf_decodes_as_stored(const sf_column *column, const sf_field *field)
{
    const sf_coding *coding = &field->member->coding;
    const bool has_markers = coding->fill_count > 0 || column->missing_number_count > 0 ||
                             coding->lowest != -INFINITY || coding->highest != INFINITY ||
                             field->mask_offset != SF_NOT_FOUND;
    return column->kind != SF_TEXT && !has_markers && !sf_coding_is_packed(coding) &&
           !column->is_copied && !column->is_group && !column->has_levels;
}

static size_t decode_numbers(const sf_decoding *decoding, const sf_kernels *kernels, uint64_t *hash,
                             sf_error *error)
{
    const sf_field *field = decoding->field;
    const sf_column *column = decoding->column;
    const sf_storage storage = field->member->cell.storage;
    const sf_coding *coding = &field->member->coding;
    blank_all(decoding, coding->fills, coding->fill_count, &coding->exact_fills, NULL);
    blank_invalid(decoding, coding);
    count_seconds(decoding, coding->ticks_per_second);
    const bool unpacks = !column->stays_packed || !coding->since_format_2;
    if (unpacks) unpack(decoding, coding);
    for (size_t r = 0; field->mask_offset != SF_NOT_FOUND && r < decoding->count; r++)
        if (is_masked(decoding, r)) decoding->values[r] = NAN;
    if (decoding->cells) {
        convert_times(decoding, coding->time);
        return copy_numbers(decoding, hash, error);
    }

    blank_all(decoding, column->missing_numbers, column->missing_number_count,
              &column->exact_missing, unpacks ? coding : NULL);
    convert_times(decoding, coding->time);
    if (decoding->row_keys)
        *hash = kernels->digest(decoding->values, decoding->row_keys, decoding->count);
    round_groups(decoding);
    if (!column->has_levels || decoding->texts) return decoding->count;
    return number_levels(decoding, sf_storage_is_integer(storage), error);
}

static bool is_listed(const sf_strings *list, const char *text, size_t length)
{
    for (size_t i = 0; i < list->count; i++)
        if (strncmp(list->items[i], text, length) == 0 && !list->items[i][length]) return true;
    return false;
}

static bool is_enum_fill(const sf_decoding *decoding, size_t r)
{
    const sf_coding *coding = &decoding->field->member->coding;
    const sf_storage storage = decoding->field->member->cell.storage;
    for (size_t i = 0; sf_storage_is_integer(storage) && i < coding->fill_count; i++)
        if ((double)sf_cell_integer(storage, cell_at(decoding, r)) == coding->fills[i]) return true;
    return false;
}

static bool is_missing_text(const sf_column *column, const char *text, size_t length)
{
    char *composed = column->composes_missing ? sf_unicode_recompose(text, length) : NULL;
    if (!composed) return is_listed(&column->missing_texts, text, length);
    const bool missing = is_listed(&column->missing_texts, composed, strlen(composed));
    free(composed);
    return missing;
}

static double group_number(sf_word word)
{
    char *composed = sf_unicode_recompose(word.bytes, word.length);
    const double number = sf_text_number(composed ? sf_word_of_text(composed) : word);
    free(composed);
    return number;
}

/* A key may have millions of texts, so none is sought here. */
static double list_key(const sf_decoding *decoding, sf_word word)
{
    char *key = sf_text_key(decoding->column, word.bytes, word.length);
    if (!key) return (double)sf_dictionary_append(decoding->texts, word);
    const size_t number = sf_dictionary_append(decoding->texts, sf_word_of_text(key));
    free(key);
    return (double)number;
}

/* A source's dictionary holds only keys, so a word that is found there is its own. */
static double text_number(const sf_decoding *decoding, sf_word word)
{
    const size_t known = sf_dictionary_find(decoding->texts, word);
    if (known != SF_NOT_FOUND) return (double)known;
    char *key = decoding->is_source ? sf_text_key(decoding->column, word.bytes, word.length) : NULL;
    const size_t number = sf_dictionary_add(decoding->texts, key ? sf_word_of_text(key) : word);
    free(key);
    return (double)number;
}

/* The digest is of the cell as it is stored, so that it does not change with what is made of it. */
static double decode_word(const sf_decoding *decoding, size_t r, sf_word word, uint64_t *digest,
                          sf_error *error)
{
    const sf_member *member = decoding->field->member;
    const sf_strings *names = &member->coding.stored_names;
    const sf_word stored =
        names->count
            ? sf_word_of_text(
                  names->items[sf_cell_integer(member->cell.storage, cell_at(decoding, r))])
            : word;
    *digest = stored.hash;
    if (decoding->column->is_group)
        return decoding->column->splits_as_in_format_1 ? sf_text_number(stored)
                                                       : group_number(word);
    if (decoding->column->is_key) return list_key(decoding, word);
    return decoding->texts ? text_number(decoding, word) : level_of_text(decoding, word, error);
}

/* Empty where the file marks it as missing. */
static const char *text_at(const sf_decoding *decoding, size_t r, size_t *length, sf_error *error)
{
    const sf_member *member = decoding->field->member;
    *length = 0;
    if (is_masked(decoding, r) || is_enum_fill(decoding, r)) return "";
    const char *text = sf_cell_text(&member->cell, cell_at(decoding, r), length);
    if (!text) {
        sf_fail(error, SF_INVALID, "the value is no member of its enum");
        return "";
    }
    if (is_listed(&member->coding.fill_texts, text, *length)) *length = 0;
    return text;
}

static size_t copy_texts(const sf_decoding *decoding, uint64_t *hash, sf_error *error)
{
    const size_t size = decoding->column->size;
    for (size_t r = 0; r < decoding->count; r++) {
        size_t length;
        const char *text = text_at(decoding, r, &length, error);
        if (error->status) return r;
        decoding->values[r] = (double)length;
        if (length <= size) memcpy(decoding->cells + r * size, text, length);
        if (decoding->row_keys)
            *hash += sf_mix(sf_word_of(text, length).hash ^ decoding->row_keys[r]);
    }
    return decoding->count;
}

/* NaN, with no digest, if it is missing. */
static double decode_text(const sf_decoding *decoding, size_t r, uint64_t *digest, sf_error *error)
{
    size_t length;
    const char *text = text_at(decoding, r, &length, error);
    if (length == 0 || is_missing_text(decoding->column, text, length)) return NAN;
    return decode_word(decoding, r, sf_word_of(text, length), digest, error);
}

/* The bytes that settle what a cell decodes to. */
static inline const char *memo_bytes(const sf_cell_type *type, const char *cell, size_t *length)
{
    if (type->storage == SF_VARIABLE_TEXT) {
        const char *text;
        memcpy(&text, cell, sizeof text);
        *length = text ? strlen(text) : 0;
        return text;
    }
    *length = type->size <= SF_MEMO_CELL_BYTES ? type->size : strnlen(cell, type->size);
    return cell;
}

/* `widest` is a constant that the cells do not exceed, so that most of their keys folds away; or 0.
 */
static inline __attribute__((always_inline)) size_t
recall_cells(const sf_decoding *decoding, size_t widest, size_t r, uint64_t *hash)
{
    const sf_cell_type type = decoding->field->member->cell;
    const sf_memo memo = *decoding->memo; /* which the values cannot alias */
    const size_t row_bytes = decoding->field->dataset->row_bytes;
    uint64_t sum = 0;
    for (const char *cell = cell_at(decoding, r); r < decoding->count; r++, cell += row_bytes) {
        size_t length = sf_min(type.size, widest);
        const char *bytes = widest ? cell : memo_bytes(&type, cell, &length);
        if (length > SF_MEMO_CELL_BYTES) break;
        const sf_memo_key key = sf_memo_key_of(bytes, length);
        const sf_memo_entry *entry = sf_memo_find(&memo, &key);
        if (!entry) break;
        decoding->values[r] = entry->value;
        if (decoding->row_keys && !isnan(entry->value))
            sum += sf_mix(entry->digest ^ decoding->row_keys[r]);
    }
    *hash += sum;
    return r;
}

/* Fills in what the memo knows of the rows from `r`, and returns the first that it does not. */
static size_t recall_texts(const sf_decoding *decoding, size_t r, uint64_t *hash)
{
    const sf_cell_type *type = &decoding->field->member->cell;
    const bool is_short = type->storage != SF_VARIABLE_TEXT && type->size <= sizeof(uint64_t);
    return is_short ? recall_cells(decoding, sizeof(uint64_t), r, hash)
                    : recall_cells(decoding, 0, r, hash);
}

static void memorise_text(const sf_decoding *decoding, size_t r, uint64_t digest)
{
    size_t length;
    const char *bytes = memo_bytes(&decoding->field->member->cell, cell_at(decoding, r), &length);
    if (length <= SF_MEMO_CELL_BYTES)
        sf_memo_add(decoding->memo, bytes, length, decoding->values[r], digest);
}

static size_t decode_texts(const sf_decoding *decoding, uint64_t *hash, sf_error *error)
{
    if (decoding->cells) return copy_texts(decoding, hash, error);
    const bool recalls = decoding->field->mask_offset == SF_NOT_FOUND &&
                         sf_memo_pays(decoding->memo, decoding->count);
    for (size_t r = 0; r < decoding->count; r++) {
        if (recalls && (r = recall_texts(decoding, r, hash)) == decoding->count) break;
        uint64_t digest = 0;
        decoding->values[r] = decode_text(decoding, r, &digest, error);
        if (error->status) return r;
        if (decoding->row_keys && !isnan(decoding->values[r]))
            *hash += sf_mix(digest ^ decoding->row_keys[r]);
        if (recalls) memorise_text(decoding, r, digest);
    }
    return decoding->count;
}

size_t sf_decode(const sf_decoding *decoding, const sf_kernels *kernels, uint64_t *hash,
                 sf_error *error)
{
    return decoding->column->kind == SF_TEXT ? decode_texts(decoding, hash, error)
                                             : decode_numbers(decoding, kernels, hash, error);
}

size_t sf_decode_levels(const sf_decoding *decoding, const double *remainders, sf_error *error)
{
    const sf_column *column = decoding->column;
    if (column->kind != SF_TEXT)
        return number_levels(decoding, remainders || sf_storage_is_integer(column->storage), error);
    for (size_t r = 0; r < decoding->count; r++) {
        if (isnan(decoding->values[r])) continue;
        const sf_word word = sf_dictionary_word(decoding->texts, (size_t)decoding->values[r]);
        decoding->values[r] = level_of_text(decoding, word, error);
        if (error->status) return r;
    }
    return decoding->count;
}
