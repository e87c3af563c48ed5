/* tests/test_capi.py compares every kind of column with the Python package. These are the rules about memory. */
#include <string.h>

#include "cases.h"
#include "crbm.h"

static crbm_spec spec_for(const crbm_model *model) {
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE], *hidden = &model->layers[CRBM_HIDDEN];
    float *components = NEW(float, hidden->n_slots * visible->n_slots);
    for (size_t i = 0; i < visible->n_slots; i++)
        for (size_t j = 0; j < hidden->n_slots; j++)
            components[j * visible->n_slots + i] = crbm_row(model->weights[CRBM_VISIBLE], i)[j];
    return (crbm_spec){.n_columns = visible->n_columns,
                       .n_hidden = hidden->n_columns,
                       .components = components,
                       .intercept_visible = visible->bias,
                       .intercept_hidden = hidden->bias,
                       .kernels = model->kernels->name};
}

static crbm_spec small_spec(const crbm_kernels *kernels) {
    return spec_for(random_model(kernels, (shape){.n_columns = 3, .n_hidden = 2}));
}

/* Misaligned, and with not a byte to spare. */
static crbm_workspace *workspace_for(const crbm_rbm *rbm, size_t n_rows) {
    const size_t size = crbm_workspace_size(rbm, n_rows);
    crbm_workspace *workspace;
    CHECK(crbm_workspace_init(&workspace, (char *)memset(allocate(size + 1), 0xFF, size + 1) + 1, size, rbm) ==
          CRBM_OK);
    return workspace;
}

static void check_calls(const crbm_kernels *kernels, shape s) {
    if (s.visible != BINARY || s.hidden != CRBM_BINARY || s.blas.gemm) return;
    const crbm_model *model = random_model(kernels, s);
    const crbm_spec spec = spec_for(model);
    crbm_rbm *rbm;
    CHECK(crbm_create(&rbm, &spec) == CRBM_OK);
    const size_t n_allocations = n_core_allocations, n_cells = s.n_rows * s.n_columns;
    crbm_workspace *workspace = workspace_for(rbm, s.n_hidden % 2 ? 2 : s.n_rows);
    float *cells = random_rows(model, CRBM_VISIBLE, s.n_rows, 0.3), *features = NEW(float, s.n_rows *s.n_hidden);
    double *energies = NEW(double, s.n_rows);
    CHECK(crbm_features(features, cells, s.n_rows, workspace) == CRBM_OK);
    CHECK(crbm_free_energy(energies, cells, s.n_rows, workspace) == CRBM_OK);
    for (size_t r = 0; r < s.n_rows; r++) {
        const double *means = naive_means(model, CRBM_VISIBLE, cells + r * s.n_columns);
        for (size_t j = 0; j < s.n_hidden; j++) CHECK_CLOSE(features[r * s.n_hidden + j], means[j], 1e-5);
        CHECK_CLOSE(energies[r], -naive_log_weight(model, CRBM_VISIBLE, cells + r * s.n_columns), 1e-5);
    }
    float *drawn = memcpy(NEW(float, n_cells), cells, n_cells * sizeof *cells);
    CHECK(crbm_gibbs(drawn, drawn, s.n_rows, 3, 11, workspace) == CRBM_OK);
    CHECK(n_core_allocations == n_allocations);

    const crbm_rows rows = dense_rows(cells, s.n_rows, s.n_columns);
    const crbm_walk walk = {.n_chains = s.n_rows,
                            .n_sweeps = 3,
                            .start = &rows,
                            .stream = {.seed = 11},
                            .out = {NEW(float, n_cells), s.n_columns}};
    crbm_job job = job_for(model, s.blas);
    CHECK(crbm_run_walk(&job, &walk) == CRBM_DONE && !memcmp(drawn, walk.out.data, n_cells * sizeof *drawn));
    crbm_destroy(rbm);
}

static void api_calls_match_and_do_not_allocate(const crbm_kernels *kernels) { for_each_shape(check_calls, kernels); }

static void api_refuses_bad_specs(const crbm_kernels *kernels) {
    const float with_nan[] = {0, NAN, 0, 0, 0, 0}, ones[] = {1, 1};
    const crbm_column bad_columns[][3] = {{{.kind = CRBM_KIND_DRELU}},
                                          {{.kind = (crbm_kind)99}},
                                          {{.kind = CRBM_KIND_CATEGORICAL}},
                                          {{.kind = CRBM_KIND_CATEGORICAL, .n_labels = UINT32_MAX}},
                                          {{.kind = CRBM_KIND_GAUSSIAN, .variance = 1}},
                                          {{.kind = CRBM_KIND_GAUSSIAN, .scale = 1}},
                                          {{.labels = with_nan}}};
    const crbm_column reals[3] = {{.kind = CRBM_KIND_GAUSSIAN, .scale = 1, .variance = 1}};
    crbm_spec specs[11 + COUNT(bad_columns)];
    for (size_t i = 0; i < COUNT(specs); i++) specs[i] = small_spec(kernels);
    specs[0].n_columns = 0;
    specs[1].n_hidden = SIZE_MAX;
    specs[2].components = NULL;
    specs[3].components = with_nan;
    specs[4].intercept_hidden = with_nan;
    specs[5].gap_starts = with_nan;
    specs[6].hidden = CRBM_KIND_CATEGORICAL;
    specs[7].hidden = CRBM_KIND_DRELU;
    specs[8].hidden = CRBM_KIND_GAUSSIAN, specs[8].hidden_params = with_nan + 2;
    specs[9].hidden = CRBM_KIND_GAUSSIAN, specs[9].hidden_params = ones, specs[9].columns = reals;
    specs[10].kernels = "mmx";
    for (size_t i = 0; i < COUNT(bad_columns); i++) specs[11 + i].columns = bad_columns[i];
    for (size_t i = 0; i < COUNT(specs); i++) {
        describe_case("spec %u", (unsigned)i);
        crbm_rbm *rbm = allocate(1);
        CHECK(crbm_create(&rbm, &specs[i]) == CRBM_ERROR_ARGUMENT && !rbm);
    }
}

static void api_refuses_bad_calls(const crbm_kernels *kernels) {
    crbm_spec spec = small_spec(kernels);
    spec.columns = (crbm_column[3]){{.kind = CRBM_KIND_SPIN}, {.kind = CRBM_KIND_GAUSSIAN, .scale = 2, .variance = 1}};
    crbm_rbm *rbm;
    CHECK(crbm_create(NULL, &spec) == CRBM_ERROR_ARGUMENT && crbm_create(&rbm, NULL) == CRBM_ERROR_ARGUMENT);
    CHECK(crbm_create(&rbm, &spec) == CRBM_OK);
    const size_t size = crbm_workspace_size(rbm, 1);
    crbm_workspace *workspace;
    CHECK(crbm_workspace_init(&workspace, allocate(size), size - 1, rbm) == CRBM_ERROR_MEMORY && !workspace);
    CHECK(crbm_workspace_init(&workspace, NULL, size, rbm) == CRBM_ERROR_ARGUMENT);
    workspace = workspace_for(rbm, SIZE_MAX);
    float out[3];
    double energy;
    const float row[] = {-1, 0, 1};
    CHECK(crbm_features(out, row, 1, NULL) == CRBM_ERROR_ARGUMENT);
    CHECK(crbm_free_energy(NULL, row, 1, workspace) == CRBM_ERROR_ARGUMENT);
    CHECK(crbm_gibbs(out, NULL, 1, 1, 0, workspace) == CRBM_ERROR_ARGUMENT);
    CHECK(crbm_features(NULL, NULL, 0, workspace) == CRBM_OK);
    CHECK(crbm_gibbs(out, (float[]){0, 0, 1}, 1, 0, 0, workspace) == CRBM_ERROR_VALUE);
    CHECK(crbm_gibbs(out, (float[]){NAN, 0, 1}, 1, 0, 0, workspace) == CRBM_ERROR_GAP);
    CHECK(crbm_free_energy(&energy, (float[]){1, NAN, INFINITY}, 1, workspace) == CRBM_ERROR_VALUE);
    CHECK(crbm_features(out, (float[]){NAN, 0, 1}, 1, workspace) == CRBM_OK && isfinite(out[0]));
    CHECK(crbm_gibbs(out, row, 1, 0, 0, workspace) == CRBM_OK && !memcmp(out, row, sizeof row));
    crbm_destroy(rbm);
}

static void api_survives_each_failed_allocation(const crbm_kernels *kernels) {
    const crbm_spec spec = small_spec(kernels);
    crbm_rbm *rbm;
    n_core_allocations = 0;
    CHECK(crbm_create(&rbm, &spec) == CRBM_OK && n_core_allocations);
    crbm_destroy(rbm);
    for (failing_allocation = n_core_allocations; failing_allocation; failing_allocation--) {
        n_core_allocations = 0;
        CHECK(crbm_create(&rbm, &spec) == CRBM_ERROR_MEMORY && !rbm);
    }
}

const test api_tests[] = {TEST(api_calls_match_and_do_not_allocate),
                          TEST(api_refuses_bad_specs),
                          TEST(api_refuses_bad_calls),
                          TEST(api_survives_each_failed_allocation),
                          {0}};
