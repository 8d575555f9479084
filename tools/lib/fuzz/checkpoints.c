/* A job resumes from an edited checkpoint, as if its seal had held, and runs to its end. */
#include <math.h>

#include "edits.h"
#include "job/run.h"
#include "store/disk/files.h"
#include "target.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc, (void)argv;
    edits_start("checkpoints", SF_CHECKPOINT);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const edited_file file = edits_apply(data, size);
    sf_error error = {0};
    sf_job job;
    if (sf_job_read(file.team, file.job, &(sf_strings){0}, &job, &error) ||
        sf_folder_create("out.h5.ckpt", &error) ||
        (!sf_path_exists("out.h5.ckpt/checkpoint-1.h5") &&
         sf_file_write("out.h5.ckpt/checkpoint-1.h5", false, "", 0, &error)))
        report("cannot start the job", &error);
    sf_job_run(file.team, &job, (sf_run_options){.time_limit = INFINITY}, &error);
    judge(&error);
    sf_job_clear(&job);
    return 0;
}
