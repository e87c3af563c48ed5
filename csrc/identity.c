#include "job.h"

enum { TILES_PER_TASK = 8, WORDS_IN_CACHE = 4096 };

typedef struct {
    const crbm_kernels *kernels;
    crbm_team *team;
    uint32_t *counts;
    const uint32_t *tiles;
    size_t n_tiles, n_words;
    uint32_t most;
} comparison;

static void compare(void *context, size_t task, size_t worker) {
    const comparison *c = context;
    const size_t size = c->n_words * CRBM_LINE, step = crbm_divide_up(WORDS_IN_CACHE, size);
    for (size_t other = 0; other < c->n_tiles && !crbm_team_stopped(c->team, worker); other += step)
        for (size_t own = task * TILES_PER_TASK; own < crbm_min((task + 1) * TILES_PER_TASK, c->n_tiles); own++)
            c->kernels->count_similar(c->counts + own * CRBM_LINE, c->tiles + own * size, c->tiles + other * size,
                                      crbm_min(step, c->n_tiles - other), c->n_words, c->most);
}

crbm_outcome crbm_count_similar(const crbm_kernels *kernels, crbm_team *team, uint32_t *counts, const uint32_t *tiles,
                                size_t n_tiles, size_t n_words, uint32_t most) {
    crbm_team_run(team, compare, &(comparison){kernels, team, counts, tiles, n_tiles, n_words, most},
                  crbm_divide_up(n_tiles, TILES_PER_TASK));
    return crbm_team_stopped(team, 0) ? CRBM_STOPPED : CRBM_DONE;
}
