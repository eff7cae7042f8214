"""Recording real stations, and replaying them."""

import json
import os
import shutil
import signal
import time

import numpy as np
import pandas as pd
import pytest
from mcap.reader import make_reader

from gaugelet.cli.main import main
from gaugelet.outputs.recording_format import segments_in
from tests.support.commands import rows_in, started, stopped, wait_for
from tests.support.running import children_of, simulated

SIMULATIONS = {
    "sections": ["bar", "--port=0", "--rate=100"],
    "poses": ["arm", "--per-link", "--gnss", "--rate=100"],
    "attitudes": ["attitude", "--sideways"],
    "predictions": ["throw"],
    "points": ["tracker", "--driver=geocom", "--speed=3"],
}
FAULTS = ["--fault=stray-bytes", "--fault=cut-frames", "--fault=stalls"]


def replayed(*arguments):
    out = arguments[0].parent / "replayed.csv"
    assert main(["replay", *map(str, arguments), "--out", str(out)]) == 0
    return out.read_text()


def recorded(folder, rows, seconds, **record):
    record = {"folder": "recording", "segment_s": 1} | record
    with simulated(folder, *SIMULATIONS[rows], *FAULTS, record=record) as (_, station):
        assert main(["run", str(station), f"--seconds={seconds}"]) == 0
    return (folder / f"{rows}.csv").read_text()


@pytest.fixture(scope="module")
def bars(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bars")
    return folder, recorded(folder, "sections", 3)


@pytest.mark.parametrize("rows", SIMULATIONS)
def test_a_replay_is_the_live_file_and_each_segment_replays_alone(rows, tmp_path, bars, capsys):
    folder, live = bars if rows == "sections" else (tmp_path, recorded(tmp_path, rows, 3))
    assert replayed(folder / "recording") == live and live.count("\n") > 20
    parts = [
        replayed(path).split("\n", 1)[1] for path in segments_in(folder / "recording").values()
    ]
    assert len(parts) >= 2 and "".join(parts) == live.split("\n", 1)[1]
    assert capsys.readouterr().out.count("bit for bit") == 1 + len(parts)


def test_a_segment_is_standard_mcap(bars):
    with min(bars[0].glob("recording/*")).open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        rows = [json.loads(m.data) for *_, m in reader.iter_messages("/gauges/bar/sections")]
        sent = [m.data for *_, m in reader.iter_messages("/sensors/head1/sent")]
        assert next(reader.iter_metadata()).metadata["format_version"] == "1"
    live = pd.read_csv(bars[0] / "sections.csv")["diameter_mm"][: len(rows)]
    np.testing.assert_allclose(
        np.array([row["diameter_mm"] for row in rows], float), live, atol=1e-9
    )
    assert bytes.fromhex("060000000d10") in sent


def test_a_recording_cut_at_any_byte_replays_up_to_the_cut(bars, tmp_path, capsys):
    whole, cut, lengths = min(bars[0].glob("recording/*")).read_bytes(), tmp_path / "cut.mcap", []
    for size in sorted(
        [0, 5, len(whole) - 1, *np.random.default_rng(0).integers(0, len(whole), 25)]
    ):
        cut.write_bytes(whole[:size])
        if main(["replay", str(cut), "--out", str(tmp_path / "R.csv")]):
            assert "ends before its first step" in capsys.readouterr().err and not lengths
        else:
            assert bars[1].startswith((tmp_path / "R.csv").read_text())
            lengths.append(rows_in(tmp_path / "R.csv"))
    assert lengths == sorted(lengths) and np.diff(lengths).max() < 100 and len(set(lengths)) > 2


def test_other_settings_measure_again(bars, tmp_path):
    (tmp_path / "new.toml").write_text(
        (bars[0] / "station.toml")
        .read_text()
        .replace('kind = "bar"', 'kind = "bar"\nnominal_mm = 19.5')
    )
    replayed(bars[0] / "recording", "--station", tmp_path / "new.toml")
    assert pd.read_csv(bars[0] / "replayed.csv")["deviation_mm"].median() == pytest.approx(
        0.5, abs=0.01
    )


def test_another_build_starts_a_later_segment_cold(bars, monkeypatch, capsys):
    monkeypatch.setattr("gaugelet.station.replay.program_name", lambda: "another")
    assert replayed(segments_in(bars[0] / "recording")[2]).count(",ok,") > 20
    assert "start cold" in capsys.readouterr().out


def test_what_is_no_recording_is_named(tmp_path, capsys):
    (tmp_path / "a.mcap").write_text("t_s,x_mm\n")
    assert main(["replay", str(tmp_path / "a.mcap")]) == main(["replay", str(tmp_path)]) == 2
    assert capsys.readouterr().err.splitlines() == [
        f"gaugelet: {tmp_path}/a.mcap is not a recording",
        f"gaugelet: {tmp_path} holds no recording",
    ]


def test_it_plays_back_through_a_port_at_any_speed(bars, tmp_path):
    with (
        simulated(tmp_path, "play", bars[0] / "recording", "--speed=1000") as (sim, station),
        started("run", station) as running,
    ):
        assert sim.wait(90) == 0
        stopped(running)
    live, played = (
        pd.read_csv(bars[0] / "sections.csv"),
        pd.read_csv(tmp_path / "played_sections.csv"),
    )
    both = live.merge(played, on="profile")
    assert len(both) >= len(live) - 8  # the last ones may lack the stamp that confirms them
    np.testing.assert_allclose(both["diameter_mm_x"], both["diameter_mm_y"], atol=1e-4)


def test_the_budget_holds_and_other_files_stay(tmp_path):
    (tmp_path / "recording").mkdir()
    (tmp_path / "recording" / "notes.mcap").write_text("mine")
    (tmp_path / "recording" / "gaugelet-000007.mcap").write_bytes(bytes(950_000))
    recorded(tmp_path, "sections", 2, budget_mb=1)
    segments = segments_in(tmp_path / "recording")
    assert min(segments) == 8 and sum(path.stat().st_size for path in segments.values()) < 1e6
    assert (tmp_path / "recording" / "notes.mcap").exists()


def test_killing_everything_loses_at_most_the_last_second(tmp_path):
    with (
        simulated(tmp_path, *SIMULATIONS["sections"], record={"folder": "recording"}) as (
            _,
            station,
        ),
        started("run", station) as running,
    ):
        wait_for(lambda: rows_in(tmp_path / "sections.csv") > 150)
        for pid in [*children_of(running), running.pid]:
            os.kill(pid, signal.SIGKILL)
        killed_s = time.time()
    replayed(tmp_path / "recording")
    assert killed_s - pd.read_csv(tmp_path / "replayed.csv")["unix_s"].max() < 1


def test_the_demo_keeps_a_recording_and_its_station(tmp_path):
    folder, live = tmp_path / "recording", tmp_path / "live.csv"
    assert main(["demo", "tracker", "--seconds=1.5", f"--out={live}", f"--record={folder}"]) == 0
    moved = shutil.move(folder, tmp_path / "moved")
    assert (
        replayed(moved) == replayed(moved, "--station", moved / "station.toml") == live.read_text()
    )
    assert main(["demo", "tracker", f"--record={moved}"]) == 2
