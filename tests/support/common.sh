# shellcheck shell=bash
# Sourced by every test script. Moves to a scratch folder that is removed at exit.
# CTest sets SHARDFIT, SHARDFIT_SOURCE, SHARDFIT_BUILD and MPIEXEC.
set -euo pipefail

test_data=${SHARDFIT_TEST_DATA:-$SHARDFIT_SOURCE/../shared/data}
chosen=("$@")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# A test that loops can say where it is in `situation`.
fail() {
    echo "FAILED${situation:+ ($situation)}: $*" >&2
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

# eventually COMMAND...: waits, for a bounded time, until it succeeds.
eventually() {
    local deadline=$((SECONDS + 150))
    until "$@"; do
        ((SECONDS < deadline)) || fail "still not true: $*"
        sleep "${pause:-0.02}"
    done
}

# same_results A.h5 B.h5 [h5diff options]: the same bits outside /run.
same_results() {
    local datasets
    h5diff --verbose --exclude-path /run "${@:3}" "$1" "$2" >compared.txt 2>&1 ||
        fail "$1 and $2 differ:"$'\n'"$(h5diff --exclude-path /run "${@:3}" "$1" "$2" 2>&1 | head)"
    # h5diff exits 0 when datasets differ in shape or type, when one is empty, and when it has
    # compared nothing.
    mapfile -t datasets < <(sed -n 's/^dataset: <\(.*\)> and <.*/--dataset=\1/p' compared.txt)
    ((${#datasets[@]})) || fail "$1 and $2 have nothing to compare"
    diff <(h5dump --header "${datasets[@]}" "$1" | tail -n +2) \
        <(h5dump --header "${datasets[@]}" "$2" | tail -n +2) >diff.txt ||
        fail "$1 and $2 differ in shapes or types:"$'\n'"$(head -n 20 diff.txt)"
}

is_chosen() {
    [[ ${#chosen[@]} == 0 || " ${chosen[*]} " == *" $1 "* ]]
}

# check_all FUNCTION...: names and runs each, or only those that the script was given.
check_all() {
    local behaviour
    for behaviour; do
        is_chosen "$behaviour" || continue
        echo "[${SECONDS}s] $behaviour"
        "$behaviour"
    done
}
