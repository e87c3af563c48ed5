/* inputs = bias + states x weights, by whichever kernel suits the states. */
#ifndef CRBM_PRODUCT_H
#define CRBM_PRODUCT_H

#include "model.h"
#include "team.h"

/* Row-major sgemm: c (m, n) = a (m, k) x b (k, n) + beta * c, where a or b may be stored transposed. */
typedef void crbm_gemm(crbm_matrix c, crbm_matrix a, bool transpose_a, crbm_matrix b, bool transpose_b, size_t m,
                       size_t n, size_t k, float beta);

typedef struct {
    crbm_gemm *gemm; /* may be NULL if the model has its transposed pack or is only read upward */
    bool always;     /* take no other path */
} crbm_blas;

typedef enum { CRBM_BY_GEMM, CRBM_BY_TILES, CRBM_BY_ROW_SUMS, CRBM_BY_FLIPS } crbm_path;

/* The one choice among the float kernels, for n_lists sums of `width` columns, which name n_active
   of the n_lists * n_sources weight rows that a dense product would visit. */
crbm_path crbm_choose_path(const crbm_blas *, const crbm_kernels *, size_t n_active, size_t n_lists, size_t n_sources,
                           size_t width);

/* The other side's inputs (n_rows, its slots) given the states of `side`, accurate to float32.
   With `sums`, the result may instead be that of the rounded weights, if no conditional probability of these
   states can move by more than 5e-3. With a team, the work is shared. */
void crbm_product(crbm_matrix inputs, const crbm_model *, crbm_side side, const crbm_states *, size_t n_rows,
                  crbm_sums *sums, const crbm_blas *, crbm_team *);

#endif
