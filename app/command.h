/* A command is one row of data and one function; parsing and help follow from the row. */
#ifndef SF_APP_COMMAND_H
#define SF_APP_COMMAND_H

#include <stdbool.h>

#include "core/error.h"
#include "core/text.h"
#include "runtime/team.h"

enum { SF_MAX_OPTIONS = 24 };

typedef struct {
    const char *name;  /* without the dashes */
    const char *value; /* what help calls its value; null for a flag */
    const char *help;
    char letter; /* the short form, or 0 */
    bool required;
} sf_option;

/* For the commands that take a job file. */
#define SF_SET_OPTION                                                                              \
    {                                                                                              \
        "set", "SECTION.KEY=VALUE", "Overrule the job file; may be given many times"               \
    }

#define SF_TIME_LIMIT_OPTION                                                                       \
    {                                                                                              \
        "time-limit", "TIME", "Checkpoint and exit 75 within this time, such as 3h50m"             \
    }

typedef struct sf_arguments sf_arguments;

typedef struct {
    const char *name, *operands, *summary;
    size_t min_operands, max_operands;
    sf_option options[SF_MAX_OPTIONS]; /* ends at the first without a name */
    /* Exactly one is set. A parallel command returns the same status on every rank. */
    sf_status (*run)(const sf_arguments *arguments, sf_error *error);
    sf_status (*run_parallel)(const sf_arguments *arguments, const sf_team *team, sf_error *error);
} sf_command;

size_t sf_command_option_count(const sf_command *command);

/* The command with its operands and required options, for the caller to free. */
char *sf_command_usage(const sf_command *command);

struct sf_arguments {
    const sf_command *command;
    bool help;
    sf_strings operands;
    sf_strings values[SF_MAX_OPTIONS]; /* every use of each option; "" for a flag */
};

/* argv[0] is the command's name. Clear `arguments` afterwards, whatever the outcome. */
sf_status sf_arguments_parse(const sf_command *command, int argc, char **argv,
                             sf_arguments *arguments, sf_error *error);
void sf_arguments_clear(sf_arguments *arguments);

/* The last value given for the option at `index`, or null. */
const char *sf_argument(const sf_arguments *arguments, size_t index);

/* Leaves `value` as it is when the option was not given. */
sf_status sf_argument_integer(const sf_arguments *arguments, size_t index, int64_t lowest,
                              int64_t highest, int64_t *value, sf_error *error);

/* Infinite if the option is absent or, as for Slurm, 0. */
sf_status sf_argument_time_limit(const sf_arguments *arguments, size_t index, double *seconds,
                                 sf_error *error);

/* A list of these ends with a null word, whose value is the default. */
typedef struct {
    const char *word;
    int value;
} sf_choice;

int sf_argument_choice(const sf_arguments *arguments, size_t index, const sf_choice *choices,
                       sf_error *error);

/* The items of every use of a comma-separated option, for the caller to clear. */
sf_strings sf_argument_list(const sf_arguments *arguments, size_t index);

void sf_command_print_help(const sf_command *command);

extern const sf_command sf_run_command, sf_check_command, sf_update_command, sf_merge_command,
    sf_predict_command, sf_show_command, sf_report_command, sf_import_command, sf_generate_command,
    sf_export_command;

#endif
