conv2d_pw:
  parameter_names_with_default_values:
    DTYPE: float
    REGISTER_FOR: [conv2d_pw, ["${'catchall' if DTYPE == 'float' else DTYPE}"]]
  generate_variant_forall:
    DTYPE: [{VALUE: float, SUFFIX: ""}, half]
    tile:
      - {VALUES: {TILE_SIZE_X: 2, TILE_SIZE_Y: 2}, SUFFIX: 2x2}
      - {VALUES: {TILE_SIZE_X: 1, TILE_SIZE_Y: 1}, SUFFIX: 1x1}
  register: {TILE_SIZE_Y: 2}
  shader_variants: [{NAME: conv2d_pw}]
