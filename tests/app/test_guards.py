"""Each guard, against the app's own server."""

import re
import signal
import subprocess
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from analysis.app.guard import MOST_BYTES
from tests.app.driving import running

pytestmark = pytest.mark.slow
SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def ask(app, path="", method="GET", **headers):
    """A `path` that has no leading slash comes after the secret."""
    address = urlsplit(app.address)
    connection = HTTPConnection(address.netloc, timeout=60)
    connection.request(method, address.path * (path[:1] != "/") + path, headers=headers)
    return connection.getresponse()


def origin(app):
    return f"http://{urlsplit(app.address).netloc}"


def test_it_listens_on_loopback_only(app):
    sockets = psutil.Process(app.pid).net_connections()
    assert [one.laddr.ip for one in sockets if one.status == "LISTEN"] == ["127.0.0.1"]


def test_nothing_is_served_without_the_secret(app):
    files = re.findall(r'(?:src|href)="((?:lib|static)/[^"]+)"', ask(app).read().decode())
    assert len(files) > 4
    for path in ["", *files]:
        assert ask(app, path).status == 200
        assert ask(app, f"/{path}").status == ask(app, f"/{'0' * 32}/{path}").status == 403
    assert ask(app, "/websocket/", **SOCKET, Origin=origin(app)).status == 403
    assert ask(app, "/session/1/upload/1", "POST").status == 403


def test_other_hosts_and_origins_are_refused_on_the_socket_too(app):
    assert ask(app, "websocket/", **SOCKET, Origin=origin(app)).status == 101
    assert ask(app, "websocket/", **SOCKET).status == 403
    other = f"other.example:{urlsplit(app.address).port}"
    for headers in [
        {"Host": other},
        {"Host": other, "Origin": f"http://{other}"},
        *({"Origin": name} for name in (f"http://{other}", "http://127.0.0.1:1", "null")),
    ]:
        assert ask(app, **headers).status == 403
        assert ask(app, "websocket/", **SOCKET, **headers).status == 403


def test_only_what_was_made_is_served(app):
    (folder,) = app.temporary.glob("distractors-app-*")
    for name in ("kept.txt", "made/kept.txt"):
        (folder / name).write_text("text")
    assert ask(app, "made/kept.txt").status == 200
    for path in ("made/../kept.txt", "made/%2e%2e/kept.txt", "static/../guard.py", "made/"):
        assert ask(app, path).status == 404


def test_pages_may_load_nothing_from_outside_and_are_not_kept(app):
    headers = ask(app).headers
    policy = dict(rule.split(maxsplit=1) for rule in headers["Content-Security-Policy"].split("; "))
    assert policy["default-src"] == "'self' data:"
    assert "inline" not in policy["script-src"]
    assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "same-origin")


def test_a_large_upload_is_refused_before_it_is_sent(app):
    for headers in [{"Content-Length": str(MOST_BYTES + 1)}, {"Transfer-Encoding": "chunked"}]:
        assert ask(app, "session/1/upload/1", "POST", **headers).status == 413
    assert f'data-most-bytes="{MOST_BYTES}"' in ask(app).read().decode()


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_it_leaves_nothing_behind_and_the_browsers_address_works_once(tmp_path, stop):
    (temporary := tmp_path / "temporary").mkdir()
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o700)
    (opened := tmp_path / "opened").touch()
    with running(temporary, BROWSER=str(browser)) as app:
        for _ in range(600):
            time.sleep(0.1 * (not opened.read_text()))
        ticket = urlsplit(opened.read_text().strip()).path
        assert origin(app) + ticket != app.address
        assert origin(app) + ask(app, ticket).headers["Location"] == app.address
        assert ask(app, ticket).status == 403
        started = psutil.Process(app.pid).children(recursive=True)
        assert started and list(temporary.iterdir())
        app.send_signal(getattr(signal, stop))
        assert app.wait(60) == 0
    assert list(temporary.iterdir()) == []
    assert not any(one.is_running() for one in started)


def test_without_shiny_only_the_app_is_missing_and_it_says_how_to_get_it():
    code = "import sys; sys.modules['shiny'] = None; from analysis.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "app"], capture_output=True, text=True)
    assert done.stderr.startswith("Error: The app needs Shiny. Install it with: pip install")
