/* The functions of the language. A new one is a row of the table at the end. */
#include <stdlib.h>
#include <strings.h>

#include "core/memory.h"
#include "rows/expression/compiler.h"

/* The call has as many arguments as the function's row allows. */
typedef sf_term call_compiler(sf_compiler *compiler, const sf_phrase *call, unsigned opcode);

static sf_term compile_number(sf_compiler *compiler, const sf_phrase *phrase)
{
    const sf_term term = sf_compile(compiler, phrase);
    sf_need_number(compiler, term);
    return term;
}

/* The caller frees them. */
static sf_term *compile_alike_numbers(sf_compiler *compiler, const sf_phrase *call)
{
    sf_term *terms = sf_compile_alike(compiler, call->first, call->part_count);
    sf_need_number(compiler, terms[0]);
    return terms;
}

static int64_t compile_setting(sf_compiler *compiler, const sf_phrase *phrase, double largest,
                               const char *complaint)
{
    const sf_term term = compile_number(compiler, phrase);
    const sf_exact *constant = sf_term_value(compiler, term);
    if (constant && term.type.is_integer && fabs(constant->value) <= largest)
        return (int64_t)constant->value + (int64_t)constant->remainder;
    sf_fail_at(compiler->error, compiler->source, term.place, "%s", complaint);
    return 0;
}

static sf_term call_plain(sf_compiler *compiler, const sf_phrase *call, unsigned opcode)
{
    const sf_term a = compile_number(compiler, call->first);
    if (call->part_count == 1) return sf_term_unary(compiler, opcode, a);
    return sf_term_binary(compiler, opcode, a, compile_number(compiler, call->last));
}

static sf_term call_radians(sf_compiler *compiler, const sf_phrase *call, unsigned opcode)
{
    const sf_term degrees = compile_number(compiler, call->first);
    return sf_term_binary(compiler, opcode, degrees, sf_term_number(compiler, M_PI / 180, 0));
}

/* As NumPy does: scales by a power of ten, rounds, and scales back. */
static sf_term call_round(sf_compiler *compiler, const sf_phrase *call, unsigned opcode)
{
    const sf_term x = compile_number(compiler, call->first);
    const int64_t decimals =
        call->part_count == 1
            ? 0
            : compile_setting(compiler, call->last, 22,
                              "the decimals must be one whole number from -22 to 22");
    if (decimals == 0 || (decimals > 0 && x.type.is_integer))
        return sf_term_unary(compiler, opcode, x);
    double power = 1;
    for (int64_t i = 0; i < llabs(decimals); i++) power *= 10;
    const sf_term scale = sf_term_number(compiler, power, 0);
    const unsigned there = decimals > 0 ? SF_OP_MULTIPLY : SF_OP_DIVIDE;
    const unsigned back = decimals > 0 ? SF_OP_DIVIDE : SF_OP_MULTIPLY;
    const sf_term whole =
        sf_term_unary(compiler, opcode, sf_term_binary(compiler, there, x, scale));
    sf_term rounded = sf_term_binary(compiler, back, whole, scale);
    rounded.type.time = x.type.time;
    if (decimals < 0) return rounded;

    /* Larger numbers have no decimals, and could overflow. */
    const sf_term size = sf_term_unary(compiler, SF_OP_ABS, x);
    const sf_term is_small =
        sf_term_binary(compiler, SF_OP_LESS, size, sf_term_number(compiler, 0x1p52, 0));
    return sf_term_apply(compiler, SF_OP_IF, (sf_term[]){is_small, rounded, x}, 3);
}

static sf_term call_extreme(sf_compiler *compiler, const sf_phrase *call, unsigned opcode)
{
    sf_term *terms = compile_alike_numbers(compiler, call), result = terms[0];
    for (size_t i = 1; i < call->part_count; i++)
        result = sf_term_binary(compiler, opcode, result, terms[i]);
    free(terms);
    return result;
}

static sf_term call_clip(sf_compiler *compiler, const sf_phrase *call, unsigned opcode)
{
    sf_term *terms = compile_alike_numbers(compiler, call);
    const sf_exact *low = sf_term_value(compiler, terms[1]);
    const sf_exact *high = sf_term_value(compiler, terms[2]);
    if (low && high && low->value > high->value)
        sf_fail_at(compiler->error, compiler->source, terms[1].place,
                   "the lower limit is above the upper one; write clip(x, low, high)");
    const sf_term raised = sf_term_binary(compiler, SF_OP_MAX, terms[0], terms[1]);
    const sf_term result = sf_term_binary(compiler, opcode, raised, terms[2]);
    free(terms);
    return result;
}

static sf_term call_if(sf_compiler *compiler, const sf_phrase *call, unsigned opcode)
{
    const sf_term condition = sf_compile(compiler, call->first);
    sf_need_condition(compiler, condition);
    sf_term *branches = sf_compile_alike(compiler, call->first->next, 2);
    const sf_term result =
        sf_term_apply(compiler, opcode, (sf_term[]){condition, branches[0], branches[1]}, 3);
    free(branches);
    return result;
}

/* On values of any type. */
static sf_term call_alike(sf_compiler *compiler, const sf_phrase *call, unsigned opcode)
{
    sf_term *terms = sf_compile_alike(compiler, call->first, call->part_count);
    const sf_term result = sf_term_apply(compiler, opcode, terms, call->part_count);
    free(terms);
    return result;
}

static bool check_edge(sf_compiler *compiler, sf_term edge, const sf_exact *previous)
{
    const sf_exact *value = sf_term_value(compiler, edge);
    if (!value || isnan(value->value)) {
        sf_fail_at(compiler->error, compiler->source, edge.place,
                   "an edge must be a number or a date that is the same for every row");
    } else if (previous && sf_exact_compare(*previous, *value) >= 0) {
        sf_fail_at(compiler->error, compiler->source, edge.place,
                   "each edge must be above the one before it");
    }
    return !compiler->error->status;
}

static sf_term call_bin(sf_compiler *compiler, const sf_phrase *call, unsigned opcode)
{
    sf_term *terms = compile_alike_numbers(compiler, call);
    const sf_term x = terms[0], *typed = terms + 1;
    const size_t count = call->part_count - 1;
    sf_exact *edges = sf_alloc(2 * count, sizeof *edges), *labels = edges + count;
    sf_type type = {SF_NUMBER, .is_integer = true, .time = x.type.time};
    for (size_t i = 0; i < count && check_edge(compiler, typed[i], i ? &labels[i - 1] : NULL);
         i++) {
        labels[i] = *sf_term_value(compiler, typed[i]);
        edges[i] = *sf_term_value(compiler, sf_term_narrow(compiler, typed[i], x.type.epsilon));
        type.is_integer &= typed[i].type.is_integer || i == count - 1;
    }
    const size_t table = sf_code_table(&compiler->formulas->code, edges, 2 * count, sizeof *edges);
    free(edges);
    free(terms);
    return sf_term_look_up(compiler, opcode, sf_term_narrow(compiler, x, x.type.epsilon), table,
                           type);
}

static sf_term call_random(sf_compiler *compiler, const sf_phrase *call, unsigned opcode)
{
    const int64_t seed = compile_setting(compiler, call->first, 1e18,
                                         "the seed must be one whole number of up to 18 digits");
    const sf_instruction draw = {.opcode = opcode, .argument = (uint64_t)seed};
    return (sf_term){sf_code_emit(&compiler->formulas->code, draw), {.kind = SF_NUMBER}, 0};
}

static sf_term call_time_part(sf_compiler *compiler, const sf_phrase *call, unsigned opcode)
{
    const sf_term time = compile_number(compiler, call->first);
    const sf_time_scale scale = sf_need_dates(compiler, time);
    const size_t table = sf_code_table(&compiler->formulas->code, &scale, 1, sizeof scale);
    return sf_term_look_up(compiler, opcode, time, table, (sf_type){SF_NUMBER, .is_integer = true});
}

static const struct function {
    const char *name, *arguments;
    size_t fewest, most;
    call_compiler *compile;
    unsigned opcode;
} functions[] = {
    {"abs", "x", 1, 1, call_plain, SF_OP_ABS},
    {"sqrt", "x", 1, 1, call_plain, SF_OP_SQRT},
    {"exp", "x", 1, 1, call_plain, SF_OP_EXP},
    {"log", "x", 1, 1, call_plain, SF_OP_LOG},
    {"log10", "x", 1, 1, call_plain, SF_OP_LOG10},
    {"log1p", "x", 1, 1, call_plain, SF_OP_LOG1P},
    {"sin", "x", 1, 1, call_plain, SF_OP_SIN},
    {"cos", "x", 1, 1, call_plain, SF_OP_COS},
    {"tan", "x", 1, 1, call_plain, SF_OP_TAN},
    {"atan2", "y, x", 2, 2, call_plain, SF_OP_ATAN2},
    {"hypot", "x, y", 2, 2, call_plain, SF_OP_HYPOT},
    {"radians", "degrees", 1, 1, call_radians, SF_OP_MULTIPLY},
    {"floor", "x", 1, 1, call_plain, SF_OP_FLOOR},
    {"ceil", "x", 1, 1, call_plain, SF_OP_CEIL},
    {"round", "x[, decimals]", 1, 2, call_round, SF_OP_ROUND},
    {"min", "a, b, ...", 2, SIZE_MAX, call_extreme, SF_OP_MIN},
    {"max", "a, b, ...", 2, SIZE_MAX, call_extreme, SF_OP_MAX},
    {"clip", "x, low, high", 3, 3, call_clip, SF_OP_MIN},
    {"if", "condition, a, b", 3, 3, call_if, SF_OP_IF},
    {"missing", "x", 1, 1, call_alike, SF_OP_MISSING},
    {"fill", "x, value", 2, 2, call_alike, SF_OP_FILL},
    {"bin", "x, edge, edge, ...", 3, SIZE_MAX, call_bin, SF_OP_BIN},
    {"random", "seed", 1, 1, call_random, SF_OP_RANDOM},
    {"year", "time", 1, 1, call_time_part, SF_OP_YEAR},
    {"month", "time", 1, 1, call_time_part, SF_OP_MONTH},
    {"day", "time", 1, 1, call_time_part, SF_OP_DAY},
    {"hour", "time", 1, 1, call_time_part, SF_OP_HOUR},
    {"weekday", "time", 1, 1, call_time_part, SF_OP_WEEKDAY},
    {"dayofyear", "time", 1, 1, call_time_part, SF_OP_DAYOFYEAR},
};

static void refuse_unknown(sf_compiler *compiler, const sf_token *token)
{
    sf_strings names = {0};
    for (size_t i = 0; i < SF_COUNT(functions); i++) sf_strings_add(&names, functions[i].name);
    const sf_suggestion suggestion = sf_suggest(&names, token->text);
    char *all = sf_strings_join(&names, SIZE_MAX);
    sf_fail_at(compiler->error, compiler->source, token->place, "there is no function '%.200s'%s%s",
               token->text, *suggestion.text ? suggestion.text : "; the functions are ",
               *suggestion.text ? "" : all);
    free(all);
    sf_strings_clear(&names);
}

sf_term sf_compile_call(sf_compiler *compiler, const sf_phrase *call)
{
    const struct function *function = functions, *end = functions + SF_COUNT(functions);
    while (function < end && strcasecmp(function->name, call->token->text) != 0) function++;
    if (function == end) {
        refuse_unknown(compiler, call->token);
    } else if (call->part_count < function->fewest || call->part_count > function->most) {
        sf_fail_at(compiler->error, compiler->source, call->place,
                   "this call has too %s arguments; write %s(%s)",
                   call->part_count < function->fewest ? "few" : "many", function->name,
                   function->arguments);
    } else {
        return function->compile(compiler, call, function->opcode);
    }
    return sf_term_number(compiler, 0, call->place);
}
