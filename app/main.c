#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "command.h"
#include "core/log.h"
#include "manual.h"
#include "runtime/team.h"
#include "store/hdf.h"

static const sf_command *const commands[] = {
    &sf_run_command,
    &sf_check_command,
    &sf_update_command,
    &sf_merge_command,
    &sf_predict_command,
    &sf_show_command,
    &sf_report_command,
    &sf_import_command,
    &sf_generate_command,
    &sf_export_command,
    NULL,
};

static const sf_command *find_command(const char *name, sf_error *error)
{
    for (const sf_command *const *command = commands; *command; command++)
        if (strcmp((*command)->name, name) == 0) return *command;

    if (!*name) sf_fail(error, SF_INVALID, "no command was given; see 'shardfit --help'");
    sf_strings names = {0};
    for (const sf_command *const *command = commands; *command; command++)
        sf_strings_add(&names, (*command)->name);
    sf_fail(error, SF_INVALID, "there is no command '%s'%s; 'shardfit --help' lists them all", name,
            sf_suggest(&names, name).text);
    sf_strings_clear(&names);
    return NULL;
}

static void run_command(const sf_command *command, int argc, char **argv, const sf_team *team,
                        sf_error *error)
{
    sf_arguments arguments;
    if (sf_arguments_parse(command, argc, argv, &arguments, error) == SF_OK) {
        if (arguments.help) {
            if (!team || team->rank == 0) sf_command_print_help(command);
        } else if (team) {
            command->run_parallel(&arguments, team, error);
        } else {
            command->run(&arguments, error);
        }
    }
    sf_arguments_clear(&arguments);
}

int main(int argc, char **argv)
{
    sf_error error = {0};
    sf_team *team = NULL;
    sf_hdf_start();
    const char *word = argc > 1 ? argv[1] : "";
    if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help")) {
        sf_print_overview(commands);
    } else if (!strcmp(word, "--man-page")) {
        sf_print_man_page(commands);
    } else if (!strcmp(word, "--bash-completion")) {
        sf_print_bash_completion(commands);
    } else if (!strcmp(word, "--version")) {
        puts("shardfit " SF_VERSION);
    } else {
        const sf_command *command = find_command(word, &error);
        /* MPI starts before any complaint, so that one rank only makes it. */
        if (!command || command->run_parallel) sf_team_start(&team, &error);
        if (command && !error.status) run_command(command, argc - 1, argv + 1, team, &error);
    }
    if (fflush(stdout) || ferror(stdout))
        sf_fail(&error, SF_FAILED, "cannot write to standard output: %s", strerror(errno));
    if (error.status) sf_log_error(&error);
    sf_team_stop(team);
    return (int)error.status;
}
