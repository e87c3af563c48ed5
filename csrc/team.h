/* Runs numbered tasks on the caller and on any threads that the host lends. The core starts no thread itself.
   The caller waits for tasks, never for threads, so it finishes alone if no helper turns up. */
#ifndef CRBM_TEAM_H
#define CRBM_TEAM_H

#include "base.h"

typedef void crbm_task(void *context, size_t task, size_t worker);

/* Zero it, then set the first three fields. */
typedef struct {
    size_t n_workers;                /* the caller, which is worker 0, and the helpers */
    bool (*should_stop)(void *host); /* may be NULL; called often, and only by worker 0 */
    void *host;

    crbm_task *task;
    void *context;
    uint64_t unclaimed; /* first | end << 32 */
    uint64_t n_finished, stopped, closed;
} crbm_team;

/* Returns when all n_tasks < 2^32 have run. A NULL team is the caller alone. */
void crbm_team_run(crbm_team *, crbm_task *, void *context, size_t n_tasks);

/* A helper's whole life, until crbm_team_close. 0 < worker < n_workers. */
void crbm_team_serve(crbm_team *, size_t worker);
void crbm_team_close(crbm_team *);

/* Where a helper waits for a moment after each team, because being woken takes as long as a small job. */
typedef struct {
    uint64_t state;
    crbm_team *team;
    size_t worker;
} crbm_post;

/* Serves the post's team, and then each that is offered in time. */
void crbm_post_serve(crbm_post *);
/* Takes a waiting helper and gives it this team, or returns false. Its last team is then no longer looked at. */
bool crbm_post_offer(crbm_post *, crbm_team *, size_t worker);

/* The core that the caller is on, so that the host can keep helpers off it; or -1. */
int crbm_current_core(void);

/* Whether the host wants the job abandoned. Tasks ask wherever stopping is safe. */
bool crbm_team_stopped(crbm_team *, size_t worker);

/* How many rows go in each block when n_rows are cut evenly into blocks of at most `most`. Depends on nothing else. */
size_t crbm_block_rows(size_t n_rows, size_t most);

CRBM_INLINE size_t crbm_team_size(const crbm_team *team) { return team ? team->n_workers : 1; }

#endif
