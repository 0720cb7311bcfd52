# environment.lock.yml also fixes every package that these depend on, for Linux on x86-64.
# On an Intel Mac, `make` takes the versions marked so, since Numba's wheels for it end at 0.62.
name: distractor-ranking
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13.16
  - quarto=1.9.38
  - chardet=7.4.3
  - filelock=4.2.0
  - ipykernel=7.4.0
  - jinja2=3.1.6
  - joblib=1.6.0
  - lazy-loader=0.6
  - matplotlib-base=3.11.2
  - nbclient=0.11.0
  - nbformat=5.11.1
  - numba=0.68.0  # Intel Mac: 0.62.1
  - numpy=2.5.4  # Intel Mac: 2.3.5
  - pandas=3.0.6
  - platformdirs=4.13.0
  - pydantic=2.13.4
  - pyreadstat=1.3.3
  - python-calamine=0.6.1
  - pyyaml=6.0.3
  - scipy=1.18.1
  - statsmodels=0.15.0
  - tqdm=4.70.1
  - typer=0.27.3
  - distributed=2026.8.0
  - psutil=7.2.2
  - shiny=1.4.0
  # For the tests and checks
  - actionlint=1.7.12
  - hatchling=1.32.4
  - hypothesis=6.170.1
  - mypy=1.20.0
  - nbval=0.11.0
  - openpyxl=3.1.5
  - pypdf=6.14.2
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - ruff=0.16.9
  - types-pyyaml=6.0.12.20260815
  - pip=26.2.1
  - pip:
      - playwright==1.66.1
      - -e .
