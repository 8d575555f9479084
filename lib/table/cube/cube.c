#include "table/cube/cube.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/dictionary.h"
#include "core/memory.h"
#include "table/cube/column.h"
#include "table/source/attributes.h"

/* For each thread, the large variables of a job divide this among them. */
enum { BAND_MEMORY = 96 << 20, LARGE_CELLS = 256 << 10 };

typedef struct {
    sf_axes axes;
    bool is_wanted;
} variable;

/* A layout's datasets, with what the file says about them. */
typedef struct {
    const sf_layout *layout;
    const sf_source_request *request;
    variable *variables;
    size_t count;
    sf_strings bounds, coordinates; /* as the attributes of the CF conventions name them */
    sf_scales scales;
} census;

static void add_words(hid_t dataset, const char *attribute, sf_strings *words)
{
    char *text = sf_attribute_text(dataset, attribute), *rest = text;
    for (const char *word; (word = strsep(&rest, " \t\n"));)
        if (*word && sf_strings_find(words, word) == SF_NOT_FOUND) sf_strings_add(words, word);
    free(text);
}

static bool is_listed(const sf_strings *names, const sf_dataset *dataset)
{
    return sf_strings_find(names, basename(dataset->name)) != SF_NOT_FOUND;
}

static bool is_wanted(const sf_source_request *request, const sf_dataset *dataset)
{
    bool wanted = sf_request_wants(request, dataset->name);
    for (size_t m = 0; !wanted && m < dataset->member_count; m++)
        wanted = dataset->members[m].name && sf_request_wants(request, dataset->members[m].name);
    return wanted;
}

/* Takes in the datasets that the layout has gained. */
static void count_variables(census *self)
{
    const sf_dataset *datasets = self->layout->datasets;
    self->variables = sf_resize(self->variables, self->layout->count + 1, sizeof(variable));
    for (; self->count < self->layout->count; self->count++) {
        const sf_dataset *dataset = &datasets[self->count];
        self->variables[self->count] =
            (variable){sf_axes_of(dataset, &self->scales), is_wanted(self->request, dataset)};
        if (dataset->id <= 0) continue;
        add_words(dataset->id, "bounds", &self->bounds);
        add_words(dataset->id, "climatology", &self->bounds);
        add_words(dataset->id, "coordinates", &self->coordinates);
    }
    for (size_t i = 0; i < self->count; i++)
        if (is_listed(&self->bounds, &datasets[i])) self->variables[i].is_wanted = false;
}

static void clear_census(census *self)
{
    for (size_t i = 0; i < self->count; i++) sf_strings_clear(&self->variables[i].axes.names);
    free(self->variables);
    sf_strings_clear(&self->bounds);
    sf_strings_clear(&self->coordinates);
    sf_scales_clear(&self->scales);
}

/* `other` may be null. Without any cells, a variable with more dimensions is still the larger. */
static bool is_larger(const variable *own, const variable *other)
{
    if (!other) return true;
    const sf_shape *a = &own->axes.shape, *b = &other->axes.shape;
    const size_t cells = sf_shape_cells(a), other_cells = sf_shape_cells(b);
    return cells && other_cells && cells != other_cells ? cells > other_cells : a->rank > b->rank;
}

/* The largest of the wanted variables that have so many dimensions or more, or null. */
static const variable *largest(const census *self, size_t least_rank)
{
    const variable *best = NULL;
    for (const variable *own = self->variables; own < self->variables + self->count; own++)
        if (own->is_wanted && own->axes.shape.rank >= least_rank && is_larger(own, best))
            best = own;
    return best;
}

static bool has_dimension(const variable *own, const char *name)
{
    return sf_strings_find(&own->axes.names, name) != SF_NOT_FOUND;
}

static bool has_dimensions(const variable *own, const sf_strings *names)
{
    for (size_t a = 0; a < names->count; a++)
        if (!has_dimension(own, names->items[a])) return false;
    return true;
}

/* The variable that decides the length of one of the cube's dimensions, or null: the largest that
 * has it. Arrays without names share dim_0 by chance, so a wanted one that has them all comes
 * first.
 */
static const variable *witness(const census *self, const sf_strings *names, size_t axis)
{
    const variable *whole = NULL, *any = NULL;
    for (const variable *own = self->variables; own < self->variables + self->count; own++) {
        if (!has_dimension(own, names->items[axis])) continue;
        if (is_larger(own, any)) any = own;
        if (own->is_wanted && has_dimensions(own, names) && is_larger(own, whole)) whole = own;
    }
    return whole ? whole : any;
}

static bool knows_dimensions(const census *self, const sf_strings *names)
{
    for (size_t a = 0; a < names->count; a++)
        if (!witness(self, names, a)) return false;
    return names->count > 0;
}

/* The variable that makes the table a cube if no dimensions are given, or null. A small array
 * beside a larger table makes none, unless they are known to share a dimension. */
static const variable *default_cube(const census *self)
{
    const variable *cube = largest(self, 3), *top = largest(self, 1);
    if (!cube || cube == top) return cube;
    return !cube->axes.unnamed && has_dimension(cube, *top->axes.names.items) ? cube : NULL;
}

/* A copy, in the order in which the variable's writer counts them. Accepts null. */
static sf_axes axes_in_order(const census *self, const variable *own)
{
    sf_axes axes = {0};
    if (!own) return axes;
    const bool is_reversed = self->layout->datasets[own - self->variables].transposed;
    axes.shape.rank = own->axes.shape.rank;
    for (size_t a = 0; a < axes.shape.rank; a++) {
        const size_t s = is_reversed ? axes.shape.rank - 1 - a : a;
        sf_strings_add(&axes.names, own->axes.names.items[s]);
        axes.shape.length[a] = own->axes.shape.length[s];
        axes.unnamed |= (own->axes.unnamed >> s & 1) << a;
    }
    return axes;
}

static sf_strings choose_dimensions(const census *self)
{
    const sf_source_request *request = self->request;
    if (request->may_choose && !knows_dimensions(self, &request->dimensions))
        return axes_in_order(self, default_cube(self)).names;
    sf_strings names = {0};
    sf_strings_extend(&names, &request->dimensions);
    return names;
}

static sf_status refuse_dimension(const census *self, const char *name, sf_error *error)
{
    sf_strings known = {0};
    for (const variable *own = self->variables; own < self->variables + self->count; own++)
        for (size_t s = 0; s < own->axes.names.count; s++)
            if (sf_strings_find(&known, own->axes.names.items[s]) == SF_NOT_FOUND)
                sf_strings_add(&known, own->axes.names.items[s]);
    char *listed = sf_strings_join(&known, 20);
    sf_fail(error, SF_INVALID, "no variable has the dimension '%s'%s; the dimensions are %s", name,
            sf_suggest(&known, name).text, known.count ? listed : "none");
    free(listed);
    sf_strings_clear(&known);
    return error->status;
}

static sf_status measure_cube(const census *self, sf_axes *cube, sf_error *error)
{
    if (cube->names.count > SF_MAX_AXES)
        return sf_fail(error, SF_INVALID, "a cube has at most %d dimensions", SF_MAX_AXES);
    cube->shape.rank = cube->names.count;
    for (size_t a = 0; a < cube->shape.rank; a++) {
        const char *name = cube->names.items[a];
        const variable *found = witness(self, &cube->names, a);
        if (!found) return refuse_dimension(self, name, error);
        if (sf_strings_find(&cube->names, name) != a)
            return sf_fail(error, SF_INVALID, "the dimension '%s' stands twice in the cube", name);
        cube->shape.length[a] = found->axes.shape.length[sf_strings_find(&found->axes.names, name)];
    }
    if (sf_shape_cells(&cube->shape) <= SF_MAX_ROWS) return SF_OK;
    char *text = sf_axes_format(cube);
    sf_fail(error, SF_INVALID, "the dataset %s makes a cube %s, over the limit of %" PRId64 " rows",
            self->layout->datasets[witness(self, &cube->names, 0) - self->variables].name, text,
            SF_MAX_ROWS);
    free(text);
    return error->status;
}

static bool has_dataset(const sf_layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->count; i++)
        if (strcmp(layout->datasets[i].name, name) == 0) return true;
    return false;
}

/* As CF has it, a name is sought in the table's group and then in those above. */
static void add_by_proximity(hid_t file, const char *table_path, const char *name,
                             sf_layout *layout)
{
    char *group = sf_format("/%s/", table_path);
    for (char *slash; !has_dataset(layout, basename(name)) && (slash = strrchr(group, '/'));) {
        *slash = '\0';
        char *path = sf_format("%s/%s", *name == '/' ? "" : group, name);
        sf_layout_add_outsider(file, path, layout);
        free(path);
    }
    free(group);
}

/* Those that lie outside the table's group, as they all do if the path names one variable. */
static void add_coordinates(census *self, hid_t file, const sf_axes *cube, sf_layout *layout)
{
    for (size_t a = 0; a < cube->shape.rank; a++) {
        const char *name = cube->names.items[a];
        const variable *found = witness(self, &cube->names, a);
        const size_t s = sf_strings_find(&found->axes.names, name);
        if (found->axes.unnamed >> s & 1) continue;
        const char *scale =
            sf_dimension_scale(&layout->datasets[found - self->variables], (int)s, &self->scales);
        add_by_proximity(file, self->request->path, scale ? scale : name, layout);
    }
    for (size_t i = 0; i < self->coordinates.count; i++)
        add_by_proximity(file, self->request->path, self->coordinates.items[i], layout);
    count_variables(self);
}

static size_t allowance_of(const census *self)
{
    size_t large = 0;
    for (const variable *own = self->variables; own < self->variables + self->count; own++)
        large += own->is_wanted && sf_shape_cells(&own->axes.shape) >= LARGE_CELLS;
    return BAND_MEMORY / sf_max(large, 1);
}

static void obstruct_storage(sf_dataset *dataset)
{
    if (dataset->id <= 0 || (dataset->assembler && !dataset->assembler->load))
        sf_dataset_obstruct(dataset, "it is no plain array, and cannot be part of a cube");
    if (dataset->member_count != 1) return;
    if (dataset->members->obstacle) sf_dataset_obstruct(dataset, "%s", dataset->members->obstacle);
    if (dataset->members->cell.size > SF_MAX_ROW_BYTES)
        sf_dataset_obstruct(dataset, "a cell is over the limit of %d bytes", SF_MAX_ROW_BYTES);
}

static void obstruct_axes(sf_dataset *dataset, const sf_axes *axes, const sf_axes *cube,
                          sf_axes_fit fit)
{
    static const char *const remedies[] = {
        [SF_AXES_FOREIGN] = "choose them with [input] dimensions",
        [SF_AXES_UNEQUAL] = "a dimension must have one length",
        [SF_AXES_AMBIGUOUS] = "it could lie along the first or the last, so name its dimensions"};
    char *own = sf_axes_format(axes), *all = sf_axes_format(cube);
    sf_dataset_obstruct(dataset, "it has the dimensions %s, and the rows are the cells of %s; %s",
                        own, all, remedies[fit]);
    free(all);
    free(own);
}

static void make_column(const census *self, size_t index, const sf_axes *cube, size_t allowance,
                        sf_layout *layout)
{
    sf_dataset *dataset = &layout->datasets[index];
    const sf_axes *axes = &self->variables[index].axes;
    sf_axis_map map;
    const sf_axes_fit fit = sf_axes_match(axes, dataset->name, cube, &map);
    /* Such as the scalar that holds the attributes of a map projection. */
    const bool is_remark =
        dataset->id > 0 && axes->shape.rank == 0 && !is_listed(&self->coordinates, dataset);
    const bool is_bounds = is_listed(&self->bounds, dataset);
    if (fit == SF_AXES_FOREIGN || fit == SF_AXES_AMBIGUOUS || is_remark || is_bounds)
        sf_strings_add(&layout->aside, dataset->name);
    if (fit != SF_AXES_FIT) obstruct_axes(dataset, axes, cube, fit);
    obstruct_storage(dataset);
    if (!dataset->obstacle)
        *dataset = sf_cube_column(*dataset, &axes->shape, &map, &cube->shape, allowance);
    else if (dataset->rank != 1 && dataset->member_count > 0)
        sf_strings_clear(&dataset->members->column_names);
}

static bool may_be_cube(const sf_source_request *request, const sf_layout *layout)
{
    for (size_t i = 0; request->may_choose && i < layout->count; i++)
        if (layout->datasets[i].rank >= 3) return true;
    return request->dimensions.count > 0 && layout->count > 0;
}

sf_status sf_cube_arrange(hid_t file, const sf_source_request *request, sf_layout *layout,
                          sf_axes *cube, sf_error *error)
{
    if (!may_be_cube(request, layout)) return SF_OK;
    census self = {.layout = layout, .request = request};
    count_variables(&self);
    cube->names = choose_dimensions(&self);
    if (cube->names.count > 0 && measure_cube(&self, cube, error) == SF_OK) {
        add_coordinates(&self, file, cube, layout);
        const size_t allowance = allowance_of(&self);
        for (size_t i = 0; i < self.count; i++) make_column(&self, i, cube, allowance, layout);
        for (size_t a = 0; a < cube->shape.rank; a++)
            if (!has_dataset(layout, cube->names.items[a]))
                sf_layout_add(layout,
                              sf_cube_index(cube->names.items[a], a, &cube->shape, allowance));
    }
    clear_census(&self);
    return error->status;
}

/* One of the wanted variables that together have the most cells on one grid, among those of so many
 * dimensions. The largest variable alone may lie on a staggered grid, which has one more edge. */
static const variable *on_busiest_grid(const census *self, size_t rank)
{
    sf_dictionary grids = {0};
    double *cells = sf_alloc(self->count, sizeof *cells), most = -1;
    const variable *best = NULL;
    for (const variable *own = self->variables; own < self->variables + self->count; own++) {
        if (!own->is_wanted || own->axes.shape.rank != rank) continue;
        char *grid = sf_axes_format(&own->axes);
        double *sum = &cells[sf_dictionary_add(&grids, sf_word_of_text(grid))];
        *sum += (double)sf_shape_cells(&own->axes.shape);
        if (*sum > most) most = *sum, best = own;
        free(grid);
    }
    free(cells);
    sf_dictionary_clear(&grids);
    return best;
}

/* The largest of the variables that the request names, if it has two dimensions or more. */
static const variable *largest_named(const census *self)
{
    const variable *best = NULL;
    for (size_t i = 0; i < self->count; i++) {
        const variable *own = &self->variables[i];
        const char *name = self->layout->datasets[i].name;
        if (sf_strings_find(&self->request->names, name) == SF_NOT_FOUND) continue;
        if (own->axes.shape.rank >= 2 && is_larger(own, best)) best = own;
    }
    return best;
}

sf_axes sf_cube_suggest(const sf_layout *layout, const sf_source_request *request)
{
    census self = {.layout = layout, .request = request};
    count_variables(&self);
    const variable *chosen = largest_named(&self), *top = largest(&self, 2);
    if (!chosen && top) chosen = on_busiest_grid(&self, top->axes.shape.rank);
    const sf_axes axes = axes_in_order(&self, chosen);
    clear_census(&self);
    return axes;
}
