import pandas as pd
import pytest
import yaml

from analysis.report.render import copy_project
from tests.report.reading import ODD_NAME, ODD_WORDS, quarto_render
from tests.shared_data import ROOT


@pytest.fixture(scope="session")
def course_site(tmp_path_factory):
    """Half of the demo's items, with awkward text, rendered in a fork that has an environment.

    `_unfinished`, beside the site, keeps the pages as Quarto wrote them.
    """
    folder, demo = tmp_path_factory.mktemp("course"), ROOT / "data/demo"
    items = {f"Q{number}": f"Q{number}" for number in range(1, 8)} | {"Q8": ODD_NAME}
    answers = pd.read_csv(demo / "synthetic-responses.csv").query("section != 'online'")
    answers = answers[["id", "wave", "section", "class", *items]].rename(columns=items)
    answers.to_csv(folder / "answers.csv", index=False)
    for name in ("key.csv", "text.csv"):
        table = pd.read_csv(demo / name, dtype=str).query("item in @items")
        if "text" in table:
            table.loc[table["item"].eq("Q8") & table["option"].isna(), "text"] = ODD_WORDS
            table.loc[table["item"].eq("Q8") & table["option"].eq("A"), "text"] = "$x^2$ <i>é</i>"
        table.assign(item=table["item"].map(items)).to_csv(folder / name, index=False)
    settings = {
        "version": 1,
        "title": "Fractions & <decimals>",
        "synthetic": True,
        "maths": True,
        "responses": "answers.csv",
        "key": "key.csv",
        "text": "text.csv",
        "id": "id",
        "wave": "wave",
        "classroom": "class",
        "group": {"column": "section", "reference": "day"},
        "resampling": {"replicates": 50},
    }
    (folder / "study.yml").write_text(yaml.safe_dump(settings), encoding="utf-8")
    copy_project(project := folder / "project")
    for name in ("figures/a.svg", "downloads/a.csv", "chapters/theme/explorer.js"):
        (project / ".conda" / name).parent.mkdir(parents=True)
        (project / ".conda" / name).touch()
    # Quarto gives a cell that ends in a DataFrame scripts from the web, which we take out again.
    with (project / "chapters/curves.qmd").open("a", encoding="utf-8") as chapter:
        chapter.write("\n```{python}\nResults().counts.head(2)[['count', 'percent']]\n```\n")
    configuration = yaml.safe_load((project / "_quarto.yml").read_bytes())
    steps = configuration["project"]
    steps["post-render"] = ["python keep.py", steps["post-render"]]
    (project / "keep.py").write_text(
        "import shutil; shutil.copytree('_site', '_unfinished', dirs_exist_ok=True)"
    )
    (project / "_quarto.yml").write_text(yaml.safe_dump(configuration, sort_keys=False))
    return quarto_render(project, STUDY=str(folder / "study.yml"))
