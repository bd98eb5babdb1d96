"""The circumstances of a run: code, packages and hardware."""

import platform
import shutil
import subprocess
from datetime import UTC, datetime
from typing import Any

import joblib
import pandas

from ssmlib._sources import PACKAGE
from ssmlib.lab.experiments.identity import VERSIONS, library_fingerprint
from ssmlib.lab.experiments.timing import processor

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def _commit() -> str:
    """With a + if the library or a notebook differs from it."""
    if not ((PACKAGE.parent / ".git").exists() and shutil.which("git")):
        return ""

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(PACKAGE.parent), *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    return git("rev-parse", "--short", "HEAD") + "+" * bool(git("status", "-s", "ssmlib", "notebooks"))


def hardware() -> str:
    return f"{processor()}, {joblib.cpu_count()} cores, {platform.system()}"


def provenance() -> dict[str, Any]:
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "commit": _commit(),
        "library": library_fingerprint(),
        "hardware": hardware(),
        "versions": {"python": platform.python_version(), **VERSIONS, "pandas": pandas.__version__},
    }
