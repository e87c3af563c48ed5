/* Units that are 0 or 1: P(1) = sigmoid(input). Spins are these under an affine map, made outside the core. */

static unsigned binary_read(crbm_matrix states, crbm_matrix columns, size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns;
    uint32_t gaps = 0, fractions = 0, outside = 0;
    EACH_ROW (n_rows)
        EACH_VECTOR (n) {
            vf x = GET(columns), inside = vf_mul(x, vf_sub(vf_set(1), x));
            gaps |= vm_bits(vf_is_nan(x));
            fractions |= vm_bits(vf_less(vf_set(0), inside));
            outside |= vm_bits(vf_less(inside, vf_set(0)));
            PUT(states, x);
        }
    return (gaps ? CRBM_GAPS : 0) | (fractions ? CRBM_FRACTIONS : 0) | (outside ? CRBM_OUTSIDE : 0);
}

/* The odds of the less likely value. */
CRBM_INLINE vf binary_odds(vf input) { return vf_exp(vf_neg(vf_abs(input))); }

CRBM_INLINE vf sigmoid(vf x) { return vf_inverse(vf_add(vf_set(1), vf_exp(vf_min(vf_set(64), vf_neg(x))))); }

static void binary_mean(crbm_matrix means, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
    size_t n = block->n_columns;
    if (2 * n <= LANES && means.stride == n && means.data != inputs.data) {
        /* Short rows fill the lanes when laid end to end. Each whole store's excess is overwritten by the next. */
        EACH_ROW (n_rows) vf_put(crbm_row(means, row), vf_load_part(crbm_row(inputs, row), n), (n_rows - row) * n);
        inputs = means, n *= n_rows, n_rows = 1;
    }
    EACH_ROW (n_rows)
        EACH_VECTOR (n) PUT(means, sigmoid(GET(inputs)));
}

/* Drawing the less likely value keeps rare events accurate at both ends, and needs no division. */
CRBM_INLINE vf binary_pick(vf input, vi word) {
    vf odds = binary_odds(input), u = uniform(word);
    vm unlikely = vf_less(vf_fma(u, odds, u), odds);
    return vf_select(vm_xor(unlikely, vf_less(vf_set(0), input)), vf_set(1), vf_set(0));
}

/* A row of one vector needs one word, so each four chains share the counter of their first. */
CRBM_INLINE void binary_draw_narrow(crbm_matrix states, crbm_matrix inputs, size_t n_rows, const crbm_block *block,
                                    crbm_stream stream) {
    const size_t skipped = stream.chain % 4, i = 0, left = block->n_columns;
    stream.chain -= (uint32_t)skipped;
    for (size_t group = 0; group < skipped + n_rows; group += 4) {
        vi words[4];
        random_words(words, &stream, group, block->first_slot);
        CRBM_UNROLLED (k, 4) {
            const size_t row = group + k - skipped; /* wraps past n_rows for a skipped chain */
            if (row < n_rows) PUT(states, binary_pick(GET(inputs), words[k]));
        }
    }
}

static void binary_draw(crbm_matrix states, crbm_matrix inputs, size_t n_rows, const crbm_block *block,
                        const crbm_stream *stream) {
    const size_t n = block->n_columns, first_slot = block->first_slot;
    if (n <= LANES) {
        binary_draw_narrow(states, inputs, n_rows, block, *stream);
        return;
    }
    const crbm_stream own = *stream;
    EACH_ROW (n_rows) {
        for (size_t start = 0; start < n; start += 4 * LANES) {
            vi words[4];
            random_words(words, &own, row, first_slot + start);
            CRBM_UNROLLED (k, 4) {
                size_t i = start + k * LANES, left = n - i;
                if (i < n) PUT(states, binary_pick(GET(inputs), words[k]));
            }
        }
    }
}

/* softplus(x) = max(x, 0) + log(1 + odds). Factors of at most 2 share one logarithm. */
static void binary_add_log_normaliser(double *totals, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns, span = 32 * LANES;
    EACH_ROW (n_rows) {
        for (size_t start = 0; start < n; start += span) {
            const float *values = crbm_row(inputs, row) + start;
            const size_t count = crbm_min(span, n - start);
            vf linear = vf_set(0), product = vf_set(1);
            EACH_VECTOR (count) {
                vf x = vf_get(values + i, left);
                linear = vf_add(linear, vf_max(vf_set(0), x));
                product = vf_fma(product, vf_trim(binary_odds(x), 0, left), product);
            }
            totals[row] += vf_sum(vf_add(linear, vf_log(product)));
        }
    }
}

static crbm_grid binary_grid(const crbm_block *block, uint32_t column, double low, double high) {
    (void)low, (void)high;
    return (crbm_grid){.count = 2, .slot = block->first_slot + column, .value_step = 1, .measure = 1};
}

static const crbm_unit binary = {
    .discrete = true,
    .read = binary_read,
    .write = write_slots,
    .mean = binary_mean,
    .draw = binary_draw,
    .add_log_normaliser = binary_add_log_normaliser,
    .grid = binary_grid,
};
