#!/bin/bash
# The program in the build folder loads no library from the folder in which it runs.
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"

echo "not a library" >libz.so.1
expect 0 "$SHARDFIT" --version
