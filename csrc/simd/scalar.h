/* Plain C as the one-lane case. This header defines the names that every instruction set supplies:
   `vf` is a vector of floats, `vi` one of 32-bit words that wrap, `vm` the result of a comparison. */
#include <math.h>
#include <string.h>

#include "../base.h"

#define LANES 1
#define REGISTERS 16

typedef float vf;
typedef uint32_t vi;
typedef bool vm;

CRBM_INLINE vf vf_set(float x) { return x; }
CRBM_INLINE vf vf_load(const float *p) { return *p; }
CRBM_INLINE vf vf_load_bytes(const uint8_t *p) { return *p; }
CRBM_INLINE void vf_store(float *p, vf x) { *p = x; }
/* Touch only the first n < LANES floats; the other lanes load as 0. */
CRBM_INLINE vf vf_load_part(const float *p, size_t n) { return n ? *p : 0; }
CRBM_INLINE void vf_store_part(float *p, vf x, size_t n) { if (n) *p = x; }

CRBM_INLINE vf vf_add(vf a, vf b) { return a + b; }
CRBM_INLINE vf vf_sub(vf a, vf b) { return a - b; }
CRBM_INLINE vf vf_mul(vf a, vf b) { return a * b; }
CRBM_INLINE vf vf_div(vf a, vf b) { return a / b; }
CRBM_INLINE vf vf_fma(vf a, vf b, vf c) { return a * b + c; }
CRBM_INLINE vf vf_min(vf a, vf b) { return a < b ? a : b; }
CRBM_INLINE vf vf_max(vf a, vf b) { return a > b ? a : b; }
CRBM_INLINE vf vf_sqrt(vf x) { return sqrtf(x); }
CRBM_INLINE float vf_sum(vf x) { return x; }

CRBM_INLINE vm vf_less(vf a, vf b) { return a < b; }     /* false for NaN */
CRBM_INLINE vm vf_differs(vf a, vf b) { return a != b; } /* true for NaN */
CRBM_INLINE vf vf_select(vm m, vf yes, vf no) { return m ? yes : no; }
CRBM_INLINE vm vm_xor(vm a, vm b) { return a != b; }
CRBM_INLINE uint32_t vm_bits(vm m) { return m; }

CRBM_INLINE vi vi_set(uint32_t x) { return x; }
CRBM_INLINE vi vi_lanes(void) { return 0; } /* 0, 1, 2, ... */
CRBM_INLINE vi vi_add(vi a, vi b) { return a + b; }
CRBM_INLINE vi vi_sub(vi a, vi b) { return a - b; }
CRBM_INLINE vi vi_and(vi a, vi b) { return a & b; }
CRBM_INLINE vi vi_xor(vi a, vi b) { return a ^ b; }
/* Macros, because some instruction sets need the distance as a literal. */
#define vi_shl(x, n) ((x) << (n))
#define vi_shr(x, n) ((x) >> (n))
#define vi_rotl(x, n) ((x) << (n) | (x) >> (32 - (n)))

CRBM_INLINE vf vf_from_int(vi x) { return (float)(int32_t)x; }
CRBM_INLINE vf vf_from_bits(vi x) { vf y; memcpy(&y, &x, sizeof y); return y; }
CRBM_INLINE vi vi_from_bits(vf x) { vi y; memcpy(&y, &x, sizeof y); return y; }
CRBM_INLINE vi vi_load(const uint32_t *p) { return *p; }
CRBM_INLINE void vi_store(uint32_t *p, vi x) { *p = x; }

CRBM_INLINE void vi_transpose(vi rows[LANES]) { (void)rows; }
