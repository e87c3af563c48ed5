#include "kernels.h"

#ifdef CRBM_X86
#include <immintrin.h>
#include <math.h>
#include <string.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,bmi,popcnt"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma,bmi,popcnt")
#endif

#include "simd/avx2.h"
#define SET_NAME "avx2"
#define SET_TABLE crbm_kernels_avx2
#include "kernels/table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
