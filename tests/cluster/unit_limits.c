/* The limits of memory and time that a job keeps to. */
#include "support/check.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "job/pacer.h"
#include "runtime/limits.h"
#include "store/disk/files.h"

static void put_file(const char *root, const char *name, const char *text)
{
    char *path = sf_format("%s/%s", root, name), *folder = sf_path_folder(path);
    sf_error error = {0};
    assert_int_equal(sf_folder_create(folder, &error), SF_OK);
    assert_int_equal(sf_file_write(path, false, text, strlen(text), &error), SF_OK);
    free(folder);
    free(path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void assert_limit(const char *root, double bytes, const char *source)
{
    const sf_memory_limit limit = sf_memory_limit_of_host(root);
    assert_close(limit.bytes, bytes, 0);
    assert_contains(limit.source, source);
}

static void the_tightest_memory_limit_counts(void **state)
{
    (void)state;
    char root[] = "limits-XXXXXX";
    assert_non_null(mkdtemp(root));
    unsetenv("SLURM_MEM_PER_CPU");
    setenv("SLURM_MEM_PER_NODE", "0", 1);
    assert_string_equal(sf_memory_limit_of_host(root).source, "the machine");

    put_file(root, "proc/self/cgroup", "0::/slurm/job_7/step_0\n");
    put_file(root, "sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n");
    put_file(root, "sys/fs/cgroup/slurm/job_7/memory.max", "400000000\n");
    assert_limit(root, 4e8, "cgroup");

    put_file(root, "proc/self/cgroup", "5:cpu:/other\n4:memory:/job_7\n");
    put_file(root, "sys/fs/cgroup/memory/job_7/memory.limit_in_bytes", "300000000\n");
    assert_limit(root, 3e8, "cgroup");

    setenv("SLURM_MEM_PER_NODE", "200", 1);
    assert_limit(root, 200 << 20, "--mem");
    setenv("SLURM_MEM_PER_CPU", "25", 1);
    setenv("SLURM_CPUS_ON_NODE", "4", 1);
    assert_limit(root, 100 << 20, "--mem-per-cpu");
    assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH), 0);
}

static void a_job_stops_while_a_step_and_a_checkpoint_still_fit(void **state)
{
    (void)state;
    sf_pacer pacer = sf_pacer_create(1000, 3600, 600);
    assert_false(sf_pacer_is_late(&pacer, 4500));
    assert_true(sf_pacer_is_late(&pacer, 4550));

    pacer.longest_step = 100;
    pacer.longest_checkpoint = 200;
    assert_false(sf_pacer_is_late(&pacer, 3990));
    assert_true(sf_pacer_is_late(&pacer, 4010));

    pacer.time_limit = INFINITY;
    assert_false(sf_pacer_is_late(&pacer, 1e12));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_memory_limit_counts),
        cmocka_unit_test(a_job_stops_while_a_step_and_a_checkpoint_still_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
