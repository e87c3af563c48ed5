/* Sums of softplus(a + b) for many a and one b, with no exponential for each pair:
   1 + exp(a + b) = exp(max(b, 0)) * (low + high * exp(a)), where low and high are at most 1 and depend on b alone. */

/* Whole vectors, so that the padding is finite. */
static void exponentiate(crbm_matrix rows, size_t n_rows, size_t width) {
    EACH_ROW (n_rows)
        EACH_VECTOR (width) vf_store(crbm_row(rows, row) + i, vf_exp(GET(rows)));
}

typedef struct {
    crbm_matrix exp_a;
    const uint32_t *picks;
    const float *low, *high;
    size_t width, span; /* span: how many floats' factors a lane's product can take before it might overflow */
    double linear;
} softplus_terms;

CRBM_INLINE void add_softplus_tile(double *totals, const softplus_terms *t, size_t first, unsigned n_rows) {
    const vi mantissa = vi_set(0x007fffff), one = vi_from_bits(vf_set(1));
    const float *exp_a[MOST_TILE_ROWS];
    vf products[MOST_TILE_ROWS];
    vi exponents[MOST_TILE_ROWS];
    CRBM_UNROLLED (r, n_rows) {
        exp_a[r] = crbm_row(t->exp_a, t->picks ? t->picks[first + r] : first + r);
        products[r] = vf_set(1), exponents[r] = vi_set(0);
    }
    for (size_t start = 0; start < t->width; start += t->span) {
        for (size_t i = start; i < crbm_min(start + t->span, t->width); i += LANES)
            CRBM_UNROLLED (r, n_rows)
                products[r] =
                    vf_mul(products[r], vf_fma(vf_load(exp_a[r] + i), vf_load(t->high + i), vf_load(t->low + i)));
        CRBM_UNROLLED (r, n_rows) { /* move the exponent out */
            exponents[r] = vi_add(exponents[r], vi_sub(vi_shr(vi_from_bits(products[r]), 23), vi_set(127)));
            products[r] = vf_from_bits(vi_xor(vi_and(vi_from_bits(products[r]), mantissa), one));
        }
    }
    CRBM_UNROLLED (r, n_rows)
        totals[first + r] +=
            t->linear + vf_sum(vf_fma(vf_from_int(exponents[r]), vf_set(0.693147181f), vf_log(products[r])));
}

static void add_softplus_table(double *totals, crbm_matrix exp_a, const uint32_t *picks, float largest_a,
                               const float *b, crbm_matrix scratch, size_t n_rows, size_t width) {
    float *low = crbm_row(scratch, 0), *high = crbm_row(scratch, 1);
    running_sum linear = sum_start();
    EACH_VECTOR (width) {
        const vf x = vf_get(b + i, left), odds = vf_exp(vf_neg(vf_abs(x)));
        const vm positive = vf_less(vf_set(0), x);
        sum_add(&linear, vf_max(x, vf_set(0)));
        vf_store(low + i, vf_select(positive, odds, vf_set(1)));
        vf_store(high + i, vf_trim(vf_select(positive, vf_set(1), odds), 0, left));
    }
    const softplus_terms terms = {
        exp_a, picks, low, high, width, (size_t)(80 / (largest_a + 1)) * LANES, sum_total(&linear)};
    size_t row = 0;
#define TILES(n) \
    for (; row + (n) <= n_rows; row += (n)) add_softplus_tile(totals, &terms, row, n)
    TILES(MOST_TILE_ROWS);
    TILES(4);
    TILES(2);
    TILES(1);
#undef TILES
}
