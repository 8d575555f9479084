#include "job/settings/proposal.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "job/settings/classes.h"
#include "job/settings/jobfile.h"
#include "job/settings/quoting.h"
#include "job/settings/survey.h"
#include "job/setup.h"
#include "rows/program.h"
#include "store/disk/files.h"

enum { MOST_LISTED = 40, LINE_WIDTH = 96 };

/* What a line of a job file holds after "; ", with any build of inih. */
enum { LONGEST_REMARK = 194 };

/* Under this many rows, a fifth of them could be none. */
enum { FEWEST_TO_HOLD_OUT = 100 };

/* The value that the last assignment gives to `name`, or null. */
static const char *assigned(const sf_strings *assignments, const char *name)
{
    const size_t length = strlen(name);
    for (size_t i = assignments->count; i-- > 0;)
        if (strncmp(assignments->items[i], name, length) == 0 &&
            assignments->items[i][length] == '=')
            return assignments->items[i] + length + 1;
    return NULL;
}

/* A name in the working directory that no file has. */
static char *choose_output(void)
{
    char *name = sf_text_copy("results.h5");
    for (size_t i = 2; sf_path_exists(name); i++) {
        free(name);
        name = sf_format("results-%zu.h5", i);
    }
    return name;
}

/* Items that overflow a line go on after `indent`. */
static void write_items(FILE *file, const char *start, const char *indent, const sf_strings *names,
                        size_t most)
{
    size_t column = (size_t)fprintf(file, "%s", start);
    for (size_t i = 0; i < sf_min(names->count, most); i++) {
        char *item = sf_quote_item(names->items[i]);
        if (i > 0) fputc(',', file);
        if (i > 0 && column + strlen(item) + 2 > LINE_WIDTH)
            column = (size_t)fprintf(file, "\n%s", indent);
        column += (size_t)fprintf(file, " %s", item) + 1;
        free(item);
    }
    if (names->count > most) fprintf(file, " and %zu more", names->count - most);
    fputc('\n', file);
}

static void write_remark(FILE *file, const char *start, const sf_strings *names)
{
    if (names->count) write_items(file, start, ";  ", names, MOST_LISTED);
}

/* Takes KEY=VALUE, whose value a command line can hold though a job file may not. */
static void write_assignment(FILE *file, const char *section, const char *text)
{
    const char *sign = strchr(text, '='), *value = sign + 1 + strspn(sign + 1, " \t");
    char *key = sf_format("%.*s", (int)(sign - text), text), *start = sf_format("%s =", key);
    sf_strings items = sf_strings_split(value);
    if (sf_settings_take_expression(section, key) ||
        (sf_fits_a_line(value) && !strpbrk(value, ";#")))
        fprintf(file, "%s %s\n", start, value);
    else
        write_items(file, start, "   ", &items, SIZE_MAX);
    sf_strings_clear(&items);
    free(start);
    free(key);
}

/* Opens a section with the user's assignments to it. */
static void write_section(FILE *file, const char *section, const sf_strings *assignments)
{
    const size_t length = strlen(section);
    fprintf(file, "\n[%s]\n", section);
    for (size_t i = 0; i < assignments->count; i++) {
        const char *text = assignments->items[i], *key = strchr(text, '.') + 1,
                   *sign = strchr(text, '=');
        char *name = sf_format("%.*s", (int)(sign - text), text);
        if (key == text + length + 1 && strncmp(text, section, length) == 0 &&
            assigned(assignments, name) == sign + 1)
            write_assignment(file, section, key);
        free(name);
    }
}

/* The bytes of the longest start of the text that has at most `most`, and cuts no character. */
static int whole_characters(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    while (length > 0 && (text[length] & 0xc0) == 0x80) length--;
    return (int)length;
}

/* A reason may quote the file, as in the target of a link, and must not break its line. */
static void write_reasons(FILE *file, const sf_strings *reasons)
{
    const size_t count = reasons->count;
    for (size_t i = 0; i < count && i < MOST_LISTED; i++) {
        char *text = sf_text_printable(reasons->items[i]);
        fprintf(file, "; %.*s\n", whole_characters(text, LONGEST_REMARK), text);
        free(text);
    }
    if (count > MOST_LISTED)
        fprintf(file, "; %zu more are excluded. Take one off the list, and 'check' says why.\n",
                count - MOST_LISTED);
}

static void write_exclusions(FILE *file, const sf_survey *found)
{
    sf_strings excluded = {0};
    write_reasons(file, &found->reasons);
    sf_strings_extend(&excluded, &found->unusable);
    if (found->rows > SF_MAX_LEVELS && found->crowded.count && found->has_other_features) {
        fprintf(file,
                "; Text columns are excluded, since they could have more than the %d distinct\n"
                "; values that a column may have. Take those that have fewer off the list.\n",
                SF_MAX_LEVELS);
        sf_strings_extend(&excluded, &found->crowded);
    }
    if (excluded.count) write_items(file, "exclude =", "   ", &excluded, SIZE_MAX);
    sf_strings_clear(&excluded);
}

/* A column named id is one without being told. */
static bool needs_id(const sf_strings *ids)
{
    for (size_t i = 0; i < ids->count; i++)
        if (strcasecmp(ids->items[i], "id") != 0) return true;
    return false;
}

static void write_input(FILE *file, const sf_strings *data, const sf_strings *assignments,
                        const sf_survey *found)
{
    write_section(file, "input", assignments);
    if (!assigned(assignments, "input.files")) write_items(file, "files =", "   ", data, SIZE_MAX);
    char *path = found->table.path;
    if (path && strcmp(path, "/") != 0)
        write_items(file, "path =", "   ", &(sf_strings){&path, 1}, 1);
    write_remark(file, "; The file has other tables at", &found->table.others);
    if (found->dimensions.count) {
        fputs("; Each cell of these dimensions is a row. [groups] by = gives results along some.\n",
              file);
        write_items(file, "dimensions =", "   ", &found->dimensions, SIZE_MAX);
    }
    write_remark(file,
                 "; These variables are not on those cells, and are left out:", &found->aside);
    if (found->features.count && !assigned(assignments, "input.features"))
        write_items(file, "features =", "   ", &found->features, SIZE_MAX);
    if (!assigned(assignments, "input.target"))
        fputs("; target = the column that a model predicts\n", file);
    if (found->ids.items && needs_id(&found->ids) && !assigned(assignments, "input.id") &&
        !assigned(assignments, "input.features"))
        write_items(file, "id =", "   ", &found->ids, SIZE_MAX);
    if (!assigned(assignments, "input.exclude")) write_exclusions(file, found);
}

static char *compose(const sf_strings *data, const sf_strings *assignments, const sf_survey *found)
{
    char *text = NULL;
    size_t bytes;
    FILE *file = sf_allocated(open_memstream(&text, &bytes));
    const char *target = assigned(assignments, "input.target");
    const bool has_target = target && *target;
    fprintf(file, "; A job for 'shardfit run', on a table of %" PRId64 " rows.\n", found->rows);
    write_remark(file, "; Numeric columns:", &found->numeric);
    write_remark(file, "; Text columns:", &found->text);
    if (found->has_binary_target)
        fputs("; The target is 0 or 1, so it stands for two classes.\n", file);

    write_section(file, "job", assignments);
    if (!assigned(assignments, "job.stages"))
        fprintf(file, "; You can add the stage covariance, and %s.\nstages = stats, quantiles%s\n",
                has_target ? "linear for a second model" : "linear or trees once you name a target",
                has_target ? ", trees" : "");
    write_input(file, data, assignments, found);

    sf_strings sections = {0};
    for (size_t i = 0; i < assignments->count; i++) {
        char *section =
            sf_format("%.*s", (int)strcspn(assignments->items[i], "."), assignments->items[i]);
        if (strcmp(section, "job") != 0 && strcmp(section, "input") != 0 &&
            strcmp(section, "output") != 0 && sf_strings_find(&sections, section) == SF_NOT_FOUND)
            write_section(file, section, assignments);
        sf_strings_take(&sections, section);
    }
    if (has_target && found->rows >= FEWEST_TO_HOLD_OUT &&
        sf_strings_find(&sections, "validation") == SF_NOT_FOUND)
        fputs("\n[validation]\nfraction = 0.2\n", file);
    sf_strings_clear(&sections);

    write_section(file, "output", assignments);
    char *output = choose_output();
    if (!assigned(assignments, "output.file")) fprintf(file, "file = %s\n", output);
    free(output);
    return sf_allocated(fclose(file) ? NULL : text);
}

/* Collective. Checks rank 0's `*text` as `run` would read it, and adds what only the whole
 * table tells to rank 0's survey. */
static sf_status try_job(const sf_team *team, char **text, sf_survey *found, sf_error *error)
{
    sf_team_broadcast_new(team, (void **)text, &(size_t){*text ? strlen(*text) + 1 : 0});
    sf_settings settings = sf_settings_defaults();
    sf_context context = {.team = team};
    if (!sf_job_parse("the starter job", *text, &settings, error) &&
        !sf_settings_complete(&settings, error)) {
        const sf_table_files files = {&settings.files, &settings.validation_files, NULL};
        context.has_validation = sf_settings_have_validation(&settings);
        if (!sf_rows_open(team, files, &settings.selection, &context.table, error) &&
            !sf_setup_check_stages(&context, &settings, error))
            found->rows = context.table->rows[SF_INPUT].end;
    }
    if (!error->status && team->rank == 0 && !found->has_binary_target)
        found->has_binary_target = sf_target_is_binary(context.table);
    sf_table_close(context.table);
    sf_settings_clear(&settings);
    return error->status;
}

static char *lower_case(char *text)
{
    for (char *next = text; *next; next++) *next = (char)tolower((unsigned char)*next);
    return text;
}

/* Adds a well-formed SECTION.KEY=VALUE to `tidy`, without spaces about its names. Those get lower
 * case, unless the key is the name of a derived column. */
static void add_tidily(sf_strings *tidy, const char *assignment, sf_error *error)
{
    char *copy = sf_text_copy(assignment), *dot = strchr(copy, '.'), *sign = strchr(copy, '=');
    *dot = *sign = '\0';
    char *section = lower_case(sf_text_trim(copy)), *key = sf_text_trim(dot + 1);
    if (strcmp(section, SF_COLUMNS_SECTION) != 0) lower_case(key);
    const char *value = sf_text_trim(sign + 1);
    if (sf_settings_take_expression(section, key) && strpbrk(value, "\r\n"))
        sf_fail(error, SF_INVALID, "[%s] %s has a line break; write it on one line", section, key);
    sf_strings_take(tidy, sf_format("%s.%s=%s", section, key, value));
    free(copy);
}

/* Makes each model of the job a classifier, unless the user has said what it is to be. Returns
 * whether it added an assignment. */
static bool assign_classifiers(sf_strings *assignments)
{
    static const struct {
        const char *stage, *setting, *value;
    } classifiers[] = {{"trees", "trees.objective", "logistic"},
                       {"linear", "linear.family", "binomial"}};
    const char *stages = assigned(assignments, "job.stages");
    const size_t count = assignments->count;
    for (size_t i = 0; i < SF_COUNT(classifiers); i++)
        if (strcasestr(stages ? stages : "trees", classifiers[i].stage) &&
            !assigned(assignments, classifiers[i].setting))
            sf_strings_take(assignments,
                            sf_format("%s=%s", classifiers[i].setting, classifiers[i].value));
    return assignments->count > count;
}

/* Collective. The job depends on the number of rows and on the target's values, which a first draft
 * of it finds. Rank 0 gets the text. */
static char *draft_job(const sf_team *team, const sf_strings *data, sf_strings *assignments,
                       sf_survey *found, sf_error *error)
{
    char *text = NULL;
    for (bool is_changed = true; is_changed;) {
        free(text);
        text = team->rank == 0 ? compose(data, assignments, found) : NULL;
        try_job(team, &text, found, error);
        is_changed = found->has_binary_target && !error->status && assign_classifiers(assignments);
        sf_team_broadcast(team, &is_changed, sizeof is_changed);
    }
    free(text);
    return team->rank == 0 && !error->status ? compose(data, assignments, found) : NULL;
}

sf_status sf_propose_job(const sf_team *team, const sf_strings *data, const sf_strings *assignments,
                         sf_error *error)
{
    sf_settings given = sf_settings_defaults();
    sf_strings tidy = {0};
    for (size_t i = 0; !error->status && i < assignments->count; i++) {
        if (sf_settings_assign(&given, assignments->items[i], error) == SF_OK)
            add_tidily(&tidy, assignments->items[i], error);
        sf_error_locate(error, "--set");
    }

    sf_survey found = {0};
    if (team->rank == 0 && !error->status)
        sf_survey_take(data, &given.selection, assigned(&tidy, "input.path"), &found, error);
    char *text = sf_team_agree(team, error) ? NULL : draft_job(team, data, &tidy, &found, error);
    if (text) fputs(text, stdout);
    free(text);
    sf_survey_clear(&found);
    sf_strings_clear(&tidy);
    sf_settings_clear(&given);
    return error->status;
}
