"""`gaugelet replay`."""

import argparse
from collections import Counter
from contextlib import nullcontext
from typing import BinaryIO

import numpy as np

from gaugelet.cli.options import refuse_overwriting, say
from gaugelet.errors import InputError, suggestion
from gaugelet.files import replacing
from gaugelet.outputs.csv_files import as_frame, csv_bytes
from gaugelet.outputs.messages import Gauges, Results, rows_of
from gaugelet.station.recordings import segments_of
from gaugelet.station.replay import Replay

_AT_A_TIME = 1 << 20  # bytes of rows


class _Chosen:
    """One kind of row of one gauge, as CSV."""

    def __init__(self, file: BinaryIO, gauges: Gauges, options: argparse.Namespace) -> None:
        name = options.gauge or next(iter(gauges))
        if name not in gauges or (len(gauges) > 1 and not options.gauge):
            raise InputError(
                f"--gauge must name a gauge; {suggestion(options.gauge or '', gauges)}"
            )
        kinds, kind = gauges[name].kinds, options.rows or gauges[name].view.stream
        if kind not in kinds:
            raise InputError(f"{name} has no rows {kind!r}; {suggestion(kind, kinds)}")
        self._file, self._key, self._waiting = file, (name, kind), bytearray()
        self._columns, self._dtype = kinds[kind].columns, gauges[name].dtypes[kind]
        file.write(",".join(self._columns).encode() + b"\n")

    def add(self, gauges: Gauges, results: Results) -> None:
        if results[:2] == self._key:
            gauge = gauges[results.gauge]
            if (gauge.kinds[results.kind].columns, gauge.dtypes[results.kind]) != (
                self._columns,
                self._dtype,
            ):
                raise InputError(
                    "the runs have different columns; replay them apart, or with --station"
                )
            self._waiting += results.rows
            if len(self._waiting) > _AT_A_TIME:
                self.flush()

    def flush(self) -> None:
        rows, self._waiting = np.frombuffer(self._waiting, self._dtype), bytearray()
        self._file.write(csv_bytes(as_frame(rows, self._columns), with_header=False))


def run(options: argparse.Namespace) -> int:
    segments = segments_of(options.recording)
    refuse_overwriting(
        [*(s.path for s in segments), *filter(None, [options.station])], [options.out]
    )
    replay, counts, chosen = Replay(segments, options.station), Counter[str](), None
    with replacing(options.out) if options.out else nullcontext() as file:
        for gauges, news in replay.steps():
            chosen = chosen or (_Chosen(file, gauges, options) if file else None)
            for results in news:
                counts[f"{results.kind} of {results.gauge}"] += len(rows_of(results, gauges))
                if chosen:
                    chosen.add(gauges, results)
        if not replay.step_count:
            raise InputError(f"{options.recording[0]} ends before its first step")
        if chosen:
            chosen.flush()
    told = ", ".join(f"{count} {what}" for what, count in counts.items()) or "no rows"
    lines = [
        *(f"{note}." for note in replay.notes),
        f"Replayed {len(segments)} segment(s): {told}.",
    ]
    if replay.different and not options.station:
        lines.append(
            "The rows are not those measured live: another build or machine, or a cold start."
        )
    elif not options.station:
        lines.append(f"All {replay.same} rows recorded live came out the same, bit for bit.")
    say("\n".join(lines))
    return 0
