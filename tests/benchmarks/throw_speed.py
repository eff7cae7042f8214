"""The throw gauge beside a FilterPy filter with the same physics."""

import math
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from filterpy.kalman import KalmanFilter

import gaugelet
from gaugelet.sensors.positions import PositionsDecoder
from gaugelet_sim.throw import demo, stream
from gaugelet_sim.throw.files import write_throws
from gaugelet_sim.throw.flights import Conditions
from tests.benchmarks.table import met, show
from tests.benchmarks.timing import HEADER, fastest
from tests.support.commands import GAUGELET
from tests.support.throws import (
    PAPER_CAMERA,
    PAPER_HORIZON_S,
    continuous,
    demo_model,
    errors_m,
    filmed,
    measured,
    part,
    rms,
    sample_numbers,
    trained,
)

LPT, PEER_THROWS = Conditions("LPT"), 10


def pull(vx, vy, vz):
    drag = 0.02 * math.sqrt(vx * vx + vy * vy + vz * vz)
    return -drag * vx, -drag * vy, -9.81 - drag * vz


def ahead(x, y, z, vx, vy, vz, h):
    """One Runge–Kutta step in plain floats, which is quicker than NumPy here."""
    ax, ay, az = pull(vx, vy, vz)
    bx, by, bz = pull(vx + h / 2 * ax, vy + h / 2 * ay, vz + h / 2 * az)
    return (
        x + h * (vx + h * (ax + 2 * bx) / 6),
        y + h * (vy + h * (ay + 2 * by) / 6),
        z + h * (vz + h * (az + 2 * bz) / 6),
    )


def with_filterpy(tracks, dt=0.01):
    """One filter of position and velocity, with gravity and drag as its input."""
    three, rows = np.eye(3), []
    peer, leap = KalmanFilter(6, 3, 3), np.hstack([three, PAPER_HORIZON_S * three])
    peer.F, peer.B = np.kron([[1, dt], [0, 1]], three), np.kron([[dt * dt / 2], [dt]], three)
    peer.H, peer.R, peer.Q = np.eye(3, 6), 1e-4 * three, 1e-9 * np.eye(6)
    weights = (leap.T @ leap).ravel()
    for first, place in zip((tracks.t_s == 0).tolist(), tracks.xyz_m, strict=True):
        if first:
            peer.x, peer.P = np.zeros(6), 100 * np.eye(6)
        else:
            peer.predict(np.array(pull(*peer.x[3:].tolist())))
        peer.update(place)
        rows.append((*ahead(*peer.x.tolist(), PAPER_HORIZON_S), (weights @ peer.P.ravel()) ** 0.5))
    return np.array(rows)


def block_rows():
    flights, tracks = filmed(LPT, count=400, frames=70, seed=7)
    few = part(tracks, tracks.throw < PEER_THROWS)
    theirs = with_filterpy(few)[:, :3] - flights.at(few.throw, few.t_s + PAPER_HORIZON_S)
    ours, late = errors_m(measured(few, trained(LPT)), flights), sample_numbers(few.throw) >= 10
    assert rms(ours[late]) < rms(np.linalg.norm(theirs[late], axis=1)) < 0.05

    spun = filmed(demo.CONDITIONS, demo.CAMERA, count=400, frames=70, seed=7)[1]
    network = demo_model()
    catch = gaugelet.CatchPlane((2.45, 0, 0), reach_m=0.5)
    t_s, xyz_m, _ = continuous(LPT, PAPER_CAMERA, 64)

    def pushing(model, of, **options):
        gauge, starts = gaugelet.ThrowGauge(model, **options), of.t_s == 0
        return lambda: gauge.push(of.t_s, of.xyz_m, starts=starts), len(of.t_s)

    def one_by_one(model, of):
        gauge, samples = gaugelet.ThrowGauge(model), list(zip(of.t_s, of.xyz_m, strict=True))[:700]
        return lambda: [gauge.push(t, xyz) for t, xyz in samples], len(samples)

    def streaming():
        return gaugelet.ThrowGauge(trained(LPT), continuous=True).push(t_s, xyz_m)

    one = part(tracks, tracks.throw == 0)
    for name, (job, count), target in [
        ("a block, no model", pushing(None, tracks), 50),
        ("a block, trained filter", pushing(trained(LPT), tracks), 50),
        ("a block, with the network", pushing(network, spun), 50),
        ("a block, trained filter and catch plane", pushing(trained(LPT), tracks, catch=catch), 0),
        ("a block, finding releases and landings", (streaming, len(t_s)), 0),
        ("a block, the paper's method", pushing(trained(LPT, method="paper"), tracks), 0),
        ("`measure_throw`, 400 throws", (lambda: measured(tracks, trained(LPT)), 28_000), 50),
        ("`measure_throw`, one throw", (lambda: measured(one, trained(LPT)), 70), 0),
        ("one sample a call, trained filter", one_by_one(trained(LPT), tracks), 0),
        ("one sample a call, with the network", one_by_one(network, spun), 0),
    ]:
        job()
        mine, peer = np.array(fastest(job, lambda: with_filterpy(few))) / [count, len(few.t_s)]
        goal = f"≥ {target}×: {met(peer / mine >= target)}" if target else ""
        yield name, f"{mine * 1e6:.2f} µs", f"{peer * 1e6:.1f} µs", f"{peer / mine:.1f}×", goal


def command_rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_throws(folder / "ten.csv", LPT, PAPER_CAMERA, 10, 0.5, 0)
        write_throws(folder / "many.csv", LPT, PAPER_CAMERA, 4000, 0.5, 1)
        write_throws(folder / "spun.csv", demo.CONDITIONS, demo.CAMERA, 100, 0.85, 1)
        for label, command in [
            ("train, ten throws", "train throw ten.csv --out model"),
            ("train, ten throws, the paper's", "train throw ten.csv --method paper --out paper"),
            ("train, 100 throws and a network", "train throw spun.csv --out network"),
            ("measure, 500 rows", "measure throw ten.csv --model model --out R.csv"),
            ("measure, 200,000 rows", "measure throw many.csv --model model --out R.csv"),
        ]:
            start = time.perf_counter()
            subprocess.run(
                [*GAUGELET, *command.split()], cwd=folder, check=True, capture_output=True
            )
            yield label, f"{time.perf_counter() - start:.1f} s"
    lines = stream.Sender(stream.simulated(LPT, PAPER_CAMERA, 0)).sent_by(10)
    seconds = fastest(lambda: PositionsDecoder().decode(lines, 0.0))[0]
    yield "decode a line", f"{1e6 * seconds / len(lines.splitlines()):.1f} µs"


def main():
    show("Throw gauge, a sample, beside FilterPy", HEADER, list(block_rows()))
    show("Throw commands", ["Case", "Time"], list(command_rows()))
