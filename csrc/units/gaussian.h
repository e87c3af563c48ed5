/* Real units with self-energy precision * x^2 / 2: the mean is input / precision, the variance 1 / precision. */

enum { PRECISION, PRECISION_CAP };

static void gaussian_mean(crbm_matrix means, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns;
    EACH_ROW (n_rows)
        EACH_VECTOR (n) PUT(means, vf_div(GET(inputs), get_precision(block, PRECISION, i, left)));
}

static void gaussian_draw(crbm_matrix states, crbm_matrix inputs, size_t n_rows, const crbm_block *block,
                          const crbm_stream *stream) {
    const size_t n = block->n_columns;
    for (size_t start = 0; start < n; start += 4 * LANES) {
        vf deviations[4];
        CRBM_UNROLLED (k, 4) {
            size_t i = start + k * LANES;
            deviations[k] = i < n ? vf_inverse(vf_sqrt(get_precision(block, PRECISION, i, n - i))) : vf_set(1);
        }
        EACH_ROW (n_rows) {
            vi words[4];
            vf normals[4];
            random_words(words, stream, row, block->first_slot + start);
            normal_pair(normals, words);
            normal_pair(normals + 2, words + 2);
            CRBM_UNROLLED (k, 4) {
                size_t i = start + k * LANES, left = n - i;
                if (i < n) PUT(states, vf_mul(deviations[k], vf_fma(deviations[k], GET(inputs), normals[k])));
            }
        }
    }
}

static void gaussian_add_log_normaliser(double *totals, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns;
    running_sum constant = sum_start();
    EACH_VECTOR (n)
        sum_add(&constant,
                vf_trim(vf_log(vf_div(vf_set(6.28318531f), get_precision(block, PRECISION, i, left))), 0, left));
    EACH_ROW (n_rows) {
        running_sum sum = sum_start();
        EACH_VECTOR (n)
            sum_add(&sum, vf_div(vf_mul(GET(inputs), GET(inputs)), get_precision(block, PRECISION, i, left)));
        totals[row] += (sum_total(&sum) + sum_total(&constant)) / 2;
    }
}

/* Given the rest of its layer, a column is a mixture of Gaussians that share one deviation. With that as the step,
   the trapezoid rule is off by 2 exp(-2 pi^2) = 5e-9. */
static crbm_grid gaussian_grid(const crbm_block *block, uint32_t column, double low, double high) {
    const double precision = crbm_row(block->params, PRECISION)[column], deviation = 1 / sqrt(precision), margin = 7;
    return (crbm_grid){.count = (uint32_t)fmin((high - low) * deviation + 2 * margin + 1, 4e9),
                       .slot = block->first_slot + column,
                       .value = low / precision - margin * deviation,
                       .value_step = deviation,
                       .curvature = precision / 2,
                       .measure = deviation};
}

static void gaussian_subtract_self_energy(double *totals, crbm_matrix states, size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns;
    EACH_ROW (n_rows) {
        running_sum sum = sum_start();
        EACH_VECTOR (n) sum_add(&sum, vf_mul(vf_mul(GET(states), GET(states)), PARAM(block->params, PRECISION)));
        totals[row] -= sum_total(&sum) / 2;
    }
}

static void gaussian_add_gradient(crbm_matrix sums, crbm_matrix given, crbm_side side, const float *weights,
                                  size_t n_rows, const crbm_block *block) {
    const size_t n = block->n_columns;
    EACH_VECTOR (n) {
        const vf variance = vf_inverse(get_precision(block, PRECISION, i, left));
        vf sum = PARAM(sums, PRECISION);
        EACH_ROW (n_rows) {
            vf square = vf_mul(GET(given), GET(given));
            if (side == CRBM_HIDDEN) square = vf_mul(variance, vf_fma(variance, square, vf_set(1)));
            sum = vf_fma(vf_set(-weights[row] / 2), square, sum);
        }
        SET_PARAM(sums, PRECISION, sum);
    }
}

static void gaussian_learn(const crbm_block *block, crbm_matrix gradient, float rate) {
    const crbm_matrix params = block->params;
    EACH_VECTOR (block->n_columns)
        SET_PARAM(params, PRECISION,
                  step_precision(PARAM(params, PRECISION), PARAM(gradient, PRECISION), rate, 1e-2f,
                                 PARAM(params, PRECISION_CAP)));
}

static void gaussian_rescale(const crbm_block *block, const float *factors) {
    for (size_t i = 0; i < block->n_columns; i++) crbm_row(block->params, PRECISION)[i] /= factors[i] * factors[i];
}

static const crbm_unit gaussian = {
    .n_precisions = 1,
    .read = read_reals,
    .write = write_slots,
    .mean = gaussian_mean,
    .draw = gaussian_draw,
    .add_log_normaliser = gaussian_add_log_normaliser,
    .grid = gaussian_grid,
    .subtract_self_energy = gaussian_subtract_self_energy,
    .add_gradient = gaussian_add_gradient,
    .learn = gaussian_learn,
    .rescale = gaussian_rescale,
};
