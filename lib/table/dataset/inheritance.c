#include "table/dataset/inheritance.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "table/source/attributes.h"

/* Null if the source has none, or the member cannot be read. */
static const sf_member *counterpart(const sf_member *member, const sf_dataset *source)
{
    if (member->obstacle || !source->members) return NULL;
    if (!member->name) return source->members;
    for (size_t m = 0; m < source->member_count; m++) {
        const sf_member *other = &source->members[m];
        if (other->name && strcmp(member->name, other->name) == 0) return other;
    }
    return NULL;
}

static bool is_bounded(const sf_coding *coding)
{
    return coding->lowest > -INFINITY || coding->highest < INFINITY;
}

/* As the source's type holds it, since that is what reaches the virtual dataset. */
static double stored_fill(const sf_member *source, size_t index)
{
    return sf_as_stored(source->coding.fills[index], source->cell.epsilon);
}

static void inherit(sf_member *member, const sf_member *source, sf_declared declared)
{
    sf_coding *own = &member->coding;
    const sf_coding *theirs = &source->coding;
    if (!declared.packing) {
        own->scale = theirs->scale;
        own->shift = theirs->shift;
        own->in_float32 = theirs->in_float32;
        own->since_format_2 = sf_coding_is_packed(theirs);
        if (own->in_float32)
            member->cell.epsilon = fmax(member->cell.epsilon, source->cell.epsilon);
    }
    if (!declared.bounds) {
        own->lowest = theirs->lowest;
        own->highest = theirs->highest;
    }
    for (size_t i = 0; i < theirs->fill_count; i++) sf_coding_add_fill(own, stored_fill(source, i));
    for (size_t i = 0; i < theirs->exact_fills.count; i++)
        sf_exact_markers_add(&own->exact_fills, theirs->exact_fills.items[i]);
    own->notes |= theirs->notes;
    sf_strings_extend(&own->fill_texts, &theirs->fill_texts);
}

sf_declared *sf_inherit_coding(sf_dataset *dataset, const sf_dataset *first_source)
{
    sf_declared *declared = sf_alloc(dataset->member_count, sizeof *declared);
    for (size_t m = 0; m < dataset->member_count; m++) {
        sf_member *member = &dataset->members[m];
        const sf_coding *own = &member->coding;
        declared[m] = (sf_declared){sf_coding_is_packed(own), is_bounded(own), own->fill_count,
                                    own->fill_texts.count};
        const sf_member *source = counterpart(member, first_source);
        if (source) inherit(member, source, declared[m]);
    }
    return declared;
}

static bool has_fill(const sf_member *member, double fill)
{
    for (size_t i = 0; i < member->coding.fill_count; i++)
        if (stored_fill(member, i) == sf_as_stored(fill, member->cell.epsilon)) return true;
    return false;
}

/* Each of the source's must be known, and each that was inherited must be the source's too. */
static bool has_same_fills(const sf_member *member, sf_declared declared, const sf_member *source)
{
    const sf_strings *texts = &member->coding.fill_texts, *their_texts = &source->coding.fill_texts;
    bool same = true;
    for (size_t i = 0; i < source->coding.fill_count; i++)
        same &= has_fill(member, stored_fill(source, i));
    for (size_t i = declared.fill_count; i < member->coding.fill_count; i++)
        same &= has_fill(source, member->coding.fills[i]);
    for (size_t i = 0; i < their_texts->count; i++)
        same &= sf_strings_find(texts, their_texts->items[i]) != SF_NOT_FOUND;
    for (size_t i = declared.fill_text_count; i < texts->count; i++)
        same &= sf_strings_find(their_texts, texts->items[i]) != SF_NOT_FOUND;
    return same;
}

static const char *member_obstacle(const sf_member *member, sf_declared declared,
                                   const sf_member *source)
{
    const sf_coding *own = &member->coding, *theirs = &source->coding;
    if ((sf_coding_is_packed(theirs) || !declared.packing) &&
        !sf_coding_packs_as(own, theirs->scale, theirs->shift))
        return "it is packed with another scale or offset";
    if ((is_bounded(theirs) || !declared.bounds) &&
        (own->lowest != theirs->lowest || own->highest != theirs->highest))
        return "it has another valid range";
    return has_same_fills(member, declared, source) ? NULL : "it marks missing values differently";
}

const char *sf_inheritance_obstacle(const sf_dataset *dataset, const sf_declared *declared,
                                    const sf_dataset *source)
{
    if (sf_attribute_starts(source->id, "_Unsigned", "true") &&
        !sf_attribute_starts(dataset->id, "_Unsigned", "true"))
        return "it is _Unsigned, and the virtual dataset is not";
    const char *obstacle = source->obstacle;
    for (size_t m = 0; !obstacle && m < dataset->member_count; m++) {
        const sf_member *other = counterpart(&dataset->members[m], source);
        if (other) obstacle = member_obstacle(&dataset->members[m], declared[m], other);
    }
    return obstacle;
}
