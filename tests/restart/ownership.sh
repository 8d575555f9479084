#!/bin/bash
# Who may write an output, also where locks are local to a host, and what lies beside it.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

elsewhere=("${faults[@]}" FAULT_HOST=elsewhere)

is_suspended() {
    grep -qs '^State:.T' "/proc/$1/status"
}

# suspend_at PATHS ARGUMENTS...: starts a command, and suspends it at its first write there.
suspend_at() {
    start 1x1 "${faults[@]}" "FAULT_PATHS=$1" FAULT=STOP FAULT_AT=1 "${@:2}"
    eventually is_suspended "${ranks[0]}"
}

kill_it() {
    kill -KILL "${ranks[0]}"
    expect 137 finish
}

# a_live_job_owns_its_output [NAME=VALUE...]: the variables are the holder's.
a_live_job_owns_its_output() {
    forget
    start 1x1 "$@" run mixed.ini --set trees.rounds=100000
    eventually grep -q "reading for" log.txt
    refused "another running job is writing out.h5" on 2x1 run mixed.ini --fresh
    refused "another running job is writing out.h5" on 1x1 predict mixed.h5 mixed -o out.h5
    kill_it
    [[ -e .out.h5.lock ]] || fail "the killed job left no claim"
}

a_job_killed_on_this_host_does_not_delay_its_successor() {
    local locks
    for locks in REAL_LOCKS FAULT_NO_FLOCK; do
        a_live_job_owns_its_output "${faults[@]}" "$locks=1"
        expect 0 on 1x1 "${faults[@]}" "$locks=1" run mixed.ini
        ! grep waiting err.txt || fail "it waited"
        left_nothing_else
    done
}

a_live_job_on_another_host_owns_its_output() {
    a_live_job_owns_its_output "${elsewhere[@]}"
    start 1x1 run mixed.ini
    eventually grep -q "waiting up to" log.txt
    kill -TERM "${ranks[0]}"
    expect 75 finish
    said "stopped by SIGTERM while waiting" log.txt
}

# overtaken OUTPUT FIRST SECOND ARGUMENTS...: the command is suspended on another host, with FIRST
# as its last argument, until one with SECOND has taken over and finished.
overtaken() (
    local output=$1
    trap '((${#ranks[@]} == 0)) || kill -KILL "${ranks[@]}"' EXIT
    mkdir "overtaken-$4-${2##*[=/]}"
    cd "overtaken-$4-${2##*[=/]}"
    ln -s ../mixed ../mixed.ini ../mixed.h5 ../other.h5 .
    suspend_at '*.partial*' FAULT_HOST=elsewhere "${@:4}" "$2"
    touch -d '1 minute ago' ".$output.lock"
    expect 0 on 1x1 "${@:4}" "$3"
    said "is from another host; waiting up to 6 s"
    snapshot "$output" >published.txt
    cp -r "$output" published
    kill -CONT "${ranks[0]}"
    expect 2 finish
    said "another job has taken over $output" log.txt
    snapshot "$output" | cmp - published.txt || fail "$4: the overtaken job touched the output"
    diff -r published "$output" || fail "$4: the overtaken job changed the output"
    [[ -z $(find . -name '.?*' -o -name '*.ckpt') ]] || fail "$4 left: $(ls -A)"
)

# Each successor waits for some seconds, so they run beside the other tests.
suspended_jobs_are_overtaken() {
    overtaken out.h5 --set=job.stages=stats --set=job.stages=linear run mixed.ini &
    waiting=($!)
    overtaken out.h5 --set=checkpoint.interval=0 --set=job.stages=linear run mixed.ini &
    waiting+=($!)
    overtaken out.h5 --shap --keep=x predict mixed.h5 mixed -o out.h5 &
    waiting+=($!)
    overtaken out.json mixed.h5 other.h5 export -o out.json &
    waiting+=($!)
    overtaken out.html mixed.h5 other.h5 report -o out.html &
    waiting+=($!)
    overtaken out --rows=5 --rows=7 generate -o out --columns 1 &
    waiting+=($!)
}

overtaken_jobs_publish_nothing() {
    local process
    for process in "${waiting[@]}"; do wait "$process"; done
    expect 0 on 1x1 predict mixed.h5 mixed -o scores.h5 --keep x
    same_results scores.h5 overtaken-predict---shap/out.h5
}

# each_writer FUNCTION: gives it the output's name and a command that writes it.
each_writer() {
    "$1" here/out.h5 run mixed.ini --set output.file=here/out.h5
    "$1" here/out.h5 update mixed.ini --set job.stages=stats --set output.file=here/out.h5
    "$1" here/out.h5 merge sums.h5 -o here/out.h5
    "$1" here/out.h5 predict mixed.h5 mixed -o here/out.h5
    "$1" here/out.json export mixed.h5 -o here/out.json
    "$1" here/out.html report mixed.h5 -o here/out.html
    "$1" here/out import mixed.csv -o here/out
}

leaves_namesakes_alone() {
    local before situation=$2
    rm -rf here && mkdir here
    echo mine >"$1.partial"
    : >"$1.lock"
    echo mine >"here/.${1#*/}.0123.partial"
    before=$(snapshot here)
    expect 0 on 1x1 "${@:2}"
    rm -r "$1"
    [[ $(snapshot here) == "$before" ]] || fail "here is now: $(ls -A here)"
}

files_named_like_drafts_and_locks_are_left_alone() {
    each_writer leaves_namesakes_alone
    forget
    cp mixed/part-00000.h5 out.h5.partial
    cp mixed/part-00001.h5 out.h5.lock
    expect 0 on 2x1 run mixed.ini --set input.files=out.h5.partial,out.h5.lock
    same_results mixed.h5 out.h5
    rm out.h5
    expect 0 on 2x1 predict mixed.h5 out.h5.partial out.h5.lock -o out.h5
    cmp mixed/part-00000.h5 out.h5.partial
    cmp mixed/part-00001.h5 out.h5.lock

    forget
    echo mine >.out.h5.lock
    refused ".out.h5.lock is not shardfit's lock file" on 1x1 run mixed.ini
    [[ $(cat .out.h5.lock) == mine ]] || fail "a foreign file was changed"
}

# The draft is still there, so only the check can hold it back.
respects_a_new_holder() {
    local situation=$2 lock=here/.${1#*/}.lock
    rm -rf here
    suspend_at '*.partial*' "${@:2}"
    sed -i 's/^boot .*/boot elsewhere/' "$lock"
    kill -CONT "${ranks[0]}"
    expect 2 finish
    said "another job has taken over $1" log.txt
    [[ here/$(ls -A here) == "$lock" ]] || fail "here is now: $(ls -A here)"
}

the_claim_is_checked_before_the_rename() {
    each_writer respects_a_new_holder
    forget
    suspend_at '*.partial' run mixed.ini --set checkpoint.interval=0
    rm .out.h5.lock
    kill -CONT "${ranks[0]}"
    expect 2 finish
    ! has_checkpoint out.h5 || fail "a checkpoint was taken without the claim"
}

clears_up_after_kills() {
    local situation=$2
    rm -rf here
    for _ in 1 2; do
        expect 137 on 1x1 "${faults[@]}" 'FAULT_PATHS=*.partial*' FAULT=KILL FAULT_AT=1 "${@:2}"
        [[ $(find here -name '*.partial' | wc -l) == 1 ]] || fail "drafts: $(find here)"
        ! compgen -G 'here/*' | grep -v '\.ckpt$' || fail "a glob matches what a kill left"
    done
    expect 0 on 1x1 "${@:2}"
    [[ here/$(ls -A here) == "$1" ]] || fail "left behind: $(ls -A here)"
}

drafts_are_hidden_and_do_not_pile_up() {
    each_writer clears_up_after_kills
}

names_of_other_formats_are_refused() {
    local name
    for name in p.TSV p.parquet p.json p.txt p.tsv p.csv.gz p.h5.gz p.Html; do
        refused "the name of the output $name stands for" on 1x1 predict mixed.h5 mixed -o "$name"
    done
    for name in run update check; do
        refused "ends in .h5" on 2x1 "$name" mixed.ini --set job.stages=stats --set output.file=p.csv
    done
    refused "stands for delimited text" on 1x1 merge sums.h5 -o p.csv
    refused "stands for Parquet" "$SHARDFIT" import mixed.csv -o p.parquet
    refused "stands for HDF5, but shardfit writes HTML" "$SHARDFIT" report mixed.h5 -o p.h5
    refused "stands for HDF5, but shardfit writes JSON" "$SHARDFIT" export mixed.h5 -o p.h5
    refused "ends in .json" "$SHARDFIT" export mixed.h5 -o p.ubj
    [[ -z $(find . -name "p.*" -o -name ".p.*") ]] || fail "a refusal left something"
    for name in p.csv.h5 p.HDF5 p.out p.csv.d/scores "$(printf %0244d 0).h5"; do
        expect 0 on 1x1 predict mixed.h5 mixed -o "$name"
    done
}

mixed_job 2000 2
expect 0 on 1x1 run mixed.ini --set output.file=mixed.h5
expect 0 on 1x1 run mixed.ini --set output.file=other.h5 --set trees.rounds=1
expect 0 on 1x1 run mixed.ini --set output.file=sums.h5 --set job.stages=stats

check_all names_of_other_formats_are_refused suspended_jobs_are_overtaken \
    a_job_killed_on_this_host_does_not_delay_its_successor \
    a_live_job_on_another_host_owns_its_output files_named_like_drafts_and_locks_are_left_alone \
    the_claim_is_checked_before_the_rename drafts_are_hidden_and_do_not_pile_up \
    overtaken_jobs_publish_nothing
