scale:
  inputs: {x: "float[N]"}
  outputs: {y: "float[N]"}
  attrs:
    factor: {type: float, default: 2.0}
  constants: {count: N, factor: factor}
  global_size: N
  local_size: 4
  shaders:
    "scale_wide*": {global_size: "ceil_div(N, WIDTH)", local_size: 8, requires: [N != 5]}
  reference: reference.py:scale
  tolerance: {float: 0.001}
