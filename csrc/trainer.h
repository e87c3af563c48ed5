/* The workspace that the stages of an update share: phases.c, measure.c, update.c and variance.c. */
#ifndef CRBM_TRAINER_H
#define CRBM_TRAINER_H

#include <string.h>

#include "train.h"

enum { CRBM_SLAB = 8 * CRBM_STRIP }; /* the most weight rows whose gradient is found at once */
/* Rows of the gradient of hidden units' parameters, and then of their bias. */
enum { CRBM_BIAS_TOTAL = CRBM_MAX_PARAMS, CRBM_N_TOTALS };
#define CRBM_NUDGE 0x1p-6f /* small enough to give a slope, and large beside float32 rounding */

typedef struct {
    crbm_chains chains;
    float *uniforms;    /* (block rows) */
    uint32_t *partners; /* (block rows) */
    double *slopes;     /* (n_betas, block rows) */

    /* For the panel in hand. The last panel has one more column, for a unit that is always on. */
    crbm_matrix means;    /* (rows): row weight * (E[h | v] - centre) */
    crbm_matrix gradient; /* (CRBM_SLAB) */
    crbm_matrix totals;   /* (CRBM_N_TOTALS) */
    float *centre, *data_sums, *shifts, *thresholds;

    /* For real hidden units. */
    crbm_matrix spare;                      /* (data rows) */
    crbm_matrix stiff_params, stiff_totals; /* see crbm_stiffen */
    float *springs, *factors;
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
    crbm_matrix squares;        /* the training's, in whole lines so that no two panels share one */
    crbm_panel_step *steps;
    crbm_worker *workers;
} crbm_trainer;

/* One worker's view of one panel. */
typedef struct {
    const crbm_trainer *trainer;
    const crbm_kernels *kernels;
    const crbm_worker *worker;
    size_t number;
    crbm_panel panel;
    crbm_layer hidden;   /* the panel's units alone */
    float *hidden_means; /* their running average on the data */
    bool is_last;
} crbm_panel_task;

CRBM_INLINE size_t crbm_persistent_rows(const crbm_training *training) {
    return training->method == CRBM_CD ? 0 : training->n_betas * training->n_chains;
}

CRBM_INLINE size_t crbm_trainer_rows(const crbm_trainer *t) { return t->n_negative + t->n_positive; }

CRBM_INLINE void crbm_clear(crbm_matrix matrix, size_t n_rows) {
    memset(matrix.data, 0, n_rows * matrix.stride * sizeof(float));
}

/* Of each unit of the batch's weight, in a running average. */
CRBM_INLINE float crbm_running_share(const crbm_trainer *t) {
    return 1 / (t->data_weight > 100 ? t->data_weight : 100);
}

CRBM_INLINE crbm_stream crbm_training_stream(const crbm_trainer *t, crbm_purpose purpose, size_t chain, size_t sweep) {
    return (crbm_stream){t->training->seed, t->training->n_updates, (uint32_t)sweep, (uint32_t)chain, purpose};
}

/* Reads the batch and advances the chains, which leaves both phases in `visible`. */
void crbm_sample_phases(crbm_trainer *);
/* Steps every parameter, and draws the chains' next hidden states. Returns false if the model is no longer finite. */
bool crbm_apply_update(crbm_trainer *);
/* Fills the worker's `means`, `totals` and `data_sums`, and draws the panel's part of those hidden states. */
void crbm_measure_panel(const crbm_panel_task *);

/* Real hidden units' variance on the data: measured while the worker's `totals` are the data's alone, and put back to
   1 after a step. */
void crbm_track_variances(const crbm_panel_task *);
void crbm_hold_variances(const crbm_panel_task *);
/* Since it is held, a unit's penalty R stands for R * variance, and the variance has a gradient too. To first order,
   that is what the data's phase gains if the unit's energy has an added spring R * (h - mean)^2. This returns the units
   with CRBM_NUDGE of that spring, and turns the data's `inputs` into theirs, in the worker's `spare`. */
crbm_layer crbm_stiffen(const crbm_panel_task *, crbm_block *storage, crbm_matrix inputs);

#endif
