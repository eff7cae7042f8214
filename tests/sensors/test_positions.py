import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaugelet.sensors.positions import PositionsDecoder


def test_lines_give_positions_however_they_are_cut():
    text = b"POS1,0.01,1.5,-2,3e-1\r\n# a note\npos1, 0.02,,,,ball\n"
    decoder = PositionsDecoder()
    first, second = (s for byte in text for s in decoder.decode(bytes([byte]), 7.0))
    assert first == (0.01, 1.5, -2.0, 0.3, 7.0, "", True)
    assert math.isnan(second.x_m) and (second.marker, second.after_gap) == ("ball", False)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"POS2,0,1,2,3", "not POS1"),
        (b"POS1,0,1,2", "not 3 fields"),
        (b"POS1,0,0,1,5,2,5,3,5", "not 8 fields"),
        (b"POS1,,1,2,3", "no time"),
        (b"POS1,0,inf,2,3", "not a usable number"),
        (b"POS1,0,1,2,3*00", "checksum"),
    ],
)
def test_a_bad_line_is_counted_named_and_leaves_a_gap(line, cause):
    decoder = PositionsDecoder()
    assert len(decoder.decode(b"POS1,0,1,2,3\n" + line + b"\n", 0.0)) == 1
    assert cause in decoder.problem and decoder.lost_frames == 1
    assert decoder.decode(b"POS1,1,1,2,3\n", 0.0)[0].after_gap


@given(st.lists(st.sampled_from([b"POS1,", b"1.5", b",", b"\n", b"-", b"e9"]) | st.binary()))
def test_any_bytes_give_only_usable_times(pieces):
    decoder = PositionsDecoder()
    found = decoder.decode(b"".join(pieces) + b"\nPOS1,2,1,2,3*7F\n", 0.0)
    assert found[-1].t_s == 2 and all(math.isfinite(sighting.t_s) for sighting in found)
