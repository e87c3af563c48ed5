/* A dense product straight from the states and the weights, without sgemm's repacking. */

enum { TILE_PANEL = REGISTERS == 32 ? 4 : 2, MOST_TILE_ROWS = 8 };
enum { CACHED_DEPTH = 1024 }; /* weight rows that stay in the second-level cache while all the tiles pass over them */

typedef struct {
    const float *data;
    size_t row_step, depth_step;
} tile_states;

CRBM_INLINE void multiply_tile(crbm_matrix out, tile_states states, crbm_matrix weights, crbm_matrix start,
                               size_t depth, unsigned n_rows, unsigned n_vectors) {
    vf sums[MOST_TILE_ROWS][TILE_PANEL];
    CRBM_UNROLLED (r, n_rows)
        CRBM_UNROLLED (v, n_vectors) sums[r][v] = start.data ? vf_load(crbm_row(start, r) + v * LANES) : vf_set(0);
    for (size_t k = 0; k < depth; k++, states.data += states.depth_step) {
        vf terms[TILE_PANEL];
        CRBM_UNROLLED (v, n_vectors) terms[v] = vf_load(crbm_row(weights, k) + v * LANES);
        CRBM_UNROLLED (r, n_rows)
            CRBM_UNROLLED (v, n_vectors)
                sums[r][v] = vf_fma(vf_set(states.data[r * states.row_step]), terms[v], sums[r][v]);
    }
    CRBM_UNROLLED (r, n_rows)
        CRBM_UNROLLED (v, n_vectors) vf_store(crbm_row(out, r) + v * LANES, sums[r][v]);
}

CRBM_INLINE void multiply_panel(crbm_matrix out, tile_states states, crbm_matrix weights, crbm_matrix start,
                                size_t depth, size_t n_rows, unsigned n_vectors) {
    const unsigned tile_rows = n_vectors == 1 ? MOST_TILE_ROWS : 6;
    size_t row = 0;
#define TILES(n) \
    for (; row + (n) <= n_rows; row += (n), states.data += (n)*states.row_step) \
    multiply_tile(crbm_from(out, row, 0), states, weights, start.data ? crbm_from(start, row, 0) : start, depth, n, \
                  n_vectors)
    TILES(tile_rows);
    TILES(2);
    TILES(1);
#undef TILES
}

static void multiply(crbm_matrix out, crbm_matrix values, bool transposed, crbm_matrix weights, const float *bias,
                     size_t width, size_t depth, size_t n_rows) {
    const size_t row_step = transposed ? 1 : values.stride, depth_step = transposed ? values.stride : 1;
#define PANEL(n) \
    multiply_panel(crbm_from(out, 0, i), states, crbm_from(weights, k, i), start, crbm_min(CACHED_DEPTH, depth - k), \
                   n_rows, AT_MOST(n, TILE_PANEL))
    for (size_t i = 0, n_vectors; i < width; i += n_vectors * LANES) {
        n_vectors = next_panel(crbm_divide_up(width - i, LANES), TILE_PANEL);
        for (size_t k = 0; k < depth; k += CACHED_DEPTH) {
            const tile_states states = {values.data + k * depth_step, row_step, depth_step};
            const crbm_matrix start = k ? crbm_from(out, 0, i) : crbm_repeated(bias ? bias + i : NULL);
            WITH_LITERAL(n_vectors, PANEL)
        }
    }
#undef PANEL
}
