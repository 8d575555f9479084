#!/bin/bash
# Runs shardfit under Slurm, through as many allocations as it needs.
#
#   sbatch [sbatch options] run.sbatch JOB.ini [run options]
#   sbatch [sbatch options] run.sbatch update|merge|predict ARGUMENTS
#
# In a job array, %a in an argument stands for the number of the task.
# The program is $SHARDFIT, or else shardfit on the PATH, or else the one built with this script.
#
#SBATCH --job-name=shardfit
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=USR1@60
set -uo pipefail

readonly stopped=75    # shardfit's status for "stopped with a checkpoint, run again"
readonly margin=20     # seconds of the allocation kept for starting and ending the ranks
readonly most_losses=3 # attempts in a row that a signal may end without a checkpoint

say() {
    echo "run.sbatch: $*" >&2
}

# What Slurm knows of the job

# Sets `record` to the controller's NAME=VALUE words, with times in seconds since the epoch.
# The plain number of an array's last task also names the whole array, hence the filter.
read_record() {
    record=$(SLURM_TIME_FORMAT=%s scontrol --oneliner show job "$SLURM_JOB_ID" |
        grep "^JobId=$SLURM_JOB_ID ")
}

# field NAME: its value in the record, if it has one.
field() {
    [[ $record =~ \ $1=([^ ]*) && ${BASH_REMATCH[1]} != '(null)' ]] && echo "${BASH_REMATCH[1]}"
}

requeued() {
    read_record && (($(field Restarts) > restarts))
}

# Slurm ends a job in one way for scancel, preemption, a lost node and the time limit.
cancelled() {
    ! requeued && [[ $(field JobState) == @(COMPLETING|CANCELLED) &&
    $(field Reason) != @(TimeLimit|NodeDown) && $(field PreemptTime) != [0-9]* ]]
}

out_of_time() {
    read_record && [[ $(field Reason) == TimeLimit ]]
}

# keep_if PATTERN VARIABLE...: unsets the variables unless the record bears them out.
keep_if() {
    [[ $record =~ \ $1 ]] || unset "${@:2}"
}

# A job that is submitted from another gets that one's variables, even with --export=NONE. Slurm
# replaces only those for which the new job has an option, and srun obeys the rest.
forget_inherited_variables() {
    keep_if "NumTasks=${SLURM_NTASKS:-} " SLURM_NTASKS SLURM_NPROCS
    keep_if "CPUs/Task=${SLURM_CPUS_PER_TASK:-} " SLURM_CPUS_PER_TASK
    keep_if 'NtasksPerN:B:S:C=[1-9]' SLURM_NTASKS_PER_NODE
    keep_if 'NtasksPerN:B:S:C=[^ ]*:[1-9][0-9]*:[0-9*]+ ' SLURM_NTASKS_PER_SOCKET
    keep_if 'NtasksPerN:B:S:C=[^ ]*:[1-9][0-9]* ' SLURM_NTASKS_PER_CORE
    keep_if 'ReqB:S:C:T=[^ ]*:[1-9][0-9]* ' SLURM_THREADS_PER_CORE
    keep_if 'MinMemoryNode=[1-9]' SLURM_MEM_PER_NODE
    keep_if 'MinMemoryCPU=[1-9]' SLURM_MEM_PER_CPU
    keep_if MemPerTres= SLURM_MEM_PER_GPU
    keep_if CpusPerTres= SLURM_CPUS_PER_GPU
    keep_if NtasksPerTRES= SLURM_NTASKS_PER_GPU
    keep_if TresPerTask= SLURM_TRES_PER_TASK
    keep_if 'TresPerTask=[^ ]*gpu' SLURM_GPUS_PER_TASK
    keep_if 'TresPerSocket=[^ ]*gpu' SLURM_GPUS_PER_SOCKET
    keep_if 'TresPerNode=[^ ]*gpu' SLURM_GPUS_PER_NODE
    keep_if 'TresPerJob=[^ ]*gpu' SLURM_GPUS
    keep_if 'TresPer[^ ]*gpu' SLURM_GPU_BIND SLURM_GPUS_ON_NODE SLURM_JOB_GPUS
    keep_if HetJobId= SLURM_HET_SIZE
    # A batch script is no step and no rank, so these come from the one that submitted it.
    [[ ${SLURM_STEP_ID:-} ]] && unset "${!SLURM_CPU_BIND@}" SLURM_MPI_TYPE
    unset "${!SLURM_STEP@}" "${!OMPI_COMM_WORLD_@}" PMI_{FD,PORT,ID,JOBID,RANK,SIZE} \
        PMIX_{NAMESPACE,RANK} "${!PMIX_SERVER_@}"
    # These would narrow what squeue and scancel see.
    unset "${!SQUEUE_@}" "${!SCANCEL_@}"
}

# Cores

# counts LIST: the numbers of a list such as 4(x2),2, in rising order and without their repeats.
counts() {
    tr , '\n' <<<"$1" | cut -d'(' -f1 | sort -n
}

fewest_granted_cpus() {
    counts "$SLURM_JOB_CPUS_PER_NODE" | sed -n 1p
}

# Whether the job's options speak of sockets, cores, hardware threads or GPUs.
asks_for_hardware() {
    [[ $(field ReqB:S:C:T) != '0:0:*:*' || $record =~ \ TresPer[^\ ]*(gres|gpu) ||
    ${SLURM_NTASKS_PER_SOCKET:-}${SLURM_NTASKS_PER_CORE:-}${SLURM_HINT:-} ]]
}

# Whether they say nothing of tasks or CPUs, in a job that should then have its nodes to itself.
asks_for_whole_nodes() {
    [[ $command != merge && ($task == "" || $(field NumNodes) != 1) && $(field MinCPUsNode) == 1 &&
        -z ${SLURM_NTASKS:-}${SLURM_NTASKS_PER_NODE:-}${SLURM_CPUS_PER_TASK:-} ]] &&
        ! asks_for_hardware
}

# The CPUs that jobs may use on the smallest of this job's nodes.
node_cpus() {
    scontrol --oneliner show node "$SLURM_JOB_NODELIST" | grep -oP ' CPU(Efctv|Tot)=\K[0-9]+' |
        sort -n | sed -n 1p
}

# could_start_with CPUS: on each node. A request beyond the site's limits would wait for ever.
could_start_with() {
    local pair value request=("--mincpus=$1")
    for pair in nodes=NumNodes partition=Partition account=Account qos=QOS time=TimeLimit \
        constraint=Features reservation=Reservation mem-per-cpu=MinMemoryCPU; do
        value=$(field "${pair#*=}") && request+=("--${pair%=*}=$value")
    done
    sbatch --test-only "${request[@]}" --wrap=: &>/dev/null
}

# hand_over_with CPUS: leaves the work to a next allocation, with so many on each node.
hand_over_with() {
    local waiting=$job next
    if $chained; then
        waiting=$(waiting_links)
        [[ $waiting ]] || return
    else
        scontrol requeue "$job" || return
    fi
    for next in $waiting; do
        # Slurm keeps even a change that it reports as impossible.
        scontrol update "JobId=$next" "MinCPUsNode=$1" ||
            scontrol update "JobId=$next" MinCPUsNode=1
    done
    return 0
}

# Slurm gives --nodes alone one core on each. An #SBATCH --exclusive would also hold for jobs that
# ask for less, and only a waiting job can ask for more, so the job goes back to the queue once.
widen_to_whole_nodes() {
    local cpus
    cpus=$(node_cpus)
    ((cpus > $(fewest_granted_cpus))) || return
    if $is_first_start && could_start_with "$cpus"; then
        say "asking again, for all $cpus CPUs of each node; sbatch --exclusive gets them at once"
        trap '' TERM # which the requeue brings, to this shell and its commands
        hand_over_with "$cpus" && exit "$stopped"
        trap - TERM
    fi
    say "warning: the job has only some of its nodes' $cpus CPUs; ask for more with --cpus-per-task"
}

# The job's own --cpus-per-task, which srun does not inherit, or else an even share of a node's.
task_cpus() {
    local tasks=1 share
    [[ ${SLURM_CPUS_PER_TASK:-} ]] && echo "$SLURM_CPUS_PER_TASK" && return
    asks_for_hardware && return 1
    [[ ${SLURM_NTASKS:-}${SLURM_NTASKS_PER_NODE:-} ]] &&
        tasks=$(counts "${SLURM_TASKS_PER_NODE:?}" | tail -n 1)
    share=$(($(fewest_granted_cpus) / tasks))
    echo "$((share > 1 ? share : 1))"
}

# Starting the ranks

# Slurm runs a copy of the script; the record has the original, in a source tree or an installation.
find_program() {
    local place places=(shardfit)
    [[ $record =~ \ Command=(.*)run\.sbatch( |$) ]] &&
        places+=("${BASH_REMATCH[1]}"{../build,../../../bin}/shardfit)
    [[ ${SHARDFIT:-} ]] && places=("$SHARDFIT")
    for place in "${places[@]}"; do type -P "$place" && return; done
}

# Sets `launch` to srun with its options.
choose_launcher() {
    # The warning would end a trial as if the launcher had failed.
    local cpus mpi trial=(sh -c 'trap "" USR1; exec "$@"' trial "$program" run --help)
    # After sbatch --export=NONE, srun would give the ranks nothing of this shell's environment.
    # --kill-on-bad-exit would kill the other ranks as soon as one exits 75, and hide that status.
    # --wait ends the step as surely when a rank has died, and lets ranks that are stopping finish.
    launch=(srun --export=ALL --kill-on-bad-exit=0 --wait=30)
    cpus=$(task_cpus) && launch+=("--cpus-per-task=$cpus")
    # Even for its help, a command starts MPI, and fails unless that sees all the tasks. The first
    # choice is srun's own: SLURM_MPI_TYPE, or else the site's. If none works, it gives the error.
    for mpi in "" --mpi=pmi2 --mpi=pmix; do
        $terminated && return
        "${launch[@]}" $mpi --time=2 "${trial[@]}" &>/dev/null || continue
        [[ $mpi ]] && say "shardfit's MPI does not start under srun's default; using $mpi"
        launch+=(${mpi:+"$mpi"})
        return
    done
}

# Sets `options` to what shardfit is given in this allocation.
choose_options() {
    local end argument
    options=()
    end=$(field EndTime)
    if [[ $command != merge && $end == [0-9]* ]]; then
        local left=$((end - $(date +%s) - margin))
        options+=(--time-limit "$((left > 1 ? left : 1))s") # first, so that the user's own wins
    fi
    for argument; do
        if [[ $argument != --fresh ]]; then
            options+=("$argument")
        elif [[ ! -e $fresh_mark ]]; then
            options+=(--fresh)
            fresh=true
        fi
    done
}

# Returns the ranks' status.
run_ranks() {
    $terminated && return $((128 + $(kill -l TERM)))
    say "job $job on $SLURM_JOB_NODELIST: $command ${options[*]}"
    $fresh && touch "$fresh_mark"
    "${launch[@]}" "$program" "$command" "${options[@]}" &
    local step=$!
    while [[ -e /proc/$step ]]; do wait "$step"; done # a trap ends the wait early
    wait "$step"
}

# Ending, or carrying on

has_checkpointed() {
    [[ $status == "$stopped" && $command != merge ]]
}

# SIGUSR1 or SIGTERM came before shardfit could catch it.
lost_to_a_signal() {
    ((status > 128)) && [[ $(kill -l "$status" 2>/dev/null) == @(USR1|TERM) ]]
}

# If this node's daemon is lost, srun returns and its ranks run on, holding the output against the
# next attempt. The steps answer without the daemon, and a signal to one rank stops them all.
stop_stranded_ranks() {
    scontrol listpids "$SLURM_JOB_ID" 2>/dev/null | # PID JOBID STEPID LOCALID GLOBALID
        awk '$1 $3 $4 ~ /^[0-9]+$/ { print $1 }' | xargs --no-run-if-empty kill -TERM
}

waiting_links() {
    squeue --noheader --me --name="$name" --states=PENDING --format=%i
}

remove_marks() {
    rm -f "$fresh_mark" "$loss_marks"
}

end_for_good() {
    remove_marks
    $chained && scancel --user="$UID" --name="$name" --state=PENDING
}

carry_on() {
    if $chained; then
        [[ $(waiting_links) ]] && return
        say "the chain has no link left; submit it again, without --fresh, to carry on"
    else
        say "requeueing job $job"
        scontrol requeue "$job" && return
        say "cannot requeue; submit again, without --fresh, or use jobs/chain"
    fi
    end_for_good
}

# After an attempt that saved nothing, the next is likely to end in the same way.
start_over() {
    if out_of_time; then
        say "time ran out, and $command saved nothing; submit it again with a longer --time"
    elif echo >>"$loss_marks" && (($(wc -l <"$loss_marks") < most_losses)); then
        carry_on
        return
    else
        say "a signal ended $most_losses attempts in a row, and $command saved nothing; giving up"
    fi
    end_for_good
}

if [[ -z ${SLURM_JOB_ID:-} || $# == 0 ]]; then
    say "usage: sbatch [sbatch options] run.sbatch [update|merge|predict] ARGUMENTS"
    exit 2
fi
for pause in 5 15 45 0; do # a busy controller does not always answer
    read_record && break
    sleep "$pause"
done
if [[ -z $record ]]; then
    say "scontrol cannot show job $SLURM_JOB_ID"
    exit 1
fi
forget_inherited_variables

job=$SLURM_JOB_ID name=$(field JobName) restarts=$(field Restarts)
task=$(field ArrayTaskId) && job=$(field ArrayJobId)_$task
chained=false first_job=$job is_first_start=false fresh=false terminated=false
[[ $name =~ ^shardfit-chain-([0-9]+)$ ]] && chained=true first_job=${BASH_REMATCH[1]}
# The restart count alone will not do for these: Slurm also restarts a job that it failed to launch.
fresh_mark=.shardfit-fresh-$first_job loss_marks=.shardfit-lost-$first_job
[[ $job == "$first_job" && $restarts == 0 ]] && is_first_start=true && remove_marks

command=run
case $1 in run | update | merge | predict) command=$1 && shift ;; esac
[[ $task ]] && set -- "${@//%a/$task}"

if ! program=$(find_program); then
    say "cannot find ${SHARDFIT:-shardfit}; set SHARDFIT to its path, and name that in any --export"
    end_for_good
    exit 2
fi
asks_for_whole_nodes && widen_to_whole_nodes

# The ranks get Slurm's signals themselves; this shell must outlive them to see how they ended.
# It acts on scancel at once, since SIGKILL may come before the ranks have stopped.
trap 'terminated=true; cancelled && end_for_good' TERM
trap : USR1
choose_launcher
choose_options "$@"
run_ranks
status=$?

stop_stranded_ranks
has_checkpointed && rm -f "$loss_marks"
$fresh && lost_to_a_signal && rm -f "$fresh_mark"
if requeued; then
    say "Slurm has requeued job $job"
elif cancelled; then
    end_for_good
elif has_checkpointed; then
    carry_on
elif ((status == stopped)) || lost_to_a_signal; then
    start_over
else
    end_for_good
fi
exit "$status"
