"""The fields of the tracker's Case in tests/gauges/test_contract.py."""

import numpy as np

from tests.support.surveys import Field


def tracker_case():
    """Unnamed points: a round of the references, targets, a knock, and both again."""
    field = Field(seed=5, references=10, targets=200)
    order = np.r_[np.arange(210), np.arange(210)]
    before = field.measured()
    field.knock(0.5, 20)
    seen = np.r_[before, field.measured()]

    def finish(gauge):
        pose = np.array([tuple(gauge.registration.position_mm)], "f8,f8,f8")
        return gauge.push(seen[:0]), pose

    return {
        "make": field.gauge,
        "gaps": np.zeros(len(seen), bool),
        "feed": lambda gauge, part, gaps: gauge.push(seen[part], after_gap=gaps),
        "finish": finish,
        "covered": lambda rows: field.errors_mm(rows, order) <= 1.73 * rows["u_mm"],
    }
