#include "export/c/derived.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "export/c/syntax.h"
#include "rows/expression/compiler.h"
#include "store/record.h"

sf_c_derived sf_c_derived_create(const sf_formulas *formulas, sf_c_values values,
                                 sf_dictionary *words)
{
    const sf_code *code = &formulas->code;
    for (size_t i = 0; i < code->texts.count; i++)
        sf_dictionary_add(words, sf_dictionary_word(&code->texts, i));
    size_t *places = sf_alloc(code->known_instructions.count, sizeof *places);
    for (size_t i = 0; i < code->known_instructions.count; i++) places[i] = SF_NOT_FOUND;
    return (sf_c_derived){formulas, values, .places = places};
}

void sf_c_derived_free(sf_c_derived *self)
{
    free(self->places);
    free(self->tables.data);
    free(self->statements.data);
}

static sf_c_constant constant_of(sf_exact number, sf_error *error)
{
    if (number.remainder != 0)
        sf_fail(error, SF_INVALID,
                "it needs an integer beyond 2^53, and the C file takes numbers as doubles; store "
                "the column itself, or use predict");
    return sf_c_double(number.value);
}

static void put_search(sf_c_derived *self, const sf_instruction *instruction, size_t place,
                       sf_error *error)
{
    const sf_lookup_table *table = &self->formulas->code.tables[instruction->argument];
    sf_c_put(&self->tables, "static const double table_%zu[] = {", place);
    for (size_t i = 0; i < table->count; i++)
        sf_c_item(&self->tables, "%s",
                  constant_of(((const sf_exact *)table->items)[i], error).text);
    sf_c_close(&self->tables);
    sf_c_put(&self->statements, "%s(table_%zu, %zu, v[%zu]);\n",
             instruction->opcode == SF_OP_BIN ? "lower_edge" : "is_member", place, table->count,
             self->places[*instruction->operands]);
}

static void put_time(sf_c_derived *self, const sf_instruction *instruction, size_t place)
{
    const sf_time_scale *scale = self->formulas->code.tables[instruction->argument].items;
    sf_c_put(&self->tables,
             "static const sf_time_scale scale_%zu = {%d, %" PRId32 ", %" PRId64 ", %" PRId64
             ", %s};\n",
             place, scale->calendar, scale->seconds, scale->ticks, scale->origin_day,
             sf_c_double(scale->origin_seconds).text);
    sf_c_put(&self->statements, "part_of_time(%" PRIu32 ", &scale_%zu, v[%zu]);\n",
             instruction->opcode, place, self->places[*instruction->operands]);
}

static void put_operation(sf_c_derived *self, const sf_instruction *instruction, size_t place)
{
    size_t operands[SF_MOST_OPERANDS];
    for (size_t k = 0; k < SF_MOST_OPERANDS; k++)
        operands[k] = self->places[instruction->operands[k < instruction->operand_count ? k : 0]];
    sf_c_put(&self->statements, "operate(%" PRIu32 ", v[%zu], v[%zu], v[%zu]);\n",
             instruction->opcode, operands[0], operands[1], operands[2]);
    if (instruction->is_integer)
        sf_c_put(&self->statements,
                 "    if (!is_exact(v[%zu]) || !is_exact(v[%zu]) || !is_exact(v[%zu])) "
                 "return false;\n",
                 operands[0], operands[1], place);
}

/* Its operands have their places. Returns its own. */
static size_t put_instruction(sf_c_derived *self, const sf_instruction *instruction,
                              sf_error *error)
{
    const unsigned opcode = instruction->opcode;
    if (opcode == SF_OP_COLUMN)
        return self->values.add_source(self->values.context, instruction->argument);
    const size_t place = (*self->values.count)++;
    sf_c_put(&self->statements, "    v[%zu] = ", place);
    if (opcode < SF_OPERATION_COUNT)
        put_operation(self, instruction, place);
    else if (opcode == SF_OP_CONSTANT)
        sf_c_put(&self->statements, "%s;\n", constant_of(instruction->constant, error).text);
    else if (opcode == SF_OP_MEMBER || opcode == SF_OP_BIN)
        put_search(self, instruction, place, error);
    else if (opcode == SF_OP_RANDOM)
        sf_fail(error, SF_INVALID,
                "it needs random(), which depends on a row's number in its table, and the C file "
                "has only the row; fit the model without it, or use predict");
    else
        put_time(self, instruction, place);
    return place;
}

size_t sf_c_derived_add(sf_c_derived *self, const char *name, sf_error *error)
{
    const struct sf_symbol *symbol = sf_symbol_find(self->formulas, name);
    if (!symbol || symbol->is_stored) sf_record_reject("columns/formulas", error);
    if (!symbol || error->status) return 0;
    const sf_instruction *instructions = self->formulas->code.instructions;
    const size_t result = self->formulas->results[symbol->index];
    bool *needed = sf_alloc(result + 1, sizeof *needed);
    needed[result] = true;
    for (size_t i = result + 1; i-- > 0;)
        for (size_t k = 0; needed[i] && k < instructions[i].operand_count; k++)
            needed[instructions[i].operands[k]] = true;

    char *quoted_name = sf_c_string(name),
         *definition = sf_c_string(sf_formulas_at(self->formulas, symbol->index)->spelling);
    sf_c_put(&self->statements, "    /* %s is %s */\n", quoted_name, definition);
    for (size_t i = 0; i <= result; i++)
        if (needed[i] && self->places[i] == SF_NOT_FOUND)
            self->places[i] = put_instruction(self, &instructions[i], error);
    free(definition);
    free(quoted_name);
    free(needed);
    sf_error_locate(error, "[columns] %.200s", name);
    return self->places[result];
}

void sf_c_derived_write(sf_c_derived *self, sf_buffer *source)
{
    if (self->statements.size) sf_buffer_put_words(source, sf_c_runtime_expressions);
    sf_c_put(source, "\n/* ---- The columns of this model ---- */\n\n");
    sf_c_put_part(source, &self->tables);
    sf_c_put(source, "static bool derive(double *v)\n{\n    (void)v;\n");
    sf_c_put_part(source, &self->statements);
    sf_c_put(source, "    return true;\n}\n");
}
