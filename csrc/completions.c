#include "completions.h"

#include <math.h>
#include <string.h>

#include "job.h"

uint32_t crbm_most_completions(const crbm_model *model) {
    return (uint32_t)crbm_max(64, crbm_min(512, (1 << 14) / model->layers[CRBM_HIDDEN].n_slots));
}

bool crbm_find_completions(crbm_completions *c, const crbm_chains *chains, size_t row, uint32_t most) {
    const crbm_layer *visible = &chains->model->layers[CRBM_VISIBLE];
    const float *held = crbm_row(chains->held, row);
    c->chains = chains, c->row = row, c->n_gaps = 0, c->count = 1;
    for (const crbm_block *block = visible->blocks; block < visible->blocks + visible->n_blocks; block++) {
        for (uint32_t i = 0; i < block->n_columns; i++) {
            if (!isnan(held[block->first_slot + i])) continue;
            const crbm_grid grid = crbm_column_grid(chains->model, block->first_column + i);
            if (c->n_gaps == CRBM_MOST_GAPS || (c->n_gaps && (uint64_t)c->count * grid.count > most)) return false;
            c->gaps[c->n_gaps++] = grid;
            c->count *= grid.count;
        }
    }
    return true;
}

#define EACH_GAP for (const crbm_grid *gap = c->gaps; gap < c->gaps + c->n_gaps; gap++)

void crbm_clear_gaps(const crbm_completions *c) {
    float *inputs = crbm_inputs_of(c->chains, c->row);
    EACH_GAP {
        crbm_send_column(inputs, inputs, -1, c->chains, c->row, gap);
        crbm_scale_column(crbm_state_of(c->chains, c->row), gap, 0);
    }
}

/* Some completions, each as a list of the slots that it sets. */
typedef struct {
    size_t size;
    uint32_t counts[CRBM_MOST_VALUES], slots[CRBM_MOST_VALUES][CRBM_MOST_GAPS];
    float values[CRBM_MOST_VALUES][CRBM_MOST_GAPS];
    double weights[CRBM_MOST_VALUES];
} batch;

/* Takes the next batch from `first` on, with its log-weights. Its hidden inputs go in the hidden states' place. */
static bool try_batch(batch *b, const crbm_completions *c, uint32_t first, uint32_t end) {
    const crbm_model *model = c->chains->model;
    const crbm_states *hidden = &c->chains->states[CRBM_HIDDEN];
    b->size = crbm_min(crbm_min(CRBM_MOST_VALUES, c->chains->n_rows), end - first);
    if (!b->size || ((first + b->size) % 1024 < b->size && crbm_chains_stopped(c->chains))) return false;
    const crbm_lists lists = {.indices = (uint32_t *)b->slots,
                              .amounts = (float *)b->values,
                              .counts = b->counts,
                              .stride = CRBM_MOST_GAPS,
                              .scattered = true};
    for (size_t k = 0; k < b->size; k++)
        b->weights[k] = crbm_spell(&lists, k, &model->layers[CRBM_VISIBLE], c->gaps, c->n_gaps, first + k);
    model->kernels->sum_rows(hidden->values, model->weights[CRBM_VISIBLE], crbm_inputs_of(c->chains, c->row),
                             hidden->width, &lists, b->size);
    crbm_layer_add_log_normaliser(&model->layers[CRBM_HIDDEN], b->weights, hidden->values, b->size);
    return true;
}

static double sum_weights(const crbm_completions *c, uint32_t first, uint32_t end) {
    crbm_log_sum total = CRBM_EMPTY_SUM;
    for (batch b; try_batch(&b, c, first, end); first += (uint32_t)b.size) crbm_add_exps(&total, b.weights, b.size);
    return total.reference + log(total.sum);
}

double crbm_sum_completions(const crbm_completions *c, uint32_t first, uint32_t end) {
    double total = sum_weights(c, first, end);
    EACH_GAP total += gap->measure == 1 ? 0 : log(gap->measure);
    return total;
}

/* state += weight * the batch's completion k */
static void add_completion(float *state, const batch *b, size_t k, double weight) {
    for (size_t i = 0; i < b->counts[k]; i++) state[b->slots[k][i]] += (float)(weight * b->values[k][i]);
}

void crbm_draw_completion(const crbm_completions *c, float uniform) {
    const double total = sum_weights(c, 0, c->count);
    double left = uniform * (1 - 1e-9); /* so that rounding cannot leave any over */
    batch b;
    for (uint32_t first = 0; try_batch(&b, c, first, c->count); first += (uint32_t)b.size) {
        for (size_t k = 0; k < b.size; k++) {
            if ((left -= exp(b.weights[k] - total)) > 0) continue;
            add_completion(crbm_state_of(c->chains, c->row), &b, k, 1);
            return;
        }
    }
}

static void scale(float *out, const float *values, double factor, size_t width) {
    for (size_t j = 0; j < width; j++) out[j] = values[j] * (float)factor;
}

/* sums += the weighted hidden means of the batch */
static void add_features(float *sums, const crbm_completions *c, const batch *b) {
    const crbm_layer *hidden = &c->chains->model->layers[CRBM_HIDDEN];
    for (size_t k = 0; k < b->size; k++) {
        if (b->weights[k] < 1e-10) continue; /* the weights add up to 1 or more */
        const crbm_matrix means = crbm_from(c->chains->states[CRBM_HIDDEN].values, k, 0);
        crbm_layer_respond(hidden, means, means, 1, NULL);
        hidden->kernels->axpy(crbm_repeated(sums), (float)b->weights[k], means, crbm_repeated(sums), 1,
                              hidden->n_slots);
    }
}

void crbm_average_completions(const crbm_completions *c, float *features) {
    const size_t width = c->chains->states[CRBM_HIDDEN].width;
    float *state = crbm_state_of(c->chains, c->row), *inputs = crbm_inputs_of(c->chains, c->row);
    float *sums = crbm_row(c->chains->spare, 0);
    crbm_log_sum total = CRBM_EMPTY_SUM;
    memset(sums, 0, width * sizeof *sums);
    batch b;
    for (uint32_t first = 0; try_batch(&b, c, first, c->count); first += (uint32_t)b.size) {
        const double factor = crbm_add_exps(&total, b.weights, b.size);
        if (first && factor != 1) {
            EACH_GAP crbm_scale_column(state, gap, factor);
            scale(sums, sums, factor, width);
        }
        for (size_t k = 0; k < b.size; k++) add_completion(state, &b, k, b.weights[k]);
        if (features) add_features(sums, c, &b);
    }
    EACH_GAP {
        crbm_scale_column(state, gap, 1 / total.sum);
        crbm_send_column(inputs, inputs, 1, c->chains, c->row, gap);
    }
    if (features) scale(features, sums, 1 / total.sum, width);
}

typedef struct {
    const crbm_rows *rows;
    double *out;
    uint32_t most;
} request;

static void sum_out_gaps(const void *context, crbm_chains *chains, size_t first) {
    const request *r = context;
    double *out = r->out + first;
    crbm_chains_read(chains, CRBM_VISIBLE, r->rows, first);
    crbm_hold(chains);
    crbm_find_inputs(chains);
    for (size_t row = 0; row < chains->n_rows; row++) {
        if (row % 8 == 7 && crbm_chains_stopped(chains)) return;
        crbm_completions c;
        out[row] = NAN;
        if (!crbm_find_completions(&c, chains, row, r->most) || c.count > r->most) continue;
        crbm_clear_gaps(&c);
        out[row] = crbm_sum_completions(&c, 0, c.count);
    }
    crbm_layer_add_log_weight(&chains->model->layers[CRBM_VISIBLE], out, &chains->states[CRBM_VISIBLE], chains->n_rows);
}

crbm_outcome crbm_sum_out_gaps(crbm_job *job, double *out, const crbm_rows *rows, uint32_t most) {
    return crbm_run_blocks(job, sum_out_gaps, &(request){rows, out, most}, rows->n_rows,
                           crbm_min(128, crbm_most_rows(job->model)), (crbm_stream){0});
}
