"""Start the app as a user does, and work its page."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

from tests.shared_data import ROOT

PATIENCE = 60_000


@contextmanager
def running(temporary, *arguments, **variables):
    """The process, with its `address`. All that it writes by default goes under `temporary`."""
    with subprocess.Popen(
        [sys.executable, "-m", "analysis", "app", *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | dict.fromkeys(["TMPDIR", "XDG_DOCUMENTS_DIR"], str(temporary)) | variables,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            process.address = re.search(r"http\S+", process.stdout.readline())[0]
            yield process
        finally:
            process.terminate()


def visit(page, address):
    page.set_default_timeout(PATIENCE)
    page.goto(address)
    page.wait_for_selector("[data-reading]", state="attached")


@contextmanager
def read_again(page):
    """Wait until what is done inside has been read, and is shown."""
    before = page.get_attribute("[data-reading]", "data-reading")
    yield
    page.wait_for_selector(f"[data-reading]:not([data-reading='{before}'])", state="attached")


def drop(page, file, kind="responses"):
    with read_again(page):
        page.set_input_files(f"#{kind}_file", file)


def click(page, name):
    with read_again(page):
        page.get_by_role("button", name=name).first.click()


def pick(page, label, option):
    with read_again(page):
        page.get_by_label(label, exact=True).select_option(label=option)


def save(page, folder):
    """The study file that the page says it has saved."""
    page.fill("#folder", str(folder))
    page.click("#save")
    page.wait_for_selector(f"#saved b:has-text('{folder.name}')")
    return next(folder.glob("*/study.yml"))


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return started.value.path()
