/* A dense product straight from the states and the weights. With only a few columns or rows to spread it over,
   sgemm's repacking of its operands costs as much as the arithmetic. */

enum { NARROW_PANEL = REGISTERS == 32 ? 4 : 2, MOST_TILE_ROWS = 8 };

CRBM_INLINE void multiply_tile(crbm_matrix out, crbm_matrix states, crbm_matrix weights, const float *bias,
                               size_t depth, unsigned n_rows, unsigned n_vectors) {
    vf sums[MOST_TILE_ROWS][NARROW_PANEL];
    CRBM_UNROLLED (r, n_rows)
        CRBM_UNROLLED (v, n_vectors) sums[r][v] = vf_load(bias + v * LANES);
    for (size_t k = 0; k < depth; k++) {
        vf terms[NARROW_PANEL];
        CRBM_UNROLLED (v, n_vectors) terms[v] = vf_load(crbm_row(weights, k) + v * LANES);
        CRBM_UNROLLED (r, n_rows)
            CRBM_UNROLLED (v, n_vectors) sums[r][v] = vf_fma(vf_set(crbm_row(states, r)[k]), terms[v], sums[r][v]);
    }
    CRBM_UNROLLED (r, n_rows)
        CRBM_UNROLLED (v, n_vectors) vf_store(crbm_row(out, r) + v * LANES, sums[r][v]);
}

CRBM_INLINE void multiply_panel(crbm_matrix out, crbm_matrix states, crbm_matrix weights, const float *bias,
                                size_t depth, size_t n_rows, unsigned n_vectors) {
    const unsigned tile_rows = n_vectors == 1 ? MOST_TILE_ROWS : 6;
    size_t row = 0;
#define TILES(n) \
    for (; row + (n) <= n_rows; row += (n)) \
    multiply_tile(crbm_from(out, row, 0), crbm_from(states, row, 0), weights, bias, depth, n, n_vectors)
    TILES(tile_rows);
    TILES(2);
    TILES(1);
#undef TILES
}

static void multiply(crbm_matrix out, crbm_matrix states, crbm_matrix weights, const float *bias, size_t width,
                     size_t depth, size_t n_rows) {
#define PANEL(n) multiply_panel(crbm_from(out, 0, i), states, crbm_from(weights, 0, i), bias + i, depth, n_rows, n)
    for (size_t i = 0, n_vectors; i < width; i += n_vectors * LANES) {
        n_vectors = next_panel(crbm_divide_up(width - i, LANES), NARROW_PANEL);
        if (n_vectors == NARROW_PANEL) PANEL(NARROW_PANEL);
        else if (n_vectors == 1) PANEL(1);
        else if (n_vectors == 2) PANEL(2);
        else PANEL(NARROW_PANEL - 1);
    }
#undef PANEL
}
