#include "show/basis.h"

#include <math.h>

#include "core/bits.h"
#include "core/dictionary.h"
#include "core/memory.h"

static uint64_t hash_source(const sf_record *results)
{
    static const char *const settings[] = {
        "input.path",       "input.target",     "input.weight",
        "input.missing",    "input.offset",     "validation.fraction",
        "validation.group", "validation.where", "validation.seed"};
    static const char *const facts[] = {"run/input/rows", "run/input/stamps",
                                        "run/input/validation_files"};
    sf_error ignored = {0};
    uint64_t hash = 0;
    for (size_t i = 0; i < SF_COUNT(settings); i++)
        hash = sf_random(hash, sf_word_of_text(sf_results_setting(results, settings[i])).hash);
    const sf_strings files = sf_record_texts(results, "run/input/locations", &ignored);
    for (size_t i = 0; i < files.count; i++)
        hash = sf_random(hash, sf_word_of_text(files.items[i]).hash);
    for (size_t i = 0; i < SF_COUNT(facts); i++) {
        const sf_record *array =
            sf_record_get(results, facts[i], SF_INTEGERS, SF_ANY_COUNT, &ignored);
        for (size_t k = 0; array && k < array->count; k++)
            hash = sf_random(hash, (uint64_t)array->integers[k]);
    }
    return hash;
}

sf_basis sf_basis_of(const sf_record *results, const char *model, sf_error *error)
{
    const sf_view own = sf_view_of(results, model, error), all = sf_view_of(results, "rows", error);
    const double held_out = sf_view_number(all, "validation");
    if (!(held_out > 0)) return (sf_basis){NAN, NAN, NAN, NAN, 0};
    /* Trees that are unfinished, or of format 1, have no counts, and score every row. */
    const double dropped = fmax(sf_view_number(own, "validation/rows_dropped"), 0);
    return (sf_basis){
        .used = held_out - dropped,
        .dropped = dropped,
        .held_digest = sf_view_number(all, "validation_digest"),
        .dropped_digest = dropped > 0 ? sf_view_number(own, "validation/dropped_digest") : 0,
        .source = hash_source(results),
    };
}

bool sf_basis_is_same(const sf_basis *a, const sf_basis *b)
{
    const bool have_digests = !isnan(a->held_digest) && !isnan(b->held_digest);
    const bool hold_out_alike =
        have_digests ? a->held_digest == b->held_digest : a->source == b->source;
    return hold_out_alike && a->dropped_digest == b->dropped_digest;
}
