/* Whether a numeric target stands for two classes, for a starter job. Not collective. */
#ifndef SF_JOB_SETTINGS_CLASSES_H
#define SF_JOB_SETTINGS_CLASSES_H

#include "table/table.h"

/* Whether the table has one numeric target that holds both 0 and 1, and nothing else. Of a large
 * table it reads some millions of rows, spread evenly. */
bool sf_target_is_binary(sf_table *table);

#endif
