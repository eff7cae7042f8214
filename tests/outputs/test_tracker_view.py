import io

from rich.console import Console

from gaugelet.sensors.point_lines import PointDecoder
from gaugelet.station.live_tracker import LiveTracker
from gaugelet.station.tracker_settings import TrackerStation
from gaugelet_sim.tracker.bench import Bench
from gaugelet_sim.tracker.hall import as_csv


def test_the_panel_keeps_the_stations_state_and_names_stay_text(tmp_path):
    bench = Bench(faults=["bumped", "knocked"])
    (tmp_path / "known.csv").write_bytes(as_csv(bench.survey.references))
    settings = TrackerStation(kind="tracker", sensors=["a"], reference="known.csv")
    live, console = LiveTracker("hall", settings, tmp_path), Console(file=io.StringIO(), width=200)
    lines = bench.device.sent_by(8.0)
    live.add("a", PointDecoder().decode(lines, 0), 0)
    live.add("a", PointDecoder().decode(b"XYZ1,[red]\x1b[2J,1000,2000,3\n", 0), 0)
    live.outputs.view.add(live.take_rows(), 0)
    console.print(live.outputs.view.panel(60))
    shown = console.file.getvalue()
    assert "no point for 60 s" in shown and "11 references, left out ERS-05, drift 0." in shown
    assert "[red]\\x1b[2J" in shown
