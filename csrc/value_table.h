/* What each of a few values sends to a layer, kept so that the layer can be summed out for all of them at once,
   whatever else it is sent. For a binary layer that takes no exponential for each value. */
#ifndef CRBM_VALUE_TABLE_H
#define CRBM_VALUE_TABLE_H

#include "layer.h"

typedef struct {
    const crbm_layer *layer;
    crbm_matrix rows;    /* (rows, the layer's slots). Fill them, then seal them */
    crbm_matrix scratch; /* (n_scratch_rows >= 2, the layer's slots). Each worker needs its own */
    size_t n_scratch_rows;
    bool exponentiated;
    float largest; /* magnitude in the rows before that */
} crbm_table;

enum { CRBM_TABLE_SCRATCH = 16 }; /* rows: enough to spread the cost of a call, and few enough to stay in cache */

void crbm_seal_table(crbm_table *, size_t n_rows);

/* totals[k] += the layer's log-normaliser of `shared` + row picks[k], or + row first + k if there are no picks. */
void crbm_add_table_normalisers(const crbm_table *, double *totals, const float *shared, const uint32_t *picks,
                                size_t first, size_t count);

#endif
