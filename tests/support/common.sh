# shellcheck shell=bash
# Sourced by every test script. Moves to a scratch folder that is removed at exit.
# CTest sets SHARDFIT, SHARDFIT_SOURCE, SHARDFIT_BUILD and MPIEXEC.
set -euo pipefail

test_data=${SHARDFIT_TEST_DATA:-$SHARDFIT_SOURCE/../shared/data}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "SKIPPED: $*"
    exit 77
}

need_test_data() {
    [[ -d $test_data ]] || skip "no public test data in $test_data; set SHARDFIT_TEST_DATA"
}

# expect STATUS COMMAND...: runs it, with its output in out.txt and err.txt.
expect() {
    local wanted=$1 status=0
    shift
    "$@" >out.txt 2>err.txt || status=$?
    [[ $status == "$wanted" ]] || fail "status $status, not $wanted, from: $*"$'\n'"$(cat err.txt)"
}

# said TEXT [FILE]: the last command's standard error, or FILE, holds TEXT.
said() {
    grep -qF -- "$1" "${2:-err.txt}" || fail "'$1' is not in:"$'\n'"$(cat "${2:-err.txt}")"
}

# refused TEXT COMMAND...: status 2 and exactly one error message, which holds TEXT.
refused() {
    local text=$1
    shift
    expect 2 "$@"
    [[ $(grep -c '^shardfit: ' err.txt) == 1 ]] || fail "not one message:"$'\n'"$(cat err.txt)"
    grep '^shardfit: ' err.txt >message.txt
    said "$text" message.txt
}

# same_results A.h5 B.h5 [h5diff options]: the same bits outside /run.
same_results() {
    # h5diff exits 0 when objects differ in shape or type, but never does so in silence.
    if ! h5diff --exclude-path /run "${@:3}" "$1" "$2" >diff.txt 2>&1 || [[ -s diff.txt ]]; then
        fail "$1 and $2 differ:"$'\n'"$(head -n 20 diff.txt)"
    fi
}
