#!/bin/bash
# The tutorial and the example job files, as a reader would run them.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

# blocks LANGUAGE: the lines of the tutorial that are fenced as such.
blocks() {
    awk -v fence="\`\`\`$1" '/^```/ { inside = $0 == fence; next } inside' \
        "$SHARDFIT_SOURCE/docs/tutorial.md"
}

the_tutorial_prints_what_it_shows() {
    local line
    mkdir bin tutorial
    ln -s "$SHARDFIT" bin/shardfit
    printf '#!/bin/bash\nexec %q "$@"\n' "$MPIEXEC" >bin/mpiexec
    chmod +x bin/mpiexec
    blocks sh >commands.sh
    blocks text >shown.txt
    has_lines 3 shown.txt || fail "the tutorial shows no output"
    expect 0 env --chdir=tutorial "PATH=$scratch/bin:$PATH" bash -e ../commands.sh
    tr -s ' ' <out.txt >printed.txt
    while read -r line; do said "$line" printed.txt; done < <(tr -s ' ' <shown.txt)
}

nights_add_up_after_they_are_gone() {
    local job=$SHARDFIT_SOURCE/configs/nightly.ini
    mixed_rows 600 | cut -d, -f1,5,7 >all.csv
    sed -n 1,301p all.csv | expect 0 "$SHARDFIT" import - -o nights/1
    cp nights/1/part-00000.h5 first-night.h5
    expect 0 "$SHARDFIT" update "$job"
    rm -r nights/1
    sed 2,301d all.csv | expect 0 "$SHARDFIT" import - -o nights/2 --like first-night.h5
    expect 0 "$SHARDFIT" update "$job"

    expect 0 "$SHARDFIT" import all.csv -o all
    expect 0 "$SHARDFIT" run "$job" --set input.files=all --set output.file=all.h5
    same_results all.h5 nightly.h5 --delta=1e-8
}

every_job_file_has_a_test() {
    local job name
    for job in "$SHARDFIT_SOURCE"/configs/*; do
        name=$(basename "$job" .ini)
        grep -qr "configs/$name\.ini" "$SHARDFIT_SOURCE/tests" ||
            grep -q "^    \"$name\": " "$SHARDFIT_SOURCE/tests/trees/real_tables.py" ||
            fail "no test runs $job"
    done
}

check_all the_tutorial_prints_what_it_shows nights_add_up_after_they_are_gone \
    every_job_file_has_a_test
