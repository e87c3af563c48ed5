/* What is behind the opaque model of include/crbm.h: api_model.c builds it, and api.c runs it. */
#ifndef CRBM_API_H
#define CRBM_API_H

#include "include/crbm.h"
#include "model.h"

typedef struct {
    crbm_column column;       /* with n_labels set exactly if it has `labels` or is categorical */
    size_t place, first_unit; /* in the caller's rows, and in the spec's arrays */
} crbm_field;

struct crbm_rbm {
    crbm_model *model;  /* in which spins are 0/1 units */
    crbm_field *fields; /* (n_columns), in the core's order */
    bool as_given;      /* every cell is already what and where the core reads */
    bool hidden_spins;
    double energy_shift; /* the spec's energy less the core's */
};

#endif
