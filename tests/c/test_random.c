#include "harness.h"

/* clang-format off: each file builds on those above it */
#include "simd/scalar.h"
#include "simd/math.h"
#include "simd/random.h"
/* clang-format on */

/* From Random123's kat_vectors, for threefry4x32 with 13 rounds. */
static const struct {
    uint32_t counter[4], key[4], expected[4];
} known[] = {
    {{0, 0, 0, 0}, {0, 0, 0, 0}, {0x531c7e4f, 0x39491ee5, 0x2c855a92, 0x3d6abf9a}},
    {{~0u, ~0u, ~0u, ~0u}, {~0u, ~0u, ~0u, ~0u}, {0xc4189358, 0x1c9cc83a, 0xd5881c67, 0x6a0a89e0}},
    {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
     {0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89},
     {0x4aa71d8f, 0x734738c2, 0x431fc6a8, 0xae6debf1}},
};

static void threefry_gives_the_known_answers(const crbm_kernels *kernels) {
    for (size_t i = 0; i < COUNT(known); i++) {
        uint32_t words[4];
        memcpy(words, known[i].counter, sizeof words);
        threefry(words, known[i].key);
        CHECK(!memcmp(words, known[i].expected, sizeof words));
    }
    float first;
    kernels->draw_uniforms(&first, 1, &(crbm_stream){0});
    CHECK_CLOSE(first, known[0].expected[0] * 0x1p-32, 1e-7);
}

static void vector_uniforms_are_the_scalar_ones(const crbm_kernels *kernels) {
    enum { N = 100 };
    const crbm_stream stream = {
        .seed = 0x0123456789abcdef, .step = 0xfedcba9876543210, .sweep = 3, .chain = UINT32_MAX - 9, .purpose = 5};
    float actual[N], expected[N];
    kernels->draw_uniforms(actual, N, &stream);
    draw_uniforms(expected, N, &stream);
    for (size_t i = 0; i < N; i++) CHECK_CLOSE(actual[i], expected[i], 1e-7);
}

const test random_tests[] = {TEST(threefry_gives_the_known_answers), TEST(vector_uniforms_are_the_scalar_ones), {0}};
