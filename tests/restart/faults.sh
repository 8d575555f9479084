#!/bin/bash
# Fails the first system call on a job's files, then the second, and so on until none is left.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

patience=30
trace=$scratch/trace.txt
declare -A causes=([EIO]="Input/output error" [ENOSPC]="No space left on device")

# sweep LAYOUT FAULT PREPARE JUDGE VARIABLES_AND_ARGUMENTS...: sets `status`, `fault` and `path` (of
# the file that was hit) for JUDGE. The run that meets no fault must give the results in `wanted`.
# Reads are many and alike, so a `stride` takes only some of them.
sweep() {
    local layout=$1 fault=$2 prepare=$3 judge=$4 rank at status path hits=()
    for ((rank = 0; rank < ${layout%x*}; rank++)); do
        for ((at = 1; ; at += ${stride:-1})); do
            "$prepare"
            : >"$trace"
            status=0
            on "$layout" "FAULT=$fault" "FAULT_RANK=$rank" "FAULT_AT=$at" "FAULT_TRACE=$trace" \
                "${@:5}" >out.txt 2>err.txt || status=$?
            path=$(awk -F'\t' '$2 == "fault" { print $3; exit }' "$trace")
            [[ $path ]] || break
            situation="$fault at call $at of rank $rank, on $path" "$judge"
        done
        ((status == 0)) || fail "status $status without a fault:"$'\n'"$(cat err.txt)"
        same_results "$wanted" out.h5
        hits+=($(((at - 1) / ${stride:-1})))
    done
    ((hits[0] > 0)) || fail "no call was hit"
    echo "    $fault on $layout: ${hits[*]} calls"
}

ended_clearly() {
    local wanted_status=1
    [[ $fault == KILL ]] && wanted_status=137
    ((status == wanted_status)) || fail "status $status:"$'\n'"$(cat err.txt)"
    [[ $fault == KILL ]] && return
    [[ $(grep -vc '^\[[0-9 :-]*\] ' err.txt) == 1 ]] || fail "not one message:"$'\n'"$(cat err.txt)"
    grep '^shardfit: ' err.txt >message.txt || fail "no message:"$'\n'"$(cat err.txt)"
    said "${causes[$fault]}" message.txt
}

with_old_output() {
    forget
    cp "$old" out.h5
}

was_published() {
    awk -F'\t' -v name="$1" '$2 == "fault" { exit }
        last ~ name { found = 1 } { last = $2 == "rename" ? $4 : "" } END { exit !found }' "$trace"
}

output_is_old_or_whole() {
    cmp -s "$old" out.h5 || same_results "$wanted" out.h5
}

# Until its first checkpoint, a fresh start has left no trace and needs its flag again.
run_recovers() {
    ended_clearly
    output_is_old_or_whole
    if was_published checkpoint- || has_checkpoint out.h5; then
        expect 0 on 1x2 run mixed.ini
        said "resuming from"
        ! grep damaged err.txt || fail "a checkpoint was published before it was whole"
    else
        expect 0 on 1x2 run mixed.ini --fresh
    fi
    same_results "$wanted" out.h5
    left_nothing_else
}

predict_recovers() {
    ended_clearly
    output_is_old_or_whole
    local resumes=false
    compgen -G 'out.h5.ckpt/predict/checkpoint-*.h5' >/dev/null && resumes=true
    $resumes || [[ $fault == KILL ]] || left_nothing_else
    cmp -s "$old" out.h5 || resumes=false
    expect 0 on 1x2 "${predict[@]}"
    ! $resumes || said "resuming from out.h5.ckpt/predict/"
    same_results "$wanted" out.h5
    left_nothing_else
}

# HDF5 tries some reads again by itself, and then the answer must be right.
read_fault_is_named() {
    ((status == 0)) && same_results "$wanted" out.h5 && return
    ended_clearly
    said "${path#"$scratch/"}" message.txt
    cmp "$old" out.h5 || fail "the old output was changed"
}

run_read_recovers() {
    read_fault_is_named
    ((status == 0)) || ! has_checkpoint out.h5 && return
    expect 0 on 1x2 run mixed.ini
    same_results "$wanted" out.h5
}

# trace_is_durable FEWEST_RENAMES: each rank syncs what it wrote before the rename, and the folder
# is synced before anything else happens, the removal of an older checkpoint above all.
trace_is_durable() {
    awk -F'\t' -v wanted="$1" '
        function complain(text) { print "line " NR ": " text; wrong = 1 }
        folder && !($2 == "sync" && $3 == folder) { complain("the folder was not synced") }
        { folder = "" }
        $2 == "write" { unsynced[$3, $1] = written[$3] = 1 }
        $2 == "sync" { delete unsynced[$3, $1] }
        $2 == "rename" {
            if (!written[$3]) complain("no write was seen")
            for (key in unsynced) complain("not synced: " key)
            folder = $4
            sub("/[^/]*$", "", folder)
            renames++
        }
        END { exit wrong || folder || renames < wanted }' "$trace" ||
        fail "not $1 durable renames:"$'\n'"$(cat -n "$trace")"
}

data_is_synced_before_it_is_published() {
    local layout
    forget
    : >"$trace"
    expect 0 on 2x1 "FAULT_TRACE=$trace" "${on_output[@]}" run mixed.ini --set trees.rounds=4
    trace_is_durable 6
    for layout in 1x1 2x1 3x1; do
        forget
        : >"$trace"
        expect 0 on "$layout" "FAULT_TRACE=$trace" "${on_output[@]}" "${predict[@]}"
        trace_is_durable 1
    done
    : >"$trace"
    expect 0 on 1x1 "FAULT_TRACE=$trace" "${on_output[@]}" "${predict[@]}" --checkpoint-interval 0
    trace_is_durable 2
}

run_survives_every_write() {
    local old=old.h5 wanted=results.h5 fault
    for fault in EIO ENOSPC KILL; do
        sweep 2x1 "$fault" with_old_output run_recovers "${on_output[@]}" run mixed.ini --fresh
    done
}

left_no_draft() {
    ended_clearly
    [[ -z $(find . -name '*.partial') ]] || fail "a draft was left"
    [[ ! -e out.h5 ]] || same_results "$wanted" out.h5
}

# Its matrix is spread over the ranks, and reaches the file in many collective steps.
a_wide_model_survives_a_failed_write() {
    local wanted=wide.h5 stride=3 job=(run wide.ini --set job.stages=linear --set linear.grid=2x1)
    expect 0 "$SHARDFIT" generate -o wide --rows 1202 --columns 1102 --type float32
    write_job wide
    expect 0 on 2x1 "${job[@]}" --set output.file=wide.h5
    sweep 2x1 EIO forget left_no_draft "${on_output[@]}" "${job[@]}"
}

predict_survives_every_write() {
    local old=old-scores.h5 wanted=scores.h5 fault
    for fault in EIO ENOSPC KILL; do
        sweep 2x1 "$fault" with_old_output predict_recovers "${on_output[@]}" "${predict[@]}"
    done
    for fault in EIO KILL; do
        sweep 1x1 "$fault" with_old_output predict_recovers "${on_output[@]}" "${predict[@]}" \
            --checkpoint-interval 0
    done
}

# An update has its checkpoints in a folder of their own, and no flag to start with.
update_recovers() {
    local resumes=false
    ended_clearly
    output_is_old_or_whole
    cmp -s "$old" out.h5 && compgen -G 'out.h5.ckpt/update/checkpoint-*.h5' >/dev/null && resumes=true
    expect 0 on 1x1 "${update[@]}"
    ! $resumes || said "resuming from out.h5.ckpt/update/"
    same_results "$wanted" out.h5
    left_nothing_else
}

# The output is one of its parts, and once it is replaced, the other's rows would count twice.
merge_recovers() {
    ended_clearly
    output_is_old_or_whole
    [[ $fault == KILL ]] || left_nothing_else
    cmp -s "$old" out.h5 || return 0
    expect 0 on 1x1 "${merge[@]}"
    same_results "$wanted" out.h5
    left_nothing_else
}

update_and_merge_survive_every_write() {
    local old=first.h5 wanted=both.h5 fault sums=(mixed.ini --set job.stages=linear)
    local update=(update "${sums[@]}" --set "input.files=mixed,later")
    local merge=(merge out.h5 second.h5 -o out.h5)
    head -n 200 mixed.csv | expect 0 "$SHARDFIT" import - -o later --like mixed/part-00000.h5
    expect 0 on 1x1 run "${sums[@]}" --set output.file=first.h5
    expect 0 on 1x1 run "${sums[@]}" --set output.file=second.h5 --set input.files=later
    expect 0 on 1x1 merge first.h5 second.h5 -o both.h5
    for fault in EIO KILL; do
        [[ $fault == KILL ]] && local stride=3
        sweep 1x1 "$fault" with_old_output update_recovers "${on_output[@]}" "${update[@]}"
        sweep 1x1 "$fault" with_old_output merge_recovers "${on_output[@]}" "${merge[@]}"
    done
}

run_survives_every_read() {
    local old=old.h5 wanted=results.h5 stride=5
    sweep 2x1 EIO with_old_output run_read_recovers "${on_input[@]}" run mixed.ini --fresh
}

predict_survives_every_read() {
    local old=old-scores.h5 wanted=scores.h5 stride=7
    sweep 2x1 EIO with_old_output read_fault_is_named "${on_input[@]}" "${predict[@]}"
}

with_old_results() {
    forget
    cp results.h5 out.h5
}

results_are_not_blamed() {
    ((status == 0)) && same_results "$wanted" out.h5 && return
    ended_clearly
    cmp results.h5 out.h5 || fail "the results were changed"
}

unreadable_results_are_not_called_foreign() {
    local wanted=results.h5 stride=11
    sweep 1x1 EIO with_old_results results_are_not_blamed "${faults[@]}" FAULT_CALLS=read \
        "FAULT_PATHS=$scratch/out.h5" run mixed.ini
}

# Two blocks, so that each rank has one.
mixed_rows 16500 | cut -d, -f1,5,7 >mixed.csv
expect 0 "$SHARDFIT" import mixed.csv -o mixed
write_job mixed '[checkpoint]' 'interval = 0'
sed -i 's/^stages.*/stages = stats, trees/; s/^rounds.*/rounds = 1/' mixed.ini
# Thrice, so that each rank has whole pages to write.
predict=(predict results.h5 mixed mixed mixed -o out.h5)

expect 0 on 1x1 run mixed.ini --set output.file=results.h5
expect 0 on 1x1 run mixed.ini --set output.file=old.h5 --set trees.max_depth=1
expect 0 on 1x1 predict results.h5 mixed mixed mixed -o scores.h5
expect 0 on 1x1 predict old.h5 mixed -o old-scores.h5

check_all data_is_synced_before_it_is_published run_survives_every_write \
    a_wide_model_survives_a_failed_write predict_survives_every_write \
    update_and_merge_survive_every_write run_survives_every_read predict_survives_every_read \
    unreadable_results_are_not_called_foreign
