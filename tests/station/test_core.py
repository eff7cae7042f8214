"""The deterministic heart of a station: faults, failures, and its state as data."""

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaugelet.outputs.json_rows import JsonRows
from gaugelet.station import live_state
from tests.support.stations import SCENARIOS, Faults, core_of, main_rows, stepped, through_faults

VARIANTS = SCENARIOS | {
    f"{gauge}, {protocol}": lambda gauge=gauge, protocol=protocol: SCENARIOS[gauge](protocol)
    for gauge, protocols in (
        ("attitude", ("vectornav", "vectornav-text", "witmotion", "node")),
        ("tracker", ("gsi", "geocom")),
    )
    for protocol in protocols
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_random_faults_give_no_wrong_ok(name):
    faults, ok, wrong, failures = through_faults(SCENARIOS[name](), seconds=40)
    assert faults > 10 and ok > 200 and (wrong, failures) == (0, 0)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_snapshot_goes_on_exactly_as_the_unbroken_run(name):
    scenario = VARIANTS[name]()
    core, twins = core_of(scenario.text), []
    json, compared = JsonRows(core.descriptions), 0
    for step, results in stepped(core, scenario.devices, 9, Faults(2, every_s=0.8)):
        expected = [json.encoded(each) for each in results]
        for twin in twins[-2:]:
            assert [json.encoded(each) for each in twin.step(step).results] == expected
            compared += len(expected)
        if step.number % 170 == 25:
            twins.append(core_of(scenario.text))
            twins[-1].restore(core.snapshot())
    assert compared > 50 and twins[-1].sensor_health() == core.sensor_health()


def test_a_failing_gauge_is_made_anew_while_the_others_go_on(caplog):
    bar, tracker = SCENARIOS["bar"](), SCENARIOS["tracker"]()
    core = core_of(bar.text + tracker.text.replace("format_version = 1", ""))
    rows, problems = {"bar": [], "tracker": []}, set()
    for step, results in stepped(core, bar.devices | tracker.devices, 5):
        if step.number == 100:
            core.gauges["bar"].advance = lambda now: 1 / 0
        problems |= {part.problem for part in core.gauge_health()}
        for each in results:
            rows[each.gauge].append(step.now)
    assert 1.9 < np.diff(rows["bar"]).max() < 2.3 and np.diff(rows["tracker"]).max() < 0.1
    assert problems == {"", "it failed with ZeroDivisionError: division by zero"}
    assert [part.lost for part in core.gauge_health()] == [1, 0] and "gauges.bar" in caplog.text


def test_a_failing_driver_is_made_anew():
    scenario = SCENARIOS["tracker"]()
    core = core_of(scenario.text)
    core.drivers["instrument"].on_data = lambda *_: [][0]
    assert len(main_rows(core, stepped(core, scenario.devices, 2))) > 30


def test_a_state_names_only_our_own_classes():
    for name in ("os:system", "subprocess:Popen", "gaugelet.station.loop:Station"):
        with pytest.raises(ValueError):
            live_state.unpacked(msgspec.msgpack.encode(["first", 0, "object", name, {}]), None)


@given(st.integers(0, 10**6), st.binary(min_size=1, max_size=4))
def test_a_damaged_state_is_refused_or_is_data(at, damage):
    state = {"a": [1, 2.5, (np.arange(3), b"x")], 3: {None}}
    whole = live_state.packed(state)
    assert str(live_state.unpacked(whole, None)) == str(state)
    at %= len(whole)
    try:
        live_state.unpacked(whole[:at] + damage + whole[at + len(damage) :], None)
    except ValueError as error:
        assert str(error)
