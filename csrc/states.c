#include "states.h"

#include <string.h>

static crbm_states take_all_but_values(crbm_arena *arena, size_t n_rows, size_t width) {
    crbm_states states = {.width = width, .n_words = crbm_divide_up(width, 64)};
    states.bits = crbm_take(arena, n_rows * states.n_words, sizeof *states.bits);
    states.forms = crbm_take(arena, n_rows, sizeof *states.forms);
    states.lists.stride = crbm_stride(width + CRBM_LINE); /* listing writes whole vectors */
    states.lists.indices = crbm_take(arena, n_rows * states.lists.stride, sizeof *states.lists.indices);
    states.lists.amounts = crbm_take(arena, n_rows * states.lists.stride, sizeof *states.lists.amounts);
    states.lists.counts = crbm_take(arena, n_rows, sizeof *states.lists.counts);
    return states;
}

crbm_states crbm_take_states(crbm_arena *arena, size_t n_rows, size_t width) {
    crbm_states states = take_all_but_values(arena, n_rows, width);
    states.values = crbm_take_matrix(arena, n_rows, width);
    return states;
}

crbm_states crbm_take_transpose(crbm_arena *arena, const crbm_states *source, size_t n_rows) {
    const size_t n_slots = crbm_round_up(source->width, CRBM_STRIP);
    crbm_states states = take_all_but_values(arena, n_slots, n_rows);
    states.values = source->values;
    states.lists.starts = crbm_take(arena, n_slots, sizeof *states.lists.starts); /* the lists are many and short */
    return states;
}

crbm_sums crbm_take_sums(crbm_arena *arena, size_t n_rows, size_t source_width, size_t target_width) {
    crbm_sums sums = {.stride = crbm_stride(crbm_round_up(target_width, 2 * CRBM_LINE))};
    sums.bits = crbm_take(arena, n_rows * crbm_divide_up(source_width, 64), sizeof *sums.bits);
    sums.sums = crbm_take(arena, n_rows * sums.stride, sizeof *sums.sums);
    sums.flips = crbm_take(arena, n_rows, sizeof *sums.flips);
    return sums;
}

crbm_states crbm_states_from(const crbm_states *states, size_t row) {
    crbm_states view = *states;
    view.values = crbm_from(view.values, row, 0);
    view.bits += row * view.n_words;
    view.forms += row;
    view.lists.counts += row;
    if (view.lists.starts) view.lists.starts += row;
    else view.lists.indices += row * view.lists.stride, view.lists.amounts += row * view.lists.stride;
    return view;
}

static uint8_t all_forms(const crbm_states *states, size_t n_rows) {
    uint8_t forms = 0;
    for (size_t row = 0; row < n_rows; row++) forms |= states->forms[row];
    return forms;
}

void crbm_fill(const crbm_states *states, size_t n_rows) {
    if (!(all_forms(states, n_rows) & CRBM_ROW_UNFILLED)) return;
    for (size_t row = 0; row < n_rows; row++) {
        if (!(states->forms[row] & CRBM_ROW_UNFILLED)) continue;
        float *values = crbm_row(states->values, row);
        size_t filled = 0;
        CRBM_EACH_ACTIVE (slot, states, row) {
            memset(values + filled, 0, (slot - filled) * sizeof *values);
            values[slot] = crbm_active_value(states, row, slot);
            filled = slot + 1;
        }
        memset(values + filled, 0, (states->width - filled) * sizeof *values);
        states->forms[row] &= CRBM_ROW_REAL;
    }
}

bool crbm_any_real(const crbm_states *states, size_t n_rows) { return all_forms(states, n_rows) & CRBM_ROW_REAL; }

size_t crbm_count_active(const crbm_states *states, size_t n_rows) {
    size_t total = 0;
    for (size_t row = 0; row < n_rows; row++) total += states->lists.counts[row];
    return total;
}
