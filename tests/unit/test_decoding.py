"""However an editor saved a text, it reads the same."""

import random

import pytest

from shadergen.diagnostics import BuildError
from shadergen.inputs.files import decode

LATIN = ["é", "Größe", "µs", "©", "½", "\x81", "\x93x\x94", "{}[]"]
OTHER = ["→", "日本語", "привет", "😀"]
FORMS = ["// %s", "k: 1 # %s\n", "#version 450\n" + "float x;\n" * 300 + "// %s\n"]


def texts(words):
    draw = random.Random(1)
    return [draw.choice(FORMS) % " ".join(draw.choices(words, k=n % 3 + 1)) for n in range(100)]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode(codec, mark):
    for text in ["", "a", *texts(LATIN + OTHER)]:
        assert decode((mark + text).encode(codec), "k") == text


@pytest.mark.parametrize("start", ["", "\ufeff", "// → é\n"])
def test_a_byte_that_is_not_utf8_is_latin1(start):
    for text in texts(LATIN):
        assert decode(start.encode() + text.encode("latin-1"), "k") == start.lstrip("\ufeff") + text


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"ab\n\0\1", "k:2: error: this is not a text file"),
        (bytes(8), "k:1: error: this is not a text file"),
        (bytes(9), "k: error: this is not valid utf-32-be text"),
        (b"\0\0\xff\xff\0\0\0\0", "k:1: error: this is not a text file"),
        ("abc".encode("utf-16")[:-1], "not valid utf-16-le text: truncated data"),
    ],
)
def test_what_is_no_text_is_refused(data, said):
    with pytest.raises(BuildError, match=said):
        decode(data, "k")
