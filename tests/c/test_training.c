#include "cases.h"

#define RATE 0.05f
#define L2 0.1f

/* Biases so large that every chain draws the row returned, which makes an update something to compute. */
static float *pin_chains(crbm_model *model) {
    float *row = random_rows(model, CRBM_VISIBLE, 1, 0.5);
    const double *slots = naive_slots(model, CRBM_VISIBLE, row);
    for (size_t i = 0; i < model->layers[CRBM_VISIBLE].n_slots; i++)
        model->layers[CRBM_VISIBLE].bias[i] = slots[i] != 0 ? 40 : -40;
    return row;
}

/* Adds weight * (v - centre, 1) x (h - centre, 1) to a (visible slots + 1, hidden slots + 1) gradient. */
static void add_row(double *gradient, const crbm_model *model, const float *const centres[2], const float *row,
                    double weight) {
    const size_t n_visible = model->layers[CRBM_VISIBLE].n_slots, n_hidden = model->layers[CRBM_HIDDEN].n_slots;
    const double *v = naive_slots(model, CRBM_VISIBLE, row), *h = naive_means(model, CRBM_VISIBLE, row);
    for (size_t i = 0; i <= n_visible; i++)
        for (size_t j = 0; j <= n_hidden; j++)
            *gradient++ += weight * (i < n_visible ? v[i] - centres[CRBM_VISIBLE][i] : 1) *
                           (j < n_hidden ? h[j] - centres[CRBM_HIDDEN][j] : 1);
}

static void check_update(const crbm_kernels *kernels, shape s) {
    if (s.visible == GAUSSIAN || s.visible == MIXED) return;
    crbm_model *before = random_model(kernels, s);
    pin_chains(before);
    crbm_model *after = random_model(kernels, s);
    const float *pinned = pin_chains(after), *cells = random_rows(after, CRBM_VISIBLE, s.n_rows, 0.3);
    const crbm_layer *old = before->layers, *new = after->layers;
    const size_t width = old[CRBM_VISIBLE].n_columns, n_visible = old[CRBM_VISIBLE].n_slots, n_hidden = s.n_hidden;

    crbm_training training = training_for(after, s.n_hidden % 3 ? CRBM_PCD : CRBM_CD, s.n_rows + 1);
    /* A real unit's penalty also pulls on its variance. test_gradients.py checks how far; here it only has to run. */
    training.l2 = old[CRBM_HIDDEN].discrete ? L2 : 1e-7f;
    training.centred = (s.n_columns + s.n_hidden + s.n_rows) % 2, training.k = 1 + s.n_columns % 2;
    float *hidden_centre = NEW(float, n_hidden);
    for (size_t j = 0; training.centred && j < n_hidden; j++)
        training.hidden_means[j] = hidden_centre[j] = random_between(0, 1);
    const float *const centres[2] = {training.centred ? before->visible_means : NEW(float, n_visible), hidden_centre};
    const crbm_batches batches = full_batches(dense_rows(cells, s.n_rows, width), 1, RATE);
    CHECK(crbm_train(after, &training, &batches, &s.blas, NULL) == CRBM_DONE);

    double *gradient = NEW(double, (n_visible + 1) * (n_hidden + 1)), *hidden_shifts = NEW(double, n_hidden);
    add_row(gradient, before, centres, pinned, -1);
    for (size_t r = 0; r < s.n_rows; r++) add_row(gradient, before, centres, cells + r * width, 1 / (double)s.n_rows);
    for (size_t i = 0; i < n_visible; i++, gradient += n_hidden + 1) {
        double shift = 0;
        for (size_t j = 0; j < n_hidden; j++) {
            const double weight = crbm_row(before->weights[CRBM_VISIBLE], i)[j];
            const double change = RATE * (gradient[j] - training.l2 * weight);
            CHECK_CLOSE(crbm_row(after->weights[CRBM_VISIBLE], i)[j], weight + change, 1e-5);
            shift += change * centres[CRBM_HIDDEN][j];
            hidden_shifts[j] += change * centres[CRBM_VISIBLE][i];
        }
        CHECK_CLOSE(new[CRBM_VISIBLE].bias[i] - old[CRBM_VISIBLE].bias[i], RATE * gradient[n_hidden] - shift, 2e-5);
    }
    for (size_t j = 0; j < n_hidden; j++)
        CHECK_CLOSE(new[CRBM_HIDDEN].bias[j] - old[CRBM_HIDDEN].bias[j], RATE * gradient[j] - hidden_shifts[j], 2e-5);
}

static void an_update_matches(const crbm_kernels *kernels) { for_each_shape(check_update, kernels); }

/* Two rows that differ in every column, so that independent units cannot give either more than 2^-4. */
static void check_learning(const crbm_kernels *kernels, crbm_method method, crbm_unit_type hidden) {
    static const float cells[] = {0, 1, 0, 1, 1, 0, 2, 0};
    const shape s = {DISCRETE, hidden, 2, 4, 0, {0}};
    crbm_model *model = random_model(kernels, s);
    crbm_training training = training_for(model, method, 20);
    training.k = 3, training.centred = true, training.l1 = 1e-4f;
    training.l2 = hidden == CRBM_BINARY ? 0 : L2; /* or the two modes part too far for chains to cross */
    if (hidden == CRBM_DRELU) {
        const size_t n_squares = (model->layers[CRBM_VISIBLE].n_slots + CRBM_MAX_PARAMS + 1) * s.n_hidden;
        training.squares = NEW(float, n_squares);
        for (size_t i = 0; i < n_squares; i++) training.squares[i] = 1;
    }
    if (method == CRBM_PTT) {
        const size_t n_rows = training.n_chains * CRBM_RESERVOIR_ROWS, n_slots = model->layers[CRBM_VISIBLE].n_slots;
        const float *rows = random_rows(model, CRBM_VISIBLE, n_rows, 0.5);
        training.checkpoint = random_model(kernels, s);
        training.reservoir = NEW(float, n_rows *n_slots), training.acceptances = NEW(float, training.n_chains);
        for (size_t r = 0; r < n_rows; r++) {
            const double *slots = naive_slots(model, CRBM_VISIBLE, rows + 4 * r);
            for (size_t i = 0; i < n_slots; i++) training.reservoir[r * n_slots + i] = (float)slots[i];
        }
    }
    /* Real hidden units are unbounded, and need a lower rate. */
    const crbm_batches batches = full_batches(dense_rows(cells, 2, 4), 500, hidden == CRBM_BINARY ? RATE : RATE / 10);
    describe_case("method %d, hidden units %d", method, hidden);
    CHECK(crbm_train(model, &training, &batches, &s.blas, NULL) == CRBM_DONE && training.n_updates == 500);
    const double total =
        naive_log_weight(model, CRBM_VISIBLE, cells) + naive_log_weight(model, CRBM_VISIBLE, cells + 4);
    CHECK(total / 2 - naive_log_partition(model, CRBM_VISIBLE) > log(0.1));
}

static void training_learns_two_rows(const crbm_kernels *kernels) {
    for (crbm_method method = CRBM_CD; method <= CRBM_PTT; method++) check_learning(kernels, method, CRBM_BINARY);
    check_learning(kernels, CRBM_PCD, CRBM_GAUSSIAN);
    check_learning(kernels, CRBM_PCD, CRBM_DRELU);
}

static void training_finds_a_gaussians_precision(const crbm_kernels *kernels) {
    enum { N_ROWS = 40, WIDTH = 17 };
    const shape s = {.visible = GAUSSIAN, .n_columns = WIDTH, .n_hidden = 1};
    crbm_model *model = random_model(kernels, s);
    float *cells = random_rows(model, CRBM_VISIBLE, N_ROWS, 0);
    for (size_t i = 0; i < N_ROWS * WIDTH; i++) cells[i] = cells[i] < 0 ? -0.5f : 0.5f;
    crbm_training training = training_for(model, CRBM_PCD, N_ROWS);
    training.l2 = 5; /* which leaves the hidden unit none of the variance */
    const crbm_batches batches = full_batches(dense_rows(cells, N_ROWS, WIDTH), 1000, 0.1f);
    CHECK(crbm_train(model, &training, &batches, &s.blas, NULL) == CRBM_DONE);
    for (size_t c = 0; c < WIDTH; c++) CHECK_CLOSE(model->layers[CRBM_VISIBLE].params.data[c], 4, 0.25);
}

static void a_runaway_rate_is_reported(const crbm_kernels *kernels) {
    const shape s = {.n_columns = 9, .n_hidden = 5};
    crbm_model *model = random_model(kernels, s);
    crbm_training training = training_for(model, CRBM_PCD, 4);
    const crbm_batches batches = full_batches(dense_rows(random_rows(model, CRBM_VISIBLE, 4, 0.5), 4, 9), 5, 1e30f);
    CHECK(crbm_train(model, &training, &batches, &s.blas, NULL) == CRBM_DIVERGED);
}

const test training_tests[] = {TEST(an_update_matches),
                               TEST(training_learns_two_rows),
                               TEST(training_finds_a_gaussians_precision),
                               TEST(a_runaway_rate_is_reported),
                               {0}};
