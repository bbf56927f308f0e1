conv2d_pw:
  parameter_names_with_default_values:
    TILE_SIZE_X: 2
    TILE_SIZE_Y: 2
    REGISTER_FOR:
      - !!python/tuple ["conv2d_pw", ["catchall"]]
  parameter_values:
    - TILE_SIZE_X: 1
      TILE_SIZE_Y: 1
      REGISTER_FOR: null

conv2d_pw_half:
  parameter_names_with_default_values:
    TILE_SIZE_X: 2
    TILE_SIZE_Y: 2
    REGISTER_FOR: [conv2d_pw, [half]]
  parameter_values:
    - TILE_SIZE_X: 1
      TILE_SIZE_Y: 1
      REGISTER_FOR: null
