/* Groups as results and checkpoints hold them: for each key, its value in every group. */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/unicode.h"
#include "groups/coder.h"
#include "groups/groups.h"

/* What a key of numbers holds. */
typedef struct {
    bool has_missing, has_remainders, has_fractions, fits_int64;
} number_survey;

static number_survey survey_numbers(const sf_key *key)
{
    number_survey found = {.fits_int64 = true};
    for (size_t code = 0; code < key->count; code++) {
        const sf_key_value value = sf_key_at(key, code);
        found.has_missing |= isnan(value.number);
        if (isnan(value.number)) continue;
        found.has_remainders |= value.remainder != 0;
        if (fabs(value.number) < 0x1p53)
            found.has_fractions |= value.number != (double)(int64_t)value.number;
        else
            found.fits_int64 &= sf_fits_int64(value.number, value.remainder);
    }
    return found;
}

/* In datasets of doubles or integers where one of those holds every value, and else as digits. */
static sf_record_kind form_of(sf_key_kind kind, number_survey found)
{
    const bool are_integers = !found.has_fractions && found.fits_int64;
    if (found.has_remainders) return are_integers ? SF_INTEGERS : SF_TEXTS;
    return kind <= SF_INTEGER_KEY && are_integers && !found.has_missing ? SF_INTEGERS : SF_DOUBLES;
}

static char *spell(sf_key_value value)
{
    if (value.text) return sf_text_copy(value.text);
    if (isnan(value.number)) return sf_text_copy("");
    if (fabs(value.number) < 0x1p53 || fabs(value.number) > 0x1p64)
        return sf_format_double(value.number);
    return sf_format("%.0Lf", (long double)value.number + value.remainder);
}

static int64_t integer_of(sf_key_value value)
{
    if (isnan(value.number)) return 0;
    if (value.remainder == 0) return (int64_t)value.number;
    return (int64_t)((long double)value.number + value.remainder);
}

/* Returns the kind that it has turned out to be. */
static sf_key_kind save_key(const sf_groups *groups, size_t k, const char *name, sf_record *group)
{
    const sf_key *key = &groups->keys[k];
    const bool is_text = key->kind == SF_TEXT_KEY;
    const number_survey found = is_text ? (number_survey){0} : survey_numbers(key);
    const sf_record_kind form = is_text ? SF_TEXTS : form_of(key->kind, found);
    sf_record *array =
        sf_record_array(sf_record_group(group, "keys"), name, form, 1, &groups->count);
    const sf_record *mask =
        form == SF_INTEGERS && found.has_missing
            ? sf_record_array(sf_record_group(group, "missing"), name, form, 1, &groups->count)
            : NULL;
    for (size_t g = 0; g < groups->count; g++) {
        const sf_key_value value = sf_groups_value(groups, g, k);
        if (form == SF_TEXTS) array->texts[g] = spell(value);
        if (form == SF_DOUBLES) array->doubles[g] = value.number;
        if (form == SF_INTEGERS) array->integers[g] = integer_of(value);
        if (mask) mask->integers[g] = isnan(value.number) != 0;
    }
    return key->kind == SF_INTEGER_KEY && found.has_fractions ? SF_FLOAT64_KEY : key->kind;
}

void sf_groups_save(const sf_groups *groups, const sf_column *columns, sf_record *group)
{
    const size_t *count = &groups->key_count;
    char **names = sf_record_array(group, "by", SF_TEXTS, 1, count)->texts;
    char **kinds = sf_record_array(group, "kinds", SF_TEXTS, 1, count)->texts;
    char **units = sf_record_array(group, "units", SF_TEXTS, 1, count)->texts;
    char **calendars = sf_record_array(group, "calendars", SF_TEXTS, 1, count)->texts;
    for (size_t k = 0; k < *count; k++) {
        char *const *facets = columns[k].meaning.facets;
        names[k] = sf_text_copy(columns[k].name);
        kinds[k] = sf_text_copy(sf_key_kind_name(save_key(groups, k, names[k], group)));
        units[k] = sf_text_copy(facets[SF_UNITS] ? facets[SF_UNITS] : "");
        calendars[k] = sf_text_copy(facets[SF_CALENDAR] ? facets[SF_CALENDAR] : "");
    }
    sf_record_put_integers(group, "rows", groups->rows, groups->count);
}

/* A key as a record holds it. */
typedef struct {
    sf_key_kind kind;
    const sf_record *array, *mask;
} stored_key;

static sf_key_value value_of_integer(long double exact)
{
    return (sf_key_value){NULL, (double)exact, (double)(exact - (double)exact)};
}

static sf_key_value stored_value(const stored_key *key, size_t g)
{
    const sf_record *array = key->array;
    if (key->kind == SF_TEXT_KEY) return (sf_key_value){.text = array->texts[g]};
    if (array->kind == SF_DOUBLES) return (sf_key_value){.number = array->doubles[g] + 0.0};
    if (array->kind == SF_INTEGERS && key->mask && key->mask->integers[g])
        return (sf_key_value){.number = NAN};
    if (array->kind == SF_INTEGERS) return value_of_integer(array->integers[g]);
    const double number = *array->texts[g] ? strtod(array->texts[g], NULL) : NAN;
    if (!(fabs(number) >= 0x1p53 && fabs(number) <= 0x1p64))
        return (sf_key_value){.number = number};
    return value_of_integer(rintl(strtold(array->texts[g], NULL)));
}

/* The values of the first key are in order already. */
static void load_first_key(const stored_key *stored, sf_groups *groups)
{
    sf_key *key = &groups->keys[0];
    *key = sf_key_create(stored->kind, groups->count);
    for (size_t g = 0; g < groups->count; g++) {
        const sf_key_value value = stored_value(stored, g);
        if (g == 0 || sf_key_value_compare(sf_key_at(key, key->count - 1), value) < 0)
            sf_key_append(key, value);
        groups->codes[g * groups->key_count] = (uint32_t)key->count - 1;
    }
}

static void load_later_key(const stored_key *stored, size_t k, sf_groups *groups)
{
    sf_key_coder coder = {.kind = stored->kind};
    uint32_t *column = groups->codes + k;
    for (size_t first = 0; first < groups->count; first += SF_MAX_TILE_ROWS) {
        double values[SF_MAX_TILE_ROWS], remainders[SF_MAX_TILE_ROWS];
        uint32_t codes[SF_MAX_TILE_ROWS];
        sf_dictionary texts = {0};
        const sf_key_cells cells = {sf_min(SF_MAX_TILE_ROWS, groups->count - first), values,
                                    remainders, &texts};
        for (size_t r = 0; r < cells.count; r++) {
            const sf_key_value value = stored_value(stored, first + r);
            values[r] = value.text ? (double)sf_dictionary_add(&texts, sf_word_of_text(value.text))
                                   : value.number;
            remainders[r] = value.remainder;
        }
        sf_key_coder_add(&coder, cells, codes);
        for (size_t r = 0; r < cells.count; r++) column[(first + r) * groups->key_count] = codes[r];
        sf_dictionary_clear(&texts);
    }
    uint32_t *sorted = sf_alloc(sf_key_coder_count(&coder), sizeof *sorted);
    groups->keys[k] = sf_key_coder_finish(&coder, sorted);
    for (size_t i = 0; i < groups->count * groups->key_count; i += groups->key_count)
        column[i] = sorted[column[i]];
    free(sorted);
}

static bool is_list(const sf_record *array, size_t count)
{
    return array && array->kind != SF_GROUP && array->kind != SF_BULK && array->count == count;
}

static sf_status load_key(const sf_record *group, const char *name, const char *kind_name, size_t k,
                          sf_groups *groups, sf_error *error)
{
    stored_key stored = {0, sf_record_find(sf_record_find(group, "keys"), name),
                         sf_record_find(sf_record_find(group, "missing"), name)};
    while (stored.kind < SF_KEY_KINDS && strcmp(sf_key_kind_name(stored.kind), kind_name) != 0)
        stored.kind++;
    if (stored.kind == SF_KEY_KINDS) return sf_record_reject("groups/kinds", error);
    const bool is_text = groups->keys[k].kind == SF_TEXT_KEY;
    if (is_text != (stored.kind == SF_TEXT_KEY))
        return sf_fail(error, SF_INVALID, "the key '%s' was %s in the job, but is %s in the input",
                       name, is_text ? "numeric" : "text", is_text ? "text" : "numeric");
    if (groups->count == 0) return SF_OK;
    if (!is_list(stored.array, groups->count) || (is_text && stored.array->kind != SF_TEXTS) ||
        (stored.mask && !is_list(stored.mask, groups->count)))
        return sf_record_reject("groups/keys", error);
    if (k == 0)
        load_first_key(&stored, groups);
    else
        load_later_key(&stored, k, groups);
    return SF_OK;
}

static bool are_sound(const sf_groups *groups)
{
    const size_t width = groups->key_count;
    int64_t total = 0;
    for (size_t g = 0; g < groups->count; g++) {
        if (groups->rows[g] < 1 || groups->rows[g] > SF_MAX_ROWS - total) return false;
        total += groups->rows[g];
        if (g == 0) continue;
        const uint32_t *codes = groups->codes + g * width, *before = codes - width;
        size_t k = 0;
        while (k + 1 < width && codes[k] == before[k]) k++;
        if (codes[k] <= before[k]) return false;
    }
    return true;
}

sf_status sf_groups_load(const sf_record *group, const sf_column *columns, size_t key_count,
                         sf_groups *groups, sf_error *error)
{
    *groups = sf_groups_create(columns, key_count);
    const sf_record *names = sf_record_get(group, "by", SF_TEXTS, key_count, error);
    const sf_record *kinds = sf_record_get(group, "kinds", SF_TEXTS, key_count, error);
    const sf_record *rows = sf_record_get(group, "rows", SF_INTEGERS, SF_ANY_COUNT, error);
    if (!names || !kinds || !rows || !key_count || rows->count > SF_MAX_GROUPS)
        return sf_record_reject("groups", error);
    groups->count = rows->count;
    groups->rows = sf_copy(rows->integers, rows->count, sizeof(int64_t));
    groups->codes = sf_alloc_dense(rows->count, key_count * sizeof(uint32_t));
    for (size_t k = 0; k < key_count; k++) {
        if (!sf_unicode_same(names->texts[k], columns[k].name))
            return sf_record_reject("groups/by", error);
        if (load_key(group, names->texts[k], kinds->texts[k], k, groups, error))
            return error->status;
    }
    return are_sound(groups) ? SF_OK : sf_record_reject("groups/keys", error);
}
