#!/bin/bash
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"

# values DATASET FOLDER: one number a line, over all partitions.
values() {
    for part in "$2"/part-*.h5; do
        h5dump -d "$1" -m %.17g -y -o values.txt "$part" >/dev/null
        tr -s ', ' '\n' <values.txt | grep . || true
    done
}

# rows FOLDER: the four features and the target, one row a line.
rows() {
    values y "$1" >targets.txt
    values X "$1" | paste - - - - | paste - targets.txt
}

# mean_is VALUE TOLERANCE EXPRESSION: of the features a, b, c, d and the target y in rows.txt.
mean_is() {
    awk -v wanted="$1" -v tolerance="$2" "{ a = \$1; b = \$2; c = \$3; d = \$4; y = \$5; sum += $3 }
        END { print sum / NR; exit (sum / NR - wanted) ^ 2 > tolerance ^ 2 }" rows.txt >mean.txt ||
        fail "the mean of $3 is $(cat mean.txt), not $1"
}

generate() {
    expect 0 "$SHARDFIT" generate --columns 4 -o "$@"
}

rows_do_not_depend_on_partitions_or_threads() {
    OMP_NUM_THREADS=1 generate one --rows 100
    OMP_NUM_THREADS=3 generate seven/ --rows 100 --partitions 7
    [[ -f seven/part-00006.h5 && $(rows one) == "$(rows seven)" ]] || fail "the rows differ"
    generate few --rows 2 --partitions 3
    [[ -f few/part-00002.h5 && $(rows few) == "$(rows one | sed -n 1,2p)" ]] || fail "a prefix differs"
    generate other --rows 100 --seed 1
    [[ $(rows one) != "$(rows other)" ]] || fail "the seed is ignored"
}

bits_are_the_same_on_every_machine() {
    generate pinned --rows 1000 --model nonlinear --seed 7
    [[ $(rows pinned | cksum) == "728630300 100421" ]] || fail "checksum $(rows pinned | cksum)"
}

linear_model_is_as_documented() {
    generate linear --rows 20000
    rows linear >rows.txt
    mean_is 0 0.03 'a'
    mean_is 1 0.04 'd ^ 2'
    mean_is 3 0.3 'b ^ 4'
    mean_is 0 0.03 'a * b'
    mean_is 1 0.04 '(y - (1 + a - b / 2 + c / 3 - d / 4)) ^ 2'
}

nonlinear_model_is_as_documented() {
    local signal='1.8 / sqrt(1/4 + 1/5 + 1/6 + 1/7) * (a / 2 - b * a / sqrt(5) + '
    signal+='(c ^ 2 - 1) / sqrt(12) - 2 * d * (b > 0 && c < 0) / sqrt(7))'
    generate nonlinear --rows 20000 --model nonlinear
    rows nonlinear >rows.txt
    mean_is 1 0.04 "(y - $signal) ^ 2"

    generate binary --rows 20000 --model nonlinear --target binary --type float32
    rows binary >rows.txt
    mean_is 1 0 '(y == 0 || y == 1)'
    mean_is 0.51 0.03 "log(1 + exp((1 - 2 * y) * $signal))"
    [[ $(h5dump -H binary/part-00000.h5 | grep -c F32) == 2 ]] || fail "not float32"
}

nothing_is_overwritten() {
    mkdir taken
    generate taken --rows 1
    refused "taken is not empty" "$SHARDFIT" generate -o taken --rows 1 --columns 1
    refused "Not a directory" "$SHARDFIT" generate -o out.txt --rows 1 --columns 1
}

wrong_options_are_named() {
    refused "it takes linear|nonlinear" "$SHARDFIT" generate -o no --rows 1 --columns 1 --model cubic
    refused "--columns is '0'" "$SHARDFIT" generate -o no --rows 1 --columns 0
}

a_signal_leaves_no_folder() {
    "$SHARDFIT" generate -o stopped --rows 2e8 --columns 1 2>stopped.txt &
    local process=$!
    until compgen -G '.stopped.*.partial/*' >/dev/null; do
        kill -0 "$process"
        sleep 0.01
    done
    kill -TERM "$process"
    expect 1 wait "$process"
    said "stopped by SIGTERM" stopped.txt
    [[ $(find . -name '*stopped*') == ./stopped.txt ]] || fail "left behind: $(ls -A)"
}

a_failed_write_leaves_no_folder() (
    trap '' XFSZ
    ulimit -f 64
    expect 1 "$SHARDFIT" generate -o full --rows 100000 --columns 4
    said "cannot write full/part-00000.h5"
    [[ -z $(find . -name '*full*') ]] || fail "a folder was left"
)

rows_do_not_depend_on_partitions_or_threads
bits_are_the_same_on_every_machine
linear_model_is_as_documented
nonlinear_model_is_as_documented
nothing_is_overwritten
wrong_options_are_named
a_signal_leaves_no_folder
a_failed_write_leaves_no_folder
