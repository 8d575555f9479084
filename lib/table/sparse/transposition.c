#include "table/sparse/transposition.h"

#include <pthread.h>
#include <string.h>

#include "table/sparse/segments.h"

/* In entries, but for the last two. Each segment has a number for each band. */
enum {
    SMALLEST_SEGMENT = 1 << 14,
    LARGEST_SEGMENT = 1 << 19,
    SMALLEST_BAND = 1 << 16,
    MOST_BANDS = 1 << 12,
    LONGEST_BAND_BITS = 20,
    MEMORY_BYTES = 128 << 20
};

typedef struct {
    double value;
    uint32_t row, column;
} entry;

struct sf_transposition {
    const sf_sparse_arrays *arrays;
    int64_t *pointers; /* [columns + 1] */
    size_t *before;    /* [columns + 1] the entries of the used columns before each */
    size_t segment_size, segment_count, band_count;
    unsigned band_bits;    /* of its number of rows */
    uint32_t *band_starts; /* [segments][bands + 1] */
    sf_segments *segments;

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t has_ended;
    size_t started, ended; /* segments */
    sf_error failure;
};

sf_transposition *sf_transposition_create(const sf_sparse_arrays *arrays)
{
    sf_transposition *self = sf_alloc(1, sizeof *self);
    self->arrays = arrays;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->has_ended, NULL);
    return self;
}

void sf_transposition_destroy(sf_transposition *transposition)
{
    if (!transposition) return;
    pthread_cond_destroy(&transposition->has_ended);
    pthread_mutex_destroy(&transposition->lock);
    sf_segments_destroy(transposition->segments);
    free(transposition->band_starts);
    free(transposition->before);
    free(transposition->pointers);
    free(transposition);
}

static size_t band_entries(size_t total)
{
    return sf_max(SMALLEST_BAND, total / MOST_BANDS);
}

static void plan(sf_transposition *self, const bool *used, sf_sparse_place *place,
                 sf_window_workspace *workspace)
{
    const size_t columns = (size_t)self->arrays->line_count;
    const size_t rows = (size_t)self->arrays->index_count;
    self->pointers = sf_alloc(columns + 1, sizeof *self->pointers);
    self->before = sf_alloc(columns + 1, sizeof *self->before);
    if (sf_sparse_read_pointers(self->arrays, place, workspace, 0, columns, self->pointers,
                                &self->failure))
        return;
    for (size_t c = 0; c < columns; c++)
        self->before[c + 1] =
            self->before[c] + (used[c] ? (size_t)(self->pointers[c + 1] - self->pointers[c]) : 0);

    const size_t total = self->before[columns], bands = total / band_entries(total) + 1;
    self->segment_size = sf_min(sf_max(total / 16, SMALLEST_SEGMENT), LARGEST_SEGMENT);
    self->segment_count = (total + self->segment_size - 1) / self->segment_size;
    while (self->band_bits < LONGEST_BAND_BITS && rows >> self->band_bits > bands)
        self->band_bits++;
    self->band_count = (rows >> self->band_bits) + 1;
    self->band_starts =
        sf_alloc(self->segment_count * (self->band_count + 1), sizeof *self->band_starts);
    self->segments = sf_segments_create(self->segment_count, MEMORY_BYTES);
}

/* Reads the used entries from number `first` on. */
static sf_status read_segment(const sf_transposition *self, size_t first, size_t count,
                              sf_sparse_place *place, sf_window_workspace *workspace,
                              entry *entries, sf_error *error)
{
    size_t column = 0;
    for (size_t done = 0; done < count && !error->status;) {
        while (self->before[column + 1] <= first + done) column++;
        const size_t skipped = first + done - self->before[column];
        const size_t left = sf_min(self->before[column + 1] - first, count) - done;
        const int64_t begin = self->pointers[column] + (int64_t)skipped;
        const sf_sparse_run run = sf_sparse_read_run(
            self->arrays, place, workspace, (sf_range){begin, begin + (int64_t)left}, error);
        for (size_t i = 0; i < run.count; i++)
            entries[done++] = (entry){run.values[i], run.indices[i], (uint32_t)column};
    }
    return error->status;
}

static sf_status sort_segment(const sf_transposition *self, size_t index, const entry *entries,
                              size_t count, sf_error *error)
{
    const unsigned bits = self->band_bits;
    uint32_t *starts = self->band_starts + index * (self->band_count + 1);
    for (size_t i = 0; i < count; i++) starts[(entries[i].row >> bits) + 1]++;
    for (size_t band = 0; band < self->band_count; band++) starts[band + 1] += starts[band];
    uint32_t *next = sf_copy(starts, self->band_count, sizeof *next);
    entry *sorted = sf_alloc_dense(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++) sorted[next[entries[i].row >> bits]++] = entries[i];
    free(next);
    if (!sf_segments_put(self->segments, index, sorted, count * sizeof *sorted, error))
        return SF_OK;
    return sf_error_locate(error,
                           "the matrix of %s is stored by columns; store it by rows, or set TMPDIR "
                           "to a folder with room to sort it",
                           self->arrays->values.name);
}

static sf_status make_segment(const sf_transposition *self, size_t index, sf_sparse_place *place,
                              sf_window_workspace *workspace, sf_error *error)
{
    const size_t first = index * self->segment_size;
    const size_t count = sf_min(self->before[self->arrays->line_count] - first, self->segment_size);
    entry *entries = (entry *)sf_work_buffer_reserve(&workspace->columns, count * sizeof *entries);
    if (read_segment(self, first, count, place, workspace, entries, error)) return error->status;
    return sort_segment(self, index, entries, count, error);
}

sf_status sf_transposition_join(sf_transposition *transposition, const bool *used,
                                sf_sparse_place *place, sf_window_workspace *workspace,
                                sf_error *error)
{
    sf_transposition *self = transposition;
    pthread_mutex_lock(&self->lock);
    if (!self->pointers) plan(self, used, place, workspace);
    while (self->started < self->segment_count && !self->failure.status) {
        const size_t index = self->started++;
        pthread_mutex_unlock(&self->lock);
        make_segment(self, index, place, workspace, error);
        pthread_mutex_lock(&self->lock);
        if (error->status && !self->failure.status) self->failure = *error;
        self->ended++;
        pthread_cond_broadcast(&self->has_ended);
    }
    while (self->ended < self->started) pthread_cond_wait(&self->has_ended, &self->lock);
    if (self->failure.status) *error = self->failure;
    pthread_mutex_unlock(&self->lock);
    return error->status;
}

static const entry *gather_band(const sf_transposition *self, size_t band, sf_work_buffer *space,
                                size_t *count, sf_error *error)
{
    const size_t step = self->band_count + 1;
    const uint32_t *starts = self->band_starts + band;
    *count = 0;
    for (size_t s = 0; s < self->segment_count; s++)
        *count += starts[s * step + 1] - starts[s * step];
    entry *entries = (entry *)sf_work_buffer_reserve(space, *count * sizeof *entries),
          *next = entries;
    for (size_t s = 0; s < self->segment_count && !error->status; s++, starts += step) {
        const size_t some = starts[1] - starts[0];
        sf_segments_get(self->segments, s, *starts * sizeof *next, next, some * sizeof *next,
                        error);
        next += some;
    }
    return entries;
}

sf_status sf_transposition_load(const sf_transposition *transposition, int64_t row,
                                sf_sparse_band *band, sf_error *error)
{
    const size_t index = (size_t)row >> transposition->band_bits;
    const size_t first = index << transposition->band_bits, rows = 1UL << transposition->band_bits;
    size_t count;
    const entry *entries = gather_band(transposition, index, &band->unsorted, &count, error);
    if (error->status) return error->status;

    const size_t bytes = (rows + 2) * sizeof(int64_t) + count * (sizeof(double) + sizeof(uint32_t));
    int64_t *pointers = (int64_t *)sf_work_buffer_reserve(&band->memory, bytes);
    double *values = (double *)(pointers + rows + 2);
    uint32_t *columns = (uint32_t *)(values + count);
    /* Each row's start lies one place late, and moves to its end as the row is filled. */
    memset(pointers, 0, (rows + 2) * sizeof *pointers);
    for (size_t i = 0; i < count; i++) pointers[entries[i].row - first + 2]++;
    for (size_t r = 0; r < rows; r++) pointers[r + 2] += pointers[r + 1];
    for (size_t i = 0; i < count; i++) {
        const int64_t place = pointers[entries[i].row - first + 1]++;
        values[place] = entries[i].value;
        columns[place] = entries[i].column;
    }
    band->rows = (sf_range){(int64_t)first, (int64_t)(first + rows)};
    band->pointers = pointers;
    band->entries = (sf_sparse_run){columns, values, count};
    return SF_OK;
}

void sf_sparse_band_clear(sf_sparse_band *band)
{
    free(band->unsorted.data);
    free(band->memory.data);
    *band = (sf_sparse_band){0};
}

size_t sf_transposition_bytes(const sf_sparse_arrays *arrays)
{
    const size_t total = (size_t)arrays->indices.row_count;
    const size_t working = sf_min(total, 2UL * LARGEST_SEGMENT + 4 * band_entries(total));
    const size_t starts = total / LARGEST_SEGMENT * (total / band_entries(total));
    return sf_min(total * sizeof(entry), MEMORY_BYTES) + working * sizeof(entry) +
           starts * sizeof(uint32_t);
}
