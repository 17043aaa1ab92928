#include "check.h"
#include "mlp.h"

int main(void) {
    mlp_context *context;
    CHECK(mlp_context_create(NULL, &context) == MLP_OK);
#include "aot-interface.3.inc"
    CHECK(labels[1].length == 9 && memcmp(labels[1].data, "TWO PEARS", 9) == 0);
}
