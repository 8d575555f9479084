#!/bin/bash
# Runs shardfit under Slurm, through as many allocations as it needs.
#
#   sbatch [sbatch options] run.sbatch JOB.ini [run options]
#   sbatch [sbatch options] run.sbatch update|merge|predict ARGUMENTS
#
# In a job array, %a in an argument stands for the number of the task.
# The program is $SHARDFIT, or else shardfit on the PATH.
#
#SBATCH --job-name=shardfit
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=USR1@60
set -uo pipefail

readonly stopped=75 # shardfit's status for "stopped with a checkpoint, run again"
readonly margin=20  # seconds of the allocation kept for starting and ending the ranks

say() {
    echo "run.sbatch: $*" >&2
}

# job_field NAME: one of squeue's fields for this job, with times in seconds since the epoch.
job_field() {
    SLURM_TIME_FORMAT=%s squeue --noheader --states=all --jobs="$job" --Format="$1:"
}

requeued() {
    [[ $(job_field RestartCnt) -gt ${SLURM_RESTART_COUNT:-0} ]]
}

# Slurm ends a job in one way for scancel, preemption, a lost node and the time limit.
cancelled() {
    [[ $(job_field State) == @(COMPLETING|CANCELLED) &&
    $(job_field Reason) != @(TimeLimit|NodeDown) && $(job_field PreemptTime) != [0-9]* ]] &&
        ! requeued
}

# SIGUSR1 or SIGTERM came before shardfit could catch it.
stopped_at_start() {
    ((status > 128)) && [[ $(kill -l "$status" 2>/dev/null) == @(USR1|TERM) ]]
}

# If this node's daemon is lost, srun returns and its ranks run on, holding the output against the
# next attempt. The steps answer without the daemon, and a signal to one rank stops them all.
stop_stranded_ranks() {
    scontrol listpids "$SLURM_JOB_ID" 2>/dev/null | # PID JOBID STEPID LOCALID GLOBALID
        awk '$1 $3 $4 ~ /^[0-9]+$/ { print $1 }' | xargs --no-run-if-empty kill -TERM
}

# Sets `options` to what shardfit is given in this allocation.
choose_run_options() {
    local end argument
    options=()
    end=${SLURM_JOB_END_TIME:-$(job_field EndTime)}
    if [[ $end == [0-9]* ]]; then
        local left=$((end - $(date +%s) - margin))
        options+=(--time-limit "$((left > 1 ? left : 1))s") # first, so that the user's own wins
    fi
    # The restart count alone will not do: Slurm also restarts a job that it failed to launch.
    [[ $job == "$first_job" && ${SLURM_RESTART_COUNT:-0} == 0 ]] && rm -f "$fresh_mark"
    for argument; do
        if [[ $argument != --fresh ]]; then
            options+=("$argument")
        elif [[ ! -e $fresh_mark ]]; then
            options+=(--fresh)
            fresh=true
        fi
    done
}

end_for_good() {
    rm -f "$fresh_mark"
    $chained && scancel --user="$UID" --name="$name" --state=PENDING
}

carry_on() {
    if $chained; then
        [[ $(squeue --noheader --me --name="$name" --states=PENDING) ]] && return
        say "the chain has no link left; submit it again, without --fresh, to carry on"
    else
        say "requeueing job $job"
        scontrol requeue "$job" && return
        say "cannot requeue; submit again, without --fresh, or use jobs/chain"
    fi
    end_for_good
}

if [[ -z ${SLURM_JOB_ID:-} || $# == 0 ]]; then
    say "usage: sbatch [sbatch options] run.sbatch [update|merge|predict] ARGUMENTS"
    exit 2
fi

job=$SLURM_JOB_ID
# The plain number of an array's last task would name the whole array.
[[ ${SLURM_ARRAY_JOB_ID:-} ]] && job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
name=$(job_field Name)
chained=false first_job=$job fresh=false
[[ $name =~ ^shardfit-chain-([0-9]+)$ ]] && chained=true first_job=${BASH_REMATCH[1]}
fresh_mark=.shardfit-fresh-$first_job

command=run
case $1 in run | update | merge | predict) command=$1 && shift ;; esac
[[ ${SLURM_ARRAY_JOB_ID:-} ]] && set -- "${@//%a/$SLURM_ARRAY_TASK_ID}"
options=("$@")
[[ $command == @(run|update) ]] && choose_run_options "$@"

# The ranks get Slurm's signals themselves; this shell must outlive them to see how they ended.
# It acts on scancel at once, since SIGKILL may come before the ranks have stopped.
trap 'cancelled && end_for_good' TERM
trap : USR1
say "job $job on $SLURM_JOB_NODELIST: $command ${options[*]}"
$fresh && touch "$fresh_mark"
# --kill-on-bad-exit would kill the other ranks as soon as one exits 75, and hide that status.
# --wait ends the step as surely when a rank has died, and lets ranks that are stopping finish.
srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --kill-on-bad-exit=0 --wait=30 \
    ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} \
    "${SHARDFIT:-shardfit}" "$command" "${options[@]}" &
step=$!
while [[ -e /proc/$step ]]; do wait "$step"; done # a trap ends the wait early
wait "$step"
status=$?

stop_stranded_ranks
$fresh && stopped_at_start && rm -f "$fresh_mark"
if requeued; then
    say "Slurm has requeued job $job"
elif { ((status == stopped)) || stopped_at_start; } && ! cancelled; then
    carry_on
else
    end_for_good
fi
exit "$status"
