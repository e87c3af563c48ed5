/* Sums of softplus(a + b) for many a and one b, with no exponential for each pair:
   1 + exp(a + b) = exp(max(b, 0)) * (low + high * exp(a)), where low and high are at most 1 and depend on b alone. */

static void exponentiate(crbm_matrix rows, size_t n_rows, size_t width) {
    EACH_ROW (n_rows)
        EACH_VECTOR (width) PUT(rows, vf_exp(GET(rows)));
}

CRBM_INLINE void add_softplus_tile(double *totals, crbm_matrix exp_a, const float *low, const float *high, size_t width,
                                   size_t span, unsigned n_rows) {
    const vi mantissa = vi_set(0x007fffff), one = vi_from_bits(vf_set(1));
    vf products[MOST_TILE_ROWS];
    vi exponents[MOST_TILE_ROWS];
    CRBM_UNROLLED (r, n_rows) products[r] = vf_set(1), exponents[r] = vi_set(0);
    for (size_t start = 0; start < width; start += span * LANES) {
        for (size_t i = start; i < crbm_min(start + span * LANES, width); i += LANES)
            CRBM_UNROLLED (r, n_rows)
                products[r] =
                    vf_mul(products[r], vf_fma(vf_load(crbm_row(exp_a, r) + i), vf_load(high + i), vf_load(low + i)));
        CRBM_UNROLLED (r, n_rows) { /* move the exponent out before it can overflow */
            exponents[r] = vi_add(exponents[r], vi_sub(vi_shr(vi_from_bits(products[r]), 23), vi_set(127)));
            products[r] = vf_from_bits(vi_xor(vi_and(vi_from_bits(products[r]), mantissa), one));
        }
    }
    CRBM_UNROLLED (r, n_rows)
        totals[r] += vf_sum(vf_fma(vf_from_int(exponents[r]), vf_set(0.693147181f), vf_log(products[r])));
}

static void add_softplus_table(double *totals, crbm_matrix exp_a, float largest_a, const float *b, crbm_matrix scratch,
                               size_t n_rows, size_t width) {
    float *low = crbm_row(scratch, 0), *high = crbm_row(scratch, 1);
    running_sum linear = sum_start();
    EACH_VECTOR (width) {
        const vf x = vf_get(b + i, left), positive = vf_max(x, vf_set(0));
        sum_add(&linear, positive);
        vf_store(low + i, vf_exp(vf_neg(positive)));
        vf_store(high + i, vf_trim(vf_exp(vf_sub(x, positive)), 0, left));
    }
    const size_t span = (size_t)(80 / (largest_a + 1));
    size_t row = 0;
    for (; row + MOST_TILE_ROWS <= n_rows; row += MOST_TILE_ROWS)
        add_softplus_tile(totals + row, crbm_from(exp_a, row, 0), low, high, width, span, MOST_TILE_ROWS);
    for (; row < n_rows; row++) add_softplus_tile(totals + row, crbm_from(exp_a, row, 0), low, high, width, span, 1);
    for (row = 0; row < n_rows; row++) totals[row] += sum_total(&linear);
}
