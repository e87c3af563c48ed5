/* Exact sums over every way to fill a row's gaps, for rows that have few. */
#ifndef CRBM_COMPLETIONS_H
#define CRBM_COMPLETIONS_H

#include "cavity.h"

enum { CRBM_MOST_GAPS = 24 };

/* A completion's number has the first gap as its lowest digit. */
typedef struct {
    const crbm_chains *chains;
    size_t row, n_gaps;
    uint32_t count;
    crbm_grid gaps[CRBM_MOST_GAPS];
} crbm_completions;

/* The most completions that means and conditional probabilities are summed over. */
uint32_t crbm_most_completions(const crbm_model *);

/* Lists the gaps that `held` has in this row. Returns false if there are several, with over `most` completions. */
bool crbm_find_completions(crbm_completions *, const crbm_chains *, size_t row, uint32_t most);

/* Sets the gaps to 0, and the row's hidden inputs to match. */
void crbm_clear_gaps(const crbm_completions *);

/* The rest need the gaps cleared, and use the memory of the chains' hidden states and `spare`. */

/* The log of the sum of p* over completions [first, end), less the observed columns' own log-weights. */
double crbm_sum_completions(const crbm_completions *, uint32_t first, uint32_t end);

/* Sets the gaps to the completion that a uniform number in (0, 1] picks. */
void crbm_draw_completion(const crbm_completions *, float uniform);

/* Sets the gaps to their means and the hidden inputs to match, and any `features` to E[h | what was observed]. */
void crbm_average_completions(const crbm_completions *, float *features);

#endif
