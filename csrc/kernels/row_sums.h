/* A product with a sparse state is a sum of weight rows. Columns go in panels whose sums stay in registers, and
   all rows pass over one panel before the next, so the weights that rows share stay in cache. */

/* Inlines CALL with a literal count, so that its loops over vectors unroll into registers. */
#define WITH_LITERAL(n_vectors, CALL) \
    switch (n_vectors) { \
    case 1: CALL(1); break; \
    case 2: CALL(2); break; \
    case 3: CALL(3); break; \
    case 4: CALL(4); break; \
    case 5: CALL(5); break; \
    case 6: CALL(6); break; \
    case 7: CALL(7); break; \
    default: CALL(8); \
    }

enum { MAX_PANEL = 8 }; /* vectors */

/* The size of the next panel when `left` vectors are split evenly into panels of at most `most`. */
CRBM_INLINE size_t next_panel(size_t left, size_t most) { return crbm_divide_up(left, crbm_divide_up(left, most)); }

CRBM_INLINE void sum_panel(crbm_matrix out, crbm_matrix weights, const float *bias, crbm_lists lists, size_t n_rows,
                           unsigned n_vectors) {
    EACH_ROW (n_rows) {
        const uint32_t *indices = lists.indices + row * lists.stride;
        const float *amounts = lists.amounts + row * lists.stride;
        vf sums[MAX_PANEL];
        CRBM_UNROLLED (v, n_vectors) sums[v] = bias ? vf_load(bias + v * LANES) : vf_set(0);
        for (size_t k = 0, count = lists.counts[row]; k < count; k++) {
            const float *terms = crbm_row(weights, indices[k]);
            CRBM_UNROLLED (v, n_vectors) sums[v] = vf_fma(vf_set(amounts[k]), vf_load(terms + v * LANES), sums[v]);
        }
        CRBM_UNROLLED (v, n_vectors) vf_store(crbm_row(out, row) + v * LANES, sums[v]);
    }
}

static void sum_rows(crbm_matrix out, crbm_matrix weights, const float *bias, size_t width, const crbm_lists *lists,
                     size_t n_rows) {
    /* Among many rows, a panel of about four lines keeps the common units' weights in the first-level cache. */
    const size_t most = n_rows >= 8 && LANES == CRBM_LINE ? 5 : MAX_PANEL;
    for (size_t i = 0, n_vectors; i < width; i += n_vectors * LANES) {
        n_vectors = next_panel(crbm_divide_up(width - i, LANES), most);
#define SUM(n) sum_panel(crbm_from(out, 0, i), crbm_from(weights, 0, i), bias ? bias + i : NULL, *lists, n_rows, n)
        WITH_LITERAL(n_vectors, SUM)
#undef SUM
    }
}

/* A word holds the weights of columns c (low half) and c + LANES (high half), each plus FIXED_ZERO. Summing whole
   words and high halves takes three instructions, and the low halves are what is left over. */
enum { FIXED_ZERO = 1 << 15 };

CRBM_INLINE void sum_flips_panel(crbm_matrix out, crbm_fixed weights, float unit, const float *bias, size_t first,
                                 size_t width, crbm_lists lists, crbm_sums sums, size_t n_rows, unsigned n_vectors) {
    weights.data += first / 2;
    EACH_ROW (n_rows) {
        const uint32_t *front = lists.indices + row * lists.stride, *back = front + lists.stride - 1;
        uint32_t *kept = sums.sums + row * sums.stride + first;
        vi whole[MAX_PANEL], high[MAX_PANEL];
        CRBM_UNROLLED (v, n_vectors) {
            whole[v] = vi_load(kept + 2 * v * LANES);
            high[v] = vi_load(kept + (2 * v + 1) * LANES);
        }
        for (size_t k = 0, count = sums.flips[2 * row]; k < count; k++) {
            const uint32_t *terms = weights.data + front[k] * weights.stride;
            CRBM_UNROLLED (v, n_vectors) {
                vi pair = vi_load(terms + v * LANES);
                whole[v] = vi_add(whole[v], pair);
                high[v] = vi_add(high[v], vi_shr(pair, 16));
            }
        }
        for (size_t k = 0, count = sums.flips[2 * row + 1]; k < count; k++) {
            const uint32_t *terms = weights.data + *(back - k) * weights.stride;
            CRBM_UNROLLED (v, n_vectors) {
                vi pair = vi_load(terms + v * LANES);
                whole[v] = vi_sub(whole[v], pair);
                high[v] = vi_sub(high[v], vi_shr(pair, 16));
            }
        }
        const vi zero = vi_set(lists.counts[row] * FIXED_ZERO);
        CRBM_UNROLLED (v, n_vectors) {
            const vi halves[2] = {vi_sub(whole[v], vi_shl(high[v], 16)), high[v]};
            vi_store(kept + 2 * v * LANES, whole[v]);
            vi_store(kept + (2 * v + 1) * LANES, high[v]);
            CRBM_UNROLLED (half, 2) {
                size_t i = first + (size_t)(2 * v + half) * LANES;
                if (i < width)
                    vf_store(crbm_row(out, row) + i,
                             vf_fma(vf_from_int(vi_sub(halves[half], zero)), vf_set(unit), vf_load(bias + i)));
            }
        }
    }
}

static void sum_flips(crbm_matrix out, crbm_fixed weights, float unit, const float *bias, size_t width,
                      const crbm_lists *lists, const crbm_sums *sums, size_t n_rows) {
    const size_t most = REGISTERS == 32 ? MAX_PANEL : 6;
    for (size_t i = 0, n_vectors; i < width; i += n_vectors * 2 * LANES) {
        n_vectors = next_panel(crbm_divide_up(width - i, 2 * LANES), most);
#define SUM(n) sum_flips_panel(out, weights, unit, bias, i, width, *lists, *sums, n_rows, n)
        WITH_LITERAL(n_vectors, SUM)
#undef SUM
    }
}
