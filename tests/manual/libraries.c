#include "check.h"
#include "mlp.h"
#include "model.h"
#include "pool.h"

#include "aot-interface.4.inc" /* a declaration, which must agree with pool.h */

static int64_t used;

static void use(const float *data, int64_t rows, int64_t columns) { used = (int64_t)data[3] + rows + columns; }
static void board_print(const char *text) { fputs(text, stderr); }

int main(void) {
    int64_t batch = 1;
    float x[4] = {-1, 2, -3, 4}, y[4], image[9] = {0}, scores[9];
    {
#include "aot-interface.1.inc"
        CHECK(y[0] == 0 && y[3] == 4);
    }
    mlp_context *context;
#include "aot-interface.5.inc"
#include "aot-interface.2.inc"
    CHECK(used == 9);
#include "freestanding.1.inc"
    CHECK(scores[8] == 1.0F / 9);
}
