/* Tidy tables as CSV, which pandas, R and spreadsheets read alike. */
#ifndef SF_SHOW_TIDY_CSV_H
#define SF_SHOW_TIDY_CSV_H

#include <stdio.h>

#include "runtime/team.h"
#include "show/tidy/table.h"

/* Not collective. Text that a spreadsheet would take for a formula gains a leading apostrophe, and
 * the log counts such cells. The errors of `stream` are for the caller to check. */
sf_status sf_csv_write(FILE *stream, const sf_tidy *table, sf_error *error);

/* Collective, and otherwise the same. Every rank has the table and spells a share of it. Only rank
 * 0 has a `stream`. */
sf_status sf_csv_write_together(const sf_team *team, FILE *stream, const sf_tidy *table,
                                sf_error *error);

#endif
