#include "naive.h"

#define PI 3.14159265358979323846
#define EACH_BLOCK(layer) \
    for (const crbm_block *block = (layer)->blocks; block < (layer)->blocks + (layer)->n_blocks; block++)

static double param(const crbm_block *block, size_t which, size_t column) {
    return crbm_row(block->params, which)[column];
}

static size_t count_values(const crbm_block *block) { return block->type == CRBM_BINARY ? 2 : block->n_labels; }

double *naive_slots(const crbm_model *model, crbm_side side, const float *row) {
    double *slots = NEW(double, model->layers[side].n_slots);
    EACH_BLOCK(&model->layers[side]) {
        for (size_t i = 0; i < block->n_columns; i++) {
            const float cell = row[block->first_column + i];
            if (block->type == CRBM_CATEGORICAL) slots[block->first_slot + (size_t)cell * block->n_columns + i] = 1;
            else slots[block->first_slot + i] = cell;
        }
    }
    return slots;
}

double *naive_inputs(const crbm_model *model, crbm_side side, const float *row) {
    const crbm_layer *other = &model->layers[crbm_other(side)];
    const crbm_matrix weights = model->weights[CRBM_VISIBLE];
    const double *slots = naive_slots(model, side, row);
    double *inputs = NEW(double, other->n_slots);
    for (size_t j = 0; j < other->n_slots; j++) inputs[j] = other->bias[j];
    for (size_t i = 0; i < model->layers[side].n_slots; i++)
        for (size_t j = 0; slots[i] != 0 && j < other->n_slots; j++)
            inputs[j] += slots[i] * (side == CRBM_VISIBLE ? crbm_row(weights, i)[j] : crbm_row(weights, j)[i]);
    return inputs;
}

/* The integral of exp(slope x - gamma x^2 / 2) over x > 0. */
static double half_mass(double slope, double gamma) {
    return sqrt(PI / (2 * gamma)) * exp(slope * slope / (2 * gamma)) * erfc(-slope / sqrt(2 * gamma));
}

/* Replaces one column's inputs by its means, and returns its log-normaliser. */
static double respond(double *x, const crbm_block *block, size_t column) {
    const double input = *x;
    if (block->type == CRBM_BINARY) {
        *x = 1 / (1 + exp(-input));
        return log1p(exp(input));
    }
    if (block->type == CRBM_GAUSSIAN) {
        *x = input / param(block, 0, column);
        return (*x * input + log(2 * PI / param(block, 0, column))) / 2;
    }
    double total = 0;
    if (block->type == CRBM_CATEGORICAL) {
        for (size_t a = 0; a < block->n_labels; a++) total += exp(x[a * block->n_columns]);
        for (size_t a = 0; a < block->n_labels; a++) x[a * block->n_columns] = exp(x[a * block->n_columns]) / total;
        return log(total);
    }
    double moment = 0;
    for (size_t s = 0; s < 2; s++) {
        const double sign = s ? -1 : 1, gamma = param(block, s, column);
        const double slope = sign * (input - param(block, 2 + s, column));
        total += half_mass(slope, gamma);
        moment += sign * (1 + slope * half_mass(slope, gamma)) / gamma;
    }
    *x = moment / total;
    return log(total);
}

static double respond_all(double *inputs, const crbm_layer *layer) {
    double total = 0;
    EACH_BLOCK(layer) {
        for (size_t i = 0; i < block->n_columns; i++) total += respond(inputs + block->first_slot + i, block, i);
    }
    return total;
}

double *naive_means(const crbm_model *model, crbm_side side, const float *row) {
    double *means = naive_inputs(model, side, row);
    respond_all(means, &model->layers[crbm_other(side)]);
    return means;
}

double naive_log_weight(const crbm_model *model, crbm_side side, const float *row) {
    const crbm_layer *layer = &model->layers[side];
    const double *slots = naive_slots(model, side, row);
    double total = respond_all(naive_inputs(model, side, row), &model->layers[crbm_other(side)]);
    for (size_t i = 0; i < layer->n_slots; i++) total += layer->bias[i] * slots[i];
    EACH_BLOCK(layer) {
        for (size_t i = 0; block->type == CRBM_GAUSSIAN && i < block->n_columns; i++)
            total -= param(block, 0, i) * pow(slots[block->first_slot + i], 2) / 2;
    }
    return total;
}

size_t naive_count_states(const crbm_model *model, crbm_side side) {
    size_t count = 1;
    EACH_BLOCK(&model->layers[side]) {
        for (size_t i = 0; i < block->n_columns; i++) count *= count_values(block);
    }
    return count;
}

float *naive_state(const crbm_model *model, crbm_side side, size_t number) {
    float *row = NEW(float, model->layers[side].n_columns);
    EACH_BLOCK(&model->layers[side]) {
        for (size_t i = 0; i < block->n_columns; i++, number /= count_values(block))
            row[block->first_column + i] = (float)(number % count_values(block));
    }
    return row;
}

double naive_log_partition(const crbm_model *model, crbm_side side) {
    double total = 0;
    for (size_t number = 0; number < naive_count_states(model, side); number++)
        total += exp(naive_log_weight(model, side, naive_state(model, side, number)));
    return log(total);
}

void naive_gemm(crbm_matrix c, crbm_matrix a, bool transpose_a, crbm_matrix b, bool transpose_b, size_t m, size_t n,
                size_t k, float beta) {
    for (size_t i = 0; i < m; i++) {
        for (size_t j = 0; j < n; j++) {
            double total = beta == 0 ? 0 : beta * crbm_row(c, i)[j];
            for (size_t p = 0; p < k; p++)
                total += (double)(transpose_a ? crbm_row(a, p)[i] : crbm_row(a, i)[p]) *
                         (transpose_b ? crbm_row(b, j)[p] : crbm_row(b, p)[j]);
            crbm_row(c, i)[j] = (float)total;
        }
    }
}
