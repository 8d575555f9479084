#include "core/grid.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"

/* A longer cell sticks out, so that it does not widen every row. */
enum { WIDEST_COLUMN = 48 };

static char *format_printable(const char *format, va_list arguments)
{
    char *text = NULL;
    char *printable =
        sf_text_printable(sf_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text));
    free(text);
    return printable;
}

sf_text_grid sf_text_grid_create(size_t columns, size_t labels)
{
    return (sf_text_grid){.columns = columns, .labels = labels};
}

void sf_text_grid_add(sf_text_grid *grid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sf_strings_take(&grid->cells, format_printable(format, arguments));
    va_end(arguments);
}

void sf_text_grid_add_all(sf_text_grid *grid, const char *list)
{
    sf_strings items = sf_strings_split(list);
    sf_strings_extend(&grid->cells, &items);
    sf_strings_clear(&items);
}

bool sf_text_grid_aligns_left(const sf_text_grid *grid, size_t column)
{
    return column < grid->labels || (grid->ends_in_text && column + 1 == grid->columns);
}

static size_t character_count(const char *text)
{
    size_t count = 0;
    for (; *text; text++) count += (*text & 0xc0) != 0x80;
    return sf_min(count, WIDEST_COLUMN);
}

void sf_text_grid_print(sf_text_grid *grid)
{
    size_t *widths = sf_alloc(grid->columns, sizeof *widths);
    for (size_t i = 0; i < grid->cells.count; i++)
        widths[i % grid->columns] =
            sf_max(widths[i % grid->columns], character_count(grid->cells.items[i]));
    size_t spaces = 0; /* held back until some text follows them */
    for (size_t i = 0; i < grid->cells.count; i++) {
        const char *cell = grid->cells.items[i];
        const size_t column = i % grid->columns, padding = widths[column] - character_count(cell),
                     before = sf_text_grid_aligns_left(grid, column) ? 0 : padding;
        spaces += before;
        if (*cell) printf("%*s%s", (int)spaces, "", cell), spaces = 0;
        spaces += padding - before + 2;
        if (column + 1 == grid->columns) putchar('\n'), spaces = 0;
    }
    free(widths);
    sf_strings_clear(&grid->cells);
}

void sf_print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = format_printable(format, arguments);
    va_end(arguments);
    puts(line);
    free(line);
}
