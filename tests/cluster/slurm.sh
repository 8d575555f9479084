#!/bin/bash
# The scripts of jobs/ under real Slurm. The tests mostly wait, so they all run at once,
# each in its own folder and on its own cluster of two nodes.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

script=$SHARDFIT_SOURCE/jobs/run.sbatch
pause=0.5
# Below the ephemeral range, above a user's own local cluster, and unlike another run of this test.
port=$((20000 + $$ % 130 * 90))

cluster() {
    "$SHARDFIT_SOURCE/tools/local-slurm" "$1" --state cluster --port "$port"
}

queue_is_empty() {
    [[ -z $(squeue --noheader) ]]
}

# submit [sbatch options] [-- run options]: sets `job` and `log`.
submit() {
    local options=("${layout[@]}")
    while [[ $# != 0 && $1 != -- ]]; do options+=("$1") && shift; done
    job=$(SHARDFIT=$PWD/program "${submitter[@]}" "${options[@]}" "$script" "the job.ini" "${@:2}")
    job=${job#shardfit-chain-}
    log=slurm-$job.out
}
submitter=(sbatch --parsable)
layout=(--cpus-per-task=1)

# submit_command [sbatch options] -- COMMAND ARGUMENTS...: the same, for a command other than run.
submit_command() {
    local options=("${layout[@]}")
    while [[ $1 != -- ]]; do options+=("$1") && shift; done
    job=$(SHARDFIT=$PWD/program sbatch --parsable "${options[@]}" "$script" "${@:2}")
    log=slurm-$job.out
}

# submit_chain LINKS ...: the same; `job` is the first link.
submit_chain() {
    local submitter=("$SHARDFIT_SOURCE/jobs/chain" "$1")
    submit "${@:2}"
}

# wrap PREFIX SUFFIX: attempts that start from now on run shardfit between these words. The
# script's trial of the launcher, which asks for help, is left alone.
wrap() {
    cat >program.new <<END
#!/bin/bash
[[ \$2 == --help ]] && exec ${SHARDFIT@Q} "\$@"
exec $1 ${SHARDFIT@Q} "\$@" $2
END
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
    submit --nodes=2 -- --set "output.file=two nodes.h5"
    ends_as COMPLETED
    said "on n[1-2]" "$log"
    said ": 2 ranks" "$log"
    same_results ../plain.h5 "two nodes.h5"

    expect 0 "$SHARDFIT" predict ../plain.h5 mixed -o plain-scores.h5
    submit_command --nodes=2 -- predict "two nodes.h5" mixed -o scores.h5
    ends_as COMPLETED
    same_results plain-scores.h5 scores.h5

    refused "--mpi=pmi2" srun --mpi=none --ntasks=2 "$SHARDFIT" run "the job.ini"
    ! compgen -G 'out.h5*' || fail "something was written under the wrong launcher"
}

# Only the first stage, for the tests of how a job starts.
quick=(--set job.stages=stats --set validation.fraction= --fresh)
sums=("the job.ini" --set "job.stages=stats,linear" --set validation.fraction=
    --set linear.incomplete= --set input.exclude=shifted)

# Each rank writes its environment to the file rank-N.
note_ranks() {
    # shellcheck disable=SC2016 # for the rank's shell
    wrap 'sh -c "env >rank-\$SLURM_PROCID; exec \"\$0\" \"\$@\""' ""
}

# ran_with RANKS CPUS_PER_RANK CPUS_OF_THE_JOB
ran_with() {
    ends_as COMPLETED
    local found
    found="$(cat rank-* | sed -n 's/^SLURM_CPUS_PER_TASK=//p' | uniq -c | xargs)"
    found+=" $(squeue --noheader --states=all --jobs="$job" --format=%C)"
    [[ $found == "$*" ]] || fail "job $job had ranks, CPUs for each and CPUs in all: $found, not $*"
    said ": $1 rank" "$log"
    ran_once
    rm rank-*
}

a_plain_job_uses_its_nodes() {
    local layout=()
    note_ranks
    submit --nodes=2 --wait -- --fresh
    same_results ../plain.h5 out.h5
    ran_with 2 2 4
    was_fresh_once

    submit_chain 3 --nodes=2 -- "${quick[@]}"
    job=$((job + 1))
    ran_with 2 2 4
}

a_plain_job_runs_where_it_cannot_ask_again() {
    local layout=()
    note_ranks
    submit --nodes=2 --no-requeue -- "${quick[@]}"
    ran_with 2 1 2
    said "warning: the job has only some of its nodes' 2 CPUs" "$log"

    scontrol update PartitionName=main MaxCPUsPerNode=1
    submit --nodes=2 -- "${quick[@]}"
    ran_with 2 1 2
    said "warning: the job has only some of its nodes' 2 CPUs" "$log"
}

options_keep_their_meaning() {
    local layout=() options ranks each all
    note_ranks
    while read -r ranks each all options; do
        # shellcheck disable=SC2086 # several options
        submit $options -- "${quick[@]}"
        ran_with "$ranks" "$each" "$all"
        ! grep "asking again" "$log" || fail "$options was not enough"
    done <<END
2 1 2 --nodes=2 --cpus-per-task=1
2 1 2 --nodes=2 --ntasks-per-node=1
3 1 3 --ntasks=3
3 1 1 --ntasks=3 --nodes=1 --overcommit
1 2 2 --cpus-per-task=2
2 2 4 --nodes=2 --exclusive
4 1 4 --nodes=2 --exclusive --ntasks-per-node=2
END
}

# A task of an array with two ranks, limited by --mem, submits a job of one rank with --mem-per-cpu.
a_job_ignores_the_one_that_submitted_it() {
    cat >parent <<END
#!/bin/bash
srun bash -c '((SLURM_PROCID)) || "\$@" >child' - env SLURM_RESTART_COUNT=5 SLURM_JOB_END_TIME=1 \\
    SLURM_GPUS_PER_NODE=1 SLURM_CPU_BIND=mask_cpu:0x100 SHARDFIT=./program \\
    sbatch --parsable --cpus-per-task=1 --mem-per-cpu=1000 ${script@Q} "\$@"
END
    crawl
    sbatch --array=7 --ntasks=2 --mem=20 --output=parent.txt --wait parent "the job.ini" \
        --set output.file=out%a.h5 --time-limit 2s >/dev/null
    job=$(<child) log=slurm-$(<child).out
    eventually has_resumed 1
    hurry_without_limit
    ends_as COMPLETED
    said ": 1 rank" "$log"
    said "requeueing job $job" "$log"
    ! grep -e "--time-limit 1s" "$log" || fail "the job took the other's end for its own"
    same_results ../plain.h5 out%a.h5
    [[ $(squeue --noheader --states=all --name=parent --Format=RestartCnt:) == 0 ]] ||
        fail "the other job was requeued"
}

runs_without_the_submitters_environment() {
    mkdir -p prefix/bin prefix/share/shardfit/jobs
    cp "$script" prefix/share/shardfit/jobs
    local script=prefix/share/shardfit/jobs/run.sbatch
    submit --export=SHARDFIT=nowhere
    ends_as FAILED
    said "cannot find nowhere" "$log"

    ln -s "$SHARDFIT" prefix/bin/shardfit
    submit --nodes=2 --export=NONE
    ends_as COMPLETED
    same_results ../plain.h5 out.h5 --exclude-path /linear # a variable may choose the BLAS kernels

    note_ranks
    submit --nodes=2 --export=SHARDFIT,OMP_WAIT_POLICY=passive -- "${quick[@]}"
    ends_as COMPLETED
    said OMP_WAIT_POLICY=passive rank-1
}

# MPICH needs PMI-2 for several ranks, and nothing for one.
keeps_the_sites_launcher_if_it_works() {
    local default
    note_ranks
    for default in none pmix; do
        sed -i "s/^MpiDefault=.*/MpiDefault=$default/" "$SLURM_CONF"
        scontrol reconfigure
        submit --nodes=2 -- "${quick[@]}"
        ran_with 2 1 2
        said "using --mpi=pmi2" "$log"
    done
    sed -i "s/^MpiDefault=.*/MpiDefault=none/" "$SLURM_CONF"
    scontrol reconfigure
    submit -- "${quick[@]}"
    ends_as COMPLETED
    ! grep ^PMI_FD= rank-0 || fail "the script chose PMI-2 over a default that works"
}

# Its first attempt is killed by a signal, and the others answer one as a merge does.
a_merge_is_not_started_over_for_ever() {
    wrap "sh -c 'test -e begun && exit 75; touch begun; kill -USR1 \$\$'" ""
    submit_command -- merge sums.h5 -o merged.h5
    ends_as FAILED
    [[ $(attempts) == 3 ]] || fail "$(attempts) attempts were made"
    said "giving up" "$log"
    ! compgen -G '.shardfit-*' || fail "the job left its mark behind"
}

a_merge_that_runs_out_of_time_is_final() {
    wrap "sh -c 'touch begun; exec sleep 600'" ""
    submit_command --time=10 --signal=CONT@1 -- merge sums.h5 -o merged.h5
    eventually test -e begun
    scontrol update "JobId=$job" EndTime=now+2
    ends_as TIMEOUT
    said "with a longer --time" "$log"
    ran_once
}

predict_requeues_until_done() {
    expect 0 "$SHARDFIT" predict ../plain.h5 mixed -o plain-scores.h5
    wrap "env ${faults[*]@Q} FAULT=USR1 FAULT_CALLS=read FAULT_PATHS='*/part-00001.h5' FAULT_AT=1" ""
    submit_command --nodes=2 --time=10 -- predict ../plain.h5 mixed -o scores.h5
    eventually grep -qs "stopped by SIGUSR1" "$log"
    hurry
    ends_as COMPLETED
    said "predict --time-limit" "$log"
    said "resuming from" "$log"
    same_results plain-scores.h5 scores.h5
}

an_array_ends_in_merge() {
    local array=("$SHARDFIT_SOURCE/jobs/array" 0-2 "all parts.h5" "$script" "${sums[@]}")
    job=$("${array[@]}" --set input.files=mixed/part-0000%a.h5)
    ends_as COMPLETED
    [[ $(squeue --noheader --states=all --format=%C | sort -u) == 1 ]] ||
        fail "a task or the merge took more than one CPU"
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
    submit -- "${brief[@]}"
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
    survives_a_warning_before_it_can_catch_it an_array_ends_in_merge a_plain_job_uses_its_nodes \
    a_plain_job_runs_where_it_cannot_ask_again options_keep_their_meaning \
    a_job_ignores_the_one_that_submitted_it runs_without_the_submitters_environment \
    keeps_the_sites_launcher_if_it_works a_merge_is_not_started_over_for_ever \
    a_merge_that_runs_out_of_time_is_final predict_requeues_until_done; do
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
