#include "table/cube/bands.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "table/cube/spill.h"

/* Small chunks make bands of about this size, which always stay in memory. */
enum { SMALL_BAND_BYTES = 512 << 10 };

/* A thread decodes a brick of neighbouring pieces at a time, and a file holds a band brick by
 * brick. An excerpt takes a read from each brick, so both grow with the band, within these bounds.
 */
enum { SMALLEST_BRICK_BYTES = 2 << 20, LARGEST_BRICK_BYTES = 32 << 20, BRICKS_IN_BAND = 256 };

typedef struct sf_band {
    size_t number;
    sf_box box;
    char *cells;     /* or null */
    sf_spill *spill; /* likewise */
    sf_texts *texts; /* [bricks] */
    size_t bricks;

    /* The mutex guards these. */
    size_t users, claimed_bricks, loaded_bricks;
    sf_error error;
    struct sf_band *next;
} band;

struct sf_bands {
    const sf_array *array;
    sf_box whole;
    sf_shape shape, brick, excerpt;
    size_t allowance;

    pthread_mutex_t mutex;
    pthread_cond_t brick_loaded;
    band *first;
    size_t bytes_in_memory;
};

static size_t bytes_of(const sf_bands *self, const sf_shape *shape)
{
    return sf_shape_cells(shape) * self->array->cell_bytes;
}

static size_t box_bytes(const sf_bands *self, const sf_box *box)
{
    return sf_box_size(box) * self->array->cell_bytes;
}

static sf_shape band_shape(const sf_array *array, size_t repeated_axis)
{
    sf_shape shape = array->piece;
    bool is_whole = false;
    for (size_t a = 0; a < shape.rank; a++) {
        if (is_whole || a >= repeated_axis) shape.length[a] = array->shape.length[a];
        is_whole = is_whole || shape.length[a] > 1;
    }
    return sf_shape_grow(shape, &array->shape, SMALL_BAND_BYTES / array->cell_bytes);
}

sf_bands *sf_bands_create(const sf_array *array, size_t repeated_axis, size_t allowance)
{
    /* What is not compressed is as quick to read again as a temporary file would be. */
    const bool fits = sf_shape_cells(&array->shape) <= allowance / array->cell_bytes;
    if (!fits && !array->dataset.is_filtered) repeated_axis = array->shape.rank;
    sf_bands *self = sf_alloc(1, sizeof *self);
    *self = (sf_bands){.array = array,
                       .whole = sf_shape_box(&array->shape),
                       .shape = band_shape(array, repeated_axis),
                       .allowance = allowance};
    const size_t share = sf_min(bytes_of(self, &self->shape) / BRICKS_IN_BAND, allowance / 2);
    const size_t cells =
        sf_max(sf_min(share, LARGEST_BRICK_BYTES), SMALLEST_BRICK_BYTES) / array->cell_bytes;
    self->brick = sf_shape_grow(array->piece, &self->shape, cells);
    self->excerpt = sf_shape_grow(sf_shape_unit(self->shape.rank), &self->shape, cells);
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->brick_loaded, NULL);
    return self;
}

void sf_bands_destroy(sf_bands *bands)
{
    pthread_cond_destroy(&bands->brick_loaded);
    pthread_mutex_destroy(&bands->mutex);
    free(bands);
}

/* A file would save no memory for a band of one brick, and cannot hold pointers. */
static bool may_spill(const sf_bands *self)
{
    return !self->array->has_pointers &&
           sf_shape_cells(&self->shape) > sf_shape_cells(&self->brick);
}

size_t sf_bands_bytes(const sf_bands *bands)
{
    /* A brick is decoded through as many buffers. */
    const size_t whole = bytes_of(bands, &bands->shape),
                 decoding = 3 * bytes_of(bands, &bands->brick);
    return (may_spill(bands) ? sf_min(whole, bands->allowance) : whole) + decoding;
}

static char *allocate(size_t bytes)
{
    return bytes > SMALLEST_BRICK_BYTES ? sf_alloc_pages(bytes) : sf_resize(NULL, bytes, 1);
}

/* The caller holds the mutex. */
static band *add_band(sf_bands *self, size_t number)
{
    const sf_array *array = self->array;
    band *added = sf_alloc(1, sizeof *added);
    added->number = number;
    added->box = sf_box_tile(&self->whole, &self->shape, number);
    added->bricks = sf_box_tile_count(&added->box, &self->brick);
    added->texts = sf_alloc(added->bricks, sizeof *added->texts);
    const size_t bytes = box_bytes(self, &added->box);
    const size_t room = self->allowance * (size_t)omp_get_num_threads();
    if (may_spill(self) && self->bytes_in_memory + bytes > room) {
        added->spill = sf_spill_create(&added->box, &self->brick, array->cell_bytes,
                                       array->dataset.name, &added->error);
    } else {
        added->cells = allocate(bytes);
        self->bytes_in_memory += bytes;
    }
    added->next = self->first;
    return self->first = added;
}

static void load_brick(const sf_bands *self, const band *into, size_t number,
                       sf_window_workspace *workspace, sf_error *error)
{
    const sf_array *array = self->array;
    const sf_box brick = sf_box_tile(&into->box, &self->brick, number);
    const size_t size = array->cell_bytes;
    char *place = into->cells ? sf_box_place(&brick, size, &into->box, into->cells) : NULL;
    char *cells = place ? place : sf_resize(NULL, sf_box_size(&brick), size);
    if (!sf_array_read(array, &brick, workspace, &into->texts[number], cells, error) && !place) {
        if (into->spill)
            sf_spill_write(into->spill, number, cells, error);
        else
            sf_box_copy(&brick, size, &brick, cells, &into->box, into->cells);
    }
    if (!place) free(cells);
}

/* Loads the bricks that no other thread has claimed, and waits for the rest. */
static band *enter_band(sf_bands *self, size_t number, sf_window_workspace *workspace,
                        sf_error *error)
{
    pthread_mutex_lock(&self->mutex);
    band *own = self->first;
    while (own && own->number != number) own = own->next;
    if (!own) own = add_band(self, number);
    own->users++;
    while (!own->error.status && own->claimed_bricks < own->bricks) {
        const size_t brick = own->claimed_bricks++;
        pthread_mutex_unlock(&self->mutex);
        load_brick(self, own, brick, workspace, error);
        pthread_mutex_lock(&self->mutex);
        if (error->status && !own->error.status) own->error = *error;
        own->loaded_bricks++;
        pthread_cond_broadcast(&self->brick_loaded);
    }
    while (own->loaded_bricks < own->claimed_bricks)
        pthread_cond_wait(&self->brick_loaded, &self->mutex);
    if (own->error.status) *error = own->error;
    pthread_mutex_unlock(&self->mutex);
    return own;
}

static void destroy_band(band *gone)
{
    for (size_t i = 0; i < gone->bricks; i++) sf_texts_clear(&gone->texts[i]);
    free(gone->texts);
    sf_spill_destroy(gone->spill);
    free(gone->cells);
    free(gone);
}

void sf_bands_leave(sf_bands *bands, sf_band_cursor *cursor)
{
    band *own = cursor->band;
    char *excerpt = cursor->excerpt;
    memset(cursor, 0, sizeof *cursor);
    free(excerpt);
    if (!own) return;
    pthread_mutex_lock(&bands->mutex);
    const bool is_last = --own->users == 0;
    if (is_last) {
        band **link = &bands->first;
        while (*link != own) link = &(*link)->next;
        *link = own->next;
        if (own->cells) bands->bytes_in_memory -= box_bytes(bands, &own->box);
    }
    pthread_mutex_unlock(&bands->mutex);
    if (is_last) destroy_band(own);
}

sf_status sf_bands_seek(sf_bands *bands, sf_band_cursor *cursor, size_t cell,
                        sf_window_workspace *workspace, sf_error *error)
{
    const sf_box *whole = &bands->whole;
    const size_t number = sf_box_tile_of(whole, &bands->shape, cell);
    if (!cursor->band || cursor->band->number != number) {
        sf_bands_leave(bands, cursor);
        cursor->band = enter_band(bands, number, workspace, error);
    }
    const band *own = cursor->band;
    sf_box at_hand = own->box;
    if (own->spill && !error->status) {
        const size_t within = cell - sf_box_offset(whole, &own->box);
        at_hand = sf_box_tile(&own->box, &bands->excerpt,
                              sf_box_tile_of(&own->box, &bands->excerpt, within));
        if (!cursor->excerpt) cursor->excerpt = allocate(bytes_of(bands, &bands->excerpt));
        sf_spill_read(own->spill, &at_hand, cursor->excerpt, error);
    }
    cursor->cells = own->spill ? cursor->excerpt : own->cells;
    cursor->first = sf_box_offset(whole, &at_hand);
    cursor->count = sf_box_size(&at_hand);
    if (error->status) sf_bands_leave(bands, cursor);
    return error->status;
}
