#!/bin/bash
# The examples of the manual and the example job files, as a reader would run them.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

mkdir bin
ln -s "$SHARDFIT" bin/shardfit
printf '#!/bin/bash\nexec %q "$@"\n' "$MPIEXEC" >bin/mpiexec
chmod +x bin/mpiexec

# blocks LANGUAGE PAGE: the lines of the page that are fenced as such.
blocks() {
    awk -v fence="\`\`\`$1" '/^```/ { inside = $0 == fence; next } inside' "$SHARDFIT_SOURCE/$2"
}

# follow PAGE FOLDER: runs the page's sh blocks there. They must print each line of its text blocks.
follow() {
    local line situation=$1
    blocks sh "$1" >commands.sh
    has_lines 1 commands.sh || fail "the page has no commands"
    expect 0 env --chdir="$2" "PATH=$scratch/bin:$PATH" bash -e ../commands.sh
    cat out.txt err.txt | tr -s ' ' >printed.txt
    while read -r line; do said "$line" printed.txt; done < <(blocks text "$1" | tr -s ' ')
}

# follow_on_flights PAGE FOLDER: follows the page in a new folder that holds the public table.
follow_on_flights() {
    need_test_data
    mkdir "$2"
    ln -s "$(realpath "$test_data/tables/flights.csv.gz")" "$2"
    follow "$@"
}

the_readme_models_the_flights() {
    follow_on_flights README.md readme
    said "Coefficients for late" out.txt
    said "3 groups by origin" out.txt
    said dep_delay readme/flights.html
    said row,carrier,flight,linear,trees readme/december.csv
}

the_tutorial_prints_what_it_shows() {
    blocks text docs/tutorial.md >shown.txt
    has_lines 3 shown.txt || fail "the tutorial shows no output"
    follow_on_flights docs/tutorial.md tutorial
}

the_first_job_prints_what_it_shows() {
    mkdir first-job
    blocks text docs/first-job.md >shown.txt
    has_lines 3 shown.txt || fail "the page shows no output"
    follow docs/first-job.md first-job
}

# Each page starts from the first job's files alone, since a reader may turn to any page next.
other_pages_go_on_from_the_first_job() {
    local path page
    [[ -d first-job ]] || the_first_job_prints_what_it_shows
    for path in "$SHARDFIT_SOURCE"/docs/*.md; do
        page=$(basename "$path" .md)
        [[ $page == first-job || $page == tutorial ]] && continue
        [[ $page == accuracy || $page == performance || $page == scaling ]] && continue # benchmarks
        [[ $(blocks sh "docs/$page.md") ]] || continue
        grep -qF "docs/$page.md" "$SHARDFIT_SOURCE"/tests/*/manual_example.py && continue
        cp -r first-job "$page"
        follow "docs/$page.md" "$page"
    done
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

check_all the_first_job_prints_what_it_shows other_pages_go_on_from_the_first_job \
    nights_add_up_after_they_are_gone every_job_file_has_a_test the_readme_models_the_flights \
    the_tutorial_prints_what_it_shows
