/* Data as the caller holds it, read into states a block at a time. */
#ifndef CRBM_ROWS_H
#define CRBM_ROWS_H

#include "layer.h"

typedef struct {
    size_t n_rows;
    const int64_t *picks; /* (n_rows): which stored rows, or NULL for the first ones */
    crbm_number number;
    const void *values;

    ptrdiff_t row_bytes; /* of dense rows */
    crbm_scaling scaling;

    /* Compressed sparse rows, if `starts` is set; for binary layers only. Indices are checked, may come in any
       order, and add up where they repeat. */
    const int64_t *starts;
    const int32_t *indices;
    size_t n_stored;
} crbm_rows;

/* Reads rows [first, first + n_rows) and returns what it found in them. scratch: (n_rows, the layer's columns) */
unsigned crbm_read_rows(const crbm_states *, const crbm_layer *, const crbm_rows *, size_t first, size_t n_rows,
                        crbm_matrix scratch);

/* The rows from `first` on where they lie, if they are already a binary layer's values; otherwise no data. */
crbm_matrix crbm_plain_rows(const crbm_rows *, const crbm_layer *, size_t first);
/* Surveys a binary layer's values, without writing to them, and returns what it found. scratch: (slots) */
unsigned crbm_check_binary(const crbm_states *, const crbm_layer *, size_t n_rows, float *scratch);

/* Sets only the states' lists, from sparse rows as they are stored, if those are plain ones in rising order. */
bool crbm_list_stored_ones(crbm_states *, const crbm_rows *, size_t first, size_t n_rows);

#endif
