import pytest

from tests.support.damage import SOURCES, slipped

# The share of damaged frames that the protocol's own check may let through.
ALLOWED = dict.fromkeys(SOURCES, 1 / 128) | {
    "node": 0,
    "vectornav": 0.001,
    "gocator": 0.01,
    "gsi": 0.05,
    "geocom": 0.1,
}


@pytest.mark.parametrize("name", SOURCES)
def test_no_more_slips_through_than_the_checksum_must_let(name):
    wrong, count = slipped(name, 1000, distinct=400)
    assert wrong <= ALLOWED[name] * count
