#include "histograms/definition.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "rows/expression/tokens.h"

/* Within these, the exponential function reaches every edge. */
static const double least_log_edge = 1e-300, greatest_log_edge = 1e300;

static const char *const forms[] = {[SF_REGULAR_AXIS] = "regular(COLUMN, BINS, LOW, HIGH)",
                                    [SF_LOG_AXIS] = "log(COLUMN, BINS, LOW, HIGH)",
                                    [SF_EDGES_AXIS] = "edges(COLUMN, EDGE, EDGE, ...)",
                                    [SF_LEVELS_AXIS] = "levels(COLUMN)"};

typedef struct {
    const char *text;
    const sf_token *next;
    sf_error *error;
} parser;

/* The numbers after an axis's column. */
typedef struct {
    double *items;
    size_t count;
    size_t place; /* of the axis in the text */
} arguments;

static bool take(parser *self, sf_token_kind kind)
{
    const bool found = self->next->kind == kind;
    self->next += found;
    return found;
}

/* A job file puts a comma between the lines of a value, also after one that ends in a comma or an
 * opening bracket. */
static bool take_commas(parser *self)
{
    const sf_token *start = self->next;
    while (self->next->kind == SF_TOKEN_COMMA) self->next++;
    return self->next > start;
}

static sf_status take_kind(parser *self, sf_axis *axis)
{
    const sf_token *token = self->next;
    for (size_t kind = 0; token->kind == SF_TOKEN_NAME && sf_axis_kind_name(kind); kind++) {
        if (strcasecmp(token->text, sf_axis_kind_name(kind)) != 0) continue;
        axis->kind = (sf_axis_kind)kind;
        self->next++;
        if (take(self, SF_TOKEN_OPEN)) return SF_OK;
        break;
    }
    return sf_fail_at(self->error, self->text, token->place, "an axis is %s, %s, %s or %s",
                      forms[SF_REGULAR_AXIS], forms[SF_LOG_AXIS], forms[SF_EDGES_AXIS],
                      forms[SF_LEVELS_AXIS]);
}

static sf_status take_column(parser *self, sf_axis *axis)
{
    take_commas(self);
    const sf_token *token = self->next;
    if (!take(self, SF_TOKEN_NAME) ||
        (self->next->kind != SF_TOKEN_COMMA && self->next->kind != SF_TOKEN_CLOSE))
        return sf_fail_at(self->error, self->text, token->place,
                          "write %s with the name of a column, in `backticks` if need be; define "
                          "a formula under [columns] first",
                          forms[axis->kind]);
    axis->column = sf_text_copy(token->text);
    return SF_OK;
}

static sf_status take_number(parser *self, double *number)
{
    const bool is_negative = take(self, SF_TOKEN_MINUS);
    if (!is_negative) take(self, SF_TOKEN_PLUS);
    const sf_token *token = self->next;
    const bool is_infinite = token->kind == SF_TOKEN_NAME && strcasecmp(token->text, "inf") == 0;
    if (token->kind == SF_TOKEN_DATE)
        return sf_fail_at(self->error, self->text, token->place,
                          "an axis takes numbers, in the column's own units; for dates, define a "
                          "column under [columns] with year(), month() or bin()");
    if (!is_infinite && token->kind != SF_TOKEN_NUMBER)
        return sf_fail_at(self->error, self->text, token->place, "a number must stand here");
    const double size = is_infinite ? INFINITY : token->number.value;
    *number = is_negative ? 0 - size : size;
    self->next++;
    return SF_OK;
}

static sf_status take_arguments(parser *self, arguments *numbers)
{
    while (take_commas(self) && self->next->kind != SF_TOKEN_CLOSE) {
        numbers->items = sf_grow(numbers->items, numbers->count, sizeof *numbers->items);
        if (take_number(self, &numbers->items[numbers->count++])) return self->error->status;
    }
    if (take(self, SF_TOKEN_CLOSE)) return SF_OK;
    return sf_fail_at(self->error, self->text, self->next->place,
                      "a comma or a closing bracket must stand here");
}

static sf_status space_edges(const parser *self, const arguments *numbers, sf_axis *axis)
{
    const double bins = numbers->items[0], low = numbers->items[1], high = numbers->items[2];
    if (!(bins >= 1 && bins <= SF_MAX_AXIS_BINS) || bins != floor(bins))
        return sf_fail_at(self->error, self->text, numbers->place,
                          "in %s, BINS is a whole number from 1 to %d", forms[axis->kind],
                          SF_MAX_AXIS_BINS);
    if (!(low < high) || !isfinite(high - low))
        return sf_fail_at(self->error, self->text, numbers->place,
                          "in %s, LOW is below HIGH by a finite amount", forms[axis->kind]);
    if (axis->kind == SF_LOG_AXIS && (low < least_log_edge || high > greatest_log_edge))
        return sf_fail_at(self->error, self->text, numbers->place,
                          "in %s, LOW and HIGH are above 0: from %g to %g", forms[axis->kind],
                          least_log_edge, greatest_log_edge);
    sf_axis_space_edges(axis, (size_t)bins, low, high);
    return SF_OK;
}

static sf_status check_edges(const parser *self, size_t place, const sf_axis *axis)
{
    for (size_t i = 0; i < axis->bins; i++) {
        if (axis->edges[i] < axis->edges[i + 1]) continue;
        if (axis->kind != SF_EDGES_AXIS)
            return sf_fail_at(self->error, self->text, place,
                              "the bins are too narrow for float64 to tell their edges apart; take "
                              "fewer, or subtract an origin from the column under [columns]");
        return sf_fail_at(self->error, self->text, place,
                          "the edges must rise, but %.16g follows %.16g", axis->edges[i + 1],
                          axis->edges[i]);
    }
    return SF_OK;
}

static sf_status set_edges(const parser *self, const arguments *numbers, sf_axis *axis)
{
    if (axis->kind == SF_LEVELS_AXIS && numbers->count == 0) return SF_OK;
    const bool is_spaced = axis->kind == SF_REGULAR_AXIS || axis->kind == SF_LOG_AXIS;
    if (is_spaced && numbers->count == 3) {
        if (space_edges(self, numbers, axis)) return self->error->status;
    } else if (axis->kind == SF_EDGES_AXIS && numbers->count >= 2) {
        axis->bins = numbers->count - 1;
        axis->edges = sf_copy(numbers->items, numbers->count, sizeof *numbers->items);
    } else {
        return sf_fail_at(self->error, self->text, numbers->place, "write this axis as %s",
                          forms[axis->kind]);
    }
    return check_edges(self, numbers->place, axis);
}

static sf_status take_axis(parser *self, sf_axis *axis)
{
    arguments numbers = {.place = self->next->place};
    take_kind(self, axis);
    if (!self->error->status) take_column(self, axis);
    if (!self->error->status) take_arguments(self, &numbers);
    if (!self->error->status) set_edges(self, &numbers, axis);
    free(numbers.items);
    return self->error->status;
}

static sf_status take_axes(parser *self, sf_histogram_definition *definition)
{
    do {
        if (definition->axis_count == SF_MAX_HISTOGRAM_AXES)
            return sf_fail_at(self->error, self->text, self->next->place,
                              "a histogram has at most %d axes", SF_MAX_HISTOGRAM_AXES);
        if (take_axis(self, &definition->axes[definition->axis_count++])) break;
        if (!take_commas(self) && self->next->kind != SF_TOKEN_END)
            return sf_fail_at(self->error, self->text, self->next->place,
                              "put a comma between two axes");
    } while (self->next->kind != SF_TOKEN_END);
    return self->error->status;
}

/* It names a group in the results, and is the key of a setting. */
static bool is_name(const char *name)
{
    enum { LONGEST = 200 };
    char *printable = sf_text_printable(name);
    const bool is_printable = strcmp(printable, name) == 0;
    free(printable);
    return is_printable && *name && *name != '.' && !strpbrk(name, "/=") && strlen(name) <= LONGEST;
}

sf_status sf_histogram_definition_parse(const char *name, const char *text,
                                        sf_histogram_definition *definition, sf_error *error)
{
    *definition = (sf_histogram_definition){.name = sf_text_copy(name)};
    if (!is_name(name))
        return sf_fail(error, SF_INVALID,
                       "a histogram needs a short name, without / or = inside it or a full stop "
                       "at its start");
    sf_token *tokens = sf_tokens_read(text, error);
    if (tokens) take_axes(&(parser){text, tokens, error}, definition);
    sf_tokens_destroy(tokens);
    return error->status;
}

void sf_histogram_definition_clear(sf_histogram_definition *definition)
{
    for (size_t a = 0; a < definition->axis_count; a++) {
        free(definition->axes[a].column);
        free(definition->axes[a].edges);
    }
    free(definition->name);
    *definition = (sf_histogram_definition){0};
}

/* Frees `words`. */
static void append(sf_buffer *text, const char *before, char *words)
{
    sf_buffer_put_words(text, before);
    sf_buffer_put_words(text, words);
    free(words);
}

static void spell_axis(sf_buffer *text, const sf_axis *axis)
{
    sf_buffer_put_words(text, sf_axis_kind_name(axis->kind));
    append(text, "(", sf_quote_name(axis->column));
    const bool is_spaced = axis->kind == SF_REGULAR_AXIS || axis->kind == SF_LOG_AXIS;
    if (is_spaced) append(text, ", ", sf_format("%zu", axis->bins));
    for (size_t i = 0; axis->edges && i <= axis->bins; i += is_spaced ? axis->bins : 1)
        append(text, ", ", sf_format_double(axis->edges[i]));
    sf_buffer_put_words(text, ")");
}

char *sf_histogram_definition_spell(const sf_histogram_definition *definition)
{
    sf_buffer text = {0};
    for (size_t a = 0; a < definition->axis_count; a++) {
        if (a > 0) sf_buffer_put_words(&text, ", ");
        spell_axis(&text, &definition->axes[a]);
    }
    sf_buffer_put_text(&text, "");
    return text.data;
}
