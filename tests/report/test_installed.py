"""A wheel in another environment, on a study whose every label is hostile."""

import os
import re
import subprocess
import sys
import venv
import zipfile
from html import unescape
from urllib.request import urlopen

import pandas as pd
import pytest
import yaml

from analysis import load_study
from analysis.paths import files_under
from tests.report.reading import browser, needs_quarto, pdf_pages, read_site
from tests.shared_data import ROOT
from tests.typesetting import typst_has_a_font_for

pytestmark = [needs_quarto, pytest.mark.slow]
TITLE = '{{< env HOME >}} <script>alert(1)</script> $x$ #emph[y] @bar "q" \\n é'
ITEMS = [
    "{{< env HOME >}}",
    "<img src=x onerror=alert(1)>",
    "$x^2$ & 5%",
    "=SUM(A1)",
    "@smith2020",
    '#panic("x")',
    "`a` | *b* _c_",
    "]\\ [d](e)",
]
OPTIONS = {
    "A": "The force is constant, and it points down the ramp the whole time",
    "B": "=1+1",
    "C": "</td><b>$\\frac{1}{$",
    "D": "_hidden {{< meta lang >}}",
    "E": "None",
}
WORDING = "力は一定 힘 مرحبا and *not* #bold <b> $5 or $6, " + "and it goes on " * 30 + "to the end"
GROUPS = {"day": "<i>day</i>", "evening": "_$eve$", "online": "-- #on"}


def outside_the_checkout():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, cwd):
    done = subprocess.run(
        command, cwd=cwd, env=outside_the_checkout(), capture_output=True, errors="replace"
    )
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("installed") / "mes données").mkdir()
    return folder


@pytest.fixture(scope="module")
def wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def distractors(folder, wheel):
    venv.create(folder / "venv", system_site_packages=True, symlinks=os.name != "nt")
    python = folder / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    options = "--no-index", "--no-deps", "--ignore-installed"
    run(python, "-m", "pip", "install", *options, wheel, cwd=folder)
    return python.with_name("distractors")


@pytest.fixture(scope="module")
def site(folder, distractors):
    answers = (
        pd.read_csv(ROOT / "data/demo/synthetic-responses.csv").iloc[:, :11].query("id < 's0500'")
    )
    answers = answers.replace(OPTIONS | GROUPS).set_axis(["id", "wave", "section", *ITEMS], axis=1)
    answers.insert(0, "name", "Private " + answers["id"])
    answers.iloc[0, 4] = "Private typed in the wrong place"
    answers.loc[answers["id"] < "s0004", "section"] = "Private little group"
    answers.to_csv(folder / "réponses.csv", index=False)
    key = dict(
        zip(ITEMS, pd.read_csv(ROOT / "data/demo/key.csv")["key"].map(OPTIONS), strict=False)
    )
    study = {
        "title": TITLE,
        "authors": [ITEMS[1]],
        "description": TITLE,
        "responses": "réponses.csv",
        "key": key,
        "group": {"column": "section"},
        "classroom": "none",
        "clusters": {ITEMS[5]: ITEMS[:2]},
        "text": "text.csv",
        "maths": True,
        "chapters": ["data", "ranking", "explorer", "fairness", "mon avis.qmd"],
    }
    rows = [
        (ITEMS[0], "", WORDING, ""),
        (ITEMS[0], OPTIONS["B"], r"It is $\frac{1}{2} m v^2$ or $\nosuch{1}$", TITLE),
    ]
    text = pd.DataFrame(rows, columns=["item", "option", "text", "label"])
    text.to_csv(folder / "text.csv", index=False)
    opinion = "# Mine\n\n**{{ found.items|map(attribute='name')|items }}**\n\n"
    opinion += "![A dot](a dot.svg){fig-alt='A dot, and no more than that'}"
    (folder / "mon avis.qmd").write_text(opinion)
    dot = '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><circle r="9"/></svg>'
    (folder / "a dot.svg").write_text(dot)
    (folder / "study.yml").write_text(yaml.safe_dump(study, sort_keys=False))
    run(
        distractors,
        "report",
        "study.yml",
        "--out",
        "mon rapport",
        "--replicates",
        "100",
        *("--format", "html", "--format", "pdf", "--format", "docx"),
        cwd=folder,
    )
    run(distractors, "manuscript", "study.yml", "--out", "mon article", cwd=folder)
    assert (folder / "mon article/paper.qmd").is_file()
    return folder / "mon rapport"


def test_the_wheel_has_every_file_of_the_package_and_the_demo(wheel, tmp_path):
    """The build leaves out what git ignores, which is most kinds of data file."""
    with zipfile.ZipFile(wheel) as packed:
        packed.extractall(tmp_path)
    own = {
        name for name in files_under(ROOT / "analysis") if not re.search(r"(^|/)(\.|__pyc)", name)
    }
    assert own - files_under(tmp_path / "analysis").keys() == set()
    demo = load_study(tmp_path / "analysis/project/data/demo/study.yml")
    assert demo.digest() == load_study(ROOT / "data/demo/study.yml").digest()


def test_the_app_starts_and_reads_its_demo(folder, distractors):
    pytest.importorskip("shiny")
    with subprocess.Popen(
        [distractors, "app", "--no-browser"],
        cwd=folder,
        env=outside_the_checkout(),
        stdout=subprocess.PIPE,
        text=True,
    ) as app:
        try:
            address = re.search(r"http\S+", app.stdout.readline())[0]
            with urlopen(f"{address}static/app.js", timeout=60) as script:
                assert script.read() == (ROOT / "analysis/app/static/app.js").read_bytes()
            with browser(address) as page:
                page.goto(address)
                page.get_by_role("button", name="Try the demo").click()
                page.get_by_role("button", name="Get the results").first.wait_for()
                assert "synthetic" in page.inner_text("main")
        finally:
            app.terminate()


def test_users_text_stays_text(site):
    texts, printed = (
        read_site(site),
        "".join(" ".join(pdf_pages(site)).replace("\u200b", "").split()),
    )
    assert (texts["index"].count(TITLE), texts["data"].count(TITLE)) == (2, 1)
    for label in [*ITEMS, *OPTIONS.values()]:
        assert label in texts["ranking"]
    for label in [TITLE, *ITEMS, *OPTIONS.values(), *GROUPS.values()]:
        assert "".join(label.split()) in printed
    assert all(label in texts["fairness"] for label in GROUPS.values())
    options = pd.read_csv(site / "downloads/options.csv")
    assert {"'=SUM(A1)", "'@smith2020"} <= set(options["item"])
    assert "'=1+1" in set(options["option"])


def test_word_keeps_it_as_text_too(site):
    with zipfile.ZipFile(site / "report.docx") as word:
        document = word.read("word/document.xml").decode()
    text = unescape(re.sub(r"<[^>]*>", "", document))
    for label in [TITLE, WORDING, *ITEMS, *OPTIONS.values(), *GROUPS.values()]:
        assert label in text
    assert "<m:f>" in document


def test_wording_shows_in_full_with_its_maths(site):
    page = (site / "chapters/ranking.html").read_text(encoding="utf-8")
    assert WORDING in unescape(page)
    assert "<mfrac>" in page
    printed = "".join("".join(pdf_pages(site)).split())
    assert "*not*#bold<b>$5or$6" in printed
    assert "totheend" in printed
    assert "力は一定" in printed or not typst_has_a_font_for("力は一定")
    assert "𝑚𝑣" in printed
    assert all(
        item in unescape((site / "chapters/own/mon-avis.html").read_text("utf-8")) for item in ITEMS
    )


def test_the_explorer_shows_it_as_text_too(site):
    with browser(site) as page:
        page.goto((site / "chapters/ranking.html").as_uri())
        page.get_by_role("link", name=f"Item {ITEMS[1]}").click()
        page.wait_for_selector(".sheet.chosen td")
        assert page.input_value("#item") == ITEMS[1]
        assert all(label in page.inner_text(".sheet.chosen") for label in OPTIONS.values())


def test_no_name_id_or_small_group_is_published(site):
    files = [path.read_bytes().decode("latin-1") for path in site.rglob("*") if path.is_file()]
    assert not any("Private" in text or "s0007" in text for text in [*files, *pdf_pages(site)])
