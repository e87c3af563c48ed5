/* The states of one layer for a block of rows: the values, which of them are not zero, and room to list those. */
#ifndef CRBM_STATES_H
#define CRBM_STATES_H

#include "base.h"

/* Row r is the sum over k < counts[r] of amounts[start + k] at position indices[start + k]. */
typedef struct {
    uint32_t *indices;
    float *amounts; /* NULL stands for all ones */
    uint32_t *counts;
    size_t stride;
    size_t *starts; /* NULL stands for r * stride */
    bool scattered; /* a hint that the rows have few positions in common */
} crbm_lists;

CRBM_INLINE size_t crbm_list_start(const crbm_lists *lists, size_t row) {
    return lists->starts ? lists->starts[row] : row * lists->stride;
}

enum { CRBM_STRIP = 2 * CRBM_LINE }; /* slots that are transposed, and weight rows that are repacked, at a time */

enum {
    CRBM_ROW_REAL = 1,    /* holds something other than 0 and 1 */
    CRBM_ROW_UNFILLED = 2 /* came from sparse data: `values` is right only where a real row is not zero */
};

typedef struct {
    size_t width, n_words;
    crbm_matrix values;
    uint64_t *bits;   /* (rows, n_words): set where the value is not zero */
    uint8_t *forms;   /* (rows) of CRBM_ROW_* */
    crbm_lists lists; /* `counts` always matches `bits`; the rest is the product's scratch */
} crbm_states;

typedef struct {
    uint32_t n_on, n_listed;
    bool from_zero;
} crbm_flips;

/* What lets a fixed-point product pay only for the units that flipped since the last one. */
typedef struct {
    bool valid;
    bool fleeting;     /* the weights change before the next product, so the sums are not worth storing */
    uint64_t *bits;    /* (rows, the source's n_words): the states that were summed */
    uint32_t *sums;    /* (rows, stride): their integer sums */
    crbm_flips *flips; /* (rows) */
    size_t stride;
} crbm_sums;

crbm_states crbm_take_states(crbm_arena *, size_t n_rows, size_t width);
/* Room for the bits and lists of the transpose of up to n_rows states. The values are shared, and stay as they lie. */
crbm_states crbm_take_transpose(crbm_arena *, const crbm_states *, size_t n_rows);
crbm_sums crbm_take_sums(crbm_arena *, size_t n_rows, size_t source_width, size_t target_width);

/* A view that starts at `row`. */
crbm_states crbm_states_from(const crbm_states *, size_t row);

/* Makes `values` right everywhere. */
void crbm_fill(const crbm_states *, size_t n_rows);

bool crbm_any_real(const crbm_states *, size_t n_rows);
size_t crbm_count_active(const crbm_states *, size_t n_rows);

CRBM_INLINE uint64_t *crbm_bits(const crbm_states *states, size_t row) { return states->bits + row * states->n_words; }

/* Runs the next statement for each `slot` of the row that is not zero, in order. */
#define CRBM_EACH_ACTIVE(slot, states, row) \
    for (size_t word_ = 0, slot; word_ < (states)->n_words; word_++) \
        for (uint64_t bits_ = crbm_bits(states, row)[word_]; \
             bits_ && (slot = 64 * word_ + crbm_lowest_bit(bits_), true); bits_ &= bits_ - 1)

/* The value at a slot whose bit is set. */
CRBM_INLINE float crbm_active_value(const crbm_states *states, size_t row, size_t slot) {
    return states->forms[row] & CRBM_ROW_REAL ? crbm_row(states->values, row)[slot] : 1;
}

#endif
