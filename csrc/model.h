/* Two layers and the weights between them, with the repacked copies of the weights that sampling reads. */
#ifndef CRBM_MODEL_H
#define CRBM_MODEL_H

#include "layer.h"

typedef struct {
    crbm_unit_type type;
    uint32_t n_columns, n_labels;
} crbm_block_shape;

enum { CRBM_LEAST_FIXED_WEIGHTS = 512 }; /* below which listing flips costs more than a dense product */
enum { CRBM_PACK_FIXED_VISIBLE = 1, CRBM_PACK_FIXED_HIDDEN = 2, CRBM_PACK_TRANSPOSED = 4, CRBM_PACK_ALL = 7 };

/* Arrays of two are indexed by crbm_side, and a side's weights have one row for each of its slots.
   Padding is 0, and stays so. */
typedef struct crbm_model {
    const crbm_kernels *kernels;
    crbm_layer layers[2];
    float *visible_means;   /* (visible slots): of the training data */
    crbm_matrix weights[2]; /* the visible side's are the parameters; the hidden side's, a pack */
    crbm_fixed fixed[2];    /* packs, in multiples of `unit`. A pack that was not asked for has no data */
    float unit;
    size_t n_panels, panel_width; /* of the visible side's weights: one, except in training */
    void *memory, *pack_memory;
} crbm_model;

CRBM_INLINE crbm_panel crbm_model_panel(const crbm_model *model, size_t number) {
    const size_t n_rows = crbm_round_up(model->layers[CRBM_VISIBLE].n_slots, CRBM_STRIP);
    const size_t first = number * model->panel_width, left = model->layers[CRBM_HIDDEN].n_slots - first;
    return (crbm_panel){crbm_from(model->weights[CRBM_VISIBLE], number * n_rows, 0), first,
                        crbm_min(model->panel_width, left)};
}

/* A model with all parameters 0, or NULL. Each layer has between 1 and 2^31 - 64 slots. */
crbm_model *crbm_model_new(const crbm_kernels *, const crbm_block_shape *visible, size_t n_visible,
                           crbm_block_shape hidden);
void crbm_model_free(crbm_model *);

bool crbm_model_suits_fixed(const crbm_model *);
/* The packs that serve every job, given that there is an sgemm. */
unsigned crbm_packs_beside_gemm(const crbm_model *);
/* Replaces the packs with those named, less fixed-point ones that do not suit the model. */
crbm_outcome crbm_model_pack(crbm_model *, unsigned packs);
/* Makes `split` the same model, with these packs, and with its own copy of the weights in panels that each lie
   together. The width is a multiple of CRBM_STRIP. All else is shared. */
crbm_outcome crbm_model_split(crbm_model *split, const crbm_model *whole, size_t panel_width, unsigned packs);
/* Copies the weights back, which leaves the packs of `whole` stale, and frees what `split` holds. */
void crbm_model_join(crbm_model *whole, crbm_model *split);

/* Brings the packs up to date with a panel's strips of rows in [first, end), in the current unit. */
void crbm_model_repack(const crbm_model *, const crbm_panel *, size_t first, size_t end);
/* Chooses the unit for weights of at most this magnitude, and repacks everything if that is a new unit. */
void crbm_model_fit_unit(crbm_model *, float largest);

#endif
