#include "rows/expression/integers.h"

/* Below this, a value and a remainder hold any integer, and 128 bits hold any sum. */
static const double largest_exact = 0x1p100;

/* Conversions of 64 bits are instructions, and those of 128 are slow calls. */
static __int128_t integer_of(double value)
{
    return fabs(value) < 0x1p63 ? (int64_t)value : (__int128_t)value;
}

static double double_of(__int128_t integer)
{
    return integer == (int64_t)integer ? (double)(int64_t)integer : (double)integer;
}

static __int128_t calculate(unsigned opcode, __int128_t a, __int128_t b)
{
    if (opcode == SF_OP_ADD) return a + b;
    if (opcode == SF_OP_SUBTRACT) return a - b;
    if (opcode == SF_OP_MULTIPLY) return a * b;
    const __int128_t rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* These take the kernel's result, and return whether the row has lost nothing. */
static bool correct_arithmetic(unsigned opcode, sf_exact a, sf_exact b, sf_exact *result)
{
    const bool is_whole = a.remainder == 0 && b.remainder == 0;
    if (is_whole && (fabs(result->value) < 0x1p53 || isinf(a.value) || isinf(b.value))) return true;
    if (fabs(a.value) >= largest_exact || fabs(b.value) >= largest_exact ||
        fabs(result->value) >= largest_exact)
        return false;
    const __int128_t exact = calculate(opcode, integer_of(a.value) + (int64_t)a.remainder,
                                       integer_of(b.value) + (int64_t)b.remainder);
    result->value = double_of(exact);
    result->remainder = double_of(exact - integer_of(result->value));
    return true;
}

static bool correct(const sf_instruction *instruction, sf_exact a, sf_exact b, sf_exact *result)
{
    if (instruction->is_integer) return correct_arithmetic(instruction->opcode, a, b, result);
    if (a.remainder == 0 && b.remainder == 0) return true;
    const int order = sf_exact_compare(a, b);
    switch (instruction->opcode) {
    case SF_OP_MISSING: break;
    case SF_OP_NEGATE: result->remainder = 0 - a.remainder; break;
    case SF_OP_ABS: result->remainder = a.value < 0 ? 0 - a.remainder : a.remainder; break;
    case SF_OP_FLOOR:
    case SF_OP_CEIL:
    case SF_OP_ROUND: *result = a; break;
    case SF_OP_MIN: *result = order <= 0 ? a : b; break;
    case SF_OP_MAX: *result = order >= 0 ? a : b; break;
    case SF_OP_LESS: result->value = order < 0; break;
    case SF_OP_LESS_EQUAL: result->value = order <= 0; break;
    case SF_OP_EQUAL: result->value = order == 0; break;
    case SF_OP_NOT_EQUAL: result->value = order != 0; break;
    default: return false;
    }
    return true;
}

bool sf_integers_correct(const sf_instruction *instruction, const sf_vector *operands,
                         size_t padded, sf_register *target)
{
    const sf_vector *last = &operands[instruction->operand_count - 1];
    bool has_remainders = false;
    for (size_t r = 0; r < padded; r++) {
        const sf_exact a = sf_vector_at(operands, r);
        sf_exact result = {target->values[r], 0};
        if (sf_is_choice(instruction->opcode)) {
            result = sf_vector_at(&operands[sf_chosen_operand(instruction->opcode, a.value)], r);
        } else if (!isnan(result.value) &&
                   !correct(instruction, a, sf_vector_at(last, r), &result)) {
            target->flags[r] |= SF_ROUNDED;
        }
        target->values[r] = result.value;
        target->remainders[r] = result.remainder;
        has_remainders |= result.remainder != 0;
    }
    return has_remainders;
}
