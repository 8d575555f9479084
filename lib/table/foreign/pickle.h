/* Python's pickles as inert data, for the names and text that pandas stores in them. Nothing is
 * imported or called. NumPy's scalars become plain values. */
#ifndef SF_TABLE_FOREIGN_PICKLE_H
#define SF_TABLE_FOREIGN_PICKLE_H

#include "table/foreign/python.h"

typedef struct {
    const sf_python *value; /* null if the pickle is damaged, or uses what is not known here */
    sf_python *newest;
} sf_pickle;

/* Protocols 0 to 5. Time and memory are proportional to `size`. Values may hold themselves. */
sf_pickle sf_pickle_read(const char *bytes, size_t size);
void sf_pickle_clear(sf_pickle *pickle);

#endif
