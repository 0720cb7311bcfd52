"""Do all of a report's heavy work, once, before any chapter runs."""

import platform
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import cast

import numpy as np
import pandas as pd

import analysis
from analysis.cache import Cache
from analysis.learning import Calibration, calibrate, credit_table, held_out, transitions
from analysis.learning.calibration import calibration_of, match
from analysis.learning.scores import credit_agreement
from analysis.learning.transitions import matched_sets
from analysis.models import Fit, fit, layout, refit
from analysis.models.compiled import source_digest
from analysis.models.simulate import plausible_abilities
from analysis.quality import dependence, fairness, item_fit, model_fit, reliability, screening
from analysis.quality.groups import contrasts, large_groups
from analysis.quality.observed import FEWEST_IN_BIN, observed_shares, option_totals
from analysis.ranking import anomaly
from analysis.ranking.order import Order
from analysis.ranking.published import PAPER_SPREAD, compare_with_published, read_published
from analysis.ranking.rank import ENOUGH_TO_ORDER, Ranking, rank_fit, slope_densities
from analysis.ranking.resample import Running
from analysis.ranking.stability import stability_within, stability_without_cluster
from analysis.report.examples import choose_examples
from analysis.report.findings import THETA, Anomaly, Findings, Modelled, Part, Published, Scoring
from analysis.study.data import MIN_GROUP, Study
from analysis.study.privacy import withhold_one_offs

LIBRARIES = ["numpy", "scipy", "pandas", "numba", "statsmodels", "matplotlib"]
RULES = {
    "enough": ENOUGH_TO_ORDER,
    "bin": FEWEST_IN_BIN,
    "group": MIN_GROUP,
    "slope_sd": layout.SLOPE_SD,
    "intercept_sd": layout.KEY_INTERCEPT_SD,
    "grid_limit": layout.GRID_LIMIT,
    "loosest_refit": refit.AMPLE_TOLERANCE,
    "paper_spread": PAPER_SPREAD,
    "gap": anomaly.GAP,
    "start_sd": anomaly.START_SD,
    "alike": screening.ALIKE,
    "shared_errors": screening.SHARED_ERRORS,
    "weak_key": screening.WEAK_KEY,
    "rmsd": item_fit.NOTABLE_RMSD,
    "ability_group": item_fit.GROUP_SIZE,
    "q3": dependence.NOTABLE_Q3,
    "replicas": dependence.REPLICAS,
    "folds": held_out.FOLDS,
    "splits": held_out.SPLITS,
}


def findings_of(study: Study, running: Running) -> Findings:
    """From the cache if the data, the settings, the code and its libraries are all as they were."""
    settings = study.settings
    calibration = Calibration.load(settings.calibration) if settings.calibration else None
    published = read_published(settings.published) if settings.published else None
    versions = {"distractor-ranking": analysis.__version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    labels = [
        None if part is None else (list(part.categories), part.codes.tobytes())
        for part in (study.waves, study.groups)
    ]
    code = source_digest(*sorted(Path(analysis.__file__).parent.rglob("*.py")))
    given = (calibration, None if published is None else published.to_csv())
    inputs = (
        study.digest(),
        study.items,
        study.cleaning,
        labels,
        settings.model_dump_json(),
        given,
    )
    items = calibration.items if calibration else []
    known = {(item.item, wrong.option) for item in items for wrong in item.distractors}
    cache = Cache.keyed(inputs, code, versions, enabled=running.cache)
    return cache.get(
        "findings",
        lambda: _analyse(
            withhold_one_offs(study, known), running, calibration, published, versions
        ),
    )


def _plain(result: Part, *properties: str) -> Part:
    """A result's values without its class, so that a chapter need not import the estimator."""
    names = [field.name for field in fields(result)] + list(properties)  # type: ignore[arg-type]
    return cast(Part, SimpleNamespace(**{name: getattr(result, name) for name in names}))


def _analyse(
    study: Study,
    running: Running,
    saved: Calibration | None,
    published: pd.DataFrame | None,
    versions: dict[str, str],
) -> Findings:
    if saved:
        match(study, saved)  # refuse an unfit calibration before the long work
    students = len(np.unique(study.students))
    if max(map(len, study.by_wave().values())) < FEWEST_IN_BIN:
        raise analysis.InputError(
            f"A report needs at least {FEWEST_IN_BIN} students in one sitting, or it would show "
            "their own answers."
        )
    nested, two_pl = fit(study), fit(study, "2pl")
    replicas = dependence.Replicas.of(nested)
    modelled, calibration = None, saved
    if students >= ENOUGH_TO_ORDER:
        ranking = rank_fit(nested, running)
        modelled = _modelled(ranking, two_pl, replicas, published)
        calibration = saved or calibrate(ranking, two_pl)
    changes = None
    if len(matched_sets(study)[0]) >= MIN_GROUP:
        changes = _plain(transitions(study, calibration or calibration_of(nested, two_pl)))
    # The roster is left behind, and so are the paths and labels that point at people.
    private: dict = {
        "responses": None,
        "key": None,
        "select": {},
        "published": None,
        "calibration": None,
    }
    return Findings(
        settings=study.settings.model_copy(update=private),
        items=study.items,
        cleaning=study.cleaning,
        sets=len(study),
        students=students,
        mean_score=float(study.number_correct.mean()),
        parameters=nested.parameters,
        wave_sizes={wave: len(part) for wave, part in study.by_wave().items() if wave},
        digest=study.digest(),
        versions=versions,
        rules=RULES,
        counts=option_totals(study),
        by_score=pd.DataFrame()
        if modelled
        else observed_shares(study, study.number_correct, len(study) // 5),
        doubtful_keys=screening.doubtful_keys(study),
        twins=_plain(screening.twins(replicas), "flagged"),
        reliability=_plain(reliability(study), "negative_pairs"),
        modelled=modelled,
        fairness=_plain(fairness(study)) if any(contrasts(study)) else None,
        transitions=changes,
        scoring=_scoring(study, calibration, borrowed=saved is not None) if calibration else None,
    )


def _modelled(
    ranking: Ranking, two_pl: Fit, replicas: dependence.Replicas, published: pd.DataFrame | None
) -> Modelled:
    nested, study = ranking.fit, ranking.fit.study
    order = Order(ranking.options, ranking.pairs, ranking.thresholds)
    comparison = (
        None
        if published is None
        else compare_with_published(order, published, study.settings.synthetic)
    )
    key_examples, option_examples, example = choose_examples(order, study.settings.examples)
    theta = plausible_abilities(nested, np.random.default_rng(study.settings.resampling.seed))
    waves = study.by_wave() if study.waves is not None else {}
    groups = {name: study.select(mask) for name, mask in large_groups(study).items()}
    return Modelled(
        order=order,
        summary=ranking.summary(),
        drawn=ranking.replicates.drawn,
        chances={
            item.name: pd.DataFrame(chances[: len(item.options)].T, THETA, list(item.options))
            for item, chances in zip(study.items, nested.curves.probabilities(THETA), strict=True)
        },
        observed=observed_shares(study, theta, max(len(study) // 10, 40)),
        densities=slope_densities(ranking),
        key_examples=key_examples,
        option_examples=option_examples,
        slopes_example=example,
        anomaly=_anomaly(ranking, example) if example else None,
        published=None
        if comparison is None
        else Published(comparison.options, comparison.figures()),
        stability={
            "cluster": stability_without_cluster(ranking),
            "wave": stability_within(ranking, waves),
            "group": stability_within(ranking, groups),
        },
        fit=_plain(model_fit(nested, two_pl)),
        dimensionality=_plain(dependence.dimensionality(replicas), "flagged"),
        held_out=held_out.held_out_comparison(study),
    )


def _anomaly(ranking: Ranking, example: str) -> Anomaly:
    study, experiment = ranking.fit.study, anomaly.dummy_experiment(ranking.fit)
    index = study.item_names.index(example)
    options = list(study.items[index].options)
    slopes = pd.DataFrame(experiment.slopes[:, index, : len(options)], columns=options)
    ranked = ranking.ranked().query("item == @example")["option"]
    screen = _plain(anomaly.screen_replicates(ranking))
    return Anomaly(screen, experiment.fits, experiment.summary(), experiment.failed, slopes[ranked])


def _scoring(study: Study, calibration: Calibration, borrowed: bool) -> Scoring:
    matched = match(study, calibration)
    curves = matched.calibration.curves()
    information = {
        name: curves.information(THETA, used).sum(axis=0)
        for name, used in (("with", True), ("without", False))
    }
    source = (calibration.title, calibration.respondents) if borrowed else None
    return Scoring(
        credit_table(matched.calibration),
        credit_agreement(matched),
        pd.DataFrame(information, THETA),
        source,
        matched.mismatches,
    )
