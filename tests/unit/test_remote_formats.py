import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadergen.model.jobs import Message, Outcome
from shadergen.remote import formats
from shadergen.storage import digest

CODES = st.binary(min_size=1, max_size=40)
OUTCOMES = st.builds(
    lambda code, text: Outcome(code, (Message("warning", text, line=3),), "{}", digest(code)),
    CODES,
    st.text(max_size=10),
)
PACKS = st.dictionaries(CODES.map(digest), OUTCOMES, max_size=4)


@given(PACKS, st.data())
def test_a_pack_comes_back_whole_or_not_at_all(outcomes, data):
    pack = formats.encode_pack(outcomes)
    assert formats.decode_pack(pack) == outcomes
    at = data.draw(st.integers(0, len(pack) - 1))
    for damaged in (
        pack[:at],
        pack[:at] + bytes([pack[at] ^ 4]) + pack[at + 1 :],
        pack + pack[at:],
    ):
        with pytest.raises(formats.Damaged):
            formats.decode_pack(damaged)


def test_code_that_was_wrong_before_it_was_packed_is_refused():
    pack = formats.encode_pack({digest("key"): Outcome(b"code", digest=digest(b"other code"))})
    with pytest.raises(formats.Damaged):
        formats.decode_pack(pack)


@pytest.mark.parametrize(
    "data", [formats.encode_index({"../outside": ["a"]}), formats.encode_pack({})]
)
def test_an_index_names_only_packs(data):
    with pytest.raises(formats.Damaged):
        formats.decode_index(data)


def test_an_index_keeps_the_newest_packs_that_it_has_room_for():
    old = {"c": ["5", "6"], "b": ["3", "4"], "a": ["1", "2"]}
    extended = formats.extended(old, {"d": ["7"], "b": ["3", "8"]}, room=7)
    assert list(extended.items()) == [("d", ["7"]), ("b", ["3", "4", "8"]), ("c", ["5", "6"])]
    assert formats.extended(old, {"d": ["7", "8"]}, room=1) == {"d": ["7", "8"]}
