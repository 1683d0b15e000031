// Packed weights hold each MATRIX_K x MATRIX_N block of B in f16, in the order in which the lanes
// of a subgroup hold a matrix. A lane loads its elements as whole vectors, straight from memory:
// [GROUPS][K_BLOCKS][N_BLOCKS][PARTS][VECTORS][LANES]. Zeros fill them up to whole tiles.
//
// PARTS   2 where each number is split into two halves, as scaling.glsl says, and otherwise 1.
// OCTETS  The columns of each subgroup's part are shuffled, as octets.glsl says.

layout(constant_id = 44) const uint LANE_LENGTH = 8;  // A lane's elements of a B matrix.
layout(constant_id = 45) const uint K_BLOCKS = 1;
layout(constant_id = 46) const uint N_BLOCKS = 1;
layout(constant_id = 48) const uint SUM_RUN = 1;  // A lane's elements in one row of the sums.

const uint VECTORS = (LANE_LENGTH + 7) / 8;
