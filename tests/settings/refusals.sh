#!/bin/bash
# What is wrong gets one message and status 2 on all ranks, and nothing is written.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

patience=30

# is_refused TEXT LAYOUT ARGUMENTS...: out.h5 holds the results of another job, and stays.
is_refused() {
    local before
    before=$(snapshot out.h5* mixed)
    refused "$1" on "${@:2}"
    [[ $(snapshot out.h5* mixed) == "$before" ]] || fail "a refusal changed files: $*"
}

# job_is_refused TEXT [run options]: of mixed.ini, with --fresh, which overwrites what it may.
job_is_refused() {
    is_refused "$1" 2x1 run mixed.ini --fresh "${@:2}"
}

# text_is_refused TEXT FORMAT: of a job file that printf makes.
text_is_refused() {
    printf '%b' "$2" >wrong.ini
    is_refused "$1" 2x1 run wrong.ini --fresh
}

wrong_job_files() {
    local good
    good="[job]\nstages = stats\n[input]\nfiles = mixed\n[output]\nfile = out.h5\n"
    is_refused "cannot open absent.ini: No such file" 2x1 run absent.ini
    is_refused "cannot read mixed: Is a directory" 2x1 run mixed
    is_refused "is not a job file" 2x1 run out.h5
    text_is_refused "saved as UTF-16" '\xff\xfe[\0j\0o\0b\0]\0'
    text_is_refused "[job] stages is required" ''
    text_is_refused "[input] files is required" '[job]\nstages = stats\n'
    text_is_refused "[output] file is required" '[job]\nstages = stats\n[input]\nfiles = mixed\n'
    text_is_refused "line 1: 'stages' comes before any [section]" "stages = stats\n$good"
    text_is_refused "line 7: there is no section [tress]; the nearest is [trees]" "${good}[tress]\n"
    text_is_refused "line 8: [trees] has no key 'round'; the nearest is 'rounds'" \
        "${good}[trees]\nround = 1\n"
    text_is_refused "line 7: [output] file is set twice" "${good}FILE = other.h5\n"
    text_is_refused "line 7: this is neither" "${good}some words\n"
    text_is_refused "line 7: this is neither" "${good}[trees\n"
    text_is_refused "line 8: [trees] rounds is 'many'" "${good}[trees]\nrounds = many\n"
}

wrong_settings() {
    job_is_refused "'forest' is not among" --set job.stages=stats,forest
    job_is_refused "at least 1" --set trees.rounds=0
    job_is_refused "decimal point" --set trees.learning_rate=0,1
    job_is_refused "time with units" --set checkpoint.interval=10
    local typed
    for typed in "-999; -99" "-999 -99" '"-999, -99"' "[-999, -99]" "−999"; do
        job_is_refused "which is not a number; put commas" --set "input.missing=$typed"
    done
    job_is_refused "target is required" --set input.target=
    job_is_refused "takes one of files, fraction, where and folds" --set validation.files=mixed
    job_is_refused "'why'" --set input.target=why
    job_is_refused "no table at the path /elsewhere" --set input.path=/elsewhere
    job_is_refused "mixed.csv is not a folder" --set checkpoint.directory=mixed.csv/inside
    job_is_refused "mixed.csv is a file" --set output.file=mixed.csv/out.h5
}

wrong_options() {
    is_refused "no command was given" 3x1
    is_refused "the nearest is 'run'" 3x1 rnu mixed.ini
    is_refused "'run' needs JOB.ini" 3x1 run
    job_is_refused "unexpected argument 'other.ini'" other.ini
    job_is_refused "has no option --quickly" --quickly
    job_is_refused "has no option -q" -q
    job_is_refused "--time-limit needs a value" --time-limit
    job_is_refused "--time-limit is '3:50'" --time-limit 3:50
    job_is_refused "SECTION.KEY=VALUE" --set rounds=3
    is_refused "--ranks is '0'" 2x1 check mixed.ini --ranks 0
    is_refused "needs --output" 2x1 predict out.h5 mixed
    is_refused "'mmx', which is no kernel set" 2x1 SHARDFIT_KERNELS=mmx run mixed.ini --fresh
}

# is_the_same_job FILE
is_the_same_job() {
    rm -f spelt.h5
    expect 0 on 1x1 run "$1" --set output.file=spelt.h5
    same_results mixed.h5 spelt.h5
    expect 0 on 1x1 run "$1" --set output.file=mixed.h5
    said "this job is finished"
}

spellings_of_a_job_give_the_same_result() {
    sed 's/$/\r/' mixed.ini >crlf.ini
    { printf '\xef\xbb\xbf' && cat mixed.ini; } >bom.ini
    sed -E 's/^[^=]*/\U&/; s/stats|mean/\u&/' mixed.ini >case.ini
    sed -E "/^stages/! s/= (.*)/= \"\\1\"/; s/\"y\"/'y'/" mixed.ini >quotes.ini
    sed 's/^/\t  /; s/$/  ; a remark/' mixed.ini >indented.ini
    sed 's/, /,\n    /g; s/^files = .*/files =\n  mixed\/part-00000.h5\n  mixed\/part-0000[12].h5/' \
        mixed.ini >continued.ini
    sed "s|^files = |&$(printf './%.0s' {1..1500})|" mixed.ini >long.ini
    sed 's/ /\xc2\xa0/g; s/^/\xc2\xa0/; s/$/\xc2\xa0\xc2\xa0/' mixed.ini >pasted.ini
    head -c -1 mixed.ini >unended.ini
    local name
    for name in crlf bom case quotes indented continued long pasted unended; do
        ! cmp -s mixed.ini "$name.ini" || fail "$name.ini is no other spelling"
        situation=$name.ini is_the_same_job "$name.ini"
    done
}

# partition_is_refused TEXT: of odd.h5, which falls to the last rank.
partition_is_refused() {
    is_refused "$1" 3x1 run mixed.ini --fresh --set "input.files=mixed, odd.h5"
    said odd.h5 message.txt
    is_refused "$1" 1x1 check mixed.ini --set "input.files=mixed, odd.h5"
}

# odd_partition SED_SCRIPT: of the table's first rows.
odd_partition() {
    rm -rf odd odd.h5
    head -n 50 mixed.csv | sed -E "$1" >odd.csv
    expect 0 "$SHARDFIT" import odd.csv -o odd
    mv odd/part-00000.h5 odd.h5
}

unreadable_partitions() {
    cp mixed.csv odd.h5
    partition_is_refused "is not an HDF5 file"
    : >odd.h5
    partition_is_refused "is not an HDF5 file"
    head -c -1 mixed/part-00000.h5 >odd.h5
    partition_is_refused "truncated"
    head -c 100 mixed/part-00000.h5 >odd.h5
    partition_is_refused "damaged"
    cp mixed/part-00000.h5 odd.h5
    chmod 0 odd.h5
    unprivileged partition_is_refused "Permission denied"
    rm -f odd.h5
    job_is_refused "shardfit import" --set input.files=mixed.csv
}

# shellcheck disable=SC2016 # sed's $
mismatched_partitions() {
    odd_partition '1s/gappy/gaps/'
    partition_is_refused "it lacks the column 'gappy'"
    odd_partition '1s/$/,more/; 2,$s/$/,1/'
    partition_is_refused "it has a column 'more'"
    odd_partition '2,$s/^/word/'
    partition_is_refused "'x' is text here"
    odd_partition 's/^[^,]*,//'
    h5copy -i mixed/part-00000.h5 -o odd.h5 -s x -d x
    partition_is_refused "differ in their rows"
    job_is_refused "listed twice" --set "input.files=mixed, mixed/part-00001.h5"
}

no_rows_or_no_files() {
    expect 0 "$SHARDFIT" generate -o sparse --rows 1 --columns 2 --partitions 3
    local part
    for part in sparse/*; do h5ls "$part/y" | grep -q '{0' || rm "$part"; done
    job_is_refused "the input has no rows" --set input.files=sparse --set input.weight=
    job_is_refused "no file matches mixed/*.hdf5" --set "input.files=mixed/*.hdf5"
    job_is_refused "no file matches absent.h5" --set "input.files=mixed, absent.h5"
    mkdir bare
    job_is_refused "the folder bare holds no" --set input.files=bare
}

# As with a disk that one node lacks: the last rank finds its own files by the same relative paths.
a_file_that_one_rank_cannot_read() {
    local lacking
    expect 0 "$SHARDFIT" import mixed.csv -o whole
    # The second rank examines the second file, and meets the long first one only in a pass.
    for lacking in mixed/part-00001.h5 whole/part-00000.h5; do
        rm -rf node statuses.txt
        mkdir node
        cp -a mixed whole node
        rm "node/$lacking"
        # shellcheck disable=SC2016 # for the rank's shell
        launch 2x1 '([ "$PMI_RANK" = 0 ] || cd node; "$@"); echo $? >>statuses.txt' \
            run mixed.ini --set output.file=new.h5 --set "input.files=whole, mixed/part-00001.h5"
        expect 0 timeout --signal=KILL 30 "${command_line[@]}"
        [[ $(xargs <statuses.txt) == "2 2" ]] || fail "the ranks ended with $(xargs <statuses.txt)"
        [[ $(grep '^shardfit: ' err.txt) == *"cannot open $lacking: No such file or directory" ]] ||
            fail "not the one message:"$'\n'"$(cat err.txt)"
        ! compgen -G 'new.h5*' || fail "something was written"
    done
}

a_bad_value_that_one_rank_meets() {
    odd_partition '30s/[^,]*,[^,]*$/-1,5/'
    is_refused "odd.h5, column 'w', row 28 (from 0): the weight is -1" 3x2 run mixed.ini \
        --set "input.files=mixed, odd.h5" --set output.file=new.h5
    ! compgen -G 'new.h5*' || fail "something was written"
}

the_wrong_launcher() {
    local variable
    for variable in OMPI_COMM_WORLD_SIZE SLURM_STEP_NUM_TASKS; do
        is_refused "started 2 tasks, but MPI sees only 1" 1x1 "$variable=2" run mixed.ini --fresh
        said "mpiexec.mpich or srun --mpi=pmi2"
    done
    expect 2 on 1x1 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 run mixed.ini --fresh
    [[ ! -s err.txt ]] || fail "the second task speaks too"
    # One task of Slurm's may start an mpiexec of its own.
    expect 0 on 2x1 SLURM_STEP_NUM_TASKS=1 check mixed.ini

    [[ $MPIEXEC == *.mpich ]] && command -v mpiexec.openmpi >/dev/null || return 0
    refused "Open MPI's mpiexec started 2 tasks" timeout --signal=KILL 30 \
        mpiexec.openmpi --allow-run-as-root --oversubscribe -n 2 \
        "$SHARDFIT" run mixed.ini --set output.file=new.h5
    ! compgen -G 'new.h5*' || fail "something was written"
}

a_foreign_output_stays() {
    local output before
    mkdir -p foreign/folder
    cp mixed.csv foreign/text
    cp mixed/part-00000.h5 foreign/table.h5
    expect 0 on 1x1 predict mixed.h5 mixed -o foreign/scores.h5
    before=$(snapshot foreign)
    for output in foreign/*; do
        job_is_refused "$output exists and does not hold shardfit's results" --set "output.file=$output"
    done
    for output in out.h5 foreign/table.h5; do
        is_refused "does not hold shardfit's predictions" 2x1 predict mixed.h5 mixed -o "$output"
    done
    [[ $(snapshot foreign) == "$before" ]] || fail "a foreign file was touched"

    mkdir -m 555 closed
    unprivileged job_is_refused "Permission denied" --set output.file=closed/out.h5
}

too_little_memory_names_ranks_that_fit() {
    local part fitting each=104 job=(run tall.ini --set job.stages=trees --set trees.rounds=1)
    expect 0 "$SHARDFIT" generate -o tall --rows 100000 --columns 2
    for part in {1..29}; do ln tall/part-00000.h5 "tall/link-$part.h5"; done
    write_job tall
    job+=(--set output.file=tall.h5)
    is_refused "and Slurm's --mem allows" 1x1 "SLURM_MEM_PER_NODE=$each" "${job[@]}"
    ! grep "reading for" err.txt || fail "it read rows first"
    [[ $(<message.txt) =~ needs\ about\ [0-9.]+\ Mi?B.*fit\ on\ ([0-9]+)\ ranks ]] ||
        fail "no need or rank count: $(<message.txt)"
    fitting=${BASH_REMATCH[1]}
    ((fitting > 2 && fitting < 9)) || fail "$fitting ranks do not suit this test"
    is_refused "fit on $fitting ranks" "$((fitting - 1))x1" \
        "SLURM_MEM_PER_NODE=$((each * (fitting - 1)))" "${job[@]}"
    expect 0 on "${fitting}x1" "SLURM_MEM_PER_NODE=$((each * fitting))" "${job[@]}"
    is_refused "more ranks would not help" 2x1 SLURM_MEM_PER_NODE=20 run mixed.ini --fresh
}

mixed_job 36000 3
expect 0 on 1x1 run mixed.ini --set output.file=mixed.h5
expect 0 on 1x1 run mixed.ini --set job.stages=stats

check_all wrong_job_files wrong_settings wrong_options spellings_of_a_job_give_the_same_result \
    unreadable_partitions mismatched_partitions no_rows_or_no_files \
    a_file_that_one_rank_cannot_read a_bad_value_that_one_rank_meets the_wrong_launcher \
    a_foreign_output_stays too_little_memory_names_ranks_that_fit
