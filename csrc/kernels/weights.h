/* Changing the weights, and repacking a strip of them while it is still in cache. */

/* Returns the largest new magnitude. */
static float update(crbm_matrix weights, crbm_matrix gradient, const crbm_step *step, size_t n_rows, size_t width) {
    const crbm_step s = *step;
    vf largest = vf_set(0);
    EACH_ROW (n_rows) {
        const vf mean = vf_set(s.visible_means[row]), decay = vf_set(-s.rate * s.l2 * s.scales[row] * s.scales[row]);
        const vf scale = vf_set(s.scales[row]);
        vf shift = vf_set(0), row_largest = vf_set(0);
        EACH_VECTOR (width) {
            float *at = crbm_row(weights, row) + i;
            vf old = vf_load(at), centred = vf_fma(vf_neg(mean), vf_load(s.hidden_sums + i), GET(gradient));
            vf change = vf_fma(vf_set(s.rate), centred, vf_mul(decay, old)), weight = vf_add(old, change);
            if (s.thresholds) {
                vf threshold = vf_mul(scale, vf_load(s.thresholds + i)),
                   shrink = vf_clamp(weight, vf_neg(threshold), threshold);
                weight = vf_sub(weight, shrink);
                change = vf_sub(change, shrink);
            }
            vf_store(at, weight);
            vf_store(s.hidden_shifts + i, vf_fma(mean, change, vf_load(s.hidden_shifts + i)));
            shift = vf_fma(change, vf_load(s.hidden_means + i), shift);
            row_largest = vf_max(row_largest, vf_abs(weight));
        }
        s.visible_shifts[row] = vf_sum(shift);
        largest = vf_max(largest, row_largest);
    }
    return largest_lane(largest);
}

static void pack_transposed(crbm_matrix out, crbm_matrix weights, size_t first, size_t width) {
    for (size_t top = first; top < first + CRBM_STRIP && top < out.stride; top += LANES) {
        for (size_t i = 0; i < width; i += LANES) {
            vi tile[LANES];
            CRBM_UNROLLED (k, LANES) tile[k] = vi_from_bits(vf_load(crbm_row(weights, top + k) + i));
            vi_transpose(tile);
            CRBM_UNROLLED (k, LANES) vf_store(crbm_row(out, i + k) + top, vf_from_bits(tile[k]));
        }
    }
}

CRBM_INLINE vi round_pair(vf low, vf high, vf per_unit) {
    const vf rounder = vf_set(ROUNDER + FIXED_ZERO);
    vi low_half = vi_and(vi_from_bits(vf_fma(low, per_unit, rounder)), vi_set(0xffff));
    return vi_xor(low_half, vi_shl(vi_from_bits(vf_fma(high, per_unit, rounder)), 16));
}

static void pack_fixed(crbm_fixed out, crbm_matrix weights, float unit, size_t first, size_t width) {
    const vf per_unit = vf_set(1 / unit);
    for (size_t row = first; row < first + CRBM_STRIP; row++) {
        const float *source = crbm_row(weights, row);
        for (size_t i = 0; i < width; i += 2 * LANES) {
            vf high = i + LANES < width ? vf_load(source + i + LANES) : vf_set(0);
            vi_store(out.data + row * out.stride + i / 2, round_pair(vf_load(source + i), high, per_unit));
        }
    }
}

/* Pairing before transposing halves the shuffles. */
static void pack_fixed_transposed(crbm_fixed out, crbm_matrix weights, float unit, size_t first, size_t width) {
    const vf per_unit = vf_set(1 / unit);
    for (size_t i = 0; i < width; i += LANES) {
        for (size_t top = first; top < first + CRBM_STRIP; top += 2 * LANES) {
            vi tile[LANES];
            CRBM_UNROLLED (k, LANES)
                tile[k] = round_pair(vf_load(crbm_row(weights, top + k) + i),
                                     vf_load(crbm_row(weights, top + LANES + k) + i), per_unit);
            vi_transpose(tile);
            CRBM_UNROLLED (k, LANES) vi_store(out.data + (i + k) * out.stride + top / 2, tile[k]);
        }
    }
}
