/* From values to bits, and from bits to lists of the units that a product has to visit. */

CRBM_INLINE uint64_t survey_word(const float *values, size_t width, uint32_t *real) {
    uint64_t word = 0;
    CRBM_UNROLL for (size_t i = 0; i < 64; i += LANES) {
        if (i >= width) break;
        vf x = vf_get(values + i, width - i);
        uint32_t active = vm_bits(vf_differs(x, vf_set(0)));
        *real |= active & vm_bits(vf_differs(x, vf_set(1)));
        word |= (uint64_t)active << i;
    }
    return word;
}

static void survey(const crbm_states *states, size_t n_rows) {
    const crbm_states s = *states;
    EACH_ROW (n_rows) {
        const float *values = crbm_row(s.values, row);
        uint64_t *bits = crbm_bits(&s, row);
        uint32_t count = 0, real = 0;
        size_t i = 0;
        for (; i + 64 <= s.width; i += 64) count += crbm_count_bits(*bits++ = survey_word(values + i, 64, &real));
        if (i < s.width) count += crbm_count_bits(*bits = survey_word(values + i, s.width - i, &real));
        s.lists.counts[row] = count;
        s.forms[row] = real ? CRBM_ROW_REAL : 0;
    }
}

static void list_rows(const crbm_states *states, size_t n_rows) {
    const crbm_states s = *states;
    EACH_ROW (n_rows) {
        uint32_t *indices = s.lists.indices + row * s.lists.stride;
        float *amounts = s.lists.amounts + row * s.lists.stride;
        size_t count = 0;
        CRBM_EACH_ACTIVE (slot, &s, row) indices[count++] = (uint32_t)slot;
        if (s.forms[row] & CRBM_ROW_REAL)
            for (size_t k = 0; k < count; k++) amounts[k] = crbm_row(s.values, row)[indices[k]];
        else
            for (size_t k = 0; k < count; k += LANES) vf_store(amounts + k, vf_set(1));
    }
}

/* Units that came on go at the front of a row's list, and those that went off at the back. A row in which more
   units flipped than are on starts again from zero, which gives the same integers. */
static void list_flips(const crbm_states *states, const crbm_sums *sums, size_t n_rows) {
    const crbm_states s = *states;
    EACH_ROW (n_rows) {
        const uint64_t *now = crbm_bits(&s, row);
        uint64_t *before = sums->bits + row * s.n_words;
        uint32_t n_flips = 0;
        for (size_t word = 0; sums->valid && word < s.n_words; word++)
            n_flips += crbm_count_bits(now[word] ^ before[word]);
        if (!sums->valid || n_flips > s.lists.counts[row]) {
            memset(before, 0, s.n_words * sizeof *before);
            memset(sums->sums + row * sums->stride, 0, sums->stride * sizeof *sums->sums);
        }
        uint32_t *front = s.lists.indices + row * s.lists.stride, *back = front + s.lists.stride - 1;
        size_t n_on = 0, n_listed = 0;
        for (uint32_t word = 0; word < s.n_words; word++) {
            const uint64_t on = now[word];
            for (uint64_t flips = on ^ before[word]; flips; flips &= flips - 1) {
                uint32_t bit = crbm_lowest_bit(flips);
                front[n_on] = *(back - (n_listed++ - n_on)) = 64 * word + bit;
                n_on += on >> bit & 1;
            }
            before[word] = on;
        }
        sums->flips[2 * row] = (uint32_t)n_on;
        sums->flips[2 * row + 1] = (uint32_t)(n_listed - n_on);
    }
}

static void list_columns(const crbm_lists *lists, const crbm_states *states, size_t n_rows, size_t first_slot) {
    const crbm_lists out = *lists;
    uint32_t counts[CRBM_STRIP] = {0};
    EACH_ROW (n_rows) {
        for (uint32_t bits = (uint32_t)(crbm_bits(states, row)[first_slot / 64] >> first_slot % 64); bits;
             bits &= bits - 1) {
            size_t slot = crbm_lowest_bit(bits), at = slot * out.stride + counts[slot]++;
            out.indices[at] = (uint32_t)row;
            out.amounts[at] = crbm_active_value(states, row, first_slot + slot);
        }
    }
    memcpy(out.counts, counts, sizeof counts);
}
