/* Elementwise loops and reductions over matrices. */

/* The body sees `i`, and `left` for vf_get, vf_put and vf_trim. */
#define EACH_VECTOR(width) for (size_t i = 0, left; left = (width)-i, i < (width); i += LANES)
#define EACH_ROW(n_rows) for (size_t row = 0; row < (n_rows); row++)
/* The current vector of the current row. */
#define GET(matrix) vf_get(crbm_row(matrix, row) + i, left)
#define PUT(matrix, x) vf_put(crbm_row(matrix, row) + i, x, left)

static void copy(crbm_matrix out, crbm_matrix in, size_t n_rows, size_t width) {
    EACH_ROW (n_rows)
        EACH_VECTOR (width) PUT(out, GET(in));
}

static void copy_bytes(float *out, const uint8_t *in, size_t width) {
    if (width < LANES) {
        for (size_t i = 0; i < width; i++) out[i] = in[i];
        return;
    }
    for (size_t i = 0; i + LANES < width; i += LANES) vf_store(out + i, vf_load_bytes(in + i));
    vf_store(out + width - LANES, vf_load_bytes(in + width - LANES));
}

static void axpy(crbm_matrix out, float a, crbm_matrix x, crbm_matrix y, size_t n_rows, size_t width) {
    EACH_ROW (n_rows)
        EACH_VECTOR (width) PUT(out, vf_fma(vf_set(a), GET(x), GET(y)));
}

static void add_dots(double *totals, crbm_matrix x, crbm_matrix y, size_t n_rows, size_t width) {
    EACH_ROW (n_rows) {
        running_sum sum = sum_start();
        EACH_VECTOR (width) sum_add(&sum, vf_mul(GET(x), GET(y)));
        totals[row] += sum_total(&sum);
    }
}

static void merge(crbm_matrix out, crbm_matrix preferred, crbm_matrix fallback, size_t n_rows, size_t width) {
    EACH_ROW (n_rows)
        EACH_VECTOR (width) {
            vf x = GET(preferred);
            PUT(out, vf_select(vf_is_nan(x), GET(fallback), x));
        }
}

static void centre(crbm_matrix rows, float *sums, const float *means, const float *weights, size_t n_rows,
                   size_t width) {
    EACH_VECTOR (width) {
        vf mean = vf_get(means + i, left), sum = vf_get(sums + i, left);
        EACH_ROW (n_rows) {
            vf x = vf_scale(vf_sub(GET(rows), mean), weights[row]);
            PUT(rows, x);
            sum = vf_add(sum, x);
        }
        vf_put(sums + i, sum, left);
    }
}

static void add_magnitudes(float *sums, crbm_matrix rows, const float *scales, size_t n_rows, size_t width) {
    const crbm_matrix total = crbm_repeated(sums);
    EACH_ROW (n_rows)
        EACH_VECTOR (width) PUT(total, vf_fma(vf_set(scales[row]), vf_abs(GET(rows)), GET(total)));
}

CRBM_INLINE float largest_lane(vf x) {
    float lanes[LANES], largest = 0;
    vf_store(lanes, x);
    for (int lane = 0; lane < LANES; lane++) largest = lanes[lane] > largest ? lanes[lane] : largest;
    return largest;
}

static float largest_magnitude(crbm_matrix rows, size_t n_rows, size_t width) {
    vf largest = vf_set(0);
    EACH_ROW (n_rows)
        EACH_VECTOR (width) largest = vf_max(largest, vf_abs(GET(rows)));
    return largest_lane(largest);
}
