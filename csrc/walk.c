#include "job.h"

static void start(const crbm_walk *walk, crbm_chains *chains, size_t first) {
    if (walk->start) {
        crbm_chains_read(chains, CRBM_VISIBLE, walk->start, first);
        crbm_fill(&chains->states[CRBM_VISIBLE], chains->n_rows);
    } else {
        crbm_draw_base(chains);
    }
}

/* The importance weights are those of the joint state (v, h), whose log-probability is linear in beta.
   So they cost two dot products, whatever the units. */
static void run_chains(const void *context, crbm_chains *chains, size_t first) {
    const crbm_walk *walk = context;
    for (crbm_side side = CRBM_VISIBLE; walk->betas && side <= CRBM_HIDDEN; side++)
        chains->bases[side] = walk->bases[side];
    start(walk, chains, first);
    for (uint64_t t = 0; t < walk->n_sweeps && !crbm_chains_stopped(chains); t++, chains->stream.step++) {
        if (walk->betas) chains->beta = walk->betas[t];
        crbm_half_step(chains, CRBM_HIDDEN);
        if (walk->betas) {
            const double rise = (double)walk->betas[t + 1] - walk->betas[t];
            for (size_t row = 0; row < chains->n_rows; row++)
                walk->log_weights[first + row] += rise * chains->totals[row];
            chains->beta = walk->betas[t + 1];
        }
        crbm_half_step(chains, CRBM_VISIBLE);
    }
    crbm_layer_write(&chains->model->layers[CRBM_VISIBLE], crbm_from(walk->out, first, 0),
                     chains->states[CRBM_VISIBLE].values, chains->n_rows);
}

crbm_outcome crbm_run_walk(crbm_job *job, const crbm_walk *walk) {
    return crbm_run_blocks(job, run_chains, walk, walk->n_chains, crbm_most_chains(job->model, &job->blas),
                           walk->stream);
}
