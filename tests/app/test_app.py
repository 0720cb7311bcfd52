"""The app in Chromium, as its user works it."""

import io
import shlex
import zipfile

import pandas as pd
import psutil
import pytest
from openpyxl import Workbook
from pypdf import PdfReader
from typer.testing import CliRunner

from analysis import Results, cli, load_study
from benchmarks.real_data import FOLDER
from tests.accessibility import needs_axe, violations
from tests.app.driving import click, download, drop, pick, read_again, running, save, visit
from tests.report.reading import needs_quarto
from tests.study.samples import CLASS_KEY, class_of, long_key
from tests.study.test_cases import FAULTS, OPEN_CASES, assert_read_right

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=alert(1)>"


def with_key_row(frame, key=CLASS_KEY):
    return pd.concat([pd.DataFrame([{"id": "KEY", **key}]), frame])[frame.columns]


def as_file(frame, name="answers.csv"):
    return {"name": name, "mimeType": "text/csv", "buffer": frame.to_csv(index=False).encode()}


def get_results(page):
    page.click("#go")
    page.wait_for_selector("#progress a, #progress .error")
    assert not page.locator("#progress .error").all_inner_texts()


def command(*words):
    done = CliRunner().invoke(cli.app, [*map(str, words)], catch_exceptions=False)
    assert done.exit_code == 0


@needs_quarto
def test_a_workbook_gives_a_sheet_the_marks_and_a_pdf_without_typing(page, app, tmp_path):
    frame = class_of(40)
    with_key_row(frame).to_excel(tmp_path / "My class.xlsx", index=False)
    with read_again(page):
        page.locator("input[type=file]").first.set_input_files(tmp_path / "My class.xlsx")
    assert "40 students and 6 items" in page.inner_text("#questions")
    right = frame[list(CLASS_KEY)] == pd.Series(CLASS_KEY)
    share = right["Q2"][frame["Q2"] != ""].mean()
    assert page.inner_text(".key:has(#key-2) small") == f"{share:.0%} right"
    get_results(page)
    page.select_option("#sheet-item", label="Q3")
    page.frame_locator("#sheet").get_by_role("heading", name="Q3").wait_for()
    marks = pd.read_csv(download(page, "Download all the marks"))
    assert marks.set_index("id")["number_correct"].to_dict() == dict(
        zip(frame["id"], right.sum(axis=1), strict=True)
    )
    assert all("Private" in page.inner_text(f"#{part} h3") for part in ("marks", "classes"))
    page.click("#make-report")
    text = "".join(one.extract_text() for one in PdfReader(download(page, "the PDF")).pages)
    assert "40 students" in " ".join(text.split())
    assert "s0001" not in text
    site = page.get_by_role("link", name="Open the site").evaluate("link => link.href")
    page.goto(site)  # the app's policy lets its scripts run
    page.get_by_role("button", name="Search").first.click()
    page.wait_for_selector("#search[open]")
    visit(page, app.address)


@pytest.mark.parametrize("export", OPEN_CASES + FAULTS, ids=lambda path: path.parent.name)
def test_an_export_is_brought_right_by_clicking(page, tmp_path, export):
    key = next(export.parent.glob("key.csv"), None)
    drop(page, export)
    if key:
        drop(page, key, "key")
    for _ in range(2):
        if not page.is_visible("#go"):
            with read_again(page):
                page.locator(".ask button").first.click()
    shown, study = page.inner_text(".counts"), load_study(save(page, tmp_path))
    assert shown.startswith(f"{study.student_count:,} students and {len(study.items)} items")
    assert_read_right(study, export, key)


@pytest.mark.parametrize(
    "case", [*FOLDER.parent.glob("faults/tests/mistyped-key")], ids=lambda path: path.name
)
def test_a_mistyped_key_is_mended_and_the_command_gives_the_same_marks(page, tmp_path, case):
    drop(page, case / "responses.csv")
    drop(page, case / "key.csv", "key")
    assert page.locator(".doubt h3").all_inner_texts() == ["Check the key of Q17"]
    click(page, "Change the key to C")
    get_results(page)
    command("score", save(page, tmp_path), "--out", tmp_path / "marks")
    marks = download(page, "Download all the marks").read_bytes()
    assert marks == (tmp_path / "marks/scores.csv").read_bytes()
    assert load_study(next(tmp_path.glob("*/study.yml"))).items[16].keys == ("C",)


def test_a_doubtful_key_shows_what_each_choice_does_to_the_marks(page):
    key = long_key(12)
    frame = class_of(80, key, ability=1.5)
    drop(page, as_file(with_key_row(frame, key | {"Q1": "B"})))
    chose = frame["Q1"].value_counts()
    for label, rose, fell in [
        ("Change the key to A", chose["A"], chose["B"]),
        ("Credit everyone", 80 - chose["B"], 0),
        ("Leave it unscored", 0, chose["B"]),
        ("Accept both", chose["A"], 0),
    ]:
        effect = f"Students whose mark rises: {rose}; falls: {fell}."
        said = page.locator(".option", has_text=label).filter(has_text="Students whose")
        assert effect in said.inner_text()
        click(page, label)
        page.wait_for_selector(f"#status:has-text('{effect}')")
        assert page.locator(".doubt").count() == 0
        click(page, "Undo")


def test_a_key_is_typed_and_a_question_answered_by_keyboard(page, tmp_path):
    drop(page, as_file(class_of(60).replace("s0001", "s0000")))
    page.focus("#typed-key")
    page.keyboard.type("acbdab")
    with read_again(page):
        page.keyboard.press("Enter")
    assert "'s0000' in column 'id' is repeated" in page.inner_text(".ask")
    assert "`" not in page.inner_text(".ask")
    with read_again(page):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    page.focus("#key-1")
    with read_again(page):  # only Enter takes the choice that the arrows have reached
        for key in ("ArrowDown", "ArrowDown", "Enter"):
            page.keyboard.press(key)
    page.wait_for_selector("#key-1:focus")
    study = load_study(save(page, tmp_path))
    assert [item.keys[0] for item in study.items] == list("BCBDAB")
    assert (study.settings.repeats, study.student_count) == ("first", 59)


def test_choices_outlast_an_error_a_reload_and_the_app(page, app, tmp_path):
    frame = pd.concat([class_of(30, seed=n).assign(wave=wave) for n, wave in enumerate("12")])
    drop(page, as_file(with_key_row(frame.assign(kind=["x", "y"] * 30))))
    pick(page, "What the column kind holds", "Class")
    pick(page, "Q2", "Credit everyone")
    click(page, "This came before 1")
    shown = page.inner_text("#table")
    drop(page, {"name": "photo.png", "mimeType": "image/png", "buffer": b"\x89PNG\0\0\0"})
    assert "photo.png: this is not a text file" in page.inner_text(".ask")
    visit(page, app.address)
    click(page, "Undo")
    (tmp_path / "file").touch()
    page.fill("#folder", str(tmp_path / "file"))
    page.click("#save")
    page.wait_for_selector("#status .error")
    assert page.inner_text("#table") == shown
    study = load_study(saved := save(page, tmp_path))
    assert (list(study.waves.categories), set(study.classes)) == (["2", "1"], {"x", "y"})
    words = shlex.split(page.locator("#saved pre").first.inner_text())
    assert words == ["distractors", "app", str(saved)]
    with running(tmp_path, saved, "--no-browser") as again:
        other = page.context.browser.new_page()
        visit(other, again.address)
        other.wait_for_selector("#go")
        assert (
            other.inner_text("#table").split("What was left")[0] == shown.split("What was left")[0]
        )
        other.close()


def test_a_corrected_file_gets_the_earlier_key_only_when_asked(page):
    drop(page, as_file(class_of(20)))
    drop(page, as_file(pd.DataFrame(CLASS_KEY.items(), columns=["item", "key"])), "key")
    drop(page, as_file(class_of(21)))
    assert "No key was found" in page.inner_text(".ask")
    click(page, "Use the key and choices")
    assert "21 students and 6 items" in page.inner_text(".counts")


def test_saved_work_is_named_after_the_test_and_opens_with_a_click(page):
    drop(page, as_file(with_key_row(class_of(23))))
    page.fill("#title", "../Year 8: maths")
    with read_again(page):
        page.keyboard.press("Enter")
    page.click("#save")
    page.wait_for_selector("#saved")
    drop(page, as_file(class_of(20)))
    click(page, "Year-8-maths-20")
    assert "23 students" in page.inner_text(".counts")
    assert page.input_value("#title") == "../Year 8: maths"


def test_users_text_stays_text_and_names_no_path(page, app):
    key = {f"{MARKUP}{item}": answer for item, answer in CLASS_KEY.items()}
    frame = class_of(30, key).assign(id=lambda rows: MARKUP + rows["id"], classroom=f"../{MARKUP}")
    drop(page, as_file(with_key_row(frame, key), f"../../{MARKUP}.csv"))
    get_results(page)
    page.click("#show-marks summary")
    for part in ("files", "table", "summary", "marks"):
        assert MARKUP in page.inner_text(f"#{part}")
    assert page.locator("img").count() == 0
    assert not list(app.temporary.rglob("*<*"))
    # Uploads too are inside the one folder that is deleted at the end.
    assert all(one.name.startswith("distractor") for one in app.temporary.iterdir())


@pytest.mark.parametrize("name", ["study.yml", "STUDY.YAML", "study.yml ", "study.csv"])
def test_a_dropped_study_file_is_not_followed(page, tmp_path, name):
    drop(page, as_file(with_key_row(class_of(20))))
    with_key_row(class_of(33)).to_csv(tmp_path / "elsewhere.csv", index=False)
    text = f"responses: {tmp_path / 'elsewhere.csv'}\nchapters: [{tmp_path / 'own.qmd'}]\n"
    page.set_input_files("#responses_file", {"name": name, "mimeType": "", "buffer": text.encode()})
    page.wait_for_selector("#status .error, .ask")
    assert "33 students" not in page.inner_text("#questions")
    click(page, "Undo")  # the app still answers


def test_a_file_past_the_limits_is_refused_and_the_work_is_kept(page, tmp_path):
    drop(page, as_file(with_key_row(class_of(20))))
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(500_000_001)
    page.set_input_files("#responses_file", tmp_path / "huge.csv")
    page.wait_for_selector("#too-large")
    book = Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "id"
    book.save(tmp_path / "sparse.xlsx")
    page.set_input_files("#responses_file", tmp_path / "sparse.xlsx")
    page.wait_for_selector(".ask:has-text('sparse.xlsx has a sheet that is too large')")
    click(page, "Undo")
    assert "20 students" in page.inner_text("#questions")
    drop(page, as_file(pd.DataFrame([["A"] * 10_001] * 3)))
    assert "more columns than the limit" in page.inner_text(".ask")


@needs_quarto
def test_cancelling_stops_all_that_a_job_started(page, app):
    drop(page, as_file(with_key_row(class_of(25))))
    page.click("#make-report")
    page.wait_for_selector("#report :text('Drawing the figures')")
    page.wait_for_timeout(500)
    started = psutil.Process(app.pid).children(recursive=True)
    assert len(started) > 1
    page.click("#report :text('Cancel')")
    page.wait_for_selector("#report :text('Make the report')")
    assert [one for one in started if one.is_running() and one.status() != "zombie"] == []


@pytest.fixture(scope="class")
def ranked(page):
    """A study with enough students for a ranking."""
    frame = pd.read_csv("data/demo/synthetic-responses.csv", dtype=str).query("wave == 'pre'")
    drop(page, as_file(frame.head(400).filter(regex=r"^(id|class|Q\d)$")))
    drop(page, as_file(pd.read_csv("data/demo/key.csv").head(9)), "key")
    get_results(page)
    return page


class TestWithARanking:
    def test_the_page_and_the_archive_are_the_saved_studys(self, ranked, tmp_path):
        ranked.click("#make-archive")
        zipfile.ZipFile(download(ranked, "the archive")).extractall(tmp_path / "unpacked")
        saved = save(ranked, tmp_path)
        command("archive", saved, "--out", tmp_path / "unpacked", "--check", "--jobs", 1)
        assert (saved.parent / "private-marks/scores.csv").exists()
        table = Results(saved).report.ranking.filtered_ranking().frame
        shown = ranked.locator("[aria-label='The ranking'] td:last-child").all_inner_texts()
        assert shown == list(table["supported"])
        assert any("better than" in words for words in shown)

    def test_the_summary_has_no_markup_left_and_leads_to_the_sheets(self, ranked):
        text = ranked.inner_text("#summary")
        assert "What was found" in text
        assert not set(text) & set("@{}`*\\#[]<")
        link = ranked.locator("#summary a").first
        item = link.get_attribute("href").removeprefix("#item-")
        link.click()
        ranked.frame_locator("#sheet").get_by_role("heading", name=item).wait_for()

    def test_the_manuscript_stands_alone(self, ranked, app):
        ranked.click("#make-manuscript")
        files = zipfile.ZipFile(io.BytesIO(download(ranked, "the manuscript").read_bytes()))
        assert "results/archive.json" in files.namelist()
        assert str(app.temporary).encode() not in b"".join(map(files.read, files.namelist()))

    @needs_axe
    @pytest.mark.parametrize("width", [360, 1200])
    def test_it_is_accessible_and_fits_the_window(self, ranked, width):
        ranked.set_viewport_size({"width": width, "height": 800})
        assert violations(ranked, ("minor", "moderate", "serious", "critical")) == []
        assert ranked.evaluate("document.documentElement.scrollWidth") == width


def test_a_class_below_the_privacy_floor_still_gets_its_marks(page):
    drop(page, as_file(with_key_row(class_of(6))))
    get_results(page)
    assert len(pd.read_csv(download(page, "Download all the marks"))) == 6
    page.click("#make-archive")
    assert "Traceback" not in page.inner_text("#archive .error")


def test_the_demo_is_called_synthetic(page):
    click(page, "Try the demo")
    assert "synthetic" in page.inner_text("#questions")
    assert page.locator("#waves b").all_inner_texts() == ["pre", "post"]
