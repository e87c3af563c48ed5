/* The vector code, as one table for each instruction set. It is written once, in kernels/ and units/. */
#ifndef CRBM_KERNELS_H
#define CRBM_KERNELS_H

#include "states.h"
#include "unit.h"

/* Weights rounded to 16 bits, two to a word. The pairing depends on the instruction set. */
typedef struct {
    uint32_t *data;
    size_t stride;
} crbm_fixed;

enum { CRBM_STRIP = 2 * CRBM_LINE }; /* weight rows are updated and repacked this many at a time */

/* One step on rows of the weights: w += rate * (gradient - visible_mean * hidden_sums - l2 * scale^2 * w), then
   shrunk toward 0 by scale * thresholds. Centring makes the biases pay for the change; the shifts collect how much. */
typedef struct {
    float rate, l2;
    const float *visible_means, *scales;                  /* (rows) */
    const float *hidden_sums, *hidden_means, *thresholds; /* (width); thresholds may be NULL */
    float *visible_shifts;                                /* (rows)  = change . hidden_means */
    float *hidden_shifts;                                 /* (width) += visible_means . change */
} crbm_step;

typedef struct {
    const char *name;
    size_t lanes;
    const crbm_unit *units[CRBM_N_UNIT_TYPES];

    /* kernels/dense.h: plain loops over (n_rows, width), which touch nothing past `width` */
    void (*copy)(crbm_matrix out, crbm_matrix in, size_t n_rows, size_t width);
    void (*copy_bytes)(float *out, const uint8_t *in, size_t width);
    /* out = a * x + y */
    void (*axpy)(crbm_matrix out, float a, crbm_matrix x, crbm_matrix y, size_t n_rows, size_t width);
    /* totals[r] += x[r] . y[r] */
    void (*add_dots)(double *totals, crbm_matrix x, crbm_matrix y, size_t n_rows, size_t width);
    /* out = preferred, or fallback where that is NaN */
    void (*merge)(crbm_matrix out, crbm_matrix preferred, crbm_matrix fallback, size_t n_rows, size_t width);
    /* rows[r] = weights[r] * (rows[r] - means), and sums += every row */
    void (*centre)(crbm_matrix rows, float *sums, const float *means, const float *weights, size_t n_rows,
                   size_t width);
    void (*add_magnitudes)(float *sums, crbm_matrix rows, const float *scales, size_t n_rows, size_t width);
    float (*largest_magnitude)(crbm_matrix rows, size_t n_rows, size_t width);

    /* kernels/lists.h */
    void (*survey)(const crbm_states *, size_t n_rows);                       /* values -> bits, counts, forms */
    void (*list_rows)(const crbm_states *, size_t n_rows, bool with_amounts); /* real rows always get theirs */
    void (*list_flips)(const crbm_states *, const crbm_sums *, size_t n_rows);
    /* For each of the CRBM_STRIP slots from `first_slot`, the rows in which it is not zero. */
    void (*list_columns)(const crbm_lists *, const crbm_states *, size_t n_rows, size_t first_slot);

    /* kernels/row_sums.h: out[r] = bias + the weight rows that list r names. They read and write whole lines. */
    void (*sum_rows)(crbm_matrix out, crbm_matrix weights, const float *bias, size_t width, const crbm_lists *,
                     size_t n_rows);
    void (*sum_flips)(crbm_matrix out, crbm_fixed weights, float unit, const float *bias, size_t width,
                      const crbm_lists *, const crbm_sums *, size_t n_rows);

    /* kernels/narrow.h: out = bias + states (n_rows, depth) x weights (depth, width), in whole lines too */
    void (*multiply)(crbm_matrix out, crbm_matrix states, crbm_matrix weights, const float *bias, size_t width,
                     size_t depth, size_t n_rows);

    /* kernels/softplus_table.h: totals[r] += the sum of softplus(a[picks[r]] + b), where no |a| is above
       largest_a < 40. Without picks, the rows come in order. scratch: (2, width) */
    void (*exponentiate)(crbm_matrix rows, size_t n_rows, size_t width);
    void (*add_softplus_table)(double *totals, crbm_matrix exp_a, const uint32_t *picks, float largest_a,
                               const float *b, crbm_matrix scratch, size_t n_rows, size_t width);

    /* kernels/squares.h: sums += factor * row^2 */
    void (*add_squares)(float *sums, const float *row, float factor, size_t width);

    /* kernels/weights.h: the packers take the strip of rows that starts at `first` */
    float (*update)(crbm_matrix weights, crbm_matrix gradient, const crbm_step *, size_t n_rows, size_t width);
    void (*pack_transposed)(crbm_matrix out, crbm_matrix weights, size_t first, size_t width);
    void (*pack_fixed)(crbm_fixed out, crbm_matrix weights, float unit, size_t first, size_t width);
    void (*pack_fixed_transposed)(crbm_fixed out, crbm_matrix weights, float unit, size_t first, size_t width);

    /* kernels/identity.h */
    void (*count_similar)(uint32_t *counts, const uint32_t *own, const uint32_t *others, size_t n_tiles, size_t n_words,
                          uint32_t most);

    /* simd/random.h: one number in (0, 1] for each chain */
    void (*draw_uniforms)(float *out, size_t n_rows, const crbm_stream *);
} crbm_kernels;

/* The sets that this CPU can run, best first; NULL past the last. */
const crbm_kernels *crbm_kernel_set(size_t rank);

#endif
