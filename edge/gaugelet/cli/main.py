"""Finds the command, runs it, and turns its failures into one message and an exit status."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module, metadata

from gaugelet.errors import InputError, printable, suggestion

# Each is a module with `configure(parser)`, which sets the `run` that returns the exit status.
_OWN_COMMANDS = {
    name: f"gaugelet.cli.{name}"
    for name in ("measure", "despike", "init", "run", "replay", "status", "doctor")
}
BAD_INPUT, INTERRUPTED = 2, 130


def _parser(typed: str) -> argparse.ArgumentParser:
    commands = dict(_OWN_COMMANDS)
    parser = argparse.ArgumentParser(
        "gaugelet", description="Measuring instruments for small computers."
    )
    if typed not in commands:
        commands |= {e.name: e.module for e in metadata.entry_points(group="gaugelet.commands")}
        parser.add_argument("--version", action="version", version=metadata.version("gaugelet"))
    if typed and not typed.startswith("-") and typed not in commands:
        raise InputError(f"there is no command {typed!r}; {suggestion(typed, commands)}")
    choices = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in [typed] if typed in commands else commands:
        module = import_module(commands[name])
        module.configure(choices.add_parser(name, help=module.__doc__, description=module.__doc__))
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    log = logging.getLogger("gaugelet")
    log.setLevel(logging.INFO)
    log.handlers = [logging.StreamHandler()]
    try:
        options = _parser(arguments[0] if arguments else "").parse_args(arguments)
        return options.run(options)
    except InputError as error:
        problem = str(error)
    except BrokenPipeError:  # as into `head`; nothing more can be said
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BAD_INPUT
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        return INTERRUPTED
    print(printable(f"gaugelet: {problem}"), file=sys.stderr)
    return BAD_INPUT
