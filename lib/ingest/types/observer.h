/* Gathers what decides a column's type from one piece of a table after another. What several
 * observers have seen adds up, in the order of the rows, to what one would have seen. */
#ifndef SF_INGEST_TYPES_OBSERVER_H
#define SF_INGEST_TYPES_OBSERVER_H

#include "ingest/types/forms.h"

/* The first cell with some traits. */
typedef struct {
    unsigned traits;
    uint64_t line;
    char text[61];
} sf_sighting;

typedef struct {
    /* Its counts are those of the present piece. Its traits include those of earlier pieces, which
     * need no examples again. */
    sf_csv_column column;
    sf_sighting *sightings;
    size_t sighting_count;
    char mark; /* that the forms of numbers are read with */
    uint8_t known_forms[UINT8_MAX + 1];
} sf_observer;

/* Takes the name and the user's choices from `column`, which must outlive the observer. */
void sf_observer_start(sf_observer *observer, const sf_csv_column *column);
void sf_observer_clear(sf_observer *observer);

void sf_observer_add_cell(sf_observer *observer, sf_csv_cell cell, const sf_notation *notation,
                          uint64_t line);

/* The reader's cells, which are on these lines. */
void sf_observer_add_cells(sf_observer *observer, sf_cell_reader *reader,
                           const sf_notation *notation, const uint64_t *lines);

/* Packs what the piece has shown, and is then ready for any later piece of the table. The piece's
 * line numbers were too low by `shift`. */
void sf_observer_report(sf_observer *observer, const char *file, uint64_t shift, sf_buffer *report);

/* Moves what a column has observed into a report, and adds a report on later rows to a column. */
void sf_csv_column_pack(sf_csv_column *column, sf_buffer *report);
void sf_csv_column_absorb(sf_csv_column *column, const char **report);

#endif
