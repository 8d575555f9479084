#include "table/dataset/parts.h"

#include <string.h>

#include "core/bits.h"
#include "table/dataset/elements.h"

bool sf_dataset_is_vector(const sf_dataset *dataset)
{
    const sf_member *member = dataset->members;
    return dataset->rank == 1 && dataset->member_count == 1 && !member->name && !member->obstacle &&
           member->count == 1;
}

void sf_dataset_adopt_part(sf_dataset *whole, const sf_dataset *part)
{
    whole->stamp = sf_random(whole->stamp, part->stamp);
    sf_strings_extend(&whole->files, &part->files);
    if (part->obstacle) sf_dataset_obstruct(whole, "%s", part->obstacle);
}

typedef struct {
    sf_dataset values, mask;
} masked;

static void destroy_masked(void *state)
{
    sf_dataset_clear(&((masked *)state)->values);
    sf_dataset_clear(&((masked *)state)->mask);
    free(state);
}

static sf_status check_masked(const sf_dataset *dataset, size_t offset, sf_error *error)
{
    const masked *self = dataset->state;
    sf_dataset_check(&self->values, offset, error);
    sf_dataset_check(&self->mask, 0, error);
    return error->status;
}

/* A row is the cell and then its mask. */
static void interleave(const masked *self, const char *cells, size_t count, char *rows)
{
    const size_t size = self->values.row_bytes;
    for (size_t r = 0; r < count; r++, rows += size + 1) {
        memcpy(rows, cells + r * size, size);
        rows[size] = cells[count * size + r];
    }
}

static sf_status fetch_masked(const sf_dataset *dataset, int64_t first, size_t count, char *rows,
                              sf_error *error)
{
    const masked *self = dataset->state;
    char *cells = sf_alloc(count, dataset->row_bytes);
    sf_dataset_fetch(&self->values, first, count, cells, error);
    sf_dataset_fetch(&self->mask, first, count, cells + count * self->values.row_bytes, error);
    interleave(self, cells, count, rows);
    free(cells);
    return error->status;
}

static sf_status load_masked(const sf_dataset *dataset, const sf_box *box,
                             sf_window_workspace *workspace, sf_texts *texts, void *elements,
                             sf_error *error)
{
    const masked *self = dataset->state;
    const size_t count = box->count[0];
    char *cells = sf_alloc(count, dataset->row_bytes);
    sf_elements_load(&self->values, box, workspace, texts, cells, error);
    sf_elements_load(&self->mask, box, workspace, NULL, cells + count * self->values.row_bytes,
                     error);
    interleave(self, cells, count, elements);
    free(cells);
    return error->status;
}

static const sf_assembler masked_cells = {
    .check = check_masked, .fetch = fetch_masked, .destroy = destroy_masked, .load = load_masked};

sf_dataset sf_dataset_with_mask(const char *name, sf_dataset values, sf_dataset mask)
{
    const bool fit = sf_dataset_is_vector(&values) && sf_dataset_is_vector(&mask) &&
                     mask.row_bytes == 1 && mask.row_count == values.row_count;
    sf_cell_type cell = sf_variable_text_type();
    if (fit) { /* the values keep what reading them needs */
        cell = values.members->cell;
        values.members->cell.member_names = (sf_strings){0};
        values.members->cell.member_values = NULL;
    }
    const masked parts = {values, mask};
    sf_dataset dataset = sf_dataset_assemble(name, values.row_count, 1, cell, &masked_cells,
                                             sf_copy(&parts, 1, sizeof parts));
    dataset.members->mask_offset = dataset.row_bytes++;
    dataset.element_bytes = dataset.row_bytes;
    dataset.chunk_rows = values.chunk_rows;
    sf_dataset_adopt_part(&dataset, &values);
    sf_dataset_adopt_part(&dataset, &mask);
    if (!fit)
        sf_dataset_obstruct(&dataset, "its values and its mask are not two lists of one length");
    return dataset;
}
