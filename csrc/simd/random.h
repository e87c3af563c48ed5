/* Threefry-4x32 with 13 rounds (Salmon, Moraes, Dror & Shaw 2011), one counter to a lane.
   It needs only add, rotate and xor, which every instruction set has at full width. */

#define MIX(a, b, distance) (x[a] = vi_add(x[a], x[b]), x[b] = vi_xor(vi_rotl(x[b], distance), x[a]))
#define EVEN_ROUND(first, second) (MIX(0, 1, first), MIX(2, 3, second))
#define ODD_ROUND(first, second) (MIX(0, 3, first), MIX(2, 1, second))

CRBM_INLINE void inject_key(vi x[4], const uint32_t schedule[5], uint32_t count) {
    CRBM_UNROLLED (i, 4) x[i] = vi_add(x[i], vi_set(schedule[(count + i) % 5] + (i == 3 ? count : 0)));
}

/* Turns the counter x into random bits. */
CRBM_INLINE void threefry(vi x[4], const uint32_t key[4]) {
    const uint32_t schedule[5] = {key[0], key[1], key[2], key[3], 0x1BD11BDAu ^ key[0] ^ key[1] ^ key[2] ^ key[3]};
    inject_key(x, schedule, 0);
    EVEN_ROUND(10, 26), ODD_ROUND(11, 21), EVEN_ROUND(13, 27), ODD_ROUND(23, 5);
    inject_key(x, schedule, 1);
    EVEN_ROUND(6, 20), ODD_ROUND(17, 11), EVEN_ROUND(25, 10), ODD_ROUND(18, 20);
    inject_key(x, schedule, 2);
    EVEN_ROUND(10, 26), ODD_ROUND(11, 21), EVEN_ROUND(13, 27), ODD_ROUND(23, 5);
    inject_key(x, schedule, 3);
    EVEN_ROUND(6, 20);
}

CRBM_INLINE void random_words_at(vi words[4], const crbm_stream *stream, vi rows, vi slots) {
    const uint32_t key[4] = {(uint32_t)stream->seed, (uint32_t)(stream->seed >> 32), stream->purpose, stream->sweep};
    words[0] = slots;
    words[1] = vi_add(vi_set(stream->chain), rows);
    words[2] = vi_set((uint32_t)stream->step);
    words[3] = vi_set((uint32_t)(stream->step >> 32));
    threefry(words, key);
}

/* Four words for each of the slots `slot`, `slot + 1`, ... of the stream's chain number `row`. */
CRBM_INLINE void random_words(vi words[4], const crbm_stream *stream, size_t row, size_t slot) {
    random_words_at(words, stream, vi_set((uint32_t)row), vi_add(vi_set((uint32_t)slot), vi_lanes()));
}

/* The same for one slot of the chains `row`, `row + 1`, ... */
CRBM_INLINE void random_words_by_chain(vi words[4], const crbm_stream *stream, size_t row, size_t slot) {
    random_words_at(words, stream, vi_add(vi_set((uint32_t)row), vi_lanes()), vi_set((uint32_t)slot));
}

/* In (0, 1], in steps of 2^-31 near 0. Leaves the word's lowest bit unused. */
CRBM_INLINE vf uniform(vi word) { return vf_fma(vf_from_int(vi_shr(word, 1)), vf_set(0x1p-31f), vf_set(0x1p-32f)); }

/* Two standard normals from two words (Box & Muller 1958), with the angle in the right half-plane and a random sign. */
CRBM_INLINE void normal_pair(vf normals[2], const vi words[2]) {
    static const float sine[] = {1, -1.f / 6, 1.f / 120, -1.f / 5040, 1.f / 362880, -1.f / 39916800};
    static const float cosine[] = {1, -1.f / 2, 1.f / 24, -1.f / 720, 1.f / 40320, -1.f / 3628800, 1.f / 479001600};
    vf radius = vf_sqrt(vf_abs(vf_scale(vf_log(uniform(words[0])), 2)));
    radius = vf_from_bits(vi_xor(vi_from_bits(radius), vi_shl(words[0], 31)));
    vf angle = vf_scale(vf_from_int(words[1]), 3.14159265f * 0x1p-32f), square = vf_mul(angle, angle);
    normals[0] = vf_mul(radius, vf_polynomial(square, cosine, 7));
    normals[1] = vf_mul(vf_mul(radius, angle), vf_polynomial(square, sine, 6));
}

static void draw_uniforms(float *out, size_t n_rows, const crbm_stream *stream) {
    for (size_t row = 0; row < n_rows; row++) {
        vi words[4];
        random_words(words, stream, row, 0);
        vf_put(out + row, uniform(words[0]), 1);
    }
}
