import functools
import hashlib
import http.server
import socket
import threading
import zipfile

import pytest

from ssmlib.lab.corpora import downloads

CONTENT = b"some audio"


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/cut":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Length", "1000")
        self.end_headers()
        self.wfile.write(CONTENT)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path):
    served = tmp_path / "served"
    served.mkdir()
    (served / "good").write_bytes(CONTENT)
    (served / "corrupt").write_bytes(CONTENT[::-1])
    with zipfile.ZipFile(served / "archive", "w") as archive:
        archive.writestr("inner/good", CONTENT)
        archive.writestr("inner/corrupt", CONTENT[::-1])
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=served)) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.fixture
def register(tmp_path, monkeypatch):
    """Replaces the whole registry by one file, and returns where that file belongs."""
    monkeypatch.setenv("SSMLIB_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def one_file(url, member=""):
        row = {"url": url, "zip_member": member, "sha256": hashlib.sha256(CONTENT).hexdigest()}
        monkeypatch.setattr(downloads, "registry", lambda: {"set/clip.wav": row})
        return tmp_path / "data" / "set" / "clip.wav"

    return one_file


@pytest.fixture
def dead():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}/good"


@pytest.mark.parametrize(("name", "member"), [("good", ""), ("archive", "inner/good")])
def test_downloads_once_and_replaces_a_damaged_copy(server, register, dead, name, member):
    file = register(f"{server}/{name}", member)
    assert downloads.fetch("set/clip.wav").read_bytes() == CONTENT
    file.write_bytes(b"damaged")
    assert downloads.fetch("set/clip.wav").read_bytes() == CONTENT
    register(dead, member)
    assert downloads.fetch("set/clip.wav") == file


@pytest.mark.parametrize(
    ("name", "member"),
    [
        ("corrupt", ""),
        ("absent", ""),
        ("cut", ""),
        ("archive", "inner/corrupt"),
        ("archive", "no"),
        ("good", "x"),
    ],
)
def test_a_bad_download_is_named_and_leaves_nothing(server, register, name, member):
    file = register(f"{server}/{name}", member)
    with pytest.raises(downloads.DownloadError, match=rf"clip\.wav from .*{name}"):
        downloads.fetch("set/clip.wav")
    assert not [path for path in file.parents[1].rglob("*") if path.is_file()]


def test_a_dead_connection_is_named(register, dead):
    register(dead)
    with pytest.raises(downloads.DownloadError, match=r"127\.0\.0\.1"):
        downloads.fetch("set/clip.wav")
