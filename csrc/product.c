#include "product.h"

enum { SHARED_ROWS = 64, SHARED_COLUMNS = 128 }; /* in one task */
enum { NARROW = 128 };                           /* columns or rows, below which sgemm spends too long repacking */

/* Rough cycle counts. They decide by shape and density alone, so that a result never depends on timing. */
crbm_path crbm_choose_path(const crbm_blas *blas, const crbm_kernels *kernels, size_t n_active, size_t n_lists,
                           size_t n_sources, size_t width) {
    if (blas->gemm && blas->always) return CRBM_BY_GEMM;
    const double n_vectors = (double)crbm_divide_up(width, kernels->lanes), n_panels = n_vectors / 4 + 1;
    const double listing = kernels->lanes == CRBM_LINE ? 1 : 3, mispredicted_end = 15, rereading = 1.5;
    const double row_sums =
        (double)n_active * (1.25 * n_vectors + listing) + (double)n_lists * n_panels * mispredicted_end;
    const double dense = (double)n_sources * (0.55 * n_vectors * (double)n_lists + rereading * n_vectors);
    if (row_sums < dense) return CRBM_BY_ROW_SUMS;
    return !blas->gemm || width <= NARROW || n_lists < NARROW ? CRBM_BY_TILES : CRBM_BY_GEMM;
}

/* Each active unit adds at most half a unit of rounding to an input. A sigmoid's slope is at most 1/4, and a
   softmax probability moves by at most half the largest change in its inputs. */
static bool rounding_is_harmless(const crbm_model *model, crbm_side side, const crbm_states *states, size_t n_rows) {
    size_t most_active = 0;
    for (size_t row = 0; row < n_rows; row++) most_active = crbm_max(most_active, states->lists.counts[row]);
    const float slope = model->layers[crbm_other(side)].binary ? 0.25f : 0.5f;
    return most_active <= UINT16_MAX && (float)most_active * model->unit / 2 * slope <= 5e-3f;
}

typedef struct {
    crbm_matrix inputs;
    const crbm_model *model;
    const crbm_blas *blas;
    crbm_side side;
    crbm_states states;
    size_t n_rows, width;
    bool all_ones; /* wherever the states are not zero */
    crbm_path path;
} product;

static crbm_path choose(const product *p, bool may_round) {
    const crbm_model *model = p->model;
    if (may_round && !p->blas->always && model->fixed[p->side].data &&
        rounding_is_harmless(model, p->side, &p->states, p->n_rows))
        return CRBM_BY_FLIPS;
    if (!model->weights[p->side].data) return CRBM_BY_GEMM;
    return crbm_choose_path(p->blas, model->kernels, crbm_count_active(&p->states, p->n_rows), p->n_rows,
                            p->states.width, p->width);
}

static void prepare(const product *p) {
    if (p->path == CRBM_BY_ROW_SUMS) p->model->kernels->list_rows(&p->states, p->n_rows, !p->all_ones);
    else crbm_fill(&p->states, p->n_rows);
}

static void multiply(const product *p, size_t first, size_t width) {
    const crbm_model *model = p->model;
    const crbm_matrix inputs = crbm_from(p->inputs, 0, first);
    const float *bias = model->layers[crbm_other(p->side)].bias + first;
    const bool transposed = !model->weights[p->side].data;
    const crbm_matrix weights =
        transposed ? crbm_from(model->weights[CRBM_VISIBLE], first, 0) : crbm_from(model->weights[p->side], 0, first);
    if (p->path == CRBM_BY_ROW_SUMS) {
        crbm_lists lists = p->states.lists;
        if (p->all_ones) lists.amounts = NULL;
        model->kernels->sum_rows(inputs, weights, bias, width, &lists, p->n_rows);
    } else if (p->path == CRBM_BY_TILES) {
        model->kernels->multiply(inputs, p->states.values, weights, bias, width, p->states.width, p->n_rows);
    } else {
        model->kernels->copy(inputs, crbm_repeated(bias), p->n_rows, width);
        p->blas->gemm(inputs, p->states.values, false, weights, transposed, p->n_rows, width, p->states.width, 1);
    }
}

/* A narrow product is shared by rows alone. A wide one goes by columns, so that each worker reads its own weights. */
static void share_rows(void *context, size_t task, size_t worker) {
    (void)worker;
    product part = *(const product *)context;
    const size_t step = crbm_block_rows(part.n_rows, SHARED_ROWS), first = task * step;
    part.inputs = crbm_from(part.inputs, first, 0);
    part.states = crbm_states_from(&part.states, first);
    part.n_rows = crbm_min(step, part.n_rows - first);
    prepare(&part);
    if (part.width <= SHARED_COLUMNS) multiply(&part, 0, part.width);
}

static void share_columns(void *context, size_t task, size_t worker) {
    (void)worker;
    const product *p = context;
    multiply(p, task * SHARED_COLUMNS, crbm_min(SHARED_COLUMNS, p->width - task * SHARED_COLUMNS));
}

void crbm_product(crbm_matrix inputs, const crbm_model *model, crbm_side side, const crbm_states *states, size_t n_rows,
                  crbm_sums *sums, const crbm_blas *blas, crbm_team *team) {
    const crbm_layer *target = &model->layers[crbm_other(side)];
    product p = {inputs, model, blas, side, *states, n_rows, target->n_slots, !crbm_any_real(states, n_rows), 0};
    p.path = choose(&p, sums && p.all_ones);
    if (p.path == CRBM_BY_FLIPS) {
        model->kernels->list_flips(states, sums, n_rows);
        model->kernels->sum_flips(inputs, model->fixed[side], model->unit, target->bias, p.width, &states->lists, sums,
                                  n_rows);
        sums->valid = true;
    } else if (team) { /* the split is the same for a team of any size, because the last bits depend on it */
        crbm_team_run(team, share_rows, &p, crbm_divide_up(n_rows, crbm_block_rows(n_rows, SHARED_ROWS)));
        if (p.width > SHARED_COLUMNS) crbm_team_run(team, share_columns, &p, crbm_divide_up(p.width, SHARED_COLUMNS));
    } else {
        prepare(&p);
        multiply(&p, 0, p.width);
    }
}
