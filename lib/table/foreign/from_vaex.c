/* vaex keeps a group for each column. It has `data`; perhaps a `mask`, or Arrow's `null_bitmap`;
 * and for text, whose data is bytes, the `indices` at which its cells start. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "store/hdf.h"
#include "table/dataset/elements.h"
#include "table/dataset/opening.h"
#include "table/foreign/conventions.h"
#include "table/source/attributes.h"

enum { DATA, INDICES, MASK, BITMAP, PART_COUNT };

static const char *const part_names[] = {"data", "indices", "mask", "null_bitmap"};

/* A part that the column lacks is {0}. */
typedef struct {
    sf_dataset parts[PART_COUNT];
} column;

static void destroy_column(void *state)
{
    for (size_t i = 0; i < PART_COUNT; i++) sf_dataset_clear(&((column *)state)->parts[i]);
    free(state);
}

static sf_status check_column(const sf_dataset *dataset, size_t offset, sf_error *error)
{
    const column *self = dataset->state;
    for (size_t i = 0; !error->status && i < PART_COUNT; i++)
        sf_dataset_check(&self->parts[i], offset, error);
    return error->status;
}

/* The caller frees them. */
static char *read_cells(const sf_dataset *part, sf_window_workspace *workspace, int64_t first,
                        size_t count, sf_error *error)
{
    char *cells = sf_alloc(count, part->row_bytes);
    const sf_box box = {.rank = 1, .start = {(hsize_t)first}, .count = {count}};
    sf_elements_load(part, &box, workspace, NULL, cells, error);
    return cells;
}

/* One byte for each row, which is not 0 if the cell is missing. The caller frees them. */
static char *read_absences(const column *self, sf_window_workspace *workspace, int64_t first,
                           size_t count, sf_error *error)
{
    char *absent = self->parts[MASK].name
                       ? read_cells(&self->parts[MASK], workspace, first, count, error)
                       : sf_alloc(count, 1);
    if (!self->parts[BITMAP].name) return absent;
    const size_t skipped = (size_t)first % 8;
    char *bits =
        read_cells(&self->parts[BITMAP], workspace, first / 8, (skipped + count + 7) / 8, error);
    for (size_t r = 0; r < count; r++)
        if (!((unsigned char)bits[(skipped + r) / 8] >> (skipped + r) % 8 & 1)) absent[r] = 1;
    free(bits);
    return absent;
}

/* A row is the number and then its mask. */
static sf_status load_numbers(const sf_dataset *dataset, const sf_box *box,
                              sf_window_workspace *workspace, sf_texts *texts, void *elements,
                              sf_error *error)
{
    (void)texts;
    const int64_t first = (int64_t)*box->start;
    const size_t count = *box->count;
    char *rows = elements;
    const column *self = dataset->state;
    const size_t size = self->parts[DATA].row_bytes;
    char *cells = read_cells(&self->parts[DATA], workspace, first, count, error);
    char *absent = read_absences(self, workspace, first, count, error);
    for (size_t r = 0; r < count; r++) {
        memcpy(rows + r * dataset->row_bytes, cells + r * size, size);
        rows[r * dataset->row_bytes + size] = absent[r];
    }
    free(absent);
    free(cells);
    return error->status;
}

/* [count + 1] places in the data. The caller frees them. */
static int64_t *read_starts(const column *self, sf_window_workspace *workspace, int64_t first,
                            size_t count, sf_error *error)
{
    const sf_dataset *indices = &self->parts[INDICES];
    char *cells = read_cells(indices, workspace, first, count + 1, error);
    int64_t *starts = sf_alloc(count + 1, sizeof *starts);
    for (size_t r = 0; !error->status && r <= count; r++) {
        starts[r] = sf_cell_integer(indices->members->cell.storage, cells + r * indices->row_bytes);
        if (starts[r] < (r ? starts[r - 1] : 0) || starts[r] > self->parts[DATA].row_count)
            sf_fail(error, SF_INVALID, "the indices of the column '%s' are damaged at row %" PRId64,
                    indices->name, first + (int64_t)r);
    }
    free(cells);
    return starts;
}

static sf_status load_texts(const sf_dataset *dataset, const sf_box *box,
                            sf_window_workspace *workspace, sf_texts *texts, void *elements,
                            sf_error *error)
{
    const int64_t first = (int64_t)*box->start;
    const size_t count = *box->count;
    const char **cells = elements;
    const column *self = dataset->state;
    int64_t *starts = read_starts(self, workspace, first, count, error);
    char *bytes = read_cells(&self->parts[DATA], workspace, *starts,
                             error->status ? 0 : (size_t)(starts[count] - *starts), error);
    char *absent = read_absences(self, workspace, first, count, error);
    for (size_t r = 0; !error->status && r < count; r++)
        cells[r] = absent[r] ? NULL
                             : sf_texts_add(texts, bytes + (starts[r] - *starts),
                                            (size_t)(starts[r + 1] - starts[r]));
    free(absent);
    free(bytes);
    free(starts);
    return error->status;
}

static const sf_assembler masked_numbers = {.check = check_column,
                                            .load = load_numbers,
                                            .destroy = destroy_column},
                          indexed_texts = {
                              .check = check_column, .load = load_texts, .destroy = destroy_column};

static bool is_usable(const sf_dataset *part, int64_t rows, sf_storage last, bool bytes)
{
    if (!part->name) return true;
    const sf_member *member = part->members;
    return part->rank == 1 && part->member_count == 1 && !member->name && !member->obstacle &&
           member->count == 1 && member->cell.storage <= last && part->row_count >= rows &&
           (!bytes || part->row_bytes == 1);
}

/* Takes over `self`. */
static sf_dataset assemble(column *self, const char *name)
{
    const sf_dataset *parts = self->parts;
    const bool text = parts[INDICES].name;
    const int64_t rows = text ? parts[INDICES].row_count - 1 : parts[DATA].row_count;
    const bool usable = rows >= 0 &&
                        is_usable(&parts[DATA], 0, text ? SF_FIXED_TEXT : SF_FLOAT64, text) &&
                        is_usable(&parts[INDICES], 0, SF_UINT64, false) &&
                        is_usable(&parts[MASK], rows, SF_UINT8, true) &&
                        is_usable(&parts[BITMAP], rows / 8 + (rows % 8 > 0), SF_UINT8, true);
    sf_cell_type cell = sf_variable_text_type();
    if (usable && !text) {
        cell = parts[DATA].members->cell;
        parts[DATA].members->cell = (sf_cell_type){0};
    }
    sf_dataset dataset =
        sf_dataset_assemble(name, rows, 1, cell, text ? &indexed_texts : &masked_numbers, self);
    if (!text) dataset.members->mask_offset = dataset.row_bytes++;
    for (size_t i = 0; i < PART_COUNT; i++) {
        dataset.stamp = sf_random(dataset.stamp, parts[i].stamp);
        sf_strings_extend(&dataset.files, &parts[i].files);
        if (parts[i].obstacle) sf_dataset_obstruct(&dataset, "%s", parts[i].obstacle);
    }
    if (!usable) sf_dataset_obstruct(&dataset, "its parts are not as vaex writes them");
    return dataset;
}

/* `type` names what HDF5 has no type for. */
static void apply_type(sf_dataset *dataset, const char *type, bool has_indices)
{
    if (dataset->obstacle || !*type || (has_indices && strcmp(type, "str") == 0)) return;
    if (!sf_is_time_type(type) || dataset->member_count != 1 ||
        dataset->members->cell.size != sizeof(int64_t) ||
        !sf_storage_is_integer(dataset->members->cell.storage) ||
        !sf_coding_set_time(&dataset->members->coding, type))
        sf_dataset_obstruct(dataset, "it has vaex's type %s", type);
    else
        dataset->members->cell.storage = SF_INT64; /* which some versions store as unsigned */
}

static sf_dataset open_column(hid_t group, const char *name)
{
    column *self = sf_alloc(1, sizeof *self);
    size_t count = 0;
    for (size_t i = 0; i < PART_COUNT; i++) {
        if (i != DATA && H5Lexists(group, part_names[i], H5P_DEFAULT) <= 0) continue;
        self->parts[i] = sf_dataset_open(group, part_names[i], name);
        count++;
    }
    char *type = sf_attribute_text(self->parts[DATA].id, "dtype");
    const bool has_indices = self->parts[INDICES].name;
    sf_dataset dataset = count > 1 ? assemble(self, name) : self->parts[DATA];
    if (count == 1) free(self);
    apply_type(&dataset, type, has_indices);
    free(type);
    return dataset;
}

static void add_column(hid_t columns, const char *link, sf_layout *layout)
{
    const hid_t group = H5Gopen2(columns, link, H5P_DEFAULT);
    char *alias = sf_attribute_text(group, "alias"), *kind = sf_attribute_text(group, "type");
    const char *name = *alias ? alias : link;
    if (*kind)
        sf_layout_add(layout, (sf_dataset){.name = sf_text_copy(name),
                                           .obstacle = sf_format("it has vaex's type %s", kind)});
    else
        sf_layout_add(layout,
                      group < 0 ? sf_dataset_open(columns, link, name) : open_column(group, name));
    free(kind);
    free(alias);
    sf_hdf_close(group);
}

/* Columns that are datasets are an ordinary table, whatever attributes their group has. */
static bool holds_columns(hid_t group, const char *path)
{
    if (H5Aexists_by_name(group, path, "column_order", H5P_DEFAULT) <= 0) return false;
    const hid_t first = H5Oopen_by_idx(group, path, H5_INDEX_NAME, H5_ITER_INC, 0, H5P_DEFAULT);
    const bool is_group = sf_hdf_kind(first) == H5I_GROUP;
    sf_hdf_close(first);
    return is_group;
}

/* /table, or /table/columns. */
static bool is_table(hid_t group)
{
    return holds_columns(group, ".") ||
           (H5Lexists(group, "columns", H5P_DEFAULT) > 0 && holds_columns(group, "columns"));
}

static sf_status lay_out(hid_t group, sf_layout *layout, sf_error *error)
{
    const hid_t columns = H5Gopen2(group, holds_columns(group, ".") ? "." : "columns", H5P_DEFAULT);
    char *order = sf_attribute_text(columns, "column_order");
    for (char *rest = order; rest;) sf_strings_add(&layout->order, strsep(&rest, ","));
    sf_strings links = {0};
    sf_layout_list(columns, &links, error);
    for (size_t i = 0; !error->status && i < links.count; i++)
        add_column(columns, links.items[i], layout);
    sf_strings_clear(&links);
    free(order);
    sf_hdf_close(columns);
    return error->status;
}

const sf_convention sf_from_vaex = {.owns = is_table, .lay_out = lay_out};
