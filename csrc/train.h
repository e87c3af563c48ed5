/* The training loop: any number of updates, with one allocation and no call back to the host but to ask about stopping.
 */
#ifndef CRBM_TRAIN_H
#define CRBM_TRAIN_H

#include "chains.h"

typedef enum { CRBM_CD, CRBM_PCD, CRBM_PT, CRBM_PTT } crbm_method;

enum { CRBM_RESERVOIR_ROWS = 10 }; /* for each chain */

/* Settings, and the state that lasts from call to call. The caller owns every array, and all are contiguous. */
typedef struct {
    crbm_method method;
    size_t k, n_chains;
    bool centred;
    /* With u = scales * weights, the penalty is l2 / 2 * sum(u^2) + l1 / 2 * (sum over hidden units of sum(|u|)^2). */
    float l2, l1;
    const float *scales; /* (visible slots) */
    const float *gains;  /* (visible slots): how many times the rate their weights and biases learn at */
    uint64_t seed;

    uint64_t n_updates;
    float *hidden_means;     /* (hidden slots): a running average on the data */
    float *hidden_variances; /* (hidden slots): likewise, for real units */
    /* (visible slots + CRBM_MAX_PARAMS + 1, hidden slots): running mean squares of the gradient of the weights, the
       hidden units' parameters and their bias, from which each gets a gain of its own. NULL for none. */
    float *squares;
    float *chains; /* (n_betas * n_chains, hidden slots), coldest first; none for CD */

    size_t n_betas; /* 1 unless tempering */
    const float *betas, *bases[2];

    const crbm_model *checkpoint; /* for trajectory tempering */
    float *reservoir;             /* (n_chains * CRBM_RESERVOIR_ROWS, visible slots): draws from the checkpoint */
    float *acceptances;           /* (n_chains): each chain's swap probabilities are added here */
} crbm_training;

/* Update u takes rows [bounds[u], bounds[u + 1]), which are not none, at rates[u]. */
typedef struct {
    const crbm_rows *rows;
    const float *weights; /* (rows), or NULL for ones */
    const int64_t *bounds;
    const float *rates;
    size_t n_updates;
} crbm_batches;

/* If stopped, the model is that of the last finished update. If diverged, it is of no
   use. Its packs go stale. */
crbm_outcome crbm_train(crbm_model *, crbm_training *, const crbm_batches *, const crbm_blas *, crbm_team *);

#endif
