/* The vector code, as one table for each instruction set. It is written once, in kernels/ and units/. */
#ifndef CRBM_KERNELS_H
#define CRBM_KERNELS_H

#include "states.h"
#include "unit.h"

/* The weights of hidden units [first, first + width), with a row for each visible slot. */
typedef struct {
    crbm_matrix weights;
    size_t first, width;
} crbm_panel;

/* Weights rounded to 16 bits, two to a word, in panels of columns that each lie together. The pairing and the
   panels' width depend on the instruction set. */
typedef struct {
    uint32_t *data;
    size_t n_rows, stride; /* of one panel */
} crbm_fixed;

/* Where the first row has its word number `word`. */
CRBM_INLINE uint32_t *crbm_fixed_column(crbm_fixed fixed, size_t word) {
    return fixed.data + word / fixed.stride * fixed.n_rows * fixed.stride + word % fixed.stride;
}

/* Units that share a table of sums, and units whose tables are in use at a time. */
enum { CRBM_GROUP = 4, CRBM_GROUPED = 32 };

typedef enum { CRBM_UINT8, CRBM_FLOAT32, CRBM_FLOAT64 } crbm_number;

/* Column c is (the stored row[order[c]] - offsets[c]) * factors[c]. `order` may be NULL, or all three. */
typedef struct {
    const uint32_t *order;
    const double *offsets, *factors;
} crbm_scaling;

CRBM_INLINE double crbm_number_at(const void *values, crbm_number number, size_t i) {
    if (number == CRBM_UINT8) return ((const uint8_t *)values)[i];
    return number == CRBM_FLOAT32 ? ((const float *)values)[i] : ((const double *)values)[i];
}

/* One step on rows of the weights: w += rate * gain * (gradient - visible_mean * hidden_sums - l2 * scale^2 * w), then
   shrunk toward 0 by rate * gain * scale * thresholds. Centring makes the biases pay for the change; the shifts collect
   how much. */
typedef struct {
    float rate, l2;
    crbm_matrix squares; /* if it has data, each weight's gain is measured, as in `apply_gains` */
    const float *visible_means, *scales, *gains;          /* (rows) */
    const float *hidden_sums, *hidden_means, *thresholds; /* (width); thresholds may be NULL */
    float *visible_shifts;                                /* (rows)  = change . hidden_means */
    float *hidden_shifts;                                 /* (width) += visible_means . change */
} crbm_step;

typedef struct {
    const char *name;
    size_t lanes, most_fixed_vectors; /* the latter in a row of a fixed-point panel */
    const crbm_unit *units[CRBM_N_UNIT_TYPES];

    /* kernels/dense.h: plain loops over (n_rows, width), which touch nothing past `width` */
    void (*copy)(crbm_matrix out, crbm_matrix in, size_t n_rows, size_t width);
    void (*convert)(float *out, const void *row, crbm_number, crbm_scaling, size_t width);
    /* out = a * x + y */
    void (*axpy)(crbm_matrix out, float a, crbm_matrix x, crbm_matrix y, size_t n_rows, size_t width);
    /* totals[r] += x[r] . y[r] */
    void (*add_dots)(double *totals, crbm_matrix x, crbm_matrix y, size_t n_rows, size_t width);
    /* out = preferred, or fallback where that is NaN */
    void (*merge)(crbm_matrix out, crbm_matrix preferred, crbm_matrix fallback, size_t n_rows, size_t width);
    /* rows[r] = weights[r] * (rows[r] - means), and sums += every row */
    void (*centre)(crbm_matrix rows, float *sums, const float *means, const float *weights, size_t n_rows,
                   size_t width);
    void (*add_rows)(float *sums, crbm_matrix rows, size_t n_rows, size_t width);
    /* sums += weights[r] * |rows[r]| */
    void (*add_magnitudes)(float *sums, crbm_matrix rows, const float *weights, size_t n_rows, size_t width);
    float (*largest_magnitude)(crbm_matrix rows, size_t n_rows, size_t width);

    /* kernels/lists.h */
    void (*survey)(const crbm_states *, size_t n_rows);                       /* values -> bits, counts, forms */
    void (*list_rows)(const crbm_states *, size_t n_rows, bool with_amounts); /* real rows always get theirs */
    void (*list_flips)(const crbm_states *, const crbm_sums *, size_t n_rows);
    /* Sets the transpose's bits and counts for the CRBM_STRIP slots from `first_slot`. Its width says how many rows. */
    void (*transpose_bits)(const crbm_states *transpose, const crbm_states *, size_t first_slot);

    /* kernels/row_sums.h: out[r] = bias + the weight rows that list r names. They read and write whole lines. */
    void (*sum_rows)(crbm_matrix out, crbm_matrix weights, const float *bias, size_t width, const crbm_lists *,
                     size_t n_rows);
    void (*sum_flips)(crbm_matrix out, crbm_fixed weights, float unit, const float *bias, size_t width,
                      const crbm_lists *, const crbm_sums *, size_t n_rows);

    /* kernels/group_sums.h: the same from the bits of states that hold only 0 and 1 */
    void (*sum_groups)(crbm_matrix out, crbm_matrix weights, const float *bias, size_t width, const crbm_states *,
                       size_t n_rows);

    /* kernels/tiles.h: out = bias + states (n_rows, depth) x weights (depth, width), in whole lines too */
    void (*multiply)(crbm_matrix out, crbm_matrix states, bool transposed, crbm_matrix weights, const float *bias,
                     size_t width, size_t depth, size_t n_rows);

    /* kernels/softplus_table.h: totals[r] += the sum of softplus(a[picks[r]] + b), where no |a| is above
       largest_a < 40. Without picks, the rows come in order. scratch: (2, width) */
    void (*exponentiate)(crbm_matrix rows, size_t n_rows, size_t width);
    void (*add_softplus_table)(double *totals, crbm_matrix exp_a, const uint32_t *picks, float largest_a,
                               const float *b, crbm_matrix scratch, size_t n_rows, size_t width);

    /* kernels/squares.h: sums += factor * row^2 */
    void (*add_squares)(float *sums, const float *row, float factor, size_t width);

    /* kernels/weights.h: the packers take rows [first, end) of a panel, in whole strips */
    float (*update)(crbm_matrix weights, crbm_matrix gradient, const crbm_step *, size_t n_rows, size_t width);
    /* Moves `squares`, in whole lines, toward (gradient / a usual one)^2, and divides the gradient by their roots. */
    void (*apply_gains)(crbm_matrix gradient, crbm_matrix squares, size_t n_rows, size_t width);
    void (*pack_transposed)(crbm_matrix out, crbm_panel, size_t first, size_t end);
    void (*pack_fixed)(crbm_fixed out, crbm_panel, float unit, size_t first, size_t end);
    void (*pack_fixed_transposed)(crbm_fixed out, crbm_panel, float unit, size_t first, size_t end);

    /* kernels/identity.h */
    void (*count_similar)(uint32_t *counts, const uint32_t *own, const uint32_t *others, size_t n_tiles, size_t n_words,
                          uint32_t most);

    /* simd/random.h: one number in (0, 1] for each chain */
    void (*draw_uniforms)(float *out, size_t n_rows, const crbm_stream *);
} crbm_kernels;

/* The sets that this CPU can run, best first; NULL past the last. */
const crbm_kernels *crbm_kernel_set(size_t rank);

#endif
