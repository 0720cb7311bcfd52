project:
  type: book
  output-dir: _site
  # STUDY=path/study.yml replaces the study named here.
  pre-render: python -m analysis.report data/fmce/study.yml
  post-render: python -m analysis.report.finish

# The pre-render step lists the chapters that apply to the study, and the bibliographies.
metadata-files: [_build/study.yml]

book:
  title: STUDYTITLE  # the post-render step fills in both
  author: STUDYAUTHORS
  output-file: report
  downloads: [pdf]
  search: false
  chapters: [index.qmd]

# The pre-render step runs the chapters. The engine hands Quarto the result, and the filter adds
# the tables, the figures and users' text.
engines: [{path: chapters/theme/engine.js}]
filters: [{at: post-render, path: chapters/theme/parts.lua}]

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
    toc: true
    toc-title: On this page
  typst:
    papersize: a4
    font-paths: [chapters/theme]  # any folder silences a warning about missing fonts
    template-partials: [chapters/theme/typst-show.typ, chapters/theme/page.typ]
