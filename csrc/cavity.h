/* A row with one column taken out, which gives that column's exact distribution given the rest. */
#ifndef CRBM_CAVITY_H
#define CRBM_CAVITY_H

#include "chains.h"
#include "value_table.h"

enum { CRBM_MOST_VALUES = 32 }; /* that are tried at a time */

/* The values of a visible column. A real one's span every input that binary hidden units can send it. */
crbm_grid crbm_column_grid(const crbm_model *, uint32_t column);

CRBM_INLINE uint32_t crbm_grid_slot(const crbm_grid *grid, uint32_t k) { return grid->slot + k * grid->slot_step; }
CRBM_INLINE uint32_t crbm_grid_width(const crbm_grid *grid) { return grid->slot_step ? grid->count : 1; } /* in slots */
CRBM_INLINE float crbm_grid_value(const crbm_grid *grid, uint32_t k) {
    return (float)(grid->value + k * grid->value_step);
}

/* Of one slot's value, without the other layer. */
CRBM_INLINE double crbm_own_log_weight(const crbm_layer *layer, const crbm_grid *grid, uint32_t slot, double value) {
    return value * (layer->bias[slot] - grid->curvature * value);
}

/* Makes list `row` the slots that some columns set when their values' digits spell `number`, lowest first.
   Returns those values' own log-weight. */
CRBM_INLINE double crbm_spell(const crbm_lists *lists, size_t row, const crbm_layer *layer, const crbm_grid *grids,
                              size_t n_grids, uint64_t number) {
    uint32_t *slots = lists->indices + row * lists->stride, count = 0;
    float *values = lists->amounts + row * lists->stride;
    double log_weight = 0;
    for (const crbm_grid *grid = grids; grid < grids + n_grids; number /= grid->count, grid++) {
        const uint32_t digit = (uint32_t)(number % grid->count), slot = slots[count] = crbm_grid_slot(grid, digit);
        const float value = values[count] = crbm_grid_value(grid, digit);
        log_weight += crbm_own_log_weight(layer, grid, slot, value);
        count += value != 0;
    }
    lists->counts[row] = count;
    return log_weight;
}

CRBM_INLINE float *crbm_state_of(const crbm_chains *chains, size_t row) {
    return crbm_row(chains->states[CRBM_VISIBLE].values, row);
}
CRBM_INLINE float *crbm_inputs_of(const crbm_chains *chains, size_t row) {
    return crbm_row(chains->inputs[CRBM_HIDDEN], row);
}

/* Fills the visible values and sets the hidden inputs to match them, which the functions below need. */
void crbm_find_inputs(crbm_chains *);

/* out = amount * what a visible slot sends the hidden layer. */
void crbm_send_slot(float *out, const crbm_model *, uint32_t slot, float amount);

/* out = start + sign * what the row's column sends now. Returns the column's own log-weight. */
double crbm_send_column(float *out, const float *start, float sign, const crbm_chains *, size_t row, const crbm_grid *);

/* Some of a column's values, tabulated once for all the rows that try them. They come in runs of CRBM_MOST_VALUES,
   which a small table takes in pieces, with the same result. */
typedef struct {
    const crbm_model *model;
    crbm_table table;
    size_t capacity; /* of the table */
    float *spare;    /* (hidden slots) */
    crbm_grid grid;
    uint32_t first, count; /* of this piece */
    bool ends_run;
    float origin; /* which a real column's table counts from, to keep its entries small */
    double own_log_weights[CRBM_MOST_VALUES];
} crbm_values;

CRBM_INLINE uint32_t crbm_run_start(const crbm_values *values) {
    return values->first - values->first % CRBM_MOST_VALUES;
}

/* Takes the memory of the chains' hidden states and all their `spare` rows. */
crbm_values crbm_borrow_values(const crbm_chains *);

/* Starts on a column. Each crbm_next_values then tabulates one more piece, until it returns false. */
void crbm_start_values(crbm_values *, crbm_grid);
bool crbm_next_values(crbm_values *, const crbm_chains *);

/* log p*(a row with each value of the piece), less the other columns' own log-weights.
   rest: the row's hidden inputs without the column, which may be in the values' `spare` */
void crbm_try_values(double *log_weights, const crbm_values *, const float *rest);

/* A running sum of exponentials, which is sum * exp(reference). */
typedef struct {
    double reference, sum;
} crbm_log_sum;

#define CRBM_EMPTY_SUM ((crbm_log_sum){-INFINITY, 0})

/* Adds the terms, and replaces each logarithm with what it added to `sum`. Returns the factor by which the
   earlier terms had to shrink, which is mostly 1. */
double crbm_add_exps(crbm_log_sum *, double *terms, size_t count);

/* Multiplies each of a column's slots in one row's state. */
void crbm_scale_column(float *state, const crbm_grid *, double factor);

#endif
