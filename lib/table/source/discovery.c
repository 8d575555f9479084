#include "table/source/discovery.h"

#include <stdlib.h>
#include <string.h>

#include "core/dictionary.h"
#include "core/memory.h"
#include "table/source/file.h"
#include "table/source/subgroups.h"

/* Links can form loops, so the search has a bound, and takes the nearest groups first. */
enum { MOST_GROUPS = 1000 };

typedef struct {
    char *path; /* the root's is empty */
    size_t parent;
    int64_t rows;   /* of its largest dataset; 0 if it has none */
    double cells;   /* with those of the subgroups that join it */
    uint64_t names; /* a hash of those of its datasets, likewise */
    bool is_table, has_wanted, joins_parent;
} group;

typedef struct {
    const sf_input_file *file;
    const char *wanted;
    group *groups;
    size_t count;
} search;

static double cells_of(const sf_dataset *dataset)
{
    if (dataset->obstacle) return 0;
    double cells = 0;
    for (size_t m = 0; m < dataset->member_count; m++)
        cells += (double)dataset->row_count * (double)dataset->members[m].column_count;
    for (int axis = 2; axis < dataset->rank; axis++) cells *= (double)dataset->shape[axis];
    return cells;
}

static bool has_column(const sf_dataset *dataset, const char *name)
{
    for (const sf_member *member = dataset->members;
         member && member < dataset->members + dataset->member_count; member++)
        if (strcmp(member->name ? member->name : dataset->name, name) == 0 ||
            sf_strings_find(&member->column_names, name) != SF_NOT_FOUND)
            return true;
    return false;
}

/* Takes over `path`. */
static void add_group(search *self, char *path, size_t parent)
{
    self->groups = sf_grow(self->groups, self->count, sizeof(group));
    self->groups[self->count] = (group){.parent = parent};
    self->groups[self->count++].path = path;
}

static void visit(search *self, size_t index)
{
    group *own = &self->groups[index];
    sf_layout layout = {.netcdf3 = self->file->netcdf3};
    sf_error fault = {0};
    own->is_table = !sf_layout_read(self->file->id, own->path, &layout, &fault) && layout.count > 0;
    double most = 0;
    for (size_t d = 0; own->is_table && d < layout.count; d++) {
        const sf_dataset *dataset = &layout.datasets[d];
        const double cells = cells_of(dataset);
        own->cells += cells;
        own->names += sf_word_of_text(dataset->name).hash;
        own->has_wanted |= self->wanted && has_column(dataset, self->wanted);
        if (cells > most) own->rows = dataset->row_count;
        if (cells > most) most = cells;
    }
    if (layout.groups_repeat_it) sf_strings_clear(&layout.groups);
    for (size_t g = 0; g < layout.groups.count && self->count < MOST_GROUPS; g++)
        add_group(self, sf_format("%s/%s", self->groups[index].path, layout.groups.items[g]),
                  index);
    sf_layout_clear(&layout);
}

/* Metadata of one value each is no table's length. */
static void join_subgroups(search *self)
{
    for (group *own = self->groups + self->count - 1; own > self->groups; own--) {
        group *parent = &self->groups[own->parent];
        own->joins_parent = own->rows > 1 && own->rows == parent->rows && !own->has_wanted;
        if (!own->joins_parent) continue;
        parent->cells += own->cells;
        parent->names += own->names ^ sf_word_of_text(strrchr(own->path, '/')).hash;
    }
}

/* As the products of NASA and ESA name such groups. */
static bool is_metadata(const group *own)
{
    return strcasestr(own->path, "/metadata") || strcasestr(own->path, "/ancillary_data");
}

static bool is_better(const group *own, const group *other)
{
    if (own->has_wanted != other->has_wanted) return own->has_wanted;
    const bool have_rows = own->rows > 1 && other->rows > 1;
    if (have_rows && is_metadata(own) != is_metadata(other)) return !is_metadata(own);
    return own->cells > other->cells;
}

static const group *choose(const search *self)
{
    const group *best = NULL;
    for (const group *own = self->groups; own < self->groups + self->count; own++)
        if (own->is_table && !own->joins_parent && (!best || is_better(own, best))) best = own;
    return best;
}

/* Whether the glob matches several groups, and all that were visited are like `chosen`. */
static bool matches_namesakes(const search *self, const group *chosen, const char *glob)
{
    size_t count = 0;
    for (const group *own = self->groups; own < self->groups + self->count; own++) {
        if (!sf_glob_matches_path(glob, own->path)) continue;
        if (own->names != chosen->names) return false;
        count++;
    }
    return count > 1;
}

/* Only numbered groups are taken for pieces of one table: /train and /test are not. */
static char *find_glob(const search *self, const group *chosen)
{
    const char *path = chosen->path;
    if (sf_path_is_glob(path)) return NULL;
    for (const char *digit = path; (digit = strpbrk(digit, "0123456789"));) {
        const char *rest = strchrnul(digit, '/');
        const char *wildcard = digit[-1] == '/' ? "[0-9]*" : "*";
        char *glob = sf_format("%.*s%s%s", (int)(digit - path), path, wildcard, rest);
        if (matches_namesakes(self, chosen, glob)) return glob;
        free(glob);
        digit = rest;
    }
    return NULL;
}

/* The table that the group is a part of, which may be its own. */
static const group *table_of(const search *self, const group *own)
{
    while (own->joins_parent) own = &self->groups[own->parent];
    return own;
}

static void describe(const search *self, const group *chosen, sf_discovery *found)
{
    char *glob = find_glob(self, chosen);
    found->first_group = sf_text_copy(*chosen->path ? chosen->path : "/");
    found->path = glob ? glob : sf_text_copy(found->first_group);
    for (const group *own = self->groups; own < self->groups + self->count; own++) {
        if (own == chosen || !own->is_table) continue;
        if (table_of(self, own) == chosen)
            sf_strings_add(&found->subgroups, own->path + strlen(chosen->path) + 1);
        else if (!own->joins_parent && !(glob && sf_glob_matches_path(glob, own->path)))
            sf_strings_add(&found->others, *own->path ? own->path : "/");
    }
}

sf_status sf_discover_table(const char *file, const char *wanted, sf_discovery *found,
                            sf_error *error)
{
    sf_input_file opened;
    search self = {&opened, .wanted = wanted};
    if (sf_input_file_open(file, &opened, error) == SF_OK) {
        add_group(&self, sf_text_copy(""), 0);
        for (size_t i = 0; i < self.count; i++) visit(&self, i);
        join_subgroups(&self);
        const group *chosen = choose(&self);
        if (chosen) describe(&self, chosen, found);
    }
    for (size_t i = 0; i < self.count; i++) free(self.groups[i].path);
    free(self.groups);
    sf_input_file_close(&opened);
    return error->status;
}

void sf_discovery_clear(sf_discovery *found)
{
    free(found->path);
    free(found->first_group);
    sf_strings_clear(&found->subgroups);
    sf_strings_clear(&found->others);
    *found = (sf_discovery){0};
}
