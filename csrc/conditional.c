/* Exact distributions of one column given the rest of its row. */
#include <math.h>

#include "job.h"

typedef struct {
    const crbm_rows *rows;
    double *out;
    uint32_t column;
} request;

/* One row with one column taken out. */
typedef struct {
    const crbm_model *model;
    crbm_grid grid;
    const float *state, *inputs; /* of the whole row */
    float *scratch;              /* (hidden slots) */
    crbm_lists change;           /* takes the column's present value out, with room to put another in */
    double own_log_weight;       /* of the present value, without the hidden layer */
} cavity;

static double own_log_weight(const cavity *c, uint32_t slot, double value) {
    return value * (c->model->layers[CRBM_VISIBLE].bias[slot] - c->grid.curvature * value);
}

/* A real column's grid must span every input that binary hidden units can send it. */
static crbm_grid column_grid(const crbm_model *model, uint32_t column) {
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE];
    const crbm_grid grid = crbm_layer_grid(visible, column, 0, 0);
    if (!grid.curvature) return grid;
    const float *weights = crbm_row(model->weights[CRBM_VISIBLE], grid.slot);
    double low = visible->bias[grid.slot], high = low;
    for (size_t j = 0; j < model->layers[CRBM_HIDDEN].n_slots; j++) *(weights[j] < 0 ? &low : &high) += weights[j];
    return crbm_layer_grid(visible, column, low, high);
}

static cavity open_cavity(const crbm_chains *chains, size_t row, crbm_grid grid) {
    const crbm_states *visible = &chains->states[CRBM_VISIBLE];
    cavity c = {chains->model,
                grid,
                crbm_row(visible->values, row),
                crbm_row(chains->inputs[CRBM_HIDDEN], row),
                chains->states[CRBM_HIDDEN].values.data,
                visible->lists,
                0};
    uint32_t count = 0;
    for (uint32_t k = 0, slot = grid.slot; k < (grid.slot_step ? grid.count : 1); k++, slot += grid.slot_step) {
        if (c.state[slot] == 0) continue;
        c.change.indices[count] = slot;
        c.change.amounts[count++] = -c.state[slot];
        c.own_log_weight += own_log_weight(&c, slot, c.state[slot]);
    }
    c.change.counts[0] = count + 1;
    return c;
}

/* log p*(the row with value k in the column) - log p*(the row), given the row's hidden log-normaliser. */
static double gain(const cavity *c, uint32_t k, double log_normaliser) {
    const crbm_layer *hidden = &c->model->layers[CRBM_HIDDEN];
    const uint32_t slot = c->grid.slot + k * c->grid.slot_step, last = c->change.counts[0] - 1;
    const float value = (float)(c->grid.value + k * c->grid.value_step);
    if (value == c->state[slot] && last <= 1) return 0;
    c->change.indices[last] = slot;
    c->change.amounts[last] = value;
    double total = own_log_weight(c, slot, value) - c->own_log_weight - log_normaliser;
    c->model->kernels->sum_rows(crbm_repeated(c->scratch), c->model->weights[CRBM_VISIBLE], c->inputs, hidden->n_slots,
                                &c->change, 1);
    crbm_layer_add_log_normaliser(hidden, &total, crbm_repeated(c->scratch), 1);
    return total;
}

/* Leaves each row's hidden inputs in `inputs` and their log-normaliser in `totals`. */
static void prepare(crbm_chains *chains) {
    const crbm_states *visible = &chains->states[CRBM_VISIBLE];
    crbm_fill(visible, chains->n_rows);
    crbm_product(chains->inputs[CRBM_HIDDEN], chains->model, CRBM_VISIBLE, visible, chains->n_rows, NULL, chains->blas,
                 NULL);
    for (size_t row = 0; row < chains->n_rows; row++) chains->totals[row] = 0;
    crbm_layer_add_log_normaliser(&chains->model->layers[CRBM_HIDDEN], chains->totals, chains->inputs[CRBM_HIDDEN],
                                  chains->n_rows);
}

static void column_log_weights(const void *context, const crbm_part *part) {
    const request *r = context;
    crbm_chains *chains = part->chains;
    const crbm_grid grid = column_grid(chains->model, r->column);
    if (crbm_chains_read(chains, CRBM_VISIBLE, r->rows, part->first) & CRBM_GAPS) crbm_fill_gaps(chains, CRBM_MEAN);
    prepare(chains);
    for (size_t row = 0; row < chains->n_rows; row++) {
        const cavity c = open_cavity(chains, row, grid);
        for (uint32_t k = 0; k < grid.count; k++)
            r->out[(part->first + row) * grid.count + k] = gain(&c, k, chains->totals[row]);
    }
}

static void pseudo_log_likelihood(const void *context, const crbm_part *part) {
    const request *r = context;
    crbm_chains *chains = part->chains;
    double *out = r->out + part->first;
    crbm_chains_read(chains, CRBM_VISIBLE, r->rows, part->first);
    prepare(chains);
    for (size_t row = 0; row < chains->n_rows; row++) out[row] = 0;
    for (uint32_t column = 0; column < chains->model->layers[CRBM_VISIBLE].n_columns; column++) {
        const crbm_grid grid = column_grid(chains->model, column);
        for (size_t row = 0; row < chains->n_rows; row++) {
            const cavity c = open_cavity(chains, row, grid);
            double top = gain(&c, 0, chains->totals[row]), sum = 1; /* the total is sum * exp(top) */
            for (uint32_t k = 1; k < grid.count; k++) {
                if (crbm_part_stopped(part)) return;
                double next = gain(&c, k, chains->totals[row]), ratio = exp(-fabs(next - top));
                sum = next > top ? sum * ratio + 1 : sum + ratio;
                top = next > top ? next : top;
            }
            out[row] -= top + log(sum * grid.measure);
        }
    }
}

crbm_outcome crbm_column_log_weights(crbm_job *job, double *out, const crbm_rows *rows, uint32_t column) {
    return crbm_run_blocks(job, column_log_weights, &(request){rows, out, column}, rows->n_rows,
                           crbm_most_rows(job->model), (crbm_stream){0});
}

crbm_outcome crbm_pseudo_log_likelihood(crbm_job *job, double *out, const crbm_rows *rows) {
    const size_t most_rows = 16; /* every column passes over the block's inputs */
    return crbm_run_blocks(job, pseudo_log_likelihood, &(request){rows, out, 0}, rows->n_rows, most_rows,
                           (crbm_stream){0});
}
