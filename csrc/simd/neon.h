/* NEON on 64-bit Arm. See scalar.h for what the names mean. */
#include <arm_neon.h>
#include <string.h>

#include "../base.h"

#define LANES 4
#define REGISTERS 32

typedef float32x4_t vf;
typedef uint32x4_t vi;
typedef uint32x4_t vm;

CRBM_INLINE vf vf_set(float x) { return vdupq_n_f32(x); }
CRBM_INLINE vf vf_load(const float *p) { return vld1q_f32(p); }
CRBM_INLINE vf vf_load_bytes(const uint8_t *p) {
    uint32_t four;
    memcpy(&four, p, sizeof four);
    return vcvtq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(four)))));
}
CRBM_INLINE void vf_store(float *p, vf x) { vst1q_f32(p, x); }
CRBM_INLINE vf vf_load_part(const float *p, size_t n) {
    vf x = vf_set(0);
    if (n > 0) x = vld1q_lane_f32(p, x, 0);
    if (n > 1) x = vld1q_lane_f32(p + 1, x, 1);
    if (n > 2) x = vld1q_lane_f32(p + 2, x, 2);
    return x;
}
CRBM_INLINE void vf_store_part(float *p, vf x, size_t n) {
    if (n > 0) vst1q_lane_f32(p, x, 0);
    if (n > 1) vst1q_lane_f32(p + 1, x, 1);
    if (n > 2) vst1q_lane_f32(p + 2, x, 2);
}

CRBM_INLINE vf vf_add(vf a, vf b) { return vaddq_f32(a, b); }
CRBM_INLINE vf vf_sub(vf a, vf b) { return vsubq_f32(a, b); }
CRBM_INLINE vf vf_mul(vf a, vf b) { return vmulq_f32(a, b); }
CRBM_INLINE vf vf_div(vf a, vf b) { return vdivq_f32(a, b); }
CRBM_INLINE vf vf_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
CRBM_INLINE vf vf_min(vf a, vf b) { return vminq_f32(a, b); }
CRBM_INLINE vf vf_max(vf a, vf b) { return vmaxq_f32(a, b); }
CRBM_INLINE vf vf_sqrt(vf x) { return vsqrtq_f32(x); }
CRBM_INLINE float vf_sum(vf x) { return vaddvq_f32(x); }

CRBM_INLINE vi vi_set(uint32_t x) { return vdupq_n_u32(x); }
CRBM_INLINE vi vi_load(const uint32_t *p) { return vld1q_u32(p); }
CRBM_INLINE void vi_store(uint32_t *p, vi x) { vst1q_u32(p, x); }
CRBM_INLINE vi vi_lanes(void) { static const uint32_t lanes[] = {0, 1, 2, 3}; return vi_load(lanes); }
CRBM_INLINE vi vi_add(vi a, vi b) { return vaddq_u32(a, b); }
CRBM_INLINE vi vi_sub(vi a, vi b) { return vsubq_u32(a, b); }
CRBM_INLINE vi vi_and(vi a, vi b) { return vandq_u32(a, b); }
CRBM_INLINE vi vi_xor(vi a, vi b) { return veorq_u32(a, b); }
#define vi_shl vshlq_n_u32
#define vi_shr vshrq_n_u32
#define vi_rotl(x, n) vsriq_n_u32(vshlq_n_u32(x, n), x, 32 - (n))

CRBM_INLINE vm vf_less(vf a, vf b) { return vcltq_f32(a, b); }
CRBM_INLINE vm vf_differs(vf a, vf b) { return vmvnq_u32(vceqq_f32(a, b)); }
CRBM_INLINE vf vf_select(vm m, vf yes, vf no) { return vbslq_f32(m, yes, no); }
CRBM_INLINE vm vm_xor(vm a, vm b) { return veorq_u32(a, b); }
CRBM_INLINE uint32_t vm_bits(vm m) { static const uint32_t bits[] = {1, 2, 4, 8}; return vaddvq_u32(vi_and(m, vi_load(bits))); }

CRBM_INLINE vf vf_from_int(vi x) { return vcvtq_f32_s32(vreinterpretq_s32_u32(x)); }
CRBM_INLINE vf vf_from_bits(vi x) { return vreinterpretq_f32_u32(x); }
CRBM_INLINE vi vi_from_bits(vf x) { return vreinterpretq_u32_f32(x); }

CRBM_INLINE void vi_transpose(vi rows[LANES]) {
    vi a = vzip1q_u32(rows[0], rows[2]), b = vzip2q_u32(rows[0], rows[2]);
    vi c = vzip1q_u32(rows[1], rows[3]), d = vzip2q_u32(rows[1], rows[3]);
    rows[0] = vzip1q_u32(a, c);
    rows[1] = vzip2q_u32(a, c);
    rows[2] = vzip1q_u32(b, d);
    rows[3] = vzip2q_u32(b, d);
}
