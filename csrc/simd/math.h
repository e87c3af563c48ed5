/* Elementary functions over whichever instruction set was included first. Relative errors are about 2e-7. */

/* The loads and stores of a loop with `left` floats to go. */
CRBM_INLINE vf vf_get(const float *p, size_t left) { return left >= LANES ? vf_load(p) : vf_load_part(p, left); }
CRBM_INLINE void vf_put(float *p, vf x, size_t left) {
    if (left >= LANES) vf_store(p, x);
    else vf_store_part(p, x, left);
}
/* x, with `filler` in the lanes past the loop's end. */
CRBM_INLINE vf vf_trim(vf x, float filler, size_t left) {
    return left >= LANES ? x : vf_select(vf_less(vf_from_int(vi_lanes()), vf_set((float)left)), x, vf_set(filler));
}

#define SIGN_BIT 0x80000000u

CRBM_INLINE vf vf_abs(vf x) { return vf_from_bits(vi_and(vi_from_bits(x), vi_set(~SIGN_BIT))); }
CRBM_INLINE vf vf_neg(vf x) { return vf_from_bits(vi_xor(vi_from_bits(x), vi_set(SIGN_BIT))); }
CRBM_INLINE vf vf_scale(vf x, float factor) { return vf_mul(x, vf_set(factor)); }
CRBM_INLINE vf vf_inverse(vf x) { return vf_div(vf_set(1), x); }
CRBM_INLINE vf vf_clamp(vf x, vf low, vf high) { return vf_min(vf_max(x, low), high); }
CRBM_INLINE vm vf_is_nan(vf x) { return vf_differs(x, x); }

/* coefficients[0] + coefficients[1] x + ... */
CRBM_INLINE vf vf_polynomial(vf x, const float *coefficients, int n) {
    vf sum = vf_set(coefficients[n - 1]);
    CRBM_UNROLL for (int i = n - 2; i >= 0; i--) sum = vf_fma(sum, x, vf_set(coefficients[i]));
    return sum;
}

/* Adding 1.5 * 2^23 leaves a small float's nearest integer in the low bits of the sum. */
#define ROUNDER 12582912.0f

/* For x < 88. Stops falling at exp(-64), so that no later product is a slow subnormal. */
CRBM_INLINE vf vf_exp(vf x) {
    static const float taylor[] = {1, 1, 1.f / 2, 1.f / 6, 1.f / 24, 1.f / 120, 1.f / 720};
    x = vf_max(vf_set(-64), x);
    vf shifted = vf_fma(x, vf_set(1.44269504f), vf_set(ROUNDER));
    vf power = vf_sub(shifted, vf_set(ROUNDER));
    vf rest = vf_fma(power, vf_set(-0.693147181f), x);
    return vf_from_bits(vi_add(vi_from_bits(vf_polynomial(rest, taylor, 7)), vi_shl(vi_from_bits(shifted), 23)));
}

/* For normal x > 0, as log(2^k m) = k log 2 + 2 atanh((m - 1) / (m + 1)) with m near 1. */
CRBM_INLINE vf vf_log(vf x) {
    static const float atanh_series[] = {2, 2.f / 3, 2.f / 5, 2.f / 7, 2.f / 9};
    const uint32_t root_half = 0x3f3504f3u;
    vi scaled_power = vi_and(vi_sub(vi_from_bits(x), vi_set(root_half)), vi_set(0xff800000u));
    vf m = vf_from_bits(vi_sub(vi_from_bits(x), scaled_power));
    vf s = vf_div(vf_sub(m, vf_set(1)), vf_add(m, vf_set(1)));
    vf log_m = vf_mul(s, vf_polynomial(vf_mul(s, s), atanh_series, 5));
    return vf_fma(vf_from_int(scaled_power), vf_set(0.693147181f / (1 << 23)), log_m);
}

/* A long sum: lanes hold a few terms each before they pass into a double. */
typedef struct {
    vf lanes;
    unsigned n_terms;
    double total;
} running_sum;

CRBM_INLINE running_sum sum_start(void) { return (running_sum){vf_set(0), 0, 0}; }
CRBM_INLINE double sum_total(const running_sum *sum) { return sum->total + vf_sum(sum->lanes); }
CRBM_INLINE void sum_add(running_sum *sum, vf term) {
    sum->lanes = vf_add(sum->lanes, term);
    if (++sum->n_terms == 32) *sum = (running_sum){vf_set(0), 0, sum_total(sum)};
}
