#include "rows/expression/step.h"

#include <assert.h>

#include "rows/expression/integers.h"
#include "rows/expression/times.h"

static sf_vector broadcast(sf_exact constant, size_t padded, sf_register *target)
{
    for (size_t r = 0; r < padded; r++) target->values[r] = constant.value;
    if (constant.remainder == 0) return (sf_vector){.values = target->values};
    for (size_t r = 0; r < padded; r++) target->remainders[r] = constant.remainder;
    return (sf_vector){.values = target->values, .remainders = target->remainders};
}

static sf_vector draw(const sf_step_context *context, uint64_t seed, sf_register *target)
{
    /* A stream of its own, or random(0) would repeat the choice of validation rows. */
    const uint64_t stream = sf_random(seed, UINT64_MAX - 1);
    for (size_t r = 0; r < context->padded; r++)
        target->values[r] = sf_random_uniform(stream, context->first_row + r);
    return (sf_vector){.values = target->values};
}

/* The last of the items that is at most x, or else the first. */
static const sf_exact *search(const sf_exact *items, size_t count, sf_exact x)
{
    const sf_exact *found = items;
    for (; count > 1; count -= count / 2)
        found += found[count / 2].value <= x.value ? count / 2 : 0;
    while (found > items && found->value == x.value && found->remainder > x.remainder) found--;
    return found;
}

static void find_members(const sf_lookup_table *table, const sf_vector *operand, size_t padded,
                         sf_register *target)
{
    for (size_t r = 0; r < padded; r++) {
        const sf_exact x = sf_vector_at(operand, r), *found = search(table->items, table->count, x);
        const bool is_member = (found->value == x.value) & (found->remainder == x.remainder);
        target->values[r] = isnan(x.value) ? NAN : (double)is_member;
    }
}

/* Returns whether any row has a remainder. */
static bool find_bins(const sf_lookup_table *table, const sf_vector *operand, size_t padded,
                      sf_register *target)
{
    const size_t count = table->count / 2;
    const sf_exact *edges = table->items, *last = edges + count - 1;
    bool has_remainders = false;
    for (size_t r = 0; r < padded; r++) {
        const sf_exact x = sf_vector_at(operand, r), *edge = search(edges, count, x);
        const bool inside = edge < last && !isnan(x.value) && sf_exact_compare(*edge, x) <= 0;
        target->values[r] = inside ? edge[count].value : NAN;
        target->remainders[r] = inside ? edge[count].remainder : 0;
        has_remainders |= target->remainders[r] != 0;
    }
    return has_remainders;
}

/* Sets the values. Returns the kernel's events. */
static unsigned compute(const sf_step_context *context, const sf_instruction *instruction,
                        const sf_vector *operands, sf_register *target, sf_vector *result)
{
    const size_t count = instruction->operand_count, padded = context->padded;
    if (instruction->opcode < SF_OPERATION_COUNT)
        return context->kernels->elementwise(
            instruction->opcode, operands[0].values, operands[count > 1 ? 1 : 0].values,
            operands[count > 2 ? 2 : 0].values, padded, target->values);

    const sf_lookup_table *table = &context->tables[instruction->argument];
    if (instruction->opcode == SF_OP_MEMBER) {
        find_members(table, operands, padded, target);
    } else if (instruction->opcode == SF_OP_BIN) {
        if (find_bins(table, operands, padded, target)) result->remainders = target->remainders;
    } else if (!sf_times_extract(instruction->opcode, table->items, operands, padded,
                                 target->values)) {
        return SF_MADE_NAN;
    }
    return 0;
}

static void flag_undefined(const sf_vector *operands, size_t count, size_t padded,
                           sf_register *target)
{
    const double *a = operands[0].values, *b = operands[count - 1].values;
    for (size_t r = 0; r < padded; r++)
        target->flags[r] |= isnan(target->values[r]) & !isunordered(a[r], b[r]) ? SF_UNDEFINED : 0;
}

/* A row takes the flags of the operands that it used. It is undefined only while it is missing, so
 * neither if(x > 0, log(x), 0) nor fill(log(x), 0) ever is. */
static void inherit_flags(const sf_instruction *instruction, const sf_vector *operands,
                          size_t padded, sf_register *target)
{
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const bool is_branch = i > 0 && sf_is_choice(instruction->opcode);
        for (size_t r = 0; operands[i].flags && r < padded; r++) {
            if (is_branch && sf_chosen_operand(instruction->opcode, operands[0].values[r]) != i)
                continue;
            const int kept = isnan(target->values[r]) ? SF_UNDEFINED | SF_ROUNDED : SF_ROUNDED;
            target->flags[r] |= (uint8_t)(operands[i].flags[r] & kept);
        }
    }
}

static bool is_any_set(const uint8_t *flags, size_t padded)
{
    uint8_t all = 0;
    for (size_t r = 0; r < padded; r++) all |= flags[r];
    return all;
}

sf_vector sf_step_run(const sf_step_context *context, const sf_instruction *instruction,
                      const sf_vector *operands, sf_register *target)
{
    const size_t count = instruction->operand_count, padded = context->padded;
    assert(instruction->opcode != SF_OP_COLUMN && padded <= SF_STRIP_ROWS);
    if (instruction->opcode == SF_OP_CONSTANT)
        return broadcast(instruction->constant, padded, target);
    if (instruction->opcode == SF_OP_RANDOM) return draw(context, instruction->argument, target);

    sf_vector result = {.values = target->values};
    const unsigned events = compute(context, instruction, operands, target, &result);
    bool has_flags = events & SF_MADE_NAN;
    bool is_large = instruction->is_integer && events & SF_MADE_LARGE;
    for (size_t i = 0; i < count; i++) {
        has_flags |= operands[i].flags != NULL;
        is_large |= operands[i].remainders && instruction->opcode < SF_OPERATION_COUNT;
    }
    if (!has_flags && !is_large) return result;

    memset(target->flags, 0, padded);
    if (is_large && sf_integers_correct(instruction, operands, padded, target))
        result.remainders = target->remainders;
    if (events & SF_MADE_NAN) flag_undefined(operands, count, padded, target);
    inherit_flags(instruction, operands, padded, target);
    if (is_any_set(target->flags, padded)) result.flags = target->flags;
    return result;
}
