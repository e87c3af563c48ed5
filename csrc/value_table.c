#include "value_table.h"

void crbm_seal_table(crbm_table *table, size_t n_rows) {
    const crbm_layer *layer = table->layer;
    table->largest = layer->binary ? layer->kernels->largest_magnitude(table->rows, n_rows, layer->n_slots) : 0;
    table->exponentiated = layer->binary && table->largest < 40;
    if (table->exponentiated) layer->kernels->exponentiate(table->rows, n_rows, layer->n_slots);
}

void crbm_add_table_normalisers(const crbm_table *table, double *totals, const float *shared, const uint32_t *picks,
                                size_t first, size_t count) {
    const crbm_layer *layer = table->layer;
    const crbm_matrix rows = crbm_from(table->rows, first, 0);
    if (table->exponentiated) {
        layer->kernels->add_softplus_table(totals, rows, picks, table->largest, shared, table->scratch, count,
                                           layer->n_slots);
        return;
    }
    for (size_t start = 0; start < count; start += table->n_scratch_rows) {
        const size_t n = crbm_min(table->n_scratch_rows, count - start), at_once = picks ? 1 : n;
        for (size_t k = 0; k < n; k += at_once)
            layer->kernels->axpy(crbm_from(table->scratch, k, 0), 1, crbm_repeated(shared),
                                 crbm_from(rows, picks ? picks[start + k] : start, 0), at_once, layer->n_slots);
        crbm_layer_add_log_normaliser(layer, totals + start, table->scratch, n);
    }
}
