/* The calls of include/crbm.h that work on rows: each reads a block into the workspace's chains and asks the core. */
#include "api.h"

#include <math.h>

#include "job.h"

enum { ALIGNMENT = CRBM_LINE * sizeof(float) };
#define TOLERANCE 1e-6f /* how far outside [0, 1] a probability may stray by rounding */
#define FARTHEST 1e15f  /* as in read_reals */

struct crbm_workspace {
    const crbm_rbm *rbm;
    size_t capacity;
    crbm_chains chains;
    float *units; /* (capacity, n_columns), unless the model reads rows as given */
};

static crbm_workspace *lay_out(crbm_arena *arena, const crbm_rbm *rbm, size_t capacity) {
    static const crbm_blas no_blas = {NULL, false};
    crbm_workspace *workspace = crbm_take(arena, 1, sizeof *workspace);
    const crbm_chains chains = crbm_take_chains(arena, rbm->model, &no_blas, capacity);
    float *units = crbm_take(arena, rbm->as_given ? 0 : capacity * crbm_n_columns(rbm), sizeof *units);
    if (workspace) *workspace = (crbm_workspace){rbm, capacity, chains, units};
    return workspace;
}

size_t crbm_workspace_size(const crbm_rbm *rbm, size_t n_rows) {
    if (!rbm) return 0;
    crbm_arena arena = {0};
    lay_out(&arena, rbm, crbm_max(crbm_min(n_rows, crbm_most_rows(rbm->model)), 1));
    return arena.used + ALIGNMENT - 1;
}

crbm_status crbm_workspace_init(crbm_workspace **workspace, void *memory, size_t size, const crbm_rbm *rbm) {
    if (!workspace) return CRBM_ERROR_ARGUMENT;
    *workspace = NULL;
    if (!memory || !rbm) return CRBM_ERROR_ARGUMENT;
    size_t capacity = 0;
    while (capacity < crbm_most_rows(rbm->model) && crbm_workspace_size(rbm, capacity + 1) <= size) capacity++;
    if (!capacity) return CRBM_ERROR_MEMORY;
    crbm_arena arena = {(char *)memory + (ALIGNMENT - (uintptr_t)memory % ALIGNMENT) % ALIGNMENT, 0};
    *workspace = lay_out(&arena, rbm, capacity);
    return CRBM_OK;
}

/* A cell that is none of its column's labels becomes infinite, which every type of unit reports. */
static float encode(const crbm_column *column, float cell) {
    if (!column->labels) return (float)((cell - column->offset) / column->scale);
    size_t after = 0; /* no early exit, because which label matches cannot be predicted */
    for (size_t label = 0; label < column->n_labels; label++)
        after = crbm_max(after, (cell == column->labels[label]) * (label + 1));
    return after ? (float)(after - 1) : isnan(cell) ? cell : INFINITY;
}

static float decode(const crbm_column *column, float unit) {
    return column->labels ? column->labels[(size_t)unit] : (float)(column->offset + column->scale * unit);
}

/* The closer look at a row in which the core may have met a value outside its units' range. */
static bool is_acceptable(const crbm_rbm *rbm, const float *units) {
    size_t n_strays = 0, n_not_zero = 0;
    for (size_t c = 0; c < crbm_n_columns(rbm); c++) {
        const crbm_column *column = &rbm->fields[c].column;
        const bool strays = column->kind == CRBM_KIND_BINARY && fabsf(units[c] - 0.5f) > 0.5f + TOLERANCE;
        if (fabsf(units[c]) > FARTHEST || (strays && !column->takes_strays)) return false;
        n_strays += strays;
        n_not_zero += fabsf(units[c]) > 0;
    }
    return 2 * n_strays <= n_not_zero;
}

/* Makes rows from `first` on the visible states of the chains. CRBM_ERROR_GAP means that nothing else is wrong. */
static crbm_status read_block(crbm_workspace *workspace, const float *rows, size_t first, size_t n_rows,
                              bool to_change) {
    const crbm_rbm *rbm = workspace->rbm;
    const size_t width = crbm_n_columns(rbm), count = crbm_min(workspace->capacity, n_rows - first);
    const float *cells = rows + first * width, *units = rbm->as_given ? cells : workspace->units;
    for (size_t row = 0; !rbm->as_given && row < count; row++)
        for (size_t c = 0; c < width; c++)
            workspace->units[row * width + c] =
                encode(&rbm->fields[c].column, cells[row * width + rbm->fields[c].place]);
    const crbm_rows block = {
        .n_rows = count, .number = CRBM_FLOAT32, .values = units, .row_bytes = (ptrdiff_t)(width * sizeof *units)};
    crbm_chains_reset(&workspace->chains, count, (crbm_stream){.chain = (uint32_t)first});
    const unsigned found = to_change ? crbm_chains_read(&workspace->chains, CRBM_VISIBLE, &block, 0)
                                     : crbm_chains_peek(&workspace->chains, &block, 0);
    if (found & CRBM_UNKNOWN_LABEL) return CRBM_ERROR_VALUE;
    for (size_t row = 0; found & CRBM_OUTSIDE && row < count; row++)
        if (!is_acceptable(rbm, units + row * width)) return CRBM_ERROR_VALUE;
    return found & CRBM_GAPS ? CRBM_ERROR_GAP : CRBM_OK;
}

crbm_status crbm_features(float *out, const float *rows, size_t n_rows, crbm_workspace *workspace) {
    if (!workspace || (n_rows && !(out && rows))) return CRBM_ERROR_ARGUMENT;
    const size_t n_hidden = crbm_n_hidden(workspace->rbm);
    for (size_t first = 0; first < n_rows; first += workspace->capacity) {
        const crbm_status status = read_block(workspace, rows, first, n_rows, false);
        if (status == CRBM_ERROR_VALUE) return status;
        const crbm_matrix means = {out + first * n_hidden, n_hidden};
        crbm_respond_block(&workspace->chains, means, CRBM_VISIBLE, status == CRBM_OK ? 0 : CRBM_GAPS, CRBM_MEAN);
    }
    if (workspace->rbm->hidden_spins)
        for (size_t i = 0; i < n_rows * n_hidden; i++) out[i] = 2 * out[i] - 1;
    return CRBM_OK;
}

crbm_status crbm_free_energy(double *out, const float *rows, size_t n_rows, crbm_workspace *workspace) {
    if (!workspace || (n_rows && !(out && rows))) return CRBM_ERROR_ARGUMENT;
    crbm_chains *chains = &workspace->chains;
    for (size_t first = 0; first < n_rows; first += workspace->capacity) {
        const crbm_status status = read_block(workspace, rows, first, n_rows, false);
        if (status != CRBM_OK) return status;
        double *totals = out + first;
        for (size_t row = 0; row < chains->n_rows; row++) totals[row] = 0;
        crbm_add_log_weights(chains, totals, chains->model, &chains->states[CRBM_VISIBLE]);
        for (size_t row = 0; row < chains->n_rows; row++) totals[row] = workspace->rbm->energy_shift - totals[row];
    }
    return CRBM_OK;
}

static void write_block(float *out, const crbm_workspace *workspace) {
    const crbm_rbm *rbm = workspace->rbm;
    const crbm_chains *chains = &workspace->chains;
    const size_t width = crbm_n_columns(rbm);
    const crbm_matrix units = {rbm->as_given ? out : workspace->units, width};
    crbm_layer_write(&rbm->model->layers[CRBM_VISIBLE], units, chains->states[CRBM_VISIBLE].values, chains->n_rows);
    for (size_t row = 0; !rbm->as_given && row < chains->n_rows; row++)
        for (size_t c = 0; c < width; c++)
            out[row * width + rbm->fields[c].place] = decode(&rbm->fields[c].column, crbm_row(units, row)[c]);
}

crbm_status crbm_gibbs(float *out, const float *rows, size_t n_rows, uint64_t n_sweeps, uint64_t seed,
                       crbm_workspace *workspace) {
    if (!workspace || (n_rows && !(out && rows))) return CRBM_ERROR_ARGUMENT;
    crbm_chains *chains = &workspace->chains;
    for (size_t first = 0; first < n_rows; first += workspace->capacity) {
        const crbm_status status = read_block(workspace, rows, first, n_rows, true);
        if (status != CRBM_OK) return status;
        for (chains->stream.seed = seed; chains->stream.step < n_sweeps; chains->stream.step++) {
            crbm_half_step(chains, CRBM_HIDDEN);
            crbm_half_step(chains, CRBM_VISIBLE);
        }
        write_block(out + first * crbm_n_columns(workspace->rbm), workspace);
    }
    return CRBM_OK;
}

const char *crbm_message(crbm_status status) {
    switch (status) {
    case CRBM_OK: return "No error.";
    case CRBM_ERROR_ARGUMENT: return "A pointer is NULL, or a size, kind or parameter is out of range.";
    case CRBM_ERROR_MEMORY: return "Not enough memory for the model or the workspace.";
    case CRBM_ERROR_VALUE: return "A cell is infinite, outside its column's range, or none of its column's labels.";
    case CRBM_ERROR_GAP: return "A row has a gap (NaN), but complete rows are needed.";
    default: return "Not a status.";
    }
}
