/* One step of every parameter. Given the visible states, a panel of hidden units needs nothing from the others. So one
   task takes it from its inputs to its repacked weights, which stay in one core's cache throughout. */
#include <math.h>
#include <string.h>

#include "trainer.h"

#define RUNNING_SHARE 0.01f /* of a batch in the running means */
#define LARGEST_WEIGHT 1e6f
enum { RESCALE_EVERY = 16 }; /* updates */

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

typedef struct {
    const crbm_trainer *trainer;
    const crbm_kernels *kernels;
    const crbm_worker *worker;
    size_t number;
    crbm_panel panel;
    crbm_layer hidden;   /* the panel's units alone */
    float *hidden_means; /* their running average on the data */
    bool is_last;
} panel_task;

static crbm_stream stream_for(const panel_task *p, crbm_purpose purpose) {
    const crbm_training *training = p->trainer->training;
    return (crbm_stream){
        .seed = training->seed, .step = training->n_updates, .sweep = (uint32_t)p->number, .purpose = purpose};
}

static void add_to(const crbm_kernels *kernels, float *total, float factor, const float *term, size_t width) {
    kernels->axpy(crbm_repeated(total), factor, crbm_repeated(term), crbm_repeated(total), 1, width);
}

static void clear(crbm_matrix matrix, size_t n_rows) { memset(matrix.data, 0, n_rows * matrix.stride * sizeof(float)); }

static bool rescales_now(const panel_task *p) {
    return !p->hidden.discrete && (p->trainer->training->n_updates + 1) % RESCALE_EVERY == 0;
}

/* From the hidden inputs of the data, the factors that move each unit's variance toward 1. */
static void find_factors(const panel_task *p, crbm_matrix inputs) {
    const crbm_trainer *t = p->trainer;
    const crbm_stream stream = stream_for(p, CRBM_FOR_START);
    const float *weights = t->row_weights + t->n_negative, share = (float)t->n_positive / ((float)t->n_positive + 500);
    crbm_layer_respond(&p->hidden, p->worker->draws, inputs, t->n_positive, &stream);
    for (size_t j = 0; j < p->panel.width; j++) {
        float excess = 0;
        for (size_t row = 0; row < t->n_positive; row++) {
            const float distance = crbm_row(p->worker->draws, row)[j] - p->hidden_means[j];
            excess += weights[row] * (distance * distance - 1);
        }
        p->worker->factors[j] = 1 / sqrtf(1 + share * fminf(excess / fmaxf(t->data_weight, 1), 9));
    }
}

/* Fills the worker's `means`, their sums and the gradient of the units' own parameters. */
static void measure(const panel_task *p) {
    const crbm_trainer *t = p->trainer;
    const crbm_worker *w = p->worker;
    const size_t n_rows = crbm_trainer_rows(t), width = p->panel.width, bytes = width * sizeof(float);
    const crbm_matrix data = crbm_from(w->means, t->n_negative, 0);
    crbm_multiply(w->means, &t->by_rows, p->panel.weights, p->hidden.bias, width);
    if (t->training->method != CRBM_CD) {
        const crbm_stream stream = stream_for(p, CRBM_FOR_NEXT);
        crbm_layer_respond(&p->hidden, crbm_from(t->hidden.values, 0, p->panel.first), w->means, t->n_negative,
                           &stream);
    }
    if (rescales_now(p)) find_factors(p, data);
    if (!p->hidden.discrete) clear(w->params, CRBM_MAX_PARAMS);
    crbm_layer_add_gradient(&p->hidden, w->params, w->means, CRBM_HIDDEN, t->row_weights, n_rows);
    crbm_layer_respond(&p->hidden, w->means, w->means, n_rows, NULL);

    if (t->training->centred) memcpy(w->centre, p->hidden_means, bytes);
    memset(w->data_sums, 0, bytes);
    p->kernels->centre(data, w->data_sums, w->centre, t->row_weights + t->n_negative, t->n_positive, width);
    memcpy(w->sums, w->data_sums, bytes);
    p->kernels->centre(w->means, w->sums, w->centre, t->row_weights, t->n_negative, width);
    /* The gradient's column for a unit that is always on is the visible bias's. */
    for (size_t row = 0; p->is_last && row < n_rows; row++) crbm_row(w->means, row)[width] = t->row_weights[row];
}

/* The penalty's slope is l1 * (the unit's sum of magnitudes). Shrinking by it, but not past 0, gives true zeros. */
static const float *find_thresholds(const panel_task *p) {
    const crbm_trainer *t = p->trainer;
    float *thresholds = p->worker->thresholds;
    if (t->training->l1 <= 0) return NULL;
    memset(thresholds, 0, p->panel.width * sizeof(float));
    p->kernels->add_magnitudes(thresholds, p->panel.weights, t->training->scales, t->visible.width, p->panel.width);
    for (size_t j = 0; j < p->panel.width; j++) thresholds[j] *= t->training->l1;
    return thresholds;
}

/* Each slab of weight rows gets its gradient, its step and its repacking in one visit. */
static void step_weights(const panel_task *p) {
    const crbm_trainer *t = p->trainer;
    const crbm_worker *w = p->worker;
    const size_t width = p->panel.width;
    crbm_step step = {.rate = t->rate,
                      .l2 = t->training->l2,
                      .hidden_sums = w->sums,
                      .hidden_means = w->centre,
                      .thresholds = find_thresholds(p),
                      .hidden_shifts = memset(w->shifts, 0, width * sizeof(float))};
    float largest = 0;
    for (size_t first = 0; first < t->visible.width; first += CRBM_SLAB) {
        const crbm_operand slots =
            crbm_operand_rows(&t->by_slots, first, crbm_min(CRBM_SLAB, t->visible.width - first));
        step.visible_means = t->visible_centre + first;
        step.gains = t->training->gains + first;
        step.scales = t->training->scales + first;
        step.visible_shifts = t->steps[p->number].visible_shifts + first;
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

static void step_hidden(const panel_task *p) {
    const crbm_trainer *t = p->trainer;
    const crbm_worker *w = p->worker;
    const float share = RUNNING_SHARE / fmaxf(1, RUNNING_SHARE * t->data_weight);
    add_to(p->kernels, p->hidden.bias, t->rate, w->sums, p->panel.width);
    add_to(p->kernels, p->hidden.bias, -1, w->shifts, p->panel.width);
    crbm_layer_learn(&p->hidden, w->params, t->rate);
    for (size_t j = 0; j < p->panel.width; j++)
        p->hidden_means[j] += share * (w->data_sums[j] + t->data_weight * (w->centre[j] - p->hidden_means[j]));
}

/* The scale of a real hidden unit is arbitrary: changing it, with its weights and parameters, leaves p(v) alone.
   Holding its variance on the data near 1 is what gives the rate and the penalties a meaning. */
static void rescale(const panel_task *p) {
    const crbm_trainer *t = p->trainer;
    const float *factors = p->worker->factors;
    const size_t width = p->panel.width;
    for (size_t j = 0; j < width; j++) p->hidden_means[j] *= factors[j], p->hidden.bias[j] /= factors[j];
    crbm_layer_rescale(&p->hidden, factors);
    for (size_t row = 0; row < crbm_persistent_rows(t->training); row++)
        for (size_t j = 0; j < width; j++) crbm_row(t->hidden.values, row)[p->panel.first + j] *= factors[j];
    for (size_t i = 0; i < t->visible.width; i++)
        for (size_t j = 0; j < width; j++) crbm_row(p->panel.weights, i)[j] /= factors[j];
    crbm_model_repack(t->model, &p->panel, 0, t->visible.width);
}

static void measure_visible(const crbm_trainer *t) {
    const crbm_layer *visible = &t->model->layers[CRBM_VISIBLE];
    if (!visible->discrete) clear(t->visible_params, CRBM_MAX_PARAMS);
    crbm_layer_add_gradient(visible, t->visible_params, t->visible.values, CRBM_VISIBLE, t->row_weights,
                            crbm_trainer_rows(t));
}

static void update_panel(const crbm_trainer *t, size_t number, size_t worker) {
    const crbm_panel panel = crbm_model_panel(t->model, number);
    crbm_block block;
    const panel_task p = {t,
                          t->model->kernels,
                          &t->workers[worker],
                          number,
                          panel,
                          crbm_layer_slice(&t->model->layers[CRBM_HIDDEN], &block, panel.first, panel.width),
                          t->training->hidden_means + panel.first,
                          number + 1 == t->model->n_panels};
    if (p.is_last) measure_visible(t); /* it is the narrowest, so it has time to spare */
    measure(&p);
    step_weights(&p);
    step_hidden(&p);
    if (rescales_now(&p)) rescale(&p);
}

/* One run of panels for each worker. A panel that changed hands would cost more than the wait that this saves. */
static void update_panels(void *context, size_t task, size_t worker) {
    const crbm_trainer *t = context;
    const size_t n_panels = t->model->n_panels, n_runs = crbm_min(crbm_team_size(t->team), n_panels);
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
    crbm_team_run(t->team, update_panels, t, crbm_min(crbm_team_size(t->team), model->n_panels));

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
