#include "kernels.h"

#ifdef CRBM_X86
#include <immintrin.h>
#include <math.h>
#include <string.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx2,fma,bmi,popcnt"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx512f,avx2,fma,bmi,popcnt")
#endif

#include "simd/avx512.h"
#define SET_NAME "avx512"
#define SET_TABLE crbm_kernels_avx512
#include "kernels/table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
