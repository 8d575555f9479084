#!/bin/bash
# tools/bench times shardfit without peers, and says what it leaves out.
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"

bench=("$SHARDFIT_SOURCE/tools/bench" --shardfit "$SHARDFIT" --floor "$SHARDFIT_BUILD/floor"
    --work . --data absent --peers absent --kernels portable --repeats 1 --threads 1 --scale 0.001)

expect 0 "${bench[@]}" --against none linear letter
said "| letter | skipped: no public data" out.txt
said "| linear | 8,000 × 32 |" out.txt
said "FMA" out.txt
# The generated noise has a deviation of 1.
awk -F '|' '$2 == " shardfit, portable " { found = $4 > 0 && $7 > 1 && ($8 - 1) ^ 2 < 0.001 }
            END { exit !found }' out.txt || fail "no time, memory and RMSE in: $(cat out.txt)"

expect 2 "${bench[@]}" linear
said "there are no peers"
