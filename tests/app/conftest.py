import pytest

from tests.app.driving import running, visit
from tests.report.reading import browser


@pytest.fixture(scope="package")
def app(tmp_path_factory):
    """One server for all the tests. Each starts afresh by dropping in its own answers."""
    pytest.importorskip("shiny")
    temporary = tmp_path_factory.mktemp("app")
    with running(temporary, "--no-browser") as process:
        process.temporary = temporary
        yield process


@pytest.fixture(scope="module")
def page(app):
    """Any error in the page, or any request that leaves the app, fails the tests."""
    with browser(app.address, 1200) as page:
        visit(page, app.address)
        yield page
