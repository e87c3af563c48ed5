#include "job.h"

#include <stdlib.h>

typedef struct {
    crbm_team *team;
    crbm_block_task *run;
    const void *context;
    size_t n_rows, block_rows;
    crbm_stream stream;
    crbm_chains *chains; /* one for each worker */
} blocks;

static void lay_out(blocks *b, crbm_arena *arena, const crbm_job *job) {
    b->chains = crbm_take(arena, crbm_team_size(job->team), sizeof *b->chains);
    for (size_t worker = 0; worker < crbm_team_size(job->team); worker++) {
        crbm_chains chains = crbm_take_chains(arena, job->model, &job->blas, b->block_rows);
        if (b->chains) b->chains[worker] = chains;
    }
}

static void run_block(void *context, size_t task, size_t worker) {
    const blocks *b = context;
    crbm_chains chains = b->chains[worker]; /* a copy, so that workers write to no shared cache line */
    const size_t first = task * b->block_rows;
    chains.team = b->team;
    chains.worker = worker;
    if (crbm_chains_stopped(&chains)) return;
    crbm_chains_reset(&chains, crbm_min(b->block_rows, b->n_rows - first), b->stream);
    chains.stream.chain += (uint32_t)first;
    b->run(b->context, &chains, first);
    if (chains.found) b->chains[worker].found = chains.found;
}

crbm_outcome crbm_run_blocks(crbm_job *job, crbm_block_task *run, const void *context, size_t n_rows, size_t most_rows,
                             crbm_stream stream) {
    if (!n_rows) return CRBM_DONE;
    blocks b = {job->team, run, context, n_rows, crbm_block_rows(n_rows, most_rows), stream, NULL};
    crbm_arena arena = {0};
    lay_out(&b, &arena, job);
    void *memory = crbm_arena_allocate(&arena, false);
    if (!memory) return CRBM_OUT_OF_MEMORY;
    lay_out(&b, &arena, job);
    crbm_team_run(job->team, run_block, &b, crbm_divide_up(n_rows, b.block_rows));
    for (size_t worker = 0; worker < crbm_team_size(job->team); worker++) job->found |= b.chains[worker].found;
    free(memory);
    return crbm_team_stopped(job->team, 0) ? CRBM_STOPPED : CRBM_DONE;
}
