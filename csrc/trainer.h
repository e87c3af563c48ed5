/* The workspace that the stages of an update share: phases.c fills it, and update.c changes the model by it. */
#ifndef CRBM_TRAINER_H
#define CRBM_TRAINER_H

#include "train.h"

enum { CRBM_SLAB = 8 * CRBM_STRIP }; /* the most weight rows whose gradient is found at once */

typedef struct {
    crbm_chains chains;
    float *uniforms;    /* (block rows) */
    uint32_t *partners; /* (block rows) */
    double *slopes;     /* (n_betas, block rows) */

    /* For the panel in hand. The last panel has one more column, for a unit that is always on. */
    crbm_matrix means;    /* (rows): row weight * (E[h | v] - centre) */
    crbm_matrix draws;    /* (data rows), for real hidden units */
    crbm_matrix gradient; /* (CRBM_SLAB) */
    crbm_matrix params;   /* (CRBM_MAX_PARAMS): their gradient */
    float *centre, *sums, *data_sums, *shifts, *thresholds, *factors;
} crbm_worker;

/* What a panel's step leaves for the whole model. */
typedef struct {
    float *visible_shifts; /* (visible slots): to take from the bias */
    float largest;
} crbm_panel_step;

typedef struct {
    crbm_model *model; /* in panels */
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
    float data_weight, total_weight;
    crbm_states hidden; /* of the persistent chains; only the values last from one update to the next */

    crbm_operand by_rows, by_slots; /* `visible` and its transpose */
    const float *visible_centre;
    crbm_matrix visible_params; /* their gradient */
    crbm_panel_step *steps;
    crbm_worker *workers;
} crbm_trainer;

CRBM_INLINE size_t crbm_persistent_rows(const crbm_training *training) {
    return training->method == CRBM_CD ? 0 : training->n_betas * training->n_chains;
}

CRBM_INLINE size_t crbm_trainer_rows(const crbm_trainer *t) { return t->n_negative + t->n_positive; }

/* Reads the batch and advances the chains, which leaves both phases in `visible`. */
void crbm_sample_phases(crbm_trainer *);
/* Steps every parameter, and draws the chains' next hidden states. Returns false if the model is no longer finite. */
bool crbm_apply_update(crbm_trainer *);

#endif
