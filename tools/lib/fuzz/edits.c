#include "edits.h"

#include <float.h>
#include <glob.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "core/memory.h"
#include "store/hdf.h"
#include "target.h"

typedef struct {
    uint8_t member[2], action, place, value;
} edit;

/* Most actions are none of these, and change one element. */
enum { REMOVE, RETYPE, RESIZE, RESHAPE, COPY_ANOTHER, FILL, NUDGE, FLIP, ACTIONS = 12 };

static sf_team *team;
static glob_t paths;
static sf_record **originals, *edited;
static char *job;

__typeof__(sf_archive_read) read_file __asm__("__real_sf_archive_read");
STAND_IN(read_edited, sf_archive_read);
STAND_IN(write_nothing, sf_archive_publish);
STAND_IN(sync_nothing, fsync);

int sync_nothing(int descriptor)
{
    (void)descriptor;
    return 0;
}

sf_status read_edited(const sf_team *readers, const char *path, sf_content content,
                      sf_record **record, sf_error *error)
{
    (void)readers, (void)path, (void)content;
    *record = sf_record_create();
    sf_record_put_members(*record, edited);
    return error->status;
}

sf_status write_nothing(const sf_team *writers, const sf_claim *claim, const char *path,
                        sf_content content, const sf_record *record, sf_error *error)
{
    (void)writers, (void)claim, (void)path, (void)content, (void)record;
    return error->status;
}

void edits_start(const char *folder, sf_content content)
{
    sf_error error = {0};
    sf_hdf_start();
    sf_team_start(&team, &error);
    sf_log_silence();
    char *pattern = sf_format("%s/*.h5", folder);
    if (glob(pattern, 0, NULL, &paths)) sf_fail(&error, SF_FAILED, "nothing matches %s", pattern);
    free(pattern);
    originals = sf_alloc(paths.gl_pathc, sizeof(sf_record *));
    for (size_t i = 0; !error.status && i < paths.gl_pathc; i++)
        read_file(NULL, paths.gl_pathv[i], content, &originals[i], &error);
    if (error.status) report("cannot start", &error);
}

static void list_members(const sf_record *group, const char *prefix, sf_strings *list)
{
    for (size_t i = 0; i < group->count; i++) {
        const sf_record *member = group->members[i];
        char *path = sf_format("%s%s%s", prefix, *prefix ? "/" : "", member->name);
        if (member->kind == SF_GROUP) list_members(member, path, list);
        sf_strings_take(list, path);
    }
}

static void change_element(const sf_record *array, size_t at, unsigned action, uint8_t value)
{
    static const int64_t integers[] = {0,   1,       2,         3,         -1,        -2,       255,
                                       256, 1 << 20, 1LL << 32, 1LL << 53, INT64_MAX, INT64_MIN};
    static const double doubles[] = {0,     1,       -1,       0.5,       1e-320,
                                     1e300, DBL_MAX, INFINITY, -INFINITY, NAN};
    static const char *const texts[] = {
        "",        "text",     "number",   "category", "boolean",
        "1",       "nan",      "x",        "y",        "colour",
        "softmax", "logistic", "gaussian", "squared",  "job.stages=stats"};
    if (array->kind == SF_TEXTS) {
        char *text = sf_text_copy(action == NUDGE ? array->texts[value % array->count]
                                                  : texts[value % SF_COUNT(texts)]);
        free(array->texts[at]);
        array->texts[at] = text;
    } else if (action == NUDGE || action == FLIP) {
        uint64_t *bits = (uint64_t *)array->data + at;
        *bits = action == FLIP ? *bits ^ 1ULL << value % 64 : *bits + value % 8 - 4;
    } else if (array->kind == SF_INTEGERS) {
        array->integers[at] = integers[value % SF_COUNT(integers)];
    } else {
        array->doubles[at] = doubles[value % SF_COUNT(doubles)];
    }
}

/* Repeats the elements of `old`, if it is of that kind. */
static void replace_array(const char *path, const sf_record *old, sf_record_kind kind, size_t rank,
                          const size_t *shape)
{
    const sf_record *array = sf_record_array(edited, path, kind, rank, shape);
    for (size_t i = 0; i < array->count; i++) {
        if (kind == SF_TEXTS)
            array->texts[i] = sf_text_copy(old->kind == kind ? old->texts[i % old->count] : "");
        else if (old->kind == kind)
            array->integers[i] = old->integers[i % old->count];
    }
}

static void remove_member(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *parent = sf_format("%.*s", slash ? (int)(slash - path) : 0, path);
    sf_record_remove(slash ? sf_record_group(edited, parent) : edited, slash ? slash + 1 : path);
    free(parent);
}

/* Like a file, the record is left without empty arrays. */
static void apply(edit change, const sf_record *original, const sf_strings *members)
{
    const size_t number = (change.member[0] + 256U * change.member[1]) % members->count;
    const char *path = members->items[number];
    const sf_record *old = sf_record_find(original, path), *now = sf_record_find(edited, path);
    const bool is_array = now && now->kind != SF_GROUP && now->kind != SF_BULK;
    const unsigned action = change.action % ACTIONS;
    const size_t count = sf_max(old->count, 1), step = 1 + change.value / 2U % 3;
    if (getenv("FUZZ_EXPLAIN"))
        fprintf(stderr, "%s: action %u, place %u, value %u\n", path, action, change.place,
                change.value);

    if (action == REMOVE) {
        remove_member(path);
    } else if (action == RETYPE) {
        replace_array(path, old, (sf_record_kind)(SF_DOUBLES + change.value % 3), 1, &count);
    } else if (action == COPY_ANOTHER) {
        const char *other = members->items[(number + change.value) % members->count];
        sf_record_put_copy(edited, path, sf_record_find(original, other));
    } else if (is_array && action == RESIZE) {
        const size_t length = change.value % 2 && count > step ? count - step : count + step;
        replace_array(path, old, now->kind, 1, &length);
    } else if (is_array && action == RESHAPE) {
        replace_array(path, old, now->kind, change.value % 4,
                      (size_t[]){change.place % 2 ? count : 1, change.place % 2 ? 1 : count, 1});
    } else if (is_array && action == FILL) {
        for (size_t i = 0; i < now->count; i++) change_element(now, i, action, change.value);
    } else if (is_array) {
        const size_t at = now->count > 256 ? change.place * (now->count / 256) : change.place;
        change_element(now, at % now->count, action, change.value);
    }
}

edited_file edits_apply(const uint8_t *data, size_t size)
{
    const size_t chosen = (size ? *data : 0) % paths.gl_pathc;
    const char *path = paths.gl_pathv[chosen];
    if (getenv("FUZZ_EXPLAIN")) fprintf(stderr, "%s\n", path);
    free(job);
    job = sf_format("%.*s.ini", (int)strcspn(path, "."), path);
    sf_record_destroy(edited);
    edited = sf_record_create();
    sf_record_put_members(edited, originals[chosen]);

    sf_strings members = {0};
    list_members(originals[chosen], "", &members);
    for (size_t next = 1; members.count && next + sizeof(edit) <= size; next += sizeof(edit)) {
        edit change;
        memcpy(&change, data + next, sizeof change);
        apply(change, originals[chosen], &members);
    }
    sf_strings_clear(&members);
    return (edited_file){team, edited, job};
}
