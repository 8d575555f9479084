#!/bin/bash
# Running a job twice, and what can happen to its files in between.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

# stop_after STEPS [run options]: takes mixed.ini further by so many blocks; a pass has three.
stop_after() {
    local step
    for ((step = 0; step < $1; step++)); do
        expect 75 on 1x1 run mixed.ini --time-limit 0.001s "${@:2}"
    done
}

# Stopped in the third pass, so that all rows have been hashed.
with_checkpoints() {
    forget
    cp -r stopped.ckpt out.h5.ckpt
    mapfile -t checkpoints < <(compgen -G 'out.h5.ckpt/*' | sort)
}

with_results() {
    forget
    cp mixed.h5 out.h5
}

# resumes [run options]
resumes() {
    expect 0 on 2x1 run mixed.ini "$@"
    said "resuming from"
    same_results mixed.h5 out.h5
    left_nothing_else
}

# is_refused TEXT [run options]: and nothing is touched.
is_refused() {
    local before
    before=$(snapshot out.h5*)
    refused "$1" on 2x1 run mixed.ini "${@:2}"
    [[ $(snapshot out.h5*) == "$before" ]] || fail "a refusal changed the job's files"
}

# flip_bit FILE OFFSET
flip_bit() {
    local byte
    byte=$(od -An -tu1 -j "$2" -N1 "$1")
    printf '%b' "\\0$(printf %o $((byte ^ 1)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# change_cell FILE COLUMN: the last bit of its first number, or of its first letter.
change_cell() {
    flip_bit "$1" "$(h5dump --header --properties --dataset "$2" "$1" | awk '/OFFSET/ { print $2 }')"
}

copy_input() {
    rm -rf staged
    cp -r mixed staged
}

a_finished_job_says_so() {
    with_results
    local before
    before=$(snapshot out.h5*)
    expect 0 on 2x1 run mixed.ini
    said "this job is finished"
    copy_input
    expect 0 on 1x1 run mixed.ini --set input.files=staged --set checkpoint.interval=1s
    said "this job is finished"
    [[ $(snapshot out.h5*) == "$before" ]] || fail "the results were touched"
}

free_settings_may_differ() {
    with_checkpoints
    mv out.h5.ckpt elsewhere
    echo "mine" >elsewhere/notes.txt
    resumes --set checkpoint.directory=elsewhere --set checkpoint.interval=0 --set linear.grid=1x1
    [[ $(ls elsewhere) == notes.txt ]] || fail "not the checkpoints alone were removed"
}

raised_rounds_continue_the_trees() {
    expect 0 on 1x1 run mixed.ini --set trees.rounds=7 --set output.file=seven.h5
    with_results
    expect 0 on 2x1 run mixed.ini --set trees.rounds=7
    said "adding rounds"
    ! grep "reading for" err.txt || fail "a finished pass was repeated"
    same_results seven.h5 out.h5

    with_results
    expect 75 on 3x1 run mixed.ini --set trees.rounds=6 --time-limit 0.001s
    cmp mixed.h5 out.h5 || fail "the old results are gone"
    expect 0 on 1x1 run mixed.ini --set trees.rounds=7
    said "round 5"
    same_results seven.h5 out.h5
    is_refused "rounds was '7' and is now '4'"

    with_checkpoints
    expect 0 on 1x1 run mixed.ini --set trees.rounds=7
    said "resuming from"
    same_results seven.h5 out.h5
}

another_job_is_refused() {
    local state
    for state in with_results with_checkpoints; do
        "$state"
        is_refused "[trees] max_depth was '4' and is now '5'" --set trees.max_depth=5
        said "--fresh"
        is_refused "[trees] l2" --set trees.l2=2 --set trees.rounds=9
        is_refused "[job] stages" --set job.stages=stats
        is_refused "[validation] seed" --set validation.seed=1
        is_refused "[input] exclude" --set input.exclude=large
    done
}

changed_input_is_named() {
    local state column
    for state in with_results with_checkpoints; do
        "$state"
        for column in x colour w y; do
            copy_input
            change_cell staged/part-00001.h5 "$column"
            is_refused "the rows of staged/part-00001.h5 have changed" --set input.files=staged
        done
        is_refused "ten/part-00000.h5 is new" --set "input.files=mixed, ten"
        copy_input
        cp staged/part-00000.h5 staged/part-00003.h5
        is_refused "staged/part-00003.h5 is new" --set input.files=staged
        is_refused "ten/part-00000.h5 had 12000 rows and now has 10" \
            --set "input.files=mixed/part-0000[01].h5, ten"
    done
}

input_changed_in_place_is_named() {
    forget
    copy_input
    stop_after 5 --set input.files=staged
    change_cell staged/part-00000.h5 gappy
    is_refused "the rows of staged/part-00000.h5 have changed" --set input.files=staged
    change_cell staged/part-00000.h5 gappy

    mv staged/part-00000.h5 spare.h5
    mv staged/part-00001.h5 staged/part-00000.h5
    mv spare.h5 staged/part-00001.h5
    is_refused "the rows of staged/part-00000.h5 have changed" --set input.files=staged
    is_refused "have changed" --set "input.files=mixed/part-00001.h5, mixed/part-0000[02].h5"
    resumes
}

moved_or_copied_input_resumes() {
    with_checkpoints
    copy_input
    resumes --set input.files=staged

    forget
    stop_after 4 --set input.files=staged
    mv staged moved
    resumes --set input.files=moved
}

# The check is in no checkpoint, so a job that was requeued would never get beyond it.
no_time_to_check_copied_input_is_no_progress() {
    with_checkpoints
    copy_input
    expect 1 on 1x1 run mixed.ini --set input.files=staged --time-limit 0.001s
    said "cannot advance"
    expect 75 on 1x1 "${on_input[@]}" "FAULT_PATHS=$scratch/staged/*" FAULT=TERM FAULT_AT=1 \
        run mixed.ini --set input.files=staged
    resumes --set input.files=staged
}

fresh_keeps_the_old_results_until_the_new_are_whole() {
    expect 0 on 1x1 run mixed.ini --set trees.max_depth=2 --set output.file=old.h5
    forget
    cp old.h5 out.h5
    stop_after 1 --fresh
    stop_after 4
    cmp old.h5 out.h5 || fail "the old results are gone"
    expect 0 on 1x1 run mixed.ini --set trees.max_depth=2
    said "this job is finished"
    resumes

    # Neither the same job's results nor another job's checkpoints may win over a fresh start.
    stop_after 1 --fresh
    resumes
    forget
    stop_after 3 --set trees.max_depth=2
    stop_after 1 --fresh
    resumes
}

a_damaged_checkpoint_gives_way_to_the_one_before() {
    local size damage
    with_checkpoints
    ((${#checkpoints[@]} == 2)) || fail "not two checkpoints: ${checkpoints[*]}"
    size=$(stat --format=%s "${checkpoints[1]}")
    for damage in "truncate -s 0" "truncate -s $((size / 2))" "truncate -s -1" \
        0 $((size / 2)) $((size - 2)); do
        with_checkpoints
        case $damage in
        truncate*) $damage "${checkpoints[1]}" ;;
        *) flip_bit "${checkpoints[1]}" "$damage" ;;
        esac
        resumes
        said "${checkpoints[1]} is damaged"
        said "resuming from ${checkpoints[0]}"
    done
}

a_damaged_checkpoint_does_not_displace_a_sound_one() {
    with_checkpoints
    truncate -s -1 "${checkpoints[1]}"
    stop_after 1
    [[ -e ${checkpoints[0]} && ! -e ${checkpoints[1]} ]] || fail "kept: $(ls out.h5.ckpt)"
}

no_usable_checkpoint_asks_for_fresh() {
    with_checkpoints
    flip_bit "${checkpoints[0]}" 1000
    truncate -s 1000 "${checkpoints[1]}"
    is_refused "no checkpoint in out.h5.ckpt is usable; start over with --fresh"
    expect 0 on 2x1 run mixed.ini --fresh
    same_results mixed.h5 out.h5
    left_nothing_else
}

# Reading the start of /proc/self/mem is an I/O error.
a_read_error_is_no_reason_to_start_over() {
    with_checkpoints
    ln -sf /proc/self/mem "${checkpoints[0]}"
    ln -sf /proc/self/mem "${checkpoints[1]}"
    expect 1 on 2x1 run mixed.ini
    said "shardfit: cannot read ${checkpoints[1]}: Input/output error"
    ! grep -e --fresh err.txt || fail "it asks to throw the work away"
}

an_input_is_no_output() {
    copy_input
    local before output
    ln -s staged/part-00001.h5 link.h5
    before=$(snapshot staged)
    for output in staged/part-00001.h5 ./staged/../staged/part-00001.h5 link.h5; do
        refused "is one of the inputs" on 2x1 run mixed.ini --fresh --set input.files=staged \
            --set "output.file=$output"
        refused "is one of the inputs" on 2x1 predict mixed.h5 staged -o "$output"
    done
    [[ $(snapshot staged) == "$before" ]] || fail "the input was touched"
}

results_among_the_inputs_are_not_read() {
    copy_input
    local job=(run mixed.ini --set "input.files=staged/*.h5" --set output.file=staged/out.h5)
    expect 75 on 1x1 "${job[@]}" --time-limit 0.001s
    expect 0 on 1x1 "${job[@]}"
    expect 0 on 1x1 "${job[@]}"
    said "this job is finished"
    same_results mixed.h5 staged/out.h5
}

read_only_input_without_flock_is_read() {
    forget
    copy_input
    chmod -R a-w staged
    unprivileged expect 0 on 2x1 "${faults[@]}" FAULT_NO_FLOCK=1 run mixed.ini --set input.files=staged
    unprivileged expect 0 on 2x1 "${faults[@]}" FAULT_NO_FLOCK=1 predict out.h5 staged -o scores.h5
    chmod -R u+w staged
    same_results mixed.h5 out.h5
    left_nothing_else
}

mixed_job 36000 3
head -n 11 mixed.csv >ten.csv
expect 0 "$SHARDFIT" import ten.csv -o ten --like mixed/part-00000.h5
expect 0 on 1x1 run mixed.ini --set output.file=mixed.h5
stop_after 8
mv out.h5.ckpt stopped.ckpt

check_all a_finished_job_says_so free_settings_may_differ raised_rounds_continue_the_trees \
    another_job_is_refused changed_input_is_named input_changed_in_place_is_named \
    moved_or_copied_input_resumes no_time_to_check_copied_input_is_no_progress \
    fresh_keeps_the_old_results_until_the_new_are_whole \
    a_damaged_checkpoint_gives_way_to_the_one_before \
    a_damaged_checkpoint_does_not_displace_a_sound_one no_usable_checkpoint_asks_for_fresh \
    a_read_error_is_no_reason_to_start_over an_input_is_no_output \
    results_among_the_inputs_are_not_read read_only_input_without_flock_is_read
