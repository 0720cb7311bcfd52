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
      - name: Render the synthetic studies, unless a committed report has the same name
        run: |
          for study in fmce demo; do
            if [ ! -e "published/$study" ]; then
              micromamba run -p ./.conda distractors report "data/$study/study.yml" --out "published/$study"
            fi
          done
      - name: Refuse anything but reports, and write their index
        run: micromamba run -p ./.conda distractors publish
      - uses: actions/upload-pages-artifact@v5
        with:
          path: published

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
