/* The questions that a type of unit answers. Each type is one file in units/.

   A *column* is one random variable. It takes one *slot* in a state, or one for each label if it is categorical.
   A unit's *input* is its bias plus what the other layer sends. Its energy is its self-energy minus input times state.
 */
#ifndef CRBM_UNIT_H
#define CRBM_UNIT_H

#include "base.h"

typedef enum { CRBM_BINARY, CRBM_CATEGORICAL, CRBM_GAUSSIAN, CRBM_DRELU, CRBM_N_UNIT_TYPES } crbm_unit_type;

enum { CRBM_MAX_PARAMS = 4 };

/* What reading found in the data. The caller decides which of these are errors. */
enum { CRBM_GAPS = 1, CRBM_FRACTIONS = 2, CRBM_OUTSIDE = 4, CRBM_UNKNOWN_LABEL = 8, CRBM_BAD_INDEX = 16 };

/* Neighbouring columns of one type. Label a of column i is slot a * n_columns + i, so lanes run over columns. */
typedef struct {
    crbm_unit_type type;
    uint32_t n_columns;
    uint32_t n_labels; /* 1 unless categorical */
    uint32_t first_column, first_slot;
    crbm_matrix params; /* (CRBM_MAX_PARAMS, n_columns), a view of the layer's */
} crbm_block;

/* The values that one column can take: number k sets slot + k * slot_step to value + k * value_step, has the
   self-energy curvature * value^2, and stands for `measure` of the line. */
typedef struct {
    uint32_t count, slot, slot_step;
    double value, value_step, curvature, measure;
} crbm_grid;

/* Matrices have n_rows rows and start at the block's first slot or column. An output may be the same as an input. */
typedef struct {
    bool discrete;
    /* The first so many parameters are precisions: the factor of x^2 / 2 in the self-energy, each on its own part of
       the line. */
    uint32_t n_precisions;
    /* Columns to slots and back. A gap reads as NaN in all of its slots. `read` returns what it found. */
    unsigned (*read)(crbm_matrix states, crbm_matrix columns, size_t n_rows, const crbm_block *);
    void (*write)(crbm_matrix columns, crbm_matrix states, size_t n_rows, const crbm_block *);

    void (*mean)(crbm_matrix means, crbm_matrix inputs, size_t n_rows, const crbm_block *);
    void (*draw)(crbm_matrix states, crbm_matrix inputs, size_t n_rows, const crbm_block *, const crbm_stream *);
    void (*add_log_normaliser)(double *totals, crbm_matrix inputs, size_t n_rows, const crbm_block *);
    /* A grid on which sums are exact, whatever the input within [low, high]. NULL for hidden-only types. */
    crbm_grid (*grid)(const crbm_block *, uint32_t column, double low, double high);

    /* The rest is NULL for discrete types, which have no self-energy and no parameters. */
    void (*subtract_self_energy)(double *totals, crbm_matrix states, size_t n_rows, const crbm_block *);
    /* sums[p] += weights[r] * -d(self-energy)/d(param p): at the visible states given, or in expectation
       under the hidden inputs given. */
    void (*add_gradient)(crbm_matrix sums, crbm_matrix given, crbm_side, const float *weights, size_t n_rows,
                         const crbm_block *);
    void (*learn)(const crbm_block *, crbm_matrix gradient, float rate);
    /* Changes the parameters to suit states that are `factors` times larger. */
    void (*rescale)(const crbm_block *, const float *factors);
} crbm_unit;

#endif
