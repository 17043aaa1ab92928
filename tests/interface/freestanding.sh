#!/usr/bin/env bash
# The part of the runtime that compiled programs need becomes bitcode for any triple, with no system headers.
set -euo pipefail
clang=$1
cd "$(dirname "$0")/../.."

for triple in x86_64-linux-gnu aarch64-linux-gnu riscv64-linux-musl; do
    for source in runtime/*.c runtime/cuda/*.c; do
        "$clang" --target=$triple -std=c11 -ffreestanding -nostdlibinc -Wall -Wextra -Werror -DTG_VERSION='""' \
            -I. -Iruntime/include -emit-llvm -c "$source" -o /dev/null
    done
done
