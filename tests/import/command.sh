#!/bin/bash
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"

# import ARGUMENTS...: into a fresh folder named table.
import() {
    rm -rf table
    expect 0 "$SHARDFIT" import -o table "$@"
}

# given TEXT [options]: imports TEXT, with its backslash escapes.
given() {
    printf %b "$1" >in.csv
    import in.csv "${@:2}"
}

# rejects MESSAGE ARGUMENTS...
rejects() {
    refused "$1" "$SHARDFIT" import -o rejected "${@:2}"
    [[ -z $(find . -name '*rejected*') ]] || fail "a folder was left"
}

# rejects_text MESSAGE TEXT [options]
rejects_text() {
    printf %b "$2" >in.csv
    rejects "$1" in.csv "${@:3}"
}

# holds COLUMN TEXT VALUES [PARTITION]: the column's description has TEXT, and these are its values.
holds() {
    h5dump -d "/$1" -m %.17g -y -w 0 -o values.txt "table/part-0000${4:-0}.h5" >header.txt
    said "$2" header.txt
    local values
    values=$(sed 's/\\000//g; s/^ *//' values.txt | tr -d '\n' | sed 's/, /,/g')
    [[ $values == "$3" ]] || fail "$1 holds $values, not $3"
}

names_are() {
    local names
    names=$(h5dump -n -q creation_order table/part-00000.h5 | sed -n 's|^ dataset */||p' | paste -sd,)
    [[ $names == "$1" ]] || fail "the columns are $names, not $1"
}

# twin ARGUMENTS...: gives the same table as clean.csv.
twin() {
    import "$@"
    same_results clean.h5 table/part-00000.h5
}

columns_keep_their_order_and_get_their_types() {
    cat >clean.csv <<'END'
zip,name,day,price,count,ok
00123,Zoë,2020-03-14,1234.5,3,true
10124,Lee,2020-04-03,-0.25,12000,false
10125,,1970-01-02,,-7,true
END
    import clean.csv
    cp table/part-00000.h5 clean.h5
    names_are zip,name,day,price,count,ok
    holds zip "STRSIZE 5" '"00123","10124","10125"'
    holds day "seconds since 1970" 1584144000,1585872000,86400
    holds price F64 1234.5,-0.25,nan
    holds count I64 3,12000,-7
    holds ok ENUM TRUE,FALSE,TRUE
}

missing_cells_lose_no_digits() {
    given 'a,b,c,d,e\n1,true,9007199254740993,NA,99999999999999999999\nNaN,null,?,x,1\n'
    holds a F64 1,nan
    holds b F64 1,nan
    holds c _FillValue 9007199254740993,-9223372036854775808
    holds d STRING '"","x"'
    holds e STRING '"99999999999999999999","1"'
    given 'a,b\n1,NA\n-999,NO\n' --missing -999 --text b
    holds a F64 1,nan
    holds b STRING '"NA","NO"'
}

the_last_row_can_decide_a_type() {
    { echo a,b && seq -f %g,x 70000 && printf '0.5,%0300d\n' 0; } >long.csv
    import long.csv --text b
    h5dump -d a -s 69999 -c 2 -d b -s 69999 -c 2 table/part-00000.h5 >dump.txt
    said "70000, 0.5" dump.txt
    said H5T_VARIABLE dump.txt
    said '"x",' dump.txt
    said "$(printf '"%0300d"' 0)" dump.txt
}

other_spellings_give_the_same_table() {
    local edit
    for edit in 's/$/\r/' 's/,/;/g' 's/,/\t/g' 's/,/|/g' 's/,/;/g; s/\./,/' 's/,/ , /g' 's/$/,/' \
        '1!s/$/,/' '1s/^/\xef\xbb\xbf/' 's/[^,]*/"&"/g' '2s/$/\n\n  /; 4a ,,,,,' 's/true/TRUE/' \
        '1i Sales' '1i Sales,,,,,\n,,,,,' '1i From,shop\nOn,Monday\n' '1i # one, two' '1i sep=,' \
        's/12000/"12,000"/' 's/12000/1.2e4/' 's/,,/,n\/a,/g' 's/Lee/Lee\xc2\xa0/' \
        's|(....)-(..)-(..)|\3/\2/\1|' 's|(....)-(..)-(..)|\2/\3/\1|'; do
        echo "sed: $edit"
        sed -E "$edit" clean.csv >in.csv
        twin in.csv
    done
    tr '\n' '\r' <clean.csv | twin -
    head -c -1 clean.csv | gzip | twin -
    twin - <clean.csv
    { echo skipped && cat clean.csv; } >later.csv
    { read -r _ && twin - --skip 0; } <later.csv
    rm -r table
    tr , ';' <clean.csv | expect 0 "$MPIEXEC" -n 2 "$SHARDFIT" import - -o table
    same_results clean.h5 table/part-00000.h5
    gzip -k clean.csv
    twin clean.csv.gz
    twin <(iconv -f UTF-8 -t UTF-16 clean.csv) --encoding UTF-16
}

quotes_keep_separators_and_line_breaks() {
    given 'a,b\n"x,y",1\n5" disk,2\n"say ""hi""",3\n"two\nlines",4\n'
    holds a STRING '"x,y","5" disk","say "hi"","twolines"'
    rejects_text "line 5, column 'b'" 'a,b\r\n"two\r\nlines",1\r\n\r\nx,y\r\n'
    given 'a\tb\n"x" y\t1\n' --quote none
    holds a STRING '""x" y"'
}

awkward_names_become_distinct() {
    given ',km/h,.,a,a,"two\r\nlines"\n1,2,3,4,5,6\n'
    names_are "column_1,km_h,column_3,a,a_5,two lines"
}

files_are_joined_by_name_and_cut_evenly() {
    printf 'a,b\n1,x\n2,x\n3,x\n' >first.csv
    printf 'B;A\nyy;4\nyy;5\n' >second.csv
    import first.csv second.csv --partitions 3
    holds a I64 1,2 0
    holds a I64 3,4 1
    holds b "STRSIZE 2" '"yy"' 2
    rejects "clean.csv, line 1: the column 'zip' is not in first.csv" first.csv clean.csv
}

doubts_are_refused_until_an_option_settles_them() {
    rejects_text "line 2, column 'a': '3/4/2020' has either the day or the month" 'a\n3/4/2020\n'
    import in.csv --date-order dmy
    holds a I64 1585872000
    rejects_text "--date-order" 'a\n4/3/20\n'
    import in.csv --date-order mdy
    holds a I64 1585872000
    rejects_text "--decimal" 'a;b\n1.125;2\n'
    import in.csv --decimal comma
    holds a I64 1125
    rejects_text "line 3, column 'a': 'oops' is not read as a number" 'a\n1\noops\n3\n'
    import in.csv --missing oops
    holds a F64 1,nan,3
    rejects_text "--header" '1,,\n2,3,x\n'
    import in.csv --header no
    holds column_1 I64 1,2
    rejects_text "line 4: the last row seems to hold totals" 'a,b\nx,1\ny,2\nTotal,3\n'
    import in.csv --totals drop
    holds b I64 1,2
    rejects_text "--separator space" 'a b\n 1   2\n'
    import in.csv --separator space
    holds b I64 2
    rejects_text "--skip" 'Sales, 2020 to date\na,b,c\nx,y,z\n'
    import in.csv --skip 1
    names_are a,b,c
    rejects_text "--separator ';'" 'a,m;b,m\n1,5;2,5\n'
    rejects_text "'1,5' has a decimal comma, but" 'a;b\n1,5;2.5\n'
    rejects_text "has the day first, but" 'a\n13/1/2020\n1/13/2020\n'
    rejects_text "'12 kg' is not read as a number" 'a,b\n12 kg,1\n13 kg,2\n'
    rejects_text "'-' is not read as a number" 'a\n-\n-\n1\n'
    rejects_text "'038.9' would lose digits" 'a\n250.1\n038.9\n'
    import in.csv --text a
    holds a STRING '"250.1","038.9"'
    rejects_text "--float 'a'" 'a\n1234567890123456789\n0.5\n'
    given 'a\n1e18\n0.5\n'
    holds a F64 1e+18,0.5
    rejects_text "'1.234' has either a decimal mark" 'sizes,kg\n"1,2",1.234\n'
    printf 'sizes;kg\n1;2,5\n' >commas.csv
    rejects_text "'1.234' has either a decimal mark" 'sizes,kg\n1,1.234\n' commas.csv
    rejects_text "the nearest is 'price'" 'price\n1\n' --text prize
}

damaged_input_is_refused_by_line() {
    rejects_text "in.csv, line 3: 1 cell, where line 1 has 2" 'a,b\n1,2\n3\n4,5\n'
    rejects_text "line 2: 3 cells" 'a,b\nLee, Ann,\nx,y\nz,w\n'
    rejects_text "line 2: 3 cells" 'a,b\nx,y,z\nx,v,w\n'
    rejects_text "line 2: a quote is never closed" 'a,b\n1,"x\n2,y\n'
    rejects_text "line 2: text follows a closing quote" 'a,b\n1,"x\n2,"y"\n'
    rejects_text "line 3: a byte is not UTF-8" 'a,b\n1,x\n2,caf\xe9\n'
    rejects_text "line 2: a byte is not UTF-8" 'a,b\n1,caf\xc3'
    rejects_text "line 2: a zero byte" 'a,b\n1\0,2\n'
    rejects_text "in.csv is empty" '\n\n'
    rejects_text "no rows" 'a,b\n'
    gzip <long.csv >long.csv.gz
    head -c -4 long.csv.gz | rejects "the gzip data is cut short" -
    { gzip <clean.csv && echo 1,x,,2,3,true; } | rejects "whole, but other data follows it" -
    { gzip <clean.csv && echo; } | rejects "whole, but other data follows it" -
    { head -c -8 long.csv.gz && printf 12345678; } | rejects "the gzip data is damaged; fetch" -
    { head -n 2 clean.csv | gzip && head -c 9 /dev/zero && tail -n 2 clean.csv | gzip; } | twin -
    { echo a,b && seq -f x,%g 100 && printf '\nc,d,e\n' && seq -f x,y,%g 200; } | rejects "cells" -
    rejects "cannot open absent.csv" absent.csv
    rejects "Is a directory" .
    refused "table is not empty" "$SHARDFIT" import clean.csv -o table
}

a_killed_import_leaves_nothing_that_the_next_does_not_remove() {
    "$SHARDFIT" import clean.csv -o night --partitions 100000 2>killed.txt &
    local process=$!
    eventually compgen -G '.night*.partial/part-00002.h5'
    kill -STOP "$process"
    refused "another running job is writing" "$SHARDFIT" import clean.csv -o night
    kill -KILL "$process"
    expect 137 wait "$process"
    ! compgen -G 'night*' || fail "a job's glob would take the draft for a table"
    expect 0 "$SHARDFIT" import clean.csv -o night
    [[ $(find . -path '*night*' | paste -sd' ') == "./night ./night/part-00000.h5" ]] ||
        fail "left behind: $(find . -path '*night*')"
}

like_keeps_the_earlier_types() {
    given 'zip,n,x,ok,day\n00123,1,1,true,2020-04-03\n' --float x
    cp table/part-00000.h5 like.h5
    given 'x,n,ok,zip,day\n2,,false,9,\n' --like like.h5
    names_are zip,n,x,ok,day
    holds zip "STRSIZE 5" '"9"'
    holds x F64 2
    holds n _FillValue -9223372036854775808
    holds day "seconds since 1970" -9223372036854775808
    given 'zip,n,x,ok,day\n' --like like.h5
    holds n I64 ""
    rejects_text "'1.5' does not fit the int64" 'zip,n,x,ok,day\n1,1.5,1,true,\n' --like like.h5
    rejects_text "'no' is not read as a number" 'zip,n,x,ok,day\n1,no,1,true,\n' --like like.h5
    rejects_text "the column 'day' of like.h5 is absent" 'zip,n,x,ok\n1,1,1,true\n' --like like.h5
}

columns_keep_their_order_and_get_their_types
missing_cells_lose_no_digits
the_last_row_can_decide_a_type
other_spellings_give_the_same_table
quotes_keep_separators_and_line_breaks
awkward_names_become_distinct
files_are_joined_by_name_and_cut_evenly
doubts_are_refused_until_an_option_settles_them
damaged_input_is_refused_by_line
a_killed_import_leaves_nothing_that_the_next_does_not_remove
like_keeps_the_earlier_types
