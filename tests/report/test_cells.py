"""An author's chapter, rendered for real: its cells behave as they do anywhere in Quarto."""

import json
import os
import re
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.figure import Figure

from analysis import write_report
from analysis.display.quarto import write_files
from analysis.report.render import copy_project
from tests.report.reading import needs_quarto, pages_of, pdf_pages
from tests.shared_data import ROOT

pytestmark = [needs_quarto, pytest.mark.slow]
CHAPTER = """---
fig-width: 3
fig-height: 2
---

# Mine {#sec-mine}

```{python}
import sys, warnings
import matplotlib.pyplot as plt
import pandas as pd
from analysis import Results

results = Results()
grades = pd.read_csv("beside/grades.csv")
warnings.warn("Mind" + " the gap")
print("Printed by", sys.prefix.replace("/", " "), f"{{braces}}")
```

```{python}
#| eval: false
raise SystemExit("never run")
```

```{python}
#| output: asis
print("Written **as is**.")
```

```{python}
#| echo: true
shown_in_print = 1
```

```{python}
grades.describe()
```

```{python}
grades
```

```{python}
grades.style.format({"p": "styled {:.4f}"})
```

```{python}
#| label: fig-mine
#| fig-cap: My line.
plt.rcParams["svg.fonttype"] = "none"  # so that the test can read the label
plt.plot([0, results.sets])
plt.xlabel("Across the page")
plt.show()
```

```{python}
%matplotlib inline
```

```{python}
#| label: tbl-mine
#| tbl-cap: My table.
results.table(grades.set_index("name"))
```

The tags say {{ found.students }}, and the cells `{python} results.students`:
see @fig-mine and @tbl-mine.

{{< include beside/_part.qmd >}}

![A photograph, after [@bock1972].](beside/photo.png){#fig-photo}

{% call table(found.counts.describe(), label="described") %}Described.{% endcall %}
"""


@pytest.fixture(scope="module")
def folder(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("author")
    (folder / "beside").mkdir()
    answers = pd.DataFrame(np.array(list("ABCDE"))[small.codes], columns=small.item_names)
    answers.to_csv(folder / "answers.csv", index=False)
    study = {"responses": "answers.csv", "key": dict.fromkeys(small.item_names, "A")}
    study |= {"chapters": ["mine.qmd", "curves", "references"], "resampling": {"replicates": 50}}
    (folder / "study.yml").write_text(yaml.safe_dump(study))
    (folder / "mine.qmd").write_text(CHAPTER)
    (folder / "beside/grades.csv").write_text("name,year,p\nfirst,1964,0.0004\nsecond,1970,0.5\n")
    (folder / "beside/_part.qmd").write_text("Included: `{python} len(grades)` grades.\n")
    Figure((1, 1)).savefig(folder / "beside/photo.png")
    return folder


@pytest.fixture(scope="module")
def site(folder):
    # Jupyter would list these kernels of other environments first.
    other = {"argv": ["no-such-python"], "display_name": "Other", "language": "python"}
    for name in ("aaa", "python3"):
        write_files(folder, {f"jupyter/kernels/{name}/kernel.json": json.dumps(other)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(folder / "jupyter"))
        patch.setenv("DISTRACTORS_CACHE", str(folder / "answers.csv/cache"))  # takes no writes
        write_report(folder / "study.yml", folder / "report", progress=False)
    return folder / "report"


@pytest.fixture(scope="module")
def page(site):
    return (site / "chapters/own/mine.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module", params=["site", "pdf"])
def text(request, site, page):
    """What a reader sees, without the site's folded code."""
    if request.param == "pdf":
        return " ".join(pdf_pages(site))
    shown = re.sub(r"(?s)<(details|style|script)\b.*?</\1>", "", page)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", shown)).split())


def test_print_asis_inline_values_and_includes_show(text):
    assert "".join(f"Printed by {sys.prefix.replace('/', ' ')} {{braces}}".split()) in "".join(
        text.split()
    )
    assert re.search(r"Written as is ?\.", text)
    assert "The tags say 400, and the cells 400" in text
    assert "Included: 2 grades." in text


def test_echo_shows_code_in_print_and_the_site_folds_all_of_it(site, page):
    printed = " ".join(pdf_pages(site))
    assert "shown_in_print" in printed
    assert "never run" not in printed
    assert "never run" in page
    assert page.count('<details class="code-fold">') == 10


def test_tables_keep_their_row_labels_small_values_and_years(text):
    assert text.count("std") == 2
    assert text.count("first 1964 0.0004") == 2
    assert "styled 0.0004" in text
    assert "1,964" not in text


def test_a_figure_keeps_its_axis_label_its_width_and_its_place(site, page):
    mine, _, references = " ".join(pdf_pages(site)).rpartition("References")
    assert re.search(r"Across the page.*Figure 1\.1\. My line", mine)
    assert "My line" not in references
    assert 250 < int(re.search(r'fig-mine-output-1\.png"[^>]*width="(\d+)"', page)[1]) < 330


def test_a_picture_with_a_citation_in_its_caption_stays(text, site, page):
    assert re.search(r"A photograph, after \( ?Bock 1972", text)
    (source,) = re.findall(r'src="([^"]*_mine-\d\.png)"', page)
    assert (site / "chapters/own" / source).is_file()


def test_the_page_loads_nothing_from_the_web_and_the_responses_stay_behind(site, page):
    assert not re.search(r'<script src="http', page)
    assert not [
        path for path in site.rglob("*") if path.suffix == ".pickle" or "grades" in path.name
    ]


def test_no_warning_and_no_path_reaches_a_reader(folder, site):
    read = [path.read_text("utf-8") for path in [*pages_of(site), site / "search-index.js"]]
    everything = " ".join([*read, *pdf_pages(site)])
    assert everything.count("The thick curve is the right") == 3  # our cell's: page, index and PDF
    for private in ("Mind the gap", "read-only", "ipykernel", str(folder), "distractors-", "iopub"):
        assert private not in everything


def test_the_book_refuses_a_format_that_it_would_get_wrong(folder, tmp_path):
    copy_project(tmp_path)
    study = yaml.safe_load((folder / "study.yml").read_text()) | {"chapters": ["references"]}
    (folder / "short.yml").write_text(yaml.safe_dump(study))
    variables = os.environ | {"STUDY": str(folder / "short.yml"), "PYTHONPATH": str(ROOT)}
    command = ["quarto", "render", "--to", "latex"]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode
    assert "distractors manuscript" in done.stderr
    assert not list(tmp_path.glob("_site/**/report.tex"))
