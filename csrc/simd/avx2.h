/* AVX2 with FMA. See scalar.h for what the names mean. */
#include <immintrin.h>

#include "../base.h"

#define LANES 8
#define REGISTERS 16

typedef __m256 vf;
typedef __m256i vi;
typedef __m256 vm;

CRBM_INLINE vi vi_set(uint32_t x) { return _mm256_set1_epi32((int)x); }
CRBM_INLINE vi vi_lanes(void) { return _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7); }
CRBM_INLINE vi first_lanes(size_t n) { return _mm256_cmpgt_epi32(vi_set((uint32_t)n), vi_lanes()); }

CRBM_INLINE vf vf_set(float x) { return _mm256_set1_ps(x); }
CRBM_INLINE vf vf_load(const float *p) { return _mm256_loadu_ps(p); }
CRBM_INLINE vf vf_load_bytes(const uint8_t *p) { return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)p))); }
CRBM_INLINE void vf_store(float *p, vf x) { _mm256_storeu_ps(p, x); }
CRBM_INLINE vf vf_load_part(const float *p, size_t n) { return _mm256_maskload_ps(p, first_lanes(n)); }
CRBM_INLINE void vf_store_part(float *p, vf x, size_t n) { _mm256_maskstore_ps(p, first_lanes(n), x); }

CRBM_INLINE vf vf_add(vf a, vf b) { return _mm256_add_ps(a, b); }
CRBM_INLINE vf vf_sub(vf a, vf b) { return _mm256_sub_ps(a, b); }
CRBM_INLINE vf vf_mul(vf a, vf b) { return _mm256_mul_ps(a, b); }
CRBM_INLINE vf vf_div(vf a, vf b) { return _mm256_div_ps(a, b); }
CRBM_INLINE vf vf_fma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
CRBM_INLINE vf vf_min(vf a, vf b) { return _mm256_min_ps(a, b); }
CRBM_INLINE vf vf_max(vf a, vf b) { return _mm256_max_ps(a, b); }
CRBM_INLINE vf vf_sqrt(vf x) { return _mm256_sqrt_ps(x); }
CRBM_INLINE float vf_sum(vf x) {
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

CRBM_INLINE vm vf_less(vf a, vf b) { return _mm256_cmp_ps(a, b, _CMP_LT_OQ); }
CRBM_INLINE vm vf_differs(vf a, vf b) { return _mm256_cmp_ps(a, b, _CMP_NEQ_UQ); }
CRBM_INLINE vf vf_select(vm m, vf yes, vf no) { return _mm256_blendv_ps(no, yes, m); }
CRBM_INLINE vm vm_xor(vm a, vm b) { return _mm256_xor_ps(a, b); }
CRBM_INLINE uint32_t vm_bits(vm m) { return (uint32_t)_mm256_movemask_ps(m); }

CRBM_INLINE vi vi_add(vi a, vi b) { return _mm256_add_epi32(a, b); }
CRBM_INLINE vi vi_sub(vi a, vi b) { return _mm256_sub_epi32(a, b); }
CRBM_INLINE vi vi_and(vi a, vi b) { return _mm256_and_si256(a, b); }
CRBM_INLINE vi vi_xor(vi a, vi b) { return _mm256_xor_si256(a, b); }
#define vi_shl _mm256_slli_epi32
#define vi_shr _mm256_srli_epi32
#define vi_rotl(x, n) vi_xor(vi_shl(x, n), vi_shr(x, 32 - (n)))

CRBM_INLINE vf vf_from_int(vi x) { return _mm256_cvtepi32_ps(x); }
CRBM_INLINE vf vf_from_bits(vi x) { return _mm256_castsi256_ps(x); }
CRBM_INLINE vi vi_from_bits(vf x) { return _mm256_castps_si256(x); }
CRBM_INLINE vi vi_load(const uint32_t *p) { return _mm256_loadu_si256((const vi *)p); }
CRBM_INLINE void vi_store(uint32_t *p, vi x) { _mm256_storeu_si256((vi *)p, x); }

/* Transpose the four 4 x 4 quarters, then exchange the two off the diagonal. */
CRBM_INLINE void vi_transpose(vi rows[LANES]) {
    vi quarters[LANES];
    CRBM_UNROLL for (int i = 0; i < LANES; i += 4) {
        vi a = _mm256_unpacklo_epi32(rows[i], rows[i + 1]), b = _mm256_unpacklo_epi32(rows[i + 2], rows[i + 3]);
        vi c = _mm256_unpackhi_epi32(rows[i], rows[i + 1]), d = _mm256_unpackhi_epi32(rows[i + 2], rows[i + 3]);
        quarters[i] = _mm256_unpacklo_epi64(a, b);
        quarters[i + 1] = _mm256_unpackhi_epi64(a, b);
        quarters[i + 2] = _mm256_unpacklo_epi64(c, d);
        quarters[i + 3] = _mm256_unpackhi_epi64(c, d);
    }
    CRBM_UNROLLED (i, 4) {
        rows[i] = _mm256_permute2x128_si256(quarters[i], quarters[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2x128_si256(quarters[i], quarters[i + 4], 0x31);
    }
}
