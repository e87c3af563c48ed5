#include "rows.h"

#include <string.h>

static const size_t number_bytes[] = {[CRBM_UINT8] = 1, [CRBM_FLOAT32] = 4, [CRBM_FLOAT64] = 8};

static size_t stored_row(const crbm_rows *rows, size_t row) { return rows->picks ? (size_t)rows->picks[row] : row; }

static const char *dense_row(const crbm_rows *rows, size_t row) {
    return (const char *)rows->values + (ptrdiff_t)stored_row(rows, row) * rows->row_bytes;
}

/* Shuffled rows are cold and too short for the hardware to see coming. */
static void prefetch_row(const crbm_rows *rows, size_t row, size_t width) {
    const char *start = dense_row(rows, row);
    for (size_t byte = 0; byte < crbm_min(width * number_bytes[rows->number], 4096); byte += 64)
        CRBM_PREFETCH(start + byte);
}

static void read_columns(crbm_matrix columns, const crbm_layer *layer, const crbm_rows *rows, size_t first,
                         size_t n_rows) {
    const size_t width = layer->n_columns, ahead = 3;
    for (size_t r = 0; r < n_rows; r++) {
        if (rows->picks && first + r + ahead < rows->n_rows) prefetch_row(rows, first + r + ahead, width);
        layer->kernels->convert(crbm_row(columns, r), dense_row(rows, first + r), rows->number, rows->scaling, width);
    }
}

crbm_matrix crbm_plain_rows(const crbm_rows *rows, const crbm_layer *layer, size_t first) {
    const ptrdiff_t stride = rows->n_rows == 1 ? (ptrdiff_t)layer->n_slots : rows->row_bytes / (ptrdiff_t)sizeof(float);
    const bool plain =
        layer->binary && rows->number == CRBM_FLOAT32 && !rows->starts && !rows->picks && !rows->scaling.offsets;
    /* BLAS takes only strides from the width up to 2^31. */
    if (!plain || stride < (ptrdiff_t)layer->n_slots || stride > INT32_MAX) return (crbm_matrix){0};
    return (crbm_matrix){(float *)dense_row(rows, first), (size_t)stride};
}

unsigned crbm_check_binary(const crbm_states *states, const crbm_layer *layer, size_t n_rows, float *scratch) {
    const size_t step = 4096 / layer->n_slots + 1; /* rows that are still in the first-level cache for a second look */
    unsigned found = 0;
    for (size_t first = 0; first < n_rows; first += step) {
        const crbm_states part = crbm_states_from(states, first);
        const size_t n = crbm_min(step, n_rows - first);
        layer->kernels->survey(&part, n);
        if (crbm_any_real(&part, n)) found |= crbm_layer_read(layer, crbm_repeated(scratch), part.values, n);
    }
    return found;
}

static unsigned read_dense(const crbm_states *states, const crbm_layer *layer, const crbm_rows *rows, size_t first,
                           size_t n_rows, crbm_matrix scratch) {
    const crbm_matrix columns = layer->coded ? scratch : states->values;
    read_columns(columns, layer, rows, first, n_rows);
    if (layer->binary) return crbm_check_binary(states, layer, n_rows, scratch.data);
    const unsigned found = crbm_layer_read(layer, states->values, columns, n_rows);
    layer->kernels->survey(states, n_rows);
    return found;
}

/* Sums the entries of a row that is not plain ones, and checks the sums, gathered in the row's list. */
static unsigned read_sparse_values(const crbm_states *row, const crbm_layer *layer, const crbm_rows *rows, size_t start,
                                   size_t end) {
    float *values = row->values.data;
    for (size_t k = start; k < end; k++) values[rows->indices[k]] = 0;
    for (size_t k = start; k < end; k++)
        values[rows->indices[k]] += (float)crbm_number_at(rows->values, rows->number, k);
    row->forms[0] |= CRBM_ROW_REAL;
    layer->kernels->list_rows(row, 1, true);
    const crbm_block listed = {.type = CRBM_BINARY, .n_columns = row->lists.counts[0]};
    const crbm_matrix amounts = crbm_repeated(row->lists.amounts);
    return layer->kernels->units[CRBM_BINARY]->read(amounts, amounts, 1, &listed);
}

/* The first is 1, and each is the same as the next. */
static bool are_ones(const crbm_rows *rows, size_t start, size_t end) {
    const size_t size = number_bytes[rows->number];
    const char *first = (const char *)rows->values + start * size;
    return start == end ||
           (crbm_number_at(first, rows->number, 0) == 1 && !memcmp(first, first + size, (end - start - 1) * size));
}

static unsigned read_sparse(const crbm_states *row, const crbm_layer *layer, const crbm_rows *rows, size_t stored) {
    memset(row->bits, 0, row->n_words * sizeof *row->bits);
    row->forms[0] = CRBM_ROW_UNFILLED;
    row->lists.counts[0] = 0;
    const size_t start = (size_t)rows->starts[stored], end = (size_t)rows->starts[stored + 1];
    if (start > end || end > rows->n_stored) return CRBM_BAD_INDEX;
    uint32_t count = 0;
    bool in_range = true;
    for (size_t k = start; k < end && (in_range = (uint32_t)rows->indices[k] < row->width); k++) {
        uint64_t *word = &row->bits[(uint32_t)rows->indices[k] / 64],
                 bit = (uint64_t)1 << (uint32_t)rows->indices[k] % 64;
        count += !(*word & bit);
        *word |= bit;
    }
    row->lists.counts[0] = count;
    if (!in_range) return CRBM_BAD_INDEX;
    return count == end - start && are_ones(rows, start, end) ? 0 : read_sparse_values(row, layer, rows, start, end);
}

unsigned crbm_read_rows(const crbm_states *states, const crbm_layer *layer, const crbm_rows *rows, size_t first,
                        size_t n_rows, crbm_matrix scratch) {
    if (!rows->starts) return read_dense(states, layer, rows, first, n_rows, scratch);
    unsigned found = 0;
    for (size_t r = 0; r < n_rows; r++) {
        const crbm_states row = crbm_states_from(states, r);
        found |= read_sparse(&row, layer, rows, stored_row(rows, first + r));
    }
    return found;
}

bool crbm_list_stored_ones(crbm_states *states, const crbm_rows *rows, size_t first, size_t n_rows) {
    crbm_lists *lists = &states->lists;
    const size_t width = states->width;
    if (!rows->starts || rows->picks) return false;
    const int64_t *starts = rows->starts + first;
    lists->stride = 0;
    for (size_t r = 0; r < n_rows; r++) {
        if (starts[r] < 0 || starts[r] > starts[r + 1] || (size_t)starts[r + 1] > rows->n_stored) return false;
        lists->stride = crbm_max(lists->stride, (size_t)(starts[r + 1] - starts[r]));
    }
    if (lists->stride > width) return false;
    lists->scattered = 64 * lists->stride < width;
    unsigned odd = 0;
    for (size_t r = 0; r < n_rows; r++) {
        const size_t start = (size_t)starts[r], count = (size_t)starts[r + 1] - start;
        if (count > lists->stride) return false; /* the caller's arrays changed meanwhile */
        int32_t *indices = (int32_t *)lists->indices + r * lists->stride;
        if (count) memcpy(indices, rows->indices + start, count * sizeof *indices);
        for (size_t k = 1; k < count; k++) odd |= indices[k] <= indices[k - 1];
        odd |= count && (indices[0] < 0 || (size_t)indices[count - 1] >= width);
        lists->counts[r] = (uint32_t)count;
    }
    return !odd && are_ones(rows, (size_t)starts[0], (size_t)starts[n_rows]);
}
