"""The generated C++ and Python, for review. UPDATE_SNAPSHOTS=1 rewrites the snapshots."""

import os
import re
import shutil

import pytest

from support import REPOSITORY, tree

FILES = {
    "shadergen.toml": 'compiler = "pinned"\nname = "demo"\n',
    "templates/scale.glslt": """
        #version 450
        layout(local_size_x_id = 0) in;
        layout(binding = 0) writeonly buffer Y { float y[]; };
        layout(binding = 1) readonly buffer X { float x[]; };
        layout(push_constant) uniform Push { uint count; vec2 factors; };
        void main() {
          const uint i = gl_GlobalInvocationID.x;
          if (i < count) y[i] = x[i] * factors[$PART];
        }
    """,
    "params/scale.yaml": """
        scale:
          parameter_names_with_default_values: {PART: 0, REGISTER_FOR: [scale, catchall]}
          parameter_values: [{PART: 1, REGISTER_FOR: [scale, mali+float]}]
    """,
    "params/scale.ops.yaml": """
        scale:
          inputs: {x: "float[N, *S]"}
          outputs: {y: "float[N, *S]"}
          attrs: {factor: {type: float, default: 2.0}}
          sizes: {total: N * numel(S)}
          requires: [N > 0]
          constants: {count: total, factors: [factor, factor]}
          global_size: total
          local_size: 64
          flops: total
    """,
}
# The flags, and the files to keep: compressing and sharding change only the sources.
# The two headers that are left out read as their templates do.
BUILDS = {
    "plain": ([], r"(?!demo_run|demo_device).*\.(h|cpp)|demo/\w+\.py|manifest\.json"),
    "compressed": (["--compress", "--cpp-shards", "1"], r".*\.cpp"),
}


def readable(code):
    """Without the SPIR-V, and without the digests and sizes that vary with the compiler or zlib."""
    code = re.sub(r'(spirv_\w+\[\] =)\n"[^;]*;', r'\1 "...";', code)
    code = re.sub(r"(chunk_\w+\{spirv_\w+), \d+,", r"\1, SIZE,", code)
    code = re.sub(r"(?s)(// The tables begin\.\n).*(// The tables end)", r"\1\2", code)
    numbers = {}
    return re.sub(
        r"(?:(?<=spirv_)|(?<=codes_)|(?<=chunk_)|(?<=Layout_)|(?<=\bk)|(?<=0x)|(?<=\"))[0-9a-f]{12,}\b",
        lambda digest: f"<{numbers.setdefault(digest[0], len(numbers))}>",
        code,
    )


@pytest.mark.parametrize("build", BUILDS)
def test_the_generated_code(project, build):
    flags, kept = BUILDS[build]
    project.write(FILES).build(*flags)
    code = {
        f"{name}.txt": readable(content.decode())
        for name, content in tree(project.output).items()
        if re.fullmatch(kept, name)
    }
    folder = REPOSITORY / "tests/snapshots/generated" / build
    if os.environ.get("UPDATE_SNAPSHOTS"):
        shutil.rmtree(folder, ignore_errors=True)
        for name, text in code.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")
    assert sorted(code) == sorted(tree(folder))
    for name, text in code.items():
        assert text == (folder / name).read_text("utf-8"), name
