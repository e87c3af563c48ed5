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

/* For the cases that a smaller limit rules out, but which are compiled all the same. */
#define AT_MOST(n, most) ((n) < (most) ? (n) : (most))

enum { MAX_PANEL = 8, WIDE_PANEL = REGISTERS == 32 ? 16 : 14 }; /* vectors */

/* The size of the next panel when `left` vectors are split evenly into panels of at most `most`. */
CRBM_INLINE size_t next_panel(size_t left, size_t most) { return crbm_divide_up(left, crbm_divide_up(left, most)); }

CRBM_INLINE void sum_panel(crbm_matrix out, crbm_matrix weights, const float *bias, crbm_lists lists, size_t n_rows,
                           unsigned n_vectors) {
    EACH_ROW (n_rows) {
        const size_t start = crbm_list_start(&lists, row), count = lists.counts[row];
        const uint32_t *indices = lists.indices + start;
        vf sums[WIDE_PANEL];
        CRBM_UNROLLED (v, n_vectors) sums[v] = bias ? vf_load(bias + v * LANES) : vf_set(0);
        size_t done = 0;
        if (!lists.amounts && n_vectors <= 4) {
            /* A narrow panel would wait on each sum's latency, so it takes four weight rows a step. */
            for (; done + 4 <= count; done += 4) {
                const float *a = crbm_row(weights, indices[done]), *b = crbm_row(weights, indices[done + 1]);
                const float *c = crbm_row(weights, indices[done + 2]), *d = crbm_row(weights, indices[done + 3]);
                CRBM_UNROLLED (v, n_vectors)
                    sums[v] = vf_add(sums[v], vf_add(vf_add(vf_load(a + v * LANES), vf_load(b + v * LANES)),
                                                     vf_add(vf_load(c + v * LANES), vf_load(d + v * LANES))));
            }
        }
        for (size_t k = done; k < count && !lists.amounts; k++) {
            const float *terms = crbm_row(weights, indices[k]);
            CRBM_UNROLLED (v, n_vectors) sums[v] = vf_add(sums[v], vf_load(terms + v * LANES));
        }
        for (size_t k = 0; k < count && lists.amounts; k++) {
            const float *terms = crbm_row(weights, indices[k]);
            const vf amount = vf_set(lists.amounts[start + k]);
            CRBM_UNROLLED (v, n_vectors) sums[v] = vf_fma(amount, vf_load(terms + v * LANES), sums[v]);
        }
        CRBM_UNROLLED (v, n_vectors) vf_store(crbm_row(out, row) + v * LANES, sums[v]);
    }
}

static void sum_rows(crbm_matrix out, crbm_matrix weights, const float *bias, size_t width, const crbm_lists *lists,
                     size_t n_rows) {
    /* Among many rows, a panel of a few lines keeps the common units' weights in the first-level cache.
       A few rows, or scattered ones, share too little for that, and do better to read long runs. */
    const bool few = n_rows < 8 || lists->scattered;
    const size_t most = few ? WIDE_PANEL : LANES < CRBM_LINE ? MAX_PANEL : lists->amounts || width <= 5 * LANES ? 5 : 3;
#define SUM(n) sum_panel(crbm_from(out, 0, i), crbm_from(weights, 0, i), bias ? bias + i : NULL, *lists, n_rows, n)
#define WIDE_SUM(n) SUM(AT_MOST(MAX_PANEL + n, WIDE_PANEL))
    for (size_t i = 0, n_vectors; i < width; i += n_vectors * LANES) {
        n_vectors = next_panel(crbm_divide_up(width - i, LANES), most);
        if (n_vectors > MAX_PANEL) WITH_LITERAL(n_vectors - MAX_PANEL, WIDE_SUM)
        else WITH_LITERAL(n_vectors, SUM)
    }
#undef WIDE_SUM
#undef SUM
}

/* A word holds the weights of columns c (low half) and c + LANES (high half), each plus FIXED_ZERO. Summing whole
   words and high halves takes three instructions, and the low halves are what is left over. */
enum { FIXED_ZERO = 1 << 15 };
/* Above this, a block of results outgrows the cache, in pieces too far apart for the hardware to foresee. */
enum { UNCACHED_WIDTH = 2048 };

CRBM_INLINE void sum_flips_panel(crbm_matrix out, crbm_fixed weights, float unit, const float *bias, size_t first,
                                 size_t width, crbm_lists lists, crbm_sums sums, size_t n_rows, unsigned n_vectors) {
    weights.data = crbm_fixed_column(weights, first / 2);
    EACH_ROW (n_rows) {
        const uint32_t *indices = lists.indices + row * lists.stride;
        const crbm_flips flips = sums.flips[row];
        uint32_t *kept = sums.sums + row * sums.stride + first;
        if (width > UNCACHED_WIDTH && row + 1 < n_rows)
            for (size_t i = first; i < first + 2 * n_vectors * LANES; i += CRBM_LINE)
                CRBM_PREFETCH(crbm_row(out, row + 1) + i);
        vi whole[MAX_PANEL], high[MAX_PANEL];
        CRBM_UNROLLED (v, n_vectors) {
            whole[v] = flips.from_zero ? vi_set(0) : vi_load(kept + 2 * v * LANES);
            high[v] = flips.from_zero ? vi_set(0) : vi_load(kept + (2 * v + 1) * LANES);
        }
        for (size_t k = 0; k < flips.n_on; k++) {
            const uint32_t *terms = weights.data + indices[k] * weights.stride;
            CRBM_UNROLLED (v, n_vectors) {
                vi pair = vi_load(terms + v * LANES);
                whole[v] = vi_add(whole[v], pair);
                high[v] = vi_add(high[v], vi_shr(pair, 16));
            }
        }
        for (size_t k = flips.n_on; k < flips.n_listed; k++) {
            const uint32_t *terms = weights.data + indices[k] * weights.stride;
            CRBM_UNROLLED (v, n_vectors) {
                vi pair = vi_load(terms + v * LANES);
                whole[v] = vi_sub(whole[v], pair);
                high[v] = vi_sub(high[v], vi_shr(pair, 16));
            }
        }
        const vi zero = vi_set(lists.counts[row] * FIXED_ZERO);
        CRBM_UNROLLED (v, n_vectors) {
            const vi halves[2] = {vi_sub(whole[v], vi_shl(high[v], 16)), high[v]};
            if (!sums.fleeting) vi_store(kept + 2 * v * LANES, whole[v]), vi_store(kept + (2 * v + 1) * LANES, high[v]);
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
    for (size_t i = 0, n_vectors; i < width; i += n_vectors * 2 * LANES) {
        n_vectors = crbm_min(crbm_divide_up(width - i, 2 * LANES), weights.stride / LANES);
#define SUM(n) sum_flips_panel(out, weights, unit, bias, i, width, *lists, *sums, n_rows, n)
        WITH_LITERAL(n_vectors, SUM)
#undef SUM
    }
}
