/* The workspace that the stages of an update share: phases.c fills it, and update.c changes the model by it. */
#ifndef CRBM_TRAINER_H
#define CRBM_TRAINER_H

#include "train.h"

enum { CRBM_MOST_PARTS = 32 }; /* tasks that each keep their own partial sums, which are then added in order */

typedef struct {
    crbm_chains chains;
    crbm_lists columns;   /* (CRBM_STRIP) lists of rows */
    crbm_matrix gradient; /* (slab, hidden slots + 1) */
    float *uniforms;      /* (block rows) */
    uint32_t *partners;   /* (block rows) */
    double *slopes;       /* (n_betas, block rows) */
} crbm_worker;

/* Sums over some of the rows, or over some of the weights. */
typedef struct {
    float *hidden[2]; /* (hidden slots + 1): of the weighted, centred means in the negative and the positive phase */
    crbm_matrix params[2]; /* (CRBM_MAX_PARAMS, slots) for each side */
    float *hidden_shifts;  /* (hidden slots) */
    float largest;
} crbm_partial;

typedef struct {
    crbm_model *model;
    crbm_training *training;
    const crbm_batches *batches;
    const crbm_blas *blas;
    crbm_team *team;

    /* The update in hand. Rows [0, n_negative) are the chains, and the rest are the data from row `first` on. */
    size_t first, n_negative, n_positive;
    float rate;
    bool slow; /* too slow to wait for, so a stop abandons it */
    crbm_states visible;
    float *row_weights; /* each phase's share of the gradient, negative for the chains */
    crbm_matrix means;  /* (rows, hidden slots + 1): row weight * (E[h | v] - centre), then the row weight itself */
    crbm_states hidden; /* of the persistent chains */

    const float *centres[2];
    float *zeros, *hidden_centre, *hidden_sums, *thresholds, *visible_shifts;
    crbm_path gradient_path;
    size_t n_row_parts, n_weight_parts;
    crbm_partial partials[CRBM_MOST_PARTS];
    crbm_worker *workers;
} crbm_trainer;

enum { CRBM_DENSE_SLAB = 4 * CRBM_STRIP }; /* weight rows for one call of sgemm */

CRBM_INLINE size_t crbm_persistent_rows(const crbm_training *training) {
    return training->method == CRBM_CD ? 0 : training->n_betas * training->n_chains;
}

CRBM_INLINE size_t crbm_trainer_rows(const crbm_trainer *t) { return t->n_negative + t->n_positive; }

/* Reads the batch and advances the chains, which leaves both phases in `visible`. */
void crbm_sample_phases(crbm_trainer *);
/* Fills `means` and the partial sums over rows, and draws the chains' next hidden states. */
void crbm_measure_phases(crbm_trainer *);
/* Returns false if the model is no longer finite. */
bool crbm_apply_update(crbm_trainer *);

#endif
