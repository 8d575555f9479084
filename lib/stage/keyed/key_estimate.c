/* The sketch is HyperLogLog, by Flajolet, Fusy, Gandouet and Meunier. */
#include "stage/keyed/key_estimate.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "groups/coder.h"

/* With so many registers the estimate has a standard error of 0.4%, and the margin is ten of those.
 */
enum { REGISTER_BITS = 16, REGISTERS = 1 << REGISTER_BITS };
static const double margin = 1.04;

/* The estimate is too high for much fewer groups than this, which are soon counted anyway. */
enum { FEWEST_GROUPS = 16 * REGISTERS };

/* After each stretch of at least so many rows, it goes on only if one in so many had new keys. */
enum { FEWEST_ROWS = 1 << 19, ROWS_FOR_A_KEY = 8 };

typedef struct {
    uint8_t registers[REGISTERS];
    int64_t rows;
} sketch;

typedef struct {
    const sf_context *context;
    size_t first, key_count;
    double limit;
    sketch *sketches;    /* [threads] */
    double rows, groups; /* at the end of the last stretch */
} estimator;

/* An sf_fold. */
static sf_status fold(void *context, const sf_rows *rows, sf_error *error)
{
    (void)error;
    const estimator *self = context;
    const sf_schema *schema = &self->context->table->schema;
    uint64_t hashes[SF_MAX_TILE_ROWS] = {0};
    for (size_t c = self->first; c < self->first + self->key_count; c++)
        sf_key_cells_hash(sf_key_kind_of(&schema->columns[c]),
                          sf_key_cells_of(schema, rows->tile, c), hashes);
    sketch *own = &self->sketches[rows->thread];
    for (size_t r = 0, count = rows->tile->rows; r < count; r++) {
        const uint8_t rank = (uint8_t)(__builtin_clzll(hashes[r] | (REGISTERS - 1)) + 1);
        uint8_t *held = &own->registers[hashes[r] % REGISTERS];
        if (rank > *held) *held = rank;
    }
    own->rows += (int64_t)sf_tile_unfiltered(rows->tile)->rows;
    return SF_OK;
}

/* An sf_combine. */
static void merge_sketches(void *into, const void *from)
{
    sketch *own = into;
    const sketch *more = from;
    for (size_t i = 0; i < REGISTERS; i++)
        own->registers[i] =
            more->registers[i] > own->registers[i] ? more->registers[i] : own->registers[i];
    own->rows += more->rows;
}

static double groups_in(const sketch *all)
{
    double sum = 0;
    for (size_t i = 0; i < REGISTERS; i++) sum += 1 / (double)(UINT64_C(1) << all->registers[i]);
    return 0.5 / M_LN2 * REGISTERS * REGISTERS / sum;
}

/* An sf_safe_point, which ends the pass once the answer is known. Each stretch is as long as all
 * before it, or the error of the estimate would hide its growth. */
static sf_status judge(void *context, const sf_slice *slice, sf_error *error)
{
    (void)slice, (void)error;
    estimator *self = context;
    const sf_team *team = self->context->team;
    sketch *all = sf_alloc(1, sizeof *all);
    for (size_t thread = 0; thread < team->threads; thread++)
        merge_sketches(all, &self->sketches[thread]);
    sf_team_combine(team, all, 1, sizeof *all, merge_sketches);
    const double rows = (double)all->rows, groups = groups_in(all);
    free(all);
    if (groups <= self->limit && rows < fmax(FEWEST_ROWS, 2 * self->rows)) return SF_OK;

    const double rate = (groups - self->groups) / (rows - self->rows);
    const double left = (double)self->context->table->rows[SF_INPUT].end - rows;
    self->rows = rows;
    self->groups = groups;
    const bool may_get_there =
        rate * ROWS_FOR_A_KEY >= 1 && groups + 1.1 * rate * left > self->limit;
    return groups <= self->limit && may_get_there ? SF_OK : SF_STOPPED;
}

bool sf_keys_surely_exceed(const sf_context *context, size_t first, size_t key_count, size_t limit)
{
    sf_table *table = context->table;
    estimator self = {context, first, key_count, .limit = margin * (double)limit};
    if (limit < FEWEST_GROUPS || (double)table->rows[SF_INPUT].end <= self.limit) return false;
    self.sketches = sf_alloc(context->team->threads, sizeof(sketch));
    bool *wanted = sf_alloc(table->schema.count, sizeof *wanted);
    for (size_t c = first; c < first + key_count; c++) wanted[c] = true;
    const sf_pass_plan plan = {.label = "estimating the number of groups",
                               .reading = {.wanted = wanted},
                               .fold = fold,
                               .safe_point = judge,
                               .context = &self};
    sf_ranges blocks = {0};
    sf_ranges_add(&blocks, table->blocks[SF_INPUT]);
    sf_pass *pass = sf_pass_create(context->team, table, context->kernels, plan, &blocks, 0);
    sf_pass_run(pass, &(sf_error){0});
    sf_pass_destroy(pass);
    sf_ranges_clear(&blocks);
    free(wanted);
    free(self.sketches);
    return self.groups > self.limit;
}
