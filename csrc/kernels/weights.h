/* Changing the weights, and repacking a strip of them while it is still in cache. */

enum { UPDATE_PANEL = 4 }; /* vectors, whose hidden units' terms stay in registers */

/* Of the gradient between a fair coin and a unit of variance 1, from 100 rows and 100 chains. */
#define USUAL_SQUARE 0.005f
#define SQUARE_SHARE 0.01f /* of an update in the running means */
#define LEAST_SIZE (1 / 70.0f)

/* RMSprop (Tieleman & Hinton 2012): the running size of a gradient, in usual ones. The gain is its inverse. */
CRBM_INLINE vf running_size(float *square, vf gradient) {
    const vf old = vf_load(square);
    const vf latest = vf_fma(vf_scale(gradient, 1 / USUAL_SQUARE), gradient, vf_set(LEAST_SIZE * LEAST_SIZE));
    const vf mean = vf_fma(vf_set(SQUARE_SHARE), vf_sub(latest, old), old);
    vf_store(square, mean);
    return vf_sqrt(mean);
}

static void apply_gains(crbm_matrix gradient, crbm_matrix squares, size_t n_rows, size_t width) {
    EACH_ROW (n_rows)
        EACH_VECTOR (width)
            PUT(gradient, vf_div(GET(gradient), running_size(crbm_row(squares, row) + i, GET(gradient))));
}

/* Columns [first, first + n_vectors * LANES), as far as `width`. */
CRBM_INLINE vf update_columns(crbm_matrix weights, crbm_matrix gradient, crbm_step s, size_t n_rows, size_t first,
                              size_t width, vf largest, unsigned n_vectors) {
    vf sums[UPDATE_PANEL], means[UPDATE_PANEL], shifts[UPDATE_PANEL];
    CRBM_UNROLLED (v, n_vectors) {
        const size_t i = first + v * LANES;
        sums[v] = vf_neg(vf_get(s.hidden_sums + i, width - i));
        means[v] = vf_load(s.hidden_means + i), shifts[v] = vf_load(s.hidden_shifts + i);
    }
    EACH_ROW (n_rows) {
        const vf mean = vf_set(s.visible_means[row]), scale = vf_set(s.scales[row]);
        const vf row_rate = vf_set(s.rate * s.gains[row]), decay = vf_scale(vf_mul(scale, scale), -s.l2);
        vf shift = vf_set(0), row_largest = vf_set(0);
        CRBM_UNROLLED (v, n_vectors) {
            const size_t i = first + v * LANES, left = v + 1 < n_vectors ? LANES : width - i;
            float *at = crbm_row(weights, row) + i;
            const vf old = vf_load(at);
            const vf slope = vf_fma(mean, sums[v], GET(gradient));
            vf rate = row_rate;
            if (s.squares.data) { /* the decay counts as curvature, or a large gain would make it overshoot 0 */
                const vf size = running_size(crbm_row(s.squares, row) + i, slope);
                rate = vf_div(vf_set(s.rate), vf_fma(decay, vf_set(-s.rate), size));
            }
            vf change = vf_mul(rate, vf_fma(decay, old, slope));
            vf weight = vf_add(old, change);
            if (s.thresholds) {
                const vf threshold = vf_mul(vf_mul(rate, scale), vf_get(s.thresholds + i, left));
                const vf shrink = vf_clamp(weight, vf_neg(threshold), threshold);
                weight = vf_sub(weight, shrink);
                change = vf_sub(change, shrink);
            }
            vf_store(at, weight);
            shifts[v] = vf_fma(mean, change, shifts[v]);
            shift = vf_fma(change, means[v], shift);
            row_largest = v ? vf_max(row_largest, vf_abs(weight)) : vf_abs(weight);
        }
        s.visible_shifts[row] = (first ? s.visible_shifts[row] : 0) + vf_sum(shift);
        largest = vf_max(largest, row_largest);
    }
    CRBM_UNROLLED (v, n_vectors) vf_store(s.hidden_shifts + first + v * LANES, shifts[v]);
    return largest;
}

/* Returns the largest new magnitude. */
static float update(crbm_matrix weights, crbm_matrix gradient, const crbm_step *step, size_t n_rows, size_t width) {
    vf largest = vf_set(0);
#define UPDATE(n) \
    largest = update_columns(weights, gradient, *step, n_rows, i, width, largest, AT_MOST(n, UPDATE_PANEL))
    for (size_t i = 0, n_vectors; i < width; i += n_vectors * LANES) {
        n_vectors = crbm_min(crbm_divide_up(width - i, LANES), UPDATE_PANEL);
        WITH_LITERAL(n_vectors, UPDATE)
    }
#undef UPDATE
    return largest_lane(largest);
}

static void pack_transposed(crbm_matrix out, crbm_panel panel, size_t first, size_t end) {
    for (size_t top = first; top < crbm_min(end, out.stride); top += LANES) {
        for (size_t i = 0; i < panel.width; i += LANES) {
            vi tile[LANES];
            CRBM_UNROLLED (k, LANES) tile[k] = vi_from_bits(vf_load(crbm_row(panel.weights, top + k) + i));
            vi_transpose(tile);
            CRBM_UNROLLED (k, LANES) vf_store(crbm_row(out, panel.first + i + k) + top, vf_from_bits(tile[k]));
        }
    }
}

CRBM_INLINE vi round_pair(vf low, vf high, vf per_unit) {
    const vf rounder = vf_set(ROUNDER + FIXED_ZERO);
    vi low_half = vi_and(vi_from_bits(vf_fma(low, per_unit, rounder)), vi_set(0xffff));
    return vi_xor(low_half, vi_shl(vi_from_bits(vf_fma(high, per_unit, rounder)), 16));
}

static void pack_fixed(crbm_fixed out, crbm_panel panel, float unit, size_t first, size_t end) {
    const vf per_unit = vf_set(1 / unit);
    for (size_t top = first; top < end; top += CRBM_STRIP) {
        for (size_t i = 0; i < panel.width; i += 2 * LANES) {
            uint32_t *column = crbm_fixed_column(out, (panel.first + i) / 2);
            for (size_t row = top; row < top + CRBM_STRIP; row++) {
                const float *source = crbm_row(panel.weights, row) + i;
                const vf high = i + LANES < panel.width ? vf_load(source + LANES) : vf_set(0);
                vi_store(column + row * out.stride, round_pair(vf_load(source), high, per_unit));
            }
        }
    }
}

/* Pairing before transposing halves the shuffles. */
static void pack_fixed_transposed(crbm_fixed out, crbm_panel panel, float unit, size_t first, size_t end) {
    const vf per_unit = vf_set(1 / unit);
    for (size_t top = first; top < end; top += 2 * LANES) {
        uint32_t *column = crbm_fixed_column(out, top / 2) + panel.first * out.stride;
        for (size_t i = 0; i < panel.width; i += LANES) {
            vi tile[LANES];
            CRBM_UNROLLED (k, LANES)
                tile[k] = round_pair(vf_load(crbm_row(panel.weights, top + k) + i),
                                     vf_load(crbm_row(panel.weights, top + LANES + k) + i), per_unit);
            vi_transpose(tile);
            CRBM_UNROLLED (k, LANES) vi_store(column + (i + k) * out.stride, tile[k]);
        }
    }
}
