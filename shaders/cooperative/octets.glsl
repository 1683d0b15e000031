// Takes f16 outputs from the subgroups' matrices straight to memory, eight channels at a time.
//
// Each lane holds SUM_RUN columns of a matrix in each of its rows. They need not be neighbours, so
// pack.comp has shuffled the columns of B: a lane's columns in the matrices across are then octets
// of channels, and the octets of the lanes in a row follow each other.

layout(binding = 3, std430) readonly restrict buffer ResidualOctets { uvec4 residual_octets[]; };
layout(binding = 4, std430) restrict buffer ResultOctets { uvec4 result_octets[]; };

const uint ROW_LANES = MATRIX_N / SUM_RUN;
const uint ROWS_AT_ONCE = LANES / ROW_LANES;
const uint LANE_OCTETS = ACROSS * SUM_RUN / 8;

void fetch_early() {}

vec4 biases[2 * LANE_OCTETS];

// Counts from the tile's corner.
uint first_quad(uint octet) {
  return column * (PART_N / 4) + 2 * (octet * ROW_LANES + gl_SubgroupInvocationID % ROW_LANES);
}

void fetch_late() {
  [[unroll]] for (uint i = 0; i < biases.length(); ++i) {
    biases[i] = bias_of(first_n / 4 + first_quad(i / 2) + i % 2);
  }
}

void emit_octet(Target to, uint octet, vec4 values[2]) {
  uint index = to.exists ? index_of(to) / 2 : 0;
#if RESIDUAL
  uvec4 added = residual_octets[index];
#else
  uvec4 added = uvec4(0);
#endif
  uvec4 halves = uvec4(narrow(finished(values[0], biases[2 * octet], widen(added.xy))),
                       narrow(finished(values[1], biases[2 * octet + 1], widen(added.zw))));
  if (to.exists) result_octets[index] = halves;
}

void emit_sums() {
  [[unroll]] for (uint strip = 0; strip < DOWN; ++strip) {
    [[unroll]] for (uint run = 0; run < MATRIX_M / ROWS_AT_ONCE; ++run) {
      uint line = strip * MATRIX_M + run * ROWS_AT_ONCE + gl_SubgroupInvocationID / ROW_LANES;
      [[unroll]] for (uint octet = 0; octet < LANE_OCTETS; ++octet) {
        vec4 values[2];
        [[unroll]] for (uint i = 0; i < 8; ++i) {
          uint slot = 8 * octet + i;
          values[i / 4][i % 4] =
              sums[strip * ACROSS + slot / SUM_RUN][run * SUM_RUN + slot % SUM_RUN];
        }
        emit_octet(target_at(row * PART_M + line, first_quad(octet)), octet, values);
      }
    }
  }
}
