/* The rows that an update learns from: the batch with its gaps sampled, and the chains. */
#include <math.h>
#include <string.h>

#include "trainer.h"

enum { GAP_SWEEPS = 2 };

/* One worker's chains, looking at rows of the trainer's own states. */
typedef struct {
    crbm_trainer *trainer;
    crbm_worker *worker;
    size_t first;
    crbm_chains chains;
} block;

static void draw_uniforms(block *b, crbm_purpose purpose, size_t round) {
    const crbm_stream stream = crbm_training_stream(b->trainer, purpose, b->first, round);
    b->chains.model->kernels->draw_uniforms(b->worker->uniforms, b->chains.n_rows, &stream);
}

static void swap_rows(float *a, float *b, size_t width) {
    for (size_t i = 0; i < width; i++) {
        float kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

/* Gaps that start at the means make a row look more ordinary than it is, and a few sweeps do not undo that.
   So for the first half-step the observed values also speak for the missing ones. */
static void stretch_observed(crbm_chains *chains) {
    const crbm_states *visible = &chains->states[CRBM_VISIBLE];
    const float *means = chains->model->visible_means;
    for (size_t row = 0; row < chains->n_rows; row++) {
        float *values = crbm_row(visible->values, row);
        uint32_t n_gaps = 0;
        for (size_t i = 0; i < visible->width; i++) n_gaps += isnan(crbm_row(chains->held, row)[i]) != 0;
        const float stretch =
            (float)visible->width / fmaxf((float)(visible->width - n_gaps), (float)visible->width / 2);
        for (size_t i = 0; n_gaps && i < visible->width; i++) values[i] = means[i] + stretch * (values[i] - means[i]);
    }
    chains->model->kernels->survey(visible, chains->n_rows);
}

static void read_data(block *b) {
    const crbm_trainer *t = b->trainer;
    crbm_chains *chains = &b->chains;
    crbm_chains_reset(chains, chains->n_rows, crbm_training_stream(t, CRBM_FOR_GAPS, b->first, 0));
    chains->states[CRBM_VISIBLE] = crbm_states_from(&t->visible, t->n_negative + b->first);
    if (!(crbm_chains_read(chains, CRBM_VISIBLE, t->batches->rows, t->first + b->first) & CRBM_GAPS)) return;
    crbm_hold(chains);
    stretch_observed(chains);
    crbm_sweep(chains, GAP_SWEEPS);
}

/* From hidden states to visible ones, through k sweeps less the last hidden draw. */
static void advance(block *b) {
    crbm_half_step(&b->chains, CRBM_VISIBLE);
    b->chains.stream.sweep++;
    crbm_sweep(&b->chains, b->trainer->training->k - 1);
}

static crbm_states rung(const block *b, size_t number) {
    return crbm_states_from(&b->trainer->hidden, number * b->trainer->training->n_chains + b->first);
}

static void move_to_rung(block *b, size_t number) {
    b->chains.states[CRBM_HIDDEN] = rung(b, number);
    b->chains.model->kernels->survey(&b->chains.states[CRBM_HIDDEN], b->chains.n_rows);
}

/* Sweeps at every beta, then offers swaps between neighbours: the even pairs at one update, the odd at the next.
   Only hidden states need move, because the visible ones are about to be drawn afresh. */
static void temper(block *b) {
    const crbm_training *training = b->trainer->training;
    crbm_chains *chains = &b->chains;
    const size_t n_rows = chains->n_rows;
    double *slopes = b->worker->slopes;
    memcpy(chains->bases, training->bases, sizeof chains->bases);
    for (size_t number = 0; number < training->n_betas; number++) {
        move_to_rung(b, number);
        chains->beta = training->betas[number];
        advance(b);
        crbm_half_step(chains, CRBM_HIDDEN);
        chains->stream.sweep++;
        memcpy(slopes + number * n_rows, chains->totals, n_rows * sizeof *slopes);
    }
    for (size_t cold = training->n_updates % 2; cold + 1 < training->n_betas; cold += 2) {
        const crbm_states pair[2] = {rung(b, cold), rung(b, cold + 1)};
        const double gap = training->betas[cold] - training->betas[cold + 1];
        draw_uniforms(b, CRBM_FOR_SWAP, cold);
        for (size_t row = 0; row < n_rows; row++)
            if (log(b->worker->uniforms[row]) <=
                gap * (slopes[(cold + 1) * n_rows + row] - slopes[cold * n_rows + row]))
                swap_rows(crbm_row(pair[0].values, row), crbm_row(pair[1].values, row), pair[0].width);
    }
    chains->bases[CRBM_VISIBLE] = chains->bases[CRBM_HIDDEN] = NULL;
    move_to_rung(b, 0);
    crbm_half_step(chains, CRBM_VISIBLE);
}

/* Offers each chain a swap with one of its own rows of the reservoir, so that no two tasks share one. */
static void swap_with_reservoir(block *b) {
    const crbm_training *training = b->trainer->training;
    crbm_chains *chains = &b->chains;
    const crbm_kernels *kernels = chains->model->kernels;
    const crbm_states *own = &chains->states[CRBM_VISIBLE], *offered = &b->worker->chains.states[CRBM_VISIBLE];
    const crbm_matrix reservoir = {training->reservoir, own->width};
    double *kept = b->worker->slopes, *swapped = chains->totals;
    draw_uniforms(b, CRBM_FOR_PARTNER, 0);
    for (size_t row = 0; row < chains->n_rows; row++) {
        size_t choice = (size_t)(b->worker->uniforms[row] * CRBM_RESERVOIR_ROWS) % CRBM_RESERVOIR_ROWS;
        b->worker->partners[row] = (uint32_t)((b->first + row) * CRBM_RESERVOIR_ROWS + choice);
        kernels->copy(crbm_from(offered->values, row, 0), crbm_from(reservoir, b->worker->partners[row], 0), 1,
                      own->width);
        kept[row] = swapped[row] = 0;
    }
    kernels->survey(offered, chains->n_rows);
    crbm_add_log_weights(chains, kept, chains->model, own);
    crbm_add_log_weights(chains, swapped, chains->model, offered);
    crbm_add_log_weights(chains, kept, training->checkpoint, offered);
    crbm_add_log_weights(chains, swapped, training->checkpoint, own);
    draw_uniforms(b, CRBM_FOR_SWAP, 0);
    for (size_t row = 0; row < chains->n_rows; row++) {
        const float acceptance = (float)exp(fmax(fmin(swapped[row] - kept[row], 0), -60));
        training->acceptances[b->first + row] += acceptance;
        if (b->worker->uniforms[row] <= acceptance)
            swap_rows(crbm_row(own->values, row), crbm_row(reservoir, b->worker->partners[row]), own->width);
    }
    kernels->survey(own, chains->n_rows);
}

static void run_chains(block *b) {
    const crbm_trainer *t = b->trainer;
    const crbm_method method = t->training->method;
    crbm_chains *chains = &b->chains;
    if (method == CRBM_CD) read_data(b);
    crbm_chains_reset(chains, chains->n_rows, crbm_training_stream(t, CRBM_FOR_CHAINS, b->first, 0));
    if (method == CRBM_CD) crbm_half_step(chains, CRBM_HIDDEN);
    else move_to_rung(b, 0);
    chains->states[CRBM_VISIBLE] = crbm_states_from(&t->visible, b->first);
    if (method == CRBM_PT) temper(b);
    else advance(b);
    if (method == CRBM_PTT && !crbm_chains_stopped(chains)) swap_with_reservoir(b);
}

/* A task is one block of chains and one of data, so that all tasks are alike. */
static void sample_block(void *context, size_t task, size_t worker) {
    crbm_trainer *t = context;
    const size_t most = crbm_most_chains(t->model, t->blas);
    const size_t chain_rows = crbm_block_rows(t->n_negative, most), data_rows = crbm_block_rows(t->n_positive, most);
    block b = {t, &t->workers[worker], task * chain_rows, t->workers[worker].chains};
    b.chains.team = t->slow ? t->team : NULL;
    b.chains.worker = worker;
    if (crbm_chains_stopped(&b.chains)) return;
    if (b.first < t->n_negative) {
        b.chains.n_rows = crbm_min(chain_rows, t->n_negative - b.first);
        run_chains(&b);
    }
    b = (block){t, &t->workers[worker], task * data_rows, t->workers[worker].chains};
    if (t->training->method != CRBM_CD && b.first < t->n_positive) {
        b.chains.n_rows = crbm_min(data_rows, t->n_positive - b.first);
        read_data(&b);
    }
}

static size_t count_blocks(const crbm_trainer *t, size_t n_rows) {
    return crbm_divide_up(n_rows, crbm_block_rows(n_rows, crbm_most_chains(t->model, t->blas)));
}

void crbm_sample_phases(crbm_trainer *t) {
    crbm_team_run(t->team, sample_block, t, crbm_max(count_blocks(t, t->n_negative), count_blocks(t, t->n_positive)));
}
