#!/bin/bash
# Where the threads of a real job run, on two cores of this machine. unit_placement.c has the
# large machines.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

# places RANKSxTHREADS [NAME=VALUE...]: sets `found` to the CPUs of each rank's first thread, and
# `pinned` to those that have a thread to themselves. With no THREADS, the job chooses.
places() {
    local rank
    forget
    start "$@" run mixed.ini --set trees.rounds=100000
    eventually grep -q "loading for trees" log.txt
    found=$(for rank in "${ranks[@]}"; do cpus_in "/proc/$rank/status"; done | sort -n | xargs)
    pinned=$(for rank in "${ranks[@]}"; do cpus_in "/proc/$rank"/task/*/status; done |
        sed '/[-,]/d' | sort -nu | xargs)
    kill -KILL "${ranks[@]}" || true
    finish 2>/dev/null || true
    grep -m 1 '^\[' log.txt >layout.txt
}

cpus_in() {
    awk '$1 == "Cpus_allowed_list:" { print $2 }' "$@"
}

is() {
    [[ $1 == "$2" ]] || fail "on CPUs '$1', not '$2':"$'\n'"$(cat log.txt)"
}

ranks_take_a_core_each() {
    places 2x
    is "$found" "$one $other"
    said "2 ranks on 1 host; rank 0 has 1 pinned thread on CPUs " layout.txt
}

threads_take_a_core_each() {
    places 1x
    is "$pinned" "$one $other"
    said "1 rank on 1 host; rank 0 has 2 pinned threads on CPUs $both," layout.txt
}

a_binding_is_respected() {
    local restriction=(taskset --cpu-list "$other")
    places 1x
    is "$found" "$other"
    said "1 pinned thread on CPUs $other," layout.txt
}

the_settings_of_openmp_are_respected() {
    places 1x2 "OMP_PLACES={$other},{$one}" OMP_PROC_BIND=close
    is "$found" "$other"
    places 1x2 OMP_PROC_BIND=false
    is "$pinned" ""
    places 1x OMP_THREAD_LIMIT=1
    said "has 1 unpinned thread" layout.txt
}

a_small_job_leaves_room_for_another() {
    places 1x1
    is "$found" "$both"
    places 1x SLURM_CPUS_PER_TASK=1
    is "$found" "$both"
    said "has 1 unpinned thread" layout.txt
}

oversubscription_is_reported() {
    places 3x2
    is "$pinned" ""
    said "more threads than CPUs" log.txt
    places 2x1
    ! grep "more threads than CPUs" log.txt || fail "a false warning"
}

# The first CPU of each core that this process may use.
mapfile -t cores < <(lscpu --parse=CPU,CORE | awk -F, '!/^#/ && !seen[$2]++ { print $1 }' |
    while read -r cpu; do taskset --cpu-list "$cpu" echo "$cpu" 2>/dev/null || true; done)
((${#cores[@]} >= 2)) || skip "this machine has one core"
one=${cores[0]} other=${cores[1]}
taskset --pid --cpu-list "$one,$other" $$ >/dev/null
both=$(cpus_in /proc/$$/status)
unset "${!SLURM_@}" OMP_PLACES OMP_PROC_BIND OMP_THREAD_LIMIT

mixed_job 36000 1
check_all ranks_take_a_core_each threads_take_a_core_each a_binding_is_respected \
    the_settings_of_openmp_are_respected a_small_job_leaves_room_for_another \
    oversubscription_is_reported
