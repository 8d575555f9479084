#include "support/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/archive.h"
#include "support/frame.h"

enum { MOST_ARGUMENTS = 64, LONGEST_LOG = 1 << 16 };

static char *from_environment(const char *name)
{
    char *value = getenv(name);
    if (value) return value;
    print_error("%s is not set; run the test through ctest\n", name);
    exit(EXIT_FAILURE);
}

const char *last_log(void)
{
    char *log = scratch_alloc(LONGEST_LOG + 1, 1);
    const int file = open("log.txt", O_RDONLY);
    assert_true(file >= 0 && read(file, log, LONGEST_LOG) >= 0);
    close(file);
    return log;
}

const char *run_shardfit(size_t ranks, sf_status expected, const char *arguments)
{
    enum { LAUNCHER_WORDS = 3 };
    char *words[MOST_ARGUMENTS + 1] = {from_environment("MPIEXEC"), "-n",
                                       scratch_format("%zu", ranks), from_environment("SHARDFIT")};
    char *rest = scratch_format("%s", arguments);
    for (size_t count = LAUNCHER_WORDS + 1; rest && count < MOST_ARGUMENTS; count++)
        words[count] = strsep(&rest, " ");
    assert_null(rest);
    char **command = ranks > 1 ? words : words + LAUNCHER_WORDS;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "log.txt",
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    int status = 0;
    assert_int_equal(posix_spawnp(&child, *command, &actions, NULL, command, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(waitpid(child, &status, 0), child);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != (int)expected) {
        fputs(last_log(), stderr);
        fail_msg("shardfit %s, on %zu ranks, did not exit with %d", arguments, ranks, expected);
    }
    return last_log();
}

static const char *job_arguments(const char *settings)
{
    const char job[] = "[input]\nfiles = part-*.h5\n[output]\nfile = results.h5\n";
    const int file = creat("job.ini", 0600);
    assert_true(file >= 0 && write(file, job, strlen(job)) > 0);
    close(file);
    const char *arguments = "run job.ini --fresh";
    for (char *rest = scratch_format("%s", settings); rest;) {
        const char *setting = strsep(&rest, " ");
        if (*setting) arguments = scratch_format("%s --set %s", arguments, setting);
    }
    return arguments;
}

static void destroy_record(void *record)
{
    sf_record_destroy(record);
}

const sf_record *run_job(size_t ranks, const char *settings)
{
    run_shardfit(ranks, SF_OK, job_arguments(settings));
    sf_record *results;
    sf_error error = {0};
    if (sf_archive_read(NULL, "results.h5", SF_RESULTS, &results, &error))
        fail_msg("%s", error.message);
    return scratch_keep(results, destroy_record);
}

const char *refusal_of_job(size_t ranks, const char *settings)
{
    const char *log =
        scratch_format("\n%s", run_shardfit(ranks, SF_INVALID, job_arguments(settings)));
    const char *message = strstr(log, "\nshardfit: ");
    if (!message || strstr(message + 1, "\nshardfit: ")) fail_msg("not one message:%s", log);
    return message;
}

const double *run_predict(size_t ranks, const char *files, const char *model, size_t rows)
{
    run_shardfit(ranks, SF_OK, scratch_format("predict results.h5 %s -o predictions.h5", files));
    return read_dataset("predictions.h5", scratch_format("%s/prediction", model), H5T_NATIVE_DOUBLE,
                        rows);
}

static const sf_record *array_at(const sf_record *group, const char *path, sf_record_kind kind,
                                 size_t count)
{
    static const sf_record nothing = {0};
    sf_error error = {0};
    const sf_record *array = sf_record_get(group, path, kind, count, &error);
    if (!array) fail_msg("%s", error.message);
    return array ? array : &nothing;
}

const double *doubles_at(const sf_record *group, const char *path, size_t count)
{
    return array_at(group, path, SF_DOUBLES, count)->doubles;
}

const int64_t *integers_at(const sf_record *group, const char *path, size_t count)
{
    return array_at(group, path, SF_INTEGERS, count)->integers;
}

double double_at(const sf_record *group, const char *path)
{
    double value = 0;
    assert_int_equal(sf_record_read(group, path, SF_DOUBLES, &value, 1, &(sf_error){0}), SF_OK);
    return value;
}

int64_t integer_at(const sf_record *group, const char *path)
{
    int64_t value = 0;
    assert_int_equal(sf_record_read(group, path, SF_INTEGERS, &value, 1, &(sf_error){0}), SF_OK);
    return value;
}

const char *texts_at(const sf_record *group, const char *path)
{
    if (!sf_record_find(group, path)) return "";
    const sf_record *array = array_at(group, path, SF_TEXTS, SF_ANY_COUNT);
    return scratch_keep(sf_strings_join(&(sf_strings){array->texts, array->count}, SIZE_MAX), free);
}

size_t index_at(const sf_record *group, const char *path, const char *text)
{
    const sf_record *array = array_at(group, path, SF_TEXTS, SF_ANY_COUNT);
    const size_t index = sf_strings_find(&(sf_strings){array->texts, array->count}, text);
    if (index == SF_NOT_FOUND) fail_msg("'%s' is not in %s: %s", text, path, texts_at(group, path));
    return index;
}
