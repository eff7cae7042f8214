"""A recording through the same core that measured it live."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from gaugelet.errors import InputError
from gaugelet.outputs import recording_format as form
from gaugelet.outputs.json_rows import JsonRows
from gaugelet.outputs.messages import Gauges, Results, Step
from gaugelet.station.config import load_station, station_of
from gaugelet.station.core import Core
from gaugelet.station.recordings import Segment, program_name


class Replay:
    """With a `station` file, it measures by those settings instead of the recorded ones."""

    def __init__(self, segments: list[Segment], station: Path | None = None) -> None:
        self._segments, self._station = segments, station
        self.notes: list[str] = []
        self.same = self.different = 0  # rows, against those recorded live
        self.step_count = 0

    def steps(self) -> Iterator[tuple[Gauges, list[Results]]]:
        """Each step's results."""
        core, expected = None, ("", 0)
        unconfirmed: set[bytes] = set()
        with TemporaryDirectory(prefix="gaugelet-replay-") as folder:
            for number, segment in enumerate(self._segments):
                for event in segment.events():
                    if isinstance(event, bytes):
                        self.same += event in unconfirmed
                        self.different += event not in unconfirmed
                        unconfirmed.discard(event)
                        continue
                    run = segment.identity.get("run", "")
                    if core is None or (run, event.number) != expected:
                        if core and run == expected[0]:
                            self.notes.append(f"{segment.path.name} follows a gap")
                        core, unconfirmed = (
                            self._core(segment, event, Path(folder, str(number))),
                            set(),
                        )
                        json_rows = JsonRows(core.descriptions)
                    expected, self.step_count = (run, event.number + 1), self.step_count + 1
                    event.happenings = [h for h in event.happenings if h.sensor in core.drivers]
                    news = core.step(event).results
                    for results in news if not (self._station or self.different) else ():
                        unconfirmed.update(json_rows.encoded(results))
                    yield core.descriptions, news
                if not segment.whole:
                    self.notes.append(
                        f"{segment.path.name} is cut short or damaged; its start was used"
                    )

    def _core(self, segment: Segment, first: Step, folder: Path) -> Core:
        tables = segment.unpack_station(folder)
        settings, home = station_of(tables, segment.path), folder
        if self._station:
            recorded, settings, home = (
                settings.sensors,
                load_station(self._station),
                self._station.parent,
            )
            for name in Core(settings, home).drivers.keys() - recorded.keys():
                raise InputError(
                    f"{segment.path} has no sensor {name!r}, but {', '.join(recorded)}"
                )
        core = Core(settings, home)
        if first.number == 1:
            return core
        cause = "other settings" if self._station else "another build"
        if not self._station and segment.identity.get("build") == program_name():
            try:
                core.restore(segment.attachments.get(form.STATE, b""))
                return core
            except ValueError as error:
                core, cause = Core(settings, home), f"a damaged state ({error})"
        self.notes.append(f"{segment.path.name} begins in mid-run; with {cause}, gauges start cold")
        core.assume_open()
        return core
