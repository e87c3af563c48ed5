#include <stdlib.h>
#include <string.h>

#include "trainer.h"

/* Hidden units. sgemm repacks the states for each panel, so it wants them wider than the other kernels do. */
enum { PANEL_WIDTH = 64, GEMM_PANEL_WIDTH = 256 };

/* Whether chains take more than one sweep under the same weights. */
static bool sweeps_again(const crbm_training *training) { return training->k * training->n_betas > 1; }

static crbm_worker take_worker(const crbm_trainer *t, crbm_arena *arena, size_t most_negative, size_t most_positive) {
    const size_t block_rows = crbm_min(crbm_max(most_negative, most_positive), crbm_most_chains(t->model, t->blas));
    const size_t width = t->model->panel_width + 1;
    crbm_worker w = {.chains = crbm_take_chains(arena, t->model, t->blas, block_rows)};
    w.chains.sums[CRBM_HIDDEN].fleeting = !sweeps_again(t->training);
    w.uniforms = crbm_take(arena, block_rows, sizeof *w.uniforms);
    w.partners = crbm_take(arena, block_rows, sizeof *w.partners);
    w.slopes = crbm_take(arena, t->training->n_betas * block_rows, sizeof *w.slopes);
    w.means = crbm_take_matrix(arena, most_negative + most_positive, width);
    w.spare = crbm_take_matrix(arena, t->model->layers[CRBM_HIDDEN].discrete ? 0 : most_positive, width);
    w.gradient = crbm_take_matrix(arena, CRBM_SLAB, width);
    w.totals = crbm_take_matrix(arena, CRBM_N_TOTALS, width);
    w.stiff_totals = crbm_take_matrix(arena, CRBM_N_TOTALS, width);
    w.stiff_params = crbm_take_matrix(arena, CRBM_MAX_PARAMS, width);
    float **vectors[] = {&w.centre, &w.data_sums, &w.shifts, &w.thresholds, &w.springs, &w.factors};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++) *vectors[i] = crbm_take(arena, width, sizeof(float));
    return w;
}

static void lay_out(crbm_trainer *t, crbm_arena *arena, size_t most_positive) {
    const crbm_model *model = t->model;
    const size_t n_visible = model->layers[CRBM_VISIBLE].n_slots;
    const size_t most_negative = t->training->method == CRBM_CD ? most_positive : t->training->n_chains;
    const size_t n_rows = most_negative + most_positive;
    t->visible = crbm_take_states(arena, n_rows, n_visible);
    t->hidden = crbm_take_states(arena, crbm_persistent_rows(t->training), model->layers[CRBM_HIDDEN].n_slots);
    t->row_weights = crbm_take(arena, n_rows, sizeof(float));
    t->by_rows = t->by_slots = (crbm_operand){.kernels = model->kernels, .blas = t->blas, .states = t->visible};
    t->by_slots.states = crbm_take_transpose(arena, &t->visible, n_rows);
    t->by_slots.n_rows = n_visible, t->by_slots.transposed = true;
    t->visible_centre = t->training->centred ? model->visible_means : crbm_take(arena, n_visible, sizeof(float));
    t->visible_params = crbm_take_matrix(arena, CRBM_MAX_PARAMS, n_visible);
    t->squares = crbm_take_matrix(arena, t->training->squares ? n_visible + CRBM_N_TOTALS : 0, t->hidden.width);
    t->steps = crbm_take(arena, model->n_panels, sizeof *t->steps);
    for (size_t number = 0; number < model->n_panels; number++) {
        float *shifts = crbm_take(arena, n_visible, sizeof *shifts);
        if (t->steps) t->steps[number].visible_shifts = shifts;
    }
    t->workers = crbm_take(arena, crbm_team_size(t->team), sizeof *t->workers);
    for (size_t number = 0; number < crbm_team_size(t->team); number++) {
        const crbm_worker worker = take_worker(t, arena, most_negative, most_positive);
        if (t->workers) t->workers[number] = worker;
    }
}

/* Every pack is rewritten at every update, so only those that earn it are kept. */
static unsigned packs_for(const crbm_model *model, const crbm_training *training, const crbm_blas *blas) {
    if (!blas->gemm) return CRBM_PACK_ALL;
    if (blas->always || !model->layers[CRBM_HIDDEN].discrete) return 0;
    if (!crbm_model_suits_fixed(model)) return CRBM_PACK_TRANSPOSED;
    return CRBM_PACK_FIXED_HIDDEN | (sweeps_again(training) ? CRBM_PACK_FIXED_VISIBLE : 0);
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
    double data_weight = 0;
    for (size_t row = 0; row < t->n_positive; row++)
        data_weight += positive[row] = (batches->weights ? batches->weights[t->first + row] : 1) / (float)t->n_positive;
    for (size_t row = 0; row < t->n_negative; row++)
        t->row_weights[row] = from_data ? -positive[row] : -1 / (float)t->n_negative;
    t->data_weight = (float)data_weight;
    t->total_weight = from_data ? 0 : t->data_weight - 1;
}

/* Between the workspace and the caller's contiguous array, which has a column for each hidden unit. */
static void exchange(const crbm_trainer *t, crbm_matrix own, float *kept, size_t n_rows, bool keep) {
    const crbm_matrix home = {kept, t->hidden.width};
    if (kept) t->model->kernels->copy(keep ? home : own, keep ? own : home, n_rows, t->hidden.width);
}

static void exchange_chains(const crbm_trainer *t, bool keep) {
    exchange(t, t->hidden.values, t->training->chains, crbm_persistent_rows(t->training), keep);
}

static void exchange_state(const crbm_trainer *t, bool keep) {
    exchange_chains(t, keep);
    exchange(t, t->squares, t->training->squares, t->visible.width + CRBM_N_TOTALS, keep);
}

static crbm_outcome run_updates(crbm_trainer *t) {
    for (size_t update = 0; update < t->batches->n_updates; update++) {
        if (crbm_team_stopped(t->team, 0)) return CRBM_STOPPED;
        begin_update(t, update);
        if (t->slow) exchange_chains(t, true);
        crbm_sample_phases(t);
        if (t->slow && crbm_team_stopped(t->team, 0)) {
            exchange_chains(t, false);
            return CRBM_STOPPED;
        }
        if (!crbm_apply_update(t)) return CRBM_DIVERGED;
        t->training->n_updates++;
    }
    return CRBM_DONE;
}

static crbm_outcome train_split(crbm_trainer *t) {
    size_t most_positive = 0;
    for (size_t u = 0; u < t->batches->n_updates; u++)
        most_positive = crbm_max(most_positive, (size_t)(t->batches->bounds[u + 1] - t->batches->bounds[u]));
    crbm_arena arena = {0};
    lay_out(t, &arena, most_positive);
    void *memory = crbm_arena_allocate(&arena, true);
    if (!memory) return CRBM_OUT_OF_MEMORY;
    lay_out(t, &arena, most_positive);
    exchange_state(t, false);
    const crbm_outcome outcome = run_updates(t);
    exchange_state(t, true);
    free(memory);
    return outcome;
}

crbm_outcome crbm_train(crbm_model *model, crbm_training *training, const crbm_batches *batches, const crbm_blas *blas,
                        crbm_team *team) {
    const bool relies_on_gemm = blas->gemm && (blas->always || model->kernels->lanes < 8);
    crbm_model split;
    if (crbm_model_split(&split, model, relies_on_gemm ? GEMM_PANEL_WIDTH : PANEL_WIDTH,
                         packs_for(model, training, blas)) != CRBM_DONE)
        return CRBM_OUT_OF_MEMORY;
    const crbm_outcome outcome = train_split(
        &(crbm_trainer){.model = &split, .training = training, .batches = batches, .blas = blas, .team = team});
    crbm_model_join(model, &split);
    return outcome;
}
