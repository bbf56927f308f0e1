concat:
  types: {T: [float, half]}
  inputs:
    a: T[*P, A, *Q]
    b: T[*P, B, *Q]
  outputs:
    y: T[*P, A + B, *Q]
  attrs:
    axis: {type: int, default: 0}
  ranks:
    P: (axis + rank(a)) % rank(a)
  requires: ["-rank(a) <= axis < rank(a)"]
  constants: {count: numel(y), run_a: A * numel(Q), run_b: B * numel(Q)}
  global_size: min(numel(y), 2097152)
  flops: 0
  reference: reference.py:concat

reshape:
  types: {T: [float, half]}
  inputs:
    x: T[*S]
  outputs:
    y: T[*shape]
  attrs:
    shape: {type: shape, fills: x}
  requires: [numel(shape) == numel(x)]
  constants: {count: numel(x)}
  global_size: min(numel(x), 2097152)
  flops: 0
  reference: reference.py:reshape

softmax:
  types: {T: [float, half]}
  inputs:
    x: T[*B, N]
  outputs:
    y: T[*B, N]
  constants: {rows: numel(B), columns: N}
  global_size: 64 * min(numel(B), 32768)  # a workgroup for each row
  flops: 5 * numel(y)
  reference: reference.py:softmax
