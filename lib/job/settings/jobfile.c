#include "job/settings/jobfile.h"

#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/disk/files.h"

enum { LARGEST_FILE = 4 << 20 };

/* inih reports neither lines nor empty sections, and takes any indented line to continue a value.
 * So it is fed line by line, and a value is applied once it is whole. */
typedef struct {
    const char *name, *next;
    const char *text, *end; /* of the line just fed, without its indent */
    size_t line, indent, key_indent;
    bool continues; /* the line just fed adds to the value before */
    sf_settings *settings;
    sf_strings seen;
    char *section, *key, *value; /* not yet applied */
    size_t value_line, error_line;
    sf_error *error;
} parser;

static void note_line(parser *self, size_t line)
{
    if (self->error->status && !self->error_line) self->error_line = line;
}

static void apply_value(parser *self)
{
    if (self->key && !self->error->status) {
        char *origin = sf_format("%s, line %zu", self->name, self->value_line);
        sf_settings_set(self->settings, self->section, self->key, self->value, self->error);
        sf_settings_note_origin(self->settings, self->section, self->key, origin);
        free(origin);
    }
    note_line(self, self->value_line);
    free(self->section);
    free(self->key);
    free(self->value);
    self->section = self->key = self->value = NULL;
}

/* Whether a line starts with a word and an equals sign. Items such as city:unknown have colons too,
 * so a colon counts only in a line that is no deeper than the key before it. */
static bool is_assignment(const parser *self)
{
    const char *next = self->text;
    while (isalnum((unsigned char)*next) || *next == '_') next++;
    const char sign = next[strspn(next, " \t")];
    return sign == '=' || (sign == ':' && self->indent <= self->key_indent);
}

/* Of an indented line. In an expression, `x == 1` is no assignment, and a line that is no deeper
 * than the key before it always is one, since the name of a column may have any letters. */
static bool continues_value(const parser *self)
{
    if (!sf_settings_take_expression(self->section, self->key)) return !is_assignment(self);
    return self->indent > self->key_indent &&
           (!is_assignment(self) || strchr(self->text, '=')[1] == '=');
}

/* inih ignores whatever follows the bracket. */
static void check_section(const parser *self)
{
    const char *bracket = memchr(self->text, ']', (size_t)(self->end - self->text));
    if (!bracket) return;
    char *section = sf_format("%.*s", (int)(bracket - self->text - 1), self->text + 1);
    sf_settings_check_section(sf_text_trim(section), self->error);
    const char *rest = bracket + 1 + strspn(bracket + 1, " \t");
    if (rest < self->end && *rest != ';' && *rest != '#')
        sf_fail(self->error, SF_INVALID, "text follows [%s]; put each key on a line of its own",
                sf_text_trim(section));
    free(section);
}

/* Refuses a value whose last item lost its closing quote with what inih took for a remark. */
static void check_quotes(const parser *self, const char *value)
{
    const size_t length = strlen(value);
    const char *place = memmem(self->text, (size_t)(self->end - self->text), value, length);
    if (!place) return;
    const char *remark = place + length;
    for (const char *next = value; *next; next++) {
        const bool opens = strchr("\"'", *next) && (next == value || strchr(" \t,=", next[-1]));
        const char *closing = opens ? strchr(next + 1, *next) : NULL;
        if (closing)
            next = closing;
        else if (opens && memchr(remark, *next, (size_t)(self->end - remark)))
            sf_fail(self->error, SF_INVALID,
                    "a space before # or ; starts a remark, even inside quotes; use a glob with ? "
                    "for the space, or give the value with --set");
    }
}

/* In "?, #N/A", what inih took for a remark is the last item. */
static void check_last_item(const parser *self, const char *value)
{
    const size_t length = strlen(value);
    if (length == 0 || value[length - 1] != ',') return;
    const char *place = memmem(self->text, (size_t)(self->end - self->text), value, length);
    const char *remark = place ? place + length + strspn(place + length, " \t") : self->end;
    if (remark + 1 < self->end && *remark == '#' && !strchr(" \t", remark[1]))
        sf_fail(self->error, SF_INVALID,
                "the list ends in a comma, and a space before # starts a remark; remove that space "
                "if an item follows, or else put a space after the #");
}

/* Pasted text has no-break spaces. One inside a word stays: it may be in a column's name. */
static void plain_spaces(char *text)
{
    static const char no_break[] = "\xc2\xa0", borders[] = " \t\r\n=:,;#[]";
    for (char *run = text; (run = strstr(run, no_break));) {
        char *end = run;
        while (strncmp(end, no_break, strlen(no_break)) == 0) end += strlen(no_break);
        if (run == text || strchr(borders, run[-1]) || strchr(borders, *end))
            memset(run, ' ', (size_t)(end - run));
        run = end;
    }
}

static char *feed_line(char *line, int size, void *state)
{
    parser *self = state;
    if (!*self->next || self->error->status) return NULL;
    const char *start = self->next, *end = start + strcspn(start, "\r\n");
    self->next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
    self->line++;

    const char *text = start + strspn(start, " \t");
    const bool remark = text == end || *text == ';' || *text == '#';
    self->text = text;
    self->end = end;
    self->indent = (size_t)(text - start);
    self->continues = self->key && self->indent && *text != '[' && continues_value(self);
    if (!remark && !self->continues) apply_value(self);
    if (end - text > size - 4)
        sf_fail(self->error, SF_INVALID,
                "the line is over %d characters; continue it on indented lines", size - 4);
    if (*text == '[') check_section(self);
    note_line(self, self->line);
    if (self->error->status) return NULL;

    /* A continuation goes in as the value of a nameless key, and so loses its comment like any
     * other. */
    const char *prefix = self->continues && !remark ? "=" : "";
    *(char *)mempcpy(stpcpy(line, prefix), text, (size_t)(end - text)) = '\0';
    return line;
}

static int take_value(void *state, const char *section, const char *key, const char *value)
{
    parser *self = state;
    check_quotes(self, value);
    check_last_item(self, value);
    note_line(self, self->line);
    if (self->continues) {
        const char *joint = sf_settings_take_expression(self->section, self->key) ? " " : ", ";
        char *longer = sf_format("%s%s%s", self->value, *self->value ? joint : "", value);
        free(self->value);
        self->value = longer;
        return 1;
    }
    char *copy = sf_text_copy(section);
    self->section = sf_text_copy(sf_text_trim(copy));
    free(copy);
    self->key = sf_text_copy(key);
    self->value = sf_text_copy(value);
    self->value_line = self->line;
    self->key_indent = self->indent;

    char *name = sf_format("[%s] %s", self->section, key);
    for (char *letter = name; *letter; letter++) *letter = (char)tolower((unsigned char)*letter);
    if (!*section)
        sf_fail(self->error, SF_INVALID,
                "'%.60s' comes before any [section]; a remark starts with #", key);
    const bool is_definition = strcasecmp(self->section, SF_COLUMNS_SECTION) == 0;
    if (is_definition ? sf_definitions_find(&self->settings->selection.definitions, key) != NULL
                      : sf_strings_find(&self->seen, name) != SF_NOT_FOUND)
        sf_fail(self->error, SF_INVALID, "%s is set twice", name);
    sf_strings_take(&self->seen, name);
    note_line(self, self->line);
    return 1;
}

sf_status sf_job_parse(const char *name, const char *text, sf_settings *settings, sf_error *error)
{
#ifdef SF_INIH_IS_CONFIGURABLE
    static char comment_starts[] = ";#";
    ini_use_stack = false;
    ini_initial_alloc = ini_max_line = (int)sf_min(strlen(text), LARGEST_FILE) + 4;
    ini_inline_comment_prefixes = comment_starts;
#endif
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strstr(text, byte_order_mark) == text) text += strlen(byte_order_mark);
    char *plain = sf_text_copy(text);
    plain_spaces(plain);
    parser self = {.name = name, .next = plain, .settings = settings, .error = error};
    const int bad_line = ini_parse_stream(feed_line, &self, take_value, &self);
    apply_value(&self);
    sf_strings_clear(&self.seen);
    free(plain);
    if (bad_line > 0 && (!error->status || (size_t)bad_line < self.error_line)) {
        *error = (sf_error){0};
        sf_fail(error, SF_INVALID,
                "this is neither [section] nor key = value; a remark starts with #");
        self.error_line = (size_t)bad_line;
    }
    if (bad_line < 0) sf_fail(error, SF_FAILED, "out of memory");
    return sf_error_locate(error, "%s, line %zu", name, self.error_line);
}

/* A mistyped number, such as "-999; -99", would pass for text, and numeric columns ignore that. */
static void check_missing_values(const sf_strings *items, sf_error *error)
{
    for (size_t i = 0; i < items->count; i++) {
        const char *item = items->items[i];
        double number;
        if (!strchr(item, ':') && strpbrk(item, "0123456789") && !sf_parse_double(item, &number))
            sf_fail(error, SF_INVALID,
                    "[input] missing has '%.200s', which is not a number; put commas between "
                    "numbers, or write COLUMN:TEXT if it is text",
                    item);
    }
}

/* A path that is read must exist, but one that is written would be created just as it is typed. */
static void check_written_path(const char *key, const char *path, sf_error *error)
{
    const char *ending = strstr(basename(path), ".h5"), *fault = NULL;
    if (strncmp(path, "~/", 2) == 0 || *path == '$')
        fault = "~ and $NAME are not expanded; write the path in full";
    else if (strstr(path, "“") == path || strstr(path, "‘") == path)
        fault = "only straight quotes are quotes; remove these";
    else if (strstr(path, ".h5 //") || (ending && strpbrk(ending, ";#,")))
        fault = "text follows the name; a remark starts with a space and #";
    if (fault) sf_fail(error, SF_INVALID, "%s is '%.200s': %s", key, path, fault);
}

static void check_values(const sf_settings *settings, sf_error *error)
{
    check_missing_values(&settings->selection.missing, error);
    check_written_path("[output] file", settings->output, error);
    check_written_path("[checkpoint] directory", settings->checkpoint_folder, error);
}

sf_status sf_job_read(const sf_team *team, const char *path, const sf_strings *assignments,
                      sf_job *job, sf_error *error)
{
    *job = (sf_job){.settings = sf_settings_defaults()};
    size_t bytes = 0;
    if (team->rank == 0 && !sf_file_read(path, LARGEST_FILE, (void **)&job->text, &bytes, error) &&
        strlen(job->text) != bytes++)
        sf_fail(error, SF_INVALID,
                "%s is not a job file in UTF-8: it is binary, or saved as UTF-16", path);
    if (sf_team_agree(team, error)) return error->status;
    sf_team_broadcast_new(team, (void **)&job->text, &bytes);

    if (sf_job_parse(path, job->text, &job->settings, error)) return error->status;
    for (size_t i = 0; i < assignments->count; i++)
        if (sf_settings_assign(&job->settings, assignments->items[i], error))
            return sf_error_locate(error, "--set");
    if (sf_settings_complete(&job->settings, error) == SF_OK) check_values(&job->settings, error);
    return sf_error_locate(error, "%s", path);
}

void sf_job_clear(sf_job *job)
{
    sf_settings_clear(&job->settings);
    free(job->text);
}
