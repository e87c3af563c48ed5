/* One row with one column taken out, which gives that column's exact distribution given the rest. */
#ifndef CRBM_CAVITY_H
#define CRBM_CAVITY_H

#include "chains.h"

typedef struct {
    const crbm_model *model;
    crbm_grid grid;
    float *state;          /* of the whole row */
    float *rest, *trial;   /* (hidden slots): the inputs without the column, and with the value last tried */
    double own_log_weight; /* of the column's present value, without the hidden layer */
} crbm_cavity;

/* The values of a visible column. A real one's span every input that binary hidden units can send it. */
crbm_grid crbm_column_grid(const crbm_model *, uint32_t column);

/* Needs the row's visible values filled and its hidden inputs in `inputs`. One may be open at a time. */
crbm_cavity crbm_open_cavity(const crbm_chains *, size_t row, crbm_grid);

/* log p*(the row with value k in the column), less the other columns' own log-weights. */
double crbm_try_value(const crbm_cavity *, uint32_t k);

/* inputs = rest + what the column sends now. */
void crbm_close_cavity(const crbm_cavity *, const crbm_chains *, size_t row);

CRBM_INLINE uint32_t crbm_grid_slot(const crbm_grid *grid, uint32_t k) { return grid->slot + k * grid->slot_step; }
CRBM_INLINE float crbm_grid_value(const crbm_grid *grid, uint32_t k) {
    return (float)(grid->value + k * grid->value_step);
}

/* A running sum of exponentials, which is sum * exp(top). Start it at {-INFINITY, 0}. */
typedef struct {
    double top, sum;
} crbm_log_sum;

/* Returns the new term's share of the sum so far. */
double crbm_add_exp(crbm_log_sum *, double log_term);

#endif
