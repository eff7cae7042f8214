"""The live page in a real browser."""

import os
import signal
import socket
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from gaugelet.outputs.messages import rows_of
from gaugelet.outputs.page.charts import Charts
from tests.support.commands import rows_in, started, stopped, wait_for
from tests.support.running import address_of_page, browser_page, simulated
from tests.support.stations import SCENARIOS, core_of, stepped

BAR = ["bar", "--pty", "--length=90000", "--rate=100"]
NAME = "<img src=x onerror=alert(1)>"


def code_of(url, **headers):
    try:
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({}))
            .open(urllib.request.Request(url, headers=headers))
            .status
        )
    except urllib.error.HTTPError as error:
        return error.code


def test_the_page_shows_a_fresh_reading_or_none(tmp_path, plant_tools):
    token = "one two+three/é%20"
    environment = os.environ | {"TOKEN": token}
    with simulated(tmp_path, *BAR, page={"port": 0, "token_env": "TOKEN"}) as (sim, station):
        station.write_text(
            station.read_text().replace(
                "[gauges.bar]", f'[gauges."{NAME}"]\ntolerance.max_diameter_mm = 20.1'
            )
        )
        with started("run", station, env=environment) as running, browser_page() as page:
            address, asked, errors = address_of_page(running), [], []
            page.on("request", lambda request: asked.append(request.url))
            page.on("pageerror", lambda error: errors.append(error))
            expect.set_options(timeout=30_000)
            assert (
                code_of(address + "state")
                == code_of(address + "state", Authorization="Bearer no")
                == 401
            )
            page.goto(f"{address}?{urllib.parse.urlencode({'token': token})}")
            expect(page.locator(".verdict")).to_have_text("PASS")
            assert float(page.inner_text(".value").split()[0]) == pytest.approx(20, abs=0.02)
            assert page.inner_text("h1").startswith(NAME) and not page.locator("img").count()
            expect(page.locator(".picture .point").first).to_be_attached()
            assert page.locator(".trend .js-line").count() >= 2  # the diameter and its limit

            sim.send_signal(signal.SIGSTOP)
            expect(page.locator(".verdict")).to_have_text("WAITING")
            assert page.inner_text(".value") == "—"
            running.send_signal(signal.SIGSTOP)
            expect(page.locator("#alarm")).to_have_text("The station is not measuring")
            running.kill()
            expect(page.locator("#alarm")).to_have_text("No connection to the station")
            assert not page.locator("main").is_visible()
            assert not errors and all(url.startswith(address) for url in asked)


def test_stalled_browsers_hold_up_nothing_and_other_names_are_refused(tmp_path):
    with (
        simulated(tmp_path, *BAR, page={"port": 0}) as (_, station),
        started("run", station) as running,
    ):
        address = address_of_page(running)
        stalled = [
            socket.create_connection(("127.0.0.1", urlsplit(address).port)) for _ in range(10)
        ]
        for browser in stalled:
            browser.sendall(b"GET /plotly.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 3)
        wait_for(lambda: rows_in(tmp_path / "sections.csv") > 100)
        assert (
            code_of(address + "state") == 200
            and code_of(address + "state", Host="other.example") == 403
        )
        assert " 0 lost" in stopped(running)


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_gauge_has_a_trend_and_a_picture(name):
    scenario = SCENARIOS[name]()
    core = core_of(scenario.text)
    charts = Charts(core.descriptions[name])
    assert charts.figures(0, fresh=False)["trend"]["data"][0]["x"] == []
    for step, results in stepped(core, scenario.devices, 3.2):
        for each in results:
            charts.add(each.kind, rows_of(each, core.descriptions), step.now)
    charts.sketch = getattr(core.gauges[name], "sketch", dict)()
    for figure in charts.figures(step.now, fresh=True).values():
        assert sum(y == y for trace in figure["data"] for y in trace["y"]) > 5
    if name == "arm":
        tip = charts.figures(step.now, fresh=True)["picture"]["data"]
        assert (tip[0]["x"][-1], tip[0]["y"][-1]) == pytest.approx(
            (tip[1]["x"][-1], tip[1]["y"][-1]), abs=10
        )
