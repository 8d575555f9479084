#!/bin/bash
# A job stops at any safe point, and the same command carries on, on any layout.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

at_once=(--time-limit 0.001s)
endless=(run mixed.ini --set trees.rounds=100000)

logged() {
    grep -qE -- "$1" "${2:-log.txt}"
}

# Slurm can signal one rank well before the others.
a_signal_to_one_rank_stops_all() {
    local signal rank=0
    forget
    for signal in USR1 TERM INT; do
        expect 75 on 3x1 "${on_input[@]}" "FAULT=$signal" "FAULT_RANK=$rank" \
            "FAULT_PATHS=$scratch/mixed/part-0000$rank.h5" FAULT_AT=1 run mixed.ini
        said "shardfit: stopped by SIG$signal, with a checkpoint in out.h5.ckpt"
        has_checkpoint out.h5 || fail "SIG$signal left no checkpoint"
        [[ ! -e out.h5 ]] || fail "an unfinished job left results"
        rank=$((rank + 1))
    done
    expect 0 on 2x1 run mixed.ini
    said "resuming from"
    same_results mixed.h5 out.h5
    left_nothing_else
}

a_signal_to_the_launcher_stops_all() {
    forget
    start 2x1 "${endless[@]}"
    eventually logged "loading for trees"
    kill -TERM "$launcher"
    finish || true # after a signal, mpiexec's status is not always that of its ranks
    said "stopped by SIGTERM" log.txt
    has_checkpoint out.h5 || fail "no checkpoint"
}

# A load that is stopped is no progress, so the attempts after that get one slice for the whole of it.
every_safe_point_resumes_on_another_layout() {
    local layouts=(1x1 2x1 1x2 3x1 1x1 2x2) attempt status=75 layout
    forget
    : >steps.txt
    for ((attempt = 0; status == 75; attempt++)); do
        layout=${layouts[attempt % ${#layouts[@]}]} status=0
        logged "loading for trees" steps.txt && layout=1x7
        on "$layout" run mixed.ini "${at_once[@]}" 2>>steps.txt || status=$?
        [[ $status == 1 && $layout != 1x7 ]] && logged "cannot advance" steps.txt && status=75
        ((attempt < 60)) || fail "the job does not end:"$'\n'"$(cat steps.txt)"
    done
    ((status == 0)) || fail "status $status:"$'\n'"$(cat steps.txt)"
    same_results mixed.h5 out.h5

    # The passes in their order, each of which must have been resumed part of the way through.
    sed -nE 's/.*resuming from .* \((.*): [0-9]{1,2}%.*/\1/p; s/.*(taking a second)/\1/p' steps.txt |
        uniq >places.txt
    diff - places.txt <<END || fail "other safe points than these:"$'\n'"$(cat steps.txt)"
reading for levels, level_counts
reading for rows, stats, quantiles, linear, trees
reading for quantiles, linear
taking a second
reading for linear
loading for trees
trees
END
}

a_job_that_cannot_advance_says_so() {
    local job=(run mixed.ini --set job.stages=trees)
    expect 0 on 1x1 "${job[@]}" --set output.file=trees.h5
    forget
    # Seven threads take each pass in one slice, and one thread needs several.
    expect 75 on 1x7 "${job[@]}" "${at_once[@]}"
    expect 75 on 1x7 "${job[@]}" "${at_once[@]}"
    expect 75 on 1x7 "${job[@]}" "${at_once[@]}"
    expect 1 on 2x1 "${job[@]}" "${at_once[@]}"
    said "loading for trees"
    said "cannot advance"
    # A user's signal says nothing of the time that the next attempt will have.
    expect 75 on 1x1 "${on_input[@]}" FAULT=TERM FAULT_AT=1 "${job[@]}"
    expect 0 on 2x1 "${job[@]}"
    said "resuming from"
    same_results trees.h5 out.h5
}

a_wide_model_has_a_checkpoint_before_its_solve() {
    expect 0 "$SHARDFIT" generate -o wide --rows 4200 --columns 1030 --type float32
    write_job wide
    local job=(run wide.ini --set job.stages=linear)
    expect 0 on 1x2 "${job[@]}" --set output.file=wide.h5
    forget
    # With the default interval and no stop, no other checkpoint is due.
    expect 137 on 2x1 "${faults[@]}" "FAULT_PATHS=$scratch/.out.h5.*.partial" FAULT=KILL FAULT_AT=1 \
        "${job[@]}" --set linear.grid=2x1
    refused "grid needs 4 ranks" on 2x1 "${job[@]}" --set linear.grid=2x2
    expect 0 on 2x1 "${job[@]}" --set linear.grid=1x2
    said "linear: 100%)"
    (($(grep -c '\] reading for' err.txt) == 1)) || fail "it was not the last pass"
    same_results wide.h5 out.h5 --delta=1e-7
}

show_tells_how_far_a_job_is() {
    forget
    expect 75 on 1x1 run mixed.ini "${at_once[@]}"
    expect 0 "$SHARDFIT" show out.h5.ckpt
    said "The job is unfinished. At its last checkpoint: reading for levels, level_counts: 14%" out.txt
    until logged "loading for trees" err.txt; do expect 75 on 1x7 run mixed.ini "${at_once[@]}"; done
    expect 0 "$SHARDFIT" show out.h5.ckpt
    said "trees: 25%; round 1, validation rmse" out.txt
    said "shifted" out.txt
    expect 0 "$SHARDFIT" show --json out.h5.ckpt
    said '"unfinished"' out.txt
    refused "holds no checkpoint" "$SHARDFIT" show mixed
}

progress_in_a_log_is_a_timed_line() {
    forget
    start 1x1 "${endless[@]}"
    eventually logged '^\[[-0-9]{10} [:0-9]{8}\] trees: [0-9]+%, about [0-9hms]+ left; round [0-9]+'
    kill -USR1 "${ranks[0]}"
    expect 75 finish
    ! logged $'[\r\e]' || fail "a log has a terminal's codes"
}

progress_on_a_terminal_is_a_bar() {
    forget
    : >pids.txt
    : >log.txt
    # shellcheck disable=SC2016 # for the terminal's shell
    OMP_NUM_THREADS=1 script --quiet --return --command \
        'echo $$ >pids.txt; exec "$SHARDFIT" '"${endless[*]}" /dev/null </dev/null >log.txt &
    launcher=$!
    eventually has_lines 1 pids.txt
    ranks=("$(<pids.txt)")
    eventually logged $'\r.*''trees \[[#-]{20}\] [0-9]+%, about [0-9hms]+ left'
    kill -INT "${ranks[0]}"
    expect 75 finish
    said $'\r\e[Kshardfit: stopped by SIGINT' log.txt
    ! logged '^\[[-0-9]{10} ' || fail "lines on a terminal are timed"
}

mixed_job 100000 3
expect 0 on 1x1 run mixed.ini --set output.file=mixed.h5

check_all a_signal_to_one_rank_stops_all a_signal_to_the_launcher_stops_all \
    every_safe_point_resumes_on_another_layout a_job_that_cannot_advance_says_so \
    a_wide_model_has_a_checkpoint_before_its_solve show_tells_how_far_a_job_is \
    progress_in_a_log_is_a_timed_line progress_on_a_terminal_is_a_bar
