#include "model/predictor.h"

void sf_model_copy_labels(const sf_model_type *type, const sf_record *results, const char *group,
                          sf_record *predictions)
{
    sf_strings names = sf_strings_split(type->labels ? type->labels : "");
    for (size_t i = 0; i < names.count; i++) {
        const sf_record *labels = sf_record_find(results, names.items[i]);
        if (labels) sf_record_put_copy(sf_record_group(predictions, group), names.items[i], labels);
    }
    sf_strings_clear(&names);
}
