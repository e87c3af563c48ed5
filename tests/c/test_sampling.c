#include <string.h>

#include "cases.h"

/* Products that start from nothing, then pay for a few flips, then for many. */
static void check_fixed_point(const crbm_kernels *kernels, shape s) {
    if (s.blas.gemm || s.visible > CATEGORICAL || s.hidden != CRBM_BINARY || s.n_rows > 200) return;
    const crbm_model *model = random_model(kernels, s);
    crbm_arena arena = {0};
    crbm_take_chains(&arena, model, &s.blas, s.n_rows);
    char *memory = allocate(arena.used + 63);
    arena = (crbm_arena){memory + (64 - (uintptr_t)memory % 64) % 64, 0};
    crbm_chains chains = crbm_take_chains(&arena, model, &s.blas, s.n_rows);
    crbm_chains_reset(&chains, s.n_rows, (crbm_stream){0});
    for (crbm_side side = CRBM_VISIBLE; side <= CRBM_HIDDEN; side++) {
        const size_t width = model->layers[side].n_columns;
        const crbm_matrix inputs = chains.inputs[crbm_other(side)];
        float *cells = NEW(float, s.n_rows *width);
        const crbm_rows rows = dense_rows(cells, s.n_rows, width);
        for (size_t round = 0; round < 3; round++) {
            const float *fresh = random_rows(model, side, s.n_rows, round == 2 ? 0.1 : 0.6);
            for (size_t i = 0; i < s.n_rows * width; i += round == 1 ? 5 : 1) cells[i] = fresh[i];
            crbm_chains_read(&chains, side, &rows, 0);
            crbm_product(inputs, model, side, &chains.states[side], s.n_rows, &chains.sums[side], &s.blas);
            CHECK(chains.sums[side].valid == crbm_model_suits_fixed(model));
            for (size_t r = 0; r < s.n_rows; r++) {
                const double *expected = naive_inputs(model, side, cells + r * width);
                for (size_t j = 0; j < model->layers[crbm_other(side)].n_slots; j++)
                    CHECK_CLOSE(crbm_row(inputs, r)[j], expected[j], (double)width * model->unit / 2 + 1e-6);
            }
        }
    }
}

static void fixed_point_is_within_its_bound(const crbm_kernels *kernels) { for_each_shape(check_fixed_point, kernels); }

static float *walk(crbm_job job, const float *start, size_t n_chains, uint64_t first_step, uint64_t n_sweeps) {
    const size_t width = job.model->layers[CRBM_VISIBLE].n_columns;
    const crbm_rows rows = dense_rows(start, n_chains, width);
    const crbm_walk plan = {.n_chains = n_chains,
                            .n_sweeps = n_sweeps,
                            .start = &rows,
                            .stream = {.seed = 3, .step = first_step},
                            .out = {NEW(float, n_chains *width), width}};
    CHECK(crbm_run_walk(&job, &plan) == CRBM_DONE);
    return plan.out.data;
}

static void check_resuming(const crbm_kernels *kernels, shape s) {
    const crbm_job job = job_for(random_model(kernels, s), s.blas);
    const size_t size = s.n_rows * job.model->layers[CRBM_VISIBLE].n_columns * sizeof(float);
    const float *start = random_rows(job.model, CRBM_VISIBLE, s.n_rows, 0.5);
    CHECK(!memcmp(walk(job, start, s.n_rows, 0, 3), walk(job, walk(job, start, s.n_rows, 0, 1), s.n_rows, 1, 2), size));
}

static void a_resumed_walk_is_an_unbroken_one(const crbm_kernels *kernels) { for_each_shape(check_resuming, kernels); }

static void walks_reach_the_models_distribution(const crbm_kernels *kernels) {
    enum { N_CHAINS = 8000, WIDTH = 4 };
    const crbm_unit_type hidden_types[] = {CRBM_BINARY, CRBM_GAUSSIAN, CRBM_DRELU};
    for (size_t h = 0; h < COUNT(hidden_types); h++) {
        describe_case("hidden units %d", hidden_types[h]);
        const crbm_model *model = random_model(kernels, (shape){DISCRETE, hidden_types[h], WIDTH / 2, 3, 0, {0}});
        const float *ends = walk(job_for(model, (crbm_blas){0}), NEW(float, N_CHAINS *WIDTH), N_CHAINS, 0, 25);
        const double log_z = naive_log_partition(model, CRBM_VISIBLE);
        for (size_t number = 0; number < naive_count_states(model, CRBM_VISIBLE); number++) {
            const float *state = naive_state(model, CRBM_VISIBLE, number);
            const double expected = N_CHAINS * exp(naive_log_weight(model, CRBM_VISIBLE, state) - log_z);
            double count = 0;
            for (size_t chain = 0; chain < N_CHAINS; chain++)
                count += !memcmp(ends + chain * WIDTH, state, WIDTH * sizeof *state);
            CHECK(fabs(count - expected) < 5 * sqrt(expected) + 2);
        }
    }
}

static void annealing_finds_log_z(const crbm_kernels *kernels) {
    enum { N_CHAINS = 200, N_SWEEPS = 200 };
    const crbm_model *model = random_model(kernels, (shape){.visible = MIXED, .n_columns = 3, .n_hidden = 6});
    const crbm_layer *layers = model->layers;
    float betas[N_SWEEPS + 1];
    for (size_t t = 0; t <= N_SWEEPS; t++) betas[t] = (float)t / N_SWEEPS;
    const crbm_walk plan = {.n_chains = N_CHAINS,
                            .n_sweeps = N_SWEEPS,
                            .bases = {layers[CRBM_VISIBLE].bias, layers[CRBM_HIDDEN].bias},
                            .betas = betas,
                            .log_weights = NEW(double, N_CHAINS),
                            .out = {NEW(float, N_CHAINS * 9), 9}};
    crbm_job job = job_for(model, (crbm_blas){0});
    CHECK(crbm_run_walk(&job, &plan) == CRBM_DONE);
    double mean = 0, log_z = 0;
    for (size_t chain = 0; chain < N_CHAINS; chain++) mean += exp(plan.log_weights[chain]) / N_CHAINS;
    for (crbm_side side = CRBM_VISIBLE; side <= CRBM_HIDDEN; side++)
        crbm_layer_add_log_normaliser(&layers[side], &log_z, crbm_repeated(layers[side].bias), 1);
    CHECK_CLOSE(log_z + log(mean) - naive_log_partition(model, CRBM_HIDDEN), 0, 0.1);
}

const test sampling_tests[] = {TEST(fixed_point_is_within_its_bound),
                               TEST(a_resumed_walk_is_an_unbroken_one),
                               TEST(walks_reach_the_models_distribution),
                               TEST(annealing_finds_log_z),
                               {0}};
