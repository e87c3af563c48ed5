/* The sum over columns of log p(column | the rest of the row). Each column is tabulated once for a block of rows. */
#include <math.h>
#include <stdlib.h>

#include "cavity.h"
#include "job.h"

enum { MOST_ROWS = 128, MOST_FLIPS = 31, TABLE_ROWS = 2 * MOST_FLIPS + 1 };

typedef struct {
    const crbm_rows *rows;
    double *out;
    crbm_matrix memory; /* TABLE_ROWS + CRBM_TABLE_SCRATCH rows for each worker */
} request;

/* Of one block of rows. */
typedef struct {
    const crbm_chains *chains; /* with the hidden inputs in `inputs`, and their log-normalisers in `totals` */
    crbm_values values;
    double *out;
} work;

/* For `count` binary columns that hold only 0 and 1, where the other value is one flip away.
   Table rows 2 k and 2 k + 1 turn column k on and off, and the last leaves the row as it is. */
static void add_flips(work *w, const crbm_block *block, uint32_t first, size_t count) {
    const crbm_chains *chains = w->chains;
    const crbm_model *model = chains->model;
    const uint32_t slot = block->first_slot + first;
    const float *bias = model->layers[CRBM_VISIBLE].bias + slot;
    for (uint32_t k = 0; k < 2 * count; k++)
        crbm_send_slot(crbm_row(w->values.table.rows, k), model, slot + k / 2, k % 2 ? -1.f : 1.f);
    crbm_send_slot(crbm_row(w->values.table.rows, 2 * count), model, slot, 0);
    crbm_seal_table(&w->values.table, 2 * count + 1);
    for (size_t row = 0; row < chains->n_rows; row++) {
        const float *state = crbm_state_of(chains, row) + slot;
        uint32_t picks[MOST_FLIPS + 1];
        double normalisers[MOST_FLIPS + 1] = {0}, surprise = 0;
        float log_odds[MOST_FLIPS];
        for (size_t k = 0; k < count; k++) picks[k] = (uint32_t)(2 * k) + (state[k] != 0);
        picks[count] = (uint32_t)(2 * count);
        crbm_add_table_normalisers(&w->values.table, normalisers, crbm_inputs_of(chains, row), picks, 0, count + 1);
        for (size_t k = 0; k < count; k++)
            log_odds[k] = (float)(normalisers[k] - normalisers[count]) + (1 - 2 * state[k]) * bias[k];
        model->kernels->units[CRBM_BINARY]->add_log_normaliser(&surprise, crbm_repeated(log_odds), 1,
                                                               &(crbm_block){.n_columns = (uint32_t)count});
        w->out[row] -= surprise;
    }
}

static void add_column(work *w, uint32_t column) {
    const crbm_chains *chains = w->chains;
    crbm_values *values = &w->values;
    crbm_log_sum totals[MOST_ROWS]; /* of each value's odds against the present one */
    for (size_t row = 0; row < chains->n_rows; row++) totals[row] = CRBM_EMPTY_SUM;
    for (crbm_start_values(values, crbm_column_grid(chains->model, column)); crbm_next_values(values, chains);) {
        for (size_t row = 0; row < chains->n_rows; row++) {
            const float *inputs = crbm_inputs_of(chains, row);
            const double present =
                chains->totals[row] + crbm_send_column(values->spare, inputs, -1, chains, row, &values->grid);
            double log_odds[CRBM_MOST_VALUES];
            crbm_try_values(log_odds, values, values->spare);
            for (uint32_t k = 0; k < values->count; k++) log_odds[k] -= present;
            crbm_add_exps(&totals[row], log_odds, values->count);
        }
    }
    for (size_t row = 0; row < chains->n_rows; row++)
        w->out[row] -= totals[row].reference + log(totals[row].sum * values->grid.measure);
}

static void run_block(const void *context, crbm_chains *chains, size_t first) {
    const request *r = context;
    const crbm_layer *visible = &chains->model->layers[CRBM_VISIBLE], *hidden = &chains->model->layers[CRBM_HIDDEN];
    work w = {chains, crbm_borrow_values(chains), r->out + first};
    w.values.capacity = TABLE_ROWS;
    w.values.table.rows = crbm_from(r->memory, chains->worker * (TABLE_ROWS + CRBM_TABLE_SCRATCH), 0);
    w.values.table.scratch = crbm_from(w.values.table.rows, TABLE_ROWS, 0);
    w.values.table.n_scratch_rows = CRBM_TABLE_SCRATCH;

    const bool only_bits = !crbm_chains_read(chains, CRBM_VISIBLE, r->rows, first);
    crbm_find_inputs(chains);
    for (size_t row = 0; row < chains->n_rows; row++) w.out[row] = chains->totals[row] = 0;
    crbm_layer_add_log_normaliser(hidden, chains->totals, chains->inputs[CRBM_HIDDEN], chains->n_rows);
    for (const crbm_block *block = visible->blocks; block < visible->blocks + visible->n_blocks; block++) {
        const bool flips = only_bits && block->type == CRBM_BINARY;
        for (uint32_t i = 0; i < block->n_columns && !crbm_chains_stopped(chains); i += flips ? MOST_FLIPS : 1) {
            if (flips) add_flips(&w, block, i, crbm_min(MOST_FLIPS, block->n_columns - i));
            else add_column(&w, block->first_column + i);
        }
    }
}

static crbm_matrix lay_out(crbm_arena *arena, const crbm_job *job) {
    return crbm_take_matrix(arena, crbm_team_size(job->team) * (TABLE_ROWS + CRBM_TABLE_SCRATCH),
                            job->model->layers[CRBM_HIDDEN].n_slots);
}

crbm_outcome crbm_pseudo_log_likelihood(crbm_job *job, double *out, const crbm_rows *rows) {
    crbm_arena arena = {0};
    lay_out(&arena, job);
    void *memory = crbm_arena_allocate(&arena, false);
    if (!memory) return CRBM_OUT_OF_MEMORY;
    const request r = {rows, out, lay_out(&arena, job)};
    const crbm_outcome outcome = crbm_run_blocks(job, run_block, &r, rows->n_rows,
                                                 crbm_min(MOST_ROWS, crbm_most_rows(job->model)), (crbm_stream){0});
    free(memory);
    return outcome;
}
