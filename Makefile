# make report   render the site and the PDF into _site (STUDY=path/study.yml for another study)
# make app      open the app in a browser
# make test     run the tests
# make quick    run only the quick ones
# make lowest   run the quick ones on the oldest Python and libraries that pyproject.toml admits
# make lint     run ruff, mypy and actionlint
# make snapshots  store the chapters' outputs again, after a change that is meant
# make lock     write environment.lock.yml from the environment

CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(if $(shell command -v $(tool)),$(tool))))
ifeq ($(shell uname -sm),Darwin x86_64)
ENVIRONMENT ?= environment.intel-mac.yml
endif
ENVIRONMENT ?= environment.yml
PREFIX := ./.conda
READY := $(PREFIX)/built-from-$(notdir $(ENVIRONMENT))
AXE := $(PREFIX)/node_modules/axe-core/axe.min.js
RUN_IN := $(CONDA) run $(if $(filter conda,$(notdir $(CONDA))),--no-capture-output) -p
RUN := $(RUN_IN) $(PREFIX)
LOWEST := ./.lowest

.PHONY: report app test quick lowest lint snapshots lock

report: $(READY)
	$(RUN) quarto render

app: $(READY)
	$(RUN) distractors app

# In the files' own order, the slow renders do not all come last, with one core idle.
test: $(READY) $(AXE)
	$(RUN) pytest -n 2 --dist loadfile --no-loadscope-reorder

quick: $(READY)
	$(RUN) pytest -n 2 -m "not slow"

lowest: $(LOWEST)/built
	$(RUN_IN) $(LOWEST) pytest -n 2 -m "not slow"

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) actionlint

snapshots: $(READY)
	$(RUN) python -m tests.report.snapshots

lock: $(READY)
	$(RUN) python .ci/lock.py > environment.lock.yml

# Without npm, or offline, the accessibility tests skip and say why.
$(AXE): | $(READY)
	-npm install --prefix $(PREFIX) --no-save --ignore-scripts --no-audit --no-fund axe-core@4.14.1

$(READY): $(ENVIRONMENT)
	$(if $(CONDA),,$(error Install micromamba, mamba or conda first))
	rm -rf $(PREFIX)
	$(CONDA) env create --yes -p $(PREFIX) -f $(ENVIRONMENT)
	touch $@

$(LOWEST)/built: pyproject.toml
	$(if $(CONDA),,$(error Install micromamba, mamba or conda first))
	rm -rf $(LOWEST)
	$(CONDA) create --yes -p $(LOWEST) --override-channels -c conda-forge python=3.11.0 uv
	$(LOWEST)/bin/uv pip install --python $(LOWEST) --resolution lowest-direct \
		--editable . --requirements pyproject.toml --all-extras --group test
	touch $@

environment.intel-mac.yml: environment.yml
	sed 's/=[0-9.]*  # Intel Mac: /=/' $< > $@
