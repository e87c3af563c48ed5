/* The distribution of one discrete column given the rest of its row. */
#include <math.h>

#include "completions.h"
#include "job.h"

typedef struct {
    const crbm_rows *rows;
    double *out;
    uint32_t column;
} request;

/* Whatever the column holds must not sway the other gaps, so in a row that has any it becomes one too. */
static void settle_with_column(crbm_chains *chains, const crbm_grid *grid) {
    const crbm_states *visible = &chains->states[CRBM_VISIBLE];
    crbm_fill(visible, chains->n_rows);
    for (size_t row = 0; row < chains->n_rows; row++) {
        float *state = crbm_row(visible->values, row);
        size_t slot = 0;
        while (slot < visible->width && !isnan(state[slot])) slot++;
        if (slot < visible->width) crbm_scale_column(state, grid, NAN);
    }
    crbm_settle_gaps(chains, NULL);
}

/* Needs the column taken out of the row's inputs. Leaves `out` alone if the row has no other gaps, or too many. */
static void sum_other_gaps(double *out, const crbm_chains *chains, size_t row, const crbm_grid *grid) {
    crbm_completions c;
    if (!crbm_find_completions(&c, chains, row, crbm_most_completions(chains->model)) || c.n_gaps < 2) return;
    crbm_scale_column(crbm_state_of(chains, row), grid, 0);
    crbm_clear_gaps(&c);
    for (size_t i = 0; i < c.n_gaps; i++) /* as the highest digit, each of its values has a run of completions */
        if (c.gaps[i].slot == grid->slot) c.gaps[i] = c.gaps[c.n_gaps - 1];
    c.gaps[c.n_gaps - 1] = *grid;
    const uint32_t run = c.count / grid->count;
    for (uint32_t k = 0; k < grid->count; k++) out[k] = crbm_sum_completions(&c, k * run, (k + 1) * run);
}

static void column_log_weights(const void *context, crbm_chains *chains, size_t first) {
    const request *r = context;
    const crbm_grid grid = crbm_column_grid(chains->model, r->column);
    const crbm_matrix inputs = chains->inputs[CRBM_HIDDEN];
    double *out = r->out + first * grid.count;
    const bool has_gaps = crbm_chains_read(chains, CRBM_VISIBLE, r->rows, first) & CRBM_GAPS;
    if (has_gaps) settle_with_column(chains, &grid);
    else crbm_find_inputs(chains);
    for (size_t row = 0; row < chains->n_rows; row++)
        crbm_send_column(crbm_row(inputs, row), crbm_row(inputs, row), -1, chains, row, &grid);
    crbm_values values = crbm_borrow_values(chains);
    for (crbm_start_values(&values, grid); crbm_next_values(&values, chains);)
        for (size_t row = 0; row < chains->n_rows; row++)
            crbm_try_values(out + row * grid.count + values.first, &values, crbm_row(inputs, row));
    for (size_t row = 0; has_gaps && row < chains->n_rows && !crbm_chains_stopped(chains); row++)
        sum_other_gaps(out + row * grid.count, chains, row, &grid);
}

crbm_outcome crbm_column_log_weights(crbm_job *job, double *out, const crbm_rows *rows, uint32_t column) {
    return crbm_run_blocks(job, column_log_weights, &(request){rows, out, column}, rows->n_rows,
                           crbm_most_rows(job->model), (crbm_stream){0});
}
