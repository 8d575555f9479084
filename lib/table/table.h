/* Partitions as one table of numbered rows, cut into blocks and tiles.
 *
 * A block is the unit of work, of checkpoints and of order-free summation. A tile is the part of a
 * block that is in cache at one time. The sizes of both follow from the number of columns alone, so
 * files, ranks and threads cannot change the arithmetic. The rows of validation files come after
 * all others, from the start of a new block. */
#ifndef SF_TABLE_TABLE_H
#define SF_TABLE_TABLE_H

#include "core/ranges.h"
#include "runtime/team.h"
#include "table/columns/derivation.h"
#include "table/columns/schema.h"
#include "table/columns/selection.h"
#include "table/listing.h"

/* Global row and block numbers. Counts within a block or a rank are size_t. */
typedef int64_t sf_row;
typedef int64_t sf_block;

enum { SF_MAX_BLOCK_ROWS = 16384, SF_MAX_TILE_ROWS = 2048 };

typedef enum { SF_INPUT, SF_VALIDATION, SF_SECTION_COUNT } sf_section;

typedef struct {
    const char *path;
    sf_row first_row, row_count;
    sf_stamp stamp;
    sf_strings files; /* its own and those that its cells lie in; on the rank that examined it */
} sf_partition;

/* The rows that a partition has at one path. There are several only if the job's path is a glob. */
typedef struct {
    size_t partition;
    char *group;
    sf_row first_row, row_count;
    uint64_t stamp;
    sf_source *source; /* open while it has readers */
    size_t readers;
} sf_subtable;

/* What a job records of a partition. */
typedef struct {
    sf_row rows;
    sf_stamp stamp;
} sf_partition_facts;

typedef struct {
    const sf_selection *selection;
    sf_derivation *derivation; /* null unless the selection has expressions */
    sf_schema schema;
    sf_strings paths;
    sf_strings locations;      /* the paths made absolute; on rank 0, and not if it is recalled */
    sf_partition *partitions;  /* [paths.count] */
    size_t input_count;        /* the rest are validation files */
    sf_source_request request; /* for any subtable; the table owns its lists */
    sf_subtable *subtables;    /* in the order of their rows; a recalled table has none */
    size_t subtable_count;
    size_t block_rows, tile_rows;
    uint64_t window_bytes; /* that a reader keeps of the partition that needs the most */
    sf_range rows[SF_SECTION_COUNT], blocks[SF_SECTION_COUNT];
} sf_table;

/* Collective. Examines every partition, each on one rank, and reads no rows. `selection` must
 * outlive the table, and have no expressions; sf_rows_open takes any. */
sf_status sf_table_open(const sf_team *team, sf_table_files files, const sf_selection *selection,
                        sf_table **table, sf_error *error);

/* Collective. The same, with the `derivation` of the selection's expressions, which it takes over.
 */
sf_status sf_table_open_derived(const sf_team *team, sf_table_files files,
                                const sf_selection *selection, sf_derivation *derivation,
                                sf_table **table, sf_error *error);

/* Collective. Refuses a table of which a file has changed since it was examined. Rows that were
 * read before this succeeds are those of the files as they were then, and no mixture. */
sf_status sf_table_verify(const sf_team *team, const sf_table *table, sf_error *error);

/* The rest is not collective. */

/* A table that cannot be read, from what was recorded of it. Takes over the schema and the paths;
 * `facts` is [paths]. Close it whatever the outcome. */
sf_status sf_table_recall(sf_schema schema, sf_strings paths, const sf_partition_facts *facts,
                          sf_table **table, sf_error *error);

/* Accepts null. */
void sf_table_close(sf_table *table);

sf_range sf_table_block_rows(const sf_table *table, sf_block block);

/* The index of the subtable that holds a row. */
size_t sf_table_subtable_of(const sf_table *table, sf_row row);

/* "FILE", or "FILE, group PATH" for one that a glob matched. The caller frees it. */
char *sf_subtable_name(const sf_table *table, const sf_subtable *subtable);

/* Puts that before the recorded message. */
sf_status sf_subtable_blame(const sf_table *table, const sf_subtable *subtable, sf_error *error);

/* Puts "FILE, column 'NAME', row N" before the recorded message. */
sf_status sf_table_blame(const sf_table *table, size_t column, sf_row row, sf_error *error);

/* Opens a subtable for one more reader, and refuses it if it has changed since it was examined.
 * Threads may call these two at once. */
sf_status sf_table_acquire(sf_table *table, size_t index, sf_error *error);
void sf_table_release(sf_table *table, size_t index);

/* Steps of the opening of a table that has its paths. `facts` is [paths]. */
void sf_table_create_partitions(sf_table *table);
sf_status sf_table_number_rows(sf_table *table, const sf_partition_facts *facts, sf_error *error);

/* Records that it changed while the job ran. */
sf_status sf_partition_refuse_change(const sf_partition *partition, sf_error *error);

#endif
