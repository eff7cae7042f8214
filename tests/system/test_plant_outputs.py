"""MQTT, Modbus and JSON Lines, read by other people's programs."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from gaugelet.cli.main import main
from tests.support.commands import rows_in, started, stopped, wait_for
from tests.support.running import broker, children_of, free_port, simulated, status_of

pytestmark = pytest.mark.usefixtures("plant_tools")
BAR = ["bar", "--pty", "--length=100", "--rate=100"]


@contextmanager
def subscribed(port, prepare=lambda client: None):
    """Gives the messages so far, by topic. The broker keeps them while this is away."""
    messages, client = {}, Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
    client.on_message = lambda _, __, m: messages.setdefault(m.topic, []).append(
        json.loads(m.payload)
    )
    client.on_connect = lambda *_: client.subscribe("#", qos=1)
    client.on_subscribe = lambda *_: messages.setdefault("subscribed", [])
    client.reconnect_delay_set(1, 1)
    prepare(client)
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        wait_for(lambda: "subscribed" in messages)
        yield messages
    finally:
        client.loop_stop()


def test_mqtt_loses_nothing_through_an_outage(tmp_path):
    port, kept = (
        free_port(),
        [
            "allow_anonymous true",
            "persistence true",
            f"persistence_location {tmp_path}/",
            "max_queued_messages 0",
        ],
    )
    outputs = {
        "mqtt": {"host": "127.0.0.1", "port": port, "topic": "hall/one"},
        "json_lines": {"file": "all.jsonl"},
    }
    with (
        broker(tmp_path, port, *kept) as first,
        subscribed(port) as got,
        simulated(tmp_path, *BAR, **outputs) as (_, station),
        started("run", station) as running,
    ):
        wait_for(lambda: got.get("hall/one/bar/sections"))
        first.terminate()
        first.wait()
        before = rows_in(tmp_path / "sections.csv")
        wait_for(lambda: rows_in(tmp_path / "sections.csv") > before + 100)
        assert main(["status", str(station)]) == 1
        with broker(tmp_path, port, *kept):
            wait_for(lambda: len(got["hall/one/bar/sections"]) > before + 150)
            stopped(running)
            wait_for(lambda: got["hall/one/health"][-1]["state"] == "stopped")
    written = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    sections = [row for row in written if row["rows"] == "sections"]
    assert list({row["sequence"]: row for row in got["hall/one/bar/sections"]}.values()) == sections
    assert got["hall/one/bar/bars"][0]["diameter_mm"] == pytest.approx(20, abs=0.01)
    live = pd.read_csv(tmp_path / "sections.csv")
    np.testing.assert_allclose(
        pd.DataFrame(sections)["diameter_mm"], live["diameter_mm"], atol=1e-9
    )


def test_mqtt_over_tls_with_a_password_and_a_last_will(tmp_path):
    port, secret = free_port(), "not-for-the-recording"
    subject = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", tmp_path / "key.pem", "-out", tmp_path / "ca.pem"]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files],
        check=True,
        capture_output=True,
    )
    subprocess.run(
        ["mosquitto_passwd", "-c", "-b", tmp_path / "users", "gauge", secret], check=True
    )
    (tmp_path / "password").write_text(secret + "\n")
    guarded = [
        f"certfile {tmp_path}/ca.pem",
        f"keyfile {tmp_path}/key.pem",
        f"password_file {tmp_path}/users",
    ]
    mqtt = {
        "host": "127.0.0.1",
        "port": port,
        "topic": "t",
        "ca_file": "ca.pem",
        "username": "gauge",
        "password_file": "password",
    }

    def prepare(client):
        client.tls_set(tmp_path / "ca.pem")
        client.username_pw_set("gauge", secret)

    with (
        broker(tmp_path, port, *guarded),
        simulated(tmp_path, *BAR, mqtt=mqtt, record={"folder": "r"}) as (_, station),
    ):
        station.write_text(station.read_text().replace("[gauges.bar]", '[gauges."a/#"]'))
        with started("run", station) as running, subscribed(port, prepare) as got:
            wait_for(
                lambda: got.get("t/a%2F%23/sections") and got["t/health"][-1]["state"] == "running"
            )
            for pid in (*children_of(running), running.pid):
                os.kill(pid, signal.SIGKILL)
            wait_for(lambda: got["t/health"][-1] == {"state": "lost"})
        with subscribed(port, prepare) as later:
            wait_for(lambda: later.get("t/health"))
        station.write_text(station.read_text().replace('ca_file = "ca.pem"', "tls = true"))
        with started("run", station):
            wait_for(lambda: "certificate verify failed" in str(status_of(station)))
    assert not any(
        word in path.read_bytes()
        for path in tmp_path.glob("r/*")
        for word in (secret.encode(), b"password")
    )


def polled(port, address, count, kind="3", *more):
    command = [
        "mbpoll",
        "-1",
        "-0",
        "-B",
        "-p",
        port,
        "-t",
        kind,
        "-r",
        address,
        *(["-c", count] * (not more)),
        "127.0.0.1",
        *more,
    ]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    return [
        int(value) for value in re.findall(r"^\[\d+\]:\s+(-?\d+)", result.stdout, re.MULTILINE)
    ] or result.stderr


def test_modbus_gives_values_and_never_a_stale_one(tmp_path):
    port = free_port()
    with simulated(tmp_path, *BAR, modbus={"port": port}) as (sim, station):
        station.write_text(
            station.read_text().replace(
                'kind = "bar"', 'kind = "bar"\ntolerance.max_diameter_mm = 19.9'
            )
        )
        with started("run", station) as running:
            wait_for(
                lambda: rows_in(tmp_path / "bars.csv") and polled(port, 100, 4) == [1, 0, 0, 3]
            )
            version, beats, blocks, problems = polled(port, 0, 4, "4")
            assert (version, blocks, problems) == (1, 2, 0)
            assert polled(port, 210, 1, "3:int")[0] == pytest.approx(200_000, abs=100)
            assert "Illegal function" in polled(
                port, 100, 1, "4", 7
            ) and "Illegal data address" in polled(port, 299, 2)

            sim.send_signal(signal.SIGSTOP)
            wait_for(
                lambda: (
                    polled(port, 110, 1, "3:int") == [-(2**31)] and polled(port, 106, 1)[0] > 1000
                )
            )
            assert polled(port, 100, 4) == [0, 2, 0, 0] and polled(port, 1, 1)[0] > beats
            assert polled(port, 104, 1, "3:int") == [rows_in(tmp_path / "sections.csv")]
            assert polled(port, 203, 1) == [3]  # the last bar stands

            running.send_signal(signal.SIGSTOP)
            wait_for(lambda: polled(port, 200, 4) == [0, 2, 0, 0])
            assert polled(port, 1, 1) == polled(port, 1, 1)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('[page]\nhost = "0.0.0.0"', "needs token_file or token_env"),
        ('[page]\ntoken_env = "GAUGELET_UNSET"', "GAUGELET_UNSET is not set"),
        ('[mqtt]\nhost = "localhost"\npassword = "x"', "unknown key mqtt.password"),
        ('[mqtt]\nhost = "localhost"\ntopic = "a/#"', "topic"),
        ('[mqtt]\nhost = "localhost"\nrows = ["bar"]', "did you mean 'bars'"),
        ('[json_lines]\nfile = "sections.csv"', "two outputs write to"),
    ],
)
def test_unsafe_or_wrong_settings_stop_the_start(tmp_path, capsys, table, message):
    main(["init", "bar"])
    (tmp_path / "station.toml").write_text(f"{capsys.readouterr().out}\n{table}")
    assert main(["run", str(tmp_path / "station.toml")]) == 2
    assert message in capsys.readouterr().err
