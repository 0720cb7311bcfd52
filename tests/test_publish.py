import html
import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from analysis import InputError
from analysis.cli.publish import app
from analysis.output import MANIFEST, OutputFolder
from analysis.paths import files_under
from analysis.publish import publish
from tests.accessibility import needs_axe, violations
from tests.report.reading import browser
from tests.test_git import add_all, git, needs_git, new_fork

TITLE = '</title><img src=x onerror=alert(1)> "é" &amp; {sections} ' + "long" * 30
FILES = {
    "report.pdf": "%PDF",
    "downloads/pairs.csv": "paper\r\n≥\r\n",
    "chapters/fit_files/item [1] a.svg": "<svg/>",
    "search.json": "[]",
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(folder, title="A test", synthetic=False, files=FILES):
    notice = '<p class="synthetic" role="note">Synthetic</p>' * synthetic
    page = f"<meta charset=utf-8><title>{html.escape(title)}</title>\r\n{notice}"
    page += "<svg><title>A drawing</title></svg>"
    OutputFolder(Path(folder), "report", []).write({"index.html": page, **files})
    return Path(folder)


def contents(folder):
    files = files_under(Path(folder))
    return {name: path.is_file() and path.read_bytes() for name, path in files.items()}


def test_reports_are_added_replaced_and_removed():
    publish([report("first", "First")])
    assert [folder.name for folder in publish([report("second", "Second")])] == ["first", "second"]
    publish([report("first", "Revised", files={})])
    assert set(contents("published/first")) == {"index.html", MANIFEST, ".gitignore"}
    assert ">Revised<" in Path("published/index.html").read_text()
    shutil.rmtree("published/second")
    publish()
    assert "Second" not in Path("published/index.html").read_text()


@needs_git
def test_a_fork_commits_a_report_and_its_clone_deploys_it(tmp_path):
    fork = new_fork(tmp_path / "fork")
    (folder,) = publish([report("mine")], fork / "published")
    published = contents(folder)
    private = ["downloads/scores.csv", "downloads/answers.CSV", "answers.html", "export"]
    added = add_all(fork, [f"published/mine/{name}" for name in private])
    assert added == {f"published/mine/{name}" for name in published}

    git(fork, "commit", "-m", "Publish")
    git(tmp_path, "clone", "fork", "clone")
    report("clone/published/demo", synthetic=True)
    done = CliRunner().invoke(app, ["publish", "--out", "clone/published"])
    assert "lists demo, mine" in done.output
    assert contents("clone/published/mine") == published


def private(folder, command):
    OutputFolder(Path("elsewhere"), command, []).write({"marks.html": "s001"})
    shutil.move("elsewhere", folder / "downloads")


def killed(folder):
    """As a run leaves it that is killed between two files."""
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["report"]["report.pdf"].append("the checksum of the new one")
    (folder / MANIFEST).write_text(json.dumps(manifest))


SPOILED = {
    "half written": killed,
    "students' scores": lambda folder: private(folder, "score"),
    "class pages": lambda folder: private(folder, "classes"),
    "criterion.csv": lambda folder: (folder / "criterion.csv").write_text("theta,0.5"),
    "notes.html": lambda folder: (folder / "notes.html").write_text("s001,A,B"),
    "downloads/pairs.csv": lambda folder: (folder / "downloads/pairs.csv").write_text("s001,A,B"),
    "link": lambda folder: (folder / "link").symlink_to(Path.cwd() / "good"),
    "lacks files": lambda folder: (folder / "report.pdf").unlink(),
    "lacks its hidden file": lambda folder: (folder / MANIFEST).unlink(),
}


@pytest.mark.parametrize("place", ["mine", "published/mine"])
@pytest.mark.parametrize("message", SPOILED)
def test_anything_but_a_whole_report_is_refused_and_nothing_changes(place, message):
    SPOILED[message](report(place))
    given = [report("good"), *[place] * (place == "mine")]
    before = contents(".")
    with pytest.raises(InputError, match=message):
        publish(given)
    assert contents(".") == before


@pytest.mark.parametrize("name", ["answers.xlsx", "raw/answers.xlsx"])
def test_a_file_beside_the_reports_is_refused(name):
    report("published/mine")
    Path("published", name).parent.mkdir(exist_ok=True)
    Path("published", name).write_text("s001")
    with pytest.raises(InputError, match=name.split("/")[0]):
        publish()


def test_publishing_again_mends_a_copy_that_lacks_a_file_but_not_one_with_a_foreign_file():
    (copy,) = publish([report("mine")])
    (copy / "report.pdf").rename(copy / "answers.pdf")
    with pytest.raises(InputError, match=r"answers\.pdf"):
        publish(["mine"])
    (copy / "answers.pdf").unlink()
    publish(["mine"])
    assert (copy / "report.pdf").is_file()


def test_a_report_that_is_only_a_pdf_is_no_site():
    OutputFolder(Path("mine"), "report", []).write({"report.pdf": "%PDF"})
    with pytest.raises(InputError, match="html as a format"):
        publish(["mine"])


def test_opening_a_report_in_a_file_manager_does_no_harm():
    (report("mine") / "downloads/.DS_Store").write_text("view")
    publish(["mine"])
    assert "downloads/.DS_Store" not in contents("published/mine")


@pytest.mark.parametrize(
    ("folders", "out", "message"),
    [
        (["a/mine", "b/Mine"], "published", "Rename"),
        ([".mine"], "published", "Rename"),
        (["mine"], "mine/published", "another --out"),
        ([], "published", "no report yet"),
    ],
)
def test_what_cannot_make_a_site_is_refused(folders, out, message):
    with pytest.raises(InputError, match=message):
        publish([*map(report, folders)], out)


@pytest.fixture
def site(tmp_path):
    folders = [report("été #1 100%", TITLE), report("a", "Same"), report("b", "Same", files={})]
    publish([*folders, report("demo", "An example", synthetic=True)])
    return tmp_path / "published"


@pytest.mark.slow
def test_the_index_shows_titles_as_text_and_says_which_are_synthetic(site):
    with browser(site, width=320) as page:
        page.goto((site / "index.html").as_uri())
        real, synthetic = (part.locator("li > a") for part in page.locator("ul").all())
        assert real.all_inner_texts() == [TITLE, "Same (a)", "Same (b)"]
        assert synthetic.all_inner_texts() == ["An example"]
        assert page.locator("h2").all_inner_texts() == ["Studies", "Synthetic examples"]
        assert page.get_by_role("link", name="PDF of").count() == 3
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        real.first.click()
        page.wait_for_url("**/*100%25/index.html")
        assert page.title() == TITLE


@needs_axe
@pytest.mark.slow
def test_the_index_is_accessible(site):
    with browser(site, width=390) as page:
        page.goto((site / "index.html").as_uri())
        assert violations(page, ("minor", "moderate", "serious", "critical")) == []
        page.evaluate("document.querySelector('a').textContent = ''")
        assert [line.split()[0] for line in violations(page)] == ["link-name"]
