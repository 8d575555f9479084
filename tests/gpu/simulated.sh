#!/bin/bash
# The GPU back end on Oclgrind's simulated card. PoCL runs the items of a group in turn, and so
# hides races; this does not.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

command -v oclgrind >/dev/null || skip "oclgrind is not installed"
export SHARDFIT_OPENCL_DEVICE=cpu ASAN_OPTIONS=verify_asan_link_order=0

# Inlining leaves hints for the optimiser that Oclgrind cannot run.
options=-fno-inline

# simulate OPTIONS: with those for the compiler. What Oclgrind finds is in found.txt.
simulate() {
    oclgrind --build-options "$1" --data-races --uniform-writes --max-errors 3 --log found.txt \
        "$SHARDFIT_BUILD/tests/gpu_unit_kernels" 'smallest*'
}

kernels_have_no_races_and_stay_in_bounds() {
    expect 0 simulate "$options"
    said "[  PASSED  ] 1 test"
    [[ ! -s found.txt ]] || fail "$(cat found.txt)"
}

races_would_be_seen() {
    simulate "$options -Dbarrier=mem_fence" &>/dev/null || true
    said "data race" found.txt
}

on_a_small_card() {
    oclgrind --build-options "$options" --global-mem-size "$1" "$SHARDFIT" run classes.ini \
        --set job.stages=trees --set trees.device=gpu --set trees.objective=softmax
}

# The classes are known only once the rows have been read.
too_little_memory_is_refused() {
    awk 'BEGIN { print "x,y"; for (row = 0; row < 2000; row++) print row "," row % 200 }' >classes.csv
    expect 0 "$SHARDFIT" import classes.csv -o classes
    write_job classes
    refused "on each rank's card, and Oclgrind Simulator has 1" on_a_small_card 1000000
    said "spread the job over more cards"
    ! grep -q "reading for" err.txt || fail "rows were read first"
    refused "on each rank's card, and Oclgrind Simulator has 4" on_a_small_card 4000000
    said "loading for trees"
}

check_all kernels_have_no_races_and_stay_in_bounds races_would_be_seen too_little_memory_is_refused
