/* Whatever tries the values of a column: conditionals, the pseudo-likelihood, and rows with gaps. */
#include "cases.h"

static void check_conditional(const crbm_kernels *kernels, shape s) {
    if (s.visible == GAUSSIAN || s.n_rows > 200) return;
    const crbm_model *model = random_model(kernels, s);
    const size_t width = model->layers[CRBM_VISIBLE].n_columns, n_values = s.visible == CATEGORICAL ? 3 : 2;
    const uint32_t column = s.n_columns - 1;
    float *cells = random_rows(model, CRBM_VISIBLE, s.n_rows, 0.4);
    const crbm_rows rows = dense_rows(cells, s.n_rows, width);
    double *out = NEW(double, s.n_rows *n_values);
    crbm_job job = job_for(model, s.blas);
    CHECK(crbm_column_log_weights(&job, out, &rows, column) == CRBM_DONE);
    for (float *row = cells; row < cells + s.n_rows * width; row += width, out += n_values) {
        row[column] = 0;
        const double first = naive_log_weight(model, CRBM_VISIBLE, row);
        for (size_t value = 1; value < n_values; value++) {
            row[column] = (float)value;
            CHECK_CLOSE(out[value] - out[0], naive_log_weight(model, CRBM_VISIBLE, row) - first, 1e-3);
        }
    }
}

static void conditionals_match(const crbm_kernels *kernels) { for_each_shape(check_conditional, kernels); }

static void check_imputing(const crbm_kernels *kernels, shape s) {
    if (s.n_rows > 100 || s.blas.gemm) return;
    const crbm_model *model = random_model(kernels, s);
    const size_t width = model->layers[CRBM_VISIBLE].n_columns;
    float *cells = random_rows(model, CRBM_VISIBLE, s.n_rows, 0.4), *out = NEW(float, s.n_rows *width);
    for (size_t i = 0; i < s.n_rows * width; i += 4) cells[i] = NAN;
    const crbm_rows rows = dense_rows(cells, s.n_rows, width);
    crbm_job job = job_for(model, s.blas);
    CHECK(crbm_impute(&job, (crbm_matrix){out, width}, &rows, NULL) == CRBM_DONE);
    for (size_t i = 0; i < s.n_rows * width; i++)
        CHECK(i % 4 ? out[i] == cells[i] : isfinite(out[i]) && isnan(cells[i]));
}

static void imputing_changes_only_gaps(const crbm_kernels *kernels) { for_each_shape(check_imputing, kernels); }

static size_t count_values(const crbm_model *model, size_t column) {
    return crbm_layer_grid(&model->layers[CRBM_VISIBLE], (uint32_t)column, 0, 0).count;
}

/* The log of the sum of p* over the values of some discrete columns. */
static double naive_sum(const crbm_model *model, float *row, const size_t *columns, size_t n_columns) {
    if (!n_columns) return naive_log_weight(model, CRBM_VISIBLE, row);
    const float given = row[*columns];
    double total = -INFINITY;
    for (size_t value = 0; value < count_values(model, *columns); value++) {
        row[*columns] = (float)value;
        const double term = naive_sum(model, row, columns + 1, n_columns - 1);
        total = fmax(total, term) + log1p(exp(-fabs(total - term)));
    }
    row[*columns] = given;
    return total;
}

static void check_pseudo_likelihood(const crbm_kernels *kernels, shape s) {
    if (s.blas.gemm || s.n_columns > 65 || s.n_rows > 129 || s.n_columns * s.n_hidden > 3000) return;
    const crbm_model *model = random_model(kernels, s);
    const size_t width = model->layers[CRBM_VISIBLE].n_columns;
    float *cells = random_rows(model, CRBM_VISIBLE, s.n_rows, 0.4), *last = cells + (s.n_rows - 1) * width;
    const crbm_rows rows = dense_rows(cells, s.n_rows, width);
    double *out = NEW(double, s.n_rows), expected = 0;
    crbm_job job = job_for(model, s.blas);
    CHECK(crbm_pseudo_log_likelihood(&job, out, &rows) == CRBM_DONE);
    for (size_t r = 0; r < s.n_rows; r++) CHECK(isfinite(out[r]));
    if (!model->layers[CRBM_VISIBLE].discrete) return;
    for (size_t column = 0; column < width; column++)
        expected += naive_sum(model, last, NULL, 0) - naive_sum(model, last, &column, 1);
    CHECK_CLOSE(out[s.n_rows - 1], expected, 1e-4);
}

static void pseudo_likelihoods_match(const crbm_kernels *kernels) { for_each_shape(check_pseudo_likelihood, kernels); }

static void check_summing(const crbm_kernels *kernels, shape s) {
    if (s.blas.gemm || s.n_columns < 3 || s.n_rows > 129 || s.visible == GAUSSIAN) return;
    const crbm_model *model = random_model(kernels, s);
    const size_t width = model->layers[CRBM_VISIBLE].n_columns,
                 gaps[] = {0, 1, s.n_columns - 1 + (s.visible > GAUSSIAN)};
    float *cells = random_rows(model, CRBM_VISIBLE, s.n_rows, 0.4);
    for (size_t r = 0; r < s.n_rows; r++)
        for (size_t i = 0; i < r % 4; i++) cells[r * width + gaps[i]] = NAN;
    const crbm_rows rows = dense_rows(cells, s.n_rows, width);
    double *out = NEW(double, s.n_rows);
    crbm_job job = job_for(model, s.blas);
    CHECK(crbm_sum_out_gaps(&job, out, &rows, 27) == CRBM_DONE);
    for (size_t r = 0; r < crbm_min(s.n_rows, 8); r++)
        CHECK_CLOSE(out[r], naive_sum(model, cells + r * width, gaps, r % 4), 3e-5);
    CHECK(crbm_sum_out_gaps(&job, out, &rows, 3) == CRBM_DONE);
    for (size_t r = 0; r < s.n_rows; r++) CHECK(!isnan(out[r]) == (r % 4 < 2));
}

static void summed_gaps_match(const crbm_kernels *kernels) { for_each_shape(check_summing, kernels); }

static void check_features(const crbm_kernels *kernels, shape s) {
    if (s.blas.gemm || s.n_columns > 33 || s.n_hidden > 129 || s.n_rows > 129) return;
    const crbm_model *model = random_model(kernels, s);
    const size_t width = model->layers[CRBM_VISIBLE].n_columns;
    float *cells = random_rows(model, CRBM_VISIBLE, s.n_rows, 0.4), *alone = NEW(float, s.n_hidden);
    for (size_t i = 0; i < s.n_rows * width; i++) cells[i] = i % 5 ? NAN : cells[i];
    const crbm_rows rows = dense_rows(cells, s.n_rows, width),
                    last = dense_rows(cells + (s.n_rows - 1) * width, 1, width);
    const crbm_matrix together = {NEW(float, s.n_rows *s.n_hidden), s.n_hidden};
    crbm_job job = job_for(model, s.blas);
    CHECK(crbm_respond(&job, together, CRBM_VISIBLE, &rows, NULL) == CRBM_DONE);
    CHECK(crbm_respond(&job, crbm_repeated(alone), CRBM_VISIBLE, &last, NULL) == CRBM_DONE);
    for (size_t j = 0; j < s.n_hidden; j++) CHECK_CLOSE(crbm_row(together, s.n_rows - 1)[j], alone[j], 3e-6);
    CHECK(crbm_respond(&job, crbm_repeated(alone), CRBM_VISIBLE, &last, &(crbm_stream){0}) == CRBM_DONE);
    for (size_t j = 0; j < s.n_hidden; j++) CHECK(isfinite(alone[j]));
}

static void features_with_gaps_do_not_depend_on_other_rows(const crbm_kernels *kernels) {
    for_each_shape(check_features, kernels);
}

const test gap_tests[] = {TEST(conditionals_match),
                          TEST(imputing_changes_only_gaps),
                          TEST(pseudo_likelihoods_match),
                          TEST(summed_gaps_match),
                          TEST(features_with_gaps_do_not_depend_on_other_rows),
                          {0}};
