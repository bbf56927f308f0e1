from hypothesis import given
from hypothesis import strategies as st

from shadergen.diagnostics import Diagnostic, Location
from shadergen.model.jobs import Outcome
from shadergen.storage import digest
from shadergen.store import local, packs

CODES = st.binary(min_size=1, max_size=40)
OUTCOMES = st.builds(
    lambda code, text: Outcome(code, (Diagnostic(text, Location("", 3)),), "{}", digest(code)),
    CODES,
    st.text(max_size=10),
)
PACKS = st.dictionaries(CODES.map(digest), OUTCOMES, max_size=4)


def damaged(data, at):
    return [data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :], data + data[at:]]


@given(PACKS, st.data())
def test_a_pack_comes_back_whole_or_not_at_all(outcomes, data):
    pack = packs.encode({key: local.encode(key, each) for key, each in outcomes.items()})
    entries = packs.decode(pack, packs.Pack)
    assert {key: local.decode(key, each, Outcome) for key, each in entries.items()} == outcomes
    for each in damaged(pack, data.draw(st.integers(0, len(pack) - 1))):
        assert packs.decode(each, packs.Pack) is None


@given(OUTCOMES, st.data())
def test_an_entry_that_was_wrong_before_it_was_packed_is_refused(outcome, data):
    entry = local.encode("key", outcome)
    for each in damaged(entry, data.draw(st.integers(0, len(entry) - 1))):
        assert local.decode("key", each, Outcome) is None
    assert local.decode("another key", entry, Outcome) is None
    assert local.decode("key", entry, bool) is None


def test_an_index_names_only_packs():
    assert packs.decode(packs.encode({"0" * 32: ["a"]}), packs.Index) == {"0" * 32: ["a"]}
    for wrong in ({"../outside": ["a"]}, {"0" * 32 + "\n": ["a"]}, {"0" * 32: b"an entry"}):
        assert packs.decode(packs.encode(wrong), packs.Index) is None


def test_an_index_keeps_the_newest_packs_that_it_has_room_for():
    old = {"c": ["5", "6"], "b": ["3", "4"], "a": ["1", "2"]}
    extended = packs.extended(old, {"d": ["7"], "b": ["3", "8"]}, room=7)
    assert list(extended.items()) == [("d", ["7"]), ("b", ["3", "4", "8"]), ("c", ["5", "6"])]
    assert packs.extended(old, {"d": ["7", "8"]}, room=1) == {"d": ["7", "8"]}
