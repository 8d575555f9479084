/* One rank lays the file out, and then all write their rows straight into it. Under HDF5's MPI-IO
 * driver, a write that fails on one rank while the file is flushed leaves the others waiting. */
#include "table/predictions.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "store/archive.h"
#include "store/drafts.h"
#include "store/files.h"
#include "store/hdf.h"

typedef struct {
    size_t offset, size; /* of its first cell in the file, and of each row */
    size_t column;       /* that it copies, or SF_NOT_FOUND */
} output_dataset;

struct sf_predictions {
    const sf_team *team;
    const sf_claim *claim;
    const char *path;
    char *draft;
    int file;
    output_dataset *datasets; /* the models' outputs, and then the copies */
    size_t count;
    sf_buffer *pending; /* [threads][count] */
};

static hid_t copied_type(const sf_column *column)
{
    if (column->kind == SF_TEXT) return sf_hdf_text_type(column->size);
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

/* Takes over `type`. */
static void add_dataset(sf_predictions *self, hid_t file, const char *path, hid_t type,
                        size_t column, const hsize_t shape[3], sf_error *error)
{
    const hsize_t kept[] = {shape[0], shape[1] > 1 ? shape[1] : shape[2], shape[2]};
    const hid_t space = H5Screate_simple(1 + (shape[1] > 1) + (shape[2] > 1), kept, NULL);
    const hid_t links = H5Pcreate(H5P_LINK_CREATE), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(links, true);
    H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
    H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
    const hid_t id = H5Dcreate2(file, path, type, space, links, layout, H5P_DEFAULT);
    if (id < 0) sf_hdf_fail(error, SF_FAILED, "cannot create %s in %s", path, self->path);
    self->datasets[self->count++] =
        (output_dataset){H5Dget_offset(id), H5Tget_size(type) * shape[1] * shape[2], column};
    sf_hdf_close(id);
    sf_hdf_close(layout);
    sf_hdf_close(links);
    sf_hdf_close(space);
    sf_hdf_close(type);
}

static void lay_out(sf_predictions *self, const sf_table *table, const sf_prediction_shape *outputs,
                    size_t output_count, const sf_record *description, sf_error *error)
{
    unlink(self->draft); /* left by a kill */
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    const hid_t file = H5Fcreate(self->draft, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    sf_hdf_close(access);
    if (file < 0 || !sf_archive_put(file, SF_PREDICTIONS, description))
        sf_hdf_fail(error, SF_FAILED, "cannot write %s", self->path);

    const sf_schema *schema = &table->schema;
    const hsize_t rows = (hsize_t)table->rows[SF_INPUT].end;
    for (size_t i = 0; !error->status && i < output_count; i++)
        add_dataset(self, file, outputs[i].path, H5Tcopy(H5T_NATIVE_DOUBLE), SF_NOT_FOUND,
                    (hsize_t[]){rows, outputs[i].outputs, outputs[i].terms}, error);
    for (size_t c = schema->feature_count; !error->status && c < schema->count; c++) {
        char *name = copied_path(schema->columns[c].name);
        add_dataset(self, file, name, copied_type(&schema->columns[c]), c, (hsize_t[]){rows, 1, 1},
                    error);
        free(name);
    }
    if (file >= 0 && H5Fclose(file) < 0)
        sf_hdf_fail(error, SF_FAILED, "cannot write %s", self->path);
}

static sf_status report_errno(const sf_predictions *self, sf_error *error)
{
    return sf_fail(error, SF_FAILED, "cannot write %s: %s", self->path, strerror(errno));
}

sf_status sf_predictions_start(const sf_team *team, const sf_claim *claim, const char *path,
                               const sf_table *table, const sf_prediction_shape *outputs,
                               size_t output_count, const sf_record *description,
                               sf_predictions **predictions, sf_error *error)
{
    const size_t count = output_count + table->schema.count - table->schema.feature_count;
    sf_predictions *self = *predictions = sf_alloc(1, sizeof *self);
    *self = (sf_predictions){team, claim,
                             path, sf_draft_name(path),
                             -1,   sf_alloc(count, sizeof(output_dataset)),
                             0,    sf_alloc(team->threads * count, sizeof(sf_buffer))};
    if (team->rank == 0) lay_out(self, table, outputs, output_count, description, error);
    if (sf_team_agree(team, error)) return error->status;
    self->count = count;
    sf_team_broadcast_new(team, (void **)&self->draft, &(size_t){strlen(self->draft) + 1});
    sf_team_broadcast(team, self->datasets, count * sizeof *self->datasets);
    self->file = open(self->draft, O_WRONLY | O_CLOEXEC);
    if (self->file < 0) report_errno(self, error);
    return sf_team_agree(team, error);
}

static void write_rows(const sf_predictions *self, const output_dataset *dataset, sf_row end,
                       const char *cells, size_t bytes, sf_error *error)
{
    const size_t start = dataset->offset + (size_t)end * dataset->size - bytes;
    for (size_t done = 0; !error->status && done < bytes;) {
        const ssize_t written =
            pwrite(self->file, cells + done, bytes - done, (off_t)(start + done));
        if (written < 0) report_errno(self, error);
        done += (size_t)written;
    }
}

sf_status sf_predictions_add(sf_predictions *predictions, size_t thread, const sf_tile *tile,
                             const double *const *values, bool last, sf_error *error)
{
    for (size_t i = 0; i < predictions->count; i++) {
        const output_dataset *dataset = &predictions->datasets[i];
        if (dataset->column == SF_NOT_FOUND && !values[i]) continue;
        sf_buffer *cells = &predictions->pending[thread * predictions->count + i];
        sf_buffer_put(cells,
                      dataset->column == SF_NOT_FOUND ? (const void *)values[i]
                                                      : tile->cells[dataset->column],
                      tile->rows * dataset->size);
        if (!last) continue;
        write_rows(predictions, dataset, tile->first_row + (sf_row)tile->rows, cells->data,
                   cells->size, error);
        cells->size = 0;
    }
    return error->status;
}

sf_status sf_predictions_put(const sf_predictions *predictions, size_t output, sf_range rows,
                             const double *values, sf_error *error)
{
    const output_dataset *dataset = &predictions->datasets[output];
    write_rows(predictions, dataset, rows.end, (const char *)values,
               (size_t)(rows.end - rows.begin) * dataset->size, error);
    return error->status;
}

sf_status sf_predictions_finish(sf_predictions *predictions, sf_error *error)
{
    const sf_team *team = predictions->team;
    /* Each host has a cache of its own, so every rank syncs. */
    if (!error->status && fsync(predictions->file)) report_errno(predictions, error);
    if (predictions->file >= 0 && close(predictions->file)) report_errno(predictions, error);
    if (sf_team_agree(team, error) == SF_OK && team->rank == 0)
        sf_claim_publish(predictions->claim, predictions->draft, predictions->path, error);
    if (error->status && team->rank == 0)
        sf_claim_discard(predictions->claim, predictions->draft, error);

    for (size_t i = 0; i < team->threads * predictions->count; i++)
        free(predictions->pending[i].data);
    free(predictions->pending);
    free(predictions->datasets);
    free(predictions->draft);
    free(predictions);
    return sf_team_agree(team, error);
}
