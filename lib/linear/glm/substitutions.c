#include "linear/glm/substitutions.h"

#include <stdlib.h>

#include "linear/accuracy.h"
#include "linear/normal.h"
#include "linear/usable.h"

/* With less of a column's square outside the others' span, standard errors could miss 8 digits. */
static const double least_pivot = 1e-6;

/* Of the largest part in a dependence: a column with a smaller one is not involved. */
static const double least_part = 1e-6;

/* Each gains about three digits of the condition. */
enum { MOST_ROUNDS = 8 };

sf_substitutions sf_substitutions_create(size_t columns)
{
    sf_substitutions self = {.width = columns + 1, .data = sf_record_create()};
    self.rounds = sf_record_doubles(self.data, "rounds", 1);
    self.growth = sf_record_doubles(self.data, "growth", 1);
    self.origins = sf_record_doubles(self.data, "origins", columns);
    self.spreads = sf_record_doubles(self.data, "spreads", columns);
    self.noises = sf_record_doubles(self.data, "noises", columns);
    self.involved = sf_record_doubles(self.data, "involved", columns);
    return self;
}

void sf_substitutions_free(sf_substitutions *self)
{
    free(self->columns);
    free(self->vectors);
    sf_record_destroy(self->data);
}

void sf_substitutions_undo(const sf_substitutions *self, size_t outputs, double *parameters)
{
    for (double *own = parameters; own < parameters + outputs * self->width; own += self->width) {
        for (size_t s = self->count; s-- > 0;) {
            const double coefficient = own[self->columns[s]];
            own[self->columns[s]] = 0;
            for (size_t c = 0; coefficient != 0 && c < self->width; c++)
                own[c] += coefficient * self->vectors[s * self->width + c];
        }
    }
}

/* Returns its vector, of zeros. */
static double *append(sf_substitutions *self, size_t column)
{
    const size_t index = self->count++;
    self->columns = sf_resize(self->columns, self->count, sizeof *self->columns);
    self->vectors = sf_resize(self->vectors, self->count * self->width, sizeof *self->vectors);
    self->columns[index] = (int64_t)column;
    return memset(self->vectors + index * self->width, 0, self->width * sizeof *self->vectors);
}

/* What one round knows of the present columns. */
typedef struct {
    const sf_gram_plan *plan;
    sf_gram_moments moments;
    const double *centres;
    const double *shifts; /* from the Gram matrix's columns to the model's; or null for none */
} survey;

static bool is_numeric(const sf_design *design, size_t column)
{
    return !sf_design_block_of(design, column)->has_levels;
}

static double spread_of(const survey *of, size_t column)
{
    return sqrt(of->moments.squares[column] / of->moments.weight);
}

static void measure_design(sf_substitutions *self, const sf_gram *gram, const survey *of)
{
    const sf_design *design = &of->plan->terms->design;
    const sf_column *sources = sf_gram_context(gram)->table->schema.columns;
    for (size_t c = 0; c < design->count; c++) {
        const double spread = self->spreads[c] = spread_of(of, c);
        const double square = spread * spread + of->centres[c] * of->centres[c];
        const double epsilon = sf_column_epsilon(&sources[design->features[c]]);
        self->noises[c] = SF_SOLVER_NOISE * spread +
                          (is_numeric(design, c) ? sf_stored_noise(epsilon, square) : 0);
    }
}

static void replace_by_residual(sf_substitutions *self, const survey *of, const sf_normal *normal,
                                size_t column)
{
    double *vector = append(self, column), noise = 0;
    sf_normal_residual(normal, column, vector);
    for (size_t c = 0; c + 1 < self->width; c++) {
        if (vector[c] == 0) continue;
        noise += fabs(vector[c]) * self->noises[c];
        if (of->plan->centred)
            vector[self->width - 1] -=
                vector[c] * (of->moments.means[c] - (of->shifts ? of->shifts[c] : 0));
    }
    self->noises[column] = noise;
}

static void replace_by_zero(sf_substitutions *self, size_t column)
{
    double *parts = sf_alloc(self->width, sizeof *parts), largest = 0;
    parts[column] = 1;
    sf_substitutions_undo(self, 1, parts);
    for (size_t c = 0; c + 1 < self->width; c++) {
        parts[c] = fabs(parts[c]) * self->spreads[c];
        largest = fmax(largest, parts[c]);
    }
    for (size_t c = 0; c + 1 < self->width; c++)
        if (parts[c] > least_part * largest) self->involved[c] = 1;
    free(parts);
    append(self, column);
}

/* A column is also skipped if no more than its rounding lies outside the others' span. */
static sf_normal *factor_strictly(const sf_substitutions *self, const sf_gram *gram,
                                  const survey *of)
{
    double *floors = sf_alloc(self->width, sizeof *floors);
    for (size_t c = 0; c + 1 < self->width; c++) {
        const double noise = spread_of(of, c) > 0 ? self->noises[c] / spread_of(of, c) : 0;
        if (is_numeric(&of->plan->terms->design, c)) floors[c] = fmax(least_pivot, noise * noise);
    }
    sf_normal *normal = sf_normal_create_with_floors(gram, floors);
    free(floors);
    return normal;
}

static void substitute(sf_substitutions *self, const sf_gram *gram, const survey *of)
{
    const sf_design *design = &of->plan->terms->design;
    sf_normal *normal = factor_strictly(self, gram, of);
    *self->growth = 0;
    for (size_t c = 0; c < design->count; c++) {
        if (!is_numeric(design, c) || spread_of(of, c) <= self->noises[c]) continue;
        *self->growth = fmax(*self->growth, self->spreads[c] / spread_of(of, c));
        if (sf_normal_aliased(normal)[c]) replace_by_residual(self, of, normal, c);
    }
    sf_normal_destroy(normal);
}

static bool extend(sf_substitutions *self, const sf_gram *gram, double *centres,
                   const double *shifts)
{
    survey of = {sf_gram_plan_of(gram), sf_gram_moments_of(gram), centres, shifts};
    const sf_design *design = &of.plan->terms->design;
    const size_t before = self->count;
    if (!of.plan->wide && of.moments.weight > 0 && (*self->rounds)++ < MOST_ROUNDS) {
        if (before == 0) measure_design(self, gram, &of);
        for (size_t c = 0; before > 0 && c < design->count; c++)
            if (is_numeric(design, c) && spread_of(&of, c) > 0 &&
                spread_of(&of, c) <= self->noises[c])
                replace_by_zero(self, c);
        substitute(self, gram, &of);
    }
    sf_gram_moments_free(&of.moments);
    if (before == 0 && self->count > 0) {
        memcpy(self->origins, centres, design->count * sizeof *centres);
        memset(centres, 0, design->count * sizeof *centres);
    }
    return self->count > before;
}

/* The same sums, read about their means. */
static sf_gram *centred_copy(const sf_gram *gram)
{
    sf_gram_plan plan = *sf_gram_plan_of(gram);
    plan.centred = true;
    sf_gram *copy = sf_gram_create(sf_gram_context(gram), plan);
    sf_record *sums = sf_record_create();
    sf_gram_save(gram, sums);
    sf_gram_absorb(copy, sums, plan.count, NULL, &(sf_error){0});
    sf_record_destroy(sums);
    return copy;
}

bool sf_substitutions_extend(sf_substitutions *self, const sf_gram *gram, bool has_intercept,
                             double *centres)
{
    if (!has_intercept || sf_gram_plan_of(gram)->centred)
        return extend(self, gram, centres, centres);
    sf_gram *copy = centred_copy(gram);
    const bool has_grown = extend(self, copy, centres, NULL);
    sf_gram_destroy(copy);
    return has_grown;
}

void sf_substitutions_save(const sf_substitutions *self, sf_record *state)
{
    if (self->count == 0) return;
    sf_record *group = sf_record_group(state, "substitutions");
    sf_record_put_members(group, self->data);
    sf_record_put_integers(group, "columns", self->columns, self->count);
    sf_record_put_doubles(group, "vectors", self->vectors, self->count * self->width);
}

sf_status sf_substitutions_restore(sf_substitutions *self, const sf_design *design,
                                   const sf_record *state, sf_error *error)
{
    const sf_record *group = sf_record_find(state, "substitutions");
    if (!group || sf_record_read_members(group, self->data, error)) return error->status;
    const sf_record *columns = sf_record_get(group, "columns", SF_INTEGERS, SF_ANY_COUNT, error);
    if (!columns) return error->status;
    const sf_record *vectors =
        sf_record_get(group, "vectors", SF_DOUBLES, columns->count * self->width, error);
    for (size_t s = 0; vectors && s < columns->count; s++) {
        const size_t column = (size_t)columns->integers[s];
        if (column >= design->count || !is_numeric(design, column))
            return sf_record_reject("columns", error);
        memcpy(append(self, column), vectors->doubles + s * self->width,
               self->width * sizeof(double));
    }
    return error->status;
}
