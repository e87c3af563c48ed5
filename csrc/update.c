/* One step of every parameter. Each strip of weights gets its gradient, its step and its repacking in one visit. */
#include <math.h>
#include <string.h>

#include "trainer.h"

#define RUNNING_SHARE 0.01f /* of a batch in the running means */
#define LARGEST_WEIGHT 1e6f
enum { RESCALE_EVERY = 16 }; /* updates */

static size_t slab_rows(const crbm_trainer *t) {
    return t->gradient_path == CRBM_BY_GEMM ? CRBM_DENSE_SLAB : CRBM_STRIP;
}

/* gradient = visible[:, first : first + n].T x means */
static void find_gradient(const crbm_trainer *t, const crbm_worker *worker, size_t first, size_t n) {
    const crbm_kernels *kernels = t->model->kernels;
    const size_t width = t->hidden.width + 1, n_rows = crbm_trainer_rows(t);
    if (t->gradient_path == CRBM_BY_GEMM) {
        t->blas->gemm(worker->gradient, crbm_from(t->visible.values, 0, first), true, t->means, false, n, width, n_rows,
                      0);
    } else {
        crbm_lists columns = worker->columns;
        if (!crbm_any_real(&t->visible, n_rows)) columns.amounts = NULL;
        kernels->list_columns(&columns, &t->visible, n_rows, first);
        kernels->sum_rows(worker->gradient, t->means, NULL, width, &columns, n);
    }
}

static float total_row_weight(const crbm_trainer *t) {
    return t->partials[0].hidden[0][t->hidden.width] + t->partials[0].hidden[1][t->hidden.width];
}

static void step_weights(void *context, size_t task, size_t worker_number) {
    crbm_trainer *t = context;
    const crbm_model *model = t->model;
    const crbm_worker *worker = &t->workers[worker_number];
    const size_t n_visible = t->visible.width, n_hidden = t->hidden.width, slab = slab_rows(t),
                 n_slabs = crbm_divide_up(n_visible, slab);
    const float total_weight = total_row_weight(t);
    float *hidden_shifts = t->partials[task].hidden_shifts, largest = 0;
    memset(hidden_shifts, 0, n_hidden * sizeof(float));
    for (size_t s = task * n_slabs / t->n_weight_parts; s < (task + 1) * n_slabs / t->n_weight_parts; s++) {
        const size_t first = s * slab, n = crbm_min(slab, n_visible - first);
        const crbm_step step = {.rate = t->rate,
                                .l2 = t->training->l2,
                                .visible_means = t->centres[CRBM_VISIBLE] + first,
                                .scales = t->training->scales + first,
                                .hidden_sums = t->hidden_sums,
                                .hidden_means = t->centres[CRBM_HIDDEN],
                                .thresholds = t->training->l1 > 0 ? t->thresholds : NULL,
                                .visible_shifts = t->visible_shifts + first,
                                .hidden_shifts = hidden_shifts};
        find_gradient(t, worker, first, n);
        largest = fmaxf(largest, model->kernels->update(crbm_from(model->weights[CRBM_VISIBLE], first, 0),
                                                        worker->gradient, &step, n, n_hidden));
        crbm_model_repack(model, first, first + n);
        for (size_t i = 0; i < n; i++) {
            float gradient = crbm_row(worker->gradient, i)[n_hidden] - step.visible_means[i] * total_weight;
            model->layers[CRBM_VISIBLE].bias[first + i] += t->rate * gradient - step.visible_shifts[i];
        }
    }
    t->partials[task].largest = largest;
}

static void add_to(const crbm_trainer *t, float *total, float factor, const float *term, size_t width) {
    t->model->kernels->axpy(crbm_repeated(total), factor, crbm_repeated(term), crbm_repeated(total), 1, width);
}

/* Adds the parts' sums over rows into the first part's. */
static void gather_row_sums(crbm_trainer *t) {
    const crbm_partial *total = t->partials;
    for (const crbm_partial *partial = total + 1; partial < total + t->n_row_parts; partial++) {
        for (int i = 0; i < 2; i++) {
            add_to(t, total->hidden[i], 1, partial->hidden[i], t->hidden.width + 1);
            if (!t->model->layers[i].discrete)
                add_to(t, total->params[i].data, 1, partial->params[i].data, CRBM_MAX_PARAMS * total->params[i].stride);
        }
    }
    t->model->kernels->axpy(crbm_repeated(t->hidden_sums), 1, crbm_repeated(total->hidden[0]),
                            crbm_repeated(total->hidden[1]), 1, t->hidden.width);
}

/* The penalty's slope is l1 * (the unit's sum of magnitudes). Shrinking by it, but not past 0, gives true zeros. */
static void set_thresholds(crbm_trainer *t) {
    memset(t->thresholds, 0, t->hidden.width * sizeof(float));
    t->model->kernels->add_magnitudes(t->thresholds, t->model->weights[CRBM_VISIBLE], t->training->scales,
                                      t->visible.width, t->hidden.width);
    for (size_t j = 0; j < t->hidden.width; j++) t->thresholds[j] *= t->rate * t->training->l1;
}

static void follow_hidden_means(crbm_trainer *t) {
    const float *sums = t->partials[0].hidden[1], weight = sums[t->hidden.width];
    const float share = RUNNING_SHARE / fmaxf(1, RUNNING_SHARE * weight);
    float *means = t->training->hidden_means;
    for (size_t j = 0; j < t->hidden.width; j++)
        means[j] += share * (sums[j] + weight * (t->hidden_centre[j] - means[j]));
}

/* The scale of a real hidden unit is arbitrary: changing it, with its weights and parameters, leaves p(v) alone.
   Holding its variance on the data near 1 is what gives the rate and the penalties a meaning. */
static void normalise_hidden(crbm_trainer *t) {
    const crbm_model *model = t->model;
    const crbm_layer *hidden = &model->layers[CRBM_HIDDEN];
    const size_t width = hidden->n_slots, n_rows = crbm_min(t->n_positive, crbm_most_chains(model, t->blas));
    const crbm_states data = crbm_states_from(&t->visible, t->n_negative);
    const crbm_matrix draws = t->workers->chains.inputs[CRBM_HIDDEN];
    const crbm_stream stream = {.seed = t->training->seed, .step = t->training->n_updates, .purpose = CRBM_FOR_START};
    crbm_product(draws, model, CRBM_VISIBLE, &data, n_rows, NULL, t->blas, NULL);
    crbm_layer_respond(hidden, draws, draws, n_rows, &stream);

    float *means = t->training->hidden_means, *factors = t->thresholds;
    const float share = (float)n_rows / ((float)n_rows + 500);
    for (size_t j = 0; j < width; j++) {
        float variance = 0;
        for (size_t row = 0; row < n_rows; row++)
            variance += (crbm_row(draws, row)[j] - means[j]) * (crbm_row(draws, row)[j] - means[j]) / (float)n_rows;
        factors[j] = 1 / sqrtf(1 + share * (fminf(variance, 10) - 1));
        means[j] *= factors[j];
        hidden->bias[j] /= factors[j];
    }
    crbm_layer_rescale(hidden, factors);
    for (size_t row = 0; row < crbm_persistent_rows(t->training); row++)
        for (size_t j = 0; j < width; j++) crbm_row(t->hidden.values, row)[j] *= factors[j];
    for (size_t i = 0; i < t->visible.width; i++)
        for (size_t j = 0; j < width; j++) crbm_row(model->weights[CRBM_VISIBLE], i)[j] /= factors[j];
    crbm_model_repack(model, 0, t->visible.width);
}

/* Any weight that is not finite has reached the biases through the shifts. */
static bool has_finite_bias(const crbm_layer *layer) {
    double total = 0;
    layer->kernels->add_dots(&total, crbm_repeated(layer->bias), crbm_repeated(layer->bias), 1, layer->n_slots);
    return isfinite(total);
}

bool crbm_apply_update(crbm_trainer *t) {
    crbm_model *model = t->model;
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE], *hidden = &model->layers[CRBM_HIDDEN];
    const size_t n_rows = crbm_trainer_rows(t);
    gather_row_sums(t);
    if (t->training->l1 > 0) set_thresholds(t);
    t->gradient_path = crbm_choose_path(t->blas, model->kernels, crbm_count_active(&t->visible, n_rows),
                                        visible->n_slots, n_rows, hidden->n_slots);
    if (t->gradient_path == CRBM_BY_TILES) /* which cannot read the states transposed */
        t->gradient_path = t->blas->gemm ? CRBM_BY_GEMM : CRBM_BY_ROW_SUMS;
    if (t->gradient_path == CRBM_BY_GEMM) crbm_fill(&t->visible, n_rows);
    t->n_weight_parts = crbm_min(crbm_divide_up(visible->n_slots, slab_rows(t)), CRBM_MOST_PARTS);
    crbm_team_run(t->team, step_weights, t, t->n_weight_parts);

    float largest = 0;
    add_to(t, hidden->bias, t->rate, t->hidden_sums, hidden->n_slots);
    for (const crbm_partial *partial = t->partials; partial < t->partials + t->n_weight_parts; partial++) {
        add_to(t, hidden->bias, -1, partial->hidden_shifts, hidden->n_slots);
        largest = fmaxf(largest, partial->largest);
    }
    if (largest > LARGEST_WEIGHT || !has_finite_bias(visible) || !has_finite_bias(hidden)) return false;
    crbm_model_fit_unit(model, largest);
    crbm_layer_learn(visible, t->partials[0].params[CRBM_VISIBLE], t->rate);
    crbm_layer_learn(hidden, t->partials[0].params[CRBM_HIDDEN], t->rate);
    follow_hidden_means(t);
    if (!hidden->discrete && (t->training->n_updates + 1) % RESCALE_EVERY == 0) normalise_hidden(t);
    return true;
}
