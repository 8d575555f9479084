#!/bin/bash
# A job that is asked to stop in a step without safe points is abandoned at its last checkpoint.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

# Each ridge takes a factorisation and an inverse, and all of them are one step of minutes.
ridges=$(seq -s, 1 1000)
long=(run wide.ini --set "linear.ridge=$ridges")

logged() {
    grep -qF -- "$1" log.txt
}

# said_once TEXT FILE: it is the only message, also from MPI and the launcher.
said_once() {
    grep -v '^\[[-0-9]\{10\} ' "$2" >message.txt || true
    [[ $(wc -l <message.txt) == 1 ]] || fail "not one message:"$'\n'"$(cat "$2")"
    said "$1" message.txt
}

left_only_checkpoints() {
    local left
    left=$(find . -maxdepth 1 -name "*out.h5*")
    [[ $left == ./out.h5.ckpt ]] || fail "the job left $left"
}

a_signal_to_one_rank_ends_a_solve_on_all() {
    forget
    start 3x1 "${long[@]}"
    eventually logged "solving for linear"
    local rank
    for rank in "${ranks[@]}"; do
        grep -qzx PMI_RANK=0 "/proc/$rank/environ" || break
    done
    kill -TERM "$rank"
    expect 75 finish
    said_once "stopped by SIGTERM during a step that cannot be saved" log.txt
    left_only_checkpoints
}

# It starts from the checkpoint of the last test.
an_attempt_that_gains_nothing_says_so() {
    expect 1 on 1x2 "${long[@]}" --time-limit 1s
    said "linear: 100%)"
    said_once "cannot advance; run it with more time" err.txt
    left_only_checkpoints
}

the_end_of_an_allocation_is_answered_after_a_gain() {
    forget
    start 1x1 SLURM_JOB_ID=1 "${long[@]}"
    eventually logged "solving for linear"
    kill -USR1 "${ranks[0]}"
    expect 75 finish
    said_once "stopped by SIGUSR1" log.txt
}

a_merge_is_abandoned_too() {
    forget
    expect 0 on 1x1 run wide.ini --set output.file=part.h5 --set linear.ridge=1
    start 1x1 merge part.h5 -o out.h5 --set "linear.ridge=$ridges"
    eventually test -e .out.h5.lock
    kill -TERM "${ranks[0]}"
    expect 75 finish
    said_once "stopped by SIGTERM" log.txt
    left_nothing_else
}

# Status 75 would make a script drop --fresh, and take the old results for the new.
a_fresh_start_that_is_still_opening_has_not_begun() {
    expect 0 "$SHARDFIT" generate -o many --rows 3000 --columns 2 --partitions 100
    start 1x1 "${faults[@]}" "FAULT_PATHS=$scratch/many/*" FAULT_CALLS=read FAULT=SLOW FAULT_AT=1 \
        "FAULT_TRACE=$scratch/trace.txt" run wide.ini --set input.files=many --fresh
    eventually test -s trace.txt
    kill -TERM "${ranks[0]}"
    expect 143 finish
    said_once "stopped by SIGTERM" log.txt
}

expect 0 "$SHARDFIT" generate -o wide --rows 3000 --columns 2000 --type float32
printf '%s\n' '[job]' 'stages = linear' '[output]' 'file = out.h5' '[input]' 'files = wide' \
    'target = y' >wide.ini

check_all a_signal_to_one_rank_ends_a_solve_on_all an_attempt_that_gains_nothing_says_so \
    the_end_of_an_allocation_is_answered_after_a_gain a_merge_is_abandoned_too \
    a_fresh_start_that_is_still_opening_has_not_begun
