/* JSON is printed as it is made, so that a wide matrix is never held whole. */
#include "show/show.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* JSON holds UTF-8 only; other bytes are spelled out. */
static void print_text(const char *text)
{
    json_t *value = json_string(text);
    if (!value) {
        char *printable = sf_text_printable(text);
        value = sf_allocated(json_string(printable));
        free(printable);
    }
    json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
}

static void print_element(const sf_record *array, size_t i)
{
    if (array->kind == SF_TEXTS) {
        print_text(array->texts[i]);
    } else if (array->kind == SF_INTEGERS) {
        printf("%" PRId64, array->integers[i]);
    } else if (isfinite(array->doubles[i])) {
        char *text = sf_format_double(array->doubles[i]);
        printf("%s%s", text, strpbrk(text, ".e") ? "" : ".0");
        free(text);
    } else {
        fputs("null", stdout);
    }
}

static void start_item(size_t index, int depth)
{
    printf("%s\n%*s", index ? "," : "", 2 * depth, "");
}

/* The last axis stays on one line. */
static void print_array(const sf_record *array, size_t axis, size_t *next, int depth)
{
    const size_t rank = sf_min(array->rank, SF_MAX_RANK);
    if (axis >= rank) {
        print_element(array, (*next)++);
        return;
    }
    putchar('[');
    for (size_t i = 0; i < array->shape[axis]; i++) {
        if (axis + 1 < rank)
            start_item(i, depth + 1);
        else if (i > 0)
            fputs(", ", stdout);
        print_array(array, axis + 1, next, depth + 1);
    }
    putchar(']');
}

static void print_bulk(const sf_record *array, int depth, sf_error *error)
{
    putchar('[');
    for (size_t first = 0; !error->status && first < array->shape[0];) {
        const size_t step = sf_bulk_step(array, first);
        sf_record *piece = sf_record_rows(array, first, step, error);
        for (size_t row = 0, next = 0; !error->status && row < step; row++) {
            start_item(first + row, depth + 1);
            print_array(piece, 1, &next, depth + 1);
        }
        sf_record_destroy(piece);
        first += step;
    }
    putchar(']');
}

static void print_record(const sf_record *record, int depth, sf_error *error)
{
    if (record->kind == SF_BULK) {
        print_bulk(record, depth, error);
    } else if (record->kind != SF_GROUP) {
        print_array(record, 0, &(size_t){0}, depth);
    } else {
        putchar('{');
        for (size_t i = 0; i < record->count; i++) {
            start_item(i, depth + 1);
            print_text(record->members[i]->name);
            fputs(": ", stdout);
            print_record(record->members[i], depth + 1, error);
        }
        start_item(0, depth);
        putchar('}');
    }
}

sf_status sf_show_json(sf_record *const *results, char *const *paths, size_t count, sf_error *error)
{
    if (count > 1) putchar('[');
    for (size_t i = 0; !error->status && i < count; i++) {
        if (count > 1) start_item(i, 1);
        sf_record_put_text(results[i], "file", paths[i]);
        print_record(results[i], count > 1, error);
        sf_error_locate(error, "%s", paths[i]);
    }
    puts(count > 1 ? "\n]" : "");
    return error->status;
}
