#!/usr/bin/env bash
# Each public header stands alone, as C99 and as C++11.
set -euo pipefail
clang=$1
cd "$(dirname "$0")/../.."

for header in {runtime,engine}/include/tengra/*.h; do
    for standard in c99 c++11; do
        echo "#include <tengra/${header##*/}>" |
            "$clang" -x "${standard%%[0-9]*}" -std=$standard -pedantic -Wall -Wextra -Werror -fsyntax-only \
                -Iruntime/include -Iengine/include -
    done
done
