"""`gaugelet train tracker`."""

import argparse

import numpy as np

from gaugelet.cli.measure_tracker_options import instrument_from
from gaugelet.cli.options import say
from gaugelet.errors import InputError
from gaugelet.models.folder import save_model
from gaugelet_host.planner.paper.surrogates import (
    INDEPENDENT_LAYOUTS,
    Effort,
    Score,
    SurrogateParameters,
    train_surrogates,
)
from gaugelet_host.planner.site import COUNTS


def _say_score(count: int, score: Score) -> None:
    say(f"{count:>6}{score.r2:9.4f}{score.median_error:14.2%}   {score.precision}")


def run(options: argparse.Namespace) -> int:
    if options.out.exists() and not options.out.is_dir():
        raise InputError(f"{options.out} is a file; a model is a folder")
    near_m, far_m = options.range
    if not 1.1 * near_m <= far_m <= 5000:
        raise InputError("--range must rise by a tenth or more, to at most 5000")
    if not set(counts := sorted(set(options.points or COUNTS))) <= set(COUNTS):
        raise InputError(f"--points must be from {COUNTS[0]} to {COUNTS[-1]}")
    about = SurrogateParameters(instrument_from(options), (1e3 * near_m, 1e3 * far_m))
    say(f"Sensitivity S on {INDEPENDENT_LAYOUTS} new layouts:\npoints  R² (log)  median error")
    effort = Effort(options.epochs, options.samples, options.seed)
    model = train_surrogates(counts, about, effort, _say_score)
    save_model(model, options.out)
    r2, error = (np.mean([s[key] for s in model.scores.values()]) for key in ("r2", "median_error"))
    say(f"  mean{r2:9.4f}{error:14.2%}   (the paper reports 0.9876 and 3.79%)\nWrote {options.out}")
    return 0
