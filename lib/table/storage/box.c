#include "table/storage/box.h"

#include <string.h>

#include "core/memory.h"

size_t sf_box_size(const sf_box *box)
{
    size_t size = 1;
    for (int d = 0; d < box->rank; d++) size *= box->count[d];
    return size;
}

bool sf_box_intersect(const sf_box *a, const sf_box *b, sf_box *common)
{
    common->rank = a->rank;
    for (int d = 0; d < a->rank; d++) {
        const size_t start = sf_max(a->start[d], b->start[d]);
        const size_t end = sf_min(a->start[d] + a->count[d], b->start[d] + b->count[d]);
        if (end <= start) return false;
        common->start[d] = start;
        common->count[d] = end - start;
    }
    return true;
}

bool sf_box_select(const sf_box *box, hid_t space)
{
    return box->rank == 0 ||
           H5Sselect_hyperslab(space, H5S_SELECT_SET, box->start, NULL, box->count, NULL) >= 0;
}

void sf_runs_start(sf_runs *runs, const sf_box *part, const sf_box *from, const sf_box *to)
{
    runs->from = runs->to = 0;
    runs->length = 1;
    runs->rank = part->rank;
    size_t from_step = 1, to_step = 1;
    for (int d = part->rank - 1; d >= 0; d--) {
        const bool joins =
            part->count[d] == 1 || (from_step == runs->length && to_step == runs->length);
        if (runs->rank == d + 1 && joins) {
            runs->length *= part->count[d];
            runs->rank = d;
        }
        runs->from += (part->start[d] - from->start[d]) * from_step;
        runs->to += (part->start[d] - to->start[d]) * to_step;
        runs->index[d] = 0;
        runs->count[d] = part->count[d];
        runs->from_step[d] = from_step;
        runs->to_step[d] = to_step;
        from_step *= from->count[d];
        to_step *= to->count[d];
    }
}

static inline void copy_strided(const char *source, size_t from_step, char *destination,
                                size_t to_step, size_t count, size_t bytes)
{
    for (size_t i = 0; i < count; i++)
        memcpy(destination + i * to_step, source + i * from_step, bytes);
}

void sf_box_copy(const sf_box *part, size_t element_bytes, const sf_box *from, const char *source,
                 const sf_box *to, char *destination)
{
    sf_runs runs;
    sf_runs_start(&runs, part, from, to);
    const size_t bytes = runs.length * element_bytes;
    size_t count = 1, from_step = 0, to_step = 0;
    if (runs.rank > 0) { /* the innermost dimension gets a loop of its own */
        const int last = --runs.rank;
        count = runs.count[last];
        from_step = runs.from_step[last] * element_bytes;
        to_step = runs.to_step[last] * element_bytes;
    }
    do {
        const char *in = source + runs.from * element_bytes;
        char *out = destination + runs.to * element_bytes;
        switch (bytes) { /* with a constant size memcpy is one move */
        case 4: copy_strided(in, from_step, out, to_step, count, 4); break;
        case 8: copy_strided(in, from_step, out, to_step, count, 8); break;
        default: copy_strided(in, from_step, out, to_step, count, bytes); break;
        }
    } while (sf_runs_next(&runs));
}

char *sf_box_place(const sf_box *part, size_t element_bytes, const sf_box *box, char *elements)
{
    sf_runs runs;
    sf_runs_start(&runs, part, part, box);
    return runs.rank == 0 ? elements + runs.to * element_bytes : NULL;
}
