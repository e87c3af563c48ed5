#include "product.h"

#include <math.h>

/* sgemm first repacks its operands. With the widest vectors, tiles reach the peak without that. */
static bool repacking_pays(const crbm_operand *operand, size_t width) {
    const size_t narrow = 128;
    return operand->kernels->lanes < CRBM_LINE && width > narrow && operand->n_rows >= narrow;
}

/* Rough cycle counts. They decide by shape and density alone, so that a result never depends on timing. */
void crbm_choose_path(crbm_operand *operand, size_t n_active, size_t width) {
    const crbm_blas *blas = operand->blas;
    const double n_rows = (double)operand->n_rows, depth = (double)operand->states.width;
    const double n_vectors = (double)crbm_divide_up(width, operand->kernels->lanes), n_panels = ceil(n_vectors / 4);
    const double listing = operand->kernels->lanes == CRBM_LINE ? 1 : 3, mispredicted_end = 15, rereading = 1.5;
    const double n_groups = ceil(depth / CRBM_GROUP), n_passes = ceil(depth / CRBM_GROUPED), tabulating = 21;
    const double row_sums = (double)n_active * (n_vectors + listing) + n_rows * n_panels * mispredicted_end;
    const double group_sums = n_vectors * (n_groups * (0.8 * n_rows + tabulating) + n_passes * n_rows);
    const double dense = depth * n_vectors * (0.55 * n_rows + rereading);
    if (blas->gemm && blas->always) operand->path = CRBM_BY_GEMM;
    else if (operand->all_ones && group_sums < row_sums && group_sums < dense) operand->path = CRBM_BY_GROUP_SUMS;
    else if (row_sums < dense) operand->path = CRBM_BY_ROW_SUMS;
    else operand->path = blas->gemm && repacking_pays(operand, width) ? CRBM_BY_GEMM : CRBM_BY_TILES;
}

crbm_operand crbm_operand_rows(const crbm_operand *operand, size_t first, size_t n_rows) {
    crbm_operand part = *operand;
    part.n_rows = n_rows;
    if (operand->transposed) part.states.values.stride = 1; /* from one row to the next */
    part.states = crbm_states_from(&part.states, first);
    part.states.values.stride = operand->states.values.stride;
    return part;
}

void crbm_multiply(crbm_matrix out, const crbm_operand *operand, crbm_matrix weights, const float *bias, size_t width) {
    const crbm_kernels *kernels = operand->kernels;
    const crbm_states *states = &operand->states;
    const size_t n_rows = operand->n_rows;
    if (operand->path == CRBM_BY_ROW_SUMS) {
        crbm_lists lists = states->lists;
        if (operand->all_ones) lists.amounts = NULL;
        kernels->sum_rows(out, weights, bias, width, &lists, n_rows);
    } else if (operand->path == CRBM_BY_GROUP_SUMS) {
        kernels->sum_groups(out, weights, bias, width, states, n_rows);
    } else if (operand->path == CRBM_BY_TILES) {
        kernels->multiply(out, states->values, operand->transposed, weights, bias, width, states->width, n_rows);
    } else {
        if (bias) kernels->copy(out, crbm_repeated(bias), n_rows, width);
        operand->blas->gemm(out, states->values, operand->transposed, weights, false, n_rows, width, states->width,
                            bias != NULL);
    }
}

/* Each active unit adds at most half a unit of rounding to an input. A sigmoid's slope is at most 1/4, and a
   softmax probability moves by at most half the largest change in its inputs. */
static bool may_round(const crbm_model *model, crbm_side side, const crbm_states *states, size_t n_rows,
                      const crbm_blas *blas) {
    if (blas->always || !model->fixed[side].data || crbm_any_real(states, n_rows)) return false;
    size_t most_active = 0;
    for (size_t row = 0; row < n_rows; row++) most_active = crbm_max(most_active, states->lists.counts[row]);
    const float slope = model->layers[crbm_other(side)].binary ? 0.25f : 0.5f;
    return most_active <= UINT16_MAX && (float)most_active * model->unit / 2 * slope <= 5e-3f;
}

/* From hidden states without the transposed pack, which only sgemm can do. */
static void multiply_back(crbm_matrix inputs, const crbm_model *model, const crbm_states *hidden, size_t n_rows,
                          crbm_gemm *gemm) {
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE];
    crbm_fill(hidden, n_rows);
    model->kernels->copy(inputs, crbm_repeated(visible->bias), n_rows, visible->n_slots);
    for (size_t number = 0; number < model->n_panels; number++) {
        const crbm_panel panel = crbm_model_panel(model, number);
        gemm(inputs, crbm_from(hidden->values, 0, panel.first), false, panel.weights, true, n_rows, visible->n_slots,
             panel.width, 1);
    }
}

static void multiply_floats(crbm_matrix inputs, const crbm_model *model, crbm_side side, crbm_operand *operand) {
    const crbm_layer *target = &model->layers[crbm_other(side)];
    const crbm_states *states = &operand->states;
    const size_t width = side == CRBM_VISIBLE ? crbm_model_panel(model, 0).width : target->n_slots;
    crbm_choose_path(operand, crbm_count_active(states, operand->n_rows), width);
    if (operand->path == CRBM_BY_ROW_SUMS) model->kernels->list_rows(states, operand->n_rows, !operand->all_ones);
    if (crbm_reads_values(operand)) crbm_fill(states, operand->n_rows);
    if (side == CRBM_HIDDEN) crbm_multiply(inputs, operand, model->weights[side], target->bias, width);
    for (size_t number = 0; side == CRBM_VISIBLE && number < model->n_panels; number++) {
        const crbm_panel panel = crbm_model_panel(model, number);
        crbm_multiply(crbm_from(inputs, 0, panel.first), operand, panel.weights, target->bias + panel.first,
                      panel.width);
    }
}

void crbm_product(crbm_matrix inputs, const crbm_model *model, crbm_side side, const crbm_states *states, size_t n_rows,
                  crbm_sums *sums, const crbm_blas *blas) {
    const crbm_kernels *kernels = model->kernels;
    const crbm_layer *target = &model->layers[crbm_other(side)];
    if (sums && may_round(model, side, states, n_rows, blas)) {
        kernels->list_flips(states, sums, n_rows);
        kernels->sum_flips(inputs, model->fixed[side], model->unit, target->bias, target->n_slots, &states->lists, sums,
                           n_rows);
        sums->valid = !sums->fleeting;
    } else if (model->weights[side].data) {
        const bool all_ones = !crbm_any_real(states, n_rows);
        multiply_floats(inputs, model, side, &(crbm_operand){kernels, blas, *states, n_rows, all_ones, false, 0});
    } else {
        multiply_back(inputs, model, states, n_rows, blas->gemm);
    }
}
