/* The scale of a real hidden unit is arbitrary: changing it, with its weights and parameters, leaves p(v) alone.
   Holding its variance on the data at 1 is what gives the rate and the penalties a meaning. */
#include <math.h>

#include "trainer.h"

enum { RESCALE_EVERY = 16 }; /* updates */

#define MOST_VARIANCE 30.0f  /* that one batch can claim */
#define LEAST_VARIANCE 0.03f /* that one rescaling makes up for */

static size_t count_precisions(const crbm_panel_task *p) {
    return p->kernels->units[p->hidden.blocks->type]->n_precisions;
}

/* The gradient of a precision is -E[h^2] / 2 on its part of the line. */
void crbm_track_variances(const crbm_panel_task *p) {
    const crbm_worker *w = p->worker;
    const float weight = p->trainer->data_weight, share = crbm_running_share(p->trainer);
    float *variances = p->trainer->training->hidden_variances + p->panel.first;
    for (size_t j = 0; j < p->panel.width; j++) {
        const float mean = p->hidden_means[j], sum = w->data_sums[j] + weight * w->centre[j];
        float spread = mean * (weight * mean - 2 * sum);
        for (size_t k = 0; k < count_precisions(p); k++) spread -= 2 * crbm_row(w->totals, k)[j];
        variances[j] += share * (fminf(spread, MOST_VARIANCE * weight) - weight * variances[j]);
    }
}

void crbm_hold_variances(const crbm_panel_task *p) {
    const crbm_trainer *t = p->trainer;
    if ((t->training->n_updates + 1) % RESCALE_EVERY) return;
    float *factors = p->worker->factors, *variances = t->training->hidden_variances + p->panel.first;
    const size_t width = p->panel.width;
    for (size_t j = 0; j < width; j++) factors[j] = 1 / sqrtf(fmaxf(variances[j], LEAST_VARIANCE)), variances[j] = 1;
    for (size_t j = 0; j < width; j++) p->hidden_means[j] *= factors[j], p->hidden.bias[j] /= factors[j];
    crbm_layer_rescale(&p->hidden, factors);
    for (size_t row = 0; row < crbm_persistent_rows(t->training); row++)
        for (size_t j = 0; j < width; j++) crbm_row(t->hidden.values, row)[p->panel.first + j] *= factors[j];
    for (size_t i = 0; i < t->visible.width; i++)
        for (size_t j = 0; j < width; j++) crbm_row(p->panel.weights, i)[j] /= factors[j];
    crbm_model_repack(t->model, &p->panel, 0, t->visible.width);
}

/* Each unit's penalty. The thresholds are l1 times its sum of magnitudes. */
static void find_penalties(float *penalties, const crbm_panel_task *p) {
    const crbm_training *training = p->trainer->training;
    const float *thresholds = p->worker->thresholds;
    for (size_t j = 0; j < p->panel.width; j++)
        penalties[j] = training->l1 > 0 ? thresholds[j] / training->l1 * thresholds[j] / 2 : 0;
    for (size_t i = 0; training->l2 > 0 && i < p->trainer->visible.width; i++) {
        const float factor = training->l2 / 2 * training->scales[i] * training->scales[i];
        p->kernels->add_squares(penalties, crbm_row(p->panel.weights, i), factor, p->panel.width);
    }
}

crbm_layer crbm_stiffen(const crbm_panel_task *p, crbm_block *storage, crbm_matrix inputs) {
    const crbm_worker *w = p->worker;
    const size_t width = p->panel.width;
    crbm_layer stiff = crbm_layer_slice(&p->hidden, storage, 0, width);
    stiff.params = storage->params = w->stiff_params;
    p->kernels->copy(stiff.params, p->hidden.params, CRBM_MAX_PARAMS, width);
    find_penalties(w->springs, p);
    for (size_t j = 0; j < width; j++) w->springs[j] *= 2 * CRBM_NUDGE;
    p->kernels->axpy(stiff.params, 1, crbm_repeated(w->springs), stiff.params, count_precisions(p), width);
    for (size_t j = 0; j < width; j++) w->springs[j] *= p->hidden_means[j]; /* which moves their rest from 0 to there */
    p->kernels->axpy(w->spare, 1, crbm_repeated(w->springs), inputs, p->trainer->n_positive, width);
    return stiff;
}
