// The sides of the device's cooperative matrices, and the lanes of a subgroup that hold one.

layout(constant_id = 40) const uint MATRIX_M = 16;
layout(constant_id = 41) const uint MATRIX_N = 16;
layout(constant_id = 42) const uint MATRIX_K = 16;
layout(constant_id = 43) const uint LANES = 32;
