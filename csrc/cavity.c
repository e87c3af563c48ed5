#include "cavity.h"

#include <math.h>

crbm_grid crbm_column_grid(const crbm_model *model, uint32_t column) {
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE];
    const crbm_grid grid = crbm_layer_grid(visible, column, 0, 0);
    if (grid.curvature == 0) return grid;
    const float *weights = crbm_row(model->weights[CRBM_VISIBLE], grid.slot);
    double low = visible->bias[grid.slot], high = low;
    for (size_t j = 0; j < model->layers[CRBM_HIDDEN].n_slots; j++) {
        low += weights[j] < 0 ? weights[j] : 0;
        high += weights[j] > 0 ? weights[j] : 0;
    }
    return crbm_layer_grid(visible, column, low, high);
}

static double own_log_weight(const crbm_cavity *c, uint32_t slot, double value) {
    return value * (c->model->layers[CRBM_VISIBLE].bias[slot] - c->grid.curvature * value);
}

static void add_rows(const crbm_cavity *c, float *out, const float *start, const crbm_lists *list) {
    c->model->kernels->sum_rows(crbm_repeated(out), c->model->weights[CRBM_VISIBLE], start,
                                c->model->layers[CRBM_HIDDEN].n_slots, list, 1);
}

/* out = start + sign * what the column sends now. Returns the column's own log-weight. */
static double add_column(const crbm_cavity *c, const crbm_chains *chains, float *out, const float *start, float sign) {
    uint32_t count = 0;
    crbm_lists list = chains->states[CRBM_VISIBLE].lists;
    double log_weight = 0;
    for (uint32_t k = 0; k < (c->grid.slot_step ? c->grid.count : 1); k++) {
        const uint32_t slot = crbm_grid_slot(&c->grid, k);
        if (c->state[slot] == 0) continue;
        list.indices[count] = slot;
        list.amounts[count++] = sign * c->state[slot];
        log_weight += own_log_weight(c, slot, c->state[slot]);
    }
    list.counts = &count;
    add_rows(c, out, start, &list);
    return log_weight;
}

crbm_cavity crbm_open_cavity(const crbm_chains *chains, size_t row, crbm_grid grid) {
    crbm_cavity c = {chains->model,
                     grid,
                     crbm_row(chains->states[CRBM_VISIBLE].values, row),
                     crbm_row(chains->spare, 0),
                     crbm_row(chains->spare, 1),
                     0};
    c.own_log_weight = add_column(&c, chains, c.rest, crbm_row(chains->inputs[CRBM_HIDDEN], row), -1);
    return c;
}

void crbm_close_cavity(const crbm_cavity *c, const crbm_chains *chains, size_t row) {
    add_column(c, chains, crbm_row(chains->inputs[CRBM_HIDDEN], row), c->rest, 1);
}

double crbm_try_value(const crbm_cavity *c, uint32_t k) {
    uint32_t slot = crbm_grid_slot(&c->grid, k), count = 1;
    float value = crbm_grid_value(&c->grid, k);
    double log_weight = own_log_weight(c, slot, value);
    add_rows(c, c->trial, c->rest, &(crbm_lists){.indices = &slot, .amounts = &value, .counts = &count});
    crbm_layer_add_log_normaliser(&c->model->layers[CRBM_HIDDEN], &log_weight, crbm_repeated(c->trial), 1);
    return log_weight;
}

double crbm_add_exp(crbm_log_sum *total, double log_term) {
    const double ratio = total->sum == 0 ? 0 : exp(-fabs(log_term - total->top));
    if (log_term <= total->top) return ratio / (total->sum += ratio);
    *total = (crbm_log_sum){log_term, total->sum * ratio + 1};
    return 1 / total->sum;
}
