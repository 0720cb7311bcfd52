"""Which of an item's options behaves as its key should, by how many chose it and who did.

Each option is tried as the key. It then follows a 2PL in the normal score on the other items, and
the other options share the remaining students, with small slopes of their own. All parameters are
integrated out. The 2PL's prior is learnt from the whole test, so an unpopular key is surprising in
an easy test, and not in a hard one.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaln, ndtri

from analysis.core.totals import rest_scores
from analysis.study.data import CORRECT, Study

# No real item follows this model exactly, so a larger sample counts as this many students.
# Otherwise a slight misfit would become overwhelming evidence.
MOST_STUDENTS = 150
FEWEST_STUDENTS = 5  # a doubt would otherwise rest on the prior alone
MOST_SETS = 20_000  # reading more would only take time
DIRICHLET, WRONG_SLOPE_SD = 2.0, 0.25  # the priors of the wrong answers' shares and slopes
LOG_SLOPES, INTERCEPTS = np.meshgrid(np.linspace(-3, 1.2, 15), np.linspace(-5, 6, 45))
# The prior before the test is seen, which counts as so many items beside the test's own.
USUAL_LOG_SLOPE, LOG_SLOPE_SD, USUAL_INTERCEPT, INTERCEPT_SD = -0.2, 0.5, 0.6, 1.2
ITEMS_FOR_MEANS, ITEMS_FOR_SD = 2, 5
MISTYPED = 0.02  # the odds that a given wrong answer is the true key, while the prior is learnt
EM_STEPS = 6


def log_bayes_factors(study: Study, units: NDArray) -> NDArray[np.float64]:
    """[item, option]: the log Bayes factor for this option as the key, against the stated one.

    The rows of one of the `units`, such as a student's waves and copies, count as one student.
    """
    sets = np.random.default_rng(0).permutation(len(study))[:MOST_SETS]
    likelihoods = _likelihoods(study.select(sets), units[sets])
    prior = _learnt_prior(likelihoods)
    evidence = np.tensordot(likelihoods, prior)
    # An item that is easier than the rest casts no doubt on its key, so for the stated key the
    # prior stays at its peak for all higher intercepts.
    evidence[:, CORRECT] = np.tensordot(likelihoods[:, CORRECT], np.maximum.accumulate(prior))
    logs = np.log(evidence + 1e-300)
    return logs - logs[:, [CORRECT]]


def _likelihoods(study: Study, units: NDArray) -> NDArray[np.float64]:
    """[item, option, intercept, slope], each item's scaled to a maximum of 1."""
    slopes = np.exp(LOG_SLOPES)
    scores, weights = np.polynomial.hermite_e.hermegauss(15)
    logits = slopes[..., None] * scores + INTERCEPTS[..., None]
    log_wrong = -np.logaddexp(0, logits) @ weights / weights.sum()  # the mean over students
    widths = [len(item.options) for item in study.items]
    logs: NDArray = np.full((len(widths), max(widths), *slopes.shape), -np.inf)
    usual_wrong_options = max(int(np.median(widths)) - 1, 1)
    for own, item, codes, rest in zip(
        logs, study.items, study.codes.T, rest_scores(study), strict=True
    ):
        answered = codes >= 0
        chosen, size = codes[answered], max(answered.sum(), 1)
        normal = ndtri((pd.Series(rest[answered]).rank().to_numpy() - 0.5) / size)
        students = min(len(pd.unique(units[answered])), MOST_STUDENTS)
        counts, sums = (
            np.bincount(chosen, part, len(item.options)) * students / size
            for part in (None, normal - normal.sum() / size)
        )
        # Where nobody chose the key, other options may have gone unchosen, and so unseen, too.
        wrong_options = max(int((counts[1:] > 0).sum()), 1 if counts[0] else usual_wrong_options)
        others = _among_others(counts, sums, wrong_options)
        for code, option in enumerate(item.options):
            # An answer that is not ranked, such as "I don't know", is never the key.
            rival = option not in item.unranked and counts[code] and students >= FEWEST_STUDENTS
            if code == CORRECT or rival:
                own[code] = (
                    sums[code] * slopes
                    + counts[code] * INTERCEPTS
                    + students * log_wrong
                    + others[code]
                )
    return np.exp(logs - logs.max(axis=(1, 2, 3), keepdims=True))


def _among_others(counts: NDArray, sums: NDArray, wrong_options: int) -> NDArray[np.float64]:
    """For each option as the key, the log-likelihood of how the other students chose, less a
    constant. `sums` adds up the normal scores of each option's choosers.
    """
    others = counts.sum() - counts
    shares = -gammaln(counts + DIRICHLET) - gammaln(others + DIRICHLET * wrong_options)
    # [key, wrong answer]: how far its choosers lie above the others who were wrong.
    leads = sums + np.outer(sums / np.maximum(others, 1e-9), counts)
    widening = 1 + WRONG_SLOPE_SD**2 * counts
    slopes = ((WRONG_SLOPE_SD * leads) ** 2 / widening - np.log(widening)) / 2
    return shares + slopes.sum(axis=1) - slopes.diagonal()


def _learnt_prior(likelihoods: NDArray) -> NDArray[np.float64]:
    """[intercept, slope]: normal in the intercept and the log slope, fitted to all items by EM."""
    either = likelihoods[:, CORRECT] + MISTYPED * likelihoods[:, 1:].sum(axis=1)
    log_slope, intercept, sd = USUAL_LOG_SLOPE, USUAL_INTERCEPT, INTERCEPT_SD
    for _ in range(EM_STEPS + 1):
        squares = ((LOG_SLOPES - log_slope) / LOG_SLOPE_SD) ** 2
        prior = np.exp(-(squares + ((INTERCEPTS - intercept) / sd) ** 2) / 2)
        posterior = either * prior
        items = (posterior / posterior.sum(axis=(1, 2), keepdims=True)).sum(axis=0)
        log_slope = _mean(LOG_SLOPES, items, USUAL_LOG_SLOPE, ITEMS_FOR_MEANS)
        intercept = _mean(INTERCEPTS, items, USUAL_INTERCEPT, ITEMS_FOR_MEANS)
        sd = np.sqrt(_mean((INTERCEPTS - intercept) ** 2, items, INTERCEPT_SD**2, ITEMS_FOR_SD))
    return prior


def _mean(values: NDArray, items: NDArray, usual: float, usual_items: int) -> float:
    return ((values * items).sum() + usual * usual_items) / (items.sum() + usual_items)
