/* Filling the gaps in visible states, with a fixed amount of work, so that a row's neighbours do not matter.

   A row with few completions is summed exactly. In any other, each gap is set in turn to its exact mean given the
   rest of the row. Unlike mean field, that leaves out the gap's echo of itself. */
#include <math.h>
#include <string.h>

#include "completions.h"
#include "job.h"

enum { SETTLING_PASSES = 3, DRAWING_SWEEPS = 100, MOST_ROWS = 128 };

/* Rows that are settled together, a column at a time, so that they share its table. */
typedef struct {
    const crbm_chains *chains;
    size_t n_rows, rows[MOST_ROWS];
} group;

/* The hidden inputs of one row of visible slots. Settling magnifies their last bits, which in a block's product
   would depend on the other rows. */
static void find_row_inputs(float *out, const crbm_chains *chains, const float *slots) {
    uint32_t count = 0;
    crbm_lists list = chains->states[CRBM_VISIBLE].lists;
    for (uint32_t slot = 0; slot < chains->states[CRBM_VISIBLE].width; slot++) {
        list.indices[count] = slot;
        count += (list.amounts[count] = slots[slot]) != 0;
    }
    list.counts = &count;
    chains->model->kernels->sum_rows(crbm_repeated(out), chains->model->weights[CRBM_VISIBLE],
                                     chains->model->layers[CRBM_HIDDEN].bias, chains->states[CRBM_HIDDEN].width, &list,
                                     1);
}

/* Gaps at the data's means make a row look ordinary, and it would settle far from what was observed. So the first
   guess is the response to a row whose observed cells stray from the means as much more as they are few.
   usual: the hidden inputs at the means */
static void guess_gaps(const crbm_chains *chains, size_t row, const float *usual) {
    const crbm_model *model = chains->model;
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE], *hidden = &model->layers[CRBM_HIDDEN];
    const crbm_matrix means = chains->spare, guess = crbm_repeated(chains->lift),
                      held = crbm_from(chains->held, row, 0);
    float *state = crbm_state_of(chains, row), *inputs = crbm_inputs_of(chains, row);
    size_t n_observed = 0;
    for (const crbm_block *block = visible->blocks; block < visible->blocks + visible->n_blocks; block++)
        for (size_t i = 0; i < block->n_columns; i++) n_observed += !isnan(held.data[block->first_slot + i]);
    const float stretch = n_observed ? (float)visible->n_columns / (float)n_observed : 1;
    find_row_inputs(inputs, chains, state);
    for (size_t j = 0; j < hidden->n_slots; j++) means.data[j] = usual[j] + stretch * (inputs[j] - usual[j]);
    crbm_layer_respond(hidden, means, means, 1, NULL);
    for (size_t slot = 0; slot < visible->n_slots; slot++) {
        double input = visible->bias[slot];
        if (isnan(held.data[slot]))
            model->kernels->add_dots(&input, crbm_from(model->weights[CRBM_VISIBLE], slot, 0), means, 1,
                                     hidden->n_slots);
        guess.data[slot] = (float)input;
    }
    crbm_layer_respond(visible, guess, guess, 1, NULL);
    model->kernels->merge(crbm_repeated(state), held, guess, 1, visible->n_slots);
    find_row_inputs(inputs, chains, state);
}

/* variances += the variance of what a gap sends. square: the sum of E[slot^2] over its slots */
static void add_variance(float *variances, const crbm_chains *chains, size_t row, const crbm_grid *grid,
                         double square) {
    const crbm_model *model = chains->model;
    const size_t width = chains->states[CRBM_HIDDEN].width;
    const float *state = crbm_state_of(chains, row) + grid->slot;
    const crbm_matrix weights = crbm_from(model->weights[CRBM_VISIBLE], grid->slot, 0);
    if (!grid->slot_step) {
        model->kernels->add_squares(variances, weights.data, (float)(square - (double)*state * *state), width);
        return;
    }
    for (size_t k = 0; k < grid->count; k++)
        model->kernels->add_squares(variances, crbm_row(weights, k * grid->slot_step), state[k * grid->slot_step],
                                    width);
    crbm_send_column(chains->spare.data, NULL, 1, chains, row, grid);
    model->kernels->add_squares(variances, chains->spare.data, -1, width);
}

/* One row's gap while its values are tried. Its slots collect the weighted values. */
typedef struct {
    size_t row;
    crbm_log_sum total;
    double square, weights[CRBM_MOST_VALUES];
} open_gap;

static void add_run(open_gap *gap, float *state, const crbm_values *values) {
    const crbm_grid *grid = &values->grid;
    const uint32_t start = crbm_run_start(values), count = values->first + values->count - start;
    const double factor = crbm_add_exps(&gap->total, gap->weights, count);
    if (start) crbm_scale_column(state, grid, factor), gap->square *= factor;
    for (uint32_t k = 0; k < count; k++) {
        const double value = crbm_grid_value(grid, start + k);
        state[crbm_grid_slot(grid, start + k)] += (float)(gap->weights[k] * value);
        gap->square += gap->weights[k] * value * value;
    }
}

static void settle_column(const group *g, crbm_values *values, uint32_t column, const crbm_matrix *variances) {
    const crbm_chains *chains = g->chains;
    const size_t slot = crbm_layer_grid(&chains->model->layers[CRBM_VISIBLE], column, 0, 0).slot;
    open_gap gaps[MOST_ROWS], *end = gaps;
    for (size_t i = 0; i < g->n_rows; i++) {
        end->row = g->rows[i];
        end += isnan(crbm_row(chains->held, end->row)[slot]) != 0;
    }
    if (end == gaps) return;
    const crbm_grid grid = crbm_column_grid(chains->model, column);
    for (crbm_start_values(values, grid); crbm_next_values(values, chains);) {
        for (open_gap *gap = gaps; gap < end; gap++) {
            float *state = crbm_state_of(chains, gap->row), *inputs = crbm_inputs_of(chains, gap->row);
            if (!values->first) {
                crbm_send_column(inputs, inputs, -1, chains, gap->row, &grid);
                crbm_scale_column(state, &grid, 0);
                gap->total = CRBM_EMPTY_SUM, gap->square = 0;
            }
            crbm_try_values(gap->weights + values->first % CRBM_MOST_VALUES, values, inputs);
        }
        for (open_gap *gap = gaps; values->ends_run && gap < end; gap++)
            add_run(gap, crbm_state_of(chains, gap->row), values);
    }
    for (const open_gap *gap = gaps; gap < end; gap++) {
        crbm_scale_column(crbm_state_of(chains, gap->row), &grid, 1 / gap->total.sum);
        crbm_send_column(crbm_inputs_of(chains, gap->row), crbm_inputs_of(chains, gap->row), 1, chains, gap->row,
                         &grid);
        if (variances)
            add_variance(crbm_row(*variances, gap->row), chains, gap->row, &grid, gap->square / gap->total.sum);
    }
}

/* Replaces the variances of a row's hidden inputs with E[h] under normal inputs, by the trapezoid rule. */
static void spread_features(float *features, const crbm_chains *chains, size_t row) {
    static const float weights[] = {0.00013383f, 0.00443186f, 0.05399113f, 0.24197145f, 0.39894346f,
                                    0.24197145f, 0.05399113f, 0.00443186f, 0.00013383f};
    const crbm_layer *hidden = &chains->model->layers[CRBM_HIDDEN];
    const crbm_matrix means = chains->spare, deviations = crbm_from(means, 1, 0), out = crbm_repeated(features);
    for (size_t j = 0; j < hidden->n_slots; j++) deviations.data[j] = sqrtf(features[j] > 0 ? features[j] : 0);
    memset(features, 0, hidden->n_slots * sizeof *features);
    for (int z = -4; z <= 4; z++) {
        hidden->kernels->axpy(means, (float)z, deviations, crbm_repeated(crbm_inputs_of(chains, row)), 1,
                              hidden->n_slots);
        crbm_layer_respond(hidden, means, means, 1, NULL);
        hidden->kernels->axpy(out, weights[z + 4], means, out, 1, hidden->n_slots);
    }
}

static void settle_group(const group *g, const crbm_matrix *features) {
    const crbm_chains *chains = g->chains;
    const crbm_layer *layers = chains->model->layers;
    float *usual = crbm_row(chains->spare, 1);
    find_row_inputs(usual, chains, chains->model->visible_means);
    for (size_t i = 0; i < g->n_rows && !crbm_chains_stopped(chains); i++) {
        guess_gaps(chains, g->rows[i], usual);
        if (features) memset(crbm_row(*features, g->rows[i]), 0, layers[CRBM_HIDDEN].n_slots * sizeof(float));
    }
    crbm_values values = crbm_borrow_values(chains);
    for (int pass = 1; pass <= SETTLING_PASSES; pass++) {
        for (uint32_t column = 0; column < layers[CRBM_VISIBLE].n_columns; column++) {
            if (column % 16 == 0 && crbm_chains_stopped(chains)) return;
            settle_column(g, &values, column, pass == SETTLING_PASSES ? features : NULL);
        }
    }
    for (size_t i = 0; features && i < g->n_rows; i++)
        spread_features(crbm_row(*features, g->rows[i]), chains, g->rows[i]);
}

static void draw_completion(const crbm_completions *c) {
    crbm_stream stream = c->chains->stream;
    stream.chain += (uint32_t)c->row;
    stream.sweep += DRAWING_SWEEPS; /* past those that will follow */
    float uniform;
    c->chains->model->kernels->draw_uniforms(&uniform, 1, &stream);
    crbm_draw_completion(c, uniform);
}

static void fill_gaps(crbm_chains *chains, const crbm_matrix *features, crbm_response if_few) {
    const crbm_model *model = chains->model;
    crbm_hold(chains);
    chains->holding = false;
    crbm_find_inputs(chains);
    if (features)
        crbm_layer_respond(&model->layers[CRBM_HIDDEN], *features, chains->inputs[CRBM_HIDDEN], chains->n_rows, NULL);
    const uint32_t most = crbm_most_completions(model);
    group g = {.chains = chains};
    for (size_t row = 0; row < chains->n_rows && (row % 8 < 7 || !crbm_chains_stopped(chains)); row++) {
        crbm_completions c;
        if (!crbm_find_completions(&c, chains, row, most)) {
            g.rows[g.n_rows++] = row;
        } else if (c.n_gaps) {
            crbm_clear_gaps(&c);
            if (if_few == CRBM_DRAW) draw_completion(&c);
            else crbm_average_completions(&c, features ? crbm_row(*features, row) : NULL);
        }
        if (g.n_rows == MOST_ROWS || (g.n_rows && row + 1 == chains->n_rows)) settle_group(&g, features), g.n_rows = 0;
    }
    model->kernels->survey(&chains->states[CRBM_VISIBLE], chains->n_rows);
}

void crbm_settle_gaps(crbm_chains *chains, const crbm_matrix *features) { fill_gaps(chains, features, CRBM_MEAN); }

void crbm_draw_gaps(crbm_chains *chains) {
    const crbm_stream stream = chains->stream;
    chains->stream.purpose = CRBM_FOR_GAPS;
    fill_gaps(chains, NULL, CRBM_DRAW);
    chains->holding = true;
    crbm_sweep(chains, DRAWING_SWEEPS);
    chains->stream = stream;
    chains->holding = false;
}
