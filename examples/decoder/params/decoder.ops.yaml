rms_norm:
  inputs: {x: "float[N]", gain: "float[N]"}
  outputs: {y: "float[N]"}
  constants: {size: N}
  global_size: 64
  registers: {float: rms_norm}
  reference: reference.py:rms_norm

project:
  inputs: {scales: "half[R, B]", words: "uint[R, 4 * B]", x: "float[32 * B]"}
  outputs: {y: "float[R]"}
  constants: {row_words: 4 * B}
  global_size: 64 * R
  registers: {float: project}
  tolerance: {half: 1e-4}  # only the scales are halves
  reference: reference.py:project

rope:
  inputs: {x: "float[H, D]"}
  outputs: {y: "float[H, D]"}
  attrs: {pos: int}
  requires: [D % 2 == 0, 0 <= pos < 4096]
  constants: {pairs: H * D / 2, head_pairs: D / 2, pos: pos}
  global_size: H * D / 2
  registers: {float: rope}
  tolerance: {float: 0.005}  # an angle of thousands has few digits left
  reference: reference.py:rope

append:
  inputs: {cache: "float[L, H, D]", row: "float[H, D]"}
  updates: [cache]
  attrs: {pos: int}
  requires: [0 <= pos < L]
  constants: {size: H * D, pos: pos}
  global_size: H * D
  registers: {float: append}
  reference: reference.py:append

attend:
  inputs: {q: "float[H, D]", keys: "float[L, H, D]", values: "float[L, H, D]"}
  outputs: {y: "float[H, D]"}
  attrs: {pos: int}
  requires: [0 <= pos < L, D > 0]
  constants: {heads: H, size: D, length: pos + 1}
  global_size: 64 * H
  registers: {float: attend}
  reference: reference.py:attend

add: &combine
  inputs: {a: "float[N]", b: "float[N]"}
  outputs: {y: "float[N]"}
  constants: {size: N}
  global_size: N
  registers: {float: add}
  reference: reference.py:add

swiglu: {<<: *combine, registers: {float: swiglu}, reference: "reference.py:swiglu"}
