conv2d:
  types: {T: [float, half]}
  inputs:
    x: T[N, C, H, W]
    weight: T[O, C, KH, KW]
    bias: T[O]
  outputs:
    y: T[N, O, OH, OW]
  attrs:
    stride: {type: int, default: 1}
    padding: {type: int, default: 0}
  sizes:
    OH: (H + 2 * padding - KH) / stride + 1
    OW: (W + 2 * padding - KW) / stride + 1
  requires: [stride > 0, padding >= 0, H + 2 * padding >= KH, W + 2 * padding >= KW]
  constants:
    in_size: W, H
    out_size: OW, OH
    kernel: KW, KH
    in_channels: C
    out_channels: O
    stride: stride
    padding: padding
    count: numel(y)
  global_size: min(numel(y), 2097152)
  flops: 2 * numel(y) * C * KH * KW
  reference: reference.py:conv2d

conv2d_pw:
  types: {T: [float, half]}
  inputs:
    x: T[N, C, H, W]
    weight: T[O, C, 1, 1]
    bias: T[O]
  outputs:
    y: T[N, O, H, W]
  constants: {size: [W, H], batch: N, in_channels: C, out_channels: O}
  global_size: min(N * O * ceil_div(H, TILE_SIZE_Y) * ceil_div(W, TILE_SIZE_X), 2097152)
  flops: 2 * numel(y) * C
  reference: reference.py:conv2d

conv2d_winograd:
  types: {T: [float, half]}
  inputs:
    x: T[N, C, H, W]
    weight: T[O, C, 3, 3]
    bias: T[O]
  outputs:
    y: T[N, O, OH, OW]
  attrs:
    padding: {type: int, default: 0}
  sizes:
    OH: H + 2 * padding - 2
    OW: W + 2 * padding - 2
    P: N * ceil_div(OH, 2) * ceil_div(OW, 2)
  requires: [padding >= 0, H + 2 * padding >= 3, W + 2 * padding >= 3]
  static: [H, W]
  # The transforms subtract nearly equal numbers, which half would not survive.
  temporaries:
    filters: float[16, O, C]
    tiles: float[16, C, P]
    products: float[16, O, P]
  steps:
    - op: winograd_filters
      constants: {count: O * C}
      global_size: min(O * C, 2097152)
    - op: winograd_tiles
      constants: {height: H, width: W, padding: padding, batch: N, channels: C}
      global_size: min(C * P, 2097152)
    - op: winograd_products
      constants: {tile_count: P, in_channels: C, out_channels: O}
      global_size: min(numel(products), 2097152)
    - op: winograd_output
      constants: {height: H, width: W, padding: padding, batch: N, channels: O}
      global_size: min(O * P, 2097152)
  # Those of the direct convolution, so that the two compare.
  flops: 2 * numel(y) * C * 9
  reference: reference.py:conv2d
