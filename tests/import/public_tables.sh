#!/bin/bash
# Public tables import with no options, and agree with awk's reading of them.
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"
need_test_data

# Prints the rows, the missing cells and the sum of one value a line.
summarise() {
    awk '/^ *(NA|nan|\?|"")?,?$/ { missing++ } { sum += $1 }
         END { printf "%d %d %.17g\n", NR, missing, sum }' <(sed 's/\\000//g; s/nan/NA/')
}

# agrees FILE SEPARATOR POSITION NAME COLUMNS
agrees() {
    local file=$test_data/tables/$1 folder=${1%%.*} wanted found
    local part=$folder/part-00000.h5
    [[ -d $folder ]] || expect 0 "$SHARDFIT" import "$file" -o "$folder"
    [[ $(h5ls "$part" | wc -l) == "$5" ]] || fail "$1 has not $5 columns"
    h5dump -d "$4" -m %.17g -y -w 1 -o values.txt "$part" >/dev/null
    wanted=$(zcat -f "$file" | tr -d '\r' | grep . | tail -n +2 | cut -d "$2" -f "$3" | summarise)
    found=$(grep . values.txt | summarise)
    [[ $found == "$wanted" ]] || fail "$1, $4: rows, missing and sum are $found, not $wanted"
}

agrees penguins.csv , 6 body_mass_g 8
said "column 'sex': text; 11 missing: 11 'NA'"
agrees diamonds.csv , 1 carat 10
agrees adult.csv , 3 fnlwgt 15
agrees adult.csv , 2 workclass 15
agrees higgs_sample.csv , 3 lepton_eta 29
agrees letter.csv , 2 x.box 17
agrees bike_hour.csv , 17 cnt 17
agrees winequality-white.csv ';' 1 "fixed acidity" 12
agrees flights.csv.gz , 9 arr_delay 19

h5dump -d time_hour -c 1 -s 0 flights/part-00000.h5 >dump.txt
said "(0): 1357034400" dump.txt
