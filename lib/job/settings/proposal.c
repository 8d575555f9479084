#include "job/settings/proposal.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "job/settings/jobfile.h"
#include "job/settings/quoting.h"
#include "job/setup.h"
#include "store/disk/files.h"
#include "store/hdf.h"
#include "table/foreign/conventions.h"
#include "table/paths.h"
#include "table/source/filters.h"

/* Links can form loops, so the search for tables has a bound. */
enum { MOST_GROUPS = 200, MOST_LISTED = 40, LINE_WIDTH = 96 };

/* What a line of a job file holds after "; ", with any build of inih. */
enum { LONGEST_REMARK = 194 };

/* Under this many rows, a fifth of them could be none. */
enum { FEWEST_TO_HOLD_OUT = 100 };

static bool has_ending(const char *path, const char *list)
{
    sf_strings endings = sf_strings_split(list);
    const char *ending = strrchr(path, '.');
    bool found = false;
    for (size_t i = 0; ending && i < endings.count; i++)
        found = found || strcasecmp(ending + 1, endings.items[i]) == 0;
    sf_strings_clear(&endings);
    return found;
}

static bool is_named_as_csv(const char *path)
{
    return has_ending(path, "csv, tsv, gz");
}

/* A job file may come through a pipe, which must not be read here. */
bool sf_names_data(const char *operand)
{
    struct stat status;
    if (sf_path_is_folder(operand) || is_named_as_csv(operand) || has_ending(operand, "h5, hdf5"))
        return true;
    return stat(operand, &status) == 0 && S_ISREG(status.st_mode) &&
           sf_archive_identify(operand, &(sf_content){SF_FOREIGN}, &(sf_error){0}) == SF_OK;
}

static const char row_names[] = "row_names";

/* What the first partition suggests. */
typedef struct {
    char *path;
    sf_strings other_tables;
    sf_strings numeric, text;
    sf_strings unusable; /* unreadable, or of another length than most */
    sf_strings reasons;  /* a sentence for each of those */
    sf_strings crowded;  /* text that could have more levels than a job takes */
    sf_strings ids;      /* columns named id, and the row names that import found */
    bool has_other_features;
    sf_row rows; /* of all partitions, once the job has been checked */
} survey;

/* Of the groups that hold datasets, the nearest to the root is the path. */
static void find_tables(const char *path, survey *found, sf_error *error)
{
    const hid_t file = sf_hdf_open(path, error);
    sf_filters_start();
    sf_strings groups = {0};
    sf_strings_add(&groups, "/");
    for (size_t i = 0; file >= 0 && i < sf_min(groups.count, MOST_GROUPS); i++) {
        sf_layout layout = {0};
        const char *group = groups.items[i];
        if (!sf_layout_read(file, group, &layout, &(sf_error){0}) && layout.count > 0) {
            if (found->path)
                sf_strings_add(&found->other_tables, group);
            else
                found->path = sf_text_copy(group);
        }
        for (size_t g = 0; g < layout.groups.count && groups.count < MOST_GROUPS; g++)
            sf_strings_take(&groups, sf_format("%s/%s", i ? group : "", layout.groups.items[g]));
        for (size_t d = 0; d < layout.count; d++) sf_dataset_clear(&layout.datasets[d]);
        free(layout.datasets);
        sf_strings_clear(&layout.order);
        sf_strings_clear(&layout.groups);
    }
    sf_strings_clear(&groups);
    sf_hdf_close(file);
}

static int compare_rows(const void *a, const void *b)
{
    return (*(const sf_row *)a > *(const sf_row *)b) - (*(const sf_row *)a < *(const sf_row *)b);
}

/* The length whose columns hold the most cells. */
static sf_row usual_length(const sf_source *source)
{
    sf_row *lengths = sf_alloc(source->names.count, sizeof *lengths), usual = 0;
    size_t count = 0;
    for (size_t i = 0; i < source->names.count; i++)
        if (!source->fields[i].obstacle) lengths[count++] = source->fields[i].dataset->row_count;
    qsort(lengths, count, sizeof *lengths, compare_rows);
    double cells = 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        cells = (i > 0 && lengths[i] == lengths[i - 1] ? cells : 0) + (double)lengths[i];
        if (cells >= most) most = cells, usual = lengths[i];
    }
    free(lengths);
    return usual;
}

/* Null if the field can be a column of a table of that length. The caller frees it. */
static char *why_unusable(const sf_field *field, sf_row length)
{
    if (field->obstacle) return sf_text_copy(field->obstacle);
    const sf_row own = field->dataset->row_count;
    if (own == length) return NULL;
    return sf_format("it has %" PRId64 " row%s, and the other columns have %" PRId64, own,
                     own == 1 ? "" : "s", length);
}

static void sort_columns(const sf_source *source, const sf_strings *targets, survey *found)
{
    const sf_row length = usual_length(source);
    for (size_t i = 0; i < source->names.count; i++) {
        const sf_field *field = &source->fields[i];
        const char *name = source->names.items[i];
        char *reason = why_unusable(field, length);
        if (reason) {
            sf_strings_add(&found->unusable, name);
            sf_strings_take(&found->reasons, sf_format("'%s' is excluded: %s.", name, reason));
            free(reason);
            continue;
        }
        const sf_cell_type *cell = &field->member->cell;
        sf_strings_add(cell->kind == SF_TEXT ? &found->text : &found->numeric, name);
        const bool narrow = cell->storage == SF_FIXED_TEXT && cell->size <= 2;
        if (sf_strings_find(targets, name) != SF_NOT_FOUND) continue;
        if (strcmp(name, row_names) == 0 || strcasecmp(name, "id") == 0)
            sf_strings_add(&found->ids, name);
        if (strcmp(name, row_names) == 0) continue;
        if (cell->storage >= SF_FIXED_TEXT && !narrow)
            sf_strings_add(&found->crowded, name);
        else
            found->has_other_features = true;
    }
    /* With none left, the job's own check says why they cannot be read. */
    if (found->unusable.count == source->names.count) {
        sf_strings_clear(&found->unusable);
        sf_strings_clear(&found->reasons);
    }
}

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

static sf_status examine(const sf_strings *data, const sf_settings *given, bool has_path,
                         survey *found, sf_error *error)
{
    sf_strings paths = {0};
    sf_source *source = NULL;
    if (sf_paths_expand(data, NULL, &paths, error) == SF_OK) {
        const char *first = *paths.items;
        const sf_content content = sf_archive_content(first);
        if (is_named_as_csv(first))
            sf_fail(error, SF_INVALID,
                    "%s is not HDF5; convert it with 'shardfit import', and check the folder",
                    first);
        else if (content == SF_RESULTS || content == SF_CHECKPOINT)
            sf_fail(error, SF_INVALID, "%s is a shardfit %s file, not a table; see 'shardfit show'",
                    first, sf_content_name(content));
        else if (!has_path)
            find_tables(first, found, error);
        const char *table_path = found->path ? found->path : given->selection.path;
        if (!error->status && sf_source_open(first, table_path, &source, error) == SF_OK)
            sort_columns(source, &given->selection.target, found);
    }
    sf_source_close(source);
    sf_strings_clear(&paths);
    return error->status;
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
static void write_assignment(FILE *file, const char *text)
{
    const char *sign = strchr(text, '='), *value = sign + 1 + strspn(sign + 1, " \t");
    char *start = sf_format("%.*s =", (int)(sign - text), text);
    sf_strings items = sf_strings_split(value);
    if (sf_fits_a_line(value) && !strpbrk(value, ";#"))
        fprintf(file, "%s %s\n", start, value);
    else
        write_items(file, start, "   ", &items, SIZE_MAX);
    sf_strings_clear(&items);
    free(start);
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
            write_assignment(file, key);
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

static void write_exclusions(FILE *file, const survey *found)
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

static void write_input(FILE *file, const sf_strings *data, const sf_strings *assignments,
                        const survey *found)
{
    write_section(file, "input", assignments);
    if (!assigned(assignments, "input.files")) write_items(file, "files =", "   ", data, SIZE_MAX);
    if (found->path && strcmp(found->path, "/") != 0)
        write_items(file, "path =", "   ", &(sf_strings){(char *[]){found->path}, 1}, 1);
    write_remark(file, "; The file has other tables at", &found->other_tables);
    if (!assigned(assignments, "input.target"))
        fputs("; target = the column that a model predicts\n", file);
    if (sf_strings_find(&found->ids, row_names) != SF_NOT_FOUND &&
        !assigned(assignments, "input.id") && !assigned(assignments, "input.features"))
        write_items(file, "id =", "   ", &found->ids, SIZE_MAX);
    if (!assigned(assignments, "input.exclude")) write_exclusions(file, found);
}

static char *compose(const sf_strings *data, const sf_strings *assignments, const survey *found)
{
    char *text = NULL;
    size_t bytes;
    FILE *file = sf_allocated(open_memstream(&text, &bytes));
    const char *target = assigned(assignments, "input.target");
    const bool has_target = target && *target;
    fprintf(file, "; A job for 'shardfit run', on a table of %" PRId64 " rows.\n", found->rows);
    write_remark(file, "; Numeric columns:", &found->numeric);
    write_remark(file, "; Text columns:", &found->text);

    write_section(file, "job", assignments);
    if (!assigned(assignments, "job.stages"))
        fprintf(file, "; You can add the stage covariance, and %s.\nstages = stats, quantiles%s\n",
                has_target ? "linear if the target is numeric"
                           : "linear or trees once you name a target",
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

/* Collective. Checks rank 0's `*text` as `run` would read it, and counts the rows. */
static sf_status try_job(const sf_team *team, char **text, sf_row *rows, sf_error *error)
{
    sf_team_broadcast_new(team, (void **)text, &(size_t){*text ? strlen(*text) + 1 : 0});
    sf_settings settings = sf_settings_defaults();
    sf_context context = {.team = team};
    if (!sf_job_parse("the starter job", *text, &settings, error) &&
        !sf_settings_complete(&settings, error)) {
        const sf_table_files files = {&settings.files, &settings.validation_files, NULL};
        context.has_validation = sf_settings_have_validation(&settings);
        if (!sf_table_open(team, files, &settings.selection, &context.table, error) &&
            !sf_setup_check_stages(&context, &settings, error))
            *rows = context.table->rows[SF_INPUT].end;
    }
    sf_table_close(context.table);
    sf_settings_clear(&settings);
    return error->status;
}

/* With the names in lower case, and no spaces about them. */
static sf_strings tidy_assignments(const sf_strings *assignments)
{
    sf_strings tidy = {0};
    for (size_t i = 0; i < assignments->count; i++) {
        char *text = sf_text_copy(assignments->items[i]), *end = text;
        const char *next = assignments->items[i];
        for (; *next != '='; next++)
            if (!isblank((unsigned char)*next)) *end++ = (char)tolower((unsigned char)*next);
        memcpy(end, next, strlen(next) + 1);
        sf_strings_take(&tidy, text);
    }
    return tidy;
}

static void clear_survey(survey *found)
{
    free(found->path);
    sf_strings_clear(&found->other_tables);
    sf_strings_clear(&found->numeric);
    sf_strings_clear(&found->text);
    sf_strings_clear(&found->unusable);
    sf_strings_clear(&found->reasons);
    sf_strings_clear(&found->crowded);
    sf_strings_clear(&found->ids);
}

sf_status sf_propose_job(const sf_team *team, const sf_strings *data, const sf_strings *assignments,
                         sf_error *error)
{
    sf_settings given = sf_settings_defaults();
    for (size_t i = 0; !error->status && i < assignments->count; i++)
        if (sf_settings_assign(&given, assignments->items[i], error))
            sf_error_locate(error, "--set");
    sf_strings tidy = error->status ? (sf_strings){0} : tidy_assignments(assignments);

    /* The job depends on the number of rows, which a first draft of it finds. */
    survey found = {0};
    char *text = NULL;
    if (team->rank == 0 && !error->status &&
        examine(data, &given, assigned(&tidy, "input.path"), &found, error) == SF_OK)
        text = compose(data, &tidy, &found);
    if (!sf_team_agree(team, error) && !try_job(team, &text, &found.rows, error) &&
        team->rank == 0) {
        free(text);
        text = compose(data, &tidy, &found);
        fputs(text, stdout);
    }
    free(text);
    clear_survey(&found);
    sf_strings_clear(&tidy);
    sf_settings_clear(&given);
    return error->status;
}
