"""Downloads, from a server on this machine."""

import hashlib
import http.server
import threading

import pytest
from click.testing import CliRunner

import ktlib as kt
from ktlib.cli import cli
from ktlib.logs import datasets

CONTENT = b"student,skill,correct\n" + b"a,x,1\n" * 500


class Server(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if "missing" in self.path else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(
            CONTENT[:100] if "cut" in self.path else CONTENT.upper() if "changed" in self.path else CONTENT
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def folder(tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        files, url = {"log.csv": hashlib.sha256(CONTENT).hexdigest()}, f"http://127.0.0.1:{server.server_port}"
        registry = {
            name: datasets.Dataset(name, "A test.", "An owner", "Some terms", "A citation", files, f"{url}/{name}/")
            for name in ("good", "cut", "changed", "missing")
        }
        monkeypatch.setattr(datasets, "registry", lambda: registry)
        monkeypatch.setenv("KTLIB_DATA", str(tmp_path))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield tmp_path
        server.shutdown()


def test_fetch_lists_then_downloads_and_shows_the_terms(folder):
    assert CliRunner().invoke(cli, ["fetch"]).output.count("Not downloaded") == 4
    for _ in range(2):
        shown = CliRunner().invoke(cli, ["fetch", "good"]).output
        assert all(shown.count(words) == 1 for words in ("An owner", "Some terms", "A citation"))
    assert (folder / "good" / "log.csv").read_bytes() == CONTENT and len(kt.datasets.load("good")) == 500


@pytest.mark.parametrize(
    ("name", "message"), [("cut", "Could not download"), ("changed", "wrong hash"), ("missing", "HTTPError")]
)
def test_a_bad_download_leaves_nothing(folder, name, message):
    with pytest.raises(kt.LogError, match=message):
        kt.datasets.load(name)
    assert not [path for path in folder.rglob("*") if path.is_file()]


def test_a_file_of_the_users_is_not_replaced(folder):
    (folder / "good").mkdir()
    (folder / "good" / "log.csv").write_text("mine")
    with pytest.raises(kt.LogError, match="wrong hash"):
        kt.datasets.load("good")
    assert (folder / "good" / "log.csv").read_text() == "mine"
