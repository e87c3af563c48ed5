/* Units that take one of n_labels labels: a code in the data, one-hot in a state, P = softmax(inputs). */

/* Within EACH_VECTOR(n): the current columns' slots for each label in turn. */
#define EACH_LABEL for (size_t label = 0; label < n_labels; label++)
#define GET_LABEL(matrix) vf_get(crbm_row(matrix, row) + label * n + i, left)
#define PUT_LABEL(matrix, x) vf_put(crbm_row(matrix, row) + label * n + i, x, left)

static unsigned read_labels(crbm_matrix states, crbm_matrix columns, size_t n_rows, const crbm_block *block) {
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
static void write_labels(crbm_matrix columns, crbm_matrix states, size_t n_rows, const crbm_block *block) {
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

static void mean_labels(crbm_matrix means, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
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

CRBM_INLINE void draw_label(crbm_matrix states, crbm_matrix inputs, size_t row, size_t i, size_t n, size_t n_labels,
                            vi word) {
    const size_t left = n - i;
    const vf code = pick_label(inputs, row, i, n, n_labels, uniform(word));
    EACH_LABEL PUT_LABEL(states, vf_select(vf_differs(code, vf_set((float)label)), vf_set(0), vf_set(1)));
}

CRBM_INLINE vf log_sum_labels(crbm_matrix inputs, size_t row, size_t i, size_t n, size_t n_labels) {
    const size_t left = n - i;
    vf top = top_input(inputs, row, i, n, n_labels), total = vf_set(0);
    EACH_LABEL total = vf_add(total, vf_exp(vf_sub(GET_LABEL(inputs), top)));
    return vf_add(top, vf_log(total));
}

/* A table's blocks often have one column, which would leave most lanes idle. So LANES of their rows are turned into
   one row of a block with LANES times the columns, in which lanes run over rows. The results are the same. */
enum { MOST_TURNED_SLOTS = 512 };

typedef struct {
    crbm_block block;
    float slots[MOST_TURNED_SLOTS * LANES];
} turned_rows;

#define TURNED(rows) crbm_repeated((rows).slots)
/* The body sees `first`, and the tile's `count` of rows. */
#define EACH_TILE(n_rows) \
    for (size_t first = 0, count; count = crbm_min((n_rows)-first, LANES), first < (n_rows); first += LANES)

CRBM_INLINE size_t count_slots(const crbm_block *block) { return (size_t)block->n_columns * block->n_labels; }

CRBM_INLINE bool is_worth_turning(const crbm_block *block, size_t n_rows) {
    return 3 * (size_t)block->n_columns <= crbm_min(n_rows, LANES) && count_slots(block) <= MOST_TURNED_SLOTS;
}

static void turn(turned_rows *out, const crbm_block *block, crbm_matrix in, size_t n_rows, size_t width) {
    out->block = (crbm_block){.n_columns = block->n_columns * LANES, .n_labels = block->n_labels};
    EACH_VECTOR (width) {
        vi tile[LANES];
        CRBM_UNROLLED (row, LANES) tile[row] = vi_from_bits(row < n_rows ? GET(in) : vf_set(0));
        vi_transpose(tile);
        CRBM_UNROLLED (k, LANES) vf_store(out->slots + (i + k) * LANES, vf_from_bits(tile[k]));
    }
}

static void turn_back(crbm_matrix out, const turned_rows *in, size_t n_rows, size_t width) {
    EACH_VECTOR (width) {
        vi tile[LANES];
        CRBM_UNROLLED (k, LANES) tile[k] = vi_from_bits(vf_load(in->slots + (i + k) * LANES));
        vi_transpose(tile);
        CRBM_UNROLLED (row, LANES)
            if (row < n_rows) PUT(out, vf_from_bits(tile[row]));
    }
}

static unsigned categorical_read(crbm_matrix states, crbm_matrix columns, size_t n_rows, const crbm_block *block) {
    if (!is_worth_turning(block, n_rows)) return read_labels(states, columns, n_rows, block);
    turned_rows rows;
    unsigned found = 0;
    EACH_TILE (n_rows) {
        turn(&rows, block, crbm_from(columns, first, 0), count, block->n_columns);
        found |= read_labels(TURNED(rows), TURNED(rows), 1, &rows.block);
        turn_back(crbm_from(states, first, 0), &rows, count, count_slots(block));
    }
    return found;
}

typedef void label_map(crbm_matrix out, crbm_matrix slots, size_t n_rows, const crbm_block *);

static void map_labels(label_map *map, crbm_matrix out, size_t out_width, crbm_matrix slots, size_t n_rows,
                       const crbm_block *block) {
    if (!is_worth_turning(block, n_rows)) {
        map(out, slots, n_rows, block);
        return;
    }
    turned_rows rows;
    EACH_TILE (n_rows) {
        turn(&rows, block, crbm_from(slots, first, 0), count, count_slots(block));
        map(TURNED(rows), TURNED(rows), 1, &rows.block);
        turn_back(crbm_from(out, first, 0), &rows, count, out_width);
    }
}

static void categorical_write(crbm_matrix columns, crbm_matrix states, size_t n_rows, const crbm_block *block) {
    map_labels(write_labels, columns, block->n_columns, states, n_rows, block);
}

static void categorical_mean(crbm_matrix means, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
    map_labels(mean_labels, means, count_slots(block), inputs, n_rows, block);
}

static void draw_turned(crbm_matrix states, crbm_matrix inputs, size_t n_rows, const crbm_block *block,
                        const crbm_stream *stream) {
    turned_rows rows;
    EACH_TILE (n_rows) {
        turn(&rows, block, crbm_from(inputs, first, 0), count, count_slots(block));
        for (size_t column = 0; column < block->n_columns; column++) {
            vi words[4];
            random_words_by_chain(words, stream, first, block->first_slot + column);
            draw_label(TURNED(rows), TURNED(rows), 0, column * LANES, rows.block.n_columns, block->n_labels, words[0]);
        }
        turn_back(crbm_from(states, first, 0), &rows, count, count_slots(block));
    }
}

static void categorical_draw(crbm_matrix states, crbm_matrix inputs, size_t n_rows, const crbm_block *block,
                             const crbm_stream *stream) {
    const size_t n = block->n_columns, n_labels = block->n_labels;
    if (is_worth_turning(block, n_rows)) {
        draw_turned(states, inputs, n_rows, block, stream);
        return;
    }
    EACH_ROW (n_rows) {
        vi words[4];
        for (size_t i = 0; i < n; i += LANES) {
            if (i % (4 * LANES) == 0) random_words(words, stream, row, block->first_slot + i);
            draw_label(states, inputs, row, i, n, n_labels, words[i / LANES % 4]);
        }
    }
}

static void add_turned_log_normaliser(double *totals, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
    turned_rows rows;
    EACH_TILE (n_rows) {
        turn(&rows, block, crbm_from(inputs, first, 0), count, count_slots(block));
        for (size_t i = 0; i < rows.block.n_columns; i += LANES) {
            float terms[LANES];
            vf_store(terms, log_sum_labels(TURNED(rows), 0, i, rows.block.n_columns, block->n_labels));
            EACH_ROW (count) totals[first + row] += terms[row];
        }
    }
}

static void categorical_add_log_normaliser(double *totals, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns;
    if (is_worth_turning(block, n_rows)) {
        add_turned_log_normaliser(totals, inputs, n_rows, block);
        return;
    }
    EACH_ROW (n_rows) {
        running_sum sum = sum_start();
        EACH_VECTOR (n) sum_add(&sum, vf_trim(log_sum_labels(inputs, row, i, n, block->n_labels), 0, left));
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
