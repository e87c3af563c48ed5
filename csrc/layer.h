/* A layer is a row of blocks. These put each question of unit.h to all of them. */
#ifndef CRBM_LAYER_H
#define CRBM_LAYER_H

#include "kernels.h"

typedef struct {
    const crbm_kernels *kernels;
    uint32_t n_blocks, n_columns, n_slots;
    bool discrete, binary; /* true of every block */
    bool coded;            /* some block is categorical, so columns and slots differ */
    crbm_block *blocks;
    float *bias;        /* (n_slots) */
    crbm_matrix params; /* (CRBM_MAX_PARAMS, n_slots) */
} crbm_layer;

/* Some of the units of a layer that is one block with no labels, as a layer that lasts as long as `storage`. */
crbm_layer crbm_layer_slice(const crbm_layer *, crbm_block *storage, size_t first, size_t n_units);

unsigned crbm_layer_read(const crbm_layer *, crbm_matrix states, crbm_matrix columns, size_t n_rows);
void crbm_layer_write(const crbm_layer *, crbm_matrix columns, crbm_matrix states, size_t n_rows);
/* Draws from the stream, or takes the means if it is NULL. */
void crbm_layer_respond(const crbm_layer *, crbm_matrix states, crbm_matrix inputs, size_t n_rows, const crbm_stream *);
void crbm_layer_add_log_normaliser(const crbm_layer *, double *totals, crbm_matrix inputs, size_t n_rows);
/* totals[r] += bias . state - self-energy */
void crbm_layer_add_log_weight(const crbm_layer *, double *totals, const crbm_states *, size_t n_rows);
void crbm_layer_add_gradient(const crbm_layer *, crbm_matrix sums, crbm_matrix given, crbm_side, const float *weights,
                             size_t n_rows);
void crbm_layer_learn(const crbm_layer *, crbm_matrix gradient, float rate);
void crbm_layer_rescale(const crbm_layer *, const float *factors);
crbm_grid crbm_layer_grid(const crbm_layer *, uint32_t column, double low, double high);

#endif
