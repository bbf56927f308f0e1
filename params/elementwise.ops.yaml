# The kernels loop (grid.glslh), so any global size is right. The cap is 32,768 workgroups.
exp: &unary
  types: {T: [float, half]}
  inputs:
    x: T[*S]
  outputs:
    y: T[*S]
  constants: {count: numel(S)}
  global_size: min(numel(S), 2097152)
  flops: numel(S)
  reference: reference.py:exp

sigmoid: {<<: *unary, reference: "reference.py:sigmoid"}
tanh: {<<: *unary, reference: "reference.py:tanh"}
relu: {<<: *unary, reference: "reference.py:relu", backward: relu_backward}

add: &binary
  <<: *unary
  inputs:
    a: T[*S]
    b: T[*S]
  reference: reference.py:add

mul: {<<: *binary, reference: "reference.py:mul"}

relu_backward:
  <<: *unary
  inputs:
    x: T[*S]
    grad_y: T[*S]
  outputs:
    grad_x: T[*S]
  bindings: {x: a, grad_y: b, grad_x: y}
  reference: reference.py:relu_backward
