#include "cases.h"

/* Checks every `step`th state. */
static void check_states(const crbm_model *model, crbm_side side, size_t first, size_t count, size_t step) {
    crbm_job job = job_for(model, (crbm_blas){0});
    double *out = NEW(double, count);
    CHECK(crbm_enumerate(&job, out, side, first, count) == CRBM_DONE);
    for (size_t i = 0; i < count; i += step)
        CHECK_CLOSE(out[i], naive_log_weight(model, side, naive_state(model, side, first + i)), 3e-5);
}

static void check_shape(const crbm_kernels *kernels, shape s) {
    if (s.blas.gemm || s.n_rows != 3) return;
    const crbm_model *model = random_model(kernels, s);
    for (crbm_side side = CRBM_VISIBLE; side <= CRBM_HIDDEN; side++)
        if (model->layers[side].discrete && model->layers[side].n_columns <= 17)
            check_states(model, side, 1, crbm_min(naive_count_states(model, side) - 1, 100), 3);
}

static void enumerated_states_match(const crbm_kernels *kernels) { for_each_shape(check_shape, kernels); }

static void enumeration_crosses_tasks(const crbm_kernels *kernels) {
    const crbm_model *model = random_model(kernels, (shape){.visible = DISCRETE, .n_columns = 6, .n_hidden = 14});
    check_states(model, CRBM_VISIBLE, 1000, 2 * 4096 + 1, 64);
    check_states(model, CRBM_HIDDEN, 3, 2 * 4096 + 1, 64);
}

const test enumeration_tests[] = {TEST(enumerated_states_match), TEST(enumeration_crosses_tasks), {0}};
