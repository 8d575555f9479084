/* From what a user lists to the paths of partitions. Not collective. */
#ifndef SF_TABLE_PATHS_H
#define SF_TABLE_PATHS_H

#include "core/text.h"

/* Expands files, globs and folders in the order given, each in natural order. A folder stands for
 * its files that are named as HDF5 files are. Globs and folders pass over `ignored`, which may be
 * null. An item that stands for no file is refused. */
sf_status sf_paths_expand(const sf_strings *items, const char *ignored, sf_strings *paths,
                          sf_error *error);

/* Adds the location of each path that has none yet: the absolute path, with no links in it. That
 * takes a call to the file system for each folder on the way. */
void sf_paths_locate(const sf_strings *paths, sf_strings *locations);

/* Refuses a list that names one file twice from `first` on, as its rows would count twice. */
sf_status sf_paths_check_distinct(const sf_strings *paths, const sf_strings *locations,
                                  size_t first, sf_error *error);

#endif
