#include "kernels.h"

extern const crbm_kernels crbm_kernels_scalar, crbm_kernels_avx2, crbm_kernels_avx512, crbm_kernels_neon;

#if defined(CRBM_X86) && defined(_MSC_VER)
#include <immintrin.h>
#include <intrin.h>

/* The CPU must have the instructions, and the system must save their registers. */
static bool supports(uint32_t leaf7_features, uint32_t saved_registers) {
    const uint32_t fma_popcnt_osxsave = 1u << 12 | 1u << 23 | 1u << 27;
    int leaf1[4], leaf7[4];
    __cpuid(leaf1, 1);
    __cpuidex(leaf7, 7, 0);
    return (leaf1[2] & fma_popcnt_osxsave) == fma_popcnt_osxsave && (_xgetbv(0) & saved_registers) == saved_registers &&
           (leaf7[1] & leaf7_features) == leaf7_features;
}
static bool has_avx2(void) { return supports(1u << 3 | 1u << 5, 0x06); }
static bool has_avx512(void) { return has_avx2() && supports(1u << 16, 0xe6); }
#elif defined(CRBM_X86)
static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi");
}
static bool has_avx512(void) { return has_avx2() && __builtin_cpu_supports("avx512f"); }
#endif

const crbm_kernels *crbm_kernel_set(size_t rank) {
    const crbm_kernels *sets[3];
    size_t count = 0;
#if defined(CRBM_X86)
    if (has_avx512()) sets[count++] = &crbm_kernels_avx512;
    if (has_avx2()) sets[count++] = &crbm_kernels_avx2;
#elif defined(CRBM_ARM)
    sets[count++] = &crbm_kernels_neon;
#endif
    sets[count++] = &crbm_kernels_scalar;
    return rank < count ? sets[rank] : NULL;
}
