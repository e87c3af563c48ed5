/* Whole jobs on many rows: what the Python package calls. Each makes one allocation, cuts the rows into fixed
   blocks and shares them out, so its result does not depend on the team.
   Jobs that draw, or that go from hidden to visible, need the model packed. */
#ifndef CRBM_JOB_H
#define CRBM_JOB_H

#include "chains.h"

typedef struct {
    const crbm_model *model;
    crbm_blas blas;
    crbm_team *team;
    unsigned found; /* out: what reading found in the rows */
} crbm_job;

/* One block of a job: rows [first, first + chains->n_rows). */
typedef void crbm_block_task(const void *context, crbm_chains *, size_t first);

/* In a block that is read once: enough to pay for sgemm's repacking of the weights, within bounded memory. */
CRBM_INLINE size_t crbm_most_rows(const crbm_model *model) {
    const size_t width = model->layers[CRBM_VISIBLE].n_slots + model->layers[CRBM_HIDDEN].n_slots;
    return crbm_max(crbm_min(512, ((size_t)1 << 22) / width), 16);
}

/* Row r's random numbers are those of chain stream.chain + r. */
crbm_outcome crbm_run_blocks(crbm_job *, crbm_block_task *run, const void *context, size_t n_rows, size_t most_rows,
                             crbm_stream);

/* infer.c. Outputs are (n_rows, columns); a NULL stream asks for means, and a categorical mean is its best label. */

typedef enum { CRBM_MEAN, CRBM_DRAW } crbm_response;

/* The other side given `side`. Gaps in visible rows are filled first. */
crbm_outcome crbm_respond(crbm_job *, crbm_matrix out, crbm_side side, const crbm_rows *, const crbm_stream *);
/* The same for the rows already in `chains`, with no allocation. */
void crbm_respond_block(crbm_chains *, crbm_matrix out, crbm_side side, unsigned found, crbm_response);
/* The rows with their gaps filled. */
crbm_outcome crbm_impute(crbm_job *, crbm_matrix out, const crbm_rows *, const crbm_stream *);
/* -E(v, h), or -F(v) if `hidden` is NULL. NaN for a row with gaps. */
crbm_outcome crbm_log_weights(crbm_job *, double *out, const crbm_rows *visible, const crbm_rows *hidden);
/* totals: (workers, 2, visible slots). Some worker adds each row's weight (1 if NULL) times its state to its first
   row, and the weight to its second wherever the row has a gap. */
crbm_outcome crbm_add_totals(crbm_job *, double *totals, const crbm_rows *, const float *weights);

/* gaps.c, for the visible states in `chains` */

/* Sets the gaps to their means, and leaves the hidden inputs in `inputs`. If `features` is given, E[h | what was
   observed] goes there. All of it is exact for a row with one gap, or few completions. */
void crbm_settle_gaps(crbm_chains *, const crbm_matrix *features);
/* Draws the gaps by Gibbs sweeps, from an exact draw if they have few completions and otherwise from their means.
   Needs the packs. */
void crbm_draw_gaps(crbm_chains *);

/* completions.c */

/* -F(v) with the gaps summed out, or NaN for a row with more than `most` ways to fill them. */
crbm_outcome crbm_sum_out_gaps(crbm_job *, double *out, const crbm_rows *, uint32_t most);

/* conditional.c */

/* -F(v), up to a constant for each row, with a discrete column set to each value in turn: (n_rows, n_values).
   Other gaps are summed out if they have few completions, and otherwise settled. */
crbm_outcome crbm_column_log_weights(crbm_job *, double *out, const crbm_rows *, uint32_t column);

/* pseudo_likelihood.c */

/* The sum over columns of log p(column | the rest of the row). */
crbm_outcome crbm_pseudo_log_likelihood(crbm_job *, double *out, const crbm_rows *);

/* enumerate.c */

/* The log-weights, with the other side summed out, of states [first, first + count) of a discrete side.
   A state's number has the first column as its lowest digit. The hidden side needs the transposed pack. */
crbm_outcome crbm_enumerate(crbm_job *, double *out, crbm_side side, uint64_t first, size_t count);

/* identity.c */

/* Adds to each sequence's count how many differ from it at no more than `most` sites.
   tiles: (n_tiles, n_words, CRBM_LINE sequences), with four letters below 128 in each word. */
crbm_outcome crbm_count_similar(const crbm_kernels *, crbm_team *, uint32_t *counts, const uint32_t *tiles,
                                size_t n_tiles, size_t n_words, uint32_t most);

/* walk.c */

/* Gibbs sweeps, either under the model or along a path of betas with importance weights (AIS). */
typedef struct {
    size_t n_chains;
    uint64_t n_sweeps;
    const crbm_rows *start; /* NULL: drawn from the base */
    const float *bases[2];
    const float *betas;  /* (n_sweeps + 1), or NULL for 1 throughout */
    crbm_stream stream;  /* sweep t uses step + t */
    double *log_weights; /* (n_chains), added to along the betas */
    crbm_matrix out;     /* (n_chains, visible columns) */
} crbm_walk;

crbm_outcome crbm_run_walk(crbm_job *, const crbm_walk *);

#endif
