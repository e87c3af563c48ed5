/* Jobs that read each row once. */
#include <math.h>
#include <string.h>

#include "job.h"

typedef struct {
    const crbm_rows *rows, *hidden;
    crbm_side side;
    crbm_response response;
    crbm_matrix out;
    double *totals;
    const float *weights;
} request;

void crbm_respond_block(crbm_chains *chains, crbm_matrix out, crbm_side side, unsigned found, crbm_response response) {
    const crbm_layer *target = &chains->model->layers[crbm_other(side)];
    const crbm_matrix inputs = chains->inputs[crbm_other(side)];
    if (side == CRBM_VISIBLE && found & CRBM_GAPS) {
        if (response == CRBM_MEAN) {
            crbm_settle_gaps(chains, &out);
            return;
        }
        crbm_draw_gaps(chains);
    }
    crbm_stream stream = chains->stream;
    stream.purpose += crbm_other(side);
    crbm_product(inputs, chains->model, side, &chains->states[side], chains->n_rows, NULL, chains->blas);
    crbm_layer_respond(target, target->coded ? inputs : out, inputs, chains->n_rows,
                       response == CRBM_DRAW ? &stream : NULL);
    if (target->coded) crbm_layer_write(target, out, inputs, chains->n_rows);
}

/* The hidden inputs of sparse rows straight from their indices, so that their zeros cost nothing, not even bits.
   Returns false if the rows need the general way. */
static bool multiply_stored(crbm_chains *chains, crbm_lists *lists, const crbm_rows *rows, size_t first) {
    const crbm_model *model = chains->model;
    const crbm_layer *hidden = &model->layers[CRBM_HIDDEN];
    crbm_operand stored = {model->kernels, chains->blas, chains->states[CRBM_VISIBLE], chains->n_rows, true, false, 0};
    if (!crbm_list_stored_ones(&stored.states, rows, first, stored.n_rows)) return false;
    crbm_choose_path(&stored, crbm_count_active(&stored.states, stored.n_rows), hidden->n_slots);
    if (stored.path != CRBM_BY_ROW_SUMS) return false;
    crbm_multiply(chains->inputs[CRBM_HIDDEN], &stored, model->weights[CRBM_VISIBLE], hidden->bias, hidden->n_slots);
    *lists = stored.states.lists;
    return true;
}

static void respond(const void *context, crbm_chains *chains, size_t first) {
    const request *r = context;
    const bool features = r->side == CRBM_VISIBLE && r->response == CRBM_MEAN;
    if (features && multiply_stored(chains, &(crbm_lists){0}, r->rows, first)) {
        crbm_layer_respond(&chains->model->layers[CRBM_HIDDEN], crbm_from(r->out, first, 0),
                           chains->inputs[CRBM_HIDDEN], chains->n_rows, NULL);
        return;
    }
    unsigned found = r->side == CRBM_VISIBLE ? crbm_chains_peek(chains, r->rows, first)
                                             : crbm_chains_read(chains, CRBM_HIDDEN, r->rows, first);
    crbm_respond_block(chains, crbm_from(r->out, first, 0), r->side, found, r->response);
}

static void impute(const void *context, crbm_chains *chains, size_t first) {
    const request *r = context;
    const crbm_states *visible = &chains->states[CRBM_VISIBLE];
    if (crbm_chains_read(chains, CRBM_VISIBLE, r->rows, first) & CRBM_GAPS) {
        if (r->response == CRBM_DRAW) crbm_draw_gaps(chains);
        else crbm_settle_gaps(chains, NULL);
    }
    crbm_fill(visible, chains->n_rows);
    crbm_layer_write(&chains->model->layers[CRBM_VISIBLE], crbm_from(r->out, first, 0), visible->values,
                     chains->n_rows);
}

static void log_weights(const void *context, crbm_chains *chains, size_t first) {
    const request *r = context;
    const crbm_model *model = chains->model;
    const crbm_states *visible = &chains->states[CRBM_VISIBLE], *hidden = &chains->states[CRBM_HIDDEN];
    const size_t n_rows = chains->n_rows;
    double *totals = r->totals + first;
    for (size_t row = 0; row < n_rows; row++) totals[row] = 0;
    crbm_lists ones;
    if (!r->hidden && multiply_stored(chains, &ones, r->rows, first)) {
        for (size_t row = 0; row < n_rows; row++)
            for (size_t k = 0; k < ones.counts[row]; k++)
                totals[row] += model->layers[CRBM_VISIBLE].bias[ones.indices[row * ones.stride + k]];
        crbm_layer_add_log_normaliser(&model->layers[CRBM_HIDDEN], totals, chains->inputs[CRBM_HIDDEN], n_rows);
        return;
    }
    crbm_chains_peek(chains, r->rows, first);
    if (!r->hidden) {
        crbm_add_log_weights(chains, totals, model, visible);
        return;
    }
    crbm_chains_read(chains, CRBM_HIDDEN, r->hidden, first);
    crbm_fill(hidden, n_rows);
    crbm_layer_add_log_weight(&model->layers[CRBM_VISIBLE], totals, visible, n_rows);
    crbm_layer_add_log_weight(&model->layers[CRBM_HIDDEN], totals, hidden, n_rows);
    /* The bias is counted already, so only the coupling is left. */
    const crbm_matrix inputs = chains->inputs[CRBM_HIDDEN];
    crbm_product(inputs, model, CRBM_VISIBLE, visible, n_rows, NULL, chains->blas);
    model->kernels->axpy(inputs, -1, crbm_repeated(model->layers[CRBM_HIDDEN].bias), inputs, n_rows, hidden->width);
    model->kernels->add_dots(totals, hidden->values, inputs, n_rows, hidden->width);
}

/* A multiple of 2^-20. Sums of those are exact, so it does not matter which worker adds which. */
static double on_grid(double term) { return (term + 0x1.8p32) - 0x1.8p32; }

static void add_totals(const void *context, crbm_chains *chains, size_t first) {
    const request *r = context;
    const crbm_states *visible = &chains->states[CRBM_VISIBLE];
    const float *weights = r->weights ? r->weights + first : NULL;
    double *sums = r->totals + 2 * chains->worker * visible->width, *gaps = sums + visible->width;
    if (!(crbm_chains_peek(chains, r->rows, first) & CRBM_GAPS) && !r->rows->starts && !weights) {
        float *own = memset(chains->lift, 0, visible->width * sizeof *own);
        chains->model->kernels->add_rows(own, visible->values, chains->n_rows, visible->width);
        for (size_t slot = 0; slot < visible->width; slot++) sums[slot] += on_grid(own[slot]);
        return;
    }
    for (size_t row = 0; row < chains->n_rows; row++) {
        const double weight = weights ? on_grid(weights[row]) : 1;
        const crbm_states one = crbm_states_from(visible, row);
        chains->model->kernels->list_rows(&one, 1, true);
        for (size_t k = 0; k < one.lists.counts[0]; k++) {
            if (isnan(one.lists.amounts[k])) gaps[one.lists.indices[k]] += weight;
            else sums[one.lists.indices[k]] += on_grid(weight * one.lists.amounts[k]);
        }
    }
}

static crbm_outcome run(crbm_job *job, crbm_block_task *block, request r, const crbm_stream *stream) {
    r.response = stream ? CRBM_DRAW : CRBM_MEAN;
    return crbm_run_blocks(job, block, &r, r.rows->n_rows, crbm_most_rows(job->model),
                           stream ? *stream : (crbm_stream){0});
}

crbm_outcome crbm_respond(crbm_job *job, crbm_matrix out, crbm_side side, const crbm_rows *rows,
                          const crbm_stream *stream) {
    return run(job, respond, (request){.rows = rows, .side = side, .out = out}, stream);
}

crbm_outcome crbm_impute(crbm_job *job, crbm_matrix out, const crbm_rows *rows, const crbm_stream *stream) {
    return run(job, impute, (request){.rows = rows, .out = out}, stream);
}

crbm_outcome crbm_log_weights(crbm_job *job, double *out, const crbm_rows *visible, const crbm_rows *hidden) {
    return run(job, log_weights, (request){.rows = visible, .hidden = hidden, .totals = out}, NULL);
}

crbm_outcome crbm_add_totals(crbm_job *job, double *totals, const crbm_rows *rows, const float *weights) {
    const request r = {.rows = rows, .totals = totals, .weights = weights};
    const size_t cached_rows = crbm_min(((size_t)1 << 16) / job->model->layers[CRBM_VISIBLE].n_slots + 2, 512);
    return crbm_run_blocks(job, add_totals, &r, rows->n_rows, cached_rows, (crbm_stream){0});
}
