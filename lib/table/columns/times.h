/* Partitions may count a time from different origins, or in different steps. Such a column is read
 * in one set of units. Not collective; the caller holds the HDF5 lock. */
#ifndef SF_TABLE_COLUMNS_TIMES_H
#define SF_TABLE_COLUMNS_TIMES_H

#include "table/columns/schema.h"
#include "table/source/source.h"

/* Gives each stored column of times its units and calendar: those that it has in the saved schema
 * `earlier`, which may be null, or else those of this first partition. */
sf_status sf_times_choose_units(sf_schema *schema, const sf_source *source,
                                const sf_record *earlier, sf_error *error);

/* Makes the partition's columns give their times in the schema's units. A column in another
 * calendar stays as it is, and so comes to be refused. */
void sf_times_convert(const sf_schema *schema, sf_source *source);

/* As sf_time_conversion_between. */
bool sf_times_find_conversion(const sf_meaning *from, const sf_meaning *to,
                              sf_time_conversion *found);

/* The units and the calendar of a field that can be read. The caller clears them. */
sf_meaning sf_field_units(const sf_field *field);

#endif
