#!/bin/bash
# Whole jobs with device = gpu, on the device that SHARDFIT_OPENCL_DEVICE names, or else PoCL's CPU.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

export SHARDFIT_OPENCL_DEVICE=${SHARDFIT_OPENCL_DEVICE:-cpu}
bench=$SHARDFIT_BUILD/shardfit-gpu-bench
gpu=(--set trees.device=gpu)

# with KEY=VALUE...: sets `job` to the arguments that run mixed.ini with those settings.
with() {
    local setting
    job=(run mixed.ini --set job.stages=trees)
    for setting; do job+=(--set "$setting"); done
}

reference() {
    forget
    expect 0 on 1x1 "${job[@]}"
    mv out.h5 cpu.h5
}

# matches LAYOUT...
matches() {
    local layout
    reference
    for layout; do
        situation="$layout ${job[*]}"
        forget
        expect 0 on "$layout" "${job[@]}" "${gpu[@]}"
        said "trees: rank 0 has"
        same_results cpu.h5 out.h5
    done
    situation=
}

# Packed, counted and wide.
trees_in_each_fixed_point_are_the_cpus() {
    with trees.objective=absolute
    matches 3x1
    with input.weight= trees.max_depth=6
    matches 1x2
    with trees.subsample=0.7 trees.colsample=0.6 trees.monotone=x:+1 trees.l1=3
    matches 3x1
}

samples_by_gradient_are_the_cpus() {
    local sampled=(trees.sampling=gradient trees.subsample=0.3 trees.rounds=3)
    with "${sampled[@]}" input.weight=
    matches 2x1
    with "${sampled[@]}" trees.objective=gaussian 'input.where=random(2) < 0.6'
    matches 1x1
}

refitted_and_many_outputs_are_the_cpus() {
    with trees.objective=quantile trees.alpha=0.8 trees.subsample=0.5 trees.max_leaves=9
    matches 1x1
    with trees.alpha=0.45,0.5,0.9 trees.rounds=3 trees.learning_rate=1
    matches 1x1
    with input.target=colour input.exclude=y trees.rounds=2 trees.max_depth=2
    matches 1x1
    # Some ranks have no rows, and some no feature to search.
    head -n 200 mixed.csv >few.csv
    expect 0 "$SHARDFIT" import few.csv -o few
    with input.files=few input.features=x trees.objective=gaussian trees.rounds=30 \
        trees.learning_rate=1 trees.early_stopping=2
    matches 3x1
    said "which scored best"
}

filtered_and_derived_rows_are_the_cpus() {
    with 'columns.square=x * x' 'input.where=random(2) < 0.6' trees.subsample=0.5
    matches 1x1 3x1
    said "leaves out"
}

folds_are_the_cpus() {
    with validation.fraction=0 validation.folds=3 trees.rounds=3 trees.early_stopping=1 \
        trees.subsample=0.7
    matches 2x1
}

statistics_of_many_levels_are_the_cpus() {
    with 'columns.shop=floor(y * 40)' input.categorical=shop input.features=shop,x \
        trees.objective=gaussian trees.rounds=2
    matches 3x1
    said "ordered by statistics"
}

ranks_may_differ_in_their_device() {
    with
    reference
    local rank=(-n 1 "$SHARDFIT" "${job[@]}")
    expect 0 env OMP_NUM_THREADS=1 timeout 100 "$MPIEXEC" "${rank[@]}" "${gpu[@]}" : "${rank[@]}"
    said "trees: rank 0 has"
    same_results cpu.h5 out.h5
}

a_job_resumes_on_the_other_device() {
    with trees.rounds=8
    reference
    local devices
    for devices in gpu:cpu cpu:gpu; do
        forget
        expect 137 on 1x1 "${faults[@]}" "FAULT_PATHS=*/.checkpoint-00000009.h5.*.partial" FAULT=KILL \
            FAULT_AT=2 "${job[@]}" --set checkpoint.interval=0 --set "trees.device=${devices%:*}"
        expect 0 on 2x1 "${job[@]}" --set "trees.device=${devices#*:}"
        grep -q 'resuming from .*round [1-7],' err.txt || fail "not between rounds: $(cat err.txt)"
        same_results cpu.h5 out.h5
    done
}

# refused_at_once TEXT LAYOUT [NAME=VALUE...]
refused_at_once() {
    forget
    refused "$1" on "${@:2}" "${job[@]}" "${gpu[@]}"
    ! grep -q "reading for" err.txt || fail "rows were read first"
}

no_card_is_refused() {
    with
    mkdir no-drivers broken
    : >broken/libOpenCL.so.1
    local no_drivers=OCL_ICD_VENDORS=$scratch/no-drivers no_loader=LD_LIBRARY_PATH=$scratch/broken
    refused_at_once "OpenCL shows no GPU; run on a node" 2x1 SHARDFIT_OPENCL_DEVICE= "$no_drivers" \
        CUDA_VISIBLE_DEVICES=0 SLURM_JOB_ID=1
    said "or set device = cpu"
    (
        unset "${!SLURM_@}" CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES ZE_AFFINITY_MASK
        refused_at_once "Slurm has granted this job none" 1x1 SHARDFIT_OPENCL_DEVICE= SLURM_JOB_ID=1
    )
    refused_at_once "OpenCL cannot be loaded" 1x1 "$no_loader"
    refused_at_once "SHARDFIT_OPENCL_DEVICE is 'tpu'" 1x1 SHARDFIT_OPENCL_DEVICE=tpu

    # None is needed to check a job, to run it on the CPU, or to see that it is finished.
    expect 0 on 1x1 "$no_loader" check mixed.ini "${gpu[@]}"
    expect 0 on 1x1 "$no_loader" "${job[@]}"
    expect 0 on 1x1 "$no_loader" "${job[@]}" "${gpu[@]}"
    said "this job is finished"
    expect 0 ldd "$SHARDFIT"
    ! grep -q OpenCL out.txt || fail "the program is linked with OpenCL"
}

a_card_that_rounds_otherwise_is_refused() {
    [[ $SHARDFIT_OPENCL_DEVICE == cpu ]] || return 0
    with
    refused_at_once "does not round as the CPU does" 1x1 POCL_EXTRA_BUILD_FLAGS=-cl-fast-relaxed-math
}

the_benchmark_stands_alone() {
    expect 0 "$bench" 70000 28 4 1
    said "All 3 trees, their losses and the margins are the same" out.txt
    said build_histograms out.txt
    refused "DEPTH is '65'" "$bench" 1000 5 65
    expect 0 ldd "$bench"
    ! grep -E 'mpi|hdf5' out.txt || fail "the benchmark needs these"
}

the_script_asks_for_a_rank_on_each_card() {
    mkdir bin
    printf '%s\n' '#!/bin/sh' 'printf "[%s]" "$@"' >bin/sbatch
    chmod +x bin/sbatch
    expect 0 env "PATH=$scratch/bin:$PATH" "$SHARDFIT_SOURCE/jobs/gpu" 4 -N2 run.sbatch "a b.ini"
    said "[--gres=gpu:4][--ntasks-per-node=4][-N2][run.sbatch][a b.ini][--set][trees.device=gpu]" \
        out.txt
    expect 2 "$SHARDFIT_SOURCE/jobs/gpu" -N2 run.sbatch job.ini
}

"$bench" 1 1 1 1 >out.txt 2>err.txt || ! grep -E "OpenCL (shows no|cannot be loaded)" err.txt ||
    skip "there is no OpenCL device"
mixed_job 90000 2

check_all folds_are_the_cpus \
    statistics_of_many_levels_are_the_cpus \
    filtered_and_derived_rows_are_the_cpus \
    trees_in_each_fixed_point_are_the_cpus refitted_and_many_outputs_are_the_cpus \
    ranks_may_differ_in_their_device a_job_resumes_on_the_other_device no_card_is_refused \
    a_card_that_rounds_otherwise_is_refused the_benchmark_stands_alone \
    the_script_asks_for_a_rank_on_each_card
