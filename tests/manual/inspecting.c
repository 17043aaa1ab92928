#include <tengra/tengra.h>

#include "check.h"

int main(void) {
    tg_error error = {0};
    tg_tensor *images = tg_tensor_create(TG_F32, 2, (int64_t[]){2, 4}, NULL, NULL, NULL);
    tg_graph *g = tg_graph_create(NULL);
    tg_graph_load(g, "mlp.tg");
#include "inspecting.1.inc"
    CHECK(agrees && error.status == TG_OK);
    CHECK(remove("report.html") == 0 && remove("fused.dot") == 0);
    tg_graph_destroy(g);
    tg_tensor_release(images);
}
