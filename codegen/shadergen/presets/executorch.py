"""ExecuTorch's preset, and the names that its templates use.

The GLSL that these give is fixed by compatibility: block names, for one, end up in the SPIR-V.
Parameter names are fixed too, since templates pass them as keywords.
"""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from shadergen.diagnostics import suggest
from shadergen.model.dtypes import DTYPES, dtype, require
from shadergen.presets.script import GET_POS, ScriptPreset, opaque_types

if TYPE_CHECKING:
    from shadergen.model.shaders import Shader

Slot = int | list[int]  # a list of one number is a counter, like B and C
_ACCESS = {"r": "readonly", "w": "writeonly", "rw": ""}
_STORAGE_DIMS = {"buffer": 0, "texture2d": 2, "texture3d": 3}


IMAGE_T = opaque_types("image")
SAMPLER_T = opaque_types("sampler")


def _pick(table: Mapping[str, Any], key: str, what: str) -> Any:
    if key.lower() not in table:
        raise ValueError(f"unknown {what} {key!r}; {suggest(key, table)}")
    return table[key.lower()]


def _is_buffer(storage_type: str) -> bool:
    return storage_type.lower() == "buffer"


def _take(slot: Slot) -> int:
    if not isinstance(slot, list):
        return slot
    slot[0] += 1
    return slot[0] - 1


def _access(access_type: str | None) -> str:
    return "" if access_type is None else str(_pick(_ACCESS, access_type, "access type"))


def buffer_scalar_type(dtype: str) -> str:
    if dtype in DTYPES:
        return DTYPES[dtype].scalar
    return f"{dtype}_t" if dtype[-1:].isdigit() else dtype


def _buffer_vector(name: str, size: int) -> str:
    if size == 1:
        return buffer_scalar_type(name)
    entry = dtype(name)  # 64-bit vectors are narrowed, to match the texels of their images
    return entry._replace(bits=min(entry.bits, 32)).vector(size)


def _texel(name: str, size: int = 4) -> str:
    return f"{dtype(name).prefix}vec{size}"


def _component(name: str) -> str:
    return dtype(name).kind


def get_higher_precision_dtype(dtype_a: str, dtype_b: str) -> str:
    """Floats beat integers, then width decides, then signed beats unsigned."""

    def rank(name: str) -> tuple[bool, int, bool]:
        entry = dtype(name)
        return entry.kind == "float", entry.bits, entry.kind == "int"

    winner = dtype_a if dtype_a == dtype_b else max(dtype_a, dtype_b, key=rank)
    return f"{winner}32" if winner in ("int", "uint") else winner


def layout_declare_buffer(
    slot: Slot,
    access_type: str,
    var_name: str,
    dtype: str,
    precision: str = "PRECISION",
    is_scalar_array: bool = True,
    vec_size: int = 4,
) -> str:
    element = _buffer_vector(dtype, 1 if is_scalar_array else vec_size)
    head = f"layout(set = 0, binding = {_take(slot)}) buffer {precision} restrict"
    return (
        f"\n{head} {_access(access_type)} {var_name}Buffer {{\n    {element} {var_name}[];\n}};\n"
    )


def layout_declare_image(
    slot: Slot,
    access_type: str,
    var_name: str,
    dtype: str,
    precision: str = "PRECISION",
    image_ndim: int = 3,
) -> str:
    head = f"layout(set = 0, binding = {_take(slot)}, {_pick(DTYPES, dtype, 'dtype').image_format})"
    kind = IMAGE_T[image_ndim][dtype]
    return f"{head} uniform {precision} restrict {_access(access_type)} {kind} {var_name};"


def layout_declare_sampler(
    slot: Slot,
    access_type: str,
    var_name: str,
    dtype: str,
    precision: str = "PRECISION",
    access_qualifier: str | None = None,
    image_ndim: int = 3,
) -> str:
    kind = _pick(SAMPLER_T[image_ndim], dtype, "dtype")
    return f"layout(set = 0, binding = {_take(slot)}) uniform {precision} {kind} {var_name};"


def layout_declare_tensor(
    slot: Slot,
    access_type: str,
    var_name: str,
    dtype: str,
    storage_type: str,
    is_scalar_array: bool = True,
    precision: str = "PRECISION",
    vec_size: int = 4,
) -> str:
    common = (slot, access_type, var_name, dtype, precision)
    dimensions = _pick(_STORAGE_DIMS, storage_type, "storage type")
    if not dimensions:
        return layout_declare_buffer(*common, is_scalar_array, vec_size)
    if access_type.lower() == "r":
        return layout_declare_sampler(*common, image_ndim=dimensions)
    return layout_declare_image(*common, image_ndim=dimensions)


def layout_declare_ubo(slot: Slot, *args: str, precision: str = "PRECISION") -> str:
    if len(args) % 2:
        raise ValueError("layout_declare_ubo takes a type and a name for each member")
    block = "_".join([*args[1::2], "UBO"])
    members = "".join(f"  {args[i]} {args[i + 1]};\n" for i in range(0, len(args), 2))
    head = f"layout(set = 0, binding = {_take(slot)}) uniform {precision} restrict readonly"
    return f"\n{head} {block} {{\n{members}}};"


def layout_declare_spec_const(
    slot: Slot, type_name: str, var_name: str, initial_val: Any = None
) -> str:
    value = "" if initial_val is None else f" = {initial_val}"
    return f"layout(constant_id = {_take(slot)}) const {type_name} {var_name}{value};"


def define_active_storage_type(storage_type: str) -> str:
    _pick(_STORAGE_DIMS, storage_type, "storage type")
    return f"#define USING_{storage_type.upper()}"


def _extension_lines(dtypes: str | list[str], storage: bool) -> str:
    needed = []
    for name in dtypes if isinstance(dtypes, list) else [dtypes]:
        if entry := DTYPES.get(name):
            needed += [*(entry.storage_extensions if storage else []), *entry.arithmetic_extensions]
    return "\n".join(["", *require(needed), ""])


def define_required_extensions(storage_type: Any = "buffer", dtypes: Any = None) -> str:
    if dtypes is None:  # until release 1.1 the dtypes were the only argument
        storage_type, dtypes = "buffer", storage_type
    return _extension_lines(dtypes if _is_buffer(storage_type) else [], storage=True)


VARIABLES: dict[str, Any] = {
    "PRECISION": "highp",
    "B": [0],
    "C": [3],  # 0 to 2 are the workgroup size
    "IMAGE_T": IMAGE_T,
    "SAMPLER_T": SAMPLER_T,
    "IMAGE_FORMAT": MappingProxyType({name: t.image_format for name, t in DTYPES.items()}),
    "get_pos": GET_POS,
    "buffer_gvec_type": lambda dtype, n: _buffer_vector(dtype, n),
    "gvec_type": lambda dtype, n: _texel(dtype, n),
    "texel_type": lambda dtype: _texel(dtype),
    "accum_vec_type": lambda dtype: _texel(dtype),
    "texel_component_type": lambda dtype: _component(dtype),
    "accum_scalar_type": lambda dtype: _component(dtype),
    "texel_load_type": lambda dtype, storage_type: (
        _buffer_vector(dtype, 4) if _is_buffer(storage_type) else _texel(dtype)
    ),
    "texel_load_component_type": lambda dtype, storage_type: (
        buffer_scalar_type(dtype) if _is_buffer(storage_type) else _component(dtype)
    ),
    "define_explicit_type_extensions": lambda dtypes: _extension_lines(dtypes, storage=False),
    **{
        function.__name__: function
        for function in (
            buffer_scalar_type,
            get_higher_precision_dtype,
            layout_declare_buffer,
            layout_declare_image,
            layout_declare_sampler,
            layout_declare_tensor,
            layout_declare_ubo,
            layout_declare_spec_const,
            define_active_storage_type,
            define_required_extensions,
        )
    },
}

# The features behind each flag of ExecuTorch's ShaderInfo, in the order of its arguments.
_FLAGS = (
    {"shaderInt16"},
    {"storageBuffer16BitAccess", "uniformAndStorageBuffer16BitAccess", "storagePushConstant16"},
    {"storageBuffer8BitAccess", "uniformAndStorageBuffer8BitAccess", "storagePushConstant8"},
    {"shaderIntegerDotProduct"},
    {"shaderInt64"},
    {"shaderFloat64"},
)


class ExecuTorch(ScriptPreset):
    variables = VARIABLES
    added_names = ("macro_define", "YAML_SRC_FULLPATH")
    spv_template = "spv_executorch.cpp"

    def complete(self, values: dict[str, Any], shared: Mapping[str, Any], params_file: str) -> None:
        given = dict(values)
        values["macro_define"] = lambda name: f"#define {name} {given[name]}"
        values["YAML_SRC_FULLPATH"] = params_file
        if self.switches.auto_use_mediump and values["PRECISION"] == "highp":
            dtypes = [value for name, value in values.items() if name.endswith("DTYPE")]
            if dtypes and all(value == "half" for value in dtypes):
                values["PRECISION"] = "mediump"

    def source(self, text: str) -> str:
        """`--replace-u16vecn` is for devices without 16-bit integers. A marker opts a file out."""
        if not self.switches.replace_u16vecn or "codegen-nosub" in text:
            return text
        text = text.replace(require(dtype("int16").arithmetic_extensions)[0], "")
        return text.replace("u16vec", "ivec").replace("uint16_t", "int")

    def spv_fields(self, shader: Shader) -> str:
        needed = shader.interface.required_features
        flags = ", ".join("false" if names.isdisjoint(needed) else "true" for names in _FLAGS)
        return f"{{{flags}}}, {shader.subgroup_size}"
