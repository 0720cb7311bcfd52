"""A manuscript: its folder, its sentences as the study changes, and Quarto's render of it."""

import os
import re
import shutil
import subprocess
import zipfile
from html import unescape

import pandas as pd
import pytest
import yaml
from pypdf import PdfReader
from typer.testing import CliRunner

from analysis import InputError, Results, output, simulate
from analysis.cli import app
from analysis.report.manuscript import write_manuscript
from tests.report.reading import needs_quarto
from tests.shared_data import ROOT
from tests.typesetting import compile_latex

pytestmark = pytest.mark.slow

ITEM = "$x$ @bar *a* | {{< env HOME >}} -- 5%"
TITLE = "Wrong answers: costs in $ and $ *really* {{< env HOME >}}"
NUMBERED = """<style xmlns="http://purl.org/net/xbiblio/csl" class="in-text" version="1.0">
<info><title>Numbered</title><id>numbered</id><updated>2020-01-01T00:00:00+00:00</updated></info>
<citation><layout prefix="[ref " suffix="]"><text variable="citation-number"/></layout></citation>
<bibliography><layout><text variable="title"/></layout></bibliography></style>"""
CODE = re.compile(r"(?ms)^```\{python\}\n(.*?)^```$|`\{python\} ([^`]+)`")


def run(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def change(folder, **settings):
    study = yaml.safe_load((folder / "study.yml").read_text()) | settings
    (folder / "study.yml").write_text(yaml.safe_dump(study))


def executed(document):
    """The text with its inline values, as a kernel in its folder gives them, but without Quarto."""
    names = {}

    def value(found):
        if found[1]:
            return exec(found[1], names) or ""
        shown = str(eval(found[2], names))
        assert shown, "Quarto would print the code of an empty value"
        return re.sub("\ufdd0.*?\ufdd1|\ufdd2", "", shown)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(document.parent)
        return " ".join(CODE.sub(value, document.read_text(encoding="utf-8")).split())


def write_study(folder):
    answers = pd.read_csv(ROOT / "data/demo/synthetic-responses.csv").query("id < 's0400'")
    answers = answers.iloc[:, :11].rename(columns={"Q1": ITEM})
    number = answers["id"].str[1:].astype(int)
    answers = answers.assign(room="Room-" + (number % 3).astype(str), grade=number % 7)
    answers.to_csv(folder / "answers.csv", index=False)
    key = pd.read_csv(ROOT / "data/demo/key.csv").head(8).replace("Q1", ITEM)
    key.to_csv(folder / "key.csv", index=False)
    study = {"title": TITLE, "authors": ["Our group"], "responses": "answers.csv", "key": "key.csv"}
    study |= {"classroom": "room", "criterion": "grade", "items": list(key["item"])}
    study |= {"synthetic": True, "group": {"column": "section"}, "resampling": {"replicates": 50}}
    (folder / "study.yml").write_text(yaml.safe_dump(study))
    run("manuscript", folder / "study.yml", "--jobs", 1, "--out", folder / "paper")
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("manuscript"))


@pytest.fixture(scope="module")
def sent(folder, tmp_path_factory):
    """Rendered as a coauthor would: with no study or cache, and with their edits and kernel."""
    home = tmp_path_factory.mktemp("coauthor")
    sent = shutil.copytree(folder / "paper", home / "sent")
    (sent / "apa.csl").write_text(NUMBERED)
    source = (sent / "paper.qmd").read_text(encoding="utf-8").replace("# csl:", "csl:")
    cell = '```{python}\nresults.table(checks.key_fit[["item", "p_adjusted"]])\n```\n\n'
    source = source.replace("# Discussion", f"{cell}# Discussion")
    (sent / "paper.qmd").write_text(source, encoding="utf-8")
    (home / "kernels/python3").mkdir(parents=True)
    (home / "kernels/python3/kernel.json").write_text(
        '{"argv": ["not-a-program"], "display_name": "Mine", "language": "python"}'
    )
    places = dict.fromkeys(["DISTRACTORS_CACHE", "XDG_STATE_HOME", "JUPYTER_DATA_DIR"], str(home))
    variables = os.environ | places | {"PYTHONPATH": str(ROOT), "CONDA_DEFAULT_ENV": "base"}
    for document, formats in ("paper.qmd", "typst,docx"), ("supplement.qmd", "html"):
        command = ["quarto", "render", document, "--to", formats]
        done = subprocess.run(command, cwd=sent, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        assert not re.search("Unable to resolve|not found|fenced div", done.stderr)
    return sent


def test_it_is_plain_quarto_and_holds_no_student_class_or_path(folder):
    source = (folder / "paper/paper.qmd").read_text(encoding="utf-8")
    header = yaml.safe_load(source.split("---\n")[1])
    assert header["author"][0]["affiliations"] and header["keywords"]
    assert "abstract: >-" in source  # apaquarto loses a literal block
    assert not {"engine", "engines", "filters"} & set(header)
    assert not re.search(r"\{[{%]", source)
    for name, path in output.files_under(folder / "paper").items():
        text = path.read_text(encoding="utf-8")
        assert not re.search(rf"\bs0\d\d\d\b|Room-|answers\.csv|{folder.name}", text), name


@pytest.mark.parametrize("name", ["paper.qmd", "supplement.qmd"])
def test_a_citation_reads_well_as_a_number_and_has_its_entry(folder, name):
    text = CODE.sub("", (folder / "paper" / name).read_text(encoding="utf-8"))
    cited = r"@(?!tbl-|fig-|eq-)(\w+)"
    assert not re.search(cited, re.sub(r"\[[^]]*\]", "", text))
    entries = re.findall(r"@\w+\{(\w+),", (folder / "paper/references.bib").read_text("utf-8"))
    assert {"software", "smith2020", "dorans1993"} <= set(re.findall(cited, text)) <= set(entries)


def test_nothing_is_overwritten_and_a_failed_write_can_be_repeated(folder, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="exists"):
        run("manuscript", folder / "study.yml", "--out", folder / "paper")
    out, archive, put = tmp_path / "my article", folder / "paper/results", output._put

    def full_disk(content, target, *rest):
        if target.name == "paper.qmd":
            raise OSError("No space left on device")
        return put(content, target, *rest)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(output, "_put", full_disk)
        write_manuscript(Results(archive), out)
    assert not output.files_under(out)
    (out / "supplement.qmd").write_text("mine")
    with pytest.raises(InputError, match=r"supplement\.qmd was not written"):
        run("manuscript", archive, "--out", out)
    (out / "supplement.qmd").unlink()
    assert f"quarto render '{out}'" in run("manuscript", archive, "--out", out)


def test_a_change_reaches_the_text_or_stops_it_with_a_remedy_that_works(tmp_path):
    paper = write_study(tmp_path) / "paper/paper.qmd"
    before = executed(paper)
    assert "treated as missing" in before and "drawn without replacement" in before
    change(
        tmp_path, blanks={"score": "wrong"}, resampling={"replicates": 40, "scheme": "bootstrap"}
    )
    after = executed(paper)
    assert "scored as incorrect" in after and "drawn with replacement" in after
    assert "refitted to 40 random" in after

    change(tmp_path, model={"estimation": "joint"}, group=None, criterion=None)
    for document in paper, paper.with_name("supplement.qmd"):
        with pytest.raises(InputError, match=r"(?s)joint=True.*groups=\[\].*criterion=None"):
            executed(document)
    run("manuscript", paper.parent / "results", "--out", fresh := paper.parent / "fresh")
    text = executed(fresh / "paper.qmd")
    assert "estimated jointly" in text
    assert not re.search("two stages|mixture|Mantel|criterion", text)
    assert "second stage" not in executed(fresh / "supplement.qmd")


def test_it_follows_a_study_that_was_copied_with_it(folder, tmp_path):
    paper = shutil.copytree(folder, tmp_path / "copy") / "paper/paper.qmd"
    change(paper.parents[1], thresholds={"margin": 0.4})
    assert "within ±0.4 in" in executed(paper)


def test_an_unweighted_study_of_one_wave_says_nothing_of_weights_or_waves(tmp_path):
    study = simulate(200, 6, resampling={"replicates": 20}, model={"random_rows": False})
    results = Results(study, jobs=1)
    text = executed(write_manuscript(results, tmp_path))
    assert "All response sets were weighted alike" in text
    assert "We excluded no response sets of 200, and set aside no items" in text
    assert not re.search(r"mixture|administrations|DIF|\bnan\b", text)
    assert "**Weights.**" not in executed(tmp_path / "supplement.qmd")
    with pytest.raises(InputError, match="weighted=False, where the text has True"):
        results.report.paper.written_for(weighted=True)


def test_a_small_class_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match="has 60 students"):
        write_manuscript(Results(simulate(60, 6)), tmp_path)
    assert not any(tmp_path.iterdir())


def test_counts_and_flags(folder):
    results = Results(folder / "paper/results")
    paper = results.report.paper
    assert [paper.count(n, "pair") for n in (0, 1, 2000)] == ["no pairs", "1 pair", "2,000 pairs"]
    assert repr(paper.items(["Q3", "Q7", "Q3"])) == "2 items (Q3, Q7)"
    flags = paper.ranking().frame.set_index("item")["flags"].dropna()
    assert not set(paper.clearest(2)) & set(flags.index)
    unfair = set(results.fairness.dif.query("flagged")["item"])
    assert unfair and unfair == set(flags.index[flags.str.match("DIF")])


def test_the_article_counts_the_robust_orders_of_unflagged_items(folder):
    results = Results(folder / "paper/results")
    flagged = results.report.paper.ranking().frame.dropna(subset="flags")["item"]
    robust = results.order.pairs.query("robust == 1")["item"]
    left = len(robust) - robust.isin(flagged).sum()
    assert 1 < left < len(robust)
    assert f"including {left} robust orders" in executed(folder / "paper/paper.qmd")


@needs_quarto
@pytest.mark.parametrize("name", ["paper.pdf", "paper.docx", "supplement.html"])
def test_a_sent_folder_renders_with_live_numbers_and_text_as_text(folder, sent, name):
    if name.endswith("pdf"):
        text = " ".join(page.extract_text() for page in PdfReader(sent / name).pages)
    else:
        is_word = name.endswith("docx")
        markup = (
            zipfile.ZipFile(sent / name).read("word/document.xml")
            if is_word
            else (sent / name).read_bytes()
        )
        text = unescape(re.sub(r"<[^>]*>", "", markup.decode()))
    expected = [TITLE, ITEM, "analysed here are synthetic", "Adjusted p"]
    if name.startswith("paper"):
        better = Results(folder / "study.yml").report.ranking.verdicts().better
        expected += [f"found {better} supported orders", "Smith et al. [ref 1] proposed"]
    for words in expected:
        assert "".join(words.split()) in re.sub(r"\s|\u00ad|\u2060", "", text), words
    assert "{python}" not in text


@needs_quarto
@pytest.mark.skipif(not shutil.which("xelatex"), reason="xelatex is not on the PATH")
def test_its_latex_compiles(sent):
    render = ["quarto", "render", "paper.qmd", "--to", "latex"]
    subprocess.run(render, cwd=sent, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    source = (sent / "paper.tex").read_text(encoding="utf-8")
    (sent / "compiled.tex").write_text(source, encoding="utf-8")
    compile_latex("xelatex", sent / "compiled.tex", needs=source.partition(r"\begin{document}")[0])
    assert "Distractor slopes" in " ".join(
        page.extract_text() for page in PdfReader(sent / "compiled.pdf").pages
    )
