import numpy as np
import pytest

from analysis.models.linking import link_keys


def test_exact_keys_give_back_the_second_samples_mean_and_sd():
    slopes, intercepts = np.random.default_rng(0).uniform(0.5, 2, (2, 12))
    link = link_keys([slopes, 1.4 * slopes], [intercepts, intercepts - 0.7 * slopes])
    assert (link.mean, link.sd) == pytest.approx((-0.7, 1.4))


def test_rasch_items_are_linked_by_their_mean_difficulty():
    difficulties = np.array([[-1, 0, 1, np.nan], [-0.5, 0.2, 1.8, 3]])
    link = link_keys(1, -difficulties)
    assert (link.mean, link.sd) == pytest.approx((-0.5, 1))
