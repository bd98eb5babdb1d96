"""Fetches the corpora that may not ship with the package, and verifies every file."""

import csv
import functools
import hashlib
import os
import tempfile
import zipfile
from pathlib import Path

import platformdirs

from ssmlib._sources import DATA


class DownloadError(OSError):
    """A corpus file is missing or damaged, and could not be fetched."""


def data_folder() -> Path:
    """`SSMLIB_DATA`, or the user's data folder."""
    return Path(os.environ.get("SSMLIB_DATA") or platformdirs.user_data_dir("ssmlib"))


@functools.cache
def registry() -> dict[str, dict[str, str]]:
    """Each file's SHA-256, address, licence and credit, by its path in the data folder."""
    with (DATA / "downloads.csv").open(encoding="utf-8", newline="") as file:
        return {row["path"]: row for row in csv.DictReader(file)}


def listing(folder: str) -> list[str]:
    """The registered audio files under a folder, sorted."""
    audio = (".wav", ".flac", ".ogg")
    return sorted(path for path in registry() if path.startswith(f"{folder}/") and path.endswith(audio))


def _matches(file: Path, row: dict[str, str]) -> bool:
    return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == row["sha256"]


def _download(url: str, sha256: str | None, target: Path) -> None:
    import pooch  # in a notebook, importing it warns that there are no widgets

    downloader = pooch.HTTPDownloader(timeout=30)
    pooch.retrieve(url, sha256, fname=target.name, path=target.parent, downloader=downloader)


def _unpack(url: str) -> None:
    """Take every registered member out of an archive. The members' hashes vouch for it."""
    data_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=data_folder()) as scratch:
        _download(url, None, Path(scratch, "archive.zip"))
        with zipfile.ZipFile(Path(scratch, "archive.zip")) as archive:
            for path, row in registry().items():
                if row["url"] == url:
                    member = archive.extract(row["zip_member"], scratch)
                    if not _matches(Path(member), row):
                        raise ValueError(f"SHA256 of {row['zip_member']} does not match")
                    (data_folder() / path).parent.mkdir(parents=True, exist_ok=True)
                    os.replace(member, data_folder() / path)


def fetch(path: str) -> Path:
    """The verified local copy of a registered file, downloaded if it is missing or damaged."""
    row, file = registry()[path], data_folder() / path
    if not _matches(file, row):
        try:
            if row["zip_member"]:
                _unpack(row["url"])
            else:
                _download(row["url"], row["sha256"], file)
        except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise DownloadError(f"could not get {file} from {row['url']}: {error}") from error
    return file
