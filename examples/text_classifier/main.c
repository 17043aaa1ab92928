/* Calls the library that text_classifier.c or python/text_classifier.py writes. It needs nothing of Tengra's:
 *
 *     cc -Iout main.c out/libclassifier.a -lm -pthread
 */
#include <math.h>
#include <stdio.h>

#include "classifier.h"

int main(void) {
    const classifier_string texts[] = {classifier_string_of("Good, or GOOD and great"), classifier_string_of("Awful")};
    const double goodness[] = {3.0 / 5, -2};
    float probabilities[2][2];

    classifier_context *context;
    int failed = classifier_context_create(NULL, &context) != CLASSIFIER_OK ||
                 classifier_run(context, 2, texts, probabilities[0]) != CLASSIFIER_OK;
    if (failed) fprintf(stderr, "%s\n", classifier_error(context));
    for (int i = 0; i < 2 && !failed; i++) {
        printf("%.3f  \"%.*s\"\n", probabilities[i][1], (int)texts[i].length, texts[i].data);
        failed = !(fabs(probabilities[i][1] - 1 / (1 + exp(-2 * goodness[i]))) < 1e-6);
    }
    classifier_context_destroy(context);
    classifier_shutdown();
    return failed;
}
