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
    if (s.width <= LANES) { /* the general loop would cost several times the work */
        EACH_ROW (n_rows) {
            uint32_t real = 0;
            s.lists.counts[row] = crbm_count_bits(s.bits[row] = survey_word(crbm_row(s.values, row), s.width, &real));
            s.forms[row] = real ? CRBM_ROW_REAL : 0;
        }
        return;
    }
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

/* Writes first + the position of each set bit, `at_once` at a time, so that the loop's end is seldom mispredicted.
   Returns how many. May overwrite `at_once` more. */
CRBM_INLINE size_t list_bits(uint32_t *out, uint64_t word, uint32_t first, unsigned at_once) {
    const size_t count = crbm_count_bits(word);
    do {
        CRBM_UNROLLED (k, at_once) *out++ = first + crbm_lowest_bit(word | (uint64_t)1 << 63), word &= word - 1;
    } while (word);
    return count;
}

#ifndef HAS_LIST_MANY_BITS
#define list_many_bits(out, word, first) list_bits(out, word, first, 8)
#endif

/* Lists the bits that are set in `words` and not in `except`, of which there are `about` that many. */
CRBM_INLINE size_t list_words(uint32_t *out, const uint64_t *words, const uint64_t *except, size_t n_words,
                              size_t about) {
    size_t count = 0;
#define EACH_WORD(statement) \
    for (size_t w = 0; w < n_words; w++) { \
        const uint64_t word = except ? words[w] & ~except[w] : words[w]; \
        statement; \
    }
    if (4 * about < n_words) EACH_WORD(if (word) count += list_bits(out + count, word, (uint32_t)(64 * w), 1))
    else if (about < 2 * n_words) EACH_WORD(count += list_bits(out + count, word, (uint32_t)(64 * w), 4))
    else if (about < 5 * n_words) EACH_WORD(count += list_bits(out + count, word, (uint32_t)(64 * w), 8))
    else EACH_WORD(count += list_many_bits(out + count, word, (uint32_t)(64 * w)))
#undef EACH_WORD
    return count;
}

static void list_rows(const crbm_states *states, size_t n_rows, bool with_amounts) {
    const crbm_states s = *states;
    EACH_ROW (n_rows) {
        uint32_t *indices = s.lists.indices + crbm_list_start(&s.lists, row);
        float *amounts = s.lists.amounts + crbm_list_start(&s.lists, row);
        const size_t count = list_words(indices, crbm_bits(&s, row), NULL, s.n_words, s.lists.counts[row]);
        if (s.forms[row] & CRBM_ROW_REAL)
            for (size_t k = 0; k < count; k++) amounts[k] = crbm_row(s.values, row)[indices[k]];
        else if (with_amounts)
            for (size_t k = 0; k < count; k += LANES) vf_store(amounts + k, vf_set(1));
    }
}

/* A row's list has the units that came on, then those that went off. A row in which more units flipped than are on
   starts again from zero, which gives the same integers. */
static void list_flips(const crbm_states *states, const crbm_sums *sums, size_t n_rows) {
    const crbm_states s = *states;
    EACH_ROW (n_rows) {
        const uint64_t *now = crbm_bits(&s, row);
        uint64_t *before = sums->bits + row * s.n_words;
        uint32_t *list = s.lists.indices + row * s.lists.stride, n_flips = 0;
        crbm_flips *flips = &sums->flips[row];
        for (size_t w = 0; sums->valid && w < s.n_words; w++) n_flips += crbm_count_bits(now[w] ^ before[w]);
        if (!sums->valid || n_flips > s.lists.counts[row]) {
            list_words(list, now, NULL, s.n_words, s.lists.counts[row]);
            *flips = (crbm_flips){.n_on = s.lists.counts[row], .n_listed = s.lists.counts[row], .from_zero = true};
        } else {
            const size_t n_on = list_words(list, now, before, s.n_words, n_flips / 2);
            list_words(list + n_on, before, now, s.n_words, n_flips / 2);
            *flips = (crbm_flips){.n_on = (uint32_t)n_on, .n_listed = n_flips};
        }
        for (size_t w = 0; w < s.n_words; w++) before[w] = now[w];
    }
}

static void transpose_bits(const crbm_states *transpose, const crbm_states *states, size_t first_slot) {
    const size_t n_rows = transpose->width, n_words = transpose->n_words;
    uint64_t *bits = memset(crbm_bits(transpose, first_slot), 0, CRBM_STRIP * n_words * sizeof *bits);
    uint32_t *counts = memset(transpose->lists.counts + first_slot, 0, CRBM_STRIP * sizeof *counts);
    for (size_t first = 0; first < n_rows; first += 64) {
        const size_t n = crbm_min(64, n_rows - first);
        uint32_t strips[64] = {0}, used = 0;
        EACH_ROW (n)
            used |= strips[row] = (uint32_t)(crbm_bits(states, first + row)[first_slot / 64] >> first_slot % 64);
        for (; used; used &= used - 1) {
            const uint32_t slot = crbm_lowest_bit(used);
            uint64_t column = 0;
            CRBM_UNROLL for (size_t row = 0; row < 64; row += LANES) {
                vf bit = vf_from_int(vi_and(vi_load(strips + row), vi_set(1u << slot)));
                column |= (uint64_t)vm_bits(vf_differs(bit, vf_set(0))) << row;
            }
            counts[slot] += crbm_count_bits(bits[slot * n_words + first / 64] = column);
        }
    }
}
