"""What a recording holds beside its steps, and reading one back."""

import hashlib
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, get_args
from urllib.parse import unquote

import msgspec

from gaugelet.errors import InputError
from gaugelet.kernels.cache import build_name
from gaugelet.outputs import recording_format as form
from gaugelet.outputs.messages import Happening, PortEvent, Step
from gaugelet.outputs.serving import Setup
from gaugelet.station.config import StationFile

_PATH_KEYS = ("model", "reference")  # of a gauge's table
_INPUT = re.compile(r"inputs/\d+/(model(/[\w-][\w.-]*)?|reference)")
_LARGEST_RECORD = 1 << 28


@cache
def program_name() -> str:
    """Changes with any of the device's code: a state is no stored format."""
    digest = hashlib.sha256(build_name().encode())
    for source in sorted(Path(__file__).parent.parent.glob("**/*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def for_recording(setup: Setup, settings: StationFile, folder: Path) -> Setup:
    """With the sensors' and gauges' tables and the files that they name, but no output's."""
    gauges, inputs = (
        {name: dict(table) for name, table in settings.tables["gauges"].items()},
        dict[str, bytes](),
    )
    identity = {"version": metadata.version("gaugelet"), "build": program_name()}
    for number, (name, table) in enumerate(gauges.items(), 1):
        for key in table.keys() & _PATH_KEYS:
            path, stem = folder / table[key], f"inputs/{number}/{key}"
            files = {stem: path}
            if path.is_dir():
                own = sorted(
                    file for kind in ("model.json", "*.tflite*") for file in path.glob(kind)
                )
                files = {f"{stem}/{file.name}": file for file in own}
            contents = {place: file.read_bytes() for place, file in files.items()}
            table[key], inputs = stem, inputs | contents
            identity[f"{name}.{key}.sha256"] = hashlib.sha256(
                b"".join(contents.values())
            ).hexdigest()
    inputs[form.STATION] = msgspec.json.encode(
        {"sensors": settings.tables["sensors"], "gauges": gauges}
    )
    return replace(setup, inputs=inputs, identity=identity | {"run": secrets.token_hex(8)})


@dataclass
class Segment:
    """Its identity and attachments are known once `events` has given anything."""

    path: Path
    identity: dict[str, str] = field(default_factory=dict)
    attachments: dict[str, bytes] = field(default_factory=dict)
    whole: bool = False

    def _records(self) -> Iterator[Any]:
        from mcap.stream_reader import StreamReader

        with self.path.open("rb") as file:
            if not b"\x89MCAP0\r\n".startswith(file.read(8)):
                raise InputError(f"{self.path} is not a recording")
            file.seek(0)
            try:
                yield from StreamReader(
                    file, validate_crcs=True, record_size_limit=_LARGEST_RECORD
                ).records
            except Exception:  # a torn or damaged end raises whatever it happens to hit
                return
        self.whole = True

    def events(self) -> Iterator[Step | bytes]:
        """The steps, and after them the JSON of each row that they gave live."""
        from mcap.records import Attachment, Channel, Message, Metadata

        topics, happenings = dict[int, list[str]](), list[Happening]()
        for record in self._records():
            if isinstance(record, Message):
                self._check_identity()
                match topics.get(record.channel_id):
                    case ["", "sensors", sensor, event] if event in get_args(PortEvent):
                        happenings.append(Happening(unquote(sensor), event, record.data))  # type: ignore[arg-type]
                    case ["", "gauges", _, _]:
                        yield record.data
                    case ["", "station", "step"]:
                        step = msgspec.json.decode(record.data, type=form.StepRecord)
                        yield Step(
                            step.number, step.monotonic_s, step.unix_s, happenings, step.last
                        )
                        happenings = []
            elif isinstance(record, Channel):
                topics[record.id] = record.topic.split("/")
            elif isinstance(record, Attachment):
                self.attachments[record.name] = record.data
            elif isinstance(record, Metadata) and record.name == form.METADATA:
                self.identity = record.metadata

    def _check_identity(self) -> None:
        version = self.identity.get("format_version", "")
        if not version.isdecimal() or form.STATION not in self.attachments:
            raise InputError(f"{self.path} is an MCAP file, but not one of gaugelet's")
        if int(version) > form.FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {version}, and this gaugelet reads up to "
                f"{form.FORMAT_VERSION}: upgrade gaugelet"
            )

    def unpack_station(self, folder: Path) -> dict[str, Any]:
        """Returns its tables, whose paths lead to the files that are written into `folder`."""
        for name, content in self.attachments.items():
            if _INPUT.fullmatch(name):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
        try:
            tables = msgspec.json.decode(
                self.attachments[form.STATION], type=dict[str, dict[str, dict[str, Any]]]
            )
        except msgspec.DecodeError as error:
            raise InputError(f"{self.path} has damaged settings: {error}") from None
        for table in tables.get("gauges", {}).values():
            if not all(_INPUT.fullmatch(str(table[key])) for key in table.keys() & _PATH_KEYS):
                raise InputError(f"{self.path} names a file outside itself")
        return tables


def segments_of(paths: list[Path]) -> list[Segment]:
    files = [
        f for path in paths for f in (form.segments_in(path).values() if path.is_dir() else [path])
    ]
    if not files:
        raise InputError(f"{paths[0]} holds no recording")
    return [Segment(file) for file in files]
