#!/bin/bash
# The scripts of jobs/ under real Slurm. The tests mostly wait, so they all run at once,
# each in its own folder and on its own cluster of two nodes.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

script=$SHARDFIT_SOURCE/jobs/run.sbatch
pause=0.5
# Below the ephemeral range, above a user's own local cluster, and unlike another run of this test.
port=$((20000 + $$ % 200 * 60))

cluster() {
    "$SHARDFIT_SOURCE/tools/local-slurm" "$1" --state cluster --port "$port"
}

queue_is_empty() {
    [[ -z $(squeue --noheader) ]]
}

# submit [sbatch options] [-- run options]: sets `job` and `log`.
submit() {
    local options=()
    while [[ $# != 0 && $1 != -- ]]; do options+=("$1") && shift; done
    job=$(SHARDFIT=$PWD/program "${submitter[@]}" "${options[@]}" "$script" "the job.ini" "${@:2}")
    job=${job#shardfit-chain-}
    log=slurm-$job.out
}
submitter=(sbatch --parsable)

# submit_chain LINKS ...: the same; `job` is the first link.
submit_chain() {
    local submitter=("$SHARDFIT_SOURCE/jobs/chain" "$1")
    submit "${@:2}"
}

# wrap PREFIX SUFFIX: attempts that start from now on run shardfit between these words.
wrap() {
    printf '#!/bin/bash\nexec %s %q "$@" %s\n' "$1" "$SHARDFIT" "$2" >program.new
    chmod +x program.new
    mv program.new program
}

# crawl [env options]: a slow disk at each safe point, so the job would take minutes on any machine.
crawl() {
    local disk=("${faults[@]}" "FAULT_PATHS=*.ckpt*" "FAULT=${fault:-SLOW}" FAULT_AT=1)
    wrap "env $* ${disk[*]@Q}" "--set checkpoint.interval=0"
}

hurry() {
    wrap "" ""
}

hurry_without_limit() {
    wrap "" "--time-limit 0"
}

# interrupt_with COMMAND...: runs it in the middle of the first attempt.
interrupt_with() {
    eventually has_checkpoint out.h5
    hurry
    "$@"
}

# ends_as STATE: all jobs end by themselves, and `job` in this state.
ends_as() {
    eventually queue_is_empty
    local state
    state=$(squeue --noheader --states=all --jobs="$job" --format=%T)
    [[ $state == "$1" ]] || fail "job $job is $state, not $1"
}

attempts() {
    grep -c '^run.sbatch: job' "$log"
}

has_resumed() {
    [[ -e $log ]] && (($(grep -c "resuming from" "$log") >= $1))
}

ran_once() {
    [[ $(attempts) == 1 ]] || fail "the job ran again"
}

# The one log holds the first attempt and the last.
resumed_to_the_same_bits() {
    eventually queue_is_empty
    [[ $(echo slurm-*.out) == "$log" ]] || fail "there are several logs"
    (($(attempts) > 1)) || fail "the log has one attempt"
    said "resuming from" "$log"
    said "wrote out.h5" "$log"
    same_results ../plain.h5 out.h5
    left_nothing_else
}

was_fresh_once() {
    [[ $(grep -c '^run.sbatch: job.*--fresh' "$log") == 1 ]] || fail "--fresh was not given once"
    ! compgen -G '.shardfit-*' || fail "the job left its mark behind"
}

runs_and_predicts_on_two_nodes() {
    submit --nodes=2 --cpus-per-task=1 -- --set "output.file=two nodes.h5"
    ends_as COMPLETED
    said "on n[1-2]" "$log"
    said ": 2 ranks" "$log"
    same_results ../plain.h5 "two nodes.h5"

    expect 0 "$SHARDFIT" predict ../plain.h5 mixed -o plain-scores.h5
    job=$(sbatch --parsable --nodes=2 "$script" predict "two nodes.h5" mixed -o scores.h5)
    ends_as COMPLETED
    same_results plain-scores.h5 scores.h5

    refused "--mpi=pmi2" srun --mpi=none --ntasks=2 "$SHARDFIT" run "the job.ini"
    ! compgen -G 'out.h5*' || fail "something was written under the wrong launcher"
}

an_array_ends_in_merge() {
    local sums=("the job.ini" --set "job.stages=stats,linear" --set validation.fraction=
        --set linear.incomplete= --set input.exclude=shifted)
    local array=("$SHARDFIT_SOURCE/jobs/array" 0-2 "all parts.h5" --ntasks=1 "$script" "${sums[@]}")
    job=$("${array[@]}" --set input.files=mixed/part-0000%a.h5)
    ends_as COMPLETED
    expect 0 on 1x1 run "${sums[@]}"
    h5diff --relative=1e-10 out.h5 "all parts.h5" /linear/coefficients
    h5diff out.h5 "all parts.h5" /stats/count

    # A task that fails leaves no merge waiting, and no results.
    rm -r "all parts.h5"*
    job=$("${array[@]}" --set input.files=mixed/part-000%a0.h5)
    ends_as CANCELLED
    [[ ! -e "all parts.h5" ]] || fail "a part was merged alone"
}

an_error_is_final() {
    submit --nodes=2 -- --set trees.roundz=1
    ends_as FAILED
    said roundz "$log"
    ran_once
    submit_chain 3 -- --set trees.roundz=1
    ends_as FAILED
    ran_once

    fault=ENOSPC crawl
    submit --nodes=2
    ends_as FAILED
    said "No space left on device" "$log"
    ran_once
}

no_progress_is_final() {
    local brief=(--set job.stages=trees --time-limit 0.001s)
    # Three threads take each pass in one slice, and the job's one thread needs several.
    until grep -qs "loading for trees" err.txt; do
        expect 75 on 1x3 run "the job.ini" "${brief[@]}"
    done
    submit --cpus-per-task=1 -- "${brief[@]}"
    ends_as FAILED
    said "cannot advance" "$log"
    ran_once
}

scancel_is_final() {
    local how
    crawl
    for how in submit "submit_chain 3"; do
        forget
        $how --nodes=2
        eventually has_checkpoint out.h5
        scancel "$job"
        ends_as CANCELLED
        said "stopped by SIGTERM" "$log"
        ran_once
    done
}

requeues_until_done() {
    crawl
    submit --nodes=2 --time=10 -- --fresh --time-limit 2s
    eventually has_resumed 1
    hurry_without_limit
    ends_as COMPLETED
    (($(attempts) > 2)) || fail "the job was requeued only once"
    resumed_to_the_same_bits
    was_fresh_once
}

a_chain_runs_until_done() {
    crawl
    submit_chain 8 --nodes=2 -- --fresh --time-limit 2s
    eventually has_resumed 1
    hurry_without_limit
    resumed_to_the_same_bits
    was_fresh_once
    (($(attempts) > 2 && $(attempts) < 8)) || fail "$(attempts) links ran"
}

a_short_chain_says_so() {
    crawl
    submit_chain 2 -- --time-limit 2s
    eventually queue_is_empty
    said "the chain has no link left" "$log"
    [[ $(attempts) == 2 ]] || fail "$(attempts) links ran"
}

stops_before_the_allocation_ends() {
    crawl
    submit --nodes=2 --time=1 --signal=CONT@1 # no warning
    interrupt_with true
    ends_as COMPLETED
    said "stopped by the time limit" "$log"
    ! grep "DUE TO TIME LIMIT" "$log" || fail "Slurm had to end the job"
    resumed_to_the_same_bits
}

stops_at_the_warning() {
    crawl
    submit --nodes=2 --time=10
    interrupt_with scontrol update "JobId=$job" TimeLimit=1
    ends_as COMPLETED
    said "stopped by SIGUSR1" "$log"
    resumed_to_the_same_bits
}

survives_a_warning_before_it_can_catch_it() {
    # shellcheck disable=SC2016 # for the rank's shell
    wrap 'sh -c "ln -sf \"\$0\" program; kill -USR1 $$"' ""
    submit -- --fresh
    ends_as COMPLETED
    [[ $(grep -c '^run.sbatch: job.*--fresh' "$log") == 2 ]] || fail "--fresh was lost"
    same_results ../plain.h5 out.h5
}

preempt() {
    sbatch --partition=urgent --nodes=2 --exclusive --output=/dev/null --wrap=true >/dev/null
}

# survives_preemption MODE
survives_preemption() {
    scontrol update PartitionName=main "PreemptMode=$1"
    submit --nodes=2
    interrupt_with preempt
    ends_as COMPLETED
    resumed_to_the_same_bits
}

survives_preemption_with_a_requeue() {
    crawl
    survives_preemption REQUEUE
    said "stopped by SIGTERM" "$log"
}

survives_preemption_by_sigterm_alone() {
    crawl
    survives_preemption CANCEL
    said "stopped by SIGTERM" "$log"
    said "requeueing job" "$log"
}

survives_preemption_by_sigkill() {
    crawl --block-signal=TERM
    survives_preemption REQUEUE
    ! grep "stopped by" "$log" || fail "the ranks were not killed"
}

# survives_losing NODE OTHER_NODE [sbatch options]
survives_losing() {
    crawl
    submit "${@:3}"
    interrupt_with kill -KILL "$(<"cluster/$1.pid")"
    ends_as COMPLETED
    [[ $(grep '^run.sbatch: job' "$log" | tail -n 1) == *" on $2: "* ]] || fail "not on $2"
    resumed_to_the_same_bits
}

survives_losing_a_node() {
    survives_losing n2 n1 --nodes=1-2
}

survives_losing_the_batch_host() {
    survives_losing n1 n2 --nodes=1-2
}

survives_losing_its_only_node() {
    survives_losing n1 n2 --nodes=1
}

# on_own_cluster BEHAVIOUR: for a subshell.
on_own_cluster() {
    local settings
    mkdir "$1" && cd "$1"
    ln -s ../mixed .
    cp ../mixed.ini "the job.ini"
    hurry
    trap 'cluster stop' EXIT
    settings=$(cluster start)
    eval "$settings"
    "$1"
    echo "[${SECONDS}s] $1"
}

# The user's own Slurm settings and allocation are not these clusters'.
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SINFO_@}"
cluster start >/dev/null 2>err.txt || skip "$(<err.txt)"
cluster stop

mixed_job 36000 3
sed -i 's/^rounds.*/rounds = 300/' mixed.ini
expect 0 on 1x1 run mixed.ini --set output.file=plain.h5

declare -A running
for behaviour in runs_and_predicts_on_two_nodes an_error_is_final no_progress_is_final \
    scancel_is_final requeues_until_done a_chain_runs_until_done a_short_chain_says_so \
    stops_before_the_allocation_ends stops_at_the_warning survives_preemption_with_a_requeue \
    survives_preemption_by_sigterm_alone survives_preemption_by_sigkill survives_losing_a_node \
    survives_losing_the_batch_host survives_losing_its_only_node \
    survives_a_warning_before_it_can_catch_it an_array_ends_in_merge; do
    is_chosen "$behaviour" || continue
    situation=$behaviour on_own_cluster "$behaviour" &
    running[$behaviour]=$!
    port=$((port + 3))
done

failed=()
for behaviour in "${!running[@]}"; do
    wait "${running[$behaviour]}" && continue
    failed+=("$behaviour")
    tail -v -n 40 "$behaviour"/slurm-*.out >&2 || true
done
((${#failed[@]} == 0)) || fail "${failed[*]}"
