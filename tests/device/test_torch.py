import gc
import importlib
import runpy

import pytest

import shadergen
from support import REPOSITORY

pytestmark = pytest.mark.torch


@pytest.fixture
def torch():
    module = importlib.import_module("torch")
    module.manual_seed(0)
    return module


@pytest.fixture
def register(torch):
    return importlib.import_module("shadergen.torch").register


@pytest.fixture
def ops(register, lib):
    return register(lib, "kernels")


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_relu_passes_opcheck_and_has_the_gradient_of_pytorch(torch, ops, dtype):
    x = torch.randn(5, 7).to(getattr(torch, dtype)).T
    x[0, 0] = 0
    x.requires_grad_()
    assert set(torch.library.opcheck(ops.relu.default, (x,)).values()) == {"SUCCESS"}
    seed = torch.randn_like(x)
    ours, theirs = torch.ops.kernels.relu(x), torch.relu(x)
    assert torch.equal(ours, theirs)
    assert torch.equal(*(torch.autograd.grad(y, x, seed)[0] for y in (ours, theirs)))


def test_ops_with_attrs_match_pytorch(torch, ops):
    x, weight, bias = torch.randn(2, 3, 7, 6), torch.randn(4, 3, 3, 3), torch.randn(4)
    convolve = torch.nn.functional.conv2d
    for op, inputs, attrs, expected in [
        (ops.conv2d, (x, weight, bias), {"stride": 2}, convolve(x, weight, bias, 2)),
        (ops.conv2d_winograd, (x, weight, bias, 1), {}, convolve(x, weight, bias, 1, 1)),
        (ops.concat, (x, x), {"axis": -1}, torch.cat([x, x], -1)),
        (ops.softmax, (x,), {}, x.softmax(-1)),
        (ops.matmul, (x[0, 0], x[1, 1].T), {}, x[0, 0] @ x[1, 1].T),
        (ops.reshape, (x, [-1, 6]), {}, x.reshape(-1, 6)),
    ]:
        torch.testing.assert_close(op(*inputs, **attrs), expected, atol=1e-4, rtol=1e-4)
        torch.library.opcheck(op.default, inputs, attrs)
    with pytest.raises(TypeError, match="x is bfloat16"):
        ops.relu(x.bfloat16())


def test_the_references_of_the_library_match_pytorch(torch, lib):
    functional = torch.nn.functional
    image, matrix = (2, 3, 7, 6), (5, 7)
    cases = {
        "relu": (torch.relu, [matrix], []),
        "relu_backward": (lambda x, grad: torch.ops.aten.threshold_backward(grad, x, 0), [matrix] * 2, []),
        "exp": (torch.exp, [matrix], []),
        "sigmoid": (torch.sigmoid, [matrix], []),
        "tanh": (torch.tanh, [matrix], []),
        "add": (torch.add, [matrix] * 2, []),
        "mul": (torch.mul, [matrix] * 2, []),
        "concat": (lambda a, b, axis: torch.cat([a, b], axis), [matrix, (5, 2)], [-1]),
        "reshape": (torch.reshape, [image], [(-1, 9)]),
        "softmax": (lambda x: torch.softmax(x, -1), [image], []),
        "matmul": (torch.matmul, [matrix, (7, 3)], []),
        "linear": (functional.linear, [image, (4, 6), (4,)], []),
        "conv2d": (functional.conv2d, [image, (4, 3, 3, 2), (4,)], [2, 1]),
    }  # fmt: skip
    assert set(lib.ops) == {*cases, "conv2d_pw", "conv2d_winograd"}  # these two share conv2d's
    references = runpy.run_path(str(REPOSITORY / "params/reference.py"))
    for name, (theirs, shapes, attrs) in cases.items():
        inputs = [torch.randn(shape, dtype=torch.float64) for shape in shapes]
        ours = references[name](*(x.numpy() for x in inputs), *attrs)
        torch.testing.assert_close(torch.from_numpy(ours), theirs(*inputs, *attrs), msg=name)


def test_one_compiled_graph_serves_every_batch_size(torch, ops):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    def model(x, weight, bias):
        return ops.reshape(ops.relu(ops.conv2d_winograd(x, weight, bias)), [x.shape[0], -1])

    gc.collect()  # freeing an op that an earlier test registered makes PyTorch compile again
    compiled = torch.compile(model, backend=backend, dynamic=True, fullgraph=True)
    weight, bias = torch.randn(4, 3, 3, 3), torch.randn(4)
    for batch in (2, 5, 9):
        x = torch.randn(batch, 3, 6, 7)
        assert torch.equal(compiled(x, weight, bias), model(x, weight, bias))
    assert len(graphs) == 1


def test_a_backward_op_gets_outputs_and_attrs(torch, register, load):
    shader = """
        #version 450
        // REGISTER_FOR = ('scaled', ['catchall'])
        layout(binding = 0) writeonly buffer Y { float y[]; };
        layout(binding = 1) readonly buffer A { float a[]; };
        layout(binding = 2) readonly buffer B { float b[]; };
        layout(push_constant) uniform Push { float k; };
        void main() { const uint i = gl_GlobalInvocationID.x; y[i] = k * a[i] * b[i]; }
    """
    definitions = """
        scaled:
          inputs: {a: "float[N]", b: "float[N]"}
          outputs: {y: "float[N]"}
          attrs: &attrs {k: {type: float, default: 2.0}}
          constants: {k: k}
          global_size: N
          backward: scaled_backward
        scaled_backward:
          inputs: {b: "float[N]", y: "float[N]", grad_y: "float[N]"}
          outputs: {grad_a: "float[N]"}
          attrs: *attrs
          steps:
            - op: scaled
              bindings: {grad_a: y, grad_y: a, y: null}
              constants: {k: k}
              global_size: N
    """
    ops = register(load({"templates/k.glsl": shader, "params/k.ops.yaml": definitions}), "own")
    a, b = torch.randn(4, requires_grad=True), torch.randn(4)
    for attrs, k in [({}, 2), ({"k": 3.0}, 3)]:
        torch.testing.assert_close(
            torch.autograd.grad(ops.scaled(a, b, **attrs).sum(), a)[0], k * b
        )
    with pytest.raises(RuntimeError, match="no output grad_b"):
        ops.scaled(a, b.requires_grad_()).sum().backward()


def test_names_that_pytorch_reserves_get_a_suffix(torch, register, load):
    shader = """
        #version 450
        // REGISTER_FOR = ('twice', ['catchall'])
        layout(binding = 0) writeonly buffer Y { float y[]; };
        layout(binding = 1) readonly buffer X { float x[]; };
        void main() { y[gl_GlobalInvocationID.x] = 2.0 * x[gl_GlobalInvocationID.x]; }
    """
    definitions = """
        name:
          inputs: {NoneType: "float[N]"}
          outputs: {y: "float[N]"}
          steps: [{op: twice, global_size: N, bindings: {NoneType: x}}]
          backward: Ellipsis
        Ellipsis:
          inputs: {grad_y: "float[N]"}
          outputs: {grad_NoneType: "float[N]"}
          steps: [{op: twice, global_size: N, bindings: {grad_y: x, grad_NoneType: y}}]
    """
    lib = load({"templates/k.glsl": shader, "params/k.ops.yaml": definitions})
    x = torch.ones(2, requires_grad=True)
    y = register(lib, "reserved").name_op(NoneType_arg=x)
    assert y.tolist() == torch.autograd.grad(y.sum(), x)[0].tolist() == [2, 2]
    for namespace in ("load_library", "higher_order", "if", "NoneType"):
        with pytest.raises(ValueError, match="PyTorch reserves"):
            register(lib, namespace)


def test_an_updated_tensor_is_mutated_for_pytorch(torch, register, device, project):
    source = REPOSITORY / "examples/decoder"
    lib = shadergen.load(source, device=device, output=project.output)
    append = register(lib, "decoder").append
    cache, row = torch.zeros(3, 1, 2), torch.tensor([[1.0, 2.0]])
    assert set(torch.library.opcheck(append.default, (cache, row, 1)).values()) == {"SUCCESS"}

    def step(cache):
        append(cache, row, 2)
        return cache.sum()

    version = cache._version
    assert torch.compile(step, backend="aot_eager", fullgraph=True)(cache) == 3
    assert cache[2].tolist() == [[1, 2]] and cache._version > version
