/* A model from arrays, and one row through it. From the repository's root:

       cc -O2 -I csrc/include examples/c/features.c csrc/[a-z]*.c -lm -o features && ./features */
#include <stdio.h>
#include <stdlib.h>

#include "crbm.h"

enum { N_COLUMNS = 4, N_HIDDEN = 2 };

static void check(crbm_status status) {
    if (status == CRBM_OK) return;
    fprintf(stderr, "%s\n", crbm_message(status));
    exit(EXIT_FAILURE);
}

int main(void) {
    /* One hidden unit looks for ink on the left, and the other on the right. */
    const float components[N_HIDDEN * N_COLUMNS] = {2, 2, -2, -2, -2, -2, 2, 2};
    const float intercept_visible[N_COLUMNS] = {0}, intercept_hidden[N_HIDDEN] = {0};
    const crbm_spec spec = {.n_columns = N_COLUMNS,
                            .n_hidden = N_HIDDEN,
                            .components = components,
                            .intercept_visible = intercept_visible,
                            .intercept_hidden = intercept_hidden};
    crbm_rbm *rbm;
    check(crbm_create(&rbm, &spec));

    const size_t size = crbm_workspace_size(rbm, 1);
    void *memory = malloc(size);
    crbm_workspace *workspace;
    check(crbm_workspace_init(&workspace, memory, size, rbm));

    const float row[N_COLUMNS] = {1, 1, 0, 0};
    float features[N_HIDDEN];
    double energy;
    check(crbm_features(features, row, 1, workspace));
    check(crbm_free_energy(&energy, row, 1, workspace));
    printf("features %.3f %.3f, free energy %.3f\n", features[0], features[1], energy);

    free(memory);
    crbm_destroy(rbm);
    return EXIT_SUCCESS;
}
