#include "trees/check.h"

#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "stage/folding.h"
#include "trees/grow/monotone.h"
#include "trees/settings.h"

/* Each of these settings belongs to one objective, which a job may have meant to name. */
static void warn_of_unused_parameters(const sf_tree_settings *settings)
{
    for (int loss = 0; sf_objective_name((size_t)loss); loss++)
        if (settings->given_parameters >> loss & 1 && loss != settings->objective)
            sf_log(
                "warning: [trees] %s has no effect without objective = %s; add that, or remove it",
                sf_parameter_key((sf_loss)loss), sf_objective_name((size_t)loss));
}

sf_status sf_trees_check(const sf_context *context, const void *own_settings, sf_error *error)
{
    const sf_tree_settings *settings = own_settings;
    const sf_schema *schema = &context->table->schema;
    if (schema->feature_count == 0)
        return sf_fail(error, SF_INVALID, "trees need at least one feature; see [input] features");
    if (schema->term_column_count > 0)
        return sf_fail(error, SF_INVALID,
                       "[linear] terms use '%s', which is no feature, and the trees would take it "
                       "for one; add it to [input] features, or fit the trees in another job",
                       schema->columns[schema->feature_count - 1].name);
    if (schema->target_count > 1)
        return sf_fail(
            error, SF_INVALID,
            "trees take one target, and [input] target names %zu; only linear takes several",
            schema->target_count);
    if (settings->early_stopping > 0 && !context->has_validation && settings->folds == 0)
        return sf_fail(error, SF_INVALID,
                       "[trees] early_stopping needs rows to score on; add [validation]");
    const sf_tree_settings least = sf_tree_settings_corner(settings, false);
    if (least.max_depth == 0 && least.max_leaves == 0)
        return sf_fail(error, SF_INVALID,
                       "[trees] max_depth is 0, for no limit, which needs max_leaves");
    if (settings->device == SF_DEVICE_GPU &&
        sf_tree_settings_corner(settings, true).random_cuts > 0)
        return sf_fail(
            error, SF_INVALID,
            "%s random cuts, and a GPU can only try every cut; set [trees] device = cpu, "
            "or random_cuts = 0",
            settings->preset != SF_NO_PRESET ? "the preset may draw" : "this job draws");
    if (settings->monotone.count && sf_tree_settings_corner(settings, true).smoothing > 0)
        return sf_fail(error, SF_INVALID,
                       "[trees] smoothing would break the order that monotone asks for; remove one "
                       "of the two settings");
    warn_of_unused_parameters(settings);
    if (sf_folding_check(context->table, error)) return error->status;
    double *directions = sf_alloc(schema->feature_count, sizeof *directions);
    sf_monotone_directions(&settings->monotone, schema, directions, error);
    free(directions);
    return error->status;
}
