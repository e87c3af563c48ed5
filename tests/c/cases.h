/* Random models and rows, and the sizes worth trying. */
#ifndef CASES_H
#define CASES_H

#include "naive.h"
#include "train.h"

/* MIXED has binary, categorical and Gaussian blocks, and DISCRETE the first two. */
typedef enum { BINARY, CATEGORICAL, GAUSSIAN, DISCRETE, MIXED } visible_units;

typedef struct {
    visible_units visible;
    crbm_unit_type hidden;
    uint32_t n_columns, n_hidden; /* n_columns is for each block */
    size_t n_rows;
    crbm_blas blas;
} shape;

/* Calls `run` for every pair of unit types and every way to multiply, on shapes where each size in turn is just
   below, at and just above the edge of a vector, a word of bits, a panel or a block. */
void for_each_shape(void (*run)(const crbm_kernels *, shape), const crbm_kernels *);

/* In [low, high), from a generator that random_model seeds. */
float random_between(double low, double high);
/* With all its packs. The same shape gives the same model. */
crbm_model *random_model(const crbm_kernels *, shape);
/* (n_rows, the side's columns), in which a share `density` of the binary cells are 1. */
float *random_rows(const crbm_model *, crbm_side, size_t n_rows, double density);

crbm_rows dense_rows(const float *values, size_t n_rows, size_t width);
crbm_job job_for(const crbm_model *, crbm_blas);

/* Uncentred and without penalties, with chains that start at zero. */
crbm_training training_for(const crbm_model *, crbm_method, size_t n_chains);
/* Each update takes all of the rows. */
crbm_batches full_batches(crbm_rows, size_t n_updates, float rate);

#endif
