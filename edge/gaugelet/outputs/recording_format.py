"""The names in a recording's MCAP files. docs/recording.md describes them."""

import re
from pathlib import Path

from msgspec import Struct

FORMAT_VERSION = 1
METADATA = "gaugelet"
STATION, STATE = "station.json", "state"  # attachments, beside the models' files
STEP_TOPIC = "/station/step"
_SEGMENT = re.compile(r"gaugelet-(\d{6,})\.mcap")


class StepRecord(Struct, omit_defaults=True):
    """It follows the messages of its step, so a step that was cut short is not replayed."""

    number: int
    monotonic_s: float
    unix_s: float
    last: bool = False


def segment_name(number: int) -> str:
    return f"gaugelet-{number:06d}.mcap"


def segments_in(folder: Path) -> dict[int, Path]:
    """Oldest first. They go by number, since a wall clock may jump."""
    matches = ((_SEGMENT.fullmatch(path.name), path) for path in folder.iterdir())
    return dict(sorted((int(match[1]), path) for match, path in matches if match))
