/* Filling the gaps in visible states, with a fixed amount of work, so that a row's neighbours do not matter. */
#include <math.h>

#include "cavity.h"
#include "job.h"

enum { SETTLING_PASSES = 4, DRAWING_SWEEPS = 100 };

/* mean += share * (term - mean) */
static void blend(float *mean, const float *term, float share, size_t width) {
    for (size_t j = 0; j < width; j++) mean[j] = share == 1 ? term[j] : mean[j] + share * (term[j] - mean[j]);
}

/* Sets one gap to its mean given the rest of the row. Unlike mean field, this leaves out the gap's echo of itself.
   With `features`, also finds E[h] over the gap's values. */
static void settle_gap(const crbm_chains *chains, size_t row, uint32_t column, float *features) {
    const crbm_layer *hidden = &chains->model->layers[CRBM_HIDDEN];
    const crbm_cavity c = crbm_open_cavity(chains, row, crbm_column_grid(chains->model, column));
    crbm_log_sum total = {-INFINITY, 0};
    double mean = 0;
    for (uint32_t k = 0; k < c.grid.count; k++) {
        if (k % 1024 == 1023 && crbm_chains_stopped(chains)) return;
        const double share = crbm_add_exp(&total, crbm_try_value(&c, k));
        mean += share * (crbm_grid_value(&c.grid, k) - mean);
        if (c.grid.slot_step) c.state[crbm_grid_slot(&c.grid, k)] = (float)share;
        if (!features || share < 1e-7) continue;
        crbm_layer_respond(hidden, crbm_repeated(c.trial), crbm_repeated(c.trial), 1, NULL);
        blend(features, c.trial, (float)share, hidden->n_slots);
    }
    if (!c.grid.slot_step) c.state[c.grid.slot] = (float)mean;
    /* Each label's share was of the labels up to it. */
    float left = 1;
    for (uint32_t k = c.grid.count; c.grid.slot_step && k--;) left -= c.state[crbm_grid_slot(&c.grid, k)] *= left;
    crbm_close_cavity(&c, chains, row);
}

/* Returns the number of gaps. With `features`, sets them to their average over the gaps' cavities. */
static size_t settle_row(const crbm_chains *chains, size_t row, float *features) {
    const crbm_layer *visible = &chains->model->layers[CRBM_VISIBLE];
    float *own_features = features ? crbm_row(chains->spare, 2) : NULL;
    size_t n_gaps = 0;
    for (const crbm_block *block = visible->blocks; block < visible->blocks + visible->n_blocks; block++) {
        for (uint32_t i = 0; i < block->n_columns; i++) {
            if (!isnan(crbm_row(chains->held, row)[block->first_slot + i])) continue;
            if (++n_gaps % 64 == 0 && crbm_chains_stopped(chains)) return 0;
            settle_gap(chains, row, block->first_column + i, own_features);
            if (features) blend(features, own_features, 1 / (float)n_gaps, chains->states[CRBM_HIDDEN].width);
        }
    }
    return n_gaps;
}

void crbm_settle_gaps(crbm_chains *chains, const crbm_matrix *features) {
    const crbm_matrix inputs = chains->inputs[CRBM_HIDDEN];
    crbm_hold(chains);
    chains->holding = false;
    crbm_product(inputs, chains->model, CRBM_VISIBLE, &chains->states[CRBM_VISIBLE], chains->n_rows, NULL,
                 chains->blas);
    if (features) crbm_layer_respond(&chains->model->layers[CRBM_HIDDEN], *features, inputs, chains->n_rows, NULL);
    for (size_t row = 0; row < chains->n_rows && !crbm_chains_stopped(chains); row++) {
        /* One gap is exact after one pass. */
        size_t n_gaps = settle_row(chains, row, NULL);
        for (int pass = 2; n_gaps > 1 && pass < SETTLING_PASSES; pass++) settle_row(chains, row, NULL);
        if (n_gaps > 1 || (n_gaps && features)) settle_row(chains, row, features ? crbm_row(*features, row) : NULL);
    }
    chains->model->kernels->survey(&chains->states[CRBM_VISIBLE], chains->n_rows);
}

void crbm_draw_gaps(crbm_chains *chains) {
    const crbm_stream stream = chains->stream;
    crbm_settle_gaps(chains, NULL);
    chains->holding = true;
    chains->stream.purpose = CRBM_FOR_GAPS;
    crbm_sweep(chains, DRAWING_SWEEPS);
    chains->stream = stream;
    chains->holding = false;
}
