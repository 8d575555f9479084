/* Rank 0 lays the file out with HDF5, and then all ranks write straight into its datasets, through
 * store/disk/pages.h. HDF5's MPI-IO driver is not used: under it, a write that fails on one rank
 * while the file is flushed leaves the others waiting, and it writes no text of variable length. As
 * HDF5 never opens the draft again, no kill can leave its structure half changed. */
#include "table/write/predictions.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "store/archive.h"
#include "store/disk/pages.h"
#include "store/hdf.h"
#include "store/heap.h"
#include "table/write/coordinates.h"

/* That each rank reads back in one step. */
enum { CHECK_BYTES = 64 << 20 };

_Static_assert((int)SF_MAX_TILE_ROWS <= (int)SF_HEAP_MOST_TEXTS, "a tile makes one collection");

typedef struct {
    sf_block block;
    sf_range rows; /* of the file */
} open_tile;

/* The regions of the file are, in order: one for each output, the row numbers if it has them, each
 * copied column, the heap of each copied column, which is mostly empty, and each count. */
struct sf_predictions {
    const sf_team *team;
    sf_predictions_plan plan;
    size_t first_copy, first_heap, first_count, region_count;
    sf_range *regions;
    open_tile *tiles;   /* [threads] */
    int64_t *heap_ends; /* [threads][copies] after the thread's last tile */

    sf_coordinates *coordinates; /* while the file is laid out, if it takes the shape of a cube */
    char *draft;
    int64_t file_bytes;
    sf_pages *pages;
    uint64_t checksum; /* of the saved blocks, and of all that lies between the regions */

    sf_ranges unchecked; /* the bytes that a resumed draft is yet to read back */
    uint64_t checksum_found;
};

void sf_predictions_describe_files(const sf_table *table, sf_record *run)
{
    sf_record_put_texts(run, "files", &table->paths);
    int64_t *first_rows = sf_record_integers(run, "first_row", table->paths.count);
    for (size_t i = 0; i < table->paths.count; i++) first_rows[i] = table->partitions[i].first_row;
}

sf_predictions *sf_predictions_create(const sf_team *team, sf_predictions_plan plan)
{
    const size_t copies = plan.table->schema.count - sf_schema_first_copy(&plan.table->schema);
    sf_predictions *self = sf_alloc(1, sizeof *self);
    *self = (sf_predictions){.team = team, .plan = plan, .first_copy = plan.output_count};
    if (plan.block_starts) self->first_copy++;
    self->tiles = sf_alloc(team->threads, sizeof *self->tiles);
    self->first_heap = self->first_copy + copies;
    self->first_count = self->first_heap + copies;
    self->region_count = self->first_count + plan.counts->count;
    self->regions = sf_alloc(self->region_count, sizeof *self->regions);
    self->heap_ends = sf_alloc(team->threads * copies, sizeof *self->heap_ends);
    return self;
}

void sf_predictions_destroy(sf_predictions *predictions)
{
    if (!predictions) return;
    sf_pages_close(predictions->pages, &(sf_error){0});
    sf_ranges_clear(&predictions->unchecked);
    free(predictions->draft);
    free(predictions->heap_ends);
    free(predictions->tiles);
    free(predictions->regions);
    free(predictions);
}

/* The rows of the file that some blocks have. */
static sf_range rows_of(const sf_predictions *self, sf_range blocks)
{
    const int64_t *starts = self->plan.block_starts;
    if (starts) return (sf_range){starts[blocks.begin], starts[blocks.end]};
    return (sf_range){sf_table_block_rows(self->plan.table, blocks.begin).begin,
                      sf_table_block_rows(self->plan.table, blocks.end - 1).end};
}

static sf_row row_count(const sf_predictions *self)
{
    return rows_of(self, self->plan.table->blocks[SF_INPUT]).end;
}

/* For one of the regions that have rows. */
static int64_t row_bytes(const sf_predictions *self, size_t region)
{
    return (self->regions[region].end - self->regions[region].begin) / row_count(self);
}

static hid_t copied_type(const sf_column *column, bool has_heap)
{
    if (column->kind == SF_TEXT) return sf_hdf_text_type(has_heap ? 0 : column->size);
    return column->kind == SF_BOOLEAN && column->size == 1
               ? sf_hdf_boolean_type()
               : H5Tcopy(sf_storage_type(column->storage));
}

/* HDF5 reads a slash, or a name of one dot, as a path; they are written as in a URL. */
static char *copied_path(const char *name)
{
    sf_buffer path = {0};
    sf_buffer_put(&path, "columns/", strlen("columns/"));
    for (const char *next = name; *next; next++) {
        const char *escape = *next == '/' ? "%2F" : strcmp(name, ".") == 0 ? "%2E" : NULL;
        sf_buffer_put(&path, escape ? escape : next, escape ? strlen(escape) : 1);
    }
    sf_buffer_put_text(&path, "");
    return path.data;
}

/* Takes over `type`, and returns the dataset's bytes in the file. One without a `path` is there
 * only to hold them, and no group shows it. */
static sf_range add_dataset(const sf_predictions *self, hid_t file, const char *path, hid_t type,
                            size_t rank, const hsize_t *shape, sf_error *error)
{
    const hid_t space = H5Screate_simple((int)rank, shape, NULL);
    const hid_t links = H5Pcreate(H5P_LINK_CREATE), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(links, true);
    /* HDF5 insists on clearing the references to text of variable length. */
    H5Pset_fill_time(layout,
                     H5Tis_variable_str(type) > 0 ? H5D_FILL_TIME_IFSET : H5D_FILL_TIME_NEVER);
    H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
    const hid_t id = path ? H5Dcreate2(file, path, type, space, links, layout, H5P_DEFAULT)
                          : H5Dcreate_anon(file, type, space, layout, H5P_DEFAULT);
    if (id < 0 || (!path && H5Oincr_refcount(id) < 0))
        sf_hdf_fail(error, SF_FAILED, "cannot create %s in %s", path ? path : "a heap",
                    self->plan.name);
    const int64_t begin = error->status ? 0 : (int64_t)H5Dget_offset(id);
    const sf_range bytes = {begin, begin + (int64_t)H5Dget_storage_size(id)};
    if (id >= 0 && H5Dclose(id) < 0)
        sf_hdf_fail(error, SF_FAILED, "cannot write %s", self->plan.name);
    sf_hdf_close(layout);
    sf_hdf_close(links);
    sf_hdf_close(space);
    sf_hdf_close(type);
    return bytes;
}

/* Sets the lengths of the axes that the rows take, and returns their number. */
static size_t shape_rows(const sf_predictions *self, hsize_t *shape)
{
    const sf_shape rows = self->coordinates ? *sf_coordinates_shape(self->coordinates)
                                            : (sf_shape){1, {(size_t)row_count(self)}};
    for (size_t a = 0; a < rows.rank; a++) shape[a] = rows.length[a];
    return rows.rank;
}

static void add_output(sf_predictions *self, hid_t file, size_t index, sf_error *error)
{
    const sf_prediction_shape *output = &self->plan.outputs[index];
    hsize_t shape[H5S_MAX_RANK];
    size_t rank = shape_rows(self, shape);
    if (output->outputs > 1) shape[rank++] = output->outputs;
    if (output->terms > 1) shape[rank++] = output->terms;
    self->regions[index] = add_dataset(
        self, file, output->path, sf_hdf_number_type(!output->has_integers), rank, shape, error);
    if (self->coordinates && !error->status)
        sf_coordinates_attach(self->coordinates, file, output->path, output->outputs, output->terms,
                              error);
}

static void add_copy(sf_predictions *self, hid_t file, size_t index, sf_error *error)
{
    const sf_table *table = self->plan.table;
    const size_t c = sf_schema_first_copy(&table->schema) + index;
    const int64_t *heap_starts = self->plan.heap_starts[c];
    char *path = copied_path(table->schema.columns[c].name);
    hsize_t shape[H5S_MAX_RANK];
    const size_t rank = shape_rows(self, shape);
    self->regions[self->first_copy + index] =
        add_dataset(self, file, path, copied_type(&table->schema.columns[c], heap_starts != NULL),
                    rank, shape, error);
    free(path);
    if (heap_starts && !error->status)
        self->regions[self->first_heap + index] =
            add_dataset(self, file, NULL, H5Tcopy(H5T_NATIVE_UINT8), 1,
                        &(hsize_t){(hsize_t)heap_starts[table->blocks[SF_INPUT].end]}, error);
}

static void add_count(sf_predictions *self, hid_t file, size_t index, sf_error *error)
{
    const sf_record *array = self->plan.counts->members[index];
    char *path = sf_format("counts/%s", array->name);
    self->regions[self->first_count + index] = add_dataset(
        self, file, path, sf_hdf_number_type(false), array->rank, &(hsize_t){array->count}, error);
    free(path);
}

static int64_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) ? -1 : status.st_size;
}

static sf_ranges between_regions(const sf_predictions *self)
{
    sf_ranges taken = {0};
    for (size_t i = 0; i < self->region_count; i++) sf_ranges_add(&taken, self->regions[i]);
    const sf_ranges rest = sf_ranges_complement(&taken, (sf_range){0, self->file_bytes});
    sf_ranges_clear(&taken);
    return rest;
}

static void lay_out(sf_predictions *self, const sf_record *description, sf_error *error)
{
    const hid_t file = H5Fcreate(self->draft, H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    /* netCDF 4.9.0 crashes on texts of fixed length, so a cube's labels have none. */
    const bool fixed_texts = self->plan.table->schema.dimensions.count == 0;
    if (file < 0 || !sf_archive_put(file, SF_PREDICTIONS, description, fixed_texts))
        sf_hdf_fail(error, SF_FAILED, "cannot write %s", self->plan.name);
    for (size_t i = 0; !error->status && i < self->plan.counts->count; i++)
        add_count(self, file, i, error);
    for (size_t i = 0; !error->status && i < self->plan.output_count; i++)
        add_output(self, file, i, error);
    if (!error->status && self->plan.block_starts)
        self->regions[self->plan.output_count] =
            add_dataset(self, file, "row", sf_hdf_number_type(false), 1,
                        &(hsize_t){(hsize_t)row_count(self)}, error);
    for (size_t i = 0; !error->status && i < self->first_heap - self->first_copy; i++)
        add_copy(self, file, i, error);
    if (file >= 0 && H5Fclose(file) < 0)
        sf_hdf_fail(error, SF_FAILED, "cannot write %s", self->plan.name);
    if (error->status) return;

    self->file_bytes = size_of(self->draft);
    sf_ranges structure = between_regions(self);
    sf_pages_read_back(self->draft, &structure, &self->checksum, error);
    sf_ranges_clear(&structure);
}

/* Collective. */
static sf_status open_pages(sf_predictions *self, sf_error *error)
{
    return sf_pages_open(self->team, self->draft, self->plan.name, self->regions,
                         self->region_count, &self->pages, error);
}

sf_status sf_predictions_start(sf_predictions *predictions, const char *draft,
                               sf_record *description, sf_error *error)
{
    const sf_team *team = predictions->team;
    predictions->draft = sf_text_copy(draft);
    if (team->rank == 0 && !predictions->plan.block_starts)
        predictions->coordinates = sf_coordinates_collect(predictions->plan.table, error);
    if (predictions->coordinates)
        sf_coordinates_describe(predictions->coordinates, sf_record_group(description, "run"));
    if (team->rank == 0 && !error->status) lay_out(predictions, description, error);
    sf_coordinates_destroy(predictions->coordinates);
    predictions->coordinates = NULL;
    if (sf_team_agree(team, error)) return error->status;
    sf_team_broadcast(team, predictions->regions, predictions->region_count * sizeof(sf_range));
    return open_pages(predictions, error);
}

sf_status sf_predictions_save(sf_predictions *predictions, sf_record *state, sf_error *error)
{
    if (sf_pages_sync(predictions->pages, &predictions->checksum, error)) return error->status;
    sf_record_put_integers(state, "regions", predictions->regions, 2 * predictions->region_count);
    sf_record_put_integer(state, "bytes", predictions->file_bytes);
    sf_record_put_integer(state, "checksum", (int64_t)predictions->checksum);
    return SF_OK;
}

/* The bytes that some blocks have in a region that comes before the counts. */
static sf_range bytes_of(const sf_predictions *self, size_t region, sf_range blocks)
{
    const sf_table *table = self->plan.table;
    const int64_t begin = self->regions[region].begin;
    if (region < self->first_heap)
        return (sf_range){begin + rows_of(self, blocks).begin * row_bytes(self, region),
                          begin + rows_of(self, blocks).end * row_bytes(self, region)};
    const int64_t *starts =
        self->plan.heap_starts[sf_schema_first_copy(&table->schema) + region - self->first_heap];
    return starts ? (sf_range){begin + starts[blocks.begin], begin + starts[blocks.end]}
                  : (sf_range){0};
}

static sf_status refuse_draft(const sf_predictions *self, sf_error *error)
{
    return sf_fail(error, SF_INVALID, "the draft of %s is damaged", self->plan.name);
}

sf_status sf_predictions_resume(sf_predictions *predictions, const char *draft,
                                const sf_record *state, const sf_ranges *done, sf_error *error)
{
    sf_predictions *self = predictions;
    self->draft = sf_text_copy(draft);
    sf_record_read(state, "regions", SF_INTEGERS, self->regions, 2 * self->region_count, error);
    self->file_bytes = sf_record_integer(state, "bytes", error);
    self->checksum = (uint64_t)sf_record_integer(state, "checksum", error);
    if (self->team->rank == 0 && size_of(draft) != self->file_bytes) refuse_draft(self, error);
    if (sf_team_agree(self->team, error)) return error->status;

    self->unchecked = between_regions(self);
    for (size_t region = 0; region < self->first_count; region++)
        for (size_t i = 0; i < done->count; i++)
            sf_ranges_add(&self->unchecked, bytes_of(self, region, done->items[i]));
    return open_pages(self, error);
}

sf_status sf_predictions_check(sf_predictions *predictions, bool *checked, sf_error *error)
{
    sf_predictions *self = predictions;
    const sf_team *team = self->team;
    const size_t steps = (size_t)sf_ranges_size(&self->unchecked) / CHECK_BYTES / team->size + 1;
    sf_ranges step = {0}, own = {0};
    sf_ranges_add_share(&step, &self->unchecked, steps, 0);
    sf_ranges_add_share(&own, &step, team->size, team->rank);
    uint64_t found = 0;
    sf_pages_read_back(self->draft, &own, &found, error);
    sf_team_sum(team, (int64_t *)&found, 1);
    self->checksum_found += found;

    const int64_t reached = step.count ? step.items[step.count - 1].end : self->file_bytes;
    const sf_ranges rest = sf_ranges_within(&self->unchecked, (sf_range){reached, INT64_MAX});
    sf_ranges_clear(&self->unchecked);
    self->unchecked = rest;
    sf_ranges_clear(&own);
    sf_ranges_clear(&step);
    *checked = rest.count == 0;
    if (sf_team_agree(team, error) || !*checked) return error->status;
    return self->checksum_found == self->checksum ? SF_OK : refuse_draft(self, error);
}

static sf_status put_rows(const sf_predictions *self, size_t thread, size_t region, sf_range rows,
                          const void *cells, sf_error *error)
{
    const int64_t size = row_bytes(self, region);
    return sf_pages_put(self->pages, thread, region, rows.begin * size, cells,
                        (size_t)((rows.end - rows.begin) * size), error);
}

static sf_status refuse_change(sf_error *error)
{
    return sf_fail(error, SF_INVALID,
                   "the input has changed since it was measured; run the command again");
}

static size_t copy_count(const sf_predictions *self)
{
    return self->first_heap - self->first_copy;
}

sf_status sf_predictions_open_tile(sf_predictions *predictions, size_t thread, sf_row first_row,
                                   size_t count, sf_error *error)
{
    const sf_predictions *self = predictions;
    const sf_table *table = self->plan.table;
    open_tile *tile = &self->tiles[thread];
    tile->block = first_row / (sf_row)table->block_rows;
    const sf_range room = rows_of(self, (sf_range){tile->block, tile->block + 1});
    if (first_row % (sf_row)table->block_rows == 0) {
        tile->rows.end = room.begin;
        for (size_t copy = 0; copy < copy_count(self); copy++) {
            const int64_t *starts =
                self->plan.heap_starts[sf_schema_first_copy(&table->schema) + copy];
            if (starts) self->heap_ends[thread * copy_count(self) + copy] = starts[tile->block];
        }
    }
    tile->rows = (sf_range){tile->rows.end, tile->rows.end + (sf_row)count};
    return tile->rows.end > room.end ? refuse_change(error) : SF_OK;
}

sf_status sf_predictions_put(sf_predictions *predictions, size_t thread, size_t output,
                             sf_range rows, const void *values, sf_error *error)
{
    const sf_row first = predictions->tiles[thread].rows.begin;
    return put_rows(predictions, thread, output, (sf_range){first + rows.begin, first + rows.end},
                    values, error);
}

sf_status sf_predictions_number(sf_predictions *predictions, size_t thread, const sf_row *numbers,
                                sf_error *error)
{
    return put_rows(predictions, thread, predictions->plan.output_count,
                    predictions->tiles[thread].rows, numbers, error);
}

/* Writes a tile's texts to the heap of a copy, and fills in the `references` to them. */
static sf_status put_collection(sf_predictions *self, size_t thread, size_t copy,
                                sf_heap_texts texts, char *references, sf_error *error)
{
    const size_t column = sf_schema_first_copy(&self->plan.table->schema) + copy,
                 bytes = sf_heap_size(texts);
    int64_t *end = &self->heap_ends[thread * copy_count(self) + copy];
    const int64_t start = *end;
    *end += (int64_t)bytes;
    if (*end > self->plan.heap_starts[column][self->tiles[thread].block + 1])
        return refuse_change(error);

    const size_t region = self->first_heap + copy;
    char *collection = sf_alloc(bytes, 1);
    sf_heap_encode(texts, self->regions[region].begin + start, collection, references);
    sf_pages_put(self->pages, thread, region, start, collection, bytes, error);
    free(collection);
    return error->status;
}

static sf_status copy_texts(sf_predictions *self, size_t thread, size_t copy, sf_heap_texts texts,
                            sf_error *error)
{
    for (size_t r = 0; r < texts.count; r++)
        if (texts.lengths[r] > (double)texts.width) return refuse_change(error);

    const size_t region = self->first_copy + copy;
    char *cells = sf_alloc(texts.count, (size_t)row_bytes(self, region));
    if (self->plan.heap_starts[sf_schema_first_copy(&self->plan.table->schema) + copy])
        put_collection(self, thread, copy, texts, cells, error);
    else
        for (size_t r = 0; r < texts.count; r++)
            memcpy(cells + r * texts.width, texts.cells + r * texts.width,
                   (size_t)texts.lengths[r]);
    put_rows(self, thread, region, self->tiles[thread].rows, cells, error);
    free(cells);
    return error->status;
}

sf_status sf_predictions_copy(sf_predictions *predictions, size_t thread, size_t column,
                              const char *cells, const double *lengths, sf_error *error)
{
    const sf_schema *schema = &predictions->plan.table->schema;
    const size_t copy = column - sf_schema_first_copy(schema);
    const sf_range rows = predictions->tiles[thread].rows;
    if (schema->columns[column].kind != SF_TEXT)
        return put_rows(predictions, thread, predictions->first_copy + copy, rows, cells, error);
    const sf_heap_texts texts = {(size_t)(rows.end - rows.begin), lengths, cells,
                                 .width = schema->columns[column].size};
    return copy_texts(predictions, thread, copy, texts, error);
}

sf_status sf_predictions_finish(sf_predictions *predictions, sf_error *error)
{
    const sf_record *counts = predictions->plan.counts;
    for (size_t i = 0; predictions->team->rank == 0 && i < counts->count; i++)
        sf_pages_put(predictions->pages, 0, predictions->first_count + i, 0,
                     counts->members[i]->integers, counts->members[i]->count * sizeof(int64_t),
                     error);
    sf_pages_sync(predictions->pages, &predictions->checksum, error);
    sf_pages_close(predictions->pages, error);
    predictions->pages = NULL;
    return sf_team_agree(predictions->team, error);
}
