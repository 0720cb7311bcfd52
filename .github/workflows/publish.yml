# Tests every change, and publishes the main branch's reports to GitHub Pages: see docs/publishing.md.
# In a fork, enable Actions, and set Settings > Pages > Source to "GitHub Actions".
name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions: {}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    env:
      ENVIRONMENT: environment.lock.yml
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
      - run: bash .ci/run
      - name: Render each archive and the synthetic studies, unless a report has that name already
        run: |
          for source in data/*/archive data/{fmce,demo}/study.yml; do
            report="published/$(basename "$(dirname "$source")")"
            if [ -e "$source" ] && [ ! -e "$report" ]; then
              micromamba run -p ./.conda distractors report "$source" --out "$report"
            fi
          done
      - name: Refuse anything but reports, and write their index
        run: micromamba run -p ./.conda distractors publish
      - uses: actions/upload-pages-artifact@v5
        with:
          path: published

  # The quick tests, and a report from a wheel. Publishing does not wait for these.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {system: windows-2025, environment: environment.yml}
          - {system: macos-15, environment: environment.yml}
          - {system: macos-15-intel, environment: environment.intel-mac.yml}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    permissions:
      contents: read
    defaults:
      run:
        shell: bash -el {0}  # a login shell activates the environment
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - if: matrix.system == 'macos-15-intel'
        run: make environment.intel-mac.yml
      - uses: mamba-org/setup-micromamba@v3
        with:
          environment-file: ${{ matrix.environment }}
      - run: pytest -n 2 -m "not slow"
      - if: ${{ !cancelled() }}
        run: pytest tests/report/test_installed.py

  deploy:
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
