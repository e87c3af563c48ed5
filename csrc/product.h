/* inputs = bias + states x weights, by whichever kernel suits the states. */
#ifndef CRBM_PRODUCT_H
#define CRBM_PRODUCT_H

#include "model.h"

/* Row-major sgemm: c (m, n) = a (m, k) x b (k, n) + beta * c, where a or b may be stored transposed. */
typedef void crbm_gemm(crbm_matrix c, crbm_matrix a, bool transpose_a, crbm_matrix b, bool transpose_b, size_t m,
                       size_t n, size_t k, float beta);

typedef struct {
    crbm_gemm *gemm; /* may be NULL if the model has its transposed pack or is only read upward */
    bool always;     /* take no other path */
} crbm_blas;

typedef enum { CRBM_BY_GEMM, CRBM_BY_TILES, CRBM_BY_ROW_SUMS, CRBM_BY_GROUP_SUMS } crbm_path;

/* The left side of a product, and the way that it is to be taken. */
typedef struct {
    const crbm_kernels *kernels;
    const crbm_blas *blas;
    crbm_states states;
    size_t n_rows;
    bool all_ones;   /* wherever the states are not zero */
    bool transposed; /* `values` is stored (width, n_rows); the bits and lists are as usual */
    crbm_path path;
} crbm_operand;

/* The one choice among the float kernels, for states of which n_active are not zero, against `width` columns. */
void crbm_choose_path(crbm_operand *, size_t n_active, size_t width);

CRBM_INLINE bool crbm_reads_values(const crbm_operand *operand) { return operand->path <= CRBM_BY_TILES; }

/* A view of rows [first, first + n_rows). */
crbm_operand crbm_operand_rows(const crbm_operand *, size_t first, size_t n_rows);

/* out = bias + operand x weights, once the operand's values are filled or its lists made, as its path needs.
   `bias` may be NULL. Writes whole lines. */
void crbm_multiply(crbm_matrix out, const crbm_operand *, crbm_matrix weights, const float *bias, size_t width);

/* The other side's inputs (n_rows, its slots) given the states of `side`, accurate to float32.
   With `sums`, the result may instead be that of the rounded weights, if no conditional probability of these
   states can move by more than 5e-3. */
void crbm_product(crbm_matrix inputs, const crbm_model *, crbm_side side, const crbm_states *, size_t n_rows,
                  crbm_sums *sums, const crbm_blas *);

#endif
