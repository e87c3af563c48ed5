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

/* Plain loops, which the compiler vectorises for each type. */
CRBM_INLINE void convert_as(float *__restrict out, const void *row, crbm_number number, crbm_scaling s, size_t width) {
    if (s.order)
        for (size_t c = 0; c < width; c++)
            out[c] = (float)((crbm_number_at(row, number, s.order[c]) - s.offsets[c]) * s.factors[c]);
    else if (s.offsets)
        for (size_t c = 0; c < width; c++)
            out[c] = (float)((crbm_number_at(row, number, c) - s.offsets[c]) * s.factors[c]);
    else
        for (size_t c = 0; c < width; c++) out[c] = (float)crbm_number_at(row, number, c);
}

static void convert(float *out, const void *row, crbm_number number, crbm_scaling scaling, size_t width) {
    if (number == CRBM_FLOAT32 && !scaling.offsets) {
        copy(crbm_repeated(out), crbm_repeated(row), 1, width);
    } else if (number == CRBM_UINT8 && !scaling.offsets && width >= LANES) {
        const uint8_t *bytes = row;
        for (size_t i = 0; i + LANES < width; i += LANES) vf_store(out + i, vf_load_bytes(bytes + i));
        vf_store(out + width - LANES, vf_load_bytes(bytes + width - LANES));
    } else if (number == CRBM_UINT8) {
        convert_as(out, row, CRBM_UINT8, scaling, width);
    } else if (number == CRBM_FLOAT32) {
        convert_as(out, row, CRBM_FLOAT32, scaling, width);
    } else {
        convert_as(out, row, CRBM_FLOAT64, scaling, width);
    }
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

/* The rows as they are, or with `weights` their weighted magnitudes. */
CRBM_INLINE void add_up(float *sums, crbm_matrix rows, const float *weights, size_t n_rows, size_t width) {
    enum { AT_ONCE = 16 }; /* rows: few enough for the hardware to follow each */
    for (size_t first = 0; first < n_rows; first += AT_ONCE)
        EACH_VECTOR (width) {
            vf sum = vf_set(0);
            for (size_t row = first; row < crbm_min(first + AT_ONCE, n_rows); row++)
                sum = weights ? vf_fma(vf_set(weights[row]), vf_abs(GET(rows)), sum) : vf_add(sum, GET(rows));
            vf_put(sums + i, vf_add(vf_get(sums + i, left), sum), left);
        }
}

static void add_rows(float *sums, crbm_matrix rows, size_t n_rows, size_t width) {
    add_up(sums, rows, NULL, n_rows, width);
}

static void add_magnitudes(float *sums, crbm_matrix rows, const float *weights, size_t n_rows, size_t width) {
    add_up(sums, rows, weights, n_rows, width);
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
