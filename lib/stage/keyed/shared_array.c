#include "stage/keyed/shared_array.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/disk/scratch.h"

/* An array up to this size is an ordinary one, which every rank holds. */
enum { SMALL_BYTES = 256 << 10 };

typedef struct {
    size_t first, count;
    const char *rows; /* null if they are in the scratch file, or come from the source */
    void *owned;
    size_t offset; /* in that file */
    bool is_from_source;
} piece;

struct sf_shared_array {
    sf_bulk bulk;
    const sf_team *team;
    sf_row_form form; /* its path and shape are not used by a record that holds the array */
    size_t row_bytes;
    piece *pieces;
    size_t piece_count;
    const char *scratch_folder;
    sf_scratch *scratch;
    sf_row_source *source;
    size_t source_index;
    sf_record *restored; /* its one member has the first rows; or null */
};

size_t sf_row_form_words(const sf_row_form *form)
{
    size_t words = 1;
    for (size_t axis = 0; axis < form->rank; axis++) words *= form->shape[axis];
    return words;
}

/* The rows that a piece has in common with those from `first` up to `end`; there may be none. */
static piece overlap(const sf_shared_array *self, const piece *whole, size_t first, size_t end)
{
    first = sf_max(first, whole->first);
    end = sf_min(end, whole->first + whole->count);
    if (end <= first) return (piece){0};
    const size_t skipped = (first - whole->first) * self->row_bytes;
    return (piece){first,
                   end - first,
                   whole->rows ? whole->rows + skipped : NULL,
                   NULL,
                   whole->offset + skipped,
                   whole->is_from_source};
}

static void read_piece(const sf_shared_array *self, piece part, char *into, sf_error *error)
{
    if (part.is_from_source)
        part.rows = self->source->rows(self->source, self->source_index, part.first, part.count);
    if (part.rows)
        memcpy(into, part.rows, part.count * self->row_bytes);
    else if (part.count > 0)
        sf_scratch_read(self->scratch, part.offset, into, part.count * self->row_bytes, error);
}

/* Collective. Fills in, on rank 0, the rows that other ranks hold. A message has pieces, each
 * before its rows. */
static void collect_rows(const sf_shared_array *self, size_t first, size_t count, char *rows,
                         sf_error *error)
{
    const sf_team *team = self->team;
    char *message = sf_alloc(1, 1);
    size_t *starts = sf_alloc(team->size + 1, sizeof *starts), size = 0;
    for (size_t i = 0; team->rank > 0 && i < self->piece_count; i++) {
        const piece part = overlap(self, &self->pieces[i], first, first + count);
        if (part.count == 0) continue;
        message = sf_resize(message, size + sizeof part + part.count * self->row_bytes, 1);
        memcpy(message + size, &part, sizeof part);
        read_piece(self, part, message + size + sizeof part, error);
        size += sizeof part + part.count * self->row_bytes;
    }
    for (size_t rank = 1; rank <= team->size; rank++) starts[rank] = size;
    char *received = sf_team_exchange(team, message, 1, starts, &size);
    for (const char *next = received; next < received + size;) {
        piece part;
        memcpy(&part, next, sizeof part);
        memcpy(rows + (part.first - first) * self->row_bytes, next + sizeof part,
               part.count * self->row_bytes);
        next += sizeof part + part.count * self->row_bytes;
    }
    free(received);
    free(starts);
    free(message);
}

static double *fetch(sf_bulk *bulk, size_t first, size_t count, sf_error *error)
{
    const sf_shared_array *self = (sf_shared_array *)bulk;
    char *rows = sf_resize(NULL, count, self->row_bytes);
    const sf_record *restored = self->restored ? *self->restored->members : NULL;
    if (restored && first < restored->shape[0]) {
        sf_record *part =
            sf_record_rows(restored, first, sf_min(count, restored->shape[0] - first), error);
        memcpy(rows, part->data, part->count * sizeof(double));
        sf_record_destroy(part);
    }
    for (size_t i = 0; self->team->rank == 0 && i < self->piece_count; i++) {
        const piece part = overlap(self, &self->pieces[i], first, first + count);
        if (part.count)
            read_piece(self, part, rows + (part.first - first) * self->row_bytes, error);
    }
    if (self->team->size > 1) collect_rows(self, first, count, rows, error);
    return (double *)rows;
}

static void destroy(sf_bulk *bulk)
{
    sf_shared_array *self = (sf_shared_array *)bulk;
    for (size_t i = 0; i < self->piece_count; i++) free(self->pieces[i].owned);
    free(self->pieces);
    sf_scratch_close(self->scratch);
    sf_row_source_release(self->source);
    sf_record_destroy(self->restored);
    free(self);
}

sf_shared_array *sf_shared_array_create(const sf_team *team, sf_row_form form,
                                        const char *scratch_folder)
{
    const sf_shared_array array = {.bulk = {fetch, destroy, 1},
                                   .team = team,
                                   .form = form,
                                   .row_bytes = sf_row_form_words(&form) * sizeof(double),
                                   .scratch_folder = scratch_folder};
    return sf_copy(&array, 1, sizeof array);
}

void sf_shared_array_release(sf_shared_array *array)
{
    if (array && --array->bulk.holders == 0) destroy(&array->bulk);
}

static void add_piece(sf_shared_array *self, piece part)
{
    self->pieces = sf_grow(self->pieces, self->piece_count, sizeof part);
    self->pieces[self->piece_count++] = part;
}

/* The rows of a small array stay in memory, so that putting it cannot fail. */
sf_status sf_shared_array_add(sf_shared_array *array, size_t first, size_t count, void *rows,
                              sf_error *error)
{
    piece part = {first, count, rows, rows, 0, false};
    if (array->scratch_folder && (first + count) * array->row_bytes > SMALL_BYTES) {
        if (!array->scratch) sf_scratch_open(array->scratch_folder, &array->scratch, error);
        if (!error->status)
            sf_scratch_append(array->scratch, rows, count * array->row_bytes, &part.offset, error);
        free(rows);
        part.rows = part.owned = NULL;
    }
    if (!error->status) add_piece(array, part);
    return error->status;
}

void sf_row_source_release(sf_row_source *source)
{
    if (source && --source->holders == 0) source->destroy(source);
}

void sf_shared_array_add_source(sf_shared_array *array, size_t first, size_t count,
                                sf_row_source *source, size_t index)
{
    source->holders++;
    array->source = source;
    array->source_index = index;
    add_piece(array, (piece){.first = first, .count = count, .is_from_source = true});
}

void sf_shared_array_put(sf_shared_array *array, size_t count, sf_record *group)
{
    const sf_row_form *form = &array->form;
    size_t shape[SF_MAX_RANK] = {count};
    memcpy(shape + 1, form->shape, form->rank * sizeof *shape);
    const size_t bytes = count * array->row_bytes;
    if (bytes > SMALL_BYTES) {
        sf_record_put_bulk_array(group, form->path, form->kind, form->rank + 1, shape,
                                 &array->bulk);
        return;
    }
    sf_record *plain = sf_record_array(group, form->path, form->kind, form->rank + 1, shape);
    if (bytes == 0) return;
    free(plain->data);
    plain->doubles = fetch(&array->bulk, 0, count, &(sf_error){0});
    sf_team_broadcast(array->team, plain->data, bytes);
}

/* Null after a failure, and if it has no words at all. */
static const sf_record *find_rows(const sf_row_form *form, size_t count, const sf_record *group,
                                  sf_error *error)
{
    const size_t words = count * sf_row_form_words(form);
    const sf_record *array = sf_record_find(group, form->path);
    if (words == 0) return NULL;
    if (array && sf_record_element_kind(array) == form->kind && array->count == words &&
        array->rank == form->rank + 1 && array->shape[0] == count)
        return array;
    sf_record_reject(form->path, error);
    return NULL;
}

sf_status sf_shared_array_restore(sf_shared_array *array, const sf_record *group, size_t count,
                                  sf_error *error)
{
    const sf_record *saved = find_rows(&array->form, count, group, error);
    if (!saved) return error->status;
    array->restored = sf_record_create();
    sf_record_put_copy(array->restored, "rows", saved);
    return error->status;
}

void sf_shared_rows_lend(const sf_team *team, sf_row_form form, size_t count, size_t own_first,
                         size_t own_count, const void *rows, sf_record *group)
{
    sf_shared_array *array = sf_shared_array_create(team, form, NULL);
    add_piece(array, (piece){.first = own_first, .count = own_count, .rows = rows});
    sf_shared_array_put(array, count, group);
    sf_shared_array_release(array);
}

/* Collective. Shares out a part of a bulk array, which starts at its row `first`. */
static void scatter_part(const sf_team *team, const sf_record *part, size_t first,
                         const size_t *starts, sf_rows_taker *take, void *context)
{
    const size_t end = first + part->shape[0];
    size_t *sent = sf_alloc(team->size + 1, sizeof *sent), count;
    for (size_t rank = 0; team->rank == 0 && rank <= team->size; rank++)
        sent[rank] = sf_min(sf_max(starts[rank], first), end) - first;
    void *own = sf_team_exchange(team, part->data, part->count / part->shape[0] * sizeof(double),
                                 sent, &count);
    if (count > 0) take(context, sf_max(starts[team->rank], first), count, own);
    free(own);
    free(sent);
}

sf_status sf_shared_rows_scatter(const sf_team *team, sf_row_form form, size_t count,
                                 const sf_record *group, const size_t *starts, sf_rows_taker *take,
                                 void *context, sf_error *error)
{
    const sf_record *array = find_rows(&form, count, group, error);
    if (!array) return error->status;
    if (array->kind != SF_BULK) {
        const size_t first = starts[team->rank];
        take(context, first, starts[team->rank + 1] - first,
             array->integers + first * sf_row_form_words(&form));
        return error->status;
    }
    for (size_t first = *starts, step; !error->status && first < starts[team->size];
         first += step) {
        step = sf_min(sf_bulk_step(array, first), starts[team->size] - first);
        sf_record *part = sf_record_rows(array, first, step, error);
        if (sf_team_agree(team, error) == SF_OK)
            scatter_part(team, part, first, starts, take, context);
        sf_record_destroy(part);
    }
    return error->status;
}
