#!/usr/bin/env bash
# Each public header stands alone, as C99 and as C++11.
set -euo pipefail
clang=$1
cd "$(dirname "$0")/../.."

for header in {runtime,engine}/include/tengra/*.h engine/include/tengra/ops/*.h; do
    for standard in c99 c++11; do
        echo "#include <tengra/${header##*/tengra/}>" |
            "$clang" -x "${standard%%[0-9]*}" -std=$standard -pedantic -Wall -Wextra -Werror -fsyntax-only \
                -Iruntime/include -Iengine/include -
    done
done

# So do the macros, which only a call expands.
for standard in c99 c++11; do
    "$clang" -x "${standard%%[0-9]*}" -std=$standard -pedantic -Wall -Wextra -Werror -fsyntax-only \
        -Iruntime/include -Iengine/include - <<'END'
#include <tengra/tengra.h>
tg_value build(tg_graph *g, tg_value x, int rows) {
    x = tg_reshape(g, x, TG_INTS(rows, -1));
    x = tg_add(g, tg_zeros(g, TG_NO_INTS, TG_F32), tg_ones(g, TG_INTS_OF(tg_shape_of(g, x, TG_I32)), TG_F32));
    return tg_reduce_sum(g, x, TG_ALL_AXES, false);
}
END
done
