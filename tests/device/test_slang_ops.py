"""Ops and `shadergen test` on kernels that are not GLSL."""

FILES = {
    "templates/turn.slang": """
        RWStructuredBuffer<float> y;
        struct Unused { int a; };
        groupshared float part[8];
        $for name in ("a", "b"):
          static const int $name = 1;
        [shader("compute")] [numthreads(8, 1, 1)]
        void turn(uint3 at : SV_DispatchThreadID, uniform StructuredBuffer<float> x, uniform float gains[2]) {
          part[at.x % 8] = x[at.x];
          GroupMemoryBarrierWithGroupSync();
          y[at.x] = gains[b] * part[7 - at.x % 8];
        }
    """,
    "params/k.ops.yaml": """
        turn:
          inputs: {x: "float[N, 8]"}
          outputs: {y: "float[N, 8]"}
          constants: {gains: [0, 2]}
          global_size: 8 * N
          registers: {float: turn}
          reference: reference.py:turn
    """,
    "params/reference.py": "def turn(x): return 2 * x[:, ::-1]",
}


def test_a_race_in_slang_has_the_author_s_lines(project):
    said = project.write(FILES).run("test", "--cases=8").stdout
    assert "1 passed" in said and "not simulated" not in said
    project.replace("templates/turn.slang", "GroupMemoryBarrierWithGroupSync();", "")
    said = project.run("test", "--cases=8", status=1).stderr
    assert "race on 'part'" in said and "turn.slang:8" in said and "turn.slang:10" in said


def test_a_ready_made_module_with_another_entry_point_runs(project):
    flags = "turn: {flags: [-fvk-use-entrypoint-name]}"
    project.write({**FILES, "params/k.yaml": flags}).build()
    module = project.registry().shader("turn").spirv
    (project.root / "templates/turn.slang").unlink()
    project.write({"params/k.spv": module, "params/k.yaml": "turn: {spirv: k.spv}"})
    assert "1 passed" in project.run("test", "--cases=4").stdout
    assert project.registry().shader("turn").entry_points == ("turn",)
