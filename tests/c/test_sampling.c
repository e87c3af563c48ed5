#include <string.h>

#include "cases.h"

static crbm_chains chains_for(const crbm_model *model, const crbm_blas *blas, size_t n_rows) {
    crbm_arena arena = {0};
    crbm_take_chains(&arena, model, blas, n_rows);
    char *memory = allocate(arena.used + 63);
    arena = (crbm_arena){memory + (64 - (uintptr_t)memory % 64) % 64, 0};
    crbm_chains chains = crbm_take_chains(&arena, model, blas, n_rows);
    crbm_chains_reset(&chains, n_rows, (crbm_stream){0});
    return chains;
}

/* Products that start from nothing, then pay for a few flips, then for many. */
static void check_fixed_point(const crbm_kernels *kernels, shape s) {
    if (s.blas.gemm || s.visible > CATEGORICAL || s.hidden != CRBM_BINARY || s.n_rows > 200) return;
    const crbm_model *model = random_model(kernels, s);
    crbm_chains chains = chains_for(model, &s.blas, s.n_rows);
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

/* Every weight is at an end of the 16-bit range, and so small that only the width of the sums limits the path. */
static void fixed_point_sums_hold_65535_units_and_step_aside_for_more(const crbm_kernels *kernels) {
    enum { WIDTH = 66000, N_HIDDEN = 32 };
    static const crbm_blas no_blas = {0};
    static const size_t counts[] = {65535, 65534, 65535, WIDTH, 65536, 65535};
    crbm_model *model = keep(crbm_model_new(kernels, &(crbm_block_shape){CRBM_BINARY, WIDTH, 1}, 1,
                                            (crbm_block_shape){CRBM_BINARY, N_HIDDEN, 1}));
    float weights[N_HIDDEN], *cells = NEW(float, WIDTH);
    for (size_t j = 0; j < N_HIDDEN; j++) weights[j] = j % 5 % 2 ? -0x1p-8f : 0x1p-8f;
    for (size_t i = 0; i < WIDTH; i++) memcpy(crbm_row(model->weights[CRBM_VISIBLE], i), weights, sizeof weights);
    CHECK(crbm_model_pack(model, CRBM_PACK_ALL) == CRBM_DONE);
    crbm_chains chains = chains_for(model, &no_blas, 1);
    const crbm_rows rows = dense_rows(cells, 1, WIDTH);
    for (size_t round = 0; round < COUNT(counts); round++) {
        describe_case("%u active units", (unsigned)counts[round]);
        for (size_t i = 0; i < WIDTH; i++) cells[(i + 100 * round) % WIDTH] = i < counts[round];
        crbm_chains_read(&chains, CRBM_VISIBLE, &rows, 0);
        crbm_product(chains.inputs[CRBM_HIDDEN], model, CRBM_VISIBLE, &chains.states[CRBM_VISIBLE], 1,
                     &chains.sums[CRBM_VISIBLE], &no_blas);
        CHECK(chains.sums[CRBM_VISIBLE].valid);
        for (size_t j = 0; j < N_HIDDEN; j++)
            CHECK_CLOSE(chains.inputs[CRBM_HIDDEN].data[j], (double)counts[round] * weights[j], 1e-6);
    }
}

/* A block with few columns works on many rows at once, and on a lone row as a wide block does. */
static void labels_do_not_depend_on_the_number_of_rows(const crbm_kernels *kernels) {
    enum { N_ROWS = 37 };
    static const uint32_t label_counts[] = {1, 2, 7, 16, 17, 65, 256, 512, 513};
    for (uint32_t n_columns = 1; n_columns <= 6; n_columns++) {
        for (size_t i = 0; i < COUNT(label_counts); i++) {
            describe_case("%u columns of %u labels", n_columns, label_counts[i]);
            const crbm_block block = {CRBM_CATEGORICAL, n_columns, label_counts[i], 0, 3, {0}};
            const crbm_unit *unit = kernels->units[CRBM_CATEGORICAL];
            const size_t width = n_columns * label_counts[i];
            const crbm_matrix inputs = {NEW(float, N_ROWS *width), width};
            for (size_t k = 0; k < N_ROWS * width; k++) inputs.data[k] = random_between(-3, 3);
            float *results[2];
            double *totals[2];
            for (size_t way = 0; way < 2; way++) {
                /* Each row has its means, its draw, that draw's codes, and those read back. */
                const crbm_matrix out = {results[way] = NEW(float, N_ROWS * 4 * width), 4 * width};
                totals[way] = NEW(double, N_ROWS);
                for (size_t row = 0, n = way ? 1 : N_ROWS; row < N_ROWS; row += n) {
                    const crbm_matrix in = crbm_from(inputs, row, 0), draws = crbm_from(out, row, width),
                                      codes = crbm_from(out, row, 2 * width);
                    unit->mean(crbm_from(out, row, 0), in, n, &block);
                    unit->draw(draws, in, n, &block, &(crbm_stream){.seed = 5, .chain = 9 + (uint32_t)row});
                    unit->write(codes, draws, n, &block);
                    CHECK(!unit->read(crbm_from(out, row, 3 * width), codes, n, &block));
                    CHECK(!memcmp(draws.data, crbm_row(out, row) + 3 * width, width * sizeof(float)));
                    unit->add_log_normaliser(totals[way] + row, in, n, &block);
                }
            }
            CHECK(!memcmp(results[0], results[1], N_ROWS * 4 * width * sizeof(float)));
            for (size_t row = 0; row < N_ROWS; row++) CHECK_CLOSE(totals[0][row], totals[1][row], 1e-6);
            release();
        }
    }
}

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
                               TEST(fixed_point_sums_hold_65535_units_and_step_aside_for_more),
                               TEST(labels_do_not_depend_on_the_number_of_rows),
                               TEST(a_resumed_walk_is_an_unbroken_one),
                               TEST(walks_reach_the_models_distribution),
                               TEST(annealing_finds_log_z),
                               {0}};
