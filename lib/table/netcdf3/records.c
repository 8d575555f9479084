#include "table/netcdf3/records.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/dataset/elements.h"

/* Records that lie closer than NEAR_BYTES are picked from reads of SPAN_BYTES. */
enum { NEAR_BYTES = 4096, SPAN_BYTES = 256 << 10 };

typedef struct {
    const sf_netcdf3_variable *variable;
    const sf_open_file *file;
    sf_conversion conversion;
} records;

static sf_status read_bytes(const records *self, sf_requester *requester, size_t start,
                            size_t bytes, char *data, sf_error *error)
{
    const sf_netcdf3_variable *variable = self->variable;
    const size_t count = variable->is_unlimited ? variable->shape.length[0] : 1;
    /* Between the short records of a coordinate lie the long ones of other variables. */
    const bool is_dense =
        variable->stride < NEAR_BYTES || variable->stride < 2 * variable->record_bytes;
    const size_t reach = is_dense ? count * variable->stride - start
                                  : variable->record_bytes - start % variable->stride;
    const sf_request request = {self->file, variable->begin + start, bytes, reach};
    return sf_requester_read(requester, request, data, error);
}

/* Reads the same part of `count` records, from the record `first` on. */
static sf_status read_records(const records *self, sf_requester *requester, size_t first,
                              size_t count, const sf_box *part, const sf_box *record, char *cells,
                              sf_error *error)
{
    const size_t size = self->variable->type.size, stride = self->variable->stride;
    const size_t part_bytes = sf_box_size(part) * size;
    char *span = count > 1 ? sf_resize(NULL, count, stride) : NULL;
    if (span)
        read_bytes(self, requester, first * stride,
                   (count - 1) * stride + self->variable->record_bytes, span, error);
    sf_runs runs;
    sf_runs_start(&runs, part, record, part);
    do {
        const size_t from = runs.from * size, bytes = runs.length * size;
        char *place = cells + runs.to * size;
        if (!span) read_bytes(self, requester, first * stride + from, bytes, place, error);
        for (size_t r = 0; span && r < count; r++)
            memcpy(place + r * part_bytes, span + r * stride + from, bytes);
    } while (!error->status && sf_runs_next(&runs));
    free(span);
    return error->status;
}

static sf_status load(const sf_dataset *dataset, const sf_box *box, sf_window_workspace *workspace,
                      sf_texts *texts, void *elements, sf_error *error)
{
    (void)texts;
    const records *self = dataset->state;
    const sf_netcdf3_variable *variable = self->variable;
    sf_box part = *box, record = sf_shape_box(&variable->shape);
    const size_t first = variable->is_unlimited ? box->start[0] : 0;
    const size_t count = variable->is_unlimited ? box->count[0] : 1;
    if (variable->is_unlimited) {
        part.start[0] = 0;
        part.count[0] = record.count[0] = 1;
    }
    const size_t part_bytes = sf_box_size(&part) * variable->type.size;
    const size_t step = variable->stride < NEAR_BYTES ? SPAN_BYTES / variable->stride : 1;
    const bool swaps = self->conversion.step_count > 0;
    char *stored =
        swaps ? sf_work_buffer_reserve(&workspace->stored, count * part_bytes) : elements;
    for (size_t done = 0; !error->status && done < count; done += step)
        read_records(self, &workspace->requester, first + done, sf_min(step, count - done), &part,
                     &record, stored + done * part_bytes, error);
    if (error->status || !swaps) return error->status;
    return sf_convert(&self->conversion, workspace->kernels, (sf_text_route){0}, stored,
                      sf_box_size(box), elements, error);
}

static sf_status check(const sf_dataset *dataset, size_t offset, sf_error *error)
{
    (void)dataset, (void)offset; /* a file that is too short was refused when it was opened */
    return error->status;
}

static void destroy(void *state)
{
    records *self = state;
    sf_conversion_clear(&self->conversion);
    free(self);
}

void sf_netcdf3_assemble(sf_dataset *dataset, const sf_netcdf3_variable *variable,
                         const sf_open_file *file)
{
    static const sf_assembler assembler = {.check = check, .destroy = destroy, .load = load};
    records *self = sf_alloc(1, sizeof *self);
    *self = (records){.variable = variable, .file = file};
    const hid_t stored = H5Dget_type(dataset->id);
    sf_conversion_plan(dataset->file, stored, dataset->memory_type, &self->conversion);
    sf_hdf_close(stored);
    dataset->assembler = &assembler;
    dataset->state = self;
}
