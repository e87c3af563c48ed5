/* Built by embedding.py with an exported model, so that the loop over rows is in C. */
#include "model.h"

int embed_each(float *out, const float *rows, size_t n_rows) {
    int status = 0;
    for (size_t row = 0; row < n_rows; row++) status |= model_features(out, rows + row * MODEL_N_COLUMNS);
    return status;
}
