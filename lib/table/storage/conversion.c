#include "table/storage/conversion.h"

#include <string.h>

#include "kernels/generic/halves.h"
#include "store/hdf.h"
#include "store/heap.h"

typedef enum { COPY, SWAP, WIDEN, SWAP_AND_WIDEN, RESOLVE } action;

/* `count` values side by side in each element. */
typedef struct sf_conversion_step {
    action action;
    size_t from, to, count;
    size_t size; /* of a stored value */
} step;

static bool is_half(hid_t type)
{
    size_t sign, exponent, exponent_bits, mantissa, mantissa_bits;
    return H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == 2 &&
           H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits) >= 0 &&
           sign == 15 && exponent == 10 && exponent_bits == 5 && mantissa == 0 &&
           mantissa_bits == 10 && H5Tget_ebias(type) == 15 && H5Tget_norm(type) == H5T_NORM_IMPLIED;
}

/* Whether the two differ only in that the first is big-endian. */
static bool is_swapped(hid_t stored, hid_t memory)
{
    const bool is_enum = H5Tget_class(stored) == H5T_ENUM;
    const hid_t from = is_enum ? H5Tget_super(stored) : H5Tcopy(stored);
    const hid_t to = is_enum ? H5Tget_super(memory) : H5Tcopy(memory);
    const bool swapped = H5Tget_order(from) == H5T_ORDER_BE &&
                         H5Tset_order(from, H5T_ORDER_LE) >= 0 && H5Tequal(from, to) > 0;
    sf_hdf_close(to);
    sf_hdf_close(from);
    return swapped;
}

/* Sets the action and the size, for a type that is no array. */
static bool choose_action(hid_t stored, hid_t memory, step *next)
{
    next->size = H5Tget_size(stored);
    if (H5Tis_variable_str(stored) > 0) {
        next->action = RESOLVE;
        next->size = SF_HEAP_REFERENCE_BYTES;
    } else if (H5Tequal(stored, memory) > 0) {
        next->action = COPY;
    } else if (is_half(stored)) {
        next->action = H5Tget_order(stored) == H5T_ORDER_BE ? SWAP_AND_WIDEN : WIDEN;
    } else {
        next->action = SWAP;
        return is_swapped(stored, memory);
    }
    return true;
}

static bool add_step(sf_conversion *conversion, hid_t stored, size_t from, hid_t memory, size_t to)
{
    const bool is_array = H5Tget_class(stored) == H5T_ARRAY;
    const hid_t stored_item = is_array ? H5Tget_super(stored) : H5Tcopy(stored);
    const hid_t item = is_array ? H5Tget_super(memory) : H5Tcopy(memory);
    step next = {.from = from, .to = to, .count = H5Tget_size(memory) / H5Tget_size(item)};
    const bool known = choose_action(stored_item, item, &next);
    conversion->steps = sf_grow(conversion->steps, conversion->step_count, sizeof next);
    conversion->steps[conversion->step_count++] = next;
    sf_hdf_close(item);
    sf_hdf_close(stored_item);
    return known;
}

/* Whether a member that is not read is sure to have one size in the file and in its type. */
static bool has_fixed_size(hid_t type)
{
    return H5Tdetect_class(type, H5T_VLEN) == 0 && H5Tdetect_class(type, H5T_STRING) == 0 &&
           H5Tdetect_class(type, H5T_REFERENCE) == 0;
}

static bool add_members(sf_conversion *conversion, hid_t stored, hid_t memory)
{
    bool known = true;
    const int count = H5Tget_nmembers(stored);
    for (unsigned i = 0; known && (int)i < count; i++) {
        char *name = sf_allocated(H5Tget_member_name(stored, i));
        const int index = H5Tget_member_index(memory, name);
        const hid_t from = H5Tget_member_type(stored, i);
        const hid_t to = index < 0 ? H5I_INVALID_HID : H5Tget_member_type(memory, (unsigned)index);
        known = index < 0 ? has_fixed_size(from)
                          : add_step(conversion, from, H5Tget_member_offset(stored, i), to,
                                     H5Tget_member_offset(memory, (unsigned)index));
        sf_hdf_close(to);
        sf_hdf_close(from);
        H5free_memory(name);
    }
    return known;
}

static int compare_steps(const void *a, const void *b)
{
    const step *x = a, *y = b;
    return (x->from > y->from) - (x->from < y->from);
}

static bool continues(const step *last, const step *next)
{
    const size_t bytes = last->count * last->size;
    return next->action == last->action && next->action <= SWAP && next->size == last->size &&
           next->from == last->from + bytes && next->to == last->to + bytes;
}

/* HDF5 describes the stored type with pointers where the file has references, which are longer.
 * Returns by how many bytes. Neighbours that are alike become one step. */
static size_t place_steps(sf_conversion *conversion)
{
    qsort(conversion->steps, conversion->step_count, sizeof(step), compare_steps);
    size_t growth = 0, count = 0;
    for (size_t i = 0; i < conversion->step_count; i++) {
        step next = conversion->steps[i];
        next.from += growth;
        if (next.action == RESOLVE)
            growth += next.count * (SF_HEAP_REFERENCE_BYTES - sizeof(char *));
        if (count > 0 && continues(&conversion->steps[count - 1], &next))
            conversion->steps[count - 1].count += next.count;
        else
            conversion->steps[count++] = next;
    }
    conversion->step_count = count;
    return growth;
}

static bool has_usual_heap(hid_t file)
{
    size_t address_bytes = 0, length_bytes = 0;
    const hid_t properties = H5Fget_create_plist(file);
    H5Pget_sizes(properties, &address_bytes, &length_bytes);
    sf_hdf_close(properties);
    return address_bytes == sizeof(uint64_t) && length_bytes == sizeof(uint64_t);
}

bool sf_conversion_plan(hid_t file, hid_t stored, hid_t memory, sf_conversion *conversion)
{
    *conversion =
        (sf_conversion){.stored_bytes = H5Tget_size(stored), .memory_bytes = H5Tget_size(memory)};
    const bool known = H5Tget_class(stored) == H5T_COMPOUND
                           ? add_members(conversion, stored, memory)
                           : add_step(conversion, stored, 0, memory, 0);
    if (!known || conversion->step_count == 0) return false;
    const size_t growth = place_steps(conversion);
    conversion->stored_bytes += growth;
    const step *last = &conversion->steps[conversion->step_count - 1];
    return last->from + last->count * last->size <= conversion->stored_bytes &&
           (growth == 0 || has_usual_heap(file));
}

void sf_conversion_clear(sf_conversion *conversion)
{
    free(conversion->steps);
    *conversion = (sf_conversion){0};
}

/* In pairs of bytes, which vectorises on every processor. */
static inline void swap_values(const char *from, size_t count, size_t size, char *restrict to)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t byte = 0; byte < size; byte += 2) {
            uint16_t pair;
            memcpy(&pair, from + i * size + byte, sizeof pair);
            pair = (uint16_t)(pair << 8 | pair >> 8);
            memcpy(to + i * size + size - 2 - byte, &pair, sizeof pair);
        }
    }
}

static void swap(const char *from, size_t count, size_t size, char *to)
{
    switch (size) {
    case 2: swap_values(from, count, 2, to); break;
    case 4: swap_values(from, count, 4, to); break;
    case 8: swap_values(from, count, 8, to); break;
    default: memcpy(to, from, count); break;
    }
}

static inline void convert_values(const step *part, const sf_kernels *kernels, char *from,
                                  size_t count, char *to)
{
    if (part->action == COPY) {
        memcpy(to, from, count * part->size);
    } else if (part->action == SWAP) {
        swap(from, count, part->size, to);
    } else {
        if (part->action == SWAP_AND_WIDEN) {
            swap(from, count, part->size, to);
            memcpy(from, to, count * part->size);
        }
        (kernels ? kernels->widen_halves : generic_widen_halves)(from, count, to);
    }
}

static void convert_numbers(const sf_conversion *conversion, const step *part,
                            const sf_kernels *kernels, char *stored, size_t count, char *elements)
{
    const bool is_whole =
        conversion->step_count == 1 && part->count * part->size == conversion->stored_bytes;
    if (is_whole) {
        convert_values(part, kernels, stored, count * part->count, elements);
        return;
    }
    for (size_t i = 0; i < count; i++)
        convert_values(part, kernels, stored + i * conversion->stored_bytes + part->from,
                       part->count, elements + i * conversion->memory_bytes + part->to);
}

sf_status sf_convert(const sf_conversion *conversion, const sf_kernels *kernels,
                     sf_text_route route, char *stored, size_t count, char *elements,
                     sf_error *error)
{
    for (const step *part = conversion->steps; part < conversion->steps + conversion->step_count;
         part++) {
        if (part->action != RESOLVE)
            convert_numbers(conversion, part, kernels, stored, count, elements);
        for (size_t k = 0; part->action == RESOLVE && k < part->count; k++) {
            const sf_text_cells cells = {stored + part->from + k * part->size,
                                         elements + part->to + k * sizeof(char *),
                                         conversion->stored_bytes, conversion->memory_bytes, count};
            if (sf_texts_resolve(route.texts, route.requester, route.file, cells, error))
                return error->status;
        }
    }
    return SF_OK;
}
