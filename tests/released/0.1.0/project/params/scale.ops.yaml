scale:
  types: {T: [float, half]}
  inputs: {x: "T[*S]"}
  outputs: {y: "T[*S]"}
  attrs:
    factor: {type: float, default: 2.0}
  sizes: {N: numel(x)}
  constants: {count: N, factor: factor}
  global_size: ceil_div(N, TILE)
  local_size: 4
  flops: N
  backward: scale_backward

scale_backward:
  types: {T: [float, half]}
  inputs: {grad_y: "T[*S]"}
  outputs: {grad_x: "T[*S]"}
  attrs:
    factor: {type: float, default: 2.0}
  steps:
    - op: scale
      bindings: {grad_y: x, grad_x: 0}
      constants: {count: numel(S), factor: factor}
      global_size: numel(S)

twice:
  inputs: {x: "float[*P, A, *Q]"}
  outputs: {y: "float[*shape]"}
  temporaries: {t: "float[numel(x)]"}
  attrs:
    shape: {type: shape, fills: x}
    axis: {type: int, default: 0}
    flip: {type: bool, default: false}
  ranks: {P: axis}
  static: [A]
  requires: ["A <= 100", "numel(x) == numel(y)"]
  steps:
    - op: scale
      bindings: {t: y, y: null}
      constants: {count: numel(x), factor: 2}
      global_size: numel(x)
    - op: scale
      bindings: {t: x, x: null}
      constants: {count: numel(x), factor: 2 - 4 * flip}
      global_size: numel(x)
