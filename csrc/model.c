#include "model.h"

#include <math.h>
#include <stdlib.h>

enum { PACK_PANELS = CRBM_PACK_ALL + 1 };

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
                           crbm_block_shape hidden) {
    crbm_arena arena = {0};
    for (void *memory = NULL;;) {
        crbm_model model = {.kernels = kernels, .n_panels = 1, .memory = memory},
                   *home = crbm_take(&arena, 1, sizeof model);
        lay_out_layer(&model.layers[CRBM_VISIBLE], &arena, kernels, visible, n_visible);
        lay_out_layer(&model.layers[CRBM_HIDDEN], &arena, kernels, &hidden, 1);
        model.visible_means = crbm_take(&arena, model.layers[CRBM_VISIBLE].n_slots, sizeof(float));
        model.weights[CRBM_VISIBLE] = take_weights(&arena, &model, CRBM_VISIBLE);
        model.panel_width = model.layers[CRBM_HIDDEN].n_slots;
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

/* Sweeps of a large discrete model seldom read the transposed floats. Only enumeration cannot do without them. */
unsigned crbm_packs_beside_gemm(const crbm_model *model) {
    const size_t n_hidden = model->layers[CRBM_HIDDEN].n_slots;
    const bool large = n_hidden > 64 && n_hidden * model->layers[CRBM_VISIBLE].n_slots > 1 << 22;
    return CRBM_PACK_ALL & ~(large && crbm_model_suits_fixed(model) ? CRBM_PACK_TRANSPOSED : 0);
}

static void lay_out_packs(crbm_model *model, crbm_arena *arena, unsigned packs) {
    if (packs & PACK_PANELS)
        model->weights[CRBM_VISIBLE] =
            crbm_take_matrix(arena, model->n_panels * padded_slots(model, CRBM_VISIBLE), model->panel_width);
    model->weights[CRBM_HIDDEN] =
        packs & CRBM_PACK_TRANSPOSED ? take_weights(arena, model, CRBM_HIDDEN) : (crbm_matrix){0};
    for (crbm_side side = CRBM_VISIBLE; side <= CRBM_HIDDEN; side++) {
        crbm_fixed *fixed = &model->fixed[side];
        const size_t lanes = model->kernels->lanes, n_vectors = padded_slots(model, crbm_other(side)) / 2 / lanes;
        const size_t n_panels = crbm_divide_up(n_vectors, model->kernels->most_fixed_vectors);
        *fixed = (crbm_fixed){NULL, padded_slots(model, side), crbm_divide_up(n_vectors, n_panels) * lanes};
        if (crbm_model_suits_fixed(model) && (packs >> side & 1))
            fixed->data = crbm_take(arena, n_panels * fixed->n_rows * fixed->stride, sizeof *fixed->data);
    }
}

/* A function of the weights alone, so that a resumed fit rounds as an unbroken one would. It moves in steps of
   an eighth of an octave, so that few updates change it. */
static float unit_for(float largest) {
    int exponent;
    float mantissa = frexpf(fmaxf(largest, 0x1p-8f), &exponent);
    return ldexpf(ceilf(mantissa * 16) / 16, exponent) / INT16_MAX;
}

static void repack_all(const crbm_model *model) {
    for (size_t number = 0; number < model->n_panels; number++) {
        const crbm_panel panel = crbm_model_panel(model, number);
        crbm_model_repack(model, &panel, 0, model->layers[CRBM_VISIBLE].n_slots);
    }
}

static bool allocate_packs(crbm_model *model, unsigned packs) {
    const size_t n_visible = model->layers[CRBM_VISIBLE].n_slots, n_hidden = model->layers[CRBM_HIDDEN].n_slots;
    crbm_arena arena = {0};
    model->unit = unit_for(model->kernels->largest_magnitude(model->weights[CRBM_VISIBLE], n_visible, n_hidden));
    lay_out_packs(model, &arena, packs);
    if (!(model->pack_memory = crbm_arena_allocate_hot(&arena))) return false;
    lay_out_packs(model, &arena, packs);
    return true;
}

crbm_outcome crbm_model_pack(crbm_model *model, unsigned packs) {
    free(model->pack_memory);
    if (!allocate_packs(model, packs)) return CRBM_OUT_OF_MEMORY;
    repack_all(model);
    return CRBM_DONE;
}

static void copy_panels(const crbm_model *split, const crbm_model *whole, bool back) {
    for (size_t number = 0; number < split->n_panels; number++) {
        const crbm_panel panel = crbm_model_panel(split, number);
        const crbm_matrix home = crbm_from(whole->weights[CRBM_VISIBLE], 0, panel.first);
        split->kernels->copy(back ? home : panel.weights, back ? panel.weights : home,
                             split->layers[CRBM_VISIBLE].n_slots, panel.width);
    }
}

crbm_outcome crbm_model_split(crbm_model *split, const crbm_model *whole, size_t panel_width, unsigned packs) {
    *split = *whole;
    split->panel_width = crbm_min(panel_width, whole->panel_width);
    split->n_panels = crbm_divide_up(whole->panel_width, panel_width);
    if (!allocate_packs(split, packs | PACK_PANELS)) return CRBM_OUT_OF_MEMORY;
    copy_panels(split, whole, false);
    repack_all(split);
    return CRBM_DONE;
}

void crbm_model_join(crbm_model *whole, crbm_model *split) {
    copy_panels(split, whole, true);
    free(split->pack_memory);
}

void crbm_model_repack(const crbm_model *model, const crbm_panel *panel, size_t first, size_t end) {
    const crbm_kernels *kernels = model->kernels;
    const crbm_fixed *fixed = model->fixed;
    end = crbm_round_up(end, CRBM_STRIP);
    if (model->weights[CRBM_HIDDEN].data) kernels->pack_transposed(model->weights[CRBM_HIDDEN], *panel, first, end);
    if (fixed[CRBM_VISIBLE].data) kernels->pack_fixed(fixed[CRBM_VISIBLE], *panel, model->unit, first, end);
    if (fixed[CRBM_HIDDEN].data) kernels->pack_fixed_transposed(fixed[CRBM_HIDDEN], *panel, model->unit, first, end);
}

void crbm_model_fit_unit(crbm_model *model, float largest) {
    if (unit_for(largest) == model->unit) return;
    model->unit = unit_for(largest);
    if (model->fixed[CRBM_HIDDEN].data) repack_all(model);
}
