import pytest

from fuzz import NAMES, fuzz


@pytest.mark.parametrize("target", NAMES)
def test_mutated_input_is_refused_or_read(target):
    runs, failures = fuzz(target, seed=7, go_on=lambda runs: runs < 500)
    assert (runs, failures) == (500, [])
