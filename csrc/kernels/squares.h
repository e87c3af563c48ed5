/* What adds up the variance of a sum of weight rows. */

static void add_squares(float *sums, const float *row, float factor, size_t width) {
    EACH_VECTOR (width) {
        const vf x = vf_get(row + i, left);
        vf_put(sums + i, vf_fma(vf_scale(x, factor), x, vf_get(sums + i, left)), left);
    }
}
