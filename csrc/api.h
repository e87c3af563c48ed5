/* What is behind the opaque model of include/crbm.h: api_model.c builds it, and api.c runs it. */
#ifndef CRBM_API_H
#define CRBM_API_H

#include "include/crbm.h"
#include "model.h"

struct crbm_rbm {
    crbm_model *model; /* in which spins are 0/1 units */
    /* (n_columns), each with n_labels set exactly if it has `labels` or is categorical */
    crbm_column *columns;
    bool as_given; /* every cell is already what the core reads */
    bool hidden_spins;
    double energy_shift; /* the spec's energy less the core's */
};

#endif
