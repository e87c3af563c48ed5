#include "chains.h"

crbm_chains crbm_take_chains(crbm_arena *arena, const crbm_model *model, const crbm_blas *blas, size_t capacity) {
    const size_t widths[2] = {model->layers[CRBM_VISIBLE].n_slots, model->layers[CRBM_HIDDEN].n_slots};
    crbm_chains chains = {.model = model, .blas = blas};
    float *inputs = crbm_take_matrix(arena, capacity, crbm_max(widths[0], widths[1])).data;
    for (crbm_side side = CRBM_VISIBLE; side <= CRBM_HIDDEN; side++) {
        chains.states[side] = crbm_take_states(arena, capacity, widths[side]);
        chains.sums[side] = crbm_take_sums(arena, capacity, widths[side], widths[crbm_other(side)]);
        chains.inputs[side] = (crbm_matrix){inputs, crbm_stride(widths[side])};
    }
    chains.held = crbm_take_matrix(arena, capacity, widths[CRBM_VISIBLE]);
    chains.lift = crbm_take(arena, widths[CRBM_VISIBLE], sizeof *chains.lift);
    chains.spare = crbm_take_matrix(arena, 3, widths[CRBM_HIDDEN]);
    chains.totals = crbm_take(arena, capacity, sizeof *chains.totals);
    return chains;
}

static void stop_peeking(crbm_chains *chains) {
    if (chains->set_aside.data) chains->states[CRBM_VISIBLE].values = chains->set_aside;
    chains->set_aside.data = NULL;
}

void crbm_chains_reset(crbm_chains *chains, size_t n_rows, crbm_stream stream) {
    stop_peeking(chains);
    chains->n_rows = n_rows;
    chains->stream = stream;
    chains->sums[CRBM_VISIBLE].valid = chains->sums[CRBM_HIDDEN].valid = chains->holding = false;
    chains->bases[CRBM_VISIBLE] = chains->bases[CRBM_HIDDEN] = NULL;
}

unsigned crbm_chains_read(crbm_chains *chains, crbm_side side, const crbm_rows *rows, size_t first) {
    if (side == CRBM_VISIBLE) stop_peeking(chains);
    unsigned found = crbm_read_rows(&chains->states[side], &chains->model->layers[side], rows, first, chains->n_rows,
                                    chains->inputs[side]);
    chains->found |= found;
    return found;
}

unsigned crbm_chains_peek(crbm_chains *chains, const crbm_rows *rows, size_t first) {
    const crbm_layer *layer = &chains->model->layers[CRBM_VISIBLE];
    const crbm_matrix plain = crbm_plain_rows(rows, layer, first);
    if (plain.data) {
        crbm_states *visible = &chains->states[CRBM_VISIBLE];
        if (!chains->set_aside.data) chains->set_aside = visible->values;
        visible->values = plain;
        const unsigned found = crbm_check_binary(visible, layer, chains->n_rows, chains->set_aside.data);
        chains->found |= found;
        if (!(found & CRBM_GAPS)) return found;
    }
    return crbm_chains_read(chains, CRBM_VISIBLE, rows, first);
}

static void restore_held(crbm_chains *chains) {
    const crbm_states *visible = &chains->states[CRBM_VISIBLE];
    if (chains->holding)
        chains->model->kernels->merge(visible->values, chains->held, visible->values, chains->n_rows, visible->width);
    chains->model->kernels->survey(visible, chains->n_rows);
}

void crbm_hold(crbm_chains *chains) {
    const crbm_kernels *kernels = chains->model->kernels;
    const crbm_states *visible = &chains->states[CRBM_VISIBLE];
    crbm_fill(visible, chains->n_rows);
    kernels->copy(chains->held, visible->values, chains->n_rows, visible->width);
    kernels->copy(visible->values, crbm_repeated(chains->model->visible_means), chains->n_rows, visible->width);
    chains->holding = true;
    restore_held(chains);
}

static void draw(crbm_chains *chains, crbm_side side, crbm_matrix inputs) {
    crbm_stream stream = chains->stream;
    stream.purpose += side;
    crbm_layer_respond(&chains->model->layers[side], chains->states[side].values, inputs, chains->n_rows, &stream);
    if (side == CRBM_VISIBLE) restore_held(chains);
    else chains->model->kernels->survey(&chains->states[side], chains->n_rows);
}

/* v . (b - base) + h . (input - base), where `inputs` holds the last bracket. */
static void measure_slopes(crbm_chains *chains) {
    const crbm_kernels *kernels = chains->model->kernels;
    const crbm_states *visible = &chains->states[CRBM_VISIBLE], *hidden = &chains->states[CRBM_HIDDEN];
    const crbm_matrix lift = crbm_repeated(chains->lift),
                      bias = crbm_repeated(chains->model->layers[CRBM_VISIBLE].bias);
    for (size_t row = 0; row < chains->n_rows; row++) chains->totals[row] = 0;
    kernels->axpy(lift, -1, crbm_repeated(chains->bases[CRBM_VISIBLE]), bias, 1, visible->width);
    kernels->add_dots(chains->totals, visible->values, lift, chains->n_rows, visible->width);
    kernels->add_dots(chains->totals, hidden->values, chains->inputs[CRBM_HIDDEN], chains->n_rows, hidden->width);
}

void crbm_half_step(crbm_chains *chains, crbm_side side) {
    const crbm_kernels *kernels = chains->model->kernels;
    const crbm_side source = crbm_other(side);
    const size_t n_rows = chains->n_rows, width = chains->states[side].width;
    const crbm_matrix states = chains->states[side].values, base = crbm_repeated(chains->bases[side]);
    /* Where nothing needs the inputs afterwards, they are replaced in place, which keeps the block in cache. */
    const bool measuring = base.data && side == CRBM_HIDDEN;
    const crbm_matrix inputs = measuring ? chains->inputs[side] : states;
    crbm_product(inputs, chains->model, source, &chains->states[source], n_rows, &chains->sums[source], chains->blas);
    if (base.data) {
        kernels->axpy(inputs, -1, base, inputs, n_rows, width);
        kernels->axpy(states, chains->beta, inputs, base, n_rows, width);
    }
    draw(chains, side, states);
    if (measuring) measure_slopes(chains);
}

void crbm_sweep(crbm_chains *chains, size_t n) {
    for (; n && !crbm_chains_stopped(chains); n--, chains->stream.sweep++) {
        crbm_half_step(chains, CRBM_HIDDEN);
        crbm_half_step(chains, CRBM_VISIBLE);
    }
}

void crbm_draw_base(crbm_chains *chains) {
    const uint32_t purpose = chains->stream.purpose;
    chains->stream.purpose = CRBM_FOR_START;
    draw(chains, CRBM_VISIBLE, crbm_repeated(chains->bases[CRBM_VISIBLE]));
    chains->stream.purpose = purpose;
}

void crbm_add_log_weights(crbm_chains *chains, double *totals, const crbm_model *model, const crbm_states *visible) {
    crbm_layer_add_log_weight(&model->layers[CRBM_VISIBLE], totals, visible, chains->n_rows);
    crbm_product(chains->inputs[CRBM_HIDDEN], model, CRBM_VISIBLE, visible, chains->n_rows, NULL, chains->blas);
    crbm_layer_add_log_normaliser(&model->layers[CRBM_HIDDEN], totals, chains->inputs[CRBM_HIDDEN], chains->n_rows);
}

size_t crbm_most_chains(const crbm_model *model, const crbm_blas *blas) {
    /* sgemm repacks the weights for every block; row sums would rather have the block stay in cache. */
    return model->fixed[CRBM_HIDDEN].data && !blas->always ? 64 : 256;
}
