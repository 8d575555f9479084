#!/bin/bash
# The source compiles for 64-bit Arm, where the portable kernels are the only set.
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"

compiler=aarch64-linux-gnu-gcc
[[ $(uname -m) == aarch64 ]] && skip "this build is for Arm already"
command -v "$compiler" >/dev/null || skip "$compiler is not installed"

# The build's own flags. The libraries' headers are this machine's, and come after the compiler's.
flags=()
mapfile -t words < <(grep -m 1 '"command".*/lib/kernels/select\.c' "$SHARDFIT_BUILD/compile_commands.json" |
    sed -E 's/^ *"command": "[^ ]+//; s/ -o .*//; s/\\(.)/\1/g' | xargs printf '%s\n')
for word in "${words[@]}"; do
    [[ $word == @(-fsanitize*|-march*|-mtune*) ]] || flags+=("$word")
done
[[ ${flags[*]} == *-Wconversion* ]] || fail "found no compiler flags in compile_commands.json"
flags+=(-Werror -idirafter /usr/include -idirafter "/usr/include/$(gcc -print-multiarch)")

shopt -s globstar
for file in "$SHARDFIT_SOURCE"/lib/**/*.c "$SHARDFIT_SOURCE"/app/*.c; do
    case $file in
    */kernels/avx2/* | */kernels/avx512/*) ;;
    */kernels/*) expect 0 "$compiler" "${flags[@]}" -fPIC -c "$file" ;;
    *) expect 0 "$compiler" "${flags[@]}" -fsyntax-only "$file" ;;
    esac
done

expect 0 "$compiler" -shared -o kernels.so ./*.o
expect 0 aarch64-linux-gnu-nm kernels.so
said "T sf_kernels_portable" out.txt
! grep -q avx out.txt || fail "the Arm kernels refer to x86 code"
