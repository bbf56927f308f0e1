"""`shadergen test` on small projects."""

import json
import shlex

import pytest

SHADER = """
    #version 450
    layout(local_size_x = 8) in;
    layout(binding = 0) writeonly buffer Y { float y[]; };
    layout(binding = 1) readonly buffer X { float x[]; };
    layout(push_constant) uniform Push { uint n; };
    shared float scratch[$SCRATCH];
    void main() {
      const uint i = gl_GlobalInvocationID.x;
      if (i < n) { $BODY; }
    }
"""
OP = """
twice:
  inputs: {x: "float[N]"}
  outputs: {y: "float[N]"}
  constants: {n: N}
  global_size: N
"""
REFERENCE = "  reference: reference.py:twice\n"
RIGHT = "y[i] = 2 * x[i]"


@pytest.fixture
def twice(project, toolchain):
    def write(op=REFERENCE, reference="def twice(x): return 2 * x", body=RIGHT, **others):
        registered = {"NAME": "plain", "BODY": body, "REGISTER_FOR": ["twice", ["float"]]}
        entry = {
            "parameter_names_with_default_values": {
                "BODY": RIGHT,
                "SCRATCH": 1,
                "REGISTER_FOR": None,
            },
            "shader_variants": [registered, *({"NAME": n, **v} for n, v in others.items())],
        }
        files = {
            "templates/twice.glslt": SHADER,
            "params/twice.yaml": json.dumps({"twice": entry}),
            "params/twice.ops.yaml": OP + op,
            "params/reference.py": reference,
        }
        return project.write(files)

    return write


def results(project, *arguments, status=0):
    run = project.run("test", "--json", *arguments, status=status)
    return {" ".join(each["shaders"]): each for each in json.loads(run.stdout)["results"]}


def test_a_new_project_passes(project, toolchain):
    assert "shadergen test" in project.run("init", ".").stdout
    assert "1 passed, 0 failed, 0 not tested" in project.run("test").stdout


def test_a_failure_is_shrunk_and_its_command_repeats_it(twice):
    project = twice(tail={"BODY": "y[i] = i < 8 ? 2 * x[i] : x[i]"})
    first = project.run("test", "--seed", "3", status=1)
    assert "tail fails twice" in first.stderr and "plain" not in first.stderr
    assert "x of shape [9]" in first.stderr and "y[8] is" in first.stderr
    command = shlex.split(first.stderr.partition("to repeat: shadergen")[2])
    assert project.run(*command, status=1).stderr == first.stderr


def test_without_a_reference_the_registered_shader_judges(twice):
    found = results(twice("", same={}, wrong={"BODY": "y[i] = x[i]"}), status=1)
    assert "checking mode only" in found["plain"]["note"]
    assert (found["same"]["status"], found["same"]["note"]) == ("passed", "")
    assert "registered plain" in found["wrong"]["failure"]["message"]

    found = results(twice("", body="if (i > 0) y[i] = 2 * x[i]", same={}), status=1)
    assert (found["plain"]["status"], found["same"]["status"]) == ("failed", "not tested")


def test_what_cannot_run_is_listed_with_its_reason(twice):
    rules = "  shaders: {never: {requires: [N < 0]}, rare: {requires: [N % 96 == 5, N > 700]}}"
    large = {"SCRATCH": 2**20, "BODY": "scratch[i] = x[i]; y[i] = 2 * scratch[i]"}
    found = results(twice(REFERENCE + rules, never={}, rare={}, large=large))
    assert found["never"]["status"] == found["large"]["status"] == "not tested"
    assert "N < 0" in found["never"]["note"] and "SharedMemory" in found["large"]["note"]
    assert found["rare"]["status"] == "passed"


def test_a_hang_fails_only_its_shader(twice):
    # Each invocation stays below the passes at which lavapipe would end its loops.
    rules = "  shaders: {endless: {global_size: '500000, 60000'}}"
    body = "float s = x[i]; for (uint k = 0; k < 60000; ++k) s = sin(s); y[i] = s"
    found = results(
        twice(REFERENCE + rules, endless={"BODY": body}, later={}), "--timeout=8", status=1
    )
    assert "hung" in found["endless"]["failure"]["message"]
    assert found["later"]["status"] == "passed"


def test_tolerance_and_numbers_that_are_not_finite(twice):
    reference = "import numpy as np\ndef twice(x): return np.where(x > 1, np.inf, np.sqrt(x))"
    body = "y[i] = x[i] > 1 ? uintBitsToFloat(0x7f800000) : x[i] < 0 ? %s : sqrt(x[i]) * 1.001"
    right, zero = body % "uintBitsToFloat(0x7fc00000)", {"BODY": body % "0"}
    assert results(twice(REFERENCE, reference, right), status=1)["plain"]["status"] == "failed"
    project = twice(REFERENCE + "  tolerance: {float: 0.002}", reference, right, zero=zero)
    found = results(project, status=1)
    assert found["plain"]["status"] == "passed"
    assert found["zero"]["failure"]["differences"][0]["first"][0]["expected"] == "nan"


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("def twic(x): return x", "no function 'twice'"),
        ("def twice(x):\n  return x.nope", "reference.py:2: error: the reference of twice raised"),
        ("def twice(x:", "SyntaxError"),
        ("def twice(x): return x[None]", "returned the shape (1, 1) for y"),
        ("def twice(x): pass", "no array of real numbers"),
        ("import os\ndef twice(x): os.abort()", "SIGABRT"),
    ],
)
def test_a_broken_reference_is_no_fault_of_a_shader(twice, reference, message):
    stderr = twice(reference=reference).run("test", status=1).stderr
    assert message in stderr and "plain" not in stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("twic", "no op named 'twic'"),
        ("--shader plan", "no shader of these ops matches 'plan'"),
        ("--dtype half", "none of these ops offers half"),
        ("--shape z=3", "has no input 'z'"),
        ("--attr z=3", "has no attr 'z'"),
        ("--shape x=3,4", "must be float[N]"),
        ("--shape x=99999999999", "more than"),
    ],
)
def test_a_wrong_request_is_an_error(twice, arguments, message):
    assert message in twice().run("test", *arguments.split(), status=1).stderr


def test_ops_side_by_side_give_what_they_give_in_turn(project, toolchain):
    """Each has a module of one name, and a line that never runs."""
    results = {"a": "2 * x", "b": "x", "c": "1 / 0", "d": "2 * x", "e": "__import__('os').abort()"}
    for op, result in results.items():
        registered = f"// REGISTER_FOR = ('{op}', ['float'])\n"
        body = f"if (n == 1000000)\n  y[0] = 0;\n{RIGHT}"
        files = {
            f"templates/{op}.glslt": SHADER.replace("$SCRATCH", "1").replace("$BODY", body).lstrip()
            + registered,
            f"params/{op}/k.ops.yaml": OP.replace("twice", op) + REFERENCE,
            f"params/{op}/reference.py": "from helpers.own import twice",
            f"params/{op}/helpers/own.py": f"def twice(x): return {result}",
        }
        project.write(files)
    said = []
    for jobs in (1, 3):
        project.write({"shadergen.toml": f"jobs = {jobs}"})
        said.append(project.run("test", "--json", "--cases=4", "--coverage", status=1).stdout)
    assert said[0] == said[1]
    found = [(each["op"], each["status"]) for each in json.loads(said[1])["results"]]
    assert found == [
        ("a", "passed"),
        ("b", "failed"),
        ("c", "not tested"),
        ("d", "passed"),
        ("e", "not tested"),
    ]
