#!/bin/bash
# With assertions, ranks at different collectives stop and name the calls, where they would hang.
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"

export OMP_NUM_THREADS=1
calls=(timeout 100 "$MPIEXEC" -n 3 "$SHARDFIT_BUILD/tests/out_of_order")

equal_calls_pass_and_count_once() {
    expect 0 "${calls[@]}" sum sum
    said "sum 3, collectives 1, bytes 8" out.txt
}

another_kind_is_named() {
    expect 70 "${calls[@]}" sum max
    said "rank 0 is at sf_team_sum of 8 bytes"
    said "rank 2 is at sf_team_max of 8 bytes"
}

another_size_is_named() {
    expect 70 "${calls[@]}" sum longer_sum
    said "rank 2 is at sf_team_sum of 16 bytes"
}

a_rank_that_leaves_early_is_named() {
    expect 70 "${calls[@]}" sum none
    said "rank 2 is at sf_team_stop"
}

another_line_is_named() {
    expect 70 "${calls[@]}" sum other_sum
    [[ $(grep -o 'out_of_order\.c:[0-9]*' err.txt | sort -u | wc -l) == 2 ]] ||
        fail "two lines are not named in: $(<err.txt)"
}

check_all equal_calls_pass_and_count_once another_kind_is_named another_size_is_named \
    a_rank_that_leaves_early_is_named
# Only the sanitizers can tell the line of a call.
if grep -q '^SHARDFIT_SANITIZE:BOOL=ON' "$SHARDFIT_BUILD/CMakeCache.txt"; then
    check_all another_line_is_named
fi
