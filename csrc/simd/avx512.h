/* AVX-512F. See scalar.h for what the names mean. */
#include <immintrin.h>

#include "../base.h"

#define LANES 16
#define REGISTERS 32

typedef __m512 vf;
typedef __m512i vi;
typedef __mmask16 vm;

CRBM_INLINE vm first_lanes(size_t n) { return (vm)((1u << n) - 1); }

CRBM_INLINE vf vf_set(float x) { return _mm512_set1_ps(x); }
CRBM_INLINE vf vf_load(const float *p) { return _mm512_loadu_ps(p); }
CRBM_INLINE vf vf_load_bytes(const uint8_t *p) { return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)p))); }
CRBM_INLINE void vf_store(float *p, vf x) { _mm512_storeu_ps(p, x); }
CRBM_INLINE vf vf_load_part(const float *p, size_t n) { return _mm512_maskz_loadu_ps(first_lanes(n), p); }
CRBM_INLINE void vf_store_part(float *p, vf x, size_t n) { _mm512_mask_storeu_ps(p, first_lanes(n), x); }

CRBM_INLINE vf vf_add(vf a, vf b) { return _mm512_add_ps(a, b); }
CRBM_INLINE vf vf_sub(vf a, vf b) { return _mm512_sub_ps(a, b); }
CRBM_INLINE vf vf_mul(vf a, vf b) { return _mm512_mul_ps(a, b); }
CRBM_INLINE vf vf_div(vf a, vf b) { return _mm512_div_ps(a, b); }
CRBM_INLINE vf vf_fma(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
CRBM_INLINE vf vf_min(vf a, vf b) { return _mm512_min_ps(a, b); }
CRBM_INLINE vf vf_max(vf a, vf b) { return _mm512_max_ps(a, b); }
CRBM_INLINE vf vf_sqrt(vf x) { return _mm512_sqrt_ps(x); }
CRBM_INLINE float vf_sum(vf x) { return _mm512_reduce_add_ps(x); }

CRBM_INLINE vm vf_less(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
CRBM_INLINE vm vf_differs(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_NEQ_UQ); }
CRBM_INLINE vf vf_select(vm m, vf yes, vf no) { return _mm512_mask_blend_ps(m, no, yes); }
CRBM_INLINE vm vm_xor(vm a, vm b) { return _mm512_kxor(a, b); }
CRBM_INLINE uint32_t vm_bits(vm m) { return m; }

CRBM_INLINE vi vi_set(uint32_t x) { return _mm512_set1_epi32((int)x); }
CRBM_INLINE vi vi_lanes(void) { return _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15); }
CRBM_INLINE vi vi_add(vi a, vi b) { return _mm512_add_epi32(a, b); }
CRBM_INLINE vi vi_sub(vi a, vi b) { return _mm512_sub_epi32(a, b); }
CRBM_INLINE vi vi_and(vi a, vi b) { return _mm512_and_si512(a, b); }
CRBM_INLINE vi vi_xor(vi a, vi b) { return _mm512_xor_si512(a, b); }
#define vi_shl _mm512_slli_epi32
#define vi_shr _mm512_srli_epi32
#define vi_rotl _mm512_rol_epi32

CRBM_INLINE vf vf_from_int(vi x) { return _mm512_cvtepi32_ps(x); }
CRBM_INLINE vf vf_from_bits(vi x) { return _mm512_castsi512_ps(x); }
CRBM_INLINE vi vi_from_bits(vf x) { return _mm512_castps_si512(x); }
CRBM_INLINE vi vi_load(const uint32_t *p) { return _mm512_loadu_si512(p); }
CRBM_INLINE void vi_store(uint32_t *p, vi x) { _mm512_storeu_si512(p, x); }

/* Zipping the first half of the rows with the second, log2(LANES) times, is a transpose. */
CRBM_INLINE void vi_transpose(vi rows[LANES]) {
    const vi low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const vi high = vi_add(low, vi_set(8));
    CRBM_UNROLLED (round, 4) {
        vi zipped[LANES];
        CRBM_UNROLLED (i, 8) {
            zipped[2 * i] = _mm512_permutex2var_epi32(rows[i], low, rows[i + 8]);
            zipped[2 * i + 1] = _mm512_permutex2var_epi32(rows[i], high, rows[i + 8]);
        }
        CRBM_UNROLLED (i, LANES) rows[i] = zipped[i];
    }
}

/* As list_bits in kernels/lists.h, with no branch to mispredict. */
#define HAS_LIST_MANY_BITS
CRBM_INLINE size_t list_many_bits(uint32_t *out, uint64_t word, uint32_t first) {
    size_t count = 0;
    CRBM_UNROLLED (part, 4) {
        const vm bits = (vm)(word >> part * LANES);
        vi_store(out + count, _mm512_maskz_compress_epi32(bits, vi_add(vi_set(first + part * LANES), vi_lanes())));
        count += crbm_count_bits(bits);
    }
    return count;
}
