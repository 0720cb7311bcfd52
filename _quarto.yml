project:
  type: book
  output-dir: _site
  pre-render: python -m analysis.report
  post-render: python -m analysis.report.finish

# The study to render. STUDY=path/study.yml replaces it.
study: data/fmce/study.yml

# The pre-render step lists the chapters that apply to the study, and the bibliographies.
metadata-files: [_build/study.yml]

book:
  title: STUDYTITLE  # the post-render step fills in both
  author: STUDYAUTHORS
  output-file: report
  downloads: [pdf]
  search: false
  chapters: [index.qmd]

# Jupyter runs every chapter that has cells. A kernel that was kept would keep the last study too.
execute:
  daemon: false
  echo: false  # only the site shows the code
  warning: false  # a warning may quote this machine's paths

# The other chapters are templates. The pre-render step fills them in, and this engine hands Quarto
# the result. The filter finishes the tables and figures for each format.
engines: [{path: chapters/theme/engine.js}]
filters: [{at: post-render, path: chapters/theme/formats.lua}]

lang: en-GB
citeproc: true
link-citations: true
number-depth: 2

toc: false

format:
  html:
    theme: [default, chapters/theme/site.scss]
    html-math-method: mathml
    include-before-body: _build/notice.html
    include-in-header:
      text: <link rel="icon" href="data:,">
    include-after-body: chapters/theme/site.html
    search: false  # Quarto's does not work from a folder on disk, so `site.js` has its own
    crossrefs-hover: false  # nor do these
    anchor-sections: false
    code-copy: false
    echo: true
    code-fold: true
    code-overflow: wrap
    toc: true
    toc-title: On this page
  typst:
    papersize: a4
    font-paths: [chapters/theme]  # any folder silences a warning about missing fonts
    template-partials: [chapters/theme/typst-show.typ, chapters/theme/page.typ]
