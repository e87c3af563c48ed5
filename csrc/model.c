#include "model.h"

#include <math.h>
#include <stdlib.h>

static void lay_out_layer(crbm_layer *layer, crbm_arena *arena, const crbm_kernels *kernels,
                          const crbm_block_shape *shapes, size_t n_blocks) {
    *layer = (crbm_layer){.kernels = kernels, .n_blocks = (uint32_t)n_blocks, .discrete = true, .binary = true};
    layer->blocks = crbm_take(arena, n_blocks, sizeof *layer->blocks);
    for (size_t b = 0; b < n_blocks; b++) {
        const crbm_block_shape shape = shapes[b];
        if (layer->blocks)
            layer->blocks[b] =
                (crbm_block){shape.type, shape.n_columns, shape.n_labels, layer->n_columns, layer->n_slots, {0}};
        layer->n_columns += shape.n_columns;
        layer->n_slots += shape.n_columns * shape.n_labels;
        layer->discrete &= kernels->units[shape.type]->discrete;
        layer->coded |= shape.type == CRBM_CATEGORICAL;
        layer->binary &= shape.type == CRBM_BINARY;
    }
    layer->bias = crbm_take(arena, layer->n_slots, sizeof(float));
    layer->params = crbm_take_matrix(arena, CRBM_MAX_PARAMS, layer->n_slots);
    for (size_t b = 0; layer->blocks && b < n_blocks; b++)
        layer->blocks[b].params = crbm_from(layer->params, 0, layer->blocks[b].first_slot);
}

static size_t padded_slots(const crbm_model *model, crbm_side side) {
    return crbm_round_up(model->layers[side].n_slots, CRBM_STRIP);
}

static crbm_matrix take_weights(crbm_arena *arena, const crbm_model *model, crbm_side side) {
    return crbm_take_matrix(arena, padded_slots(model, side), model->layers[crbm_other(side)].n_slots);
}

crbm_model *crbm_model_new(const crbm_kernels *kernels, const crbm_block_shape *visible, size_t n_visible,
                           const crbm_block_shape *hidden, size_t n_hidden) {
    crbm_arena arena = {0};
    for (void *memory = NULL;;) {
        crbm_model model = {.kernels = kernels, .memory = memory}, *home = crbm_take(&arena, 1, sizeof model);
        lay_out_layer(&model.layers[CRBM_VISIBLE], &arena, kernels, visible, n_visible);
        lay_out_layer(&model.layers[CRBM_HIDDEN], &arena, kernels, hidden, n_hidden);
        model.visible_means = crbm_take(&arena, model.layers[CRBM_VISIBLE].n_slots, sizeof(float));
        model.weights[CRBM_VISIBLE] = take_weights(&arena, &model, CRBM_VISIBLE);
        if (memory) {
            *home = model;
            return home;
        }
        if (!(memory = crbm_arena_allocate_hot(&arena))) return NULL;
    }
}

void crbm_model_free(crbm_model *model) {
    if (!model) return;
    free(model->pack_memory);
    free(model->memory);
}

bool crbm_model_suits_fixed(const crbm_model *model) {
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE], *hidden = &model->layers[CRBM_HIDDEN];
    return visible->discrete && hidden->discrete &&
           (size_t)visible->n_slots * hidden->n_slots >= CRBM_LEAST_FIXED_WEIGHTS;
}

static void lay_out_packs(crbm_model *model, crbm_arena *arena, unsigned packs) {
    model->weights[CRBM_HIDDEN] =
        packs & CRBM_PACK_TRANSPOSED ? take_weights(arena, model, CRBM_HIDDEN) : (crbm_matrix){0};
    for (crbm_side side = CRBM_VISIBLE; side <= CRBM_HIDDEN; side++) {
        crbm_fixed *fixed = &model->fixed[side];
        fixed->stride = crbm_stride(padded_slots(model, crbm_other(side)) / 2);
        fixed->data = crbm_model_suits_fixed(model) && (packs >> side & 1)
                          ? crbm_take(arena, padded_slots(model, side) * fixed->stride, sizeof *fixed->data)
                          : NULL;
    }
}

/* A function of the weights alone, so that a resumed fit rounds as an unbroken one would. It moves in steps of
   an eighth of an octave, so that few updates change it. */
static float unit_for(float largest) {
    int exponent;
    float mantissa = frexpf(fmaxf(largest, 0x1p-8f), &exponent);
    return ldexpf(ceilf(mantissa * 16) / 16, exponent) / INT16_MAX;
}

crbm_outcome crbm_model_pack(crbm_model *model, unsigned packs) {
    crbm_arena arena = {0};
    free(model->pack_memory);
    lay_out_packs(model, &arena, packs);
    if (!(model->pack_memory = crbm_arena_allocate_hot(&arena))) return CRBM_OUT_OF_MEMORY;
    lay_out_packs(model, &arena, packs);
    const size_t n_visible = model->layers[CRBM_VISIBLE].n_slots, n_hidden = model->layers[CRBM_HIDDEN].n_slots;
    model->unit = unit_for(model->kernels->largest_magnitude(model->weights[CRBM_VISIBLE], n_visible, n_hidden));
    crbm_model_repack(model, 0, n_visible);
    return CRBM_DONE;
}

void crbm_model_repack(const crbm_model *model, size_t first, size_t end) {
    const crbm_kernels *kernels = model->kernels;
    const crbm_matrix weights = model->weights[CRBM_VISIBLE];
    const size_t width = model->layers[CRBM_HIDDEN].n_slots;
    for (; first < end; first += CRBM_STRIP) {
        if (model->weights[CRBM_HIDDEN].data)
            kernels->pack_transposed(model->weights[CRBM_HIDDEN], weights, first, width);
        if (model->fixed[CRBM_VISIBLE].data)
            kernels->pack_fixed(model->fixed[CRBM_VISIBLE], weights, model->unit, first, width);
        if (model->fixed[CRBM_HIDDEN].data)
            kernels->pack_fixed_transposed(model->fixed[CRBM_HIDDEN], weights, model->unit, first, width);
    }
}

void crbm_model_fit_unit(crbm_model *model, float largest) {
    if (unit_for(largest) == model->unit) return;
    model->unit = unit_for(largest);
    if (model->fixed[CRBM_HIDDEN].data) crbm_model_repack(model, 0, model->layers[CRBM_VISIBLE].n_slots);
}
