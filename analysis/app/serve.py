"""Run the app until it is stopped, and leave nothing behind."""

import signal
import socket
import tempfile
import webbrowser
from contextlib import closing
from pathlib import Path
from threading import Thread

import uvicorn

from analysis.app.guard import LOOPBACK, Guard
from analysis.app.screen import shiny_app
from analysis.app.work import Work

# Closing the terminal sends SIGHUP, or on Windows SIGBREAK.
STOPS = {"SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"}


def serve(study: Path | None, port: int, browser: bool) -> None:
    with (
        socket.create_server((LOOPBACK, port)) as listening,
        tempfile.TemporaryDirectory(prefix="distractors-app-") as folder,
        closing(Work(Path(folder).resolve(), study)) as work,
    ):
        tempfile.tempdir = folder  # Shiny keeps uploads there
        guard = Guard(shiny_app(work), listening.getsockname()[1])
        server = uvicorn.Server(
            uvicorn.Config(guard, lifespan="off", log_level="error", timeout_graceful_shutdown=1)
        )
        for stop in signal.Signals:
            if stop.name in STOPS:
                signal.signal(stop, server.handle_exit)
        print(f"The app is at {guard.address}\nTo stop it, press Ctrl-C here.", flush=True)
        if browser:
            Thread(
                target=webbrowser.open, args=[f"{guard.origin}{guard.ticket}"], daemon=True
            ).start()
        server.run([listening])
