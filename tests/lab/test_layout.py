import pytest

from ssmlib import lab
from ssmlib._sources import PACKAGE, sources

ROOMS = ["corpora", "experiments", "book", "report"]


@pytest.mark.parametrize("room", ROOMS)
def test_imports_point_one_way(room):
    modules = [f"ssmlib.lab.{room}.{file.stem}" for file in (PACKAGE / "lab" / room).glob("[a-z]*.py")]
    reached = {file.parent.name for file in sources(*modules) if file.parents[1] == PACKAGE / "lab"}
    assert room in reached and reached <= set(ROOMS[: ROOMS.index(room) + 1])


def test_every_public_name_is_there():
    assert {"Book", "run", "published", "spatial"} <= {name for name in lab.__all__ if getattr(lab, name)}
