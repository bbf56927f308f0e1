"""Whatever `adopt` folds, the params give back the same variants."""

from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz import render_project
from shadergen.adopt.entries import make_entries
from shadergen.adopt.writing import params_text
from shadergen.inputs.settings import load_settings
from shadergen.toolchain.drivers.call import Call

TEXTS = st.sampled_from(["", "1", "2", "a", "010", "true", "a, b", "f(", "1.10", "~", "#", "x: y"])
MACROS = st.dictionaries(
    st.sampled_from(["A", "B", "T_A", "T_B", "T_A_B", "NAME", "level"]), TEXTS, max_size=2
)
AXIS = st.dictionaries(
    st.sampled_from(["", "a", "b", "1", "0", "a_b", "_", "010"]), MACROS, min_size=1, max_size=4
)


@settings(max_examples=150)
@given(
    st.lists(AXIS, max_size=3),
    st.lists(st.tuples(st.integers(0, 99), st.none() | MACROS), max_size=4),
    st.sampled_from([["k"], ["k"], ["k_a", "k_b", "k_c"], ["x", "y", "z_1"]]),
)
def test_a_product_with_holes_and_exceptions(axes, changes, stems):
    variants = {"k": {}}
    for axis in axes:
        variants = {
            f"{name}_{suffix}" if suffix else name: {**macros, **more}
            for name, macros in variants.items()
            for suffix, more in axis.items()
        }
    for pick, macros in changes:
        name = list(variants)[pick % len(variants)]
        if macros is not None:
            variants[name] = macros
        elif len(variants) > 1:
            del variants[name]
    calls = {
        stem + name[1:]: Call("glslc", "", "", f"/p/{stem}.comp", macros=macros)
        for name, macros in variants.items()
        for stem in stems
    }
    params = params_text(make_entries(calls, "/p", {"target_env": "vulkan1.0"}))
    contents = {f"/p/{stem}.comp": b"#version 450\n" for stem in stems}
    contents["/p/k.yaml"] = params.encode()
    rendered = render_project(load_settings({"config": False, "sources": ["/p"]}), contents, None)
    found = {each.variant.name: each.variant for each in rendered}
    assert sorted(found) == sorted(calls)
    for name, call in calls.items():
        kept = {k: v for k, v in found[name].controls.macros.items() if v is not None}
        assert (found[name].template.path, kept) == (call.source, call.macros)
