#include "rows/expression/code.h"

#include <stdlib.h>

#include "core/memory.h"
#include "rows/expression/step.h"

/* Runs the instruction as the evaluator would, so that folding changes no bit. One that has
 * something to count stays as it is, and is counted for each row. */
static sf_instruction fold(const sf_code *code, sf_instruction instruction)
{
    const size_t count = instruction.operand_count;
    if (count == 0) return instruction;
    for (size_t i = 0; i < count; i++)
        if (code->instructions[instruction.operands[i]].opcode != SF_OP_CONSTANT)
            return instruction;

    sf_register registers[SF_MOST_OPERANDS + 1];
    sf_vector operands[SF_MOST_OPERANDS];
    sf_step_context context = {code->tables, &code->kernels, .padded = SF_LANES};
    for (size_t i = 0; i < count; i++)
        operands[i] = sf_step_run(&context, &code->instructions[instruction.operands[i]], NULL,
                                  &registers[i]);
    const sf_vector result = sf_step_run(&context, &instruction, operands, &registers[count]);
    if (result.flags) return instruction;
    return (sf_instruction){.opcode = SF_OP_CONSTANT, .constant = sf_vector_at(&result, 0)};
}

size_t sf_code_emit(sf_code *code, sf_instruction instruction)
{
    instruction = fold(code, instruction);
    const size_t count = code->known_instructions.count;
    const size_t index =
        sf_dictionary_add(&code->known_instructions, sf_word_of(&instruction, sizeof instruction));
    if (index < count) return index;
    code->instructions = sf_grow(code->instructions, count, sizeof instruction);
    code->instructions[index] = instruction;
    return index;
}

size_t sf_code_table(sf_code *code, const void *items, size_t count, size_t size)
{
    const size_t known = code->known_tables.count;
    const size_t index = sf_dictionary_add(&code->known_tables, sf_word_of(items, count * size));
    if (index < known) return index;
    code->tables = sf_grow(code->tables, known, sizeof *code->tables);
    code->tables[index] = (sf_lookup_table){sf_copy(items, count, size), count};
    return index;
}

void sf_code_clear(sf_code *code)
{
    for (size_t i = 0; i < code->known_tables.count; i++) free(code->tables[i].items);
    free(code->tables);
    free(code->instructions);
    sf_dictionary_clear(&code->known_tables);
    sf_dictionary_clear(&code->known_instructions);
    sf_dictionary_clear(&code->texts);
}
