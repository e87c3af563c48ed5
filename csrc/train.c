#include <stdlib.h>
#include <string.h>

#include "trainer.h"

static void lay_out(crbm_trainer *t, crbm_arena *arena, size_t most_positive) {
    const size_t n_visible = t->model->layers[CRBM_VISIBLE].n_slots, n_hidden = t->model->layers[CRBM_HIDDEN].n_slots;
    const size_t most_negative = t->training->method == CRBM_CD ? most_positive : t->training->n_chains;
    const size_t n_rows = most_negative + most_positive;
    const size_t block_rows = crbm_min(crbm_max(most_negative, most_positive), crbm_most_chains(t->model, t->blas));
    t->visible = crbm_take_states(arena, n_rows, n_visible);
    t->hidden = crbm_take_states(arena, crbm_persistent_rows(t->training), n_hidden);
    t->means = crbm_take_matrix(arena, n_rows, n_hidden + 1);
    t->row_weights = crbm_take(arena, n_rows, sizeof(float));
    t->zeros = crbm_take(arena, crbm_max(n_visible, n_hidden), sizeof(float));
    t->hidden_centre = crbm_take(arena, n_hidden + 1, sizeof(float));
    t->hidden_sums = crbm_take(arena, n_hidden, sizeof(float));
    t->thresholds = crbm_take(arena, n_hidden, sizeof(float));
    t->visible_shifts = crbm_take(arena, n_visible, sizeof(float));
    for (crbm_partial *partial = t->partials; partial < t->partials + CRBM_MOST_PARTS; partial++) {
        for (crbm_side side = CRBM_VISIBLE; side <= CRBM_HIDDEN; side++) {
            const crbm_layer *layer = &t->model->layers[side];
            partial->hidden[side] = crbm_take(arena, n_hidden + 1, sizeof(float));
            partial->params[side] = crbm_take_matrix(arena, layer->discrete ? 0 : CRBM_MAX_PARAMS, layer->n_slots);
        }
        partial->hidden_shifts = crbm_take(arena, n_hidden, sizeof(float));
    }
    t->workers = crbm_take(arena, crbm_team_size(t->team), sizeof *t->workers);
    for (size_t w = 0; w < crbm_team_size(t->team); w++) {
        crbm_worker worker = {.chains = crbm_take_chains(arena, t->model, t->blas, block_rows)};
        worker.columns = crbm_take_lists(arena, CRBM_STRIP, n_rows);
        worker.gradient = crbm_take_matrix(arena, CRBM_DENSE_SLAB, n_hidden + 1);
        worker.uniforms = crbm_take(arena, block_rows, sizeof *worker.uniforms);
        worker.partners = crbm_take(arena, block_rows, sizeof *worker.partners);
        worker.slopes = crbm_take(arena, t->training->n_betas * block_rows, sizeof *worker.slopes);
        if (t->workers) t->workers[w] = worker;
    }
}

/* Every pack is rewritten at every update, so only those that earn it are kept. */
static unsigned packs_for(const crbm_model *model, const crbm_training *training, const crbm_blas *blas) {
    if (!blas->gemm) return CRBM_PACK_ALL;
    if (blas->always || !model->layers[CRBM_HIDDEN].discrete) return 0;
    if (!crbm_model_suits_fixed(model)) return CRBM_PACK_TRANSPOSED;
    return CRBM_PACK_FIXED_HIDDEN | (training->k * training->n_betas > 1 ? CRBM_PACK_FIXED_VISIBLE : 0);
}

static void begin_update(crbm_trainer *t, size_t update) {
    const crbm_batches *batches = t->batches;
    const bool from_data = t->training->method == CRBM_CD;
    t->first = (size_t)batches->bounds[update];
    t->n_positive = (size_t)batches->bounds[update + 1] - t->first;
    t->n_negative = from_data ? t->n_positive : t->training->n_chains;
    t->rate = batches->rates[update];
    const double n_sweeps = (double)t->training->k * (double)(t->training->n_betas * t->n_negative);
    t->slow = n_sweeps * (double)(t->visible.width + 200) * (double)(t->hidden.width + 200) > 1e10;
    float *positive = t->row_weights + t->n_negative;
    for (size_t row = 0; row < t->n_positive; row++)
        positive[row] = (batches->weights ? batches->weights[t->first + row] : 1) / (float)t->n_positive;
    for (size_t row = 0; row < t->n_negative; row++)
        t->row_weights[row] = from_data ? -positive[row] : -1 / (float)t->n_negative;
    if (t->training->centred) memcpy(t->hidden_centre, t->training->hidden_means, t->hidden.width * sizeof(float));
}

static void keep_chains(const crbm_trainer *t) {
    const crbm_matrix kept = {t->training->chains, t->hidden.width};
    t->model->kernels->copy(kept, t->hidden.values, crbm_persistent_rows(t->training), t->hidden.width);
}

static void restore_chains(const crbm_trainer *t) {
    const crbm_matrix kept = {t->training->chains, t->hidden.width};
    t->model->kernels->copy(t->hidden.values, kept, crbm_persistent_rows(t->training), t->hidden.width);
    t->model->kernels->survey(&t->hidden, crbm_persistent_rows(t->training));
}

static crbm_outcome run_updates(crbm_trainer *t) {
    for (size_t update = 0; update < t->batches->n_updates; update++) {
        if (crbm_team_stopped(t->team, 0)) return CRBM_STOPPED;
        begin_update(t, update);
        if (t->slow) keep_chains(t);
        crbm_sample_phases(t);
        if (t->slow && crbm_team_stopped(t->team, 0)) {
            restore_chains(t);
            return CRBM_STOPPED;
        }
        crbm_measure_phases(t);
        if (!crbm_apply_update(t)) return CRBM_DIVERGED;
        t->training->n_updates++;
    }
    return CRBM_DONE;
}

crbm_outcome crbm_train(crbm_model *model, crbm_training *training, const crbm_batches *batches, const crbm_blas *blas,
                        crbm_team *team) {
    if (crbm_model_pack(model, packs_for(model, training, blas)) != CRBM_DONE) return CRBM_OUT_OF_MEMORY;
    size_t most_positive = 0;
    for (size_t u = 0; u < batches->n_updates; u++)
        most_positive = crbm_max(most_positive, (size_t)(batches->bounds[u + 1] - batches->bounds[u]));

    crbm_trainer t = {.model = model, .training = training, .batches = batches, .blas = blas, .team = team};
    crbm_arena arena = {0};
    lay_out(&t, &arena, most_positive);
    void *memory = crbm_arena_allocate(&arena, true);
    if (!memory) return CRBM_OUT_OF_MEMORY;
    lay_out(&t, &arena, most_positive);
    t.centres[CRBM_VISIBLE] = training->centred ? model->visible_means : t.zeros;
    t.centres[CRBM_HIDDEN] = t.hidden_centre;

    restore_chains(&t);
    const crbm_outcome outcome = run_updates(&t);
    keep_chains(&t);
    free(memory);
    return outcome;
}
