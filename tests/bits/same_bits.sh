#!/bin/bash
# The same rows in the same order give the same bits.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

# reference NAME: runs NAME.ini on one thread, into NAME.h5.
reference() {
    expect 0 on 1x1 run "$1.ini" --set "output.file=$1.h5"
}

# matches NAME LAYOUT [run options]
matches() {
    forget
    expect 0 on "$2" run "$1.ini" "${@:3}"
    said ": ${2%x*} rank"
    grep -q "rank 0 has ${2#*x} " err.txt || fail "not $2:"$'\n'"$(cat err.txt)"
    same_results "$1.h5" out.h5
}

# matches_after_a_kill NAME: the kill comes while the second checkpoint is synced.
matches_after_a_kill() {
    forget
    expect 137 on 2x1 "${faults[@]}" "FAULT_PATHS=*/.checkpoint-00000002.h5.*.partial" \
        FAULT=KILL FAULT_AT=2 run "$1.ini" --set checkpoint.interval=0
    [[ ! -e out.h5 ]] || fail "a killed job left results"
    expect 0 on 3x2 run "$1.ini"
    said "resuming from out.h5.ckpt/checkpoint-00000001.h5"
    same_results "$1.h5" out.h5
}

# small_file FILE "PATH CLASS BITS VALUES"...
small_file() {
    local dataset words arguments=()
    for dataset in "${@:2}"; do
        read -ra words <<<"$dataset"
        local stem=dataset-${#arguments[@]}
        echo "${words[*]:3}" >"$stem.txt"
        printf '%s\n' "PATH ${words[0]}" "INPUT-CLASS TEXT${words[1]}" "INPUT-SIZE 64" "RANK 1" \
            "DIMENSION-SIZES $((${#words[@]} - 3))" "OUTPUT-CLASS ${words[1]}" \
            "OUTPUT-SIZE ${words[2]}" >"$stem.cfg"
        arguments+=("$stem.txt" -c "$stem.cfg")
    done
    rm -f "$1"
    h5import "${arguments[@]}" -o "$1"
}

# tells_apart DATASET DATASET
tells_apart() {
    small_file a.h5 "same FP 64 1" "$1"
    small_file b.h5 "same FP 64 1" "$2"
    ! (same_results a.h5 b.h5) 2>/dev/null || fail "'$1' passes for '$2'"
}

the_comparison_can_fail() {
    small_file a.h5 "v FP 64 1 nan inf" "empty FP 64" "run/seconds FP 64 1"
    small_file b.h5 "v FP 64 1 nan inf" "empty FP 64" "run/seconds FP 64 2 3"
    same_results a.h5 b.h5
    ! (same_results a.h5 absent.h5) 2>/dev/null || fail "a file that is not there passes"
    tells_apart "v FP 64 1" "v FP 64 1.0000000000000002"
    tells_apart "v FP 64 1e-300" "v FP 64 2e-300"
    tells_apart "v FP 64 0" "v FP 64 -0"
    tells_apart "v FP 64 1 nan" "v FP 64 1 2"
    tells_apart "v FP 64 1" "v FP 64 1 1"
    tells_apart "v FP 64" "v FP 64 1"
    tells_apart "v FP 64 1" "v FP 32 1"
    tells_apart "v FP 64 1" "v IN 64 1"
    tells_apart "v FP 64 1" "w FP 64 1"
    tells_apart "v FP 64 1" "v/inner FP 64 1"
    tells_apart "running FP 64 1" "running FP 64 2"
    small_file a.h5 "run/seconds FP 64 1"
    ! (same_results a.h5 a.h5) 2>/dev/null || fail "a file without results passes"
}

mixed_table_on_any_layout() {
    expect 0 "$SHARDFIT" import mixed.csv -o mixed-7 --partitions 7
    local layout
    for layout in 1x2 2x1 3x2 5x1; do matches mixed "$layout"; done
    said "taking a second"
    for layout in 1x1 2x2 3x1 5x2; do matches mixed "$layout" --set input.files=mixed-7; done
    matches_after_a_kill mixed
}

wide_table_on_any_layout() {
    expect 0 "$SHARDFIT" generate -o wide-5 "${wide[@]}" --partitions 5
    local layout
    for layout in 1x2 3x1; do matches wide "$layout"; done
    for layout in 2x2 5x1; do matches wide "$layout" --set input.files=wide-5; done
    matches_after_a_kill wide
}

any_kernel_set() {
    local set name
    for set in portable avx2 avx512; do
        [[ $set == portable ]] || grep -qw "${set/512/512vl}" /proc/cpuinfo || continue
        for name in mixed wide sorted; do
            forget
            expect 0 on 1x2 "SHARDFIT_KERNELS=$set" run "$name.ini"
            said "$set kernels"
            same_results "$name.h5" out.h5 --exclude-path /linear
        done
    done
}

rows_sorted_by_label() {
    matches sorted 2x1
    matches sorted 5x1
}

partitions_of_0_and_10_rows() {
    head -n 11 mixed.csv >ten.csv
    expect 0 "$SHARDFIT" import ten.csv -o ten --like mixed/part-00000.h5
    expect 0 "$SHARDFIT" import ten.csv -o crumbs --like mixed/part-00000.h5 --partitions 12
    local empty
    mapfile -t empty < <(for part in crumbs/*; do h5ls "$part/y" | grep -q '{0' && echo "$part"; done)
    ((${#empty[@]} == 2)) || fail "no partitions are empty"
    write_job ten 'weight = w'
    reference ten
    matches ten 3x1 --set "input.files=${empty[0]}, ten, ${empty[1]}"
    matches ten 2x2 --set input.files=crumbs

    sed 2,11d mixed.csv >rest.csv
    expect 0 "$SHARDFIT" import rest.csv -o rest --like mixed/part-00000.h5
    matches mixed 3x1 --set "input.files=${empty[0]}, ten, ${empty[1]}, rest"
}

two_rows_on_three_ranks() {
    expect 0 "$SHARDFIT" generate -o pair --rows 2 --columns 3 --partitions 2
    write_job pair
    reference pair
    matches pair 3x1
    matches pair 3x2
}

mixed_job 100000 2
reference mixed

wide=(--rows 30000 --columns 300 --type float32 --model nonlinear)
expect 0 "$SHARDFIT" generate -o wide "${wide[@]}" --partitions 2
write_job wide
reference wide

{
    echo x,gappy,colour,y
    awk -F, -v OFS=, 'NR > 1 && $7 != "" { print $1, $3, $5, ($7 > 3 ? "true" : "false") }' mixed.csv |
        sort --stable -t, -k4
} >sorted.csv
expect 0 "$SHARDFIT" import sorted.csv -o sorted --partitions 3
write_job sorted
reference sorted

check_all the_comparison_can_fail mixed_table_on_any_layout wide_table_on_any_layout \
    any_kernel_set rows_sorted_by_label partitions_of_0_and_10_rows two_rows_on_three_ranks
