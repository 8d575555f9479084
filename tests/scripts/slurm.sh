#!/bin/bash
# jobs/run.sbatch and jobs/chain on a real Slurm cluster of two nodes.
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"

script=$SHARDFIT_SOURCE/jobs/run.sbatch
# Below the ephemeral range, above a user's own local cluster, and unlike another run of this test.
port=$((20000 + $$ % 4000 * 3))

cluster() {
    "$SHARDFIT_SOURCE/tools/local-slurm" "$1" --state "$scratch/cluster" --port "$port"
}

# eventually COMMAND...: waits, for a bounded time, until it succeeds.
eventually() {
    local deadline=$((SECONDS + 150))
    until "$@"; do
        ((SECONDS < deadline)) || fail "still not true: $*"$'\n'"$(squeue && tail ./*.out)"
        sleep 0.1
    done
}

queue_is_empty() {
    [[ -z $(squeue --noheader) ]]
}

has_checkpoint() {
    compgen -G "$1.ckpt/checkpoint-*.h5" >/dev/null
}

# submit ARGUMENTS...: sets `job` and `log`.
submit() {
    job=$(sbatch --parsable "$@")
    log=slurm-$job.out
}

# submit_chain LINKS ARGUMENTS...: sets `log`, and `job` to the first link.
submit_chain() {
    job=$("$SHARDFIT_SOURCE/jobs/chain" "$@")
    job=${job#shardfit-chain-}
    log=slurm-$job.out
}

# ends_as STATE: all jobs end by themselves, and `job` in this state.
ends_as() {
    eventually queue_is_empty
    local state
    state=$(squeue --noheader --states=all --jobs="$job" --format=%T)
    [[ $state == "$1" ]] || fail "job $job is $state, not $1:"$'\n'"$(cat "$log")"
}

attempts() {
    grep -c '^run.sbatch: job' "$log"
}

ran_once() {
    [[ $(attempts) == 1 ]] || fail "the job ran again:"$'\n'"$(cat "$log")"
}

resumed_without_fresh() {
    said "resuming from" "$log"
    [[ $(grep -c '^run.sbatch: job.*--fresh' "$log") == 1 ]] ||
        fail "--fresh was not given exactly once:"$'\n'"$(cat "$log")"
    ! compgen -G '.shardfit-*' || fail "the job left its mark behind"
}

two_nodes_match_one_process() {
    submit --nodes=2 --cpus-per-task=1 "$script" "the job.ini" --set "output.file=two nodes.h5"
    ends_as COMPLETED
    said "on n[1-2]" "$log"
    same_results plain.h5 "two nodes.h5"
}

predict_runs_through_the_script() {
    expect 0 "$SHARDFIT" predict plain.h5 table/part-00000.h5 -o plain-scores.h5
    submit --nodes=2 "$script" predict plain.h5 table/part-00000.h5 -o scores.h5
    ends_as COMPLETED
    same_results plain-scores.h5 scores.h5
}

wrong_launcher_is_refused() {
    refused "--mpi=pmi2" srun --mpi=none --ntasks=2 \
        "$SHARDFIT" run "the job.ini" --set output.file=launcher.h5
    ! compgen -G 'launcher.h5*' || fail "something was written"
}

wrong_job_is_not_run_again() {
    printf '[trees]\nroundz = 1\n' >wrong.ini
    submit --nodes=2 "$script" wrong.ini
    ends_as FAILED
    said roundz "$log"
    ran_once
    submit_chain 3 "$script" wrong.ini
    ends_as FAILED
    ran_once
}

requeues_until_done() {
    submit --nodes=2 --time=10 "$script" "the job.ini" --set output.file=requeued.h5 \
        --fresh --time-limit "$short"
    ends_as COMPLETED
    resumed_without_fresh
    same_results plain.h5 requeued.h5
}

chain_runs_until_done() {
    submit_chain 30 --nodes=2 "$script" "the job.ini" --set output.file=chained.h5 \
        --fresh --time-limit "$short"
    eventually queue_is_empty
    resumed_without_fresh
    (($(attempts) < 30)) || fail "the spare links ran"
    same_results plain.h5 chained.h5
}

scancel_is_final() {
    local endless=("the job.ini" --set trees.rounds=100000 --set checkpoint.interval=0)
    submit --nodes=2 "$script" "${endless[@]}" --set output.file=cancelled.h5
    eventually has_checkpoint cancelled.h5
    scancel "$job"
    ends_as CANCELLED
    ran_once
    submit_chain 3 --nodes=2 "$script" "${endless[@]}" --set output.file=cancelled-chain.h5
    eventually has_checkpoint cancelled-chain.h5
    scancel "$job"
    ends_as CANCELLED
    ran_once
}

resumes_on_the_other_node() {
    submit --nodes=1-2 "$script" "the job.ini" --set output.file=moved.h5 \
        --set checkpoint.interval=0
    eventually has_checkpoint moved.h5
    kill -KILL "$(<cluster/n2.pid)"
    # The controller would take longer to notice than this job takes to finish.
    scontrol update NodeName=n2 State=DOWN Reason=test
    ends_as COMPLETED
    said "on n[1-2]" "$log"
    said "on n1:" "$log"
    said "resuming from" "$log"
    same_results plain.h5 moved.h5
}

# The user's own Slurm settings and allocation are not this cluster's.
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SINFO_@}"
settings=$(cluster start 2>err.txt) || skip "$(<err.txt)"
trap 'cluster stop; rm -rf "$scratch"' EXIT
eval "$settings"

expect 0 "$SHARDFIT" generate -o table --rows 200000 --columns 8 --partitions 4
cat >"the job.ini" <<EOF
[job]
stages = stats, trees
[input]
files = table
target = y
[trees]
rounds = 1200
[output]
file = plain.h5
EOF
start=$SECONDS
expect 0 env OMP_NUM_THREADS=2 "$SHARDFIT" run "the job.ini"
# A limit that the job overruns on a fast machine, and makes headway in on a slow one.
short=$(((SECONDS - start) / 3 + 1))s

for behaviour in two_nodes_match_one_process predict_runs_through_the_script \
    wrong_launcher_is_refused wrong_job_is_not_run_again requeues_until_done \
    chain_runs_until_done scancel_is_final resumes_on_the_other_node; do
    echo "$behaviour"
    "$behaviour"
done
