where:
  outputs: {y: "uint[D, H, W]"}
  attrs: {W: int, H: int, D: int, side: int}
  constants: {size: [W, H, D]}
  global_size: W, H, D
  local_size: side, side

typed:
  outputs: {y: "double[9]", z: "int64[4]"}
  attrs: {f: float, n: int, byte: int}
  constants:
    GAIN: f
    FLAG: n > 0
    WIDE: 0 - n
    NARROW: 3 * byte
    m: 1, f, 3, 4, 5, 6
    r: 7, 8, 9, 10, 11, 12
    list: 13, n
    h: f
    tiny: byte
    d: f
    big: n
  global_size: 1

tally:
  inputs: {x: "uint[N]"}
  outputs: {counts: "uint[5]"}
  bindings: {counts: 0}
  constants: {count: N}
  global_size: N
