"""`--compress` loses nothing, and its two decoders agree."""

import random
import struct
import zlib
from contextlib import suppress
from itertools import accumulate

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import shadergen
from shadergen.emit import compress as encoder
from shadergen.emit.compress import compress
from shadergen.emit.text import render
from shadergen.khronos.spirv import OPCODES
from shadergen.registry.decompress import PREFIX_SIZE, decompress
from support import CXX, FILL, TWO, run

HEADER = [0x07230203, 0x10000, 0, 100, 0]
FUNCTION = 54
# Each case is a raw size, a size and a chunk. The exact allocations let the sanitizer see overruns.
DECODER = """
#include <cstdint>
#include <cstdio>
#include <vector>
#include <zlib.h>
%s
int main() {
  for (unsigned sizes[2]; std::fread(sizes, 4, 2, stdin) == 2;) {
    std::vector<unsigned char> raw(sizes[0]), chunk(sizes[1]);
    for (unsigned char& byte : chunk) byte = static_cast<unsigned char>(std::getchar());
    if (decompress(chunk.data(), sizes[1], raw.data(), sizes[0])) {
      for (unsigned char byte : raw) std::printf("%%02x", byte);
    } else {
      std::printf("damaged");
    }
    std::printf("\\n");
  }
}
"""


def to_bytes(words):
    return struct.pack(f"<{len(words)}I", *words)


def instruction(opcode, operands):
    return [(1 + len(operands)) << 16 | opcode, *operands]


words = st.integers(0, 12) | st.integers(0, 2**32 - 1) | st.sampled_from([2**31, 2**32 - 1])
opcodes = st.just(FUNCTION) | st.sampled_from(sorted(OPCODES)) | st.integers(0, 0xFFFF)
instructions = st.builds(instruction, opcodes, st.lists(words, max_size=7))
modules = st.builds(
    lambda header, body, tail: to_bytes(
        [*header, *(word for each in body for word in each), *tail]
    ),
    st.sampled_from([HEADER, []]),
    st.lists(instructions, max_size=30),
    st.lists(words, max_size=6),
).filter(len)


@pytest.fixture(scope="module")
def in_cpp(tmp_path_factory):
    """Decodes pairs of a chunk and its raw size, under the sanitizers. None stands for an error."""
    folder = tmp_path_factory.mktemp("decoder")
    (folder / "main.cpp").write_text(DECODER % render("decompress.cpp").decode())
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    run([*CXX, *sanitizers, "main.cpp", "-lz", "-o", "main"], folder)

    def decode(cases):
        framed = (struct.pack("=II", size, len(chunk)) + chunk for chunk, size in cases)
        (folder / "cases").write_bytes(b"".join(framed))
        with open(folder / "cases", "rb") as file:
            lines = run([folder / "main"], stdin=file).stdout.splitlines()
        assert len(lines) == len(cases)
        return [None if line == "damaged" else bytes.fromhex(line) for line in lines]

    return decode


@pytest.fixture
def compiled(project):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO}).build("--compress")
    return [(project.output / f"spv/{name}.spv").read_bytes() for name in ("k_1", "k_2")]


@given(st.lists(modules, min_size=1, max_size=4))
@example([to_bytes(HEADER + instruction(opcode, range(0xFFFE))) for opcode in (80, 43, 0xFFFF)])
@pytest.mark.linux
def test_any_words_come_back_in_both_languages(in_cpp, group):
    chunk, whole = compress(group), b"".join(group)
    for module, end in zip(group, accumulate(map(len, group)), strict=True):
        assert decompress(chunk, end - len(module), len(module)) == module
    assert in_cpp([(chunk, len(whole))]) == [whole]


@pytest.mark.linux
def test_a_damaged_chunk_is_an_error(in_cpp, compiled):
    chunk, size = compress(compiled), sum(map(len, compiled))
    places = range(len(chunk))
    cut = [chunk[:at] for at in places]
    flipped = [chunk[:at] + bytes([chunk[at] ^ 0xFF]) + chunk[at + 1 :] for at in places]
    cases = [(each, size) for each in cut + flipped] + [(chunk, size - 4), (chunk, size + 4)]
    assert set(in_cpp(cases)) == {None}
    for each in cut + flipped[PREFIX_SIZE:]:
        with pytest.raises(ValueError, match="damaged"):
            decompress(each, 0, len(compiled[0]))


@pytest.mark.linux
def test_damage_under_a_right_checksum_stays_in_bounds(in_cpp, compiled):
    rng = random.Random(1)
    content = zlib.decompress(compress(compiled)[PREFIX_SIZE:])
    chunks = []
    for _ in range(3000):
        damaged = bytearray(content)
        at, length = rng.randrange(len(content)), rng.choice([1, 1, 4, 12])
        damaged[at : at + length] = rng.choice([rng.randbytes(length), b"\xff" * length, b""])
        chunks.append(len(damaged).to_bytes(PREFIX_SIZE, "big") + zlib.compress(damaged))
    first = len(compiled[0])
    results = in_cpp([(chunk, sum(map(len, compiled))) for chunk in chunks])
    assert None in results and any(results)
    for chunk, result in zip(chunks, results, strict=True):
        with suppress(ValueError):
            module = decompress(chunk, 0, first)
            assert result is None or module == result[:first]


def test_a_damaged_package_says_what_to_do(project, compiled):
    path = project.output / "shader_registry/registry.bin"
    data = bytearray(path.read_bytes())
    data[data.index(b"\n") + 40] ^= 0xFF
    path.write_bytes(data)
    with pytest.raises(ImportError, match=r"registry\.bin is damaged: run `shadergen build`"):
        assert project.registry().shader("k_1").spirv


def test_it_beats_zlib_alone(project):
    body = "".join(f"  x = x * {n}.5 + sin(x + $V.0);\n" for n in range(100))
    source = f"void main() {{\n  float x = 1.0;\n{body}}}\n"
    project.write({"templates/k.glslt": source, "params/k.yaml": TWO}).build()
    group = [path.read_bytes() for path in sorted(project.output.glob("spv/*.spv"))]
    assert 2 * len(compress(group)) < len(zlib.compress(b"".join(group), 9))


def test_only_the_groups_that_changed_are_compressed(project, monkeypatch):
    files = {"templates/k.glslt": FILL, "params/k.yaml": TWO, "templates/b.glslt": "void main() {}"}
    monkeypatch.chdir(project.write(files).root)
    counts = []
    monkeypatch.setattr(
        encoder, "compress", lambda group: counts.append(len(group)) or compress(group)
    )
    shadergen.build(cache_dir=project.cache, compress=True)
    assert counts == [1, 2]
    project.write({"templates/k.glslt": FILL + "float edited;\n"})
    shadergen.build(cache_dir=project.cache, compress=True)
    assert counts == [1, 2, 2]
