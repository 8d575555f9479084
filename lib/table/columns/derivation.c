#include "table/columns/derivation.h"

#include <stdlib.h>

#include "core/unicode.h"

size_t sf_derivation_find(const sf_derivation *derivation, const char *name)
{
    char *composed = sf_unicode_compose(name);
    const size_t index = sf_dictionary_find(&derivation->names, sf_word_of_text(composed));
    free(composed);
    return index;
}
