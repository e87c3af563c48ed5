#include "kernels.h"
#include "simd/scalar.h"
#define SET_NAME "scalar"
#define SET_TABLE crbm_kernels_scalar
#include "kernels/table.h"
