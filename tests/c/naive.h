/* The reference: the model's formulas as plain loops in double precision. Rows are columns, with codes for labels,
   and results last as those of NEW do. */
#ifndef NAIVE_H
#define NAIVE_H

#include "harness.h"

/* (the side's slots) */
double *naive_slots(const crbm_model *, crbm_side, const float *row);
/* What a row of `side` sends: (the other side's slots) */
double *naive_inputs(const crbm_model *, crbm_side, const float *row);
double *naive_means(const crbm_model *, crbm_side, const float *row);
/* With the other side summed out. */
double naive_log_weight(const crbm_model *, crbm_side, const float *row);

/* For a discrete side. A state's number has the first column as its lowest digit. */
size_t naive_count_states(const crbm_model *, crbm_side);
float *naive_state(const crbm_model *, crbm_side, size_t number);
double naive_log_partition(const crbm_model *, crbm_side);

crbm_gemm naive_gemm;

#endif
