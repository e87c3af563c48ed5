/* What a panel of hidden units makes of both phases' visible states. */
#include <string.h>

#include "trainer.h"

/* Turns one phase's inputs into row weight * (mean - centre), and adds up the gradient of the units themselves. */
static void measure_phase(const crbm_panel_task *p, const crbm_layer *units, crbm_matrix rows, crbm_matrix totals,
                          size_t first, size_t n_rows) {
    const float *weights = p->trainer->row_weights + first;
    crbm_layer_add_gradient(units, totals, rows, CRBM_HIDDEN, weights, n_rows);
    crbm_layer_respond(units, rows, rows, n_rows, NULL);
    p->kernels->centre(rows, crbm_row(totals, CRBM_BIAS_TOTAL), p->worker->centre, weights, n_rows, p->panel.width);
}

/* plain += (nudged - plain) / CRBM_NUDGE */
static void extrapolate(const crbm_panel_task *p, crbm_matrix plain, crbm_matrix nudged, size_t n_rows) {
    p->kernels->axpy(nudged, -1, plain, nudged, n_rows, p->panel.width);
    p->kernels->axpy(plain, 1 / CRBM_NUDGE, nudged, plain, n_rows, p->panel.width);
}

static void measure_data(const crbm_panel_task *p, crbm_matrix rows) {
    const crbm_trainer *t = p->trainer;
    const crbm_worker *w = p->worker;
    const bool penalises_variance = !p->hidden.discrete && (t->training->l1 > 0 || t->training->l2 > 0);
    crbm_block block;
    if (penalises_variance) {
        const crbm_layer stiff = crbm_stiffen(p, &block, rows);
        crbm_clear(w->stiff_totals, CRBM_N_TOTALS);
        measure_phase(p, &stiff, w->spare, w->stiff_totals, t->n_negative, t->n_positive);
    }
    crbm_clear(w->totals, CRBM_N_TOTALS);
    measure_phase(p, &p->hidden, rows, w->totals, t->n_negative, t->n_positive);
    memcpy(w->data_sums, crbm_row(w->totals, CRBM_BIAS_TOTAL), p->panel.width * sizeof(float));
    if (!p->hidden.discrete) crbm_track_variances(p);
    if (penalises_variance) {
        extrapolate(p, rows, w->spare, t->n_positive);
        extrapolate(p, w->totals, w->stiff_totals, CRBM_N_TOTALS);
    }
}

void crbm_measure_panel(const crbm_panel_task *p) {
    const crbm_trainer *t = p->trainer;
    const crbm_worker *w = p->worker;
    const size_t n_rows = crbm_trainer_rows(t), width = p->panel.width;
    const crbm_matrix data = crbm_from(w->means, t->n_negative, 0);
    crbm_multiply(w->means, &t->by_rows, p->panel.weights, p->hidden.bias, width);
    if (t->training->method != CRBM_CD) {
        const crbm_stream stream = crbm_training_stream(t, CRBM_FOR_NEXT, 0, p->number);
        crbm_layer_respond(&p->hidden, crbm_from(t->hidden.values, 0, p->panel.first), w->means, t->n_negative,
                           &stream);
    }
    if (t->training->centred) memcpy(w->centre, p->hidden_means, width * sizeof(float));
    measure_data(p, data);
    measure_phase(p, &p->hidden, w->means, w->totals, 0, t->n_negative);
    /* The gradient's column for a unit that is always on is the visible bias's. */
    for (size_t row = 0; p->is_last && row < n_rows; row++) crbm_row(w->means, row)[width] = t->row_weights[row];
}
