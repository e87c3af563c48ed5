#include "cases.h"

static const uint32_t widths[] = {1,  2,  3,  4,  5,  7,   8,   9,   15,  16,  17,  31,  32,  33,
                                  63, 64, 65, 95, 97, 127, 128, 129, 255, 256, 257, 511, 512, 513};
static const size_t row_counts[] = {1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 129, 256, 257, 512, 513};

static void try_shape(void (*run)(const crbm_kernels *, shape), const crbm_kernels *kernels, shape s) {
    describe_case("units %d and %d, %u columns, %u hidden, %u rows, gemm %d, always %d", s.visible, s.hidden,
                  s.n_columns, s.n_hidden, (unsigned)s.n_rows, s.blas.gemm != NULL, s.blas.always);
    run(kernels, s);
    release();
}

void for_each_shape(void (*run)(const crbm_kernels *, shape), const crbm_kernels *kernels) {
    static const struct {
        visible_units visible;
        crbm_unit_type hidden;
    } pairs[] = {{BINARY, CRBM_BINARY}, {CATEGORICAL, CRBM_BINARY}, {GAUSSIAN, CRBM_BINARY},
                 {MIXED, CRBM_BINARY},  {BINARY, CRBM_GAUSSIAN},    {DISCRETE, CRBM_DRELU}};
    static const crbm_blas ways[] = {{NULL, false}, {naive_gemm, false}, {naive_gemm, true}};
    for (size_t p = 0; p < COUNT(pairs); p++) {
        for (size_t w = 0; w < COUNT(ways); w++) {
            const visible_units visible = pairs[p].visible;
            const crbm_unit_type hidden = pairs[p].hidden;
            for (size_t i = 0; i < COUNT(widths); i++) {
                try_shape(run, kernels, (shape){visible, hidden, widths[i], 5, 3, ways[w]});
                try_shape(run, kernels, (shape){visible, hidden, 5, widths[i], 3, ways[w]});
            }
            for (size_t i = 0; i < COUNT(row_counts); i++)
                try_shape(run, kernels, (shape){visible, hidden, 3, 5, row_counts[i], ways[w]});
            try_shape(run, kernels, (shape){visible, hidden, 65, 129, 17, ways[w]});
        }
    }
}

static uint64_t generator;

float random_between(double low, double high) {
    generator = generator * 6364136223846793005u + 1442695040888963407u;
    return (float)(low + (high - low) * (double)(generator >> 44) * 0x1p-20);
}

static void fill(float *values, size_t count, double low, double high) {
    for (size_t i = 0; i < count; i++) values[i] = random_between(low, high);
}

static void randomise(const crbm_layer *layer) {
    fill(layer->bias, layer->n_slots, -1, 1);
    for (const crbm_block *block = layer->blocks; block < layer->blocks + layer->n_blocks; block++) {
        if (block->type == CRBM_GAUSSIAN) {
            fill(crbm_row(block->params, 0), block->n_columns, 0.7, 1.5);
            fill(crbm_row(block->params, 1), block->n_columns, 100, 100); /* the cap on the precision */
        }
        for (size_t s = 0; block->type == CRBM_DRELU && s < 2; s++) {
            fill(crbm_row(block->params, s), block->n_columns, 0.7, 1.5);
            fill(crbm_row(block->params, 2 + s), block->n_columns, -1, 1);
        }
    }
}

crbm_model *random_model(const crbm_kernels *kernels, shape s) {
    const crbm_block_shape blocks[] = {
        {CRBM_BINARY, s.n_columns, 1}, {CRBM_CATEGORICAL, s.n_columns, 3}, {CRBM_GAUSSIAN, s.n_columns, 1}};
    const size_t n_blocks = s.visible == MIXED ? 3 : s.visible == DISCRETE ? 2 : 1;
    const crbm_block_shape hidden = {s.hidden, s.n_hidden, 1};
    crbm_model *model = keep(crbm_model_new(kernels, n_blocks > 1 ? blocks : blocks + s.visible, n_blocks, hidden));
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE];
    const double largest = 2 / sqrt((double)crbm_max(visible->n_columns, s.n_hidden)); /* so that no unit saturates */
    generator = (uint64_t)s.n_columns << 32 | s.n_hidden;
    for (size_t i = 0; i < visible->n_slots; i++)
        fill(crbm_row(model->weights[CRBM_VISIBLE], i), s.n_hidden, -largest, largest);
    fill(model->visible_means, visible->n_slots, 0.2, 0.4);
    randomise(visible);
    randomise(&model->layers[CRBM_HIDDEN]);
    CHECK(crbm_model_pack(model, CRBM_PACK_ALL) == CRBM_DONE);
    return model;
}

float *random_rows(const crbm_model *model, crbm_side side, size_t n_rows, double density) {
    const crbm_layer *layer = &model->layers[side];
    float *rows = NEW(float, n_rows * layer->n_columns), *cell = rows;
    for (size_t row = 0; row < n_rows; row++)
        for (const crbm_block *block = layer->blocks; block < layer->blocks + layer->n_blocks; block++)
            for (size_t i = 0; i < block->n_columns; i++)
                *cell++ = block->type == CRBM_BINARY        ? (float)(random_between(0, 1) < density)
                          : block->type == CRBM_CATEGORICAL ? floorf(random_between(0, block->n_labels))
                                                            : random_between(-2, 2);
    return rows;
}

crbm_rows dense_rows(const float *values, size_t n_rows, size_t width) {
    return (crbm_rows){
        .n_rows = n_rows, .number = CRBM_FLOAT32, .values = values, .row_bytes = (ptrdiff_t)(width * sizeof *values)};
}

crbm_job job_for(const crbm_model *model, crbm_blas blas) { return (crbm_job){.model = model, .blas = blas}; }

crbm_training training_for(const crbm_model *model, crbm_method method, size_t n_chains) {
    static const float betas[] = {1, 0.7f, 0.3f};
    const size_t n_visible = model->layers[CRBM_VISIBLE].n_slots, n_hidden = model->layers[CRBM_HIDDEN].n_slots;
    const size_t n_betas = method == CRBM_PT ? COUNT(betas) : 1;
    float *scales = NEW(float, n_visible);
    float *variances = NEW(float, n_hidden);
    fill(scales, n_visible, 1, 1), fill(variances, n_hidden, 1, 1);
    return (crbm_training){.method = method,
                           .k = 1,
                           .n_chains = n_chains,
                           .scales = scales,
                           .gains = scales,
                           .seed = 7,
                           .hidden_means = NEW(float, n_hidden),
                           .hidden_variances = variances,
                           .chains = NEW(float, n_betas *n_chains *n_hidden),
                           .n_betas = n_betas,
                           .betas = betas,
                           .bases = {NEW(float, n_visible), NEW(float, n_hidden)}};
}

crbm_batches full_batches(crbm_rows rows, size_t n_updates, float rate) {
    crbm_rows *repeated = NEW(crbm_rows, 1);
    int64_t *picks = NEW(int64_t, n_updates * rows.n_rows), *bounds = NEW(int64_t, n_updates + 1);
    float *rates = NEW(float, n_updates);
    for (size_t i = 0; i < n_updates * rows.n_rows; i++) picks[i] = (int64_t)(i % rows.n_rows);
    for (size_t u = 0; u < n_updates; u++) bounds[u + 1] = (int64_t)((u + 1) * rows.n_rows), rates[u] = rate;
    *repeated = rows;
    repeated->n_rows *= n_updates, repeated->picks = picks;
    return (crbm_batches){.rows = repeated, .bounds = bounds, .rates = rates, .n_updates = n_updates};
}
