/* Double rectified linear units (Tubiana, Cocco & Monasson 2019). On each side of 0 the self-energy is
   gamma h^2 / 2 + theta h, so a unit is a mixture of two truncated Gaussians.

   On one side, |h| = (z - cut) / sqrt(gamma) for a standard normal z >= cut. With Q the normal's upper tail and phi
   its density, the side's mass is Q(cut) / phi(cut) / sqrt(gamma). */

enum { GAMMA = 0, THETA = 2 }; /* plus 0 for the positive side and 1 for the negative */

/* At variance 1, a rarely used side has to be wide. The floor bounds how steeply its mean can follow its input. */
#define LEAST_GAMMA 0.1f
#define MOST_GAMMA 1e4f
#define ROOT_TWO_PI 2.50662827f

/* For x >= 0, the r in phi(x) / Q(x) = x + 1 / (x + r). It gives the moments of z - x without cancellation.
   A least-squares fit in t = 3 / (3 + x), good to 5e-7 on the whole half-line. */
CRBM_INLINE vf tail_remainder(vf x) {
    static const float fit[] = {1.06467467f,    3.70579640e-1f, -1.43129434e-1f, -1.00379629e-1f,
                                5.76697241e-2f, 2.87200183e-2f, -2.77822053e-2f, -6.27481356e-3f,
                                1.07220171e-2f, 6.78362716e-4f, -2.16475803e-3f};
    vf t = vf_div(vf_set(3), vf_add(x, vf_set(3)));
    return vf_mul(t, vf_polynomial(vf_fma(t, vf_set(2), vf_set(-1)), fit, 11));
}

CRBM_INLINE vf hazard(vf x) { return vf_add(x, vf_inverse(vf_add(x, tail_remainder(x)))); }

typedef struct {
    vf deviation, cut;
    vf mass, log_scale; /* the mass is mass * exp(log_scale) */
    vf small_tail;      /* Q(|cut|) */
    vf first, second;   /* E|h| and E h^2 */
} drelu_side;

CRBM_INLINE drelu_side describe_side(vf cut, vf deviation) {
    const vm wide = vf_less(cut, vf_set(0)); /* the side holds the Gaussian's peak */
    vf x = vf_abs(cut), remainder = tail_remainder(x), excess = vf_inverse(vf_add(x, remainder));
    vf ratio = vf_inverse(vf_add(x, excess)), half_square = vf_scale(vf_mul(x, x), 0.5f);
    vf density = vf_scale(vf_exp(vf_neg(half_square)), 1 / ROOT_TWO_PI);
    drelu_side side = {.deviation = deviation, .cut = cut, .small_tail = vf_mul(density, ratio)};
    vf large_tail = vf_sub(vf_set(1), side.small_tail), wide_excess = vf_add(x, vf_div(density, large_tail));
    side.mass = vf_mul(deviation, vf_select(wide, vf_scale(large_tail, ROOT_TWO_PI), ratio));
    side.log_scale = vf_select(wide, half_square, vf_set(0));
    side.first = vf_mul(deviation, vf_select(wide, wide_excess, excess));
    side.second = vf_mul(vf_mul(deviation, deviation),
                         vf_select(wide, vf_fma(x, wide_excess, vf_set(1)), vf_mul(remainder, excess)));
    return side;
}

typedef struct {
    vf deviations[2], thetas[2];
} drelu_params;

CRBM_INLINE drelu_params get_drelu_params(const crbm_block *block, size_t i, size_t left) {
    drelu_params params;
    CRBM_UNROLLED (s, 2) {
        params.deviations[s] = vf_inverse(vf_sqrt(get_precision(block, GAMMA + s, i, left)));
        params.thetas[s] = PARAM(block->params, THETA + s);
    }
    return params;
}

typedef struct {
    drelu_side sides[2];
    vf shares[2];
    vf mass, log_scale;
} drelu_mixture;

CRBM_INLINE drelu_mixture describe(vf input, const drelu_params *p) {
    drelu_mixture m;
    m.sides[0] = describe_side(vf_mul(vf_sub(p->thetas[0], input), p->deviations[0]), p->deviations[0]);
    m.sides[1] = describe_side(vf_mul(vf_sub(input, p->thetas[1]), p->deviations[1]), p->deviations[1]);
    m.log_scale = vf_max(m.sides[0].log_scale, m.sides[1].log_scale);
    CRBM_UNROLLED (s, 2) m.shares[s] = vf_mul(m.sides[s].mass, vf_exp(vf_sub(m.sides[s].log_scale, m.log_scale)));
    m.mass = vf_add(m.shares[0], m.shares[1]);
    CRBM_UNROLLED (s, 2) m.shares[s] = vf_mul(m.shares[s], vf_inverse(m.mass));
    return m;
}

static void drelu_mean(crbm_matrix means, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
    EACH_VECTOR (block->n_columns) {
        const drelu_params params = get_drelu_params(block, i, left);
        EACH_ROW (n_rows) {
            drelu_mixture m = describe(GET(inputs), &params);
            PUT(means, vf_sub(vf_mul(m.shares[0], m.sides[0].first), vf_mul(m.shares[1], m.sides[1].first)));
        }
    }
}

/* For x >= 0, the t >= 0 with Q(x + t) = Q(x) exp(-drop). The hazard is nearly a line, which gives a start within
   a few percent; Newton's method on log Q does the rest. Unlike rejection, every lane takes the same steps. */
CRBM_INLINE vf tail_quantile(vf x, vf drop) {
    const vf start = hazard(x);
    vf t = vf_div(vf_scale(drop, 2), vf_add(start, vf_sqrt(vf_fma(start, start, vf_scale(drop, 1.55f)))));
    CRBM_UNROLLED (step, 2) {
        vf slope = hazard(vf_add(x, t));
        vf fallen = vf_fma(t, vf_fma(t, vf_set(0.5f), x), vf_log(vf_div(slope, start)));
        t = vf_add(t, vf_div(vf_sub(drop, fallen), slope));
    }
    return t;
}

/* z - cut for a standard normal z >= cut. A cut below 0 is measured from 0 instead, upward or downward. */
CRBM_INLINE vf draw_excess(vf cut, vf small_tail, vf u) {
    const vm wide = vf_less(cut, vf_set(0));
    vf above = vf_mul(u, vf_sub(vf_set(1), small_tail));
    vf below = vf_max(vf_fma(u, small_tail, vf_sub(vf_set(1), u)), vf_set(0x1p-25f));
    vf kept = vf_select(wide, vf_scale(vf_min(above, below), 2), u);
    vf t = tail_quantile(vf_max(cut, vf_set(0)), vf_abs(vf_log(kept)));
    return vf_max(vf_select(wide, vf_sub(vf_select(vf_less(above, below), t, vf_neg(t)), cut), t), vf_set(0));
}

static void drelu_draw(crbm_matrix states, crbm_matrix inputs, size_t n_rows, const crbm_block *block,
                       const crbm_stream *stream) {
    EACH_VECTOR (block->n_columns) {
        const drelu_params params = get_drelu_params(block, i, left);
        EACH_ROW (n_rows) {
            vi words[4];
            random_words(words, stream, row, block->first_slot + i);
            drelu_mixture m = describe(GET(inputs), &params);
            const drelu_side *up = &m.sides[0], *down = &m.sides[1];
            vm negative = vf_less(m.shares[0], uniform(words[0]));
            vf excess = draw_excess(vf_select(negative, down->cut, up->cut),
                                    vf_select(negative, down->small_tail, up->small_tail), uniform(words[1]));
            PUT(states, vf_mul(excess, vf_select(negative, vf_neg(down->deviation), up->deviation)));
        }
    }
}

static void drelu_add_log_normaliser(double *totals, crbm_matrix inputs, size_t n_rows, const crbm_block *block) {
    EACH_VECTOR (block->n_columns) {
        const drelu_params params = get_drelu_params(block, i, left);
        EACH_ROW (n_rows) {
            drelu_mixture m = describe(GET(inputs), &params);
            totals[row] += vf_sum(vf_trim(vf_add(m.log_scale, vf_log(m.mass)), 0, left));
        }
    }
}

static void drelu_subtract_self_energy(double *totals, crbm_matrix states, size_t n_rows, const crbm_block *block) {
    EACH_ROW (n_rows) {
        running_sum sum = sum_start();
        EACH_VECTOR (block->n_columns) {
            vf h = GET(states);
            vm negative = vf_less(h, vf_set(0));
            vf gamma = vf_select(negative, PARAM(block->params, GAMMA + 1), PARAM(block->params, GAMMA));
            vf theta = vf_select(negative, PARAM(block->params, THETA + 1), PARAM(block->params, THETA));
            sum_add(&sum, vf_mul(h, vf_fma(vf_scale(gamma, 0.5f), h, theta)));
        }
        totals[row] -= sum_total(&sum);
    }
}

static void drelu_add_gradient(crbm_matrix sums, crbm_matrix inputs, crbm_side side, const float *weights,
                               size_t n_rows, const crbm_block *block) {
    (void)side; /* always hidden */
    EACH_VECTOR (block->n_columns) {
        const drelu_params params = get_drelu_params(block, i, left);
        vf totals[CRBM_MAX_PARAMS];
        CRBM_UNROLLED (p, CRBM_MAX_PARAMS) totals[p] = PARAM(sums, p);
        EACH_ROW (n_rows) {
            drelu_mixture m = describe(GET(inputs), &params);
            CRBM_UNROLLED (s, 2) {
                vf share = vf_scale(m.shares[s], weights[row]);
                totals[GAMMA + s] = vf_fma(vf_scale(share, -0.5f), m.sides[s].second, totals[GAMMA + s]);
                totals[THETA + s] = vf_fma(s ? share : vf_neg(share), m.sides[s].first, totals[THETA + s]);
            }
        }
        CRBM_UNROLLED (p, CRBM_MAX_PARAMS) SET_PARAM(sums, p, totals[p]);
    }
}

static void drelu_learn(const crbm_block *block, crbm_matrix gradient, float rate) {
    const crbm_matrix params = block->params;
    EACH_VECTOR (block->n_columns) {
        for (size_t s = 0; s < 2; s++) {
            SET_PARAM(params, GAMMA + s,
                      step_precision(PARAM(params, GAMMA + s), PARAM(gradient, GAMMA + s), rate, LEAST_GAMMA,
                                     vf_set(MOST_GAMMA)));
            SET_PARAM(params, THETA + s, vf_fma(vf_set(rate), PARAM(gradient, THETA + s), PARAM(params, THETA + s)));
        }
    }
}

static void drelu_rescale(const crbm_block *block, const float *factors) {
    for (size_t s = 0; s < 2; s++) {
        for (size_t i = 0; i < block->n_columns; i++) {
            crbm_row(block->params, GAMMA + s)[i] /= factors[i] * factors[i];
            crbm_row(block->params, THETA + s)[i] /= factors[i];
        }
    }
}

static const crbm_unit drelu = {
    .n_precisions = 2,
    .read = read_reals,
    .write = write_slots,
    .mean = drelu_mean,
    .draw = drelu_draw,
    .add_log_normaliser = drelu_add_log_normaliser,
    .subtract_self_energy = drelu_subtract_self_energy,
    .add_gradient = drelu_add_gradient,
    .learn = drelu_learn,
    .rescale = drelu_rescale,
};
