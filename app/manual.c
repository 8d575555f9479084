#include "manual.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char purpose[] = "Describes and models a table that is too big for one machine";
static const char statuses[] = "0 done; 75 stopped with a checkpoint, run again; 2 the command,\n"
                               "job file or input is wrong; 1 anything else.";

void sf_print_overview(const sf_command *const *commands)
{
    printf("Usage: shardfit COMMAND [arguments]\n"
           "       shardfit --version | --man-page | --bash-completion\n\n%s.\n\n",
           purpose);
    for (; *commands; commands++) printf("  %-10s %s\n", (*commands)->name, (*commands)->summary);
    printf("\nEvery command has --help.\nExit status: %s\n", statuses);
}

/* One line that roff takes as plain text. Frees it. */
static void print_roff(const char *macro, char *text)
{
    printf("%s\\&", macro);
    for (const char *next = text; *next; next++) {
        const char *escape = *next == '\\'  ? "\\e"
                             : *next == '-' ? "\\-"
                             : *next == '"' ? "\\(dq"
                                            : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*next);
    }
    putchar('\n');
    free(text);
}

static void print_man_section(const sf_command *command)
{
    print_roff(".SS ", sf_command_usage(command));
    print_roff("",
               sf_format("%s.%s", command->summary,
                         command->run_parallel ? " Runs alone, or under mpiexec or srun." : ""));
    for (size_t i = 0; i < sf_command_option_count(command); i++) {
        const sf_option *option = &command->options[i];
        const char letter[] = {option->letter ? '-' : '\0', option->letter, ',', ' ', '\0'};
        print_roff(".TP\n.B ", sf_format("%s--%s %s", letter, option->name,
                                         option->value ? option->value : ""));
        print_roff("", sf_format("%s.", option->help));
    }
}

void sf_print_man_page(const sf_command *const *commands)
{
    printf(".TH SHARDFIT 1 \"\" \"shardfit " SF_VERSION "\"\n.nh\n.ad l\n"
           ".SH NAME\nshardfit \\- %c%s\n"
           ".SH SYNOPSIS\n.B shardfit\n.I COMMAND\n[arguments]\n.br\n"
           ".B shardfit \\-\\-help | \\-\\-version | \\-\\-man\\-page | \\-\\-bash\\-completion\n"
           ".SH COMMANDS\nEvery command has\n.BR \\-\\-help .\n",
           tolower(*purpose), purpose + 1);
    for (; *commands; commands++) print_man_section(*commands);
    printf(".SH EXIT STATUS\n%s\n"
           ".SH ENVIRONMENT\n"
           ".TP\n.B OMP_NUM_THREADS\nThreads in each rank; by default, its share of the cores.\n"
           ".TP\n.B SHARDFIT_KERNELS\nportable, avx2 or avx512; by default, the best for the CPU.\n"
           ".SH FILES\nUnder the prefix of the installation, such as /usr:\n"
           ".TP\n.I share/doc/shardfit\nThe manual, with a tutorial and every setting of a job.\n"
           ".TP\n.I share/shardfit/configs\nExample job files.\n"
           ".TP\n.I share/shardfit/jobs\nScripts for Slurm.\n"
           ".SH SEE ALSO\n.BR h5dump (1),\n.BR mpiexec (1),\n.BR sbatch (1)\n",
           statuses);
}

/* In a value such as CHAR|tab|space, the words in lower case stand for themselves. */
static void print_choices(const sf_command *command, const sf_option *option)
{
    if (!option->value) return;
    printf("    '%s --%s') words='", command->name, option->name);
    for (const char *word = option->value; *word; word += strspn(word, "|")) {
        const size_t length = strcspn(word, "|");
        if (islower((unsigned char)*word)) printf("%.*s ", (int)length, word);
        word += length;
    }
    puts("' ;;");
}

/* Where there are no words to offer, bash offers files. */
void sf_print_bash_completion(const sf_command *const *commands)
{
    printf("# shellcheck shell=bash\n_shardfit() {\n    local words=\n"
           "    case \"${COMP_WORDS[1]} $3\" in\n    *\" $1\") words='--help --version");
    for (const sf_command *const *each = commands; *each; each++) printf(" %s", (*each)->name);
    puts("' ;;");
    for (; *commands; commands++) {
        const sf_command *command = *commands;
        const size_t count = sf_command_option_count(command);
        for (size_t i = 0; i < count; i++) print_choices(command, &command->options[i]);
        printf("    '%s '*) [[ $2 == -* ]] && words='--help", command->name);
        for (size_t i = 0; i < count; i++) printf(" --%s", command->options[i].name);
        puts("' ;;");
    }
    puts("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
         "complete -o default -F _shardfit shardfit");
}
