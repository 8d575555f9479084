/* Tidy tables as CSV, which pandas, R and spreadsheets read alike. Nothing here is collective. */
#ifndef SF_SHOW_TIDY_CSV_H
#define SF_SHOW_TIDY_CSV_H

#include <stdio.h>

#include "show/tidy/table.h"

/* Text that a spreadsheet would take for a formula gains a leading apostrophe, and the log counts
 * such cells. The errors of `stream` are for the caller to check. */
sf_status sf_csv_write(FILE *stream, const sf_tidy *table, sf_error *error);

#endif
