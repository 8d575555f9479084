#!/bin/bash
# What is installed, from this build or from its Debian package, works away from the checkout.
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"

prefix="$scratch/a prefix"
installed=$prefix/bin/shardfit

files_under() {
    (cd "$1" && find . -type f -printf '%p %m\n' | sort)
}

command_names() {
    "$installed" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'
}

options_of() {
    "$installed" "$1" --help | sed -n 's/^  \(-.,\|   \) \(--[a-z-]*\).*/\2/p' | sort
}

# offers WORD...: what bash would complete the last of them to.
offers() {
    local COMP_WORDS=(shardfit "$@") COMPREPLY
    _shardfit shardfit "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\n' "${COMPREPLY[@]}" | sort
}

it_runs_the_demo() {
    expect 0 "$installed" generate -o table --rows 2000 --columns 8 --partitions 4
    expect 0 "$MPIEXEC" -n 2 "$installed" run "$prefix/share/shardfit/configs/demo.ini"
    expect 0 "$installed" show results.h5
    said X_7 out.txt
    diff <(files_under "$SHARDFIT_SOURCE/jobs" | cut -d' ' -f1) \
        <(files_under "$prefix/share/shardfit/jobs" | cut -d' ' -f1)
    expect 2 "$prefix/share/shardfit/jobs/array"
    said Usage
    diff -r "$SHARDFIT_SOURCE/docs" "$prefix/share/doc/shardfit/docs"
}

the_man_page_has_every_option() {
    local name option
    expect 0 groff -man -ww -Tascii -P-cbou -rLL=200n "$prefix/share/man/man1/shardfit.1"
    [[ ! -s err.txt ]] || fail "$(<err.txt)"
    said '(default: ")' out.txt
    for name in $(command_names); do
        sed -n "/^   shardfit $name/,/^ \{0,3\}[a-zA-Z]/p" out.txt >section.txt
        for option in $(options_of "$name" | grep -v -e --help); do said "$option" section.txt; done
    done
    said "--rows N" out.txt
}

bash_completes_commands_options_and_choices() {
    local name
    # shellcheck source=/dev/null
    source "$prefix/share/bash-completion/completions/shardfit"
    diff <(offers "" | grep -v '^-') <(command_names | sort)
    for name in $(command_names); do diff <(offers "$name" a.h5 -) <(options_of "$name"); done
    [[ $(offers pre) == predict && $(offers run --fr) == --fresh ]] || fail "a word is not completed"
    [[ $(offers import --separator "") == $'space\ntab' ]] || fail "the choices are not offered"
    [[ -z $(offers run "")$(offers import --like "") ]] || fail "words take the place of files"
}

the_package_holds_the_same() {
    # A site's own libraries belong to no package.
    ldd "$installed" | grep -q '=> /\(usr/\)\?lib/.*/libmpich' || return 0
    # For Ninja, cpack does not first run make, in a folder that other tests are using.
    expect 0 cpack --config "$SHARDFIT_BUILD/CPackConfig.cmake" -B . -D CPACK_CMAKE_GENERATOR=Ninja
    dpkg-deb --extract shardfit_*.deb unpacked
    diff <(files_under "$prefix") <(files_under unpacked/usr)
    [[ $(unpacked/usr/bin/shardfit --version) == "shardfit $(dpkg-deb --field shardfit_*.deb Version)" ]] ||
        fail "the package has another version"
    dpkg-deb --field shardfit_*.deb Depends >depends.txt
    local package
    for package in "mpich," libmpich12 libhdf5-mpich libscalapack-mpich libopenblas0-openmp; do
        said "$package" depends.txt
    done
    ! grep -e openmpi -e -dev depends.txt || fail "it depends on too much"
}

expect 0 cmake --install "$SHARDFIT_BUILD" --prefix "$prefix"
check_all it_runs_the_demo the_man_page_has_every_option \
    bash_completes_commands_options_and_choices the_package_holds_the_same
