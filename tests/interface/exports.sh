#!/usr/bin/env bash
# Each shared library exports exactly the functions that its headers declare, and the runtime's needs no LLVM.
set -euo pipefail
runtime=$1 everything=$2
cd "$(dirname "$0")/../.."

declared() { sed -nE 's/^TG_API [^(]*[ *](tg_[a-z0-9_]+)\(.*/\1/p' "$@" | sort; }
exported() { nm --dynamic --defined-only --format=posix "$1" | cut -d' ' -f1 | grep -v '^_' | sort; }

diff <(declared runtime/include/tengra/*.h) <(exported "$runtime")
diff <(declared {runtime,engine}/include/tengra/*.h engine/include/tengra/ops/*.h) <(exported "$everything")
needed=$(readelf --dynamic "$runtime")
[[ $needed != *LLVM* ]]
