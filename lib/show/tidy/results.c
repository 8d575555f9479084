#include "show/tidy/results.h"

#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "show/results.h"
#include "show/tidy/forms.h"

/* The names of a table that a message lists. */
enum { MOST_NAMED = 20 };

static const char grouped[] = "groups/", histograms[] = "histograms/";

/* What follows `prefix`, or null. */
static const char *after(const char *prefix, const char *path)
{
    return strncmp(path, prefix, strlen(prefix)) == 0 ? path + strlen(prefix) : NULL;
}

static bool has_values(const sf_record *array)
{
    return array && array->kind != SF_GROUP;
}

static sf_status add_keys(sf_tidy *table, const sf_record *groups, sf_error *error)
{
    const sf_strings names = sf_record_texts(groups, "by", error);
    const sf_record *rows = sf_record_get(groups, "rows", SF_INTEGERS, SF_ANY_COUNT, error),
                    *kinds = sf_record_get(groups, "kinds", SF_TEXTS, names.count, error),
                    *units = sf_record_get(groups, "units", SF_TEXTS, names.count, error),
                    *calendars = sf_record_get(groups, "calendars", SF_TEXTS, names.count, error);
    if (error->status) return error->status;
    sf_tidy_add_axis(table, rows->count);
    for (size_t k = 0; k < names.count; k++) {
        const sf_record *key = sf_record_find(sf_record_find(groups, "keys"), names.items[k]),
                        *mask = sf_record_find(sf_record_find(groups, "missing"), names.items[k]);
        const bool has_keys = rows->count == 0 || (has_values(key) && key->count == rows->count);
        if (!has_keys || (mask && (mask->kind != SF_INTEGERS || mask->count != rows->count)))
            return sf_record_reject("groups/keys", error);
        sf_tidy_column *column = sf_tidy_add_labels(table, names.items[k], 0, key, 0);
        column->missing = mask;
        column->is_float32 = strcmp(kinds->texts[k], "float32") == 0;
        sf_tidy_set_units(column, units->texts[k], calendars->texts[k]);
    }
    return names.count ? SF_OK : sf_record_reject("groups/by", error);
}

static const sf_record *with_intercept(sf_tidy *table, const sf_record *names)
{
    sf_record *all = sf_tidy_scratch(table, SF_TEXTS, names->count + 1);
    for (size_t i = 0; i < all->count; i++)
        all->texts[i] = sf_text_copy(i ? names->texts[i - 1] : "(intercept)");
    return all;
}

typedef struct {
    sf_tidy *table;
    const sf_tidy_form *form;
    const sf_record *group;
    size_t first_axis; /* of the form's, which is 1 after that of the groups */
    bool has_intercept;
    bool has_classes; /* in the place of the targets */
    sf_error *error;
} builder;

static sf_status add_axis(const builder *self, size_t index)
{
    const bool is_class = index == 0 && self->has_classes;
    const char *path = is_class ? "classes" : self->form->axes[index].labels,
               *sized = self->form->axes[index].sized_as;
    const bool is_last = index + 1 == SF_MOST_FORM_AXES || !self->form->axes[index + 1].name;
    const bool leads = is_last && self->has_intercept;
    const sf_record *labels = sf_record_find(self->group, path ? path : sized);
    if (!labels) labels = sf_tidy_scratch(self->table, SF_TEXTS, 0); /* files leave those out */
    if (!has_values(labels) || (path && labels->kind == SF_BULK) ||
        (leads && labels->kind != SF_TEXTS))
        return sf_record_reject(path ? path : sized, self->error);
    if (leads) labels = with_intercept(self->table, labels);
    const size_t extent = path || !labels->rank ? labels->count : labels->shape[labels->rank - 1];
    sf_tidy_add_labels(self->table, is_class ? "class" : self->form->axes[index].name,
                       sf_tidy_add_axis(self->table, extent), path ? labels : NULL, !path);
    return SF_OK;
}

/* What all groups share stands once, as does what all targets share. */
static sf_strided along(const builder *self, const sf_record *array, unsigned axes,
                        const sf_places *extents)
{
    const unsigned choices[] = {axes, axes & ~1U};
    sf_strided found = {0};
    for (size_t i = 0; !found.array && i < 2 * SF_COUNT(choices); i++) {
        const unsigned groups = i % 2 ? 0 : (unsigned)self->first_axis;
        found = sf_strided_along(array, choices[i / 2] << self->first_axis | groups, extents);
    }
    return found;
}

/* The intercept's datasets are named after those of the other coefficients. */
static const sf_record *intercepts_of(const builder *self, const char *dataset)
{
    const bool is_estimate = strcmp(dataset, "coefficients") == 0;
    char *path = sf_format("%sintercept%s%s", self->form->intercepts, is_estimate ? "" : "_",
                           is_estimate ? "" : dataset);
    const sf_record *array = sf_record_find(self->group, path);
    free(path);
    return array;
}

static void add_measure(const builder *self, const char *item, unsigned axes)
{
    sf_tidy *table = self->table;
    const char *sign = strchr(item, '='), *path = sign ? sign + 1 : item, *dataset = basename(path);
    const unsigned last = 1U << (table->axis_count - 1 - self->first_axis);
    const bool has_intercept = self->has_intercept && axes & last;
    const sf_record *array = sf_record_find(self->group, path),
                    *intercepts = has_intercept ? intercepts_of(self, dataset) : NULL;
    if (!array && !intercepts) return;

    sf_places extents = table->extents;
    extents.at[table->axis_count - 1] -= has_intercept;
    if (!array) array = sf_tidy_scratch(table, SF_DOUBLES, 0);
    char *name = sign ? sf_format("%.*s", (int)(sign - item), item) : sf_text_copy(dataset);
    sf_tidy_column *column = sf_tidy_add(table, name, along(self, array, axes, &extents));
    free(name);
    sf_tidy_add_intercepts(table, along(self, intercepts, axes & ~last, &extents));
    if (strcmp(dataset, "reason") == 0)
        column->words = sf_record_texts(self->group, "reason_names", self->error);
    if (!column->values.array || (has_intercept && !column->intercepts.array))
        sf_record_reject(path, self->error);
}

static sf_status follow_form(const builder *self)
{
    const sf_tidy_form *form = self->form;
    if (form->build) return form->build(self->table, self->group, self->error);
    for (size_t i = 0; i < SF_MOST_FORM_AXES && form->axes[i].name; i++)
        if (add_axis(self, i)) return self->error->status;
    const size_t labels = self->table->column_count;
    for (size_t i = 0; i < SF_MOST_FORM_SETS && form->sets[i].list; i++) {
        sf_strings items = sf_strings_split(form->sets[i].list);
        for (size_t k = 0; !self->error->status && k < items.count; k++)
            add_measure(self, items.items[k], form->sets[i].axes);
        sf_strings_clear(&items);
    }
    if (self->table->column_count == labels && sf_tidy_rows(self->table) > 0)
        sf_record_reject(form->group, self->error);
    return self->error->status;
}

static bool have_same_shape(const sf_record *a, const sf_record *b)
{
    return has_values(a) && has_values(b) && a->rank == b->rank &&
           memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

/* The member whose shape the most members have, or null if none has values. */
static const sf_record *commonest_shape(const sf_record *const *members, size_t count)
{
    const sf_record *best = NULL;
    for (size_t i = 0, most = 0; i < count; i++) {
        size_t alike = 0;
        for (size_t k = 0; k < count; k++) alike += have_same_shape(members[i], members[k]);
        if (alike > most) best = members[i];
        most = sf_max(most, alike);
    }
    return best;
}

/* Of a dataset, or of the datasets of a group that have one shape. Places count from 0. */
static sf_status add_plain(sf_tidy *table, const sf_record *found, const char *path,
                           sf_error *error)
{
    const bool is_group = found->kind == SF_GROUP;
    const sf_record *const *members = is_group ? (const sf_record *const *)found->members : &found;
    const size_t count = is_group ? found->count : 1;
    const sf_record *model = commonest_shape(members, count);
    if (!model) return sf_fail(error, SF_INVALID, "'%s' holds no table of its own", path);
    if (table->axis_count && (model->rank == 0 || model->shape[0] != table->extents.at[0])) {
        sf_tidy_clear(table); /* it stands once for all groups */
        *table = sf_tidy_create();
    }
    for (size_t axis = table->axis_count; axis < model->rank; axis++) {
        char *name = model->rank > 1 ? sf_format("index_%zu", axis) : sf_text_copy("index");
        sf_tidy_add_labels(table, name, sf_tidy_add_axis(table, model->shape[axis]), NULL, 0);
        free(name);
    }
    for (size_t i = 0; i < count; i++) {
        if (have_same_shape(members[i], model))
            sf_tidy_add(table, members[i]->name,
                        sf_strided_along(members[i], (1U << model->rank) - 1, &table->extents));
        else
            sf_log("%s/%s has another shape, and so is a table of its own", path, members[i]->name);
    }
    return SF_OK;
}

/* The form's group, if the results have its table. */
static const sf_record *group_of(const sf_record *results, const sf_tidy_form *form)
{
    const sf_record *group = sf_record_find(results, form->group);
    return !form->needs || sf_record_find(group, form->needs) ? group : NULL;
}

/* A multinomial model has coefficients for each class, and is one fit. */
static bool has_classes(const sf_tidy_form *form, const sf_record *group)
{
    const sf_strings family = sf_record_texts(group, "family", &(sf_error){0});
    return sf_strings_find(&family, "multinomial") == 0 && form->axes[1].name;
}

sf_strings sf_tidy_paths(const sf_record *results)
{
    const sf_record *groups = sf_record_find(results, "groups"),
                    *named = sf_record_find(results, "histograms");
    sf_strings paths = {0};
    if (groups) sf_strings_add(&paths, "groups");
    for (const sf_tidy_form *form = sf_tidy_forms; form < sf_tidy_forms + sf_tidy_form_count;
         form++) {
        if (group_of(results, form)) sf_strings_add(&paths, form->path);
        if (group_of(groups, form)) sf_strings_take(&paths, sf_format("%s%s", grouped, form->path));
    }
    for (size_t i = 0; named && named->kind == SF_GROUP && i < named->count; i++)
        sf_strings_take(&paths, sf_format("%s%s", histograms, named->members[i]->name));
    return paths;
}

static sf_status refuse_path(const sf_record *results, const char *path, sf_error *error)
{
    sf_strings paths = sf_tidy_paths(results);
    char *listed = sf_strings_join(&paths, MOST_NAMED);
    sf_fail(error, SF_INVALID, "it has no table '%s'%s%s", path,
            paths.count ? "; its tables are " : "", listed);
    free(listed);
    sf_strings_clear(&paths);
    return error->status;
}

sf_status sf_tidy_of_results(const sf_record *results, const char *path, sf_tidy *table,
                             sf_error *error)
{
    *table = sf_tidy_create();
    const sf_record *groups = sf_record_find(results, "groups"),
                    *found = sf_record_find(results, path);
    const char *inner = groups ? after(grouped, path) : NULL, *name = after(histograms, path);
    if ((inner || (groups && found == groups)) && add_keys(table, groups, error))
        return error->status;
    if (groups && (found == groups || strcmp(path, "groups/keys") == 0))
        return add_plain(table, sf_record_find(groups, "rows"), path, error);
    if (found && name && !strchr(name, '/')) return sf_tidy_histogram(table, found, error);

    const bool has_intercept = strcmp(sf_results_setting(results, "linear.intercept"), "true") == 0;
    for (const sf_tidy_form *form = sf_tidy_forms; form < sf_tidy_forms + sf_tidy_form_count;
         form++) {
        const sf_record *group = group_of(inner ? groups : results, form);
        if (group && strcmp(form->path, inner ? inner : path) == 0)
            return follow_form(&(builder){table, form, group, table->axis_count,
                                          has_intercept && form->intercepts,
                                          has_classes(form, group), error});
    }
    if (!found || (found->kind == SF_GROUP && strcmp(path, "histograms") == 0))
        return refuse_path(results, path, error);
    return add_plain(table, found, path, error);
}
