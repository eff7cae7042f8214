"""The examples in the docs run as written."""

import re
import shlex
from pathlib import Path

import pytest

from gaugelet.cli.main import main

DOCS = Path(__file__).resolve().parents[2] / "docs"


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert found
    return "".join(found)


def test_python_examples():
    names = {}
    exec(examples("python.md", "python"), names)
    assert names["bar"]["verdict"] == "pass"


def test_the_attitude_gauges_python_example():
    names = {}
    exec(examples("attitude.md", "python"), names)
    assert len(names["codes"]) == 50


@pytest.mark.parametrize("page", ["attitude.md", "bar.md", "files.md", "recording.md"])
def test_command_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in examples(page, "sh").splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
