scale:
  parameter_names_with_default_values:
    DTYPE: float
    TILE: 1
    REGISTER_FOR: [scale, ["${DTYPE}"]]
  generate_variant_forall:
    DTYPE: [float, {VALUE: half, SUFFIX: f16}]
  exclude:
    - {VARIANT_NAME: scale_wide, DTYPE: half}
  shader_variants:
    - NAME: scale
    - {NAME: scale_wide, TILE: 2, REGISTER_FOR: null}

fill:
  parameter_names_with_default_values:
    W: 2
    H: 2
    REGISTER_FOR:
      - !!python/tuple ["fill", ["catchall"]]
  parameter_values:
    - {W: 1, H: 1, REGISTER_FOR: {fill: [mali, adreno+small]}}
