/* crbm's public C API: features, free energies and Gibbs sweeps of a trained restricted Boltzmann machine, whose
   energy is E(v, h) = -v.b - h.c - h'Wv plus the self-energies of its real units.

   Only crbm_create allocates, and there is no global state. A model never changes, so any number of threads may use
   it at once, each with a workspace of its own. Matrices are row-major and contiguous. */
#ifndef CRBM_H
#define CRBM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Goes up with every change to this file that code compiled against the old one could notice. */
#define CRBM_API_VERSION 1

typedef enum {
    CRBM_OK,
    CRBM_ERROR_ARGUMENT, /* a NULL pointer, or a size, kind or parameter out of range */
    CRBM_ERROR_MEMORY,   /* crbm_create could not allocate, or a workspace is too small */
    CRBM_ERROR_VALUE,    /* a cell that its column cannot hold */
    CRBM_ERROR_GAP       /* a NaN where rows must be complete */
} crbm_status;

typedef enum {
    CRBM_KIND_BINARY,      /* 0 or 1 */
    CRBM_KIND_SPIN,        /* -1 or 1 */
    CRBM_KIND_CATEGORICAL, /* one of n_labels; visible only */
    CRBM_KIND_GAUSSIAN,    /* self-energy x^2 / (2 variance) */
    CRBM_KIND_DRELU        /* self-energy gamma x^2 / 2 + theta x, on each side of 0; hidden only */
} crbm_kind;

/* One column of the rows. All zeros is a binary column, whose cells are probabilities. */
typedef struct {
    crbm_kind kind;
    uint32_t n_labels; /* categorical only */
    /* The cells that stand for each label, or for a binary unit's 0 and 1. NULL: 0, 1, 2 and so on. */
    const float *labels;
    double offset, scale, variance; /* Gaussian only: the unit is (cell - offset) / scale */
    /* Binary only: take a cell outside [0, 1] as it is, unless most of the row's non-zero cells are outside. */
    bool takes_strays;
} crbm_column;

/* A model's parameters, laid out as the Python attributes of the same names. A categorical column has one visible
   unit for each label, and any other column has one. Fields after the first five may be left zero. */
typedef struct {
    size_t n_columns, n_hidden;
    const float *components;        /* (n_hidden, visible units) */
    const float *intercept_visible; /* (visible units) */
    const float *intercept_hidden;  /* (n_hidden) */

    const crbm_column *columns; /* (n_columns), or NULL if all are binary */
    crbm_kind hidden;
    /* Gaussian: (1, n_hidden) variances. dReLU: (4, n_hidden), as gamma+, gamma-, theta+, theta-. */
    const float *hidden_params;
    /* (visible units): where the filling of a gap starts, which for a spin is its probability of 1.
       NULL: the means under intercept_visible alone. */
    const float *gap_starts;
    const char *kernels; /* "scalar", "avx2", "avx512" or "neon". NULL: the best that this CPU runs */
} crbm_spec;

typedef struct crbm_rbm crbm_rbm;
typedef struct crbm_workspace crbm_workspace;

/* Copies all that it needs from the spec. On failure *rbm is NULL. */
crbm_status crbm_create(crbm_rbm **rbm, const crbm_spec *spec);
void crbm_destroy(crbm_rbm *rbm); /* which may be NULL */

size_t crbm_n_columns(const crbm_rbm *rbm);
size_t crbm_n_hidden(const crbm_rbm *rbm);

/* The bytes in a workspace that suits calls of n_rows rows. Any workspace serves any number of rows. */
size_t crbm_workspace_size(const crbm_rbm *rbm, size_t n_rows);
/* Lays a workspace out in the caller's memory, which needs no alignment and must then stay where it is.
   There is nothing to release but that memory. The model must outlive the workspace's last use. */
crbm_status crbm_workspace_init(crbm_workspace **workspace, void *memory, size_t size, const crbm_rbm *rbm);

/* In the next three, rows is (n_rows, n_columns). After an error, `out` may be partly written. */

/* out (n_rows, n_hidden) = E[h | v]. A NaN is a gap, and v is then the rest of the row. */
crbm_status crbm_features(float *out, const float *rows, size_t n_rows, crbm_workspace *workspace);
/* out (n_rows) = F(v), where log p(v) = -F(v) - log Z. */
crbm_status crbm_free_energy(double *out, const float *rows, size_t n_rows, crbm_workspace *workspace);
/* out (n_rows, n_columns) = the rows after n_sweeps Gibbs sweeps; it may be `rows` itself. The random numbers depend
   only on the seed, the row's number, the sweep and the kernel set, so give each call a new seed. */
crbm_status crbm_gibbs(float *out, const float *rows, size_t n_rows, uint64_t n_sweeps, uint64_t seed,
                       crbm_workspace *workspace);

/* A sentence about the status, in static memory. */
const char *crbm_message(crbm_status status);

#ifdef __cplusplus
}
#endif

#endif
