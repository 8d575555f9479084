/* When two cells are one level: texts that are equal once composed, and numbers that are equal in
 * the coarsest type that stores the column. A dictionary of levels holds such keys. Not collective.
 */
#ifndef SF_TABLE_COLUMNS_LEVEL_KEYS_H
#define SF_TABLE_COLUMNS_LEVEL_KEYS_H

#include "table/columns/schema.h"

/* The units of categories that are durations. */
#define SF_DURATION_LEVEL_UNITS "durations"

/* `epsilon` is the precision of that type. Whole numbers of more digits than it keeps are their
 * own keys, so that neighbouring codes in a partition of integers stay apart. A number that misses
 * a short decimal only by rounding, as 7 × 0.1 does, has the key of that decimal. */
double sf_number_key(double value, double epsilon);

/* For a column whose partitions differ in their precision. */
void sf_log_mixed_levels(const sf_column *column);

/* The number of fewest digits that has this key: 0.1 for float32's 0.10000000149011612. */
double sf_shortest_number(double key, double epsilon);

/* A marker of missing values or its cells may have been float32 on their way, so that one holds
 * 1e20 and the other 100000002004087734272. Gives either for the other, or else the marker itself.
 */
double sf_marker_twin(double marker);

/* The key of a text for the caller to free, or null if it is the text itself. */
char *sf_text_key(const sf_column *column, const char *text, size_t length);

/* Such as 2020-01-31, or 2020-01-31 08:30:00.25, in UTC. The caller frees it. */
char *sf_date_name(int64_t ticks, int64_t ticks_per_second);

/* As pandas writes it: 2 days, or 0 days 08:30:00.25. The caller frees it. */
char *sf_duration_name(int64_t ticks, int64_t ticks_per_second);

/* The shortest text for the key of the fraction that `text` spells, or null. The caller frees it.
 */
char *sf_number_name(const char *text, double epsilon);

#endif
