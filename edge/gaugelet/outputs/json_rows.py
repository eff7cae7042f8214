"""Rows as JSON objects, with words for codes and null where there is no value."""

import msgspec

from gaugelet.outputs.messages import Gauges, Results, rows_of
from gaugelet.records import WORDS

_WORDS = {name: [word or None for word in words.tolist()] for name, words in WORDS.items()}


class JsonRows:
    """Each object also has `gauge`, `rows` (the kind) and `sequence`, which counts from 1."""

    def __init__(self, gauges: Gauges) -> None:
        self._gauges, self._encode = gauges, msgspec.json.Encoder().encode
        self._layouts = {
            (name, kind): [
                (column, (gauge.dtypes[kind].names or ()).index(column), _WORDS.get(column))
                for column in columns
            ]
            for name, gauge in gauges.items()
            for kind, (columns, _) in gauge.kinds.items()
        }

    def encoded(self, results: Results) -> list[bytes]:
        layout, objects = self._layouts[results.gauge, results.kind], []
        for sequence, row in enumerate(rows_of(results, self._gauges).tolist(), results.first):
            values = {"gauge": results.gauge, "rows": results.kind, "sequence": sequence}
            values |= {name: words[row[i]] if words else row[i] for name, i, words in layout}
            objects.append(self._encode(values))
        return objects
