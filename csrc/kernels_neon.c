#include "kernels.h"

#ifdef CRBM_ARM
#include "simd/neon.h"
#define SET_NAME "neon"
#define SET_TABLE crbm_kernels_neon
#include "kernels/table.h"
#endif
