"""C++ says of each shader all that Python does."""

import json
import shutil

from shadergen.registry.interface import Binding, Member, SpecConstant

NESTED = """
    /*
     * TILE_SIZE = (2, 3)
     * WEIGHT_STORAGE = TEXTURE_2D
     * BIAS_STORAGE = BUFFER
     * NOTE = kept as text
     */
    layout(local_size_x_id = 0, local_size_y = 2) in;
    layout(constant_id = 4) const float GAIN = 1.5;
    layout(constant_id = 5) const bool FLIP = true;
    struct Inner { vec3 at; float weights[2][3]; };
    struct Outer { Inner inner[2]; mat2x3 turn; };
    layout(set = 1, binding = 2, row_major) uniform Block { Outer outer; } block;
    layout(binding = 0, rgba32i) writeonly uniform iimage3D target;
    layout(binding = 1) uniform sampler2D sources[2];
    layout(push_constant) uniform Push { Inner pushed; };
    shared float tile[8];
    void main() {
      tile[0] = FLIP ? GAIN : pushed.at.x;
      imageStore(target, ivec3(0), ivec4(tile[0] + block.outer.turn[0].x));
    }
"""

CPP_NAMES = {"template": "template_name", "default": "default_value"}
RECORDS = {
    "bindings": Binding,
    "push_constants": Member,
    "members": Member,
    "spec_constants": SpecConstant,
}
ENUMS = {"stage": "Stage", "access": "Access"}


def text(value):
    """As C++ holds a parameter or a piece of metadata."""
    return value if isinstance(value, str) else json.dumps(value)


def conditions(place, record, fields):
    """C++ conditions that hold if the struct at `place` equals a Python object."""
    # C++ has sizes at the default specialization, and not the formulas behind them.
    for field in (field for field in fields if not field.endswith("_formula")):
        cpp, value = f"{place}.{CPP_NAMES.get(field, field)}", getattr(record, field)
        if field in RECORDS:
            yield f"{cpp}.size() == {len(value)}"
            for index, item in enumerate(value):
                yield from conditions(f"{cpp}[{index}]", item, RECORDS[field].__annotations__)
        elif field in ENUMS:
            yield f"{cpp} == {ENUMS[field]}::{value}"
        elif field == "type" and hasattr(record, "binding"):
            yield f"{cpp} == DescriptorType::{value}"
        elif isinstance(value, dict):
            yield f"{cpp}.size() == {len(value)}"
            for index, (name, item) in enumerate(value.items()):
                yield equals(f"{cpp}[{index}].name", name)
                yield equals(
                    f"{cpp}[{index}].value", item if field == "required_limits" else text(item)
                )
        elif isinstance(value, tuple | frozenset):
            yield f"std::size({cpp}) == {len(value)}"
            for index, item in enumerate(value if isinstance(value, tuple) else sorted(value)):
                yield equals(f"{cpp}[{index}]", -1 if item is None else item)
        else:
            yield equals(cpp, "" if value is None else value)


def equals(cpp, value):
    if isinstance(value, str):
        return f"same({cpp}, {json.dumps(value)})"
    return f"{cpp} == {json.dumps(value)}"


def test_every_field_of_every_library_shader(project, library):
    shutil.copytree(library.root / "templates", project.root / "templates")
    shutil.copytree(library.root / "params", project.root / "params")
    project.write({"templates/nested.glslt": NESTED}).build()
    registry, checks = project.registry(), []
    for index, name in enumerate(registry.names()):
        shader = registry.shader(name)
        fields = [field for field in vars(shader) if not field.startswith("_")]
        checks += conditions(f"all[{index}]", shader, fields)
        checks.append(f"all[{index}].code_size() == {len(shader.spirv)}")
    assert any(".members[0].members[0].members[1].array[1] == 3" in check for check in checks)
    head = """using namespace shader_registry;
    bool same(const char* a, const char* b) { return std::strcmp(a, b) == 0; }
    void expect(bool holds, int index) { if (!holds) std::printf("%d\\n", index); }"""
    body = [f"expect({check}, {index});" for index, check in enumerate(checks)]
    failed = project.cpp("\n".join(["const auto all = shaders();", *body]), head=head).split()
    assert [checks[int(index)] for index in failed] == []
