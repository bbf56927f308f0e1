mesh.vert:
  features: [MOVE, LIT]
surface.frag:
  features: [LIT, FOG, STRIPES]
