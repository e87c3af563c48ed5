/* A block of rows under one model, with all the memory that working on them needs, and the half-step that
   inference, sampling, annealing and training are all built from. */
#ifndef CRBM_CHAINS_H
#define CRBM_CHAINS_H

#include "product.h"
#include "rows.h"
#include "team.h"

/* Arrays of two are indexed by crbm_side. */
typedef struct {
    const crbm_model *model;
    const crbm_blas *blas;
    crbm_team *team; /* to ask about stopping, as this worker; may be NULL */
    size_t worker, n_rows;
    crbm_states states[2];
    crbm_sums sums[2];     /* of that side's states */
    crbm_matrix inputs[2]; /* two views of one scratch buffer */
    crbm_matrix set_aside; /* the visible states' own values, while they look at the caller's */
    crbm_stream stream;
    unsigned found; /* by every read so far */

    /* While `holding`, visible units keep their value in `held`, unless that is NaN. */
    bool holding;
    crbm_matrix held;

    /* With `bases`, inputs are base + beta * (input - base): independent units at beta 0, the model at 1.
       Drawing the hidden units then leaves d log p*(v, h) / d beta in `totals`. */
    const float *bases[2];
    float beta;
    float *lift;       /* (visible slots): scratch */
    crbm_matrix spare; /* (3, hidden slots): scratch */
    double *totals;    /* (n_rows) */
} crbm_chains;

crbm_chains crbm_take_chains(crbm_arena *, const crbm_model *, const crbm_blas *, size_t capacity);

CRBM_INLINE bool crbm_chains_stopped(const crbm_chains *chains) {
    return crbm_team_stopped(chains->team, chains->worker);
}

/* Forgets the last block's rows. */
void crbm_chains_reset(crbm_chains *, size_t n_rows, crbm_stream);

unsigned crbm_chains_read(crbm_chains *, crbm_side, const crbm_rows *, size_t first);

/* Reads visible rows whose states will only be looked at, so that plain float32 need not be copied.
   Rows with gaps are always copied. */
unsigned crbm_chains_peek(crbm_chains *, const crbm_rows *, size_t first);

/* Draws the states of `side` given the other side's, from `stream` as it stands. */
void crbm_half_step(crbm_chains *, crbm_side side);
/* Hidden, then visible, n times unless stopped. Advances `stream.sweep`. */
void crbm_sweep(crbm_chains *, size_t n);
/* Draws the visible units from their base. */
void crbm_draw_base(crbm_chains *);

/* Holds the visible states from now on, except for their gaps, which start at the data's means. */
void crbm_hold(crbm_chains *);

/* totals[r] += -F(v), for any visible states of n_rows rows under any model of this shape.
   Leaves their hidden inputs in `inputs`. */
void crbm_add_log_weights(crbm_chains *, double *totals, const crbm_model *, const crbm_states *visible);

/* The most rows in a block of chains that take many sweeps. */
size_t crbm_most_chains(const crbm_model *, const crbm_blas *);

#endif
