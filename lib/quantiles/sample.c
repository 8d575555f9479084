#include "quantiles/sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* A sample takes at most an eighth of the rows, or of the chunks that must be decoded for them. */
enum { LEAST_GAIN = 8 };

/* More runs follow ordered rows more closely, but each read may wait for a disk or a server. So
 * beyond the usual number, there is one read for so many bytes of the table. */
enum { FEWEST_RUNS = 16, USUAL_RUNS = 32, MOST_RUNS = 512, BYTES_PER_READ = 2 << 20 };
enum { SHORTEST_RUN = 64, READS_TO_OPEN = 14 };

typedef struct {
    const sf_context *context;
    const size_t *columns;
    size_t count;
    double room;
    bool *wanted; /* [the schema's columns] */
    size_t runs, run_rows;
    size_t first_run, run_count; /* this rank's */
    double *values;              /* [count][run_count][run_rows] */
    double *weights;             /* [run_count][run_rows], or null */
} drawing;

static sf_reader *create_reader(const drawing *self)
{
    return sf_reader_create(self->context->table, self->context->kernels,
                            (sf_read_plan){.wanted = self->wanted, .is_scattered = true});
}

/* Collective. The reads that a run takes. */
static size_t count_reads(const drawing *self)
{
    const sf_context *context = self->context;
    uint64_t reads = 1;
    if (context->team->rank == 0) {
        sf_reader *reader = create_reader(self);
        if (sf_reader_read(reader, (sf_range){0, 1}, &(sf_error){0}))
            reads = sf_max(sf_reader_lanes(reader), 1);
        sf_reader_destroy(reader);
    }
    sf_team_max(context->team, &reads, 1);
    return reads + (context->table->subtable_count > USUAL_RUNS ? READS_TO_OPEN : 0);
}

/* The most of so many things that a rank gets, as a share of them. */
static double largest_share(size_t count, size_t ranks)
{
    return ceil((double)count / (double)ranks) / (double)count;
}

double sf_sample_most_rows(size_t columns, size_t runs, size_t ranks, double room)
{
    const double share = fmax(largest_share(columns, ranks), largest_share(runs, ranks));
    return room / share / (double)(columns * sizeof(double));
}

/* Collective. Returns false if no sample is worth its cost. The candidates are about 16·rows /
 * √size in each column, and each costs as much as a value of the sample, so that size is the
 * cheapest. */
static bool size_sample(drawing *self)
{
    const sf_table *table = self->context->table;
    const double rows = (double)table->rows[SF_INPUT].end;
    double row_bytes = 1;
    for (size_t c = 0; c < sf_schema_first_formula(&table->schema); c++) {
        if (table->schema.columns[c].is_sparse) return false;
        row_bytes +=
            table->schema.columns[c].is_derived ? 0 : (double)table->schema.columns[c].size;
    }
    const double cheapest = fmin(pow(8 * rows, 2.0 / 3), rows / LEAST_GAIN);
    const double chunks = rows * row_bytes / (double)(table->window_bytes + 1);
    const double most = fmin(fmin(cheapest / SHORTEST_RUN, chunks / LEAST_GAIN), MOST_RUNS);
    if (most < FEWEST_RUNS) return false;
    const double cheap = rows * row_bytes / BYTES_PER_READ / (double)count_reads(self);
    const size_t runs = (size_t)fmin(fmax(cheap, USUAL_RUNS), most);
    const size_t size = (size_t)fmin(
        cheapest, sf_sample_most_rows(self->count, runs, self->context->team->size, self->room));
    self->runs = sf_min(runs, size / SHORTEST_RUN);
    if (self->runs < FEWEST_RUNS) return false;
    self->run_rows = size / self->runs / SF_LANES * SF_LANES;
    return true;
}

static size_t share_start(size_t count, size_t ranks, size_t rank)
{
    return count * rank / ranks;
}

static void copy_padded(double *to, const double *from, size_t count, size_t length)
{
    memcpy(to, from, count * sizeof *to);
    for (size_t r = count; r < length; r++) to[r] = NAN;
}

/* A run starts at random in its own part of the table, so that no period of the rows can hide. */
static sf_status read_run(const drawing *self, sf_reader *reader, size_t own, sf_error *error)
{
    const sf_table *table = self->context->table;
    const size_t run = self->first_run + own, part = (size_t)table->rows[SF_INPUT].end / self->runs;
    const size_t start = run * part + sf_random(0, run) % (part - self->run_rows);
    for (size_t done = 0, step; done < self->run_rows; done += step) {
        step = sf_min(self->run_rows - done, table->tile_rows);
        const sf_row first = (sf_row)(start + done);
        const sf_tile *tile =
            sf_reader_read(reader, (sf_range){first, first + (sf_row)step}, error);
        if (!tile) break;
        const size_t at = own * self->run_rows + done;
        for (size_t i = 0; i < self->count; i++)
            copy_padded(self->values + i * self->run_count * self->run_rows + at,
                        sf_tile_column(tile, self->columns[i]), tile->rows, step);
        if (self->weights && sf_rows_weights(table, tile, error))
            copy_padded(self->weights + at, sf_tile_column(tile, table->schema.weight), tile->rows,
                        step);
    }
    return error->status;
}

/* Collective. Returns whether all ranks could read theirs. */
static bool read_runs(const drawing *self)
{
    const sf_team *team = self->context->team;
    int64_t failures = 0;
#pragma omp parallel num_threads(team->threads) reduction(+ : failures)
    {
        sf_reader *reader = create_reader(self);
        sf_error error = {0};
#pragma omp for schedule(static)
        for (size_t own = 0; own < self->run_count; own++)
            failures += error.status || read_run(self, reader, own, &error);
        sf_reader_destroy(reader);
    }
    sf_team_sum(team, &failures, 1);
    return failures == 0;
}

/* Collective. Blanks rows at random, by their weights. Returns how many rows with a weight there
 * were for each that is left. */
static double thin_out(const drawing *self)
{
    const size_t rows = self->run_count * self->run_rows;
    double heaviest = 0;
    for (size_t r = 0; r < rows; r++) heaviest = fmax(heaviest, self->weights[r]);
    uint64_t key = sf_key_of(heaviest);
    sf_team_max(self->context->team, &key, 1);
    int64_t counts[2] = {1, 1};
    for (size_t r = 0; r < rows; r++) {
        const double draw = sf_random_uniform(1, self->first_run * self->run_rows + r);
        const bool stays = self->weights[r] > draw * sf_value_of(key);
        counts[0] += self->weights[r] > 0;
        counts[1] += stays;
        self->weights[r] = stays ? 1 : NAN;
    }
#pragma omp parallel for num_threads(self->context->team->threads)
    for (size_t i = 0; i < self->count; i++)
        for (size_t r = 0; r < rows; r++) self->values[i * rows + r] *= self->weights[r];
    sf_team_sum(self->context->team, counts, 2);
    return (double)counts[0] / (double)counts[1];
}

/* Collective. What a rank receives is in the order of the senders, each with [columns][runs]. */
static void deal_columns(drawing *self, sf_sampled_runs *sample)
{
    const sf_team *team = self->context->team;
    size_t *starts = sf_alloc(team->size + 1, sizeof *starts), received;
    for (size_t rank = 0; rank <= team->size; rank++)
        starts[rank] = share_start(self->count, team->size, rank) * self->run_count;
    sample->memory = team->size == 1
                         ? self->values
                         : sf_team_exchange(team, self->values, self->run_rows * sizeof(double),
                                            starts, &received);
    if (team->size == 1) self->values = NULL;
    free(starts);

    sample->first = share_start(self->count, team->size, team->rank);
    sample->count = share_start(self->count, team->size, team->rank + 1) - sample->first;
    sample->values = sf_alloc(sample->count * self->runs, sizeof *sample->values);
    const double *next = sample->memory;
    for (size_t rank = 0; rank < team->size; rank++)
        for (size_t i = 0; i < sample->count; i++)
            for (size_t run = share_start(self->runs, team->size, rank);
                 run < share_start(self->runs, team->size, rank + 1); run++, next += self->run_rows)
                sample->values[i * self->runs + run] = next;
}

/* Collective. */
static bool draw(drawing *self, bool weighted, sf_sampled_runs *sample)
{
    const sf_team *team = self->context->team;
    self->first_run = share_start(self->runs, team->size, team->rank);
    self->run_count = share_start(self->runs, team->size, team->rank + 1) - self->first_run;
    const size_t rows = self->run_count * self->run_rows;
    self->values = sf_alloc_pages(self->count * rows * sizeof(double));
    self->weights = weighted ? sf_alloc(rows, sizeof(double)) : NULL;
    if (!read_runs(self)) return false;
    sample->runs = self->runs;
    sample->run_rows = self->run_rows;
    sample->scale = (weighted ? thin_out(self) : 1) *
                    (double)self->context->table->rows[SF_INPUT].end /
                    (double)(self->runs * self->run_rows);
    deal_columns(self, sample);
    return true;
}

bool sf_sample_runs(const sf_context *context, const size_t *columns, size_t count, bool weighted,
                    double room, sf_sampled_runs *sample)
{
    *sample = (sf_sampled_runs){0};
    const sf_schema *schema = &context->table->schema;
    drawing self = {context, columns, count, room, .wanted = sf_alloc(schema->count, sizeof(bool))};
    for (size_t i = 0; i < count; i++) self.wanted[columns[i]] = true;
    if (weighted) self.wanted[schema->weight] = true;
    const bool is_drawn = count > 0 && size_sample(&self) && draw(&self, weighted, sample);
    free(self.wanted);
    free(self.values);
    free(self.weights);
    return is_drawn;
}

void sf_sampled_runs_clear(sf_sampled_runs *sample)
{
    free(sample->values);
    free(sample->memory);
    *sample = (sf_sampled_runs){0};
}
