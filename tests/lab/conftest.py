import pytest

from ssmlib.lab import corpus


@pytest.fixture
def results_cache(tmp_path, monkeypatch):
    """An empty result cache. Compiled kernels stay where they are."""
    monkeypatch.setattr("ssmlib.lab.experiments.cache.cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache" / "results"


@pytest.fixture(scope="session")
def mixtures():
    return corpus().conditions(["WGN", "CAR"], ["L", "H"], seconds=1)
