/* Tables for people, on standard output. Cells are made printable. */
#ifndef SF_CORE_GRID_H
#define SF_CORE_GRID_H

#include "core/text.h"

typedef struct {
    size_t columns, labels; /* the first `labels` columns align left, and the others right */
    bool ends_in_text;      /* the last aligns left too */
    sf_strings cells;
} sf_text_grid;

sf_text_grid sf_text_grid_create(size_t columns, size_t labels);

/* Cells are added row by row. */
void sf_text_grid_add(sf_text_grid *grid, const char *format, ...) SF_PRINTF(2, 3);

/* One cell for each item of a comma-separated list. */
void sf_text_grid_add_all(sf_text_grid *grid, const char *list);

bool sf_text_grid_aligns_left(const sf_text_grid *grid, size_t column);

/* Also frees the cells. */
void sf_text_grid_print(sf_text_grid *grid);

/* One line of prose, made printable. */
void sf_print_line(const char *format, ...) SF_PRINTF(1, 2);

#endif
