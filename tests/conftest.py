import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import gsl as gsl_support
from tests.support.shared_data import BAR_DATA

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is missing")


@pytest.fixture(scope="session")
def shared_data() -> Path:
    require(BAR_DATA.is_dir(), "the reference data in ../shared/data")
    return BAR_DATA


@pytest.fixture(scope="session")
def gsl_hampel():
    require(gsl_support.library(), "GSL (Debian: libgsl-dev)")
    return gsl_support.GslHampel


@pytest.fixture(scope="session")
def plant_tools():
    for program in ("/usr/sbin/mosquitto", "mbpoll", "chromium", "openssl"):
        require(shutil.which(program), f"Debian's {Path(program).name}")
