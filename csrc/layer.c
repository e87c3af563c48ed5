#include "layer.h"

#define EACH_BLOCK for (const crbm_block *block = layer->blocks; block < layer->blocks + layer->n_blocks; block++)
#define UNIT (layer->kernels->units[block->type])
#define SLOTS(matrix) crbm_from(matrix, 0, block->first_slot)
#define COLUMNS(matrix) crbm_from(matrix, 0, block->first_column)

crbm_layer crbm_layer_slice(const crbm_layer *layer, crbm_block *storage, size_t first, size_t n_units) {
    crbm_layer slice = *layer;
    *storage = *layer->blocks;
    slice.blocks = storage;
    slice.bias += first;
    slice.n_slots = slice.n_columns = storage->n_columns = (uint32_t)n_units;
    slice.params = storage->params = crbm_from(layer->params, 0, first);
    return slice;
}

unsigned crbm_layer_read(const crbm_layer *layer, crbm_matrix states, crbm_matrix columns, size_t n_rows) {
    unsigned found = 0;
    EACH_BLOCK found |= UNIT->read(SLOTS(states), COLUMNS(columns), n_rows, block);
    return found;
}

void crbm_layer_write(const crbm_layer *layer, crbm_matrix columns, crbm_matrix states, size_t n_rows) {
    EACH_BLOCK UNIT->write(COLUMNS(columns), SLOTS(states), n_rows, block);
}

void crbm_layer_respond(const crbm_layer *layer, crbm_matrix states, crbm_matrix inputs, size_t n_rows,
                        const crbm_stream *stream) {
    EACH_BLOCK {
        if (stream) UNIT->draw(SLOTS(states), SLOTS(inputs), n_rows, block, stream);
        else UNIT->mean(SLOTS(states), SLOTS(inputs), n_rows, block);
    }
}

void crbm_layer_add_log_normaliser(const crbm_layer *layer, double *totals, crbm_matrix inputs, size_t n_rows) {
    EACH_BLOCK UNIT->add_log_normaliser(totals, SLOTS(inputs), n_rows, block);
}

void crbm_layer_add_log_weight(const crbm_layer *layer, double *totals, const crbm_states *states, size_t n_rows) {
    if (states->forms[0] & CRBM_ROW_UNFILLED) { /* then all rows are, and the layer is binary */
        for (size_t row = 0; row < n_rows; row++)
            CRBM_EACH_ACTIVE (slot, states, row)
                totals[row] += (double)layer->bias[slot] * crbm_active_value(states, row, slot);
        return;
    }
    layer->kernels->add_dots(totals, states->values, crbm_repeated(layer->bias), n_rows, layer->n_slots);
    EACH_BLOCK if (!UNIT->discrete) UNIT->subtract_self_energy(totals, SLOTS(states->values), n_rows, block);
}

void crbm_layer_add_gradient(const crbm_layer *layer, crbm_matrix sums, crbm_matrix given, crbm_side side,
                             const float *weights, size_t n_rows) {
    EACH_BLOCK if (!UNIT->discrete) UNIT->add_gradient(SLOTS(sums), SLOTS(given), side, weights, n_rows, block);
}

void crbm_layer_learn(const crbm_layer *layer, crbm_matrix gradient, float rate) {
    EACH_BLOCK if (!UNIT->discrete) UNIT->learn(block, SLOTS(gradient), rate);
}

void crbm_layer_rescale(const crbm_layer *layer, const float *factors) {
    EACH_BLOCK if (!UNIT->discrete) UNIT->rescale(block, factors + block->first_slot);
}

crbm_grid crbm_layer_grid(const crbm_layer *layer, uint32_t column, double low, double high) {
    const crbm_block *block = layer->blocks;
    while (column >= block->first_column + block->n_columns) block++;
    return UNIT->grid(block, column - block->first_column, low, high);
}
