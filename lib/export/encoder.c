#include "export/encoder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* XGBoost's number for the type of an array of int64. */
#define INT64_ARRAY "15"

/* Each byte of a name becomes a number, which in Jansson's values would take 40 times the room. */
static void put_item(sf_buffer *text, int64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%s%" PRId64, text->data[text->size - 1] == '[' ? "" : ",",
             number);
    sf_buffer_put_words(text, digits);
}

static bool are_integers(const sf_levels *levels, size_t feature)
{
    const size_t count = sf_levels_count(levels, feature);
    bool whole = count > 0 && !sf_levels_are_text(levels, feature);
    for (size_t level = 0; whole && level < count; level++)
        whole = sf_parse_integer(sf_levels_name(levels, feature, level), &(int64_t){0});
    return whole;
}

static void put_integers(sf_buffer *text, const sf_levels *levels, size_t feature)
{
    sf_buffer_put_words(text, "{\"type\":" INT64_ARRAY ",\"values\":[");
    for (size_t level = 0; level < sf_levels_count(levels, feature); level++) {
        int64_t value = 0;
        sf_parse_integer(sf_levels_name(levels, feature, level), &value);
        put_item(text, value);
    }
    sf_buffer_put_words(text, "]}");
}

/* As Arrow lays out strings. A feature without levels has no offsets at all. */
static void put_names(sf_buffer *text, const sf_levels *levels, size_t feature)
{
    const size_t count = sf_levels_count(levels, feature);
    size_t offset = 0;
    sf_buffer_put_words(text, count > 0 ? "{\"offsets\":[0" : "{\"offsets\":[");
    for (size_t level = 0; level < count; level++) {
        offset += strlen(sf_levels_name(levels, feature, level));
        put_item(text, (int64_t)offset);
    }
    sf_buffer_put_words(text, "],\"values\":[");
    for (size_t level = 0; level < count; level++)
        for (const char *byte = sf_levels_name(levels, feature, level); *byte; byte++)
            put_item(text, (int8_t)*byte);
    sf_buffer_put_words(text, "]}");
}

typedef struct {
    const char *name;
    size_t level;
} named_level;

/* XGBoost's order, in which bytes are signed and a name comes before those that it begins. */
static int compare_names(const void *a, const void *b)
{
    const char *x = ((const named_level *)a)->name, *y = ((const named_level *)b)->name;
    while (*x && *x == *y) x++, y++;
    return *x && *y ? (int8_t)*x - (int8_t)*y : (*x != 0) - (*y != 0);
}

/* The order in which XGBoost searches the levels. Integers are in it already. */
static void put_order(sf_buffer *text, const sf_levels *levels, size_t feature)
{
    const size_t count = sf_levels_count(levels, feature);
    named_level *order = sf_alloc(count, sizeof *order);
    for (size_t level = 0; level < count; level++)
        order[level] = (named_level){sf_levels_name(levels, feature, level), level};
    if (!are_integers(levels, feature)) qsort(order, count, sizeof *order, compare_names);
    for (size_t i = 0; i < count; i++) put_item(text, (int64_t)order[i].level);
    free(order);
}

void sf_encoder_write(const sf_levels *levels, sf_buffer *text)
{
    /* Without any levels, XGBoost lists no features either. */
    const size_t features = levels->starts[levels->feature_count] > 0 ? levels->feature_count : 0;
    sf_buffer_put_words(text, "{\"enc\":[");
    for (size_t f = 0; f < features; f++) {
        if (f > 0) sf_buffer_put_words(text, ",");
        if (are_integers(levels, f))
            put_integers(text, levels, f);
        else
            put_names(text, levels, f);
    }
    sf_buffer_put_words(text, "],\"feature_segments\":[");
    for (size_t f = 0; features > 0 && f <= features; f++) put_item(text, levels->starts[f]);
    sf_buffer_put_words(text, "],\"sorted_idx\":[");
    for (size_t f = 0; f < features; f++) put_order(text, levels, f);
    sf_buffer_put_words(text, "]}");
}
