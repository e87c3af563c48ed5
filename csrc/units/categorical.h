/* Units that take one of n_labels labels: a code in the data, one-hot in a state, P = softmax(inputs). */

/* Within EACH_VECTOR(n): the current columns' slots for each label in turn. */
#define EACH_LABEL for (size_t label = 0; label < n_labels; label++)
#define GET_LABEL(matrix) vf_get(crbm_row(matrix, row) + label * n + i, left)
#define PUT_LABEL(matrix, x) vf_put(crbm_row(matrix, row) + label * n + i, x, left)

static unsigned categorical_read(crbm_matrix states, crbm_matrix columns, size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns, n_labels = block->n_labels;
    uint32_t gaps = 0, unknown = 0;
    EACH_ROW (n_rows)
        EACH_VECTOR (n) {
            vf code = GET(columns);
            vf nearest = vf_sub(vf_add(vf_clamp(code, vf_set(0), vf_set((float)(n_labels - 1))), vf_set(ROUNDER)),
                                vf_set(ROUNDER));
            vm absent = vf_differs(code, nearest);
            gaps |= vm_bits(absent);
            unknown |= vm_bits(vm_xor(absent, vf_is_nan(code)));
            vf cold = vf_select(absent, vf_set(NAN), vf_set(0));
            EACH_LABEL PUT_LABEL(states, vf_select(vf_differs(code, vf_set((float)label)), cold, vf_set(1)));
        }
    return (gaps ? CRBM_GAPS : 0) | (unknown ? CRBM_UNKNOWN_LABEL : 0);
}

/* The label with the largest slot: the hot one of a state, the most probable one of a mean. */
static void categorical_write(crbm_matrix columns, crbm_matrix states, size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns, n_labels = block->n_labels;
    EACH_ROW (n_rows)
        EACH_VECTOR (n) {
            vf best = vf_set(0), code = vf_set(0);
            EACH_LABEL {
                vf x = GET_LABEL(states);
                code = vf_select(vf_less(best, x), vf_set((float)label), code);
                best = vf_max(best, x);
            }
            PUT(columns, code);
        }
}

CRBM_INLINE vf top_input(crbm_matrix inputs, size_t row, size_t i, size_t n, size_t n_labels) {
    const size_t left = n - i;
    vf top = vf_set(-INFINITY);
    EACH_LABEL top = vf_max(top, GET_LABEL(inputs));
    return top;
}

static void categorical_mean(crbm_matrix means, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns, n_labels = block->n_labels;
    EACH_ROW (n_rows)
        EACH_VECTOR (n) {
            vf top = top_input(inputs, row, i, n, n_labels), total = vf_set(0);
            EACH_LABEL {
                vf odds = vf_exp(vf_sub(GET_LABEL(inputs), top));
                PUT_LABEL(means, odds);
                total = vf_add(total, odds);
            }
            vf share = vf_inverse(total);
            EACH_LABEL PUT_LABEL(means, vf_mul(GET_LABEL(means), share));
        }
}

/* The first label whose running total reaches u times the whole. The totals stay out of the states, where with few
   columns each partial store would stall the next load. Those that do not fit here are computed again. */
CRBM_INLINE vf pick_label(crbm_matrix inputs, size_t row, size_t i, size_t n, size_t n_labels, vf u) {
    enum { KEPT = 64 };
    const size_t left = n - i;
    const vf top = top_input(inputs, row, i, n, n_labels);
    vf totals[KEPT], total = vf_set(0), code = vf_set(0);
    EACH_LABEL {
        total = vf_add(total, vf_exp(vf_sub(GET_LABEL(inputs), top)));
        if (label < KEPT) totals[label] = total;
    }
    const vf mark = vf_mul(total, u);
    for (size_t label = 0; label + 1 < n_labels; label++) {
        total = label < KEPT ? totals[label] : vf_add(total, vf_exp(vf_sub(GET_LABEL(inputs), top)));
        code = vf_add(code, vf_select(vf_less(total, mark), vf_set(1), vf_set(0)));
    }
    return code;
}

static void categorical_draw(crbm_matrix states, crbm_matrix inputs, size_t n_rows, const crbm_block *block,
                             const crbm_stream *stream) {
    const size_t n = block->n_columns, n_labels = block->n_labels;
    EACH_ROW (n_rows) {
        vi words[4];
        EACH_VECTOR (n) {
            if (i % (4 * LANES) == 0) random_words(words, stream, row, block->first_slot + i);
            const vf code = pick_label(inputs, row, i, n, n_labels, uniform(words[i / LANES % 4]));
            EACH_LABEL PUT_LABEL(states, vf_select(vf_differs(code, vf_set((float)label)), vf_set(0), vf_set(1)));
        }
    }
}

static void categorical_add_log_normaliser(double *totals, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns, n_labels = block->n_labels;
    EACH_ROW (n_rows) {
        running_sum sum = sum_start();
        EACH_VECTOR (n) {
            vf top = top_input(inputs, row, i, n, n_labels), total = vf_set(0);
            EACH_LABEL total = vf_add(total, vf_exp(vf_sub(GET_LABEL(inputs), top)));
            sum_add(&sum, vf_trim(vf_add(top, vf_log(total)), 0, left));
        }
        totals[row] += sum_total(&sum);
    }
}

static crbm_grid categorical_grid(const crbm_block *block, uint32_t column, double low, double high) {
    (void)low, (void)high;
    return (crbm_grid){.count = block->n_labels,
                       .slot = block->first_slot + column,
                       .slot_step = block->n_columns,
                       .value = 1,
                       .measure = 1};
}

static const crbm_unit categorical = {
    .discrete = true,
    .read = categorical_read,
    .write = categorical_write,
    .mean = categorical_mean,
    .draw = categorical_draw,
    .add_log_normaliser = categorical_add_log_normaliser,
    .grid = categorical_grid,
};
