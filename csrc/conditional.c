/* Exact distributions of one column given the rest of its row. */
#include <math.h>

#include "cavity.h"
#include "job.h"

typedef struct {
    const crbm_rows *rows;
    double *out;
    uint32_t column;
} request;

static void find_inputs(crbm_chains *chains) {
    const crbm_states *visible = &chains->states[CRBM_VISIBLE];
    crbm_fill(visible, chains->n_rows);
    crbm_product(chains->inputs[CRBM_HIDDEN], chains->model, CRBM_VISIBLE, visible, chains->n_rows, NULL, chains->blas);
}

static void column_log_weights(const void *context, crbm_chains *chains, size_t first) {
    const request *r = context;
    const crbm_grid grid = crbm_column_grid(chains->model, r->column);
    if (crbm_chains_read(chains, CRBM_VISIBLE, r->rows, first) & CRBM_GAPS) crbm_settle_gaps(chains, NULL);
    else find_inputs(chains);
    for (size_t row = 0; row < chains->n_rows; row++) {
        const crbm_cavity c = crbm_open_cavity(chains, row, grid);
        for (uint32_t k = 0; k < grid.count; k++) r->out[(first + row) * grid.count + k] = crbm_try_value(&c, k);
    }
}

/* log p(the column's present value | the rest), given the row's hidden log-normaliser. */
static double log_probability(const crbm_chains *chains, size_t row, crbm_grid grid, double log_normaliser) {
    const crbm_cavity c = crbm_open_cavity(chains, row, grid);
    const double present = c.own_log_weight + log_normaliser;
    crbm_log_sum total = {-INFINITY, 0};
    for (uint32_t k = 0; k < grid.count && (k % 1024 < 1023 || !crbm_chains_stopped(chains)); k++) {
        const bool is_present = c.state[crbm_grid_slot(&grid, k)] == crbm_grid_value(&grid, k);
        crbm_add_exp(&total, is_present ? present : crbm_try_value(&c, k));
    }
    return present - total.top - log(total.sum * grid.measure);
}

static void pseudo_log_likelihood(const void *context, crbm_chains *chains, size_t first) {
    const request *r = context;
    const crbm_layer *layers = chains->model->layers;
    double *out = r->out + first;
    crbm_chains_read(chains, CRBM_VISIBLE, r->rows, first);
    find_inputs(chains);
    for (size_t row = 0; row < chains->n_rows; row++) out[row] = chains->totals[row] = 0;
    crbm_layer_add_log_normaliser(&layers[CRBM_HIDDEN], chains->totals, chains->inputs[CRBM_HIDDEN], chains->n_rows);
    for (uint32_t column = 0; column < layers[CRBM_VISIBLE].n_columns && !crbm_chains_stopped(chains); column++) {
        const crbm_grid grid = crbm_column_grid(chains->model, column);
        for (size_t row = 0; row < chains->n_rows; row++)
            out[row] += log_probability(chains, row, grid, chains->totals[row]);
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
