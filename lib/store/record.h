/* The contents of a results file or a checkpoint, in memory: groups of named arrays.
 * Stages fill and read records; only store/archive.c knows how they look in HDF5.
 * Nothing here is collective, but that all ranks must free a bulk array together. A path may pass
 * through groups, as in "history/train". */
#ifndef SF_STORE_RECORD_H
#define SF_STORE_RECORD_H

#include "core/error.h"
#include "core/ranges.h"
#include "core/text.h"

enum { SF_MAX_RANK = 7 };

/* As an expected count: any. */
#define SF_ANY_COUNT SIZE_MAX

typedef enum { SF_GROUP, SF_DOUBLES, SF_INTEGERS, SF_TEXTS, SF_BULK } sf_record_kind;

/* An array too large for one rank, which stays spread over the ranks or in a file.
 * It is the first member of its provider's own structure. */
typedef struct sf_bulk {
    /* Collective. Some rows, for the caller to free; their values are right on rank 0, and are the
     * bits of integers or texts in an array of those. Only predictions have such texts. */
    double *(*fetch)(struct sf_bulk *bulk, size_t first, size_t count, sf_error *error);
    void (*destroy)(struct sf_bulk *bulk); /* collective */
    size_t holders;
} sf_bulk;

typedef struct sf_record {
    char *name;
    sf_record_kind kind;
    size_t count; /* members or elements */
    size_t rank, shape[SF_MAX_RANK];
    union {
        struct sf_record **members;
        double *doubles;
        int64_t *integers;
        char **texts;
        sf_bulk *bulk;
        void *data;
    };
    sf_record_kind element_kind; /* of a bulk array */
} sf_record;

/* An empty group. */
sf_record *sf_record_create(void);

/* Accepts null. */
void sf_record_destroy(sf_record *record);

/* What is at `path`, or null. Accepts a null `group`. */
const sf_record *sf_record_find(const sf_record *group, const char *path);

/* Files leave out empty arrays, which h5diff cannot compare. */
static inline bool sf_record_is_stored(const sf_record *member)
{
    return member->kind == SF_GROUP || member->kind == SF_BULK || member->count > 0;
}

/* Its kind, or for a bulk array that of its rows. */
static inline sf_record_kind sf_record_element_kind(const sf_record *array)
{
    return array->kind == SF_BULK ? array->element_kind : array->kind;
}

/* Some rows of the first axis of any array, as an ordinary array for the caller to destroy. For a
 * bulk array it is collective, and the values are right on rank 0 unless it fails. */
sf_record *sf_record_rows(const sf_record *array, size_t first, size_t count, sf_error *error);

/* How many rows of a bulk array to fetch from `first`. */
size_t sf_bulk_step(const sf_record *array, size_t first);

/* Writing copies the values, creates groups on the way, and replaces what was there. */

/* Keeps a group that exists. */
sf_record *sf_record_group(sf_record *group, const char *path);

/* Zeroed, for the caller to fill; texts are null until then, and owned by the record after. */
sf_record *sf_record_array(sf_record *group, const char *path, sf_record_kind kind, size_t rank,
                           const size_t *shape);

/* The values of such an array of one axis. */
double *sf_record_doubles(sf_record *group, const char *path, size_t count);
int64_t *sf_record_integers(sf_record *group, const char *path, size_t count);

/* The name of a group that is one of a list. */
typedef struct {
    char text[24];
} sf_numbered_name;
sf_numbered_name sf_numbered(size_t index);

void sf_record_put_double(sf_record *group, const char *path, double value);
void sf_record_put_integer(sf_record *group, const char *path, int64_t value);
void sf_record_put_text(sf_record *group, const char *path, const char *text);
void sf_record_put_doubles(sf_record *group, const char *path, const double *values, size_t count);
void sf_record_put_integers(sf_record *group, const char *path, const void *values, size_t count);
void sf_record_put_texts(sf_record *group, const char *path, const sf_strings *texts);
void sf_record_put_ranges(sf_record *group, const char *path, const sf_ranges *set);
void sf_record_put_bulk(sf_record *group, const char *path, size_t rows, size_t columns,
                        sf_bulk *bulk);
void sf_record_put_bulk_array(sf_record *group, const char *path, sf_record_kind kind, size_t rank,
                              const size_t *shape, sf_bulk *bulk);
void sf_record_put_copy(sf_record *group, const char *path, const sf_record *original);

/* Copies each member of the group `original`. */
void sf_record_put_members(sf_record *group, const sf_record *original);

/* Detaches a member and hands it to the caller; null if there is none. */
sf_record *sf_record_take(sf_record *group, const char *name);
void sf_record_remove(sf_record *group, const char *name);

/* Reading checks kind and count. On a mismatch it records SF_INVALID and gives null, zero or
 * nothing, so a caller can read several things and then test `error` once. Results are borrowed.
 * Files leave out empty arrays, so one that is absent from its group reads as empty. */

const sf_record *sf_record_get(const sf_record *group, const char *path, sf_record_kind kind,
                               size_t count, sf_error *error);
double sf_record_double(const sf_record *group, const char *path, sf_error *error);
int64_t sf_record_integer(const sf_record *group, const char *path, sf_error *error);
const char *sf_record_text(const sf_record *group, const char *path, sf_error *error);
sf_strings sf_record_texts(const sf_record *group, const char *path, sf_error *error);

/* Copies `count` doubles or integers to `values`. */
sf_status sf_record_read(const sf_record *group, const char *path, sf_record_kind kind,
                         void *values, size_t count, sf_error *error);

/* Fills each array of `group` from the one of its name in `saved`. */
sf_status sf_record_read_members(const sf_record *saved, sf_record *group, sf_error *error);

/* Adds the stored ranges to `set`. */
sf_status sf_record_ranges(const sf_record *group, const char *path, sf_ranges *set,
                           sf_error *error);

/* The `count` + 1 boundaries that cut an array of `total` items into `count` lists. */
const int64_t *sf_record_starts(const sf_record *group, const char *path, size_t count,
                                size_t total, sf_error *error);

/* Records that the values at `path` make no sense. */
sf_status sf_record_reject(const char *path, sf_error *error);

#endif
