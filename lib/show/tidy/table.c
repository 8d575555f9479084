#include "show/tidy/table.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/decimal.h"
#include "core/memory.h"
#include "table/columns/level_keys.h"
#include "table/columns/units.h"
#include "table/write/stored.h"

enum { STEP_CELLS = 1 << 20 };

/* The rows of a bulk array that are in memory. */
struct sf_tidy_window {
    sf_record *rows;
    size_t first_element;
    size_t users; /* neighbouring columns of one array share it */
};

static sf_strided with_window(sf_strided source, const sf_strided *before)
{
    if (!source.array || source.array->kind != SF_BULK) return source;
    const bool shares = before && before->array == source.array;
    source.window = shares ? before->window : sf_alloc(1, sizeof *source.window);
    source.window->users++;
    return source;
}

static void leave(struct sf_tidy_window *window)
{
    if (window && --window->users == 0) free(window);
}

static void release(struct sf_tidy_window *window)
{
    if (!window) return;
    sf_record_destroy(window->rows);
    window->rows = NULL;
}

void sf_tidy_release_column(const sf_tidy_column *column)
{
    release(column->values.window);
    release(column->intercepts.window);
}

sf_tidy sf_tidy_create(void)
{
    return (sf_tidy){.scratch = sf_record_create()};
}

void sf_tidy_clear(sf_tidy *table)
{
    for (size_t c = 0; c < table->column_count; c++) {
        free(table->columns[c].name);
        free(table->columns[c].measure);
        sf_tidy_release_column(&table->columns[c]);
        leave(table->columns[c].values.window);
        leave(table->columns[c].intercepts.window);
    }
    free(table->columns);
    sf_record_destroy(table->scratch);
    sf_dictionary_clear(&table->names);
    *table = (sf_tidy){0};
}

size_t sf_tidy_add_axis(sf_tidy *table, size_t extent)
{
    assert(table->axis_count < SF_MAX_TIDY_AXES);
    table->extents.at[table->axis_count] = extent;
    return table->axis_count++;
}

sf_tidy_column *sf_tidy_add(sf_tidy *table, const char *name, sf_strided values)
{
    table->columns = sf_grow(table->columns, table->column_count, sizeof *table->columns);
    sf_tidy_column *column = &table->columns[table->column_count++];
    *column = (sf_tidy_column){
        .name = sf_dictionary_add_unique(&table->names, name),
        .measure = sf_text_copy(name),
        .values = with_window(values, table->column_count > 1 ? &column[-1].values : NULL)};
    return column;
}

void sf_tidy_set_units(sf_tidy_column *column, const char *units, const char *calendar)
{
    column->units = units;
    column->calendar = calendar;
    column->time = sf_time_scale_of(units, *calendar ? calendar : NULL);
}

void sf_tidy_add_intercepts(sf_tidy *table, sf_strided intercepts)
{
    table->columns[table->column_count - 1].intercepts = with_window(intercepts, NULL);
}

sf_tidy_column *sf_tidy_add_labels(sf_tidy *table, const char *name, size_t axis,
                                   const sf_record *labels, size_t offset)
{
    sf_strided values = {.array = labels, .offset = offset};
    values.strides.at[axis] = 1;
    sf_tidy_column *column = sf_tidy_add(table, name, values);
    column->is_label = true;
    return column;
}

sf_record *sf_tidy_scratch(sf_tidy *table, sf_record_kind kind, size_t count)
{
    char *name = sf_format("%zu", table->scratch->count);
    sf_record *array = sf_record_array(table->scratch, name, kind, 1, &count);
    free(name);
    return array;
}

sf_strided sf_strided_along(const sf_record *array, unsigned axes, const sf_places *extents)
{
    sf_strided found = {0};
    size_t size = 1;
    for (size_t axis = SF_MAX_TIDY_AXES; axis-- > 0;) {
        if (!(axes >> axis & 1)) continue;
        found.strides.at[axis] = size;
        if (__builtin_mul_overflow(size, extents->at[axis], &size)) return found;
    }
    if (array && array->kind != SF_GROUP && array->count == size) found.array = array;
    return found;
}

const sf_tidy_column *sf_tidy_find(const sf_tidy *table, const char *name)
{
    for (size_t c = 0; c < table->column_count; c++)
        if (!table->columns[c].is_label && strcmp(table->columns[c].measure, name) == 0)
            return &table->columns[c];
    return NULL;
}

bool sf_tidy_varies(const sf_tidy *table, const sf_tidy_column *column, size_t axis)
{
    return column->values.strides.at[axis] > 0 ||
           (column->intercepts.array && axis + 1 == table->axis_count);
}

const sf_tidy_column *sf_tidy_labels_of(const sf_tidy *table, size_t axis)
{
    for (size_t c = 0; c < table->column_count; c++)
        if (table->columns[c].is_label && sf_tidy_varies(table, &table->columns[c], axis))
            return &table->columns[c];
    return NULL;
}

size_t sf_tidy_rows(const sf_tidy *table)
{
    size_t rows = 1;
    for (size_t axis = 0; axis < table->axis_count; axis++) rows *= table->extents.at[axis];
    return rows;
}

sf_places sf_tidy_places(const sf_tidy *table, size_t row)
{
    sf_places places = {{0}};
    for (size_t axis = table->axis_count; axis-- > 0;) {
        places.at[axis] = row % table->extents.at[axis];
        row /= table->extents.at[axis];
    }
    return places;
}

/* An array that does not run along the first axis comes whole. */
static void fetch(const sf_strided *source, size_t first, size_t count, sf_error *error)
{
    struct sf_tidy_window *window = source->window;
    if (!window || error->status || source->array->count == 0) return;
    const size_t total = source->array->count, width = total / source->array->shape[0],
                 stride = source->strides.at[0], begin = first * stride,
                 end = stride ? (first + count) * stride : total;
    if (window->rows && begin >= window->first_element &&
        end <= window->first_element + window->rows->count)
        return;
    sf_record_destroy(window->rows);
    window->first_element = begin / width * width;
    window->rows = sf_record_rows(source->array, begin / width,
                                  (end + width - 1) / width - begin / width, error);
}

sf_status sf_tidy_fetch_column(const sf_tidy_column *column, size_t first, size_t count,
                               sf_error *error)
{
    fetch(&column->values, first, count, error);
    fetch(&column->intercepts, first, count, error);
    return error->status;
}

sf_status sf_tidy_fetch(const sf_tidy *table, size_t first, size_t count, sf_error *error)
{
    for (size_t c = 0; c < table->column_count; c++)
        sf_tidy_fetch_column(&table->columns[c], first, count, error);
    return error->status;
}

size_t sf_tidy_step(const sf_tidy *table)
{
    size_t cells = sf_max(table->column_count, 1);
    for (size_t axis = 1; axis < table->axis_count; axis++) cells *= table->extents.at[axis];
    return STEP_CELLS / sf_max(cells, 1) + 1;
}

static sf_tidy_cell cell_of(const sf_tidy_column *column, const sf_strided *source, size_t i)
{
    static const sf_tidy_cell none = {SF_DOUBLES, .number = NAN};
    if (!source->array) return (sf_tidy_cell){SF_INTEGERS, .integer = (int64_t)i};
    if (column->missing && column->missing->integers[i]) return none;
    const sf_record *array = source->window ? source->window->rows : source->array;
    if (source->window) i -= source->window->first_element;
    if (!array || i >= array->count) return none;
    if (array->kind == SF_TEXTS) return (sf_tidy_cell){SF_TEXTS, .text = array->texts[i]};
    if (array->kind == SF_DOUBLES) return (sf_tidy_cell){SF_DOUBLES, .number = array->doubles[i]};
    if (column->has_fill && array->integers[i] == SF_INTEGER_FILL) return none;
    if ((uint64_t)array->integers[i] < column->words.count)
        return (sf_tidy_cell){SF_TEXTS, .text = column->words.items[array->integers[i]]};
    return (sf_tidy_cell){SF_INTEGERS, .integer = array->integers[i]};
}

sf_tidy_cell sf_tidy_cell_at(const sf_tidy *table, const sf_tidy_column *column,
                             const sf_places *places)
{
    const size_t last = table->axis_count - 1;
    const bool has_intercepts = column->intercepts.array;
    const bool is_intercept = has_intercepts && places->at[last] == 0;
    const sf_strided *source = is_intercept ? &column->intercepts : &column->values;
    size_t element = source->offset;
    for (size_t axis = 0; axis < table->axis_count; axis++)
        element += places->at[axis] * source->strides.at[axis];
    if (has_intercepts) element -= source->strides.at[last];
    return cell_of(column, source, element);
}

double sf_tidy_number(const sf_tidy *table, const sf_tidy_column *column, const sf_places *places)
{
    if (!column) return NAN;
    const sf_tidy_cell cell = sf_tidy_cell_at(table, column, places);
    return cell.kind == SF_DOUBLES ? cell.number
           : cell.kind == SF_TEXTS ? NAN
                                   : (double)cell.integer;
}

/* To the microsecond. Returns 0 for what has no date. */
static size_t spell_date(const sf_time_scale *scale, long double time, char *text)
{
    if (!scale->seconds || scale->calendar == SF_UNKNOWN_CALENDAR) return 0;
    const long double seconds = time * scale->seconds / scale->ticks + scale->origin_seconds;
    if (!(fabsl(seconds) < 0x1p40L)) return 0;
    const int64_t million = 1000000, micros = llrintl(seconds * million),
                  days = sf_floor_divide(micros, SF_DAY_SECONDS * million),
                  rest = micros - days * SF_DAY_SECONDS * million;
    const sf_date date = sf_date_of(scale->calendar, scale->origin_day + days);
    const int second = (int)(rest / million);
    const int length = snprintf(text, SF_SPELLING_BYTES, "%04d-%02d-%02d %02d:%02d:%02d.%06d",
                                (int)date.year, (int)date.month, (int)date.day, second / 3600,
                                second / 60 % 60, second % 60, (int)(rest % million));
    return (size_t)length - (rest % million ? 0 : strlen(".000000"));
}

size_t sf_tidy_spell(const sf_tidy_column *column, sf_tidy_cell cell, char text[SF_SPELLING_BYTES])
{
    const bool is_whole = cell.kind == SF_INTEGERS;
    const size_t length =
        spell_date(&column->time, is_whole ? (long double)cell.integer : cell.number, text);
    if (length) return length;
    if (is_whole) return sf_decimal_of_integer(cell.integer, text);
    if (isnan(cell.number)) return 0;
    return sf_decimal_of_double(
        column->is_float32 ? sf_shortest_number(cell.number, FLT_EPSILON) : cell.number, text);
}

char *sf_tidy_label(const sf_tidy *table, const sf_tidy_column *column, const sf_places *places)
{
    const sf_tidy_cell cell = sf_tidy_cell_at(table, column, places);
    if (column->label_digits) return sf_format("%.*g", column->label_digits, cell.number);
    char number[SF_SPELLING_BYTES] = "";
    if (cell.kind != SF_TEXTS) number[sf_tidy_spell(column, cell, number)] = '\0';
    char *midnight = strstr(number, " 00:00:00");
    if (midnight && !strchr(midnight, '.')) *midnight = '\0';
    const char *text = cell.kind == SF_TEXTS ? cell.text : number;
    return sf_text_copy(*text ? text : "(missing)");
}
