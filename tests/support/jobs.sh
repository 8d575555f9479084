# shellcheck shell=bash
# Tables, jobs and layouts for the scripts that run whole jobs.
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"

# mixed_rows COUNT: a CSV table with text, missing cells, weights (some 0), and a column that
# depends on another. Its generator is exact in doubles, so every awk gives the same rows.
mixed_rows() {
    awk -v count="$1" 'function draw() { return (seed = seed * 16807 % 2147483647) / 2147483647 }
    BEGIN {
        seed = 12345
        split("red green blue amber violet grey teal", colours)
        print "x,shifted,gappy,large,colour,w,y"
        for (row = 0; row < count; row++) {
            x = int(8192 * draw()) / 1024 - 4
            gappy = draw()
            large = draw()
            # The last colour appears only in the last rows, so most ranks never see it.
            colour = 1 + int(draw() * (row < 0.9 * count ? 6 : 7))
            y = 2 * x + 3 * gappy * gappy + large + colour % 3 + draw()
            printf "%.10f,%.10f,%s,%.6f,%s,%.2f,%s\n", x, x + 2,
                (draw() < 0.05 ? "" : sprintf("%.8f", gappy)), 1e6 + large,
                (draw() < 0.02 ? "" : colours[colour]), (draw() < 0.03 ? 0 : 0.1 + 3 * draw()),
                (draw() < 0.01 ? "" : sprintf("%.8f", y))
        }
    }'
}

# write_job NAME [LINE...]: NAME.ini runs all stages on the folder NAME, into out.h5.
# The lines follow those of [input].
write_job() {
    printf '%s\n' '[job]' 'stages = stats, quantiles, linear, trees' '[output]' 'file = out.h5' \
        '[trees]' 'rounds = 4' 'max_depth = 4' '[input]' "files = $1" 'target = y' "${@:2}" >"$1.ini"
}

# mixed_job ROWS PARTITIONS: mixed.csv, the folder mixed, and mixed.ini, which takes the linear
# stage through all its passes.
mixed_job() {
    mixed_rows "$1" >mixed.csv
    expect 0 "$SHARDFIT" import mixed.csv -o mixed --partitions "$2"
    write_job mixed 'weight = w' '[validation]' 'fraction = 0.2' '[linear]' 'incomplete = mean'
}

# launch RANKSxTHREADS SCRIPT [NAME=VALUE...] ARGUMENTS...: sets `command_line`, by which each rank
# is a shell SCRIPT that has shardfit's command as its arguments. The variables are shardfit's alone.
launch() {
    local count=${1%x*}
    command_line=(sh -c "$2" rank "${restriction[@]}" env --unset=OMP_NUM_THREADS)
    [[ $1 == *x ]] || command_line+=("OMP_NUM_THREADS=${1#*x}")
    ((count == 1)) || command_line=("$MPIEXEC" -n "$count" "${command_line[@]}")
    shift 2
    while [[ ${1:-} == [A-Z]*=* ]]; do command_line+=("$1") && shift; done
    command_line+=("$SHARDFIT" "$@")
}

# on RANKSxTHREADS [NAME=VALUE...] ARGUMENTS...: runs shardfit, and returns the status that all its
# ranks had, which the launcher's own does not show; 137 if one was killed; 124 for a hang.
on() {
    # shellcheck disable=SC2016 # for the rank's shell
    launch "$1" '"$@"; echo $? >>statuses.txt' "${@:2}"
    : >statuses.txt
    timeout --signal=KILL "${patience:-100}" "${command_line[@]}" </dev/null ||
        (($? != 137)) || return 124
    local statuses
    mapfile -t statuses <statuses.txt
    [[ ${statuses[*]} == *137* ]] && return 137
    [[ ${#statuses[@]} == "${1%x*}" && $(sort -u statuses.txt) == "${statuses[0]}" ]] &&
        return "${statuses[0]}"
    echo "the ranks ended with: ${statuses[*]}" >&2
    return 99
}

# start RANKSxTHREADS [NAME=VALUE...] ARGUMENTS...: the same in the background, with its output in
# log.txt. Sets `launcher` and `ranks` to process ids.
start() {
    # shellcheck disable=SC2016 # for the rank's shell
    launch "$1" 'echo $$ >>pids.txt; exec "$@"' "${@:2}"
    : >pids.txt
    : >log.txt
    "${command_line[@]}" </dev/null &>>log.txt &
    launcher=$!
    eventually has_lines "${1%x*}" pids.txt
    mapfile -t ranks <pids.txt
}

# unprivileged COMMAND...: the ranks that it starts obey file permissions, even as root.
unprivileged() {
    local restriction=()
    ((EUID != 0)) || restriction=(setpriv "--bounding-set=-dac_override,-dac_read_search")
    "$@"
}

has_lines() {
    (($(wc -l <"$2") >= $1))
}

# An orphan can stay a zombie.
has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# finish: waits for what `start` began, and returns the launcher's status.
finish() {
    local process last=$launcher
    for process in "${ranks[@]}" "$launcher"; do eventually has_ended "$process"; done
    launcher='' ranks=()
    wait "$last"
}

has_checkpoint() {
    compgen -G "$1.ckpt/checkpoint-*.h5" >/dev/null
}

# forget: removes all that a job has written.
forget() {
    rm -rf out.h5 out.h5.* .out.h5.*
}

# left_nothing_else: beside out.h5 there is no checkpoint folder, draft or lock.
left_nothing_else() {
    ! { compgen -G 'out.h5.*' || compgen -G '.out.h5.*'; } || fail "the job left these behind"
}

# snapshot PATH...: what would change if a file there were written, replaced, added or removed.
snapshot() {
    find "$@" -type f -printf '%p %i %s %T@\n' | sort
}

# Variables for `on` and `start`; see tests/faults/faults.c.
ln -s "$SHARDFIT_BUILD/tests/libfaults.so" . # LD_PRELOAD takes no path with a space
faults=("LD_PRELOAD=$scratch/libfaults.so" ASAN_OPTIONS=verify_asan_link_order=0)
# shellcheck disable=SC2034 # for the scripts
{
    on_output=("${faults[@]}" "FAULT_PATHS=$scratch?(/?(.)out.h5*)")
    on_input=("${faults[@]}" "FAULT_PATHS=$scratch/mixed/*" FAULT_CALLS=read)
}

launcher='' ranks=() restriction=()
trap '((${#ranks[@]} == 0)) || kill -KILL "${ranks[@]}" || true; rm -rf "$scratch"' EXIT
