#include "model/fold_models.h"

#include <stdio.h>

#include "core/memory.h"
#include "model/objective.h"

static const char strata_path[] = "folds/strata";

typedef struct {
    char text[32];
} fold_path;

static fold_path path_of(size_t fold)
{
    fold_path path;
    snprintf(path.text, sizeof path.text, "folds/%zu", fold);
    return path;
}

sf_record *sf_fold_model_group(sf_record *results, size_t fold)
{
    return sf_record_group(results, path_of(fold).text);
}

const sf_record *sf_fold_model_find(const sf_record *results, size_t fold)
{
    return sf_record_find(results, path_of(fold).text);
}

void sf_fold_models_note_strata(sf_record *results, const sf_folds *folds)
{
    sf_record_put_integer(results, strata_path, (int64_t)folds->classes);
}

size_t sf_fold_models_strata(const sf_record *results, sf_error *error)
{
    const int64_t strata = sf_record_integer(results, strata_path, error);
    if (strata >= 1 && strata <= SF_MAX_CLASSES) return (size_t)strata;
    sf_record_reject(strata_path, error);
    return 1;
}

/* Of two members with one name, the first is found. */
sf_record sf_fold_model_results(const sf_record *results, size_t fold, sf_error *error)
{
    sf_record joined = {.name = results->name, .kind = SF_GROUP};
    const sf_record *own = sf_fold_model_find(results, fold);
    if (!own || own->kind != SF_GROUP) {
        sf_record_reject(path_of(fold).text, error);
        return joined;
    }
    joined.members = sf_alloc(own->count + results->count, sizeof(sf_record *));
    for (size_t i = 0; i < own->count; i++) joined.members[joined.count++] = own->members[i];
    for (size_t i = 0; i < results->count; i++)
        joined.members[joined.count++] = results->members[i];
    return joined;
}
