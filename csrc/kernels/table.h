/* Compiles every kernel for the instruction set whose simd/ header came before. */
#include <math.h>
#include <string.h>

/* clang-format off: each file builds on those above it */
#include "../simd/math.h"
#include "../simd/random.h"
#include "dense.h"
#include "lists.h"
#include "row_sums.h"
#include "group_sums.h"
#include "tiles.h"
#include "softplus_table.h"
#include "squares.h"
#include "weights.h"
#include "identity.h"
#include "../units/shared.h"
#include "../units/binary.h"
#include "../units/categorical.h"
#include "../units/gaussian.h"
#include "../units/drelu.h"
/* clang-format on */

const crbm_kernels SET_TABLE = {
    .name = SET_NAME,
    .lanes = LANES,
    .most_fixed_vectors = REGISTERS == 32 ? MAX_PANEL : 6,
    .units = {[CRBM_BINARY] = &binary,
              [CRBM_CATEGORICAL] = &categorical,
              [CRBM_GAUSSIAN] = &gaussian,
              [CRBM_DRELU] = &drelu},
    .copy = copy,
    .convert = convert,
    .axpy = axpy,
    .add_dots = add_dots,
    .merge = merge,
    .centre = centre,
    .add_rows = add_rows,
    .add_magnitudes = add_magnitudes,
    .largest_magnitude = largest_magnitude,
    .survey = survey,
    .list_rows = list_rows,
    .list_flips = list_flips,
    .transpose_bits = transpose_bits,
    .sum_rows = sum_rows,
    .sum_flips = sum_flips,
    .sum_groups = sum_groups,
    .multiply = multiply,
    .exponentiate = exponentiate,
    .add_softplus_table = add_softplus_table,
    .add_squares = add_squares,
    .update = update,
    .apply_gains = apply_gains,
    .pack_transposed = pack_transposed,
    .pack_fixed = pack_fixed,
    .pack_fixed_transposed = pack_fixed_transposed,
    .count_similar = count_similar,
    .draw_uniforms = draw_uniforms,
};
