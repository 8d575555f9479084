#include "command.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stage/setting.h"

/* getopt_long's code for the option at index 0; codes below it are letters. */
enum { FIRST_CODE = 256 };

size_t sf_command_option_count(const sf_command *command)
{
    size_t count = 0;
    while (count < SF_MAX_OPTIONS && command->options[count].name) count++;
    return count;
}

static sf_status refuse_option(const sf_command *command, int code, const char *word,
                               sf_error *error)
{
    if (code == ':') return sf_fail(error, SF_INVALID, "%s needs a value", word);
    if (optopt > 0 && optopt < FIRST_CODE)
        return sf_fail(error, SF_INVALID, "'%s' has no option -%c; see 'shardfit %s --help'",
                       command->name, optopt, command->name);
    return sf_fail(error, SF_INVALID, "'%s' has no option %s; see 'shardfit %s --help'",
                   command->name, word, command->name);
}

static sf_status check_complete(const sf_arguments *arguments, sf_error *error)
{
    const sf_command *command = arguments->command;
    const size_t count = arguments->operands.count;
    if (count > command->max_operands)
        return sf_fail(error, SF_INVALID, "unexpected argument '%s'; see 'shardfit %s --help'",
                       arguments->operands.items[command->max_operands], command->name);
    if (count < command->min_operands)
        return sf_fail(error, SF_INVALID, "'%s' needs %s; see 'shardfit %s --help'", command->name,
                       command->operands, command->name);
    for (size_t i = 0; i < sf_command_option_count(command); i++) {
        const sf_option *option = &command->options[i];
        if (option->required && !arguments->values[i].count)
            return sf_fail(error, SF_INVALID, "'%s' needs --%s %s", command->name, option->name,
                           option->value);
    }
    return SF_OK;
}

sf_status sf_arguments_parse(const sf_command *command, int argc, char **argv,
                             sf_arguments *arguments, sf_error *error)
{
    *arguments = (sf_arguments){.command = command};
    const size_t count = sf_command_option_count(command);
    struct option names[SF_MAX_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * SF_MAX_OPTIONS + 3] = ":h", *end = letters + 2;
    for (size_t i = 0; i < count; i++) {
        const sf_option *option = &command->options[i];
        names[i + 1] =
            (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                            FIRST_CODE + (int)i};
        if (option->letter) *end++ = option->letter;
        if (option->letter && option->value) *end++ = ':';
    }

    for (int code; (code = getopt_long(argc, argv, letters, names, NULL)) != -1;) {
        if (code == '?' || code == ':')
            return refuse_option(command, code, argv[optind - 1], error);
        if (code == 'h') arguments->help = true;
        for (size_t i = 0; i < count; i++)
            if (code == FIRST_CODE + (int)i || code == command->options[i].letter)
                sf_strings_add(&arguments->values[i], optarg ? optarg : "");
    }
    for (int i = optind; i < argc; i++) sf_strings_add(&arguments->operands, argv[i]);
    return arguments->help ? SF_OK : check_complete(arguments, error);
}

void sf_arguments_clear(sf_arguments *arguments)
{
    sf_strings_clear(&arguments->operands);
    for (size_t i = 0; i < SF_MAX_OPTIONS; i++) sf_strings_clear(&arguments->values[i]);
}

const char *sf_argument(const sf_arguments *arguments, size_t index)
{
    const sf_strings *values = &arguments->values[index];
    return values->count ? values->items[values->count - 1] : NULL;
}

sf_status sf_argument_integer(const sf_arguments *arguments, size_t index, int64_t lowest,
                              int64_t highest, int64_t *value, sf_error *error)
{
    const char *text = sf_argument(arguments, index);
    if (!text || (sf_parse_integer(text, value) && *value >= lowest && *value <= highest))
        return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "--%s is '%s'; it takes a whole number from %" PRId64 " to %" PRId64,
                   arguments->command->options[index].name, text, lowest, highest);
}

int sf_argument_choice(const sf_arguments *arguments, size_t index, const sf_choice *choices,
                       sf_error *error)
{
    const char *text = sf_argument(arguments, index);
    while (choices->word && !(text && strcasecmp(text, choices->word) == 0)) choices++;
    const sf_option *option = &arguments->command->options[index];
    if (text && !choices->word)
        sf_fail(error, SF_INVALID, "--%s is '%s'; it takes %s", option->name, text, option->value);
    return choices->value;
}

sf_strings sf_argument_list(const sf_arguments *arguments, size_t index)
{
    sf_strings all = {0};
    for (size_t i = 0; i < arguments->values[index].count; i++) {
        sf_strings items = sf_strings_split(arguments->values[index].items[i]);
        sf_strings_extend(&all, &items);
        sf_strings_clear(&items);
    }
    return all;
}

char *sf_command_usage(const sf_command *command)
{
    char *words = sf_format("shardfit %s%s%s", command->name, *command->operands ? " " : "",
                            command->operands);
    for (size_t i = 0; i < sf_command_option_count(command); i++) {
        const sf_option *option = &command->options[i];
        if (!option->required) continue;
        char *longer = sf_format("%s --%s %s", words, option->name, option->value);
        free(words);
        words = longer;
    }
    return words;
}

void sf_command_print_help(const sf_command *command)
{
    const size_t count = sf_command_option_count(command);
    char *usage = sf_command_usage(command);
    printf("Usage: %s [options]\n\n%s.\n\n", usage, command->summary);
    free(usage);

    for (size_t i = 0; i < count; i++) {
        const sf_option *option = &command->options[i];
        char *form = sf_format("--%s %s", option->name, option->value ? option->value : "");
        if (option->letter)
            printf("  -%c, %-26s %s\n", option->letter, form, option->help);
        else
            printf("      %-26s %s\n", form, option->help);
        free(form);
    }
    printf("  -h, %-26s %s\n", "--help", "Print this help");
}

sf_status sf_argument_time_limit(const sf_arguments *arguments, size_t index, double *seconds,
                                 sf_error *error)
{
    const char *limit = sf_argument(arguments, index);
    *seconds = 0;
    if (limit && sf_parse_duration(limit, seconds, error))
        return sf_error_locate(error, "--time-limit is '%s'", limit);
    if (*seconds == 0) *seconds = INFINITY;
    return SF_OK;
}
