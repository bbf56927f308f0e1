"""The generated package of a WGSL project. Takes the output folder."""

import struct
import sys
from pathlib import Path

output = Path(sys.argv[1])
sys.path.insert(0, str(output))
from web import registry

half = registry.lookup("scale", "half")
assert half.source == (output / "wgsl/scale_half.wgsl").read_text()
assert (half.language, list(half.entry_points), half.required_features) == ("wgsl", ["main"], {"shader-f16"})
assert [(each.set, each.name) for each in half.bindings] == [(0, "sizes"), (1, "data")]
assert [(each.name, each.id, each.default) for each in half.spec_constants] == [("width", 65536, 64)]
assert half.bindings[0].pack(count=3, gain=2) == struct.pack("<If", 3, 2)
print("ok")
