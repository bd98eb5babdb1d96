import os
import re
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unskipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unskipped((yield))


def _unskipped(report):
    """CI installs everything, so a test that skips there for want of something has stopped testing."""
    wants = r"could not import|empty parameter set|ffmpeg|chromium|fluidsynth|dpkg"
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[-1]
        if re.search(wants, reason, re.IGNORECASE):
            report.outcome, report.longrepr = "failed", f"CI may not skip this. {reason}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The filled corpus folder, `SSMLIB_DATA`."""
    folder = Path(os.environ.get("SSMLIB_DATA", ""))
    if not (folder / "timit").is_dir():
        pytest.skip("needs the corpora in SSMLIB_DATA")
    return folder
