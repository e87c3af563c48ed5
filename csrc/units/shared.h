/* The pieces that several unit types have in common. */

/* The current vector of one of the block's parameters, or of its gradient. */
#define PARAM(matrix, which) vf_get(crbm_row(matrix, which) + i, left)
#define SET_PARAM(matrix, which, x) vf_put(crbm_row(matrix, which) + i, x, left)

static void write_slots(crbm_matrix columns, crbm_matrix states, size_t n_rows, const crbm_block *block) {
    copy(columns, states, n_rows, block->n_columns);
}

static unsigned read_reals(crbm_matrix states, crbm_matrix columns, size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns;
    uint32_t gaps = 0, outside = 0;
    EACH_ROW (n_rows)
        EACH_VECTOR (n) {
            vf x = GET(columns);
            gaps |= vm_bits(vf_is_nan(x));
            outside |= vm_bits(vf_less(vf_set(1e15f), vf_abs(x))); /* its square must fit a float */
            PUT(states, x);
        }
    return (gaps ? CRBM_GAPS : 0) | (outside ? CRBM_OUTSIDE : 0);
}

/* A precision as read in a loop: 1 past the end, where 0 would be divided by. */
CRBM_INLINE vf get_precision(const crbm_block *block, size_t which, size_t i, size_t left) {
    return vf_trim(PARAM(block->params, which), 1, left);
}

/* Steps a precision's logarithm, so that it stays positive and no single batch can wreck it. */
CRBM_INLINE vf step_precision(vf precision, vf gradient, float rate, float least, vf most) {
    vf step = vf_clamp(vf_scale(gradient, rate), vf_set(-0.1f), vf_set(0.1f));
    return vf_clamp(vf_mul(precision, vf_exp(step)), vf_set(least), most);
}
