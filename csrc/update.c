/* One step of every parameter. Given the visible states, a panel of hidden units needs nothing from the others. So one
   task takes it from its inputs to its repacked weights, which stay in one core's cache throughout. */
#include <math.h>
#include <string.h>

#include "trainer.h"

#define LARGEST_WEIGHT 1e6f

/* Both products' operands */

static void list_slots(const crbm_trainer *t, size_t first, size_t n_slots) {
    const crbm_states part = crbm_operand_rows(&t->by_slots, first, n_slots).states;
    const crbm_lists *lists = &part.lists;
    for (size_t slot = 0, at = first * lists->stride; slot < n_slots; at += lists->counts[slot++])
        lists->starts[slot] = at;
    t->model->kernels->list_rows(&part, n_slots, false);
    for (size_t slot = 0; !t->by_slots.all_ones && slot < n_slots; slot++)
        for (size_t at = lists->starts[slot]; at < lists->starts[slot] + lists->counts[slot]; at++)
            lists->amounts[at] = crbm_active_value(&t->visible, lists->indices[at], first + slot);
}

static void prepare_part(void *context, size_t task, size_t worker) {
    (void)worker;
    const crbm_trainer *t = context;
    const size_t n_parts = crbm_team_size(t->team), n_rows = crbm_trainer_rows(t), n_visible = t->visible.width;
    if (t->by_rows.path == CRBM_BY_ROW_SUMS) {
        const size_t first = task * n_rows / n_parts, end = (task + 1) * n_rows / n_parts;
        const crbm_states part = crbm_states_from(&t->visible, first);
        t->model->kernels->list_rows(&part, end - first, !t->by_rows.all_ones);
    }
    if (crbm_reads_values(&t->by_slots)) return;
    const size_t n_strips = crbm_divide_up(n_visible, CRBM_STRIP), first = task * n_strips / n_parts * CRBM_STRIP,
                 end = (task + 1) * n_strips / n_parts * CRBM_STRIP;
    for (size_t slot = first; slot < end; slot += CRBM_STRIP)
        t->model->kernels->transpose_bits(&t->by_slots.states, &t->visible, slot);
    if (t->by_slots.path == CRBM_BY_ROW_SUMS) list_slots(t, first, end - first);
}

static void prepare_operands(crbm_trainer *t) {
    const size_t n_rows = crbm_trainer_rows(t), n_active = crbm_count_active(&t->visible, n_rows);
    const size_t width = crbm_model_panel(t->model, 0).width;
    t->by_rows.n_rows = t->by_slots.states.width = n_rows;
    t->by_rows.all_ones = t->by_slots.all_ones = !crbm_any_real(&t->visible, n_rows);
    crbm_choose_path(&t->by_rows, n_active, width);
    crbm_choose_path(&t->by_slots, n_active, width);
    if (crbm_reads_values(&t->by_rows) || crbm_reads_values(&t->by_slots)) crbm_fill(&t->visible, n_rows);
    crbm_team_run(t->team, prepare_part, t, crbm_team_size(t->team));
}

/* One panel */

static void add_to(const crbm_kernels *kernels, float *total, float factor, const float *term, size_t width) {
    kernels->axpy(crbm_repeated(total), factor, crbm_repeated(term), crbm_repeated(total), 1, width);
}

/* The slope of the l1 penalty is l1 * (the unit's sum of magnitudes). Shrinking by it, not past 0, gives true zeros. */
static void find_thresholds(const crbm_panel_task *p) {
    const crbm_trainer *t = p->trainer;
    float *thresholds = memset(p->worker->thresholds, 0, p->panel.width * sizeof(float));
    p->kernels->add_magnitudes(thresholds, p->panel.weights, t->training->scales, t->visible.width, p->panel.width);
    for (size_t j = 0; j < p->panel.width; j++) thresholds[j] *= t->training->l1;
}

/* The rate of all that can have a measured gain. Those gains fall when fewer than 100 rows or chains make the gradient
   noisier, which the rate has allowed for already. */
static float panel_rate(const crbm_trainer *t) {
    const float noise = 50 / (float)t->n_positive + 50 / (float)t->n_negative;
    return t->training->squares ? t->rate * sqrtf(fmaxf(noise, 1)) : t->rate;
}

/* Each slab of weight rows gets its gradient, its step and its repacking in one visit. */
static void step_weights(const crbm_panel_task *p) {
    const crbm_trainer *t = p->trainer;
    const crbm_worker *w = p->worker;
    const size_t width = p->panel.width;
    crbm_step step = {.rate = panel_rate(t),
                      .l2 = t->training->l2,
                      .hidden_sums = crbm_row(w->totals, CRBM_BIAS_TOTAL),
                      .hidden_means = w->centre,
                      .thresholds = t->training->l1 > 0 ? w->thresholds : NULL,
                      .hidden_shifts = memset(w->shifts, 0, width * sizeof(float))};
    float largest = 0;
    for (size_t first = 0; first < t->visible.width; first += CRBM_SLAB) {
        const crbm_operand slots =
            crbm_operand_rows(&t->by_slots, first, crbm_min(CRBM_SLAB, t->visible.width - first));
        step.visible_means = t->visible_centre + first;
        step.gains = t->training->gains + first;
        step.scales = t->training->scales + first;
        step.visible_shifts = t->steps[p->number].visible_shifts + first;
        if (t->training->squares) step.squares = crbm_from(t->squares, first, p->panel.first);
        crbm_multiply(w->gradient, &slots, w->means, NULL, width + p->is_last);
        largest = fmaxf(largest, p->kernels->update(crbm_from(p->panel.weights, first, 0), w->gradient, &step,
                                                    slots.n_rows, width));
        crbm_model_repack(t->model, &p->panel, first, first + slots.n_rows);
        for (size_t i = 0; p->is_last && i < slots.n_rows; i++)
            step.visible_shifts[i] -=
                t->rate * step.gains[i] * (crbm_row(w->gradient, i)[width] - step.visible_means[i] * t->total_weight);
    }
    t->steps[p->number].largest = largest;
}

static void step_hidden(const crbm_panel_task *p) {
    const crbm_trainer *t = p->trainer;
    const crbm_worker *w = p->worker;
    const float share = crbm_running_share(t);
    if (t->training->squares)
        p->kernels->apply_gains(w->totals, crbm_from(t->squares, t->visible.width, p->panel.first), CRBM_N_TOTALS,
                                p->panel.width);
    add_to(p->kernels, p->hidden.bias, panel_rate(t), crbm_row(w->totals, CRBM_BIAS_TOTAL), p->panel.width);
    add_to(p->kernels, p->hidden.bias, -1, w->shifts, p->panel.width);
    crbm_layer_learn(&p->hidden, w->totals, panel_rate(t));
    for (size_t j = 0; j < p->panel.width; j++)
        p->hidden_means[j] += share * (w->data_sums[j] + t->data_weight * (w->centre[j] - p->hidden_means[j]));
}

static void measure_visible(const crbm_trainer *t) {
    const crbm_layer *visible = &t->model->layers[CRBM_VISIBLE];
    if (!visible->discrete) crbm_clear(t->visible_params, CRBM_MAX_PARAMS);
    crbm_layer_add_gradient(visible, t->visible_params, t->visible.values, CRBM_VISIBLE, t->row_weights,
                            crbm_trainer_rows(t));
}

static void update_panel(const crbm_trainer *t, size_t number, size_t worker) {
    const crbm_panel panel = crbm_model_panel(t->model, number);
    crbm_block block;
    const crbm_panel_task p = {t,
                               t->model->kernels,
                               &t->workers[worker],
                               number,
                               panel,
                               crbm_layer_slice(&t->model->layers[CRBM_HIDDEN], &block, panel.first, panel.width),
                               t->training->hidden_means + panel.first,
                               number + 1 == t->model->n_panels};
    if (p.is_last) measure_visible(t); /* it is the narrowest, so it has time to spare */
    if (t->training->l1 > 0) find_thresholds(&p);
    crbm_measure_panel(&p);
    step_weights(&p);
    step_hidden(&p);
    if (!p.hidden.discrete) crbm_hold_variances(&p);
}

/* One run of panels for each worker. A panel that changed hands would cost more than the wait that this saves. */
static size_t count_runs(const crbm_trainer *t) { return crbm_min(crbm_team_size(t->team), t->model->n_panels); }

static void update_panels(void *context, size_t task, size_t worker) {
    const crbm_trainer *t = context;
    const size_t n_panels = t->model->n_panels, n_runs = count_runs(t);
    for (size_t number = task * n_panels / n_runs; number < (task + 1) * n_panels / n_runs; number++)
        update_panel(t, number, worker);
}

/* The whole model */

/* Any weight that is not finite has reached the biases through the shifts. */
static bool has_finite_bias(const crbm_layer *layer) {
    double total = 0;
    layer->kernels->add_dots(&total, crbm_repeated(layer->bias), crbm_repeated(layer->bias), 1, layer->n_slots);
    return isfinite(total);
}

bool crbm_apply_update(crbm_trainer *t) {
    crbm_model *model = t->model;
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE];
    prepare_operands(t);
    crbm_team_run(t->team, update_panels, t, count_runs(t));

    float largest = 0;
    for (const crbm_panel_step *step = t->steps; step < t->steps + model->n_panels; step++) {
        add_to(model->kernels, visible->bias, -1, step->visible_shifts, visible->n_slots);
        largest = fmaxf(largest, step->largest);
    }
    if (largest > LARGEST_WEIGHT || !has_finite_bias(visible) || !has_finite_bias(&model->layers[CRBM_HIDDEN]))
        return false;
    crbm_model_fit_unit(model, largest);
    crbm_layer_learn(visible, t->visible_params, t->rate);
    return true;
}
