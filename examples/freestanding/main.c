/* Runs model.tg on a Cortex-M4 with no operating system and no C library, and checks its answers. */
#include "board.h"
#include "model.h"

enum { PIXELS = 9, SHAPES = 3 };

/* The right shape's score is e^4 / (e^4 + e^2 + 1) for a line, and otherwise e^2 / (e^2 + 2). */
static const struct {
    const char *name;
    float image[PIXELS], score;
} shapes[SHAPES] = {
    {"a row\n", {0, 0, 0, 1, 1, 1, 0, 0, 0}, 0.8668133F},
    {"a column\n", {0, 0, 1, 0, 0, 1, 0, 0, 1}, 0.8668133F},
    {"something else\n", {1, 0, 0, 0, 1, 0, 0, 0, 1}, 0.7869860F},
};

static _Alignas(MODEL_WORKSPACE_ALIGNMENT) char workspace[MODEL_RUN_WORKSPACE_BYTES];

int main(void) {
    for (int i = 0; i < SHAPES; i++) {
        float scores[SHAPES];
        model_error error;
        if (model_run(workspace, sizeof workspace, shapes[i].image, scores, &error) != MODEL_OK) {
            board_print(error.message);
            return 1;
        }
        int best = 0;
        for (int j = 1; j < SHAPES; j++)
            if (scores[j] > scores[best]) best = j;
        board_print(shapes[best].name);
        float difference = scores[i] - shapes[i].score;
        if (!(difference > -1e-6F && difference < 1e-6F)) return 1;
    }
    return 0;
}
