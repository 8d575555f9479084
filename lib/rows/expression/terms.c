/* The rules of types. */
#include <assert.h>

#include "rows/expression/compiler.h"

sf_term sf_term_constant(sf_compiler *compiler, sf_exact number, size_t place)
{
    const sf_instruction constant = {.opcode = SF_OP_CONSTANT, .constant = number};
    const bool is_integer = fabs(number.value) <= 0x1p64 && number.value == floor(number.value);
    return (sf_term){sf_code_emit(&compiler->formulas->code, constant),
                     {.kind = SF_NUMBER, .is_integer = is_integer},
                     place};
}

sf_term sf_term_number(sf_compiler *compiler, double number, size_t place)
{
    return sf_term_constant(compiler, (sf_exact){number, 0}, place);
}

const sf_exact *sf_term_value(const sf_compiler *compiler, sf_term term)
{
    const sf_instruction *instruction = &compiler->formulas->code.instructions[term.instruction];
    return instruction->opcode == SF_OP_CONSTANT ? &instruction->constant : NULL;
}

/* Of a value that is one or the other. */
static sf_type either(sf_type a, sf_type b)
{
    return (sf_type){.kind = a.kind == b.kind ? a.kind : SF_NUMBER,
                     .is_integer = a.is_integer && b.is_integer,
                     .epsilon = a.epsilon > b.epsilon ? a.epsilon : b.epsilon,
                     .time = a.time.seconds ? a.time : b.time};
}

/* `a` and `b` are the last two operands, or the only one. */
static sf_type type_of(unsigned opcode, sf_type a, sf_type b)
{
    const sf_type both = either(a, b);
    const bool a_is_time = a.time.seconds, b_is_time = b.time.seconds;
    sf_type type = {.kind = SF_NUMBER};
    switch (opcode) {
    case SF_OP_NARROW: return a;
    case SF_OP_MIN:
    case SF_OP_MAX:
    case SF_OP_FILL:
    case SF_OP_IF: return both;
    case SF_OP_NEGATE:
    case SF_OP_ABS: return (sf_type){SF_NUMBER, a.is_integer, .epsilon = a.epsilon};
    case SF_OP_FLOOR:
    case SF_OP_CEIL:
    case SF_OP_ROUND: return (sf_type){SF_NUMBER, true, .time = a.time};
    case SF_OP_ADD:
    case SF_OP_SUBTRACT:
        /* A time that is moved is a time, and the difference of two is a plain number. */
        if (a_is_time != b_is_time && (a_is_time || opcode == SF_OP_ADD)) type.time = both.time;
        type.is_integer = both.is_integer;
        return type;
    case SF_OP_MULTIPLY:
    case SF_OP_MODULO: return (sf_type){SF_NUMBER, .is_integer = both.is_integer};
    case SF_OP_NOT:
    case SF_OP_MISSING:
    case SF_OP_LESS:
    case SF_OP_LESS_EQUAL:
    case SF_OP_EQUAL:
    case SF_OP_NOT_EQUAL:
    case SF_OP_AND:
    case SF_OP_OR: return (sf_type){SF_BOOLEAN, .is_integer = true};
    default: return type;
    }
}

/* Whether a number computed from this one must not pass for seconds since 1970. */
static bool obscures_dates(const sf_type *type)
{
    return type->time.seconds ? !sf_time_scales_agree(&type->time, &SF_UNIX_TIME)
                              : type->time.calendar == SF_UNKNOWN_CALENDAR;
}

sf_term sf_term_apply(sf_compiler *compiler, unsigned opcode, const sf_term *operands, size_t count)
{
    assert(count >= 1 && count <= SF_MOST_OPERANDS);
    const sf_type *a = &operands[count == 3 ? 1 : 0].type, *b = &operands[count - 1].type;
    sf_type type = type_of(opcode, *a, *b);
    if (type.kind == SF_NUMBER && !type.time.seconds && (obscures_dates(a) || obscures_dates(b)))
        type.time.calendar = SF_UNKNOWN_CALENDAR;
    const bool is_arithmetic = opcode >= SF_OP_ADD && opcode <= SF_OP_MODULO;
    sf_instruction instruction = {
        .opcode = opcode, .is_integer = is_arithmetic && type.is_integer, .operand_count = count};
    for (size_t i = 0; i < count; i++) instruction.operands[i] = operands[i].instruction;
    sf_term term = {sf_code_emit(&compiler->formulas->code, instruction), type, operands[0].place};

    /* So that 2^63 is as much an integer as its digits are. */
    const sf_exact *folded = sf_term_value(compiler, term);
    if (folded && type.kind == SF_NUMBER)
        term.type.is_integer |= sf_term_constant(compiler, *folded, 0).type.is_integer;
    return term;
}

sf_term sf_term_unary(sf_compiler *compiler, unsigned opcode, sf_term a)
{
    return sf_term_apply(compiler, opcode, &a, 1);
}

sf_term sf_term_binary(sf_compiler *compiler, unsigned opcode, sf_term a, sf_term b)
{
    return sf_term_apply(compiler, opcode, (sf_term[]){a, b}, 2);
}

sf_term sf_term_look_up(sf_compiler *compiler, unsigned opcode, sf_term a, size_t table,
                        sf_type type)
{
    const sf_instruction instruction = {
        .opcode = opcode, .operand_count = 1, .operands = {a.instruction}, .argument = table};
    return (sf_term){sf_code_emit(&compiler->formulas->code, instruction), type, a.place};
}

/* The column is rounded too, since only some of its partitions may be narrow. */
sf_term sf_term_narrow(sf_compiler *compiler, sf_term term, double epsilon)
{
    if (epsilon <= DBL_EPSILON) return term;
    const sf_exact *constant = sf_term_value(compiler, term);
    if (constant) term = sf_term_number(compiler, constant->value, term.place);
    return sf_term_binary(compiler, SF_OP_NARROW, term, sf_term_number(compiler, epsilon, 0));
}

sf_time_scale sf_need_dates(sf_compiler *compiler, sf_term term)
{
    const sf_time_scale scale = term.type.time;
    if (scale.calendar != SF_UNKNOWN_CALENDAR) return scale.seconds ? scale : SF_UNIX_TIME;
    sf_fail_at(compiler->error, compiler->source, term.place, "%s",
               scale.seconds ? "the units and calendar of this time give no dates; it must count "
                               "days, hours, minutes, seconds or parts of a second, in a calendar "
                               "of the CF conventions"
                             : "this number is computed from a time, and has lost its units and "
                               "origin; use the time itself, or add a number to it");
    return SF_UNIX_TIME;
}

void sf_need_number(sf_compiler *compiler, sf_term term)
{
    if (term.type.kind == SF_TEXT)
        sf_fail_at(compiler->error, compiler->source, term.place,
                   "this is text, and a number is needed here");
}

void sf_need_condition(sf_compiler *compiler, sf_term term)
{
    if (term.type.kind != SF_BOOLEAN)
        sf_fail_at(compiler->error, compiler->source, term.place,
                   "this is %s, and a condition is needed here; compare it, as in %s",
                   term.type.kind == SF_TEXT ? "text" : "a number",
                   term.type.kind == SF_TEXT ? "x == \"yes\"" : "x != 0");
}

void sf_need_same_time(sf_compiler *compiler, sf_term a, sf_term b)
{
    if (a.type.time.seconds && b.type.time.seconds &&
        !sf_time_scales_agree(&a.type.time, &b.type.time))
        sf_fail_at(compiler->error, compiler->source, b.place,
                   "these two times have different units, origins or calendars; compare their "
                   "parts, such as year(), or compare each with a date");
}
