/* From the parameters that users know to a model of the core. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api.h"

enum { MOST_UNITS = 1 << 30, MOST_LABELS = 1 << 22 };
#define LARGEST 1e7 /* of any parameter: far beyond a trained one, and far from overflow */

static const crbm_unit_type unit_types[] = {[CRBM_KIND_BINARY] = CRBM_BINARY,
                                            [CRBM_KIND_SPIN] = CRBM_BINARY,
                                            [CRBM_KIND_CATEGORICAL] = CRBM_CATEGORICAL,
                                            [CRBM_KIND_GAUSSIAN] = CRBM_GAUSSIAN,
                                            [CRBM_KIND_DRELU] = CRBM_DRELU};

/* With the fields that do not belong to its kind cleared, and a spin spelt as a binary unit's two labels. */
static crbm_column column_of(const crbm_spec *spec, size_t number) {
    static const float spin_labels[] = {-1, 1};
    const crbm_column given = spec->columns ? spec->columns[number] : (crbm_column){.kind = CRBM_KIND_BINARY};
    crbm_column column = {.kind = given.kind, .scale = 1, .variance = 1};
    if (given.kind == CRBM_KIND_GAUSSIAN) {
        column.offset = given.offset, column.scale = given.scale, column.variance = given.variance;
    } else {
        column.labels = given.kind == CRBM_KIND_SPIN ? spin_labels : given.labels;
        column.n_labels = given.kind == CRBM_KIND_CATEGORICAL ? given.n_labels : column.labels ? 2 : 0;
        column.takes_strays = given.takes_strays;
    }
    return column;
}

static uint32_t count_units(crbm_column column) { return column.kind == CRBM_KIND_CATEGORICAL ? column.n_labels : 1; }

static bool within(double x, double least) { return x >= least && x <= LARGEST; }

static bool all_within(const float *values, size_t count, double least) {
    bool fine = values != NULL;
    for (size_t i = 0; fine && i < count; i++) fine = within(values[i], least);
    return fine;
}

static bool is_valid_column(crbm_column column, crbm_kind hidden) {
    if (column.kind == CRBM_KIND_GAUSSIAN) /* opposite real hidden units, Z need not be finite */
        return unit_types[hidden] == CRBM_BINARY && isfinite(column.offset) && isnormal(column.scale) &&
               within(column.variance, 1 / LARGEST);
    if ((unsigned)column.kind > CRBM_KIND_CATEGORICAL || !count_units(column) || column.n_labels > MOST_LABELS)
        return false;
    for (size_t i = 0; column.labels && i < column.n_labels; i++)
        if (!isfinite(column.labels[i])) return false;
    return true;
}

static bool has_valid_hidden_units(const crbm_spec *spec) {
    const float *params = spec->hidden_params;
    const size_t n = spec->n_hidden;
    switch (spec->hidden) {
    case CRBM_KIND_BINARY:
    case CRBM_KIND_SPIN: return true;
    case CRBM_KIND_GAUSSIAN: return all_within(params, n, 1 / LARGEST);
    case CRBM_KIND_DRELU: return all_within(params, 2 * n, 1 / LARGEST) && all_within(params + 2 * n, 2 * n, -LARGEST);
    default: return false;
    }
}

static bool is_valid(const crbm_spec *spec) {
    if (!spec || !spec->n_columns || !spec->n_hidden || crbm_max(spec->n_columns, spec->n_hidden) > MOST_UNITS ||
        !has_valid_hidden_units(spec))
        return false;
    size_t n_units = 0;
    for (size_t c = 0; c < spec->n_columns; c++) {
        const crbm_column column = column_of(spec, c);
        if (!is_valid_column(column, spec->hidden) || (n_units += count_units(column)) > MOST_UNITS) return false;
    }
    return n_units <= SIZE_MAX / sizeof(float) / spec->n_hidden &&
           all_within(spec->components, spec->n_hidden * n_units, -LARGEST) &&
           all_within(spec->intercept_visible, n_units, -LARGEST) &&
           all_within(spec->intercept_hidden, spec->n_hidden, -LARGEST) &&
           (!spec->gap_starts || all_within(spec->gap_starts, n_units, -LARGEST));
}

static const crbm_kernels *find_kernels(const char *name) {
    for (size_t rank = 0;; rank++) {
        const crbm_kernels *kernels = crbm_kernel_set(rank);
        if (!kernels || !name || !strcmp(kernels->name, name)) return kernels;
    }
}

/* Like columns go together in the Python package's order, because gaps are settled and numbers drawn by position. */
static int compare_fields(const void *first, const void *second) {
    const crbm_field *a = first, *b = second;
    const crbm_unit_type a_type = unit_types[a->column.kind], b_type = unit_types[b->column.kind];
    if (a_type != b_type) return a_type < b_type ? -1 : 1;
    if (count_units(a->column) != count_units(b->column))
        return count_units(a->column) < count_units(b->column) ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

/* One allocation for the model's own struct, its fields and their labels. */
static crbm_rbm *copy_columns(const crbm_spec *spec) {
    size_t n_labels = 0;
    for (size_t c = 0; c < spec->n_columns; c++)
        n_labels += column_of(spec, c).labels ? column_of(spec, c).n_labels : 0;
    crbm_rbm *rbm = malloc(sizeof *rbm + spec->n_columns * sizeof(crbm_field) + n_labels * sizeof(float));
    if (!rbm) return NULL;
    *rbm =
        (crbm_rbm){.fields = (crbm_field *)(rbm + 1), .as_given = true, .hidden_spins = spec->hidden == CRBM_KIND_SPIN};
    float *labels = (float *)(rbm->fields + spec->n_columns);
    for (size_t c = 0, unit = 0; c < spec->n_columns; c++) {
        crbm_column column = column_of(spec, c);
        if (column.labels) {
            column.labels = memcpy(labels, column.labels, column.n_labels * sizeof *labels);
            labels += column.n_labels;
        }
        rbm->fields[c] = (crbm_field){column, c, unit};
        unit += count_units(column);
    }
    qsort(rbm->fields, spec->n_columns, sizeof *rbm->fields, compare_fields);
    for (size_t c = 0; c < spec->n_columns; c++) {
        const crbm_column *column = &rbm->fields[c].column;
        rbm->as_given &= rbm->fields[c].place == c && !column->labels && column->offset == 0 && column->scale == 1;
    }
    return rbm;
}

/* Each run of like columns is a block. */
static crbm_model *new_model(const crbm_spec *spec, const crbm_field *fields, const crbm_kernels *kernels) {
    crbm_block_shape *blocks = malloc(spec->n_columns * sizeof *blocks);
    if (!blocks) return NULL;
    size_t n_blocks = 0;
    for (size_t c = 0; c < spec->n_columns; c++) {
        const crbm_block_shape own = {unit_types[fields[c].column.kind], 1, count_units(fields[c].column)};
        if (n_blocks && blocks[n_blocks - 1].type == own.type && blocks[n_blocks - 1].n_labels == own.n_labels)
            blocks[n_blocks - 1].n_columns++;
        else blocks[n_blocks++] = own;
    }
    const crbm_block_shape hidden = {unit_types[spec->hidden], (uint32_t)spec->n_hidden, 1};
    crbm_model *model = crbm_model_new(kernels, blocks, n_blocks, hidden);
    free(blocks);
    return model;
}

static void copy_visible_unit(crbm_model *model, size_t slot, const crbm_spec *spec, size_t unit) {
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE];
    float *weights = crbm_row(model->weights[CRBM_VISIBLE], slot);
    for (size_t j = 0; j < spec->n_hidden; j++) weights[j] = spec->components[j * visible->n_slots + unit];
    visible->bias[slot] = spec->intercept_visible[unit];
    if (spec->gap_starts) model->visible_means[slot] = spec->gap_starts[unit];
}

static void copy_parameters(const crbm_rbm *rbm, const crbm_spec *spec) {
    const crbm_layer *visible = &rbm->model->layers[CRBM_VISIBLE], *hidden = &rbm->model->layers[CRBM_HIDDEN];
    for (const crbm_block *block = visible->blocks; block < visible->blocks + visible->n_blocks; block++) {
        for (size_t i = 0; i < block->n_columns; i++) {
            const crbm_field *field = &rbm->fields[block->first_column + i];
            for (size_t label = 0; label < block->n_labels; label++)
                copy_visible_unit(rbm->model, block->first_slot + label * block->n_columns + i, spec,
                                  field->first_unit + label);
            /* A Gaussian's first parameter is its precision. */
            if (block->type == CRBM_GAUSSIAN) block->params.data[i] = (float)(1 / field->column.variance);
        }
    }
    for (size_t j = 0; j < spec->n_hidden; j++) {
        hidden->bias[j] = spec->intercept_hidden[j];
        if (spec->hidden == CRBM_KIND_GAUSSIAN) hidden->params.data[j] = 1 / spec->hidden_params[j];
        for (size_t p = 0; spec->hidden == CRBM_KIND_DRELU && p < CRBM_MAX_PARAMS; p++)
            crbm_row(hidden->params, p)[j] = spec->hidden_params[p * spec->n_hidden + j];
    }
}

static float *weight(const crbm_model *model, crbm_side side, size_t slot, size_t other) {
    const crbm_matrix weights = model->weights[CRBM_VISIBLE];
    return side == CRBM_VISIBLE ? crbm_row(weights, slot) + other : crbm_row(weights, other) + slot;
}

/* Substitutes 2 u - 1 for each spin among one side's units, so that the core sees only u. */
static void respell_spins(crbm_rbm *rbm, crbm_side side) {
    const crbm_layer *own = &rbm->model->layers[side], *other = &rbm->model->layers[crbm_other(side)];
    for (size_t k = 0; k <= other->n_slots; k++) { /* the bias is the weight to one more unit, which is always on */
        double total = 0;
        for (const crbm_block *block = own->blocks; block < own->blocks + own->n_blocks; block++) {
            for (size_t i = 0; i < block->n_columns; i++) {
                if (side == CRBM_VISIBLE && rbm->fields[block->first_column + i].column.kind != CRBM_KIND_SPIN)
                    continue;
                const size_t slot = block->first_slot + i;
                float *w = k < other->n_slots ? weight(rbm->model, side, slot, k) : &own->bias[slot];
                total += *w;
                *w *= 2;
            }
        }
        if (k < other->n_slots) other->bias[k] = (float)(other->bias[k] - total);
        else rbm->energy_shift += total;
    }
}

static bool build(crbm_rbm *rbm, const crbm_spec *spec, const crbm_kernels *kernels) {
    crbm_model *model = rbm->model = new_model(spec, rbm->fields, kernels);
    if (!model) return false;
    copy_parameters(rbm, spec);
    if (!rbm->as_given) respell_spins(rbm, CRBM_VISIBLE);
    if (rbm->hidden_spins) respell_spins(rbm, CRBM_HIDDEN);
    const crbm_layer *visible = &model->layers[CRBM_VISIBLE];
    if (!spec->gap_starts)
        crbm_layer_respond(visible, crbm_repeated(model->visible_means), crbm_repeated(visible->bias), 1, NULL);
    return crbm_model_pack(model, CRBM_PACK_ALL) == CRBM_DONE;
}

crbm_status crbm_create(crbm_rbm **result, const crbm_spec *spec) {
    if (!result) return CRBM_ERROR_ARGUMENT;
    *result = NULL;
    const crbm_kernels *kernels = is_valid(spec) ? find_kernels(spec->kernels) : NULL;
    if (!kernels) return CRBM_ERROR_ARGUMENT;
    crbm_rbm *rbm = copy_columns(spec);
    if (!rbm || !build(rbm, spec, kernels)) {
        crbm_destroy(rbm);
        return CRBM_ERROR_MEMORY;
    }
    *result = rbm;
    return CRBM_OK;
}

void crbm_destroy(crbm_rbm *rbm) {
    if (rbm) crbm_model_free(rbm->model);
    free(rbm);
}

size_t crbm_n_columns(const crbm_rbm *rbm) { return rbm ? rbm->model->layers[CRBM_VISIBLE].n_columns : 0; }
size_t crbm_n_hidden(const crbm_rbm *rbm) { return rbm ? rbm->model->layers[CRBM_HIDDEN].n_columns : 0; }
