"""Print a commented station file."""

import argparse
from importlib import resources
from pathlib import Path

_STATION = resources.files("gaugelet.station")
_TEMPLATES = _STATION / "templates"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: gaugelet init bar > station.toml"
    parser.add_argument(
        "gauge", choices=sorted(Path(file.name).stem for file in _TEMPLATES.iterdir())
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    parts = _TEMPLATES / f"{options.gauge}.toml", _STATION / "outputs_template.toml"
    print(*(part.read_text("utf-8") for part in parts), sep="\n", end="")
    return 0
