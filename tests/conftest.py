import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The filled corpus folder, `SSMLIB_DATA`."""
    folder = Path(os.environ.get("SSMLIB_DATA", ""))
    if not (folder / "timit").is_dir():
        pytest.skip("needs the corpora in SSMLIB_DATA")
    return folder
