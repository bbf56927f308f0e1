# Every kernel loops over its work, so each grid is capped at 32,768 workgroups of 64.
matmul:
  types: {T: [float, half]}
  inputs:
    a: T[M, K]
    b: T[K, N]
  outputs:
    y: T[M, N]
  constants: {M: M, K: K, N: N}
  global_size: min(M * N, 2097152)
  shaders:
    "matmul_tiled_*":
      global_size: 64 * min(ceil_div(M, TILE) * ceil_div(N, TILE), 32768)
    "matmul_row_*":
      global_size: 64 * min(M * N, 32768)
      requires: [M <= 8]
  flops: 2 * M * K * N
  reference: reference.py:matmul

linear:
  types: {T: [float, half]}
  inputs:
    x: T[*B, K]
    weight: T[O, K]
    bias: T[O]
  outputs:
    y: T[*B, O]
  constants: {count: numel(y), in_features: K, out_features: O}
  global_size: min(numel(y), 2097152)
  shaders:
    "linear_tiled_*":
      global_size: 64 * min(ceil_div(numel(B), TILE) * ceil_div(O, TILE), 32768)
    "linear_row_*":
      global_size: 64 * min(numel(y), 32768)
      requires: [numel(B) <= 8]
  flops: 2 * numel(y) * K
  reference: reference.py:linear
