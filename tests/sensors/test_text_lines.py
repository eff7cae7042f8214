import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaugelet.sensors.text_lines import LONGEST_LINE, LineDecoder, number
from gaugelet_sim.devices.wiring import text_line


class Numbers(LineDecoder):
    def read(self, tag, fields, unix_s):
        if tag != "N1":
            raise ValueError("unknown tag")
        return [number(field) for field in fields]


def test_lines_may_arrive_a_byte_at_a_time_with_any_ending():
    decoder, stream = Numbers(), b"# hello\r\nn1, 1.5\r\n\nN1,-2e1\rN1,.5*48\n"
    assert [x for byte in stream for x in decoder.decode(bytes([byte]), 0)] == [1.5, -20, 0.5]
    assert (decoder.frames, decoder.lost_frames) == (3, 0)


def test_once_checksums_are_sent_a_line_needs_one():
    decoder = Numbers()
    assert decoder.decode(text_line("N1", 12) + b"N1,1\n" + b"N1,13*50\n", 0) == [12]
    assert decoder.lost_frames == 2 and "checksum" in decoder.problem


def test_an_endless_line_is_not_kept():
    decoder = Numbers()
    decoder.decode(b"N1," + b"0" * 10 * LONGEST_LINE, 0)
    assert decoder.decode(b"\nN1,2\n", 0) == [2]
    assert decoder.skipped_bytes == 10 * LONGEST_LINE + 3


@pytest.mark.parametrize("field", ["inf", "1e999", "1_0", "0x1", "1 2"])
def test_only_plain_finite_numbers_pass(field):
    assert math.isnan(number(""))
    with pytest.raises(ValueError):
        number(field)


@given(st.binary(max_size=200))
def test_the_line_after_noise_is_read(noise):
    assert Numbers().decode(noise + b"\n" + text_line("N1", 7), 0)[-1] == 7
