#include "table/source/heading.h"

#include "core/memory.h"

/* Its name, the composed form of that, and its obstacle follow as texts. */
typedef struct {
    bool is_readable, is_nested, is_aside, is_packed;
    sf_kind kind;
    sf_storage storage;
} packed_field;

void sf_heading_pack(const sf_source *source, sf_buffer *buffer)
{
    sf_buffer_put(buffer, &source->names.count, sizeof source->names.count);
    for (size_t i = 0; i < source->names.count; i++) {
        const sf_field *field = &source->fields[i];
        const sf_member *member = field->member ? field->member : &(sf_member){0};
        const packed_field packed = {field->member != NULL, field->is_nested,
                                     field->is_aside,       sf_coding_is_packed(&member->coding),
                                     member->cell.kind,     member->cell.storage};
        sf_buffer_put(buffer, &packed, sizeof packed);
        sf_buffer_put_text(buffer, source->names.items[i]);
        sf_buffer_put_text(buffer, sf_dictionary_word(&source->index, i).bytes);
        sf_buffer_put_text(buffer, field->obstacle ? field->obstacle : "");
    }
}

/* The one dataset has a member for each field. */
static void unpack_field(const char **cursor, sf_source *source, size_t index)
{
    packed_field packed;
    sf_buffer_get(cursor, &packed, sizeof packed);
    sf_strings_add(&source->names, sf_buffer_get_text(cursor));
    sf_dictionary_add(&source->index, sf_word_of_text(sf_buffer_get_text(cursor)));
    sf_strings_add(&source->obstacles, sf_buffer_get_text(cursor));

    sf_member *member = &source->datasets->members[index];
    *member = (sf_member){.cell = {packed.kind, packed.storage}, .coding = sf_coding_plain()};
    if (packed.is_packed) member->coding.scale = 0; /* how does not matter */
    source->fields[index] =
        (sf_field){.dataset = source->datasets,
                   .member = packed.is_readable ? member : NULL,
                   .obstacle = packed.is_readable ? NULL : source->obstacles.items[index],
                   .is_nested = packed.is_nested,
                   .is_aside = packed.is_aside};
}

sf_source *sf_heading_unpack(const char **cursor)
{
    size_t count;
    sf_buffer_get(cursor, &count, sizeof count);
    const sf_dataset dataset = {.members = sf_alloc(count, sizeof(sf_member)),
                                .member_count = count};
    sf_source *source = sf_alloc(1, sizeof *source);
    *source = (sf_source){.datasets = sf_copy(&dataset, 1, sizeof dataset),
                          .dataset_count = 1,
                          .fields = sf_alloc(count, sizeof(sf_field))};
    for (size_t i = 0; i < count; i++) unpack_field(cursor, source, i);
    return source;
}
