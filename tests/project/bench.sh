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

# A baseline that does not know a job says so, and one that fails ends the run.
printf '#!/bin/sh\nexit 2\n' >refusing
printf '#!/bin/sh\nexit 1\n' >failing
chmod +x refusing failing
expect 0 "${bench[@]}" --keep --repeats 2 --baseline "$SHARDFIT" --baseline refusing linear
said "refuses the job" out.txt
grep -qE "^\| linear \| $SHARDFIT \| [0-9.]+ \| [0-9.]+ \| [0-9.]+× \|" out.txt ||
    fail "no speed in: $(cat out.txt)"
[[ $(echo ./8000-32-*/table/*.h5 | wc -w) == 4 ]] || fail "the table was not kept"
expect 1 "${bench[@]}" --keep --baseline failing linear
said "failing ended with status 1"
