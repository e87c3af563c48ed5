#include <string.h>

#include "cases.h"

#define TOLERANCE 3e-5

/* The core's features and log-weights of `rows`, against the reference's of the same cells. */
static void check_rows(crbm_job job, const crbm_rows *rows, const float *cells) {
    const size_t width = job.model->layers[CRBM_VISIBLE].n_columns, n_hidden = job.model->layers[CRBM_HIDDEN].n_slots;
    const crbm_matrix features = {NEW(float, rows->n_rows *n_hidden), n_hidden};
    double *log_weights = NEW(double, rows->n_rows);
    CHECK(crbm_respond(&job, features, CRBM_VISIBLE, rows, NULL) == CRBM_DONE);
    CHECK(crbm_log_weights(&job, log_weights, rows, NULL) == CRBM_DONE);
    CHECK(!(job.found & ~(unsigned)CRBM_FRACTIONS));
    for (size_t r = 0; r < rows->n_rows; r++) {
        const double *means = naive_means(job.model, CRBM_VISIBLE, cells + r * width);
        for (size_t j = 0; j < n_hidden; j++) CHECK_CLOSE(crbm_row(features, r)[j], means[j], TOLERANCE);
        CHECK_CLOSE(log_weights[r], naive_log_weight(job.model, CRBM_VISIBLE, cells + r * width), TOLERANCE);
    }
}

static void check_upward(const crbm_kernels *kernels, shape s) {
    const crbm_model *model = random_model(kernels, s);
    const size_t width = model->layers[CRBM_VISIBLE].n_columns;
    const float *cells = random_rows(model, CRBM_VISIBLE, s.n_rows, s.n_columns % 2 ? 0.3 : 0.95);
    const crbm_rows rows = dense_rows(cells, s.n_rows, width);
    check_rows(job_for(model, s.blas), &rows, cells);
}

static void features_and_free_energies_match(const crbm_kernels *kernels) { for_each_shape(check_upward, kernels); }

static void check_downward(const crbm_kernels *kernels, shape s) {
    const crbm_model *model = random_model(kernels, s);
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE];
    const float *cells = random_rows(model, CRBM_HIDDEN, s.n_rows, 0.4);
    const crbm_rows rows = dense_rows(cells, s.n_rows, s.n_hidden);
    const crbm_matrix out = {NEW(float, s.n_rows * visible->n_columns), visible->n_columns};
    crbm_job job = job_for(model, s.blas);
    CHECK(crbm_respond(&job, out, CRBM_HIDDEN, &rows, NULL) == CRBM_DONE);
    for (size_t r = 0; r < s.n_rows; r++) {
        const double *means = naive_means(model, CRBM_HIDDEN, cells + r * s.n_hidden);
        for (const crbm_block *block = visible->blocks; block < visible->blocks + visible->n_blocks; block++) {
            for (size_t i = 0; i < block->n_columns; i++) {
                const double *own = means + block->first_slot + i;
                const float cell = crbm_row(out, r)[block->first_column + i];
                if (block->type != CRBM_CATEGORICAL) CHECK_CLOSE(cell, *own, TOLERANCE);
                for (size_t label = 0; block->type == CRBM_CATEGORICAL && label < block->n_labels; label++)
                    CHECK(own[(size_t)cell * block->n_columns] > own[label * block->n_columns] - TOLERANCE);
            }
        }
    }
}

static void visible_means_match(const crbm_kernels *kernels) { for_each_shape(check_downward, kernels); }

/* Each row's entries are in falling order, and with `split` each comes as two halves. */
static crbm_rows sparse_rows(const float *cells, size_t n_rows, size_t width, bool split) {
    size_t n_stored = 0;
    for (size_t i = 0; i < n_rows * width; i++) n_stored += cells[i] == 0 ? 0 : 1 + split;
    int64_t *starts = NEW(int64_t, n_rows + 1), k = 0;
    int32_t *indices = NEW(int32_t, n_stored);
    float *values = NEW(float, n_stored);
    for (size_t r = 0; r < n_rows; starts[++r] = k)
        for (size_t c = width; c--;)
            for (int part = 0; cells[r * width + c] != 0 && part <= split; part++, k++)
                indices[k] = (int32_t)c, values[k] = cells[r * width + c] / (split ? 2.f : 1.f);
    return (crbm_rows){.n_rows = n_rows,
                       .number = CRBM_FLOAT32,
                       .values = values,
                       .starts = starts,
                       .indices = indices,
                       .n_stored = n_stored};
}

static void check_sparse(const crbm_kernels *kernels, shape s) {
    if (s.visible != BINARY) return;
    const crbm_model *model = random_model(kernels, s);
    float *cells = random_rows(model, CRBM_VISIBLE, s.n_rows, 0.2);
    cells[s.n_columns - 1] = s.n_hidden % 2 ? 0.25f : 1;
    const crbm_rows rows = sparse_rows(cells, s.n_rows, s.n_columns, s.n_columns % 3 == 0);
    check_rows(job_for(model, s.blas), &rows, cells);
}

static void sparse_rows_match(const crbm_kernels *kernels) { for_each_shape(check_sparse, kernels); }

static void check_conversions(const crbm_kernels *kernels, shape s) {
    if (s.visible > CATEGORICAL || s.hidden != CRBM_BINARY || s.n_rows > 300) return;
    const crbm_model *model = random_model(kernels, s);
    const size_t width = s.n_columns;
    const float *cells = random_rows(model, CRBM_VISIBLE, s.n_rows, 0.4);
    uint8_t *bytes = NEW(uint8_t, s.n_rows * width);
    for (size_t i = 0; i < s.n_rows * width; i++) bytes[i] = (uint8_t)cells[i];
    check_rows(job_for(model, s.blas),
               &(crbm_rows){.n_rows = s.n_rows, .number = CRBM_UINT8, .values = bytes, .row_bytes = (ptrdiff_t)width},
               cells);

    /* Rows and columns in reverse, and each cell as 4 x + 3. */
    double *stored = NEW(double, s.n_rows *width), *offsets = NEW(double, width), *factors = NEW(double, width);
    uint32_t *order = NEW(uint32_t, width);
    int64_t *picks = NEW(int64_t, s.n_rows);
    for (size_t i = 0; i < s.n_rows * width; i++) stored[s.n_rows * width - 1 - i] = 4 * cells[i] + 3;
    for (size_t c = 0; c < width; c++) order[c] = (uint32_t)(width - 1 - c), offsets[c] = 3, factors[c] = 0.25;
    for (size_t r = 0; r < s.n_rows; r++) picks[r] = (int64_t)(s.n_rows - 1 - r);
    const crbm_rows rows = {.n_rows = s.n_rows,
                            .picks = picks,
                            .number = CRBM_FLOAT64,
                            .values = stored,
                            .row_bytes = (ptrdiff_t)(width * sizeof *stored),
                            .scaling = {order, offsets, factors}};
    check_rows(job_for(model, s.blas), &rows, cells);
}

static void bytes_and_scaled_doubles_match(const crbm_kernels *kernels) { for_each_shape(check_conversions, kernels); }

static unsigned found_in(const crbm_model *model, crbm_rows rows) {
    crbm_job job = job_for(model, (crbm_blas){0});
    CHECK(crbm_log_weights(&job, NEW(double, rows.n_rows), &rows, NULL) == CRBM_DONE);
    return job.found;
}

static void malformed_sparse_rows_are_reported(const crbm_kernels *kernels) {
    const crbm_model *model = random_model(kernels, (shape){.n_columns = 64, .n_hidden = 5});
    const struct {
        int64_t starts[2];
        int32_t indices[2];
    } bad[] = {{{0, 2}, {1, 64}}, {{0, 2}, {-1, 3}}, {{0, 2}, {0, INT32_MAX}},
               {{0, 3}, {0, 1}},  {{2, 1}, {0, 1}},  {{-1, 1}, {0, 1}}};
    for (size_t i = 0; i < COUNT(bad); i++)
        CHECK(CRBM_BAD_INDEX & found_in(model, (crbm_rows){.n_rows = 1,
                                                           .number = CRBM_FLOAT32,
                                                           .values = (float[]){1, 1},
                                                           .starts = bad[i].starts,
                                                           .indices = bad[i].indices,
                                                           .n_stored = 2}));
}

static void odd_cells_are_reported_from_every_lane(const crbm_kernels *kernels) {
    enum { WIDTH = 67 };
    const struct {
        visible_units visible;
        float cell;
        unsigned found;
    } odd[] = {{BINARY, 0.5f, CRBM_FRACTIONS},
               {BINARY, 2, CRBM_OUTSIDE},
               {BINARY, NAN, CRBM_GAPS},
               {GAUSSIAN, -INFINITY, CRBM_OUTSIDE},
               {GAUSSIAN, NAN, CRBM_GAPS},
               {CATEGORICAL, NAN, CRBM_GAPS},
               {CATEGORICAL, 3, CRBM_GAPS | CRBM_UNKNOWN_LABEL}};
    for (size_t i = 0; i < COUNT(odd); i++) {
        const crbm_model *model =
            random_model(kernels, (shape){.visible = odd[i].visible, .n_columns = WIDTH, .n_hidden = 5});
        for (size_t c = 0; c < WIDTH; c++) {
            float row[WIDTH] = {0};
            row[c] = odd[i].cell;
            CHECK(found_in(model, dense_rows(row, 1, WIDTH)) == odd[i].found);
        }
    }
}

#ifdef CRBM_RED_ZONES
static void the_sanitizer_sees_between_an_arenas_pieces(const crbm_kernels *kernels) {
    const crbm_model *model = random_model(kernels, (shape){.n_columns = CRBM_LINE, .n_hidden = 1});
    CHECK(!__asan_address_is_poisoned(model->visible_means + CRBM_LINE - 1));
    CHECK(__asan_address_is_poisoned(model->visible_means + CRBM_LINE));
}
#endif

const test inference_tests[] = {TEST(features_and_free_energies_match),
                                TEST(visible_means_match),
                                TEST(sparse_rows_match),
                                TEST(bytes_and_scaled_doubles_match),
                                TEST(malformed_sparse_rows_are_reported),
                                TEST(odd_cells_are_reported_from_every_lane),
#ifdef CRBM_RED_ZONES
                                TEST(the_sanitizer_sees_between_an_arenas_pieces),
#endif
                                {0}};
