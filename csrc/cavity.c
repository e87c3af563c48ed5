#include "cavity.h"

#include <math.h>

crbm_grid crbm_column_grid(const crbm_model *model, uint32_t column) {
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE];
    const crbm_grid grid = crbm_layer_grid(visible, column, 0, 0);
    if (grid.curvature == 0) return grid;
    const float *weights = crbm_row(model->weights[CRBM_VISIBLE], grid.slot);
    double sum = 0, magnitudes = 0;
    for (size_t j = 0; j < model->layers[CRBM_HIDDEN].n_slots; j++) sum += weights[j], magnitudes += fabsf(weights[j]);
    const double middle = visible->bias[grid.slot] + sum / 2;
    return crbm_layer_grid(visible, column, middle - magnitudes / 2, middle + magnitudes / 2);
}

void crbm_find_inputs(crbm_chains *chains) {
    const crbm_states *visible = &chains->states[CRBM_VISIBLE];
    crbm_fill(visible, chains->n_rows);
    crbm_product(chains->inputs[CRBM_HIDDEN], chains->model, CRBM_VISIBLE, visible, chains->n_rows, NULL, chains->blas);
}

static void add_slot(float *out, const float *start, const crbm_model *model, uint32_t slot, float amount) {
    model->kernels->axpy(crbm_repeated(out), amount, crbm_from(model->weights[CRBM_VISIBLE], slot, 0),
                         crbm_repeated(start), 1, model->layers[CRBM_HIDDEN].n_slots);
}

void crbm_send_slot(float *out, const crbm_model *model, uint32_t slot, float amount) {
    uint32_t count = 1;
    model->kernels->sum_rows(crbm_repeated(out), model->weights[CRBM_VISIBLE], NULL, model->layers[CRBM_HIDDEN].n_slots,
                             &(crbm_lists){.indices = &slot, .amounts = &amount, .counts = &count}, 1);
}

double crbm_send_column(float *out, const float *start, float sign, const crbm_chains *chains, size_t row,
                        const crbm_grid *grid) {
    const crbm_model *model = chains->model;
    const float *state = crbm_state_of(chains, row);
    if (!grid->slot_step) {
        add_slot(out, start, model, grid->slot, sign * state[grid->slot]);
        return crbm_own_log_weight(&model->layers[CRBM_VISIBLE], grid, grid->slot, state[grid->slot]);
    }
    uint32_t count = 0;
    crbm_lists list = chains->states[CRBM_VISIBLE].lists;
    double log_weight = 0;
    for (uint32_t k = 0; k < grid->count; k++) {
        const uint32_t slot = crbm_grid_slot(grid, k);
        if (state[slot] == 0) continue;
        list.indices[count] = slot;
        list.amounts[count++] = sign * state[slot];
        log_weight += crbm_own_log_weight(&model->layers[CRBM_VISIBLE], grid, slot, state[slot]);
    }
    list.counts = &count;
    model->kernels->sum_rows(crbm_repeated(out), model->weights[CRBM_VISIBLE], start,
                             model->layers[CRBM_HIDDEN].n_slots, &list, 1);
    return log_weight;
}

crbm_values crbm_borrow_values(const crbm_chains *chains) {
    const crbm_table table = {.layer = &chains->model->layers[CRBM_HIDDEN],
                              .rows = chains->states[CRBM_HIDDEN].values,
                              .scratch = chains->spare,
                              .n_scratch_rows = 2};
    return (crbm_values){
        .model = chains->model, .table = table, .capacity = chains->n_rows, .spare = crbm_row(chains->spare, 2)};
}

void crbm_start_values(crbm_values *values, crbm_grid grid) {
    values->grid = grid;
    values->first = values->count = 0;
}

bool crbm_next_values(crbm_values *values, const crbm_chains *chains) {
    const crbm_grid *grid = &values->grid;
    values->first += values->count;
    const uint32_t start = crbm_run_start(values), end = (uint32_t)crbm_min(start + CRBM_MOST_VALUES, grid->count);
    values->count = (uint32_t)crbm_min(values->capacity, end - values->first);
    if (!values->count || (values->first % 1024 == 512 && crbm_chains_stopped(chains))) return false;
    values->ends_run = values->first + values->count == end;
    values->origin = grid->curvature == 0 ? 0 : crbm_grid_value(grid, start + (end - start) / 2);
    for (uint32_t k = 0; k < values->count; k++) {
        const uint32_t slot = crbm_grid_slot(grid, values->first + k);
        const float value = crbm_grid_value(grid, values->first + k);
        crbm_send_slot(crbm_row(values->table.rows, k), values->model, slot, value - values->origin);
        values->own_log_weights[k] = crbm_own_log_weight(&values->model->layers[CRBM_VISIBLE], grid, slot, value);
    }
    crbm_seal_table(&values->table, values->count);
    return true;
}

void crbm_try_values(double *log_weights, const crbm_values *values, const float *rest) {
    if (values->origin != 0) {
        add_slot(values->spare, rest, values->model, values->grid.slot, values->origin);
        rest = values->spare;
    }
    for (uint32_t k = 0; k < values->count; k++) log_weights[k] = values->own_log_weights[k];
    crbm_add_table_normalisers(&values->table, log_weights, rest, NULL, 0, values->count);
}

double crbm_add_exps(crbm_log_sum *total, double *terms, size_t count) {
    const double headroom = 20, negligible = -40; /* in nats. With the first, weighted sums still fit a float */
    double top = -INFINITY, factor = 1;
    for (size_t k = 0; k < count; k++) top = terms[k] > top ? terms[k] : top;
    if (top > total->reference + headroom) {
        factor = total->sum == 0 ? 0 : exp(total->reference - top);
        *total = (crbm_log_sum){top, total->sum * factor};
    }
    for (size_t k = 0; k < count; k++) {
        const double excess = terms[k] - total->reference;
        total->sum += terms[k] = excess < negligible ? 0 : exp(excess);
    }
    return factor;
}

void crbm_scale_column(float *state, const crbm_grid *grid, double factor) {
    for (uint32_t k = 0; factor != 1 && k < crbm_grid_width(grid); k++)
        state[crbm_grid_slot(grid, k)] = (float)(state[crbm_grid_slot(grid, k)] * factor);
}
