/* Writing HTML. Only sf_page_text and sf_page_label may be given words from the data. */
#ifndef SF_REPORT_PAGE_H
#define SF_REPORT_PAGE_H

#include <stdio.h>

#include "core/grid.h"

/* The first bytes of every report. */
extern const char sf_page_opening[];

/* From the opening up to the start of the body. */
void sf_page_begin(FILE *page, const char *title);

/* Made printable, and escaped. */
void sf_page_text(FILE *page, const char *format, ...) SF_PRINTF(2, 3);

/* The same, less its middle if it is wider than `most` Latin letters. */
void sf_page_label(FILE *page, const char *text, size_t most);

/* Opens a figure under a heading; `sf_page_figure_end` closes it with a caption. */
void sf_page_figure(FILE *page, const char *format, ...) SF_PRINTF(2, 3);
void sf_page_figure_end(FILE *page, const char *format, ...) SF_PRINTF(2, 3);

/* The first row is the names. Frees the cells. */
void sf_page_table(FILE *page, sf_text_grid *grid);

#endif
