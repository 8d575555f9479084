#include "table/predictions.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "store/archive.h"
#include "store/files.h"
#include "store/hdf.h"

typedef struct {
    hid_t id, type;
    size_t size;
    size_t column; /* that it copies, or SF_NOT_FOUND */
} output_dataset;

struct sf_predictions {
    const sf_team *team;
    const char *path;
    char *draft;
    hid_t file;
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
static void add_dataset(sf_predictions *self, const char *path, hid_t type, size_t column,
                        sf_row rows, sf_error *error)
{
    const hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)rows}, NULL);
    const hid_t links = H5Pcreate(H5P_LINK_CREATE), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(links, true);
    H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
    const hid_t id = H5Dcreate2(self->file, path, type, space, links, layout, H5P_DEFAULT);
    if (id < 0) sf_hdf_fail(error, SF_FAILED, "cannot create %s in %s", path, self->path);
    self->datasets[self->count++] = (output_dataset){id, type, H5Tget_size(type), column};
    sf_hdf_close(layout);
    sf_hdf_close(links);
    sf_hdf_close(space);
}

/* Collective. One rank has no use for MPI-IO. */
static sf_status create_draft(sf_predictions *self, sf_error *error)
{
    const sf_team *team = self->team;
    if (team->size > 1 && strchr(self->path, ':'))
        return sf_fail(error, SF_INVALID,
                       "MPI-IO cannot write %s, since it has a colon; choose another path",
                       self->path);
    if (team->rank == 0) unlink(self->draft); /* left by a kill */
    sf_team_agree(team, error);
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    if (team->size > 1) H5Pset_fapl_mpio(access, team->comm, MPI_INFO_NULL);
    self->file = H5Fcreate(self->draft, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    if (self->file < 0) sf_hdf_fail(error, SF_FAILED, "cannot create %s", self->path);
    sf_hdf_close(access);
    return sf_team_agree(team, error);
}

sf_status sf_predictions_start(const sf_team *team, const char *path, const sf_table *table,
                               const sf_strings *outputs, const sf_record *description,
                               sf_predictions **predictions, sf_error *error)
{
    const sf_schema *schema = &table->schema;
    const size_t most = outputs->count + schema->count - schema->feature_count;
    sf_predictions *self = *predictions = sf_alloc(1, sizeof *self);
    *self = (sf_predictions){team,
                             path,
                             sf_format("%s.partial", path),
                             H5I_INVALID_HID,
                             sf_alloc(most, sizeof(output_dataset)),
                             0,
                             sf_alloc(team->threads * most, sizeof(sf_buffer))};
    if (create_draft(self, error)) return error->status;

    const sf_row rows = table->rows[SF_INPUT].end;
    if (!sf_archive_put(self->file, SF_PREDICTIONS, description))
        sf_hdf_fail(error, SF_FAILED, "cannot write %s", path);
    for (size_t i = 0; i < outputs->count; i++)
        add_dataset(self, outputs->items[i], H5Tcopy(H5T_NATIVE_DOUBLE), SF_NOT_FOUND, rows, error);
    for (size_t c = schema->feature_count; c < schema->count; c++) {
        char *name = copied_path(schema->columns[c].name);
        add_dataset(self, name, copied_type(&schema->columns[c]), c, rows, error);
        free(name);
    }
    return sf_team_agree(team, error);
}

/* The caller holds the HDF5 lock. */
static void write_rows(const sf_predictions *self, const output_dataset *dataset, sf_row end,
                       const sf_buffer *cells, sf_error *error)
{
    const hsize_t count = cells->size / dataset->size, start = (hsize_t)end - count;
    const hid_t stored = H5Dget_space(dataset->id), memory = H5Screate_simple(1, &count, NULL);
    if (H5Sselect_hyperslab(stored, H5S_SELECT_SET, &start, NULL, &count, NULL) < 0 ||
        H5Dwrite(dataset->id, dataset->type, memory, stored, H5P_DEFAULT, cells->data) < 0)
        sf_hdf_fail(error, SF_FAILED, "cannot write %s", self->path);
    sf_hdf_close(memory);
    sf_hdf_close(stored);
}

sf_status sf_predictions_add(sf_predictions *predictions, size_t thread, const sf_tile *tile,
                             const double *const *values, bool last, sf_error *error)
{
    for (size_t i = 0; i < predictions->count; i++) {
        const output_dataset *dataset = &predictions->datasets[i];
        sf_buffer *cells = &predictions->pending[thread * predictions->count + i];
        sf_buffer_put(cells,
                      dataset->column == SF_NOT_FOUND ? (const void *)values[i]
                                                      : tile->cells[dataset->column],
                      tile->rows * dataset->size);
        if (!last) continue;
#pragma omp critical(hdf5)
        write_rows(predictions, dataset, tile->first_row + (sf_row)tile->rows, cells, error);
        cells->size = 0;
    }
    return error->status;
}

sf_status sf_predictions_finish(sf_predictions *predictions, sf_error *error)
{
    const sf_team *team = predictions->team;
    /* Under MPI-IO the flush makes every rank sync what it wrote. */
    bool closed = predictions->file < 0 || error->status ||
                  H5Fflush(predictions->file, H5F_SCOPE_GLOBAL) >= 0;
    for (size_t i = 0; i < predictions->count; i++) {
        closed = (predictions->datasets[i].id < 0 || H5Dclose(predictions->datasets[i].id) >= 0) &&
                 closed;
        sf_hdf_close(predictions->datasets[i].type);
    }
    if ((predictions->file >= 0 && H5Fclose(predictions->file) < 0) || !closed)
        sf_hdf_fail(error, SF_FAILED, "cannot write %s", predictions->path);
    if (sf_team_agree(team, error) == SF_OK && team->rank == 0)
        sf_path_publish(predictions->draft, predictions->path, error);
    if (error->status && team->rank == 0) unlink(predictions->draft);

    for (size_t i = 0; i < team->threads * predictions->count; i++)
        free(predictions->pending[i].data);
    free(predictions->pending);
    free(predictions->datasets);
    free(predictions->draft);
    free(predictions);
    return sf_team_agree(team, error);
}
