"""What the Vulkan specification's SPIR-V environment asks beyond capabilities, by declarations."""

from __future__ import annotations

from collections.abc import Iterator

from shadergen.spirv.block_rules import RELAXED, SCALAR, layout_needs
from shadergen.spirv.codes import Capability, Decoration, Mode, Opcode, Storage
from shadergen.spirv.layout import Json, TypeLayouts
from shadergen.spirv.module import Module
from shadergen.spirv.requirements import Need

_BY_MODE = {
    Mode.LOCAL_SIZE_ID: "maintenance4",
    4421: "shaderSubgroupUniformControlFlow",
    6023: "shaderMaximalReconvergence",
    **dict.fromkeys((5017, *range(5079, 5085)), "shaderEarlyAndLateFragmentTests"),
}
_BY_EXTENSION = {
    "SPV_KHR_relaxed_extended_instruction": "shaderRelaxedExtendedInstruction",
    "SPV_KHR_terminate_invocation": "shaderTerminateInvocation",
}
# Each of these modes has the width of the floats as its operand.
_FLOAT_CONTROLS = {
    4459: "DenormPreserve",
    4460: "DenormFlushToZero",
    4461: "SignedZeroInfNanPreserve",
    4462: "RoundingModeRTE",
    4463: "RoundingModeRTZ",
}
_STORES = {
    "frag": "fragmentStoresAndAtomics",
    **dict.fromkeys(("vert", "tesc", "tese", "geom"), "vertexPipelineStoresAndAtomics"),
}
# With these, a block can be in use without being the type of a descriptor.
_LOOSE_BLOCKS = frozenset(
    (
        Capability.BUFFER_ADDRESSES,
        Capability.UNTYPED_POINTERS,
        Capability.RAY_TRACING,
        Capability.RAY_TRACING_NV,
    )
)


def declared_needs(
    module: Module, layouts: TypeLayouts, bindings: list[Json], push_constants: list[Json]
) -> set[Need]:
    needs: set[Need] = {(name,) for name in _features(module, layouts, bindings)}
    blocks = [(b["members"], b["type"] == "uniform_buffer") for b in bindings if "members" in b]
    if push_constants:
        blocks.append((push_constants, False))
    if not _LOOSE_BLOCKS.isdisjoint(module.capabilities):
        blocks += [(layouts.members(each), False) for each in _loose_blocks(module, layouts)]
    for members, uniform in blocks:
        for name in layout_needs(members, uniform):
            core = ("VK_VERSION_1_1",) if name == RELAXED else ()
            needs.add((name,) if name == SCALAR else (name, *core, SCALAR))
    return needs


def _features(module: Module, layouts: TypeLayouts, bindings: list[Json]) -> Iterator[str]:
    for mode, *operands in module.all_modes:
        if mode in _BY_MODE:
            yield _BY_MODE[mode]
        elif mode in _FLOAT_CONTROLS:
            yield f"shader{_FLOAT_CONTROLS[mode]}Float{operands[0]}"
    yield from (_BY_EXTENSION[each] for each in module.extensions if each in _BY_EXTENSION)
    # Before SPIR-V 1.6, a pipeline with cooperative matrices must ask for full subgroups.
    if Capability.COOPERATIVE_MATRIX in module.capabilities and module.minor < 6:
        yield "computeFullSubgroups"
    vendor = "NV" if Capability.MESH_NV in module.capabilities else ""
    if vendor or Capability.MESH in module.capabilities:
        yield f"meshShader{vendor}"
    if module.stage == "task":
        yield f"taskShader{vendor}"
    if module.stage in _STORES and any(binding["access"] != "read" for binding in bindings):
        yield _STORES[module.stage]
    for binding in bindings:
        members = binding.get("members")
        if binding["type"] == "uniform_buffer" and members and 0 in members[-1].get("array", ()):
            yield "shaderUniformBufferUnsizedArray"
    for variable in module.variables:
        if variable[2] == Storage.WORKGROUP:
            yield from _shared_variable(module, layouts, variable)


def _shared_variable(
    module: Module, layouts: TypeLayouts, variable: tuple[int, ...]
) -> Iterator[str]:
    if module.has_initializer(variable):
        yield "shaderZeroInitializeWorkgroupMemory"
    block = module.pointee(variable)
    is_block = block and Decoration.BLOCK in module.decorations[block]
    if block and is_block and SCALAR in layout_needs(layouts.members(block), uniform=False):
        yield "workgroupMemoryExplicitLayoutScalarBlockLayout"


def _loose_blocks(module: Module, layouts: TypeLayouts) -> list[int]:
    """Those behind buffer references and untyped pointers, and shader records."""
    pointees = (module.pointee(v) for v in module.variables if v[2] != Storage.SHADER_RECORD)
    judged = {layouts.peel(each)[0] for each in pointees if each}
    return [
        type_id
        for type_id, (op, _) in module.types.items()
        if op == Opcode.STRUCT
        and type_id not in judged
        and Decoration.BLOCK in module.decorations[type_id]
        and Decoration.OFFSET in module.decorations[type_id, 0]
    ]
