#include "rows/expression/evaluator.h"

#include <assert.h>
#include <stdlib.h>

#include "core/memory.h"
#include "rows/expression/compiler.h"
#include "rows/expression/step.h"

typedef struct {
    size_t instruction, target; /* the second is a register */
} scheduled;

typedef struct {
    bool is_wanted;
    double *remainders; /* [tile rows] */
    uint8_t *flags;     /* [tile rows] */
    sf_vector vector;
} output;

struct sf_evaluator {
    const sf_formulas *formulas;
    const sf_kernels *kernels;
    size_t tile_rows, bytes;
    scheduled *steps; /* the instructions that run for each strip */
    size_t step_count;
    sf_register *registers;
    sf_vector *vectors; /* [instructions] over the current strip */
    output *outputs;    /* [formulas] */
    sf_dictionary texts;
};

#define UNUSED 0
#define TO_THE_END SIZE_MAX

/* For each instruction, the last that reads it. */
static size_t *find_last_uses(const sf_evaluator *self)
{
    const sf_code *code = &self->formulas->code;
    size_t *last_uses = sf_alloc(code->known_instructions.count, sizeof *last_uses);
    for (size_t f = 0; f < self->formulas->count; f++)
        if (self->outputs[f].is_wanted) last_uses[self->formulas->results[f]] = TO_THE_END;
    for (size_t i = code->known_instructions.count; i-- > 0;) {
        const sf_instruction *instruction = &code->instructions[i];
        for (size_t k = 0; last_uses[i] != UNUSED && k < instruction->operand_count; k++)
            last_uses[instruction->operands[k]] = sf_max(last_uses[instruction->operands[k]], i);
    }
    return last_uses;
}

/* Lists the steps. A register is used again once its last reader has run, except that a constant
 * has one to itself. Returns the number of registers. */
static size_t schedule(sf_evaluator *self)
{
    const sf_code *code = &self->formulas->code;
    const size_t count = code->known_instructions.count;
    size_t *last_uses = find_last_uses(self), register_count = 0;
    size_t *busy_until = sf_alloc(count, sizeof *busy_until);
    self->steps = sf_alloc(count, sizeof *self->steps);
    for (size_t i = 0; i < count; i++) {
        if (last_uses[i] == UNUSED) continue;
        const unsigned opcode = code->instructions[i].opcode;
        size_t target = opcode == SF_OP_CONSTANT ? register_count : 0;
        if (opcode != SF_OP_COLUMN) {
            while (target < register_count && busy_until[target] >= i) target++;
            register_count += target == register_count;
            busy_until[target] = opcode == SF_OP_CONSTANT ? TO_THE_END : last_uses[i];
        }
        self->steps[self->step_count++] = (scheduled){i, target};
    }
    free(busy_until);
    free(last_uses);
    return register_count;
}

/* Runs them once, and takes them out of the steps. */
static void load_constants(sf_evaluator *self)
{
    const sf_code *code = &self->formulas->code;
    const sf_step_context context = {code->tables, self->kernels, .padded = SF_STRIP_ROWS};
    size_t kept = 0;
    for (size_t s = 0; s < self->step_count; s++) {
        const scheduled step = self->steps[s];
        const sf_instruction *instruction = &code->instructions[step.instruction];
        if (instruction->opcode == SF_OP_CONSTANT) {
            self->vectors[step.instruction] =
                sf_step_run(&context, instruction, NULL, &self->registers[step.target]);
        } else {
            self->steps[kept++] = step;
        }
    }
    self->step_count = kept;
}

sf_evaluator *sf_evaluator_create(const sf_formulas *formulas, const bool *wanted, size_t tile_rows,
                                  const sf_kernels *kernels)
{
    sf_evaluator *self = sf_alloc(1, sizeof *self);
    self->formulas = formulas;
    self->kernels = kernels;
    self->tile_rows = sf_round_up(tile_rows, SF_LANES);
    self->outputs = sf_alloc(formulas->count, sizeof *self->outputs);
    for (size_t f = 0; f < formulas->count; f++) {
        if (wanted && !wanted[f]) continue;
        self->outputs[f] = (output){true, .remainders = sf_alloc(self->tile_rows, sizeof(double)),
                                    .flags = sf_alloc(self->tile_rows, 1)};
        self->bytes += self->tile_rows * (sizeof(double) + 1);
    }
    const size_t register_count = schedule(self), count = formulas->code.known_instructions.count;
    self->registers = sf_alloc_aligned(register_count, sizeof *self->registers);
    self->vectors = sf_alloc(count, sizeof *self->vectors);
    self->bytes +=
        register_count * sizeof(sf_register) + count * (sizeof(sf_vector) + sizeof(scheduled));
    load_constants(self);
    sf_evaluator_forget_texts(self);
    return self;
}

void sf_evaluator_destroy(sf_evaluator *evaluator)
{
    if (!evaluator) return;
    for (size_t f = 0; f < evaluator->formulas->count; f++) {
        free(evaluator->outputs[f].remainders);
        free(evaluator->outputs[f].flags);
    }
    free(evaluator->outputs);
    free(evaluator->vectors);
    free(evaluator->registers);
    free(evaluator->steps);
    sf_dictionary_clear(&evaluator->texts);
    free(evaluator);
}

size_t sf_evaluator_bytes(const sf_evaluator *evaluator)
{
    return evaluator->bytes;
}

sf_dictionary *sf_evaluator_texts(sf_evaluator *evaluator)
{
    return &evaluator->texts;
}

void sf_evaluator_forget_texts(sf_evaluator *evaluator)
{
    const sf_dictionary *literals = &evaluator->formulas->code.texts;
    sf_dictionary_clear(&evaluator->texts);
    for (size_t i = 0; i < literals->count; i++)
        sf_dictionary_add(&evaluator->texts, sf_dictionary_word(literals, i));
}

static void run_strip(sf_evaluator *self, const sf_step_context *context, const sf_vector *columns,
                      size_t start)
{
    for (const scheduled *step = self->steps; step < self->steps + self->step_count; step++) {
        const sf_instruction *instruction = &self->formulas->code.instructions[step->instruction];
        sf_vector *result = &self->vectors[step->instruction];
        if (instruction->opcode == SF_OP_COLUMN) {
            const sf_vector *column = &columns[instruction->argument];
            result->values = column->values + start;
            result->remainders = column->remainders ? column->remainders + start : NULL;
            continue;
        }
        sf_vector operands[SF_MOST_OPERANDS];
        for (size_t k = 0; k < instruction->operand_count; k++)
            operands[k] = self->vectors[instruction->operands[k]];
        *result = sf_step_run(context, instruction, operands, &self->registers[step->target]);
    }
}

/* The tile's remainders and flags are cleared only once a strip has some. */
static void keep_extras(output *out, const sf_vector *strip, size_t start, size_t count,
                        size_t padded)
{
    if (strip->remainders) {
        if (!out->vector.remainders)
            out->vector.remainders = memset(out->remainders, 0, padded * sizeof(double));
        memcpy(out->remainders + start, strip->remainders, count * sizeof(double));
    }
    if (strip->flags) {
        if (!out->vector.flags) out->vector.flags = memset(out->flags, 0, padded);
        memcpy(out->flags + start, strip->flags, count);
    }
}

void sf_evaluator_run(sf_evaluator *evaluator, const sf_vector *columns, uint64_t first_row,
                      size_t rows, double *const *outputs)
{
    const sf_formulas *formulas = evaluator->formulas;
    const size_t padded = sf_round_up(rows, SF_LANES);
    assert(padded <= evaluator->tile_rows);
    for (size_t f = 0; f < formulas->count; f++)
        evaluator->outputs[f].vector = (sf_vector){.values = outputs[f]};

    for (size_t start = 0; start < rows; start += SF_STRIP_ROWS) {
        const sf_step_context context = {formulas->code.tables, evaluator->kernels,
                                         first_row + start, sf_min(SF_STRIP_ROWS, padded - start)};
        const size_t count = sf_min(SF_STRIP_ROWS, rows - start);
        run_strip(evaluator, &context, columns, start);
        for (size_t f = 0; f < formulas->count; f++) {
            if (!evaluator->outputs[f].is_wanted) continue;
            const sf_vector *strip = &evaluator->vectors[formulas->results[f]];
            double *values = outputs[f] + start;
            evaluator->kernels->elementwise(SF_OP_COPY, strip->values, strip->values, strip->values,
                                            context.padded, values);
            for (size_t r = count; r < context.padded; r++) values[r] = NAN;
            keep_extras(&evaluator->outputs[f], strip, start, count, padded);
        }
    }
}

sf_vector sf_evaluator_result(const sf_evaluator *evaluator, size_t formula)
{
    assert(evaluator->outputs[formula].is_wanted);
    return evaluator->outputs[formula].vector;
}

void sf_flag_counts_add(sf_flag_counts *counts, const sf_vector *result, const double *filter,
                        size_t rows)
{
    for (size_t r = 0; result->flags && r < rows; r++) {
        const int flags = !filter || filter[r] == 1 ? result->flags[r] : 0;
        counts->undefined += (flags & SF_UNDEFINED) != 0;
        counts->rounded += (flags & SF_ROUNDED) != 0;
    }
}
