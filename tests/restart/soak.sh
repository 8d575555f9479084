#!/bin/bash
# A short run of tools/soak.
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"

soak=("$SHARDFIT_SOURCE/tools/soak" --build "$SHARDFIT_BUILD")

expect 0 "${soak[@]}" --help
said "--seed S" out.txt
expect 2 "${soak[@]}" --kills many

expect 0 "${soak[@]}" --kills 15 --seed 7
cat out.txt
said "15 kills; no hang; the same bits" out.txt
grep -qE '^ +[0-9]+ ' out.txt || fail "no attempt resumed"
